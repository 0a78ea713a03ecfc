"""Finding clang, the kernel cache, and the same bytes from the same input."""

import numpy as np
import pytest
from helpers import assert_matches, camber, make_model, oracle, run_artifact, run_oracle, save_model
from onnx import helper

X = np.linspace(-2, 2, 60, dtype=np.float32).reshape(3, 20)
HOSTILE = '"; */ \\\n#error {0} %s'


@pytest.fixture
def model(tmp_path):
    nodes = [helper.make_node("MatMul", ["x", "w"], [HOSTILE], HOSTILE), helper.make_node("Tanh", [HOSTILE], ["y"])]
    weights = {"w": np.linspace(-1, 1, 140, dtype=np.float32).reshape(20, 7)}
    return save_model(make_model(nodes, {"x": X}, ["y"], weights), tmp_path / "model.onnx")


def compiled(model, cache, *flags):
    artifact = model.with_suffix(".camber")
    camber("compile", model, "-o", artifact, *flags, env={"CAMBER_CACHE_DIR": str(cache)})
    return artifact.read_bytes()


def test_bytes_depend_on_neither_paths_nor_cache_nor_jobs(model, tmp_path):
    targets = ("--target", "x86-64", "--target", "aarch64")
    cold = compiled(model, tmp_path / "cache", *targets)
    assert compiled(model, tmp_path / "cache", *targets) == cold
    moved = tmp_path / "another folder" / model.name
    moved.parent.mkdir()
    moved.write_bytes(model.read_bytes())
    assert compiled(moved, tmp_path / "other cache", *targets, "--jobs", 1) == cold


def test_a_damaged_cache_entry_is_rebuilt(model, tmp_path):
    good = compiled(model, tmp_path / "cache")
    entries = {entry: entry.read_bytes() for entry in (tmp_path / "cache" / "kernels").iterdir()}
    assert entries
    for damage in (lambda data: data[:-1] + bytes([data[-1] ^ 1]), lambda data: data[:10]):
        for entry, data in entries.items():
            entry.write_bytes(damage(data))
        assert compiled(model, tmp_path / "cache") == good
        assert all(entry.read_bytes() == data for entry, data in entries.items())


def test_an_unwritable_cache_costs_one_note(model, tmp_path):
    done = camber("compile", model, "-o", tmp_path / "m.camber", env={"CAMBER_CACHE_DIR": str(model / "cache")})
    assert done.stderr.count("not cached") == 1
    assert_matches(run_artifact(tmp_path / "m.camber", {"x": X}), run_oracle(oracle(model), {"x": X}))


@pytest.mark.parametrize(
    ("env", "words"), [({"PATH": "/nowhere"}, "clang-19 lld-19"), ({"CAMBER_CLANG": "/bin/true"}, "CAMBER_CLANG")]
)
def test_a_missing_clang_is_named(model, tmp_path, env, words):
    assert (
        words in camber("compile", model, "-o", tmp_path / "m.camber", env={"CAMBER_CLANG": ""} | env, status=3).stderr
    )
    assert not (tmp_path / "m.camber").exists()


def test_an_unknown_target_lists_the_known_ones(model, tmp_path):
    assert "x86-64-v3" in camber("compile", model, "-o", tmp_path / "m.camber", "--target", "z80", status=2).stderr


def test_the_dump_has_each_pass_and_no_name_in_its_source(model, tmp_path):
    compiled(model, tmp_path / "cache", "--target", "x86-64-v3", "--dump", tmp_path / "dump")
    assert "tanh(acc)" in next((tmp_path / "dump").glob("*_fuse_epilogues.txt")).read_text()
    source = (tmp_path / "dump" / "x86-64-v3" / "kernels_0.cpp").read_text()
    assert "matmul<" in source
    assert "#error" not in source
