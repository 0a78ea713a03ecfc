"""verify: what it passes, what it catches, and states stepped beside the interpreter."""

import base64
import pickle

import numpy as np
import pytest
from helpers import camber, compile_model, make_model, save_model
from onnx.helper import make_node

X = np.ones((1, 4), np.float32)


def offset_model(offsets):
    slices = base64.b64encode(pickle.dumps({"pose": slice(0, 2), "plan": slice(2, 4)})).decode()
    weights = {"w": np.array(offsets, np.float32)}
    return make_model([make_node("Add", ["x", "w"], ["y"])], {"x": X}, {"y": X}, weights, 20, {"output_slices": slices})


@pytest.fixture(scope="module")
def artifact(tmp_path_factory):
    return compile_model(offset_model([1, 2, 3, 4]), tmp_path_factory.mktemp("offset"))


def test_the_source_model_passes(artifact):
    done = camber("verify", artifact, "--onnx", artifact.with_suffix(".onnx"))
    assert "equal bits after a reload" in done.stdout
    assert "other inputs change the outputs" in done.stdout
    assert "SHA-256" not in done.stderr


def test_a_mismatch_names_the_output_the_slice_and_the_element(artifact, tmp_path):
    other = save_model(offset_model([1, 2, 3, 4.002]), tmp_path / "other.onnx")
    done = camber("verify", artifact, "--onnx", other, status=1)
    assert "FAIL  output 'y'" in done.stdout
    assert "[0,3] in the slice 'plan'" in done.stdout
    assert "SHA-256 differs" in done.stderr
    camber("verify", artifact, "--onnx", other, "--atol", 0.01)


def test_another_interface_is_bad_input(artifact, tmp_path):
    other = save_model(make_model([make_node("Neg", ["z"], ["y"])], {"z": X}, ["y"]), tmp_path / "other.onnx")
    assert "another model" in camber("verify", artifact, "--onnx", other, status=2).stderr


@pytest.mark.parametrize(
    ("x", "golden", "status"),
    [
        ([1, 1, 1, 1], [2, 3, 4, 5.0005], 0),
        ([1, 1, 1, 1], [2, 3, 4, 5.0007], 1),
        ([1, 1, 1, 1], [2, 3, 4, np.nan], 1),
        ([1, 1, 1, 1], [2, 3, 4, np.inf], 1),
        ([1, 1, 1, np.nan], [2, 3, 4, 5], 1),
        ([1, 1, np.inf, np.nan], [2, 3, np.inf, np.nan], 0),
        ([np.nan] * 4, [np.nan] * 4, 1),
        ([1, 1, 1, 1], [2, 3, 4], 2),
    ],
)
def test_golden_outputs(artifact, tmp_path, x, golden, status):
    np.savez(tmp_path / "in.npz", x=[x])
    np.savez(tmp_path / "golden.npz", y=[golden])
    camber("verify", artifact, "--inputs", tmp_path / "in.npz", "--golden", tmp_path / "golden.npz", status=status)


def test_a_fault_that_only_a_state_shows_is_found(tmp_path):
    def model(decay):
        nodes = [make_node("Add", ["x", "s"], ["y"]), make_node("Mul", ["y", "decay"], ["next"])]
        return make_model(nodes, {"x": X, "s": X}, ["y", "next"], {"decay": np.float32(decay)})

    artifact = compile_model(model(0.5), tmp_path, "--state", "s=next")
    other = save_model(model(0.6), tmp_path / "other.onnx")
    camber("verify", artifact, "--onnx", tmp_path / "model.onnx")
    camber("verify", artifact, "--onnx", other, "--steps", 1)
    camber("verify", artifact, "--onnx", other, status=1)


def shift(queue, new, axis):
    """Nodes that give `queue` without its first `drop` entries, followed by `new`."""
    return [
        make_node("Slice", [queue, "drop", "end", "axes"], [f"{queue}_kept"]),
        make_node("Concat", [f"{queue}_kept", new], [f"{queue}_next"], axis=axis),
    ]


@pytest.mark.parametrize("threads", [1, 8])
def test_a_large_state_shifts_into_itself_exactly(tmp_path, threads):
    size = 2**20
    inputs = {"new": (np.int32, [size // 2]), "q": (np.int32, [size])}
    nodes = [*shift("q", "new", 0), make_node("Sub", ["q_next", "q"], ["y"])]
    model = make_model(nodes, inputs, ["y", "q_next"], {"drop": [size // 2], "end": [size], "axes": [0]})
    artifact = compile_model(model, tmp_path, "--state", "q=q_next")
    camber("verify", artifact, "--onnx", tmp_path / "model.onnx", "--seeds", 1, "--steps", 10, "--threads", threads)


def test_two_queues_feed_a_convolution(tmp_path):
    frame, queue = (np.float32, [1, 1, 8, 8]), (np.float32, [1, 5, 8, 8])
    nodes = [
        *shift("p", "a", 1),
        *shift("q", "b", 1),
        make_node("Concat", ["p_next", "q_next"], ["both"], axis=1),
        make_node("Conv", ["both", "w"], ["y"]),
    ]
    weights = {"drop": [1], "end": [5], "axes": [1], "w": np.random.default_rng(0).random((4, 10, 3, 3), np.float32)}
    model = make_model(nodes, {"a": frame, "b": frame, "p": queue, "q": queue}, ["y", "p_next", "q_next"], weights)
    artifact = compile_model(model, tmp_path, "--state", "p=p_next", "--state", "q=q_next")
    camber("verify", artifact, "--onnx", tmp_path / "model.onnx", "--steps", 8)


def three_layers(bias):
    nodes = [
        make_node("Mul", ["x", "w"], ["a"], "scale"),
        make_node("Add", ["a", "b"], ["c"], "shift"),
        make_node("Tanh", ["c"], ["d"], "squash"),
        make_node("Neg", ["d"], ["y"], "flip"),
    ]
    return make_model(nodes, {"x": X}, ["y"], {"w": np.float32(2), "b": np.float32(bias)})


def test_a_mismatch_names_the_node_whose_weight_changed(tmp_path):
    artifact = compile_model(three_layers(0.5), tmp_path)
    other = save_model(three_layers(0.6), tmp_path / "other.onnx")
    assert "first to differ is node 'shift' (Add" in camber("verify", artifact, "--onnx", other, status=1).stdout


def test_a_mismatch_names_the_first_node_whose_value_differs(tmp_path):
    """Doubling and adding zero are exact in float32, so Tanh is the first that no tolerance at all lets pass."""
    artifact = compile_model(three_layers(0), tmp_path)
    done = camber("verify", artifact, "--onnx", tmp_path / "model.onnx", "--atol", 0, "--rtol", 0, status=1)
    assert "first to differ is node 'squash' (Tanh, opset 20), output 'd'" in done.stdout
