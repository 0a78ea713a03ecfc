"""`camber compile --depfile`, as Make and SCons read it."""

import os
import shutil

import numpy as np
import onnx
import pytest
from cameras import cabin_model
from helpers import ROOT, camber, make_model, run_module, run_tool, save_model
from make_generations import build, floats
from onnx import helper
from openpilot_models import GENERATIONS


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


@pytest.mark.slow
def test_the_sconscript_rebuilds_only_what_changed(tmp_path):
    models = tmp_path / "mod eld" / "models"
    models.mkdir(parents=True)
    shutil.copy(ROOT / "examples" / "openpilot" / "SConscript", models.parent)
    (tmp_path / "SConstruct").write_text(
        "import os\nenv = Environment(ENV=os.environ, tools=[])\nSConscript(['mod eld/SConscript'], exports='env')\n"
    )
    save_model(build(GENERATIONS["G4"][0]), models / "driving_supercombo.onnx")
    onnx.save(cabin_model(), models / "dmonitoring_model.onnx", save_as_external_data=True, location="a $b.bin")

    def rebuilt():
        printed = run_module("SCons", "-Q", cwd=tmp_path).stdout
        return [name for name in ("driving", "dmonitoring") if f"{name}.camber" in printed]

    assert rebuilt() == ["driving", "dmonitoring"]
    assert rebuilt() == []
    before = (models / "dmonitoring.camber").read_bytes()
    with (models / "a $b.bin").open("r+b") as weights:
        weights.write(bytes(4))
    assert rebuilt() == ["dmonitoring"]
    assert (models / "dmonitoring.camber").read_bytes() != before

    script = models.parent / "SConscript"
    script.write_text(script.read_text().replace('CHUNKS = {"driving": 0', 'CHUNKS = {"driving": 2'))
    camber("chunk", models / "driving_supercombo.onnx")
    assert rebuilt() == ["driving"]
    assert rebuilt() == []
    assert (models / "driving.camber.chunk02of02").read_bytes() == b""
    with (models / "driving_supercombo.onnx.chunk01of01").open("ab") as chunk:
        chunk.write(onnx.ModelProto(doc_string="changed").SerializeToString())
    assert rebuilt() == ["driving"]
