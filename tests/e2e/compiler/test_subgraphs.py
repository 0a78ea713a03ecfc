"""If, Loop, Scan, functions, and chains of operators on results of bounded length, against ONNX Runtime."""

import numpy as np
import pytest
from helpers import (
    ON_TARGET,
    assert_matches,
    camber,
    compile_model,
    declare,
    make_model,
    oracle,
    run_artifact,
    run_oracle,
)
from onnx import AttributeProto, TensorProto, helper, numpy_helper
from onnx.helper import make_node as node

X = np.array([[1, -2, 3], [-4, 5, -6]], np.float32)


def body(nodes, inputs, outputs, **weights):
    """`inputs` and `outputs` map names to element types."""
    ports = [[declare(name, dtype, None) for name, dtype in side.items()] for side in (inputs, outputs)]
    initializers = [numpy_helper.from_array(np.asarray(array), name) for name, array in weights.items()]
    return helper.make_graph(nodes, "body", *ports, initializers)


def branch(op, *inputs, **attributes):
    return body([node(op, inputs, [f"by_{op}"], **attributes)], {}, {f"by_{op}": "f4"})


def with_inputs(nodes, inputs, outputs, weights=None, opset=20):
    return make_model(nodes, inputs, outputs, weights, opset), inputs


def known_branch():
    """The If comes before the node whose result it captures, and the branch not taken could not be lowered."""
    nodes = [
        node("If", ["is_matrix"], ["y"], then_branch=branch("Neg", "t"), else_branch=branch("Bernoulli", "t")),
        node("Relu", ["x"], ["t"]),
        node("Size", ["x"], ["size"]),
        node("Equal", ["size", "six"], ["is_matrix"]),
    ]
    return with_inputs(nodes, {"x": X}, ["y"], {"six": 6})


def run_time_branch(taken):
    nodes = [node("If", ["c"], ["y"], then_branch=branch("Neg", "x"), else_branch=branch("Relu", "x"))]
    return with_inputs(nodes, {"x": X, "c": np.array(taken)}, ["y"])


def loop(trips, last):
    steps = [
        node("Less", ["i", "last"], ["again"]),
        node("Mul", ["total", "half"], ["halved"]),
        node("Add", ["halved", "x"], ["next"]),
    ]
    inner = body(steps, {"i": "i8", "go": "?", "total": "f4"}, {"again": "?", "next": "f4", "halved": "f4"}, last=last)
    for port in inner.input[:2]:
        port.type.tensor_type.shape.SetInParent()
    nodes = [node("Loop", ["trips", "true", "x"], ["y", "all"], body=inner)]
    return with_inputs(nodes, {"x": X}, ["y", "all"], {"trips": trips, "true": True, "half": np.float32(0.5)})


def scan(opset, start, **attributes):
    steps = [node("Add", ["sum", "item"], ["next"]), node("Neg", ["next"], ["out"])]
    inner = body(steps, {"sum": "f4", "item": "f4"}, {"next": "f4", "out": "f4"})
    inputs = ["", "s", "x"] if opset == 8 else ["s", "x"]
    nodes = [node("Scan", inputs, ["y", "all"], body=inner, num_scan_inputs=1, **attributes)]
    return with_inputs(nodes, {"s": start, "x": X[..., None] if opset == 8 else X}, ["y", "all"], opset=opset)


def function(name, inputs, nodes, **options):
    opsets = [helper.make_opsetid("", 20), helper.make_opsetid("local", 1)]
    return helper.make_function("local", name, inputs, ["out"], nodes, opsets, **options)


def referring(made, name, to):
    made.attribute.append(AttributeProto(name=name, ref_attr_name=to, type=AttributeProto.FLOAT))
    return made


def functions():
    """One calls another, with an attribute given or left to its default, and an input given or omitted."""
    leak = [referring(node("LeakyRelu", ["a"], ["t"]), "alpha", "slope"), node("Clip", ["t", "", "top"], ["out"])]
    twice = [
        referring(node("Leak", ["a"], ["t"], domain="local"), "slope", "first"),
        node("Leak", ["t", "top"], ["out"], domain="local"),
    ]
    nodes = [node("Twice", ["x", "two"], ["y"], domain="local", first=0.25)]
    model, inputs = with_inputs(nodes, {"x": X}, ["y"], {"two": np.float32(2)})
    model.functions.append(function("Leak", ["a", "top"], leak, attribute_protos=[helper.make_attribute("slope", 0.5)]))
    model.functions.append(function("Twice", ["a", "top"], twice, attributes=["first"]))
    return model, inputs


def detections(threshold):
    """What detectors do after suppression: gather each kept box, score and class into a row, and keep the first few."""
    rng = np.random.default_rng(0)
    nodes = [
        node("NonMaxSuppression", ["boxes", "scores", "most", "overlap", "threshold"], ["kept"]),
        node("Gather", ["kept", "class_axis"], ["class"], axis=1),
        node("Gather", ["kept", "box_axes"], ["box"], axis=1),
        node("GatherND", ["boxes", "box"], ["corners"]),
        node("GatherND", ["scores", "kept"], ["score"]),
        node("Unsqueeze", ["score", "class_axis"], ["column"]),
        node("Cast", ["class"], ["label"], to=TensorProto.FLOAT),
        node("MatMul", ["corners", "scale"], ["pixels"]),
        node("Concat", ["pixels", "column", "label"], ["rows"], axis=1),
        node("Slice", ["rows", "zero", "five", "zero"], ["first"]),
        node("Transpose", ["first"], ["y"]),
        node("ReduceMax", ["rows", "class_axis"], ["top"], keepdims=0),
    ]
    weights = {
        "most": [8],
        "overlap": np.float32([0.3]),
        "class_axis": [1],
        "box_axes": [0, 2],
        "zero": [0],
        "five": [5],
    }
    inputs = {
        "boxes": rng.random((1, 20, 4), "f4"),
        "scores": rng.random((1, 2, 20), "f4"),
        "threshold": np.float32([threshold]),
    }
    return with_inputs(nodes, inputs, ["y", "top", "rows"], weights | {"scale": rng.random((4, 4), "f4")})


def cut_apart_then_joined():
    """Each column is cut to the first rows on its own, and one is looked up in a table of a single row."""
    nodes = [
        node("Compress", ["x", "mask"], ["values"], axis=0),
        node("Compress", ["image", "mask"], ["images"], axis=0),
        node("Gather", ["sizes", "images"], ["size"]),
        *(node("Slice", [name, "zero", "two", "zero"], [f"first_{name}"]) for name in ("values", "size")),
        node("Concat", ["first_values", "first_size"], ["y"], axis=1),
    ]
    inputs = {"x": X.T.copy(), "mask": np.array([False, True, False]), "image": np.zeros(3, np.int64), "sizes": X[:1]}
    return with_inputs(nodes, inputs, ["y", "size"], {"zero": [0], "two": [2]})


def one_mask_twice():
    nodes = [
        node("Compress", ["x", "mask"], ["a"], axis=1),
        node("Neg", ["x"], ["minus"]),
        node("Compress", ["minus", "mask"], ["b"], axis=1),
        node("Mul", ["a", "b"], ["y"]),
    ]
    return with_inputs(nodes, {"x": X, "mask": np.array([True, False, True])}, ["y"])


MODELS = {
    "known branch": known_branch(),
    "then at run time": run_time_branch(True),
    "else at run time": run_time_branch(False),
    "counted loop": loop(20, 99),
    "loop that breaks": loop(2**62, 2),
    "scan": scan(20, X[:, 0], scan_input_axes=[1], scan_input_directions=[1], scan_output_axes=[-1]),
    "scan with batches": scan(8, X[:, :1]),
    "functions": functions(),
    "many detections": detections(0.1),
    "few detections": detections(0.93),
    "cut apart, then joined": cut_apart_then_joined(),
    "one mask twice": one_mask_twice(),
}


@pytest.mark.parametrize("name", MODELS)
def test_against_the_oracle(name, tmp_path):
    model, inputs = MODELS[name]
    artifact = compile_model(model, tmp_path)
    assert_matches(run_artifact(artifact, inputs), run_oracle(oracle(model), inputs), 1e-5)
    camber("verify", artifact, *ON_TARGET, "--onnx", tmp_path / "model.onnx")


def test_no_detections(tmp_path):
    model, inputs = detections(2)
    shapes = {name: y.shape for name, y in run_artifact(compile_model(model, tmp_path), inputs).items()}
    assert shapes == {"y": (6, 0), "top": (0,), "rows": (0, 6)}


def test_branches_of_different_ranks_ask_for_the_condition(refusal):
    nodes = [node("If", ["c"], ["y"], then_branch=branch("Neg", "x"), else_branch=branch("ReduceSum", "x", keepdims=0))]
    message = refusal(make_model(nodes, {"x": X, "c": ("?", [])}, ["y"]))
    assert "--bind c=VALUE" in message
    assert "different numbers of axes" in message


def test_a_run_time_condition_does_not_hide_an_unsupported_node(refusal):
    nodes = [node("If", ["c"], ["y"], then_branch=branch("Neg", "x"), else_branch=branch("Det", "x"))]
    assert "Det" in refusal(make_model(nodes, {"x": X, "c": ("?", [])}, ["y"]))


def test_unsupported_nodes_inside_branches_and_functions_are_listed_too(refusal):
    model, _ = functions()
    model.functions[0].node[0].op_type = "Det"
    model.graph.node.append(
        node("If", ["c"], ["z"], then_branch=branch("Bernoulli", "x"), else_branch=branch("Neg", "x"))
    )
    message = refusal(model)
    assert "(Det, opset 20)" in message
    assert "(Bernoulli, opset 20)" in message
