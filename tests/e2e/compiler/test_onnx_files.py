"""ONNX files as they really come, and the options that complete them."""

import numpy as np
import onnx
import pytest
from helpers import assert_matches, camber, compile_model, declare, make_model, run_artifact, save_model
from onnx import helper
from onnx.helper import make_node

X = np.array([-1, 2], np.float32)
W = np.array([10, 20], np.float32)


def add_weight():
    return make_model([make_node("Add", ["x", "w"], ["y"])], {"x": X}, {"y": X}, {"w": W})


def add_inputs(x_shape, z_shape):
    return make_model([make_node("Add", ["x", "z"], ["y"])], {"x": ("f4", x_shape), "z": ("f4", z_shape)}, ["y"])


def outputs_of(model, folder, inputs, *flags):
    return run_artifact(compile_model(model, folder, *flags), inputs)


def test_unsorted_nodes(tmp_path):
    model = make_model([make_node("Neg", ["t"], ["y"]), make_node("Relu", ["x"], ["t"])], {"x": X}, {"y": X})
    assert outputs_of(model, tmp_path, {"x": X})["y"].tolist() == [0, -2]


def test_weights_listed_as_inputs_are_not_required(tmp_path):
    model = add_weight()
    model.graph.input.append(declare("w", W.dtype, W.shape))
    assert outputs_of(model, tmp_path, {"x": X})["y"].tolist() == [9, 22]


def test_typed_data_fields(tmp_path):
    values = {
        kind: np.array([1, -3, 100]).astype(kind) for kind in ("f2", "f4", "f8", "i1", "i4", "i8", "u2", "u8", "?")
    }
    model = make_model([make_node("Identity", [f"w{kind}"], [kind]) for kind in values], {}, list(values))
    for kind, array in values.items():
        code = helper.np_dtype_to_tensor_dtype(array.dtype)
        model.graph.initializer.append(helper.make_tensor(f"w{kind}", code, [3], array))
    assert not any(tensor.raw_data for tensor in model.graph.initializer)
    assert_matches(outputs_of(model, tmp_path, {}), values | {"f2": values["f4"]}, 0)


def test_external_data_behind_symlinks(tmp_path):
    blobs, snapshot = tmp_path / "blobs", tmp_path / "my models"
    blobs.mkdir()
    snapshot.mkdir()
    onnx.save(add_weight(), blobs / "m.onnx", save_as_external_data=True, location="m.data", size_threshold=0)
    for name, blob in (("m.onnx", "0a1b"), ("m.data", "2c3d")):
        (snapshot / name).symlink_to((blobs / name).rename(blobs / blob))
    assert outputs_of(snapshot / "m.onnx", tmp_path, {"x": X})["y"].tolist() == [9, 22]


def test_names_with_any_characters(tmp_path):
    x, y = 'a/b:0 "*/ {é}', "y\n#error \\"
    model = make_model([make_node("Neg", [x], [y], '*/ ??/\n"')], {x: X}, {y: X})
    assert outputs_of(model, tmp_path, {x: X})[y].tolist() == [1, -2]


def test_outputs_that_are_inputs_weights_or_each_other(tmp_path):
    nodes = [make_node("Neg", ["x"], ["y"]), make_node("Identity", ["y"], ["z"])]
    model = make_model(nodes, {"x": X}, ["x", "w", "y", "z"], {"w": W})
    assert_matches(outputs_of(model, tmp_path, {"x": X}), {"x": X, "w": W, "y": -X, "z": -X}, 0)


def test_shape_arithmetic_on_a_free_batch(tmp_path):
    nodes = [
        make_node("Shape", ["x"], ["shape"]),
        make_node("Gather", ["shape", "first"], ["batch"]),
        make_node("Concat", ["rest", "batch"], ["flat"], axis=0),
        make_node("Reshape", ["x", "flat"], ["y"]),
    ]
    model = make_model(nodes, {"x": ("f4", ["n", 2, 2])}, ["y"], {"first": [0], "rest": [-1]})
    x = np.arange(12, dtype=np.float32).reshape(3, 2, 2)
    assert_matches(outputs_of(model, tmp_path, {"x": x}, "--shape", "x=3x2x2"), {"y": x.reshape(4, 3)}, 0)


@pytest.mark.parametrize("batch", ["batch", -1, None])
def test_a_free_batch_is_bound_to_one_with_a_note(batch, tmp_path):
    path = save_model(add_inputs([batch, 2], [2]), tmp_path / "m.onnx")
    assert "compiling for [1,2]" in camber("compile", path, "-o", tmp_path / "m.camber").stderr
    assert run_artifact(tmp_path / "m.camber", {"x": X[None], "z": W})["y"].tolist() == [[9, 22]]


def test_a_size_given_for_one_input_carries_to_another_of_the_same_name(tmp_path):
    x = np.ones((3, 2), np.float32)
    outputs = outputs_of(add_inputs(["n", "w"], ["n", "w"]), tmp_path, {"x": x, "z": x}, "--shape", "x=3x2")
    assert_matches(outputs, {"y": 2 * x}, 0)


@pytest.mark.parametrize(("value", "expected"), [("[10,20]", [[9, 22]]), ("[[1,0.5]]", [[0, 2.5]]), ("3", [[2, 5]])])
def test_bind(value, expected, tmp_path):
    assert outputs_of(add_inputs([2], [1, 2]), tmp_path, {"x": X}, "--bind", f"z={value}")["y"].tolist() == expected


def test_a_bound_input_can_decide_a_shape(tmp_path):
    model = make_model([make_node("Reshape", ["x", "to"], ["y"])], {"x": X, "to": ("i8", ["rank"])}, ["y"])
    assert outputs_of(model, tmp_path, {"x": X}, "--bind", "to=[2,1]")["y"].tolist() == [[-1], [2]]


def test_a_state_starts_at_zero_and_leaves_the_interface(tmp_path):
    nodes = [make_node("Add", ["x", "sum"], ["next_sum"]), make_node("Neg", ["next_sum"], ["y"])]
    model = make_model(nodes, {"x": X, "sum": X}, ["y", "next_sum"])
    assert_matches(outputs_of(model, tmp_path, {"x": X}, "--state", "sum=next_sum"), {"y": -X}, 0)


def test_one_output_cannot_feed_two_states(tmp_path):
    model = make_model([helper.make_node("Add", ["a", "b"], ["y"])], {"a": X, "b": X}, ["y"])
    path = save_model(model, tmp_path / "m.onnx")
    done = camber("compile", path, "-o", tmp_path / "m.camber", "--state", "a=y", "--state", "b=y", status=2)
    assert "an output feeds one state" in done.stderr


def test_an_output_declared_with_a_stale_shape(tmp_path):
    x = np.float32([[[[1, 2], [3, 6]]]])
    pool = make_node("AveragePool", ["x"], ["y"], kernel_shape=[3, 3], strides=[3, 3], pads=[1] * 4, ceil_mode=1)
    onnx.save(make_model([pool], {"x": x}, {"y": x}, opset=10), tmp_path / "m.onnx")
    said = camber("compile", tmp_path / "m.onnx", "-o", tmp_path / "m.camber").stderr
    assert "output 'y' is declared as [1,1,2,2], but the graph computes [1,1,1,1]" in said
    assert run_artifact(tmp_path / "m.camber", {"x": x})["y"].tolist() == [[[[3]]]]
