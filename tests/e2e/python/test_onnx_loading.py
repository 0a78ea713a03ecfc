"""Loading and running an ONNX model through the cache, and models that are given as bytes."""

import os
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from helpers import PACKAGE_ON_PATH, ROOT, assert_matches, compile_model, make_model, run_tool, save_model
from helpers import camber as command
from onnx.helper import make_node
from openpilot_models import noise_frames, recording, write_y4m

import camber

F32 = np.float32
X = {"x": F32([[1, 2]])}


def adder(amount=1, batch=1):
    nodes = [make_node("Add", ["x", "w"], ["y"])]
    return make_model(nodes, {"x": (F32, [batch, 2])}, ["y"], {"w": F32([amount, amount])})


@pytest.fixture(autouse=True)
def entries(tmp_path, monkeypatch):
    """entries() lists the artifacts in a cache that starts empty."""
    monkeypatch.setenv("CAMBER_CACHE_DIR", str(tmp_path / "cache"))
    return lambda: sorted((tmp_path / "cache" / "models").glob("*.camber"))


def compiles(model, **options):
    stages = []
    camber.load(model, progress=stages.append, **options)
    return bool(stages)


def test_the_cache_goes_by_content(tmp_path, entries):
    path = save_model(adder(), tmp_path / "m.onnx")
    assert compiles(path)
    content = path.read_bytes()
    for same in (
        path,
        os.fsencode(path),
        content,
        bytearray(content),
        adder(),
        save_model(adder(), tmp_path / "n.onnx"),
    ):
        assert not compiles(same)
        assert camber.load(same).run(X)["y"].tolist() == [[2, 3]]
    assert camber.load(save_model(adder(5), path)).run(X)["y"].tolist() == [[6, 7]]
    assert len(entries()) == 2


def test_another_build_of_the_same_version_compiles_anew(tmp_path, entries):
    path = save_model(adder(), tmp_path / "m.onnx")
    digest = (ROOT / "build" / "src" / "tools" / "compiler_digest.inc").read_bytes().strip(b'"\n')
    (other := tmp_path / "camber").write_bytes((ROOT / "build" / "camber").read_bytes().replace(digest, digest[::-1]))
    other.chmod(0o755)
    assert compiles(path)
    assert "compiling" not in command("bench", path, "--runs", 1).stderr
    assert "compiling" in run_tool(other, "bench", path, "--runs", 1).stderr
    assert len(entries()) == 2


def test_options_are_part_of_the_key(tmp_path):
    nodes = [make_node("Add", ["x", "k"], [name]) for name in ("y", "next")]
    model = make_model(nodes, {"x": (F32, ["n", 2]), "k": (F32, [1, 2])}, ["y", "next"])
    for k in (1, 2):
        np.save(tmp_path / "k.npy", F32([[k, k]]))
        for value in (k, tmp_path / "k.npy"):
            assert camber.load(model, bind={"k": value}).run(X)["y"].tolist() == [[1 + k, 2 + k]]
    assert [camber.load(model, shapes={"x": (n, 2)}).inputs["x"].shape for n in (3, 4)] == [(3, 2), (4, 2)]
    summing = camber.load(model, states={"k": "next"})
    assert [summing.run(X)["y"].tolist() for _ in range(2)] == [[[1, 2]], [[2, 4]]]


def test_a_larger_input_widens_the_bounds_but_not_the_callers_own(entries):
    model = camber.load(adder(batch="n"))
    assert isinstance(model, camber.Model)
    for size, most in [(1, 16), (16, 16), (17, 256), (2, 256)]:
        out = {"y": np.zeros((size, 2), F32)}
        model.run({"x": np.ones((size, 2), F32)}, out)
        assert (out["y"].tolist(), model.inputs["x"].shape) == ([[2, 2]] * size, (most, 2))
    with pytest.raises(camber.Error, match="must have the shape"):
        model.run({"x": np.ones((1, 3), F32)})
    assert len(entries()) == 2
    with pytest.raises(camber.Error, match="must have the shape"):
        camber.load(adder(batch="n"), shapes={"x": "1..4x2"}).run({"x": np.ones((5, 2), F32)})


def test_a_damaged_entry_is_compiled_again(entries):
    camber.load(adder())
    [entry] = entries()
    whole = entry.read_bytes()
    for damaged in (whole[:100], whole[:-1] + bytes([whole[-1] ^ 1]), b""):
        entry.write_bytes(damaged)
        assert camber.load(adder()).run(X)["y"].tolist() == [[2, 3]]
        assert entry.read_bytes() == whole


def test_the_limit_evicts_what_has_gone_unused_for_longest(tmp_path, entries, monkeypatch):
    def large(seed):
        weights = {"w": np.random.default_rng(seed).random(100_000, F32)}
        return make_model([make_node("Add", ["x", "w"], ["y"])], {"x": (F32, [100_000])}, ["y"], weights)

    monkeypatch.setenv("CAMBER_CACHE_LIMIT_MB", "1")
    assert [compiles(large(seed)) for seed in (0, 1, 0, 2, 0, 1)] == [True, True, False, True, False, True]
    foreign = tmp_path / "cache" / "models" / "notes.txt"
    foreign.write_text("not camber's")
    monkeypatch.setenv("CAMBER_CACHE_LIMIT_MB", "0")
    assert camber.load(adder()).run(X)["y"].tolist() == [[2, 3]]
    assert (len(entries()), foreign.exists()) == (1, True)
    monkeypatch.setenv("CAMBER_CACHE_LIMIT_MB", "1G")
    with pytest.raises(camber.Error, match="CAMBER_CACHE_LIMIT_MB"):
        camber.load(adder())


def test_one_of_several_processes_compiles(tmp_path):
    script = """
import sys, camber
stages = []
print(camber.load(sys.argv[1], progress=stages.append).run({"x": [[1, 2]]})["y"].sum(), bool(stages))
"""
    path = save_model(adder(), tmp_path / "m.onnx")
    with ThreadPoolExecutor(4) as pool:
        runs = [pool.submit(run_tool, sys.executable, "-c", script, path, env=PACKAGE_ON_PATH) for _ in range(4)]
    assert sorted(run.result().stdout for run in runs) == ["5.0 False\n"] * 3 + ["5.0 True\n"]


def test_a_cache_that_cannot_be_written_names_the_remedy(tmp_path):
    (tmp_path / "cache").write_text("a file")
    with pytest.raises(camber.UnavailableError, match="CAMBER_CACHE_DIR"):
        camber.load(adder())


def test_compile_takes_content_and_load_an_artifacts_bytes(tmp_path):
    artifacts = []
    for model in (save_model(adder(), tmp_path / "model.onnx"), adder(), adder().SerializeToString()):
        camber.compile(model, tmp_path / "m.camber")
        artifacts.append((tmp_path / "m.camber").read_bytes())
    assert len(set(artifacts)) == 1
    content = bytearray(artifacts[0])
    model = camber.load(content)
    content[:] = bytes(len(content))
    assert model.run(X)["y"].tolist() == [[2, 3]]
    with pytest.raises(camber.Error, match=r"'the bytes' is (damaged|truncated)"):
        camber.load(artifacts[0][:-9])
    with pytest.raises(camber.Error, match="precision is for an ONNX model"):
        camber.load(artifacts[0], precision="fast")
    with pytest.raises(camber.Error, match="depfile"):
        camber.compile(adder(), tmp_path / "m.camber", depfile=tmp_path / "m.d")
    with pytest.raises(camber.Error, match=r"^'model\.onnx' is not"):
        camber.load(b"\0junk")


def test_the_run_command_takes_its_sizes_from_the_inputs(tmp_path, entries):
    path = save_model(adder(batch="n"), tmp_path / "m.onnx")
    flags = ("--inputs", tmp_path / "in.npz", "--outputs", tmp_path / "out.npz")
    for size, is_new in [(3, True), (5, True), (3, False)]:
        np.savez(tmp_path / "in.npz", x=np.ones((size, 2), F32))
        assert ("compiling" in command("run", path, *flags).stderr) == is_new
        assert np.load(tmp_path / "out.npz")["y"].tolist() == [[2, 2]] * size
    np.savez(tmp_path / "in.npz", x=np.ones((1, 3), F32))
    assert "must have the shape" in command("run", path, *flags, status=2).stderr


def test_replay_gives_what_the_compiled_model_does(tmp_path, small_pipeline):
    video = write_y4m(tmp_path / "v.y4m", noise_frames(2, 64, 48))
    negation = make_model([make_node("Neg", ["x"], ["y"])], {"x": (F32, [1, 3, 8, 8])}, ["y"])
    [cabin], monitor = small_pipeline("cabin")
    for path, artifact, flags in [
        (save_model(negation, tmp_path / "neg.onnx"), compile_model(negation, tmp_path), ("--image", "rgb,std=255")),
        (cabin, monitor, ("--focal", "50")),
    ]:
        direct, compiled = (recording(each, video, tmp_path / "out.npz", *flags) for each in (path, artifact))
        assert any(array.dtype == F32 and array.any() for array in direct.values())
        assert_matches(direct, compiled, tolerance=0)
