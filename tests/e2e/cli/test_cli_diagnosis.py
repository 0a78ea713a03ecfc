"""Finding why a model is wrong or slow: --extract, --keep-exact, verify on real inputs, and bench's comparisons."""

import json
import sys

import numpy as np
import pytest
from helpers import assert_matches, camber, compile_model, make_model, run_artifact, save_model
from onnx.helper import make_node as node

F32 = np.float32
X = np.array([[-1, 2, -3, 4]], F32)
THIS_PYTHON = {"CAMBER_PYTHON": sys.executable}


def with_an_unknown_end():
    nodes = [
        node("Relu", ["x"], ["a"], "clip"),
        node("Neg", ["a"], ["b"], "flip"),
        node("Unheard", ["b", "text"], ["y"], "end", domain="custom"),
    ]
    return make_model(nodes, {"x": X, "text": (F32, ["rows", "columns"])}, ["y"])


def test_extract_gives_inner_tensors_in_order_and_drops_the_rest(tmp_path):
    artifact = compile_model(with_an_unknown_end(), tmp_path, "--extract", "b", "--extract", "a", "--retargetable")
    outputs = run_artifact(artifact, {"x": X})
    assert list(outputs) == ["b", "a"]
    assert_matches(outputs, {"b": -np.maximum(X, 0), "a": np.maximum(X, 0)})
    camber("verify", artifact, "--onnx", tmp_path / "model.onnx")
    camber("retarget", artifact, "--target", "host", "-o", tmp_path / "again.camber")
    assert_matches(run_artifact(tmp_path / "again.camber", {"x": X}), outputs)


def test_a_tank_entry_keeps_what_was_extracted(tmp_path):
    model = save_model(with_an_unknown_end(), tmp_path / "model.onnx")
    cache = ("--cache", tmp_path / "cache")
    camber("tank", "push", "cut", model, "--extract", "a", "--to", tmp_path / "tank", *cache)
    pulled = camber("tank", "pull", "cut", "--from", tmp_path / "tank", *cache).stdout.strip()
    assert [output["name"] for output in json.loads(camber("inspect", pulled, "--json").stdout)["outputs"]] == ["a"]


def test_extract_keeps_the_states_that_it_needs(tmp_path):
    nodes = [node("Add", ["x", "s"], ["a"]), node("Relu", ["a"], ["next"]), node("Neg", ["a"], ["y"])]
    model = make_model(nodes, {"x": X, "s": X}, ["y", "next"])
    artifact = compile_model(model, tmp_path, "--extract", "a", "--state", "s=next")
    told = json.loads(camber("inspect", artifact, "--json").stdout)
    assert [[each["name"] for each in told[side]] for side in ("inputs", "outputs", "states")] == [["x"], ["a"], ["s"]]
    camber("verify", artifact, "--onnx", tmp_path / "model.onnx")


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["--extract", "z"], "'z', which is not a tensor"),
        (["--extract", "flip"], "a node and not a tensor; it gives 'b'"),
        (["--extract", "y"], "does not support the operator"),
        (["--extract", "a", "--openpilot"], "cannot go with --openpilot"),
        (["--keep-exact", "z"], "'z', which is not a node"),
        (["--keep-exact", "b"], "the node 'flip' gives it"),
        (["--set=--extract 1=a"], "there is no setting"),
    ],
)
def test_a_wrong_name_is_bad_input(tmp_path, flags, cause):
    model = save_model(with_an_unknown_end(), tmp_path / "model.onnx")
    assert cause in camber("compile", model, "-o", tmp_path / "m.camber", *flags, status=2).stderr


def three_layers():
    """In the middle layer two channels cancel, which are huge if the input's first two are, as no random ones are."""
    rng = np.random.default_rng(0)
    first, middle, last = rng.standard_normal((3, 128, 128)).astype(F32) / 11
    first[0], first[:, 0], first[0, 0], middle[1] = 0, 0, 1, -middle[0]
    nodes = [
        node("MatMul", ["x", "u"], ["a"], "first"),
        node("Add", ["a", "z"], ["b"], "join"),
        node("MatMul", ["b", "v"], ["c"], "middle"),
        node("Tanh", ["c"], ["d"], "squash"),
        node("MatMul", ["d", "w"], ["y"], "last"),
    ]
    return make_model(nodes, dict.fromkeys("xz", (F32, [64, 128])), ["y"], {"u": first, "v": middle, "w": last})


def ranked_layers(said):
    return [line.split()[1] for line in said.partition("relative L2 error  node\n")[2].splitlines()[:-1]]


def test_verify_names_the_layer_that_fast_hurts_and_keep_exact_mends_it(tmp_path):
    x, z = np.random.default_rng(1).standard_normal((2, 64, 128)).astype(F32)
    z[:, :2] += 1e4
    np.savez(tmp_path / "real.npz", x=x, z=z)
    onnx, real = ("--onnx", tmp_path / "model.onnx"), ("--inputs", tmp_path / "real.npz")

    artifact = compile_model(three_layers(), tmp_path, "--precision", "fast", "--target", "host")
    if json.loads(camber("inspect", artifact, "--json").stdout)["variants"][0]["precision"] != "fast":
        pytest.skip("this processor has no fast kernels")
    camber("verify", artifact, *onnx)
    said = camber("verify", artifact, *onnx, *real, status=1).stdout
    assert ranked_layers(said)[0] == "middle"
    assert "first to differ is node 'middle'" in said

    artifact = compile_model(
        three_layers(), tmp_path, "--precision", "fast", "--target", "host", "--keep-exact", "middle"
    )
    assert sorted(ranked_layers(camber("verify", artifact, *onnx, *real).stdout)) == ["first", "last"]


def test_on_a_gpu_the_layers_are_ranked_by_what_float16_loses(tmp_path):
    if "opencl:0" not in camber("devices", "--json").stdout:
        pytest.skip("there is no OpenCL device")
    x, z = np.random.default_rng(1).standard_normal((2, 64, 128)).astype(F32)
    np.savez(tmp_path / "real.npz", x=x, z=z)
    artifact = compile_model(three_layers(), tmp_path, "--target", "opencl=fast", "--keep-exact", "middle")
    files = ("--onnx", tmp_path / "model.onnx", "--inputs", tmp_path / "real.npz")
    assert sorted(ranked_layers(camber("verify", artifact, "--device", "opencl", *files).stdout)) == ["first", "last"]


def lookup():
    nodes = [node("Gather", ["table", "ids"], ["y"], "look")]
    return make_model(nodes, {"ids": (np.int64, ["n"])}, ["y"], {"table": np.arange(2, dtype=F32)})


def test_real_inputs_choose_the_size_and_may_be_bad(tmp_path):
    artifact = compile_model(lookup(), tmp_path, "--shape", "ids=1..64")
    command = ("verify", artifact, "--onnx", tmp_path / "model.onnx", "--inputs", tmp_path / "in.npz")
    np.savez(tmp_path / "in.npz", ids=[1, 0, 1])
    said = camber(*command).stdout
    assert "takes ids=3\n" in said
    assert "all 3 values match within atol 0.001, rtol 0.001" in said
    assert "--shape goes with" in camber(*command, "--shape", "ids=3", status=2).stderr
    np.savez(tmp_path / "in.npz", ids=[1, 7])
    assert "node 'look'" in camber(*command, status=2).stderr


def test_the_profile_opens_with_the_costliest_launch_and_names_its_nodes(tmp_path):
    rng = np.random.default_rng(0)
    nodes = [
        node("Conv", ["x", "wide"], ["a"], "expand"),
        node("Conv", ["a", "each"], ["b"], "depthwise", group=96, pads=[1] * 4),
        node("Conv", ["b", "narrow"], ["y"], "project"),
    ]
    shapes = {"wide": (96, 16, 1, 1), "each": (96, 1, 3, 3), "narrow": (16, 96, 1, 1)}
    weights = {name: rng.random(shape, F32) for name, shape in shapes.items()}
    model = make_model(nodes, {"x": (F32, [1, 16, 128, 128])}, ["y"], weights)
    artifact = compile_model(model, tmp_path, "--target", "host")
    rows = camber("bench", artifact, "--runs", 3, "--profile").stdout.partition("\n\n")[0].splitlines()[1:-1]
    times = [float(row.split()[1]) for row in rows]
    assert times == sorted(times, reverse=True)
    assert rows[-1].split()[3] == "100.0%"
    assert any("expand, depthwise" in row for row in rows)


def test_the_profile_names_the_nodes_that_are_folded_into_a_launch(tmp_path):
    nodes = [
        node("Abs", ["x"], ["a"], "before"),
        node("MatMul", ["a", "w"], ["b"], "layer"),
        node("Tanh", ["b"], ["c"], "squash"),
        node("Mul", ["c", "c"], ["y"], "square"),
    ]
    artifact = compile_model(
        make_model(nodes, {"x": X}, ["y"], {"w": np.ones((4, 8), F32)}), tmp_path, "--target", "host"
    )
    launches = json.loads(camber("bench", artifact, "--runs", 1, "--profile", "--json").stdout)["profile"]
    named = [name for launch in launches for name in launch["label"].partition("] ")[2].split(", ")]
    assert len(launches) < len(nodes)
    assert named == ["before", "layer", "squash", "square"]


def test_bench_compiles_an_onnx_file_once_for_each_shape(tmp_path):
    path, cache = save_model(lookup(), tmp_path / "m.onnx"), {"CAMBER_CACHE_DIR": str(tmp_path / "cache")}
    for size, is_new in ((5, True), (7, True), (5, False)):
        done = camber("bench", path, "--runs", 2, "--shape", f"ids={size}", "--json", env=cache)
        assert ("compiling" in done.stderr, json.loads(done.stdout)["runs"]) == (is_new, 2)
    assert "compiling for [1]" in camber("bench", path, env=cache).stderr
    against = camber(
        "bench", path, "--runs", 2, "--shape", "ids=5", "--against", "onnxruntime", env=cache | THIS_PYTHON
    )
    assert "camber is" in against.stdout


def test_bench_times_onnx_runtime_beside_camber(tmp_path):
    artifact = compile_model(lookup(), tmp_path, "--shape", "ids=1..64")
    command = ("bench", artifact, "--runs", 3, "--against", "onnxruntime")
    rival = json.loads(camber(*command, "--json", env=THIS_PYTHON).stdout)["onnxruntime"]
    assert rival["provider"] == "CPUExecutionProvider"
    assert 0 < rival["min_ms"] <= rival["median_ms"] <= rival["p99_ms"]

    moved = (tmp_path / "model.onnx").rename(tmp_path / "it's $(moved).onnx")
    assert "name it with --onnx" in camber(*command, status=2).stderr
    assert "against   onnxruntime" in camber(*command, "--onnx", moved, env=THIS_PYTHON).stdout
    other = save_model(three_layers(), tmp_path / "other.onnx")
    assert "SHA-256 differs" in camber(*command, "--onnx", other, env=THIS_PYTHON, status=2).stderr

    (tmp_path / "onnxruntime.py").write_text("raise ModuleNotFoundError(name='onnxruntime')")
    without = THIS_PYTHON | {"PYTHONPATH": str(tmp_path)}
    assert "has no onnxruntime" in camber(*command, "--onnx", moved, env=without, status=3).stderr
    assert "needs Python" in camber(*command, "--onnx", moved, env={"CAMBER_PYTHON": "absent"}, status=3).stderr
    assert "takes onnxruntime" in camber("bench", artifact, "--against", "other", status=2).stderr


def test_onnx_runtime_is_given_the_states_and_the_bound_inputs(tmp_path):
    nodes = [node("Sum", ["x", "s", "k"], ["y"]), node("Neg", ["y"], ["next"])]
    model = make_model(nodes, {"x": X, "s": X, "k": X}, ["y", "next"])
    artifact = compile_model(model, tmp_path, "--state", "s=next", "--bind", "k=2")
    assert "times as" in camber("bench", artifact, "--runs", 2, "--against", "onnxruntime", env=THIS_PYTHON).stdout
