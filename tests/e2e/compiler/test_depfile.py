"""`camber compile --depfile`, as Make reads it."""

import os

import numpy as np
import onnx
import pytest
from helpers import camber, make_model, run_tool
from make_generations import floats
from onnx import helper


def sum_model():
    nodes = [helper.make_node("Sum", ["x", "bias", "weights"], ["y"])]
    return make_model(nodes, {"x": floats(4), "bias": floats(4)}, ["y"], {"weights": np.ones(4, np.float32)})


def test_make_sees_every_file_that_was_read(tmp_path):
    model, data, bias, artifact = "my models/a#1.onnx", "w $x:1.bin", "back\\ slash=.npy", "out put.camber"
    (tmp_path / "my models").mkdir()
    onnx.save(sum_model(), tmp_path / model, save_as_external_data=True, location=data, size_threshold=0)
    np.save(tmp_path / bias, np.zeros(4))
    camber("compile", model, "-o", artifact, "--bind", f"bias={bias}", "--depfile", "rule.d", cwd=tmp_path)
    (tmp_path / "Makefile").write_text("include rule.d\n%.camber:\n\tfalse\n")
    run_tool("make", "--question", artifact, cwd=tmp_path, env={"MAKEFLAGS": ""})
    for name in (model, f"my models/{data}", bias):
        os.utime(tmp_path / name, (2**32, 2**32))
        run_tool("make", "--question", artifact, cwd=tmp_path, env={"MAKEFLAGS": ""}, status=1)
        os.utime(tmp_path / name, (0, 0))


@pytest.mark.parametrize(
    ("output", "depfile", "cause"),
    [
        ("a.camber", "m.onnx", "m.onnx"),
        ("a.camber", "./a.camber", "same file"),
        ("data.bin", "a.d", "data.bin"),
        ("a\n.camber", "a.d", "no way to spell"),
    ],
)
def test_a_harmful_or_impossible_depfile_is_refused_first(tmp_path, output, depfile, cause):
    onnx.save(sum_model(), tmp_path / "m.onnx", save_as_external_data=True, location="data.bin", size_threshold=0)
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    assert cause in camber("compile", "m.onnx", "-o", output, "--depfile", depfile, cwd=tmp_path, status=2).stderr
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before
