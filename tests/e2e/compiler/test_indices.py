"""An index that is out of range at run time fails the step, names its node, and commits nothing."""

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
from onnx import helper
from onnx.helper import make_node as node

import camber as package

X = np.arange(12, dtype=np.float32).reshape(3, 4)
IMAGE = X.reshape(1, 1, 3, 4)
RNN = [X.reshape(3, 1, 4), np.ones((1, 2, 4), "f4"), np.ones((1, 2, 2), "f4"), None]

# The other inputs, with ... where the indices go; the attributes; the indices' shape; and their least and greatest.
OPERATORS = {
    "Gather": ([X, ...], {"axis": 1}, [2], -4, 3),
    "GatherElements": ([X[:1], ...], {}, [1, 4], -1, 0),
    "GatherND": ([X[:, :3], ...], {}, [1, 2], -3, 2),
    "ScatterElements": ([X, ..., X[:1]], {}, [1, 4], -3, 2),
    "ScatterND": ([X, ..., X[:1]], {}, [1, 1], -3, 2),
    "TensorScatter": ([X[None], X[None, :2], ...], {}, [1], 0, 1),
    "MaxUnpool": ([IMAGE[..., :1, :1], ...], {"kernel_shape": [2, 2]}, [1, 1, 1, 1], 0, 3),
    "NegativeLogLikelihoodLoss": ([X, ...], {"ignore_index": 9}, [3], 0, 3),
    "ReverseSequence": ([X, ...], {}, [4], 0, 3),
    "RNN": ([*RNN, ...], {"hidden_size": 2}, [1], 0, 3),
    "RoiAlign": ([IMAGE, np.float32([[0, 0, 2, 2]]), ...], {}, [1], 0, 0),
}


def failure(artifact, inputs):
    given = artifact.with_suffix(".npz")
    np.savez(given, **inputs)
    taken = artifact.with_suffix(".never.npz")
    done = camber("run", artifact, "--inputs", given, "--outputs", taken, *ON_TARGET, status=2)
    assert not taken.exists()
    return done.stderr


@pytest.mark.parametrize("op", OPERATORS)
def test_the_ends_of_the_range_run_and_the_next_fail(op, tmp_path):
    others, attributes, shape, least, greatest = OPERATORS[op]
    dtype = np.int32 if op == "RNN" else np.int64
    names = ["i" if x is ... else "" if x is None else f"w{k}" for k, x in enumerate(others)]
    weights = {name: x for name, x in zip(names, others, strict=True) if name.startswith("w")}
    model = make_model([node(op, names, ["y"], "picker", **attributes)], {"i": (dtype, shape)}, ["y"], weights, 24)
    artifact = compile_model(model, tmp_path)
    for index in (least, greatest):
        run_artifact(artifact, {"i": np.full(shape, index, dtype)})
    for index in (least - 1, greatest + 1, np.iinfo(dtype).min + 1):
        indices = np.full(shape, least, dtype)
        indices.flat[-1] = index
        message = failure(artifact, {"i": indices})
        assert "'picker'" in message
        assert f"from {least} to {greatest}, not {index}" in message


@pytest.mark.parametrize("is_known", [False, True])
def test_a_branch_that_is_not_taken_is_no_error(is_known, tmp_path):
    def branch(name, indices):
        return helper.make_graph([node("Gather", ["x", indices], [name], name)], name, [], [declare(name, "f4", None)])

    nodes = [node("If", ["c"], ["y"], then_branch=branch("far", "i"), else_branch=branch("near", "one"))]
    bad = {"i": np.array(7)}
    inputs = {"x": X, "c": np.array(False)} | ({} if is_known else bad)
    artifact = compile_model(make_model(nodes, inputs, ["y"], {"one": 1} | (bad if is_known else {})), tmp_path)
    assert_matches(run_artifact(artifact, inputs), {"y": X[1]})
    assert "'far'" in failure(artifact, inputs | {"c": np.array(True)})


def test_only_the_indices_within_a_run_time_length_count(tmp_path):
    nodes = [
        node("NonZero", ["mask"], ["places"]),
        node("Sub", ["places", "five"], ["shifted"]),
        node("Gather", ["x", "shifted"], ["y"], "picker"),
    ]
    inputs = {"mask": np.arange(9) == 6, "x": X}
    model = make_model(nodes, inputs, ["y"], {"five": 5})
    artifact = compile_model(model, tmp_path)
    assert_matches(run_artifact(artifact, inputs), run_oracle(oracle(model), inputs))
    assert "not 3" in failure(artifact, inputs | {"mask": np.arange(9) >= 6})


def test_a_node_that_no_output_needs_is_not_checked(tmp_path):
    nodes = [node("Gather", ["x", "i"], ["unused"]), node("Shape", ["unused"], ["y"])]
    inputs = {"x": X, "i": np.array([7])}
    assert list(run_artifact(compile_model(make_model(nodes, inputs, ["y"]), tmp_path), inputs)["y"]) == [1, 4]


def test_a_failed_step_commits_no_state(tmp_path):
    nodes = [
        node("Gather", ["x", "i"], ["row"], "picker"),
        node("Add", ["sum", "row"], ["next"]),
        node("Neg", ["next"], ["y"]),
    ]
    model = make_model(nodes, {"i": np.array(0), "sum": X[0]}, ["y", "next"], {"x": X[:2]})
    artifact = compile_model(model, tmp_path, "--state", "sum=next", "--target", "host")
    loaded = package.load(artifact)
    loaded.run({"i": np.array(1)})
    with pytest.raises(package.Error, match="picker"):
        loaded.run({"i": np.array(2)})
    np.testing.assert_array_equal(loaded.run({"i": np.array(0)})["y"], -X[1] - X[0])
    # These make their inputs up, and cannot know which indices a model takes.
    camber("bench", artifact, "--runs", "20")
    camber("verify", artifact, "--onnx", tmp_path / "model.onnx")
