"""Wrong, cut-off and damaged models: exit status 2, a message that names the cause, and no file lost."""

import base64
import pickle

import numpy as np
import onnx
import pytest
from helpers import camber, make_model
from onnx import TensorProto
from onnx.helper import make_node

X = np.ones((1, 2, 4, 4), np.float32)


def one_node(op, *weights, x=X, outputs=("y",), opset=20, metadata=None, **attributes):
    named = {f"w{i}": array for i, array in enumerate(weights)}
    node = make_node(op, ["x", *named], outputs, "the_node", **attributes)
    return make_model([node], {"x": x}, list(outputs), named, opset, metadata)


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (b"", "an empty file"),
        (b"version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 1\n", "git lfs pull"),
        (b"<!DOCTYPE html>\n<html></html>", "an HTML page"),
        (pickle.dumps({"jit": 1}), "tinygrad"),
        (b"\x1c\0\0\0TFL3" + bytes(32), "TFLite"),
        (b"just some text\n", "not an ONNX model"),
    ],
)
def test_other_kinds_of_file(content, words, refusal):
    message = refusal(content)
    assert words in message
    assert "m.onnx" in message
    assert message.count("\n") == 1


def test_truncated_file(refusal):
    whole = one_node("Add", X).SerializeToString()
    for length in [*range(3, len(whole), 13), len(whole) - 6, len(whole) - 1]:
        assert "truncated" in refusal(whole[:length]), length


def test_every_unsupported_node_is_in_one_message(refusal):
    nodes = [
        make_node("StringNormalizer", ["x"], ["a"], "first"),
        make_node("Relu", ["a"], ["b"], "supported_one"),
        make_node("Relu", ["b"], ["y"], "last", domain="org.tinygrad"),
    ]
    message = refusal(make_model(nodes, {"x": X}, ["y"]))
    assert "'first' (StringNormalizer, opset 20)" in message
    assert "'last' (org.tinygrad Relu, opset 1)" in message
    assert "supported_one" not in message


@pytest.mark.parametrize(
    ("model", "words"),
    [
        (one_node("Gelu", approximate="fast"), "approximate 'fast' is not supported"),
        (one_node("Relu", leak=0.1), "the attribute 'leak' is not supported"),
        (one_node("ReduceMean", axes=[1]), "the attribute 'axes' is not supported"),
        (one_node("ReduceMean", [1], opset=13), "input 1, 'w0', is not supported"),
        (one_node("Relu", outputs=("y", "more")), "output 1, 'more', is not supported"),
        (one_node("Softmax", axis=1.0), "the attribute 'axis' has the wrong type"),
        (one_node("Softmax", axis=4), "has no axis 4"),
        (one_node("Add"), "input 1 is missing"),
        (one_node("Add", np.ones(3, np.float32)), "[1,2,4,4] and [3] do not broadcast"),
        (one_node("Add", [1]), "float32 and int64"),
        (one_node("Cast", to=TensorProto.COMPLEX64), "complex64 is not supported"),
        (one_node("DFT"), "last axis must have 1 or 2 elements"),
        (one_node("DFT", 2**40, x=X[..., :1]), "length must be from 1 to 4194304"),
        (one_node("Crop", border=[3, 0, 3, 0], opset=7), "cannot have -2 elements"),
        (one_node("ImageScaler", bias=[1.0, 2.0, 3.0], opset=7), "do not broadcast"),
        (one_node("Conv", np.ones((1, 3, 1, 1), np.float32)), "do not fit 2 input channels"),
        (one_node("Conv", X, strides=[0, 1]), "strides [0,1] must lie between"),
        (one_node("Gather", [2], axis=1), "an index must be from -2 to 1, not 2"),
        (one_node("Reshape", [5, -1]), "cannot be reshaped to [5,-1]"),
        (one_node("Tile", [2**31, 1, 1, 1]), "over the limit of 8 GiB"),
        (one_node("Tile", [2**40] * 4), "too large"),
        (one_node("Unsqueeze", range(13)), "over the limit of 16"),
    ],
    ids=lambda value: value if isinstance(value, str) else value.graph.node[0].op_type,
)
def test_a_bad_node_is_named(model, words, refusal):
    message = refusal(model)
    assert f"node 'the_node' ({model.graph.node[0].op_type}, opset" in message
    assert words in message


@pytest.mark.parametrize(
    ("nodes", "outputs", "words"),
    [
        ([("Relu", ["y"], ["t"]), ("Relu", ["t"], ["y"])], ["y"], "cycle"),
        ([("Relu", ["ghost"], ["y"])], ["y"], "defines 'ghost'"),
        ([("Relu", ["x"], ["y"]), ("Neg", ["x"], ["y"])], ["y"], "'y' is defined twice"),
        ([("Relu", ["x"], ["y"])], [], "no outputs"),
        ([("Reshape", ["x", "x"], ["y"])], ["y"], "--bind x=VALUE"),
        ([("Relu", ["x"], ["y"])], {"y": ("i4", X.shape)}, "declared as int32, but the graph computes float32"),
    ],
)
def test_a_bad_graph(nodes, outputs, words, refusal):
    assert words in refusal(make_model([make_node(*node) for node in nodes], {"x": X}, outputs))


@pytest.mark.parametrize("opset", [0, 99])
def test_an_opset_out_of_range(opset, refusal):
    assert f"uses opset {opset}" in refusal(one_node("Relu", opset=opset))


def test_a_weight_with_too_little_data(refusal):
    model = one_node("Add", X)
    model.graph.initializer[0].raw_data = bytes(4)
    assert "weight 'w0': it has 4 bytes of data" in refusal(model)


@pytest.mark.parametrize(
    ("location", "words"),
    [("absent.data", "absent.data"), ("short.data", "short.data' is truncated"), ("a/../../w.data", "outside")],
)
def test_bad_external_data(location, words, refusal, tmp_path):
    (tmp_path / "short.data").write_bytes(bytes(X.nbytes - 1))
    model = one_node("Add", X)
    onnx.external_data_helper.set_external_data(model.graph.initializer[0], location)
    model.graph.initializer[0].ClearField("raw_data")
    assert words in refusal(model)


def test_output_slices_that_are_another_pickle(refusal):
    encoded = base64.b64encode(pickle.dumps({"plan": range(3)})).decode()
    assert "not a pickled dict of slices" in refusal(one_node("Relu", metadata={"output_slices": encoded}))


def test_free_sizes_are_asked_for_by_name(refusal):
    assert "--shape x=1x3x[h]x[w]" in refusal(one_node("Relu", x=("f4", ["batch", 3, "h", "w"])))


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        (["--shape", "z=1"], "--shape names 'z', which is not an input; the inputs are 'x'"),
        (["--shape", "x=2x2x2"], "--shape gives [2,2,2], but it has [1,2]"),
        (["--bind", "z=1"], "--bind names 'z'"),
        (["--bind", "x=[1,2,3]"], "--bind gives a value of shape [3]"),
        (["--bind", "x=1.5"], "uint8 cannot hold"),
        (["--bind", "x=256"], "uint8 cannot hold"),
        (["--state", "z=y"], "--state names 'z', which is not an input"),
        (["--state", "x=z"], "--state names 'z', which is not an output"),
        (["--state", "x=y"], "uint8 [1,2], from output 'y', which is uint8 [2,1]"),
        (["--set", "warp=nearest"], "only with --openpilot"),
    ],
)
def test_options_that_do_not_fit_the_model(flags, words, refusal):
    assert words in refusal(one_node("Transpose", x=("u1", [1, 2])), *flags)


def test_several_files_need_openpilot(tmp_path):
    path = tmp_path / "m.onnx"
    onnx.save(one_node("Relu"), path)
    assert "--openpilot" in camber("compile", path, path, "-o", tmp_path / "m.camber", status=2).stderr
