"""Speed without a clock: what the scheduler makes of whole models, and of each way to spell a layer."""

import json
import os
import re
from pathlib import Path

import numpy as np
import pytest
from helpers import ROOT, assert_matches, compile_model, make_model, oracle, run_artifact, run_oracle, run_tool
from onnx.helper import make_node as node

PINNED = Path(__file__).with_name("pinned_schedules.json")
PROBE = ROOT / "build" / "tests" / "probe" / "schedule_probe"
TARGETS = ["x86-64", "aarch64", "cuda:sm_75", "cuda:sm_90", "opencl"]
STANDINS = ["driving_supercombo", "dmonitoring_model"]
TRAINED = ["dmonitoring_model_0.8.9", "openseeface_landmarks0", "twinlitenet", "ultraface_rfb_320", "yolox_nano"]
TRAINED += ["yunet_2023mar", "yunet_2023mar_int8"]
RNG = np.random.default_rng(0)


@pytest.mark.parametrize("name", STANDINS + TRAINED)
def test_launches_arena_and_weights_are_as_pinned(name, request):
    """After a change that is meant, CAMBER_UPDATE_DOCS=1 writes the new figures."""
    if name in STANDINS:
        model = request.getfixturevalue("standin")(name, 1)
    else:
        model = request.getfixturevalue("data") / "models" / f"{name}.onnx"
    found = run_tool(PROBE, model, *TARGETS).stdout.splitlines()
    pinned = json.loads(PINNED.read_text())
    if os.environ.get("CAMBER_UPDATE_DOCS"):
        PINNED.write_text(json.dumps(pinned := pinned | {name: found}, indent=1) + "\n")
    assert found == pinned[name]


def dumped(model, folder, *flags):
    folder.mkdir()
    artifact = compile_model(model, folder, "--dump", folder, *flags)
    return artifact, next(folder.glob("*_unify_lookalikes.txt")).read_text()


def check_one_form(spellings, inputs, weights, tmp_path, is_identical):
    """Each spelling is right, and all reach the same primitives; with `is_identical`, the same expressions too."""
    forms = set()
    for name, nodes in spellings.items():
        model = make_model(nodes, inputs, ["y"], weights, 23)
        artifact, graph = dumped(model, tmp_path / name)
        assert_matches(run_artifact(artifact, inputs), run_oracle(oracle(model), inputs))
        expressions = tuple(re.sub(r"%\d+|\[.*?\]", "", line) for line in graph.splitlines() if line.startswith(" "))
        forms.add((tuple(re.findall(r"= (reduce \w+|matmul|map)", graph)), expressions if is_identical else ()))
    assert len(forms) == 1, forms
    return forms.pop()[0]


def test_layer_normalisation_has_one_form(tmp_path):
    inputs = {"x": RNG.standard_normal((2, 5, 24), np.float32) + 1}
    weights = {"scale": RNG.standard_normal(24, np.float32), "shift": RNG.standard_normal(24, np.float32)}
    weights |= {"last": [-1], "two": np.float32(2), "epsilon": np.float32(1e-5)}
    centring = [node("ReduceMean", ["x", "last"], ["mean"]), node("Sub", ["x", "mean"], ["centred"])]
    root = [node("Add", ["variance", "epsilon"], ["padded"]), node("Sqrt", ["padded"], ["root"])]
    dividing = [*root, node("Div", ["centred", "root"], ["unit"])]
    multiplying = [*root, node("Reciprocal", ["root"], ["inverse"]), node("Mul", ["centred", "inverse"], ["unit"])]
    ending = [node("Mul", ["unit", "scale"], ["scaled"]), node("Add", ["scaled", "shift"], ["y"])]
    variance = node("ReduceMean", ["squares", "last"], ["variance"])
    raw_moments = [
        node("Mul", ["x", "x"], ["squares"]),
        node("ReduceMean", ["squares", "last"], ["raw"]),
        node("Mul", ["mean", "mean"], ["squared_mean"]),
        node("Sub", ["raw", "squared_mean"], ["variance"]),
    ]
    spellings = {
        "operator": [node("LayerNormalization", ["x", "scale", "shift"], ["y"])],
        "pytorch": [*centring, node("Pow", ["centred", "two"], ["squares"]), variance, *dividing, *ending],
        "tensorflow": [*centring, node("Mul", ["centred", "centred"], ["squares"]), variance, *multiplying, *ending],
        "jax": [*centring, *raw_moments, *multiplying, *ending],
    }
    assert check_one_form(spellings, inputs, weights, tmp_path, True) == ("reduce moments", "map")


def spelled_softmax(x, y):
    return [
        node("ReduceMax", [x, "last"], ["top"]),
        node("Sub", [x, "top"], ["shifted"]),
        node("Exp", ["shifted"], ["powers"]),
        node("ReduceSum", ["powers", "last"], ["sum"]),
        node("Div", ["powers", "sum"], [y]),
    ]


def test_softmax_has_one_form(tmp_path):
    spellings = {"operator": [node("Softmax", ["x"], ["y"])], "spelled": spelled_softmax("x", "y")}
    inputs = {"x": RNG.standard_normal((3, 7, 33), np.float32) * 50}
    assert check_one_form(spellings, inputs, {"last": [-1]}, tmp_path, True) == ("reduce softmax", "map")


def test_attention_has_one_form(tmp_path):
    inputs = {name: RNG.standard_normal((2, 3, 20, 16), np.float32) for name in "qkv"}
    weights = {"last": [-1], "four": np.float32(4), "half": np.float32(0.5)}
    turning, weighing = node("Transpose", ["k"], ["kt"], perm=[0, 1, 3, 2]), node("MatMul", ["p", "v"], ["y"])
    scaling, softmax = node("Div", ["raw", "four"], ["s"]), node("Softmax", ["s"], ["p"])
    scoring = [turning, node("MatMul", ["q", "kt"], ["raw"]), scaling]
    halving = [turning, node("Mul", ["q", "half"], ["qh"]), node("Mul", ["kt", "half"], ["kh"])]
    spellings = {
        "operator": [node("Attention", ["q", "k", "v"], ["y"])],
        "eager": [*scoring, softmax, weighing],
        "spelled": [*scoring, *spelled_softmax("s", "p"), weighing],
        "sdpa": [*halving, node("MatMul", ["qh", "kh"], ["s"]), softmax, weighing],
        "einsum": [
            node("Einsum", ["q", "k"], ["raw"], equation="bhqd,bhkd->bhqk"),
            scaling,
            softmax,
            node("Einsum", ["p", "v"], ["y"], equation="bhqk,bhkd->bhqd"),
        ],
    }
    assert check_one_form(spellings, inputs, weights, tmp_path, False) == ("matmul", "reduce softmax", "matmul")


def test_lookalikes_may_differ_in_having_a_run_time_length(tmp_path):
    nodes = [node("NonZero", ["mask"], ["places"]), node("Squeeze", ["places", "zero"], ["rows"])]
    nodes += [node("Gather", ["table", "rows"], ["chosen"]), node("MatMul", ["chosen", "w"], ["y"])]
    for i in range(70):
        nodes += [node("MatMul", [f"x{i}", "w"], [f"y{i}"])]
    inputs = {name: RNG.standard_normal((300, 32), np.float32) for name in ["table", *(f"x{i}" for i in range(70))]}
    inputs["mask"] = np.arange(300) % 3 == 0
    weights = {"zero": [0], "w": RNG.standard_normal((32, 32), np.float32)}
    model = make_model(nodes, inputs, ["y", *(f"y{i}" for i in range(70))], weights)
    assert_matches(run_artifact(compile_model(model, tmp_path), inputs), run_oracle(oracle(model), inputs))


def test_a_targets_code_does_not_depend_on_the_others(tmp_path):
    weights = {"w": RNG.integers(-9, 9, (64, 48), np.int8)}
    model = make_model([node("MatMulInteger", ["x", "w"], ["y"])], {"x": (np.uint8, [20, 64])}, ["y"], weights)
    files = []
    for name, others in {"alone": (), "together": ("--target", "aarch64", "--target", "opencl")}.items():
        dumped(model, tmp_path / name, "--target", "x86-64-v3", *others)
        files.append([(tmp_path / name / "x86-64-v3" / file).read_text() for file in ("schedule.txt", "kernels_0.cpp")])
    assert files[0] == files[1]
    assert "int8_matmul" in files[0][0]
    assert "int8_matmul" not in (tmp_path / "together" / "aarch64" / "schedule.txt").read_text()
