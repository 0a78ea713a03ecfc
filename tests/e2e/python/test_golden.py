"""`python -m camber.golden` writes what `camber verify --golden` reads."""

import sys

import numpy as np
import pytest
from helpers import PACKAGE_ON_PATH, camber, compile_model, make_model, run_module, run_tool, save_model
from make_generations import GENERATIONS, write
from onnx import TensorProto, helper
from onnx.numpy_helper import from_array
from onnx.reference import ReferenceEvaluator
from openpilot_models import compile_openpilot


def half_model(gain):
    """Its Cast would round if it stayed float16."""
    nodes = [
        helper.make_node("Cast", ["file"], ["half"], to=TensorProto.FLOAT16),
        helper.make_node("Contiguous", ["half"], ["same"], domain="org.tinygrad"),
        helper.make_node("Mul", ["same", "gain"], ["scaled"]),
        helper.make_node("Sum", ["scaled", "bias", "total"], ["next"]),
        helper.make_node("Sin", ["next"], ["y"]),
    ]
    inputs = {"file": (np.float32, ("batch", "n")), "bias": (np.float16, ("n",)), "total": (np.float16, ("batch", "n"))}
    outputs = dict.fromkeys(("y", "next"), (np.float16, ("batch", "n")))
    return make_model(nodes, inputs, outputs, {"gain": np.float16(gain)})


def test_it_verifies_the_right_artifact_and_no_other(tmp_path):
    flags = ["--shape", "file=2x50", "--bind", "bias=0.5", "--state", "total=next"]
    run_module("camber.golden", save_model(half_model(50), tmp_path / "m.onnx"), *flags, cwd=tmp_path)
    files = ["--inputs", tmp_path / "m_inputs.npz", "--golden", tmp_path / "m_golden.npz"]
    camber("verify", compile_model(half_model(50), tmp_path, *flags), *files)
    camber("verify", compile_model(half_model(50.25), tmp_path, *flags), *files, status=1)
    for seed in (0, 1):
        run_module("camber.golden", "m.onnx", *flags, "--seed", seed, "--inputs", "again.npz", cwd=tmp_path)
        assert ((tmp_path / "again.npz").read_bytes() == (tmp_path / "m_inputs.npz").read_bytes()) == (seed == 0)


@pytest.mark.parametrize("dtype", [np.uint8, np.int8])
@pytest.mark.parametrize(
    ("op", "x", "w"),
    [
        ("MatMulInteger", (2, 64), (64, 4)),
        ("ConvInteger", (1, 16, 4, 4), (4, 16, 2, 2)),
        ("QLinearConv", (1, 16, 4, 4), (4, 16, 2, 2)),
    ],
)
def test_integer_products_do_not_saturate(tmp_path, dtype, op, x, w):
    weights = {"w": np.full(w, 127, np.int8), "one": np.float32(1), "step": np.float32(9001)}
    weights |= {"zero": dtype(0), "w_zero": np.int8(0)}
    scaled = ["x", "one", "zero", "w", "one", "w_zero", "step", "zero"]
    node = helper.make_node(op, scaled if op == "QLinearConv" else ["x", "w"], ["y"])
    model = make_model([node], {"x": (dtype, x)}, ["y"], weights)
    run_module("camber.golden", save_model(model, tmp_path / "m.onnx"), cwd=tmp_path)
    with np.load(tmp_path / "m_inputs.npz") as inputs, np.load(tmp_path / "m_golden.npz") as golden:
        np.testing.assert_array_equal(golden["y"], ReferenceEvaluator(model).run(None, dict(inputs))[0])


@pytest.mark.parametrize("place", ["graph", "branch", "function"])
def test_no_product_saturates_wherever_it_and_its_weights_are(tmp_path, place):
    """One product has weights that come with the step, and the others mix unsigned with signed activations."""
    constants = {
        "w": np.full((64, 4), 127, np.int8),
        "one": np.float32(1),
        "step": np.float32(9001),
        "zero": np.int8(-3),
    }
    nodes = [
        *(helper.make_node("Constant", [], [name], value=from_array(np.asarray(x))) for name, x in constants.items()),
        helper.make_node("MatMulInteger", ["unsigned", "given"], ["a"]),
        helper.make_node("MatMulInteger", ["unsigned", "w"], ["b"]),
        helper.make_node("QLinearMatMul", ["signed", "one", "zero", "w", "one", "zero", "step", "zero"], ["c"]),
    ]
    inputs = {"unsigned": (np.uint8, (2, 64)), "signed": (np.int8, (2, 64)), "given": (np.int8, (64, 4))}
    results = {"a": (np.int32, (2, 4)), "b": (np.int32, (2, 4)), "c": (np.int8, (2, 4))}
    model = exact = make_model(nodes, inputs, results)
    outer = {name.upper(): form for name, form in results.items()}
    if place == "branch":
        branch = make_model(nodes, {}, results).graph
        choice = helper.make_node("If", ["yes"], list(outer), then_branch=branch, else_branch=branch)
        model = make_model([choice], inputs, outer, {"yes": np.True_})
    elif place == "function":
        model = make_model([helper.make_node("F", list(inputs), list(outer), domain="local")], inputs, outer)
        model.functions.append(
            helper.make_function("local", "F", list(inputs), list(results), nodes, exact.opset_import)
        )
    run_module("camber.golden", save_model(model, tmp_path / "m.onnx"), cwd=tmp_path)
    with np.load(tmp_path / "m_inputs.npz") as given, np.load(tmp_path / "m_golden.npz") as golden:
        for actual, expected in zip(golden.values(), ReferenceEvaluator(exact).run(None, dict(given)), strict=True):
            np.testing.assert_array_equal(actual, expected, strict=True)


@pytest.mark.parametrize(
    ("op", "dtype", "inputs"),
    [
        ("DynamicQuantizeMatMul", np.float32, ["x", "w", "scales"]),
        ("MatMulIntegerToFloat", np.uint8, ["x", "w", "one", "scales"]),
        ("MatMulIntegerToFloat", np.int8, ["x", "w", "one", "scales", "zero", "w_zeros"]),
        ("QGemm", np.uint8, ["x", "one", "zero", "w", "scales", "w_zeros"]),
        ("QGemm", np.int8, ["x", "one", "zero", "w", "scales", "w_zeros", "", "step", "zero"]),
    ],
)
def test_microsofts_products_do_not_saturate(tmp_path, op, dtype, inputs):
    weights = {"w": np.full((64, 4), 127, np.int8), "one": np.float32(1), "step": np.float32(9001), "zero": dtype(1)}
    weights |= {"scales": np.float32([1, 2, 0.5, 1]), "w_zeros": np.int8([0, 1, -2, 3])}
    node = helper.make_node(op, inputs, ["y"], domain="com.microsoft")
    model = make_model([node], {"x": (dtype, (2, 64))}, ["y"], {x: weights[x] for x in inputs if x in weights})
    artifact = compile_model(model, tmp_path)
    run_module("camber.golden", "model.onnx", cwd=tmp_path)
    camber("verify", artifact, "--inputs", "model_inputs.npz", "--golden", "model_golden.npz", cwd=tmp_path)


@pytest.mark.parametrize("name", ["G2a", "G4", "cabin"])
def test_it_verifies_openpilot_artifacts(small_pipeline, tmp_path, name):
    paths, artifact = small_pipeline(name)
    files = ["--inputs", tmp_path / "in.npz", "--golden", tmp_path / "out.npz"]
    run_module("camber.golden", "--openpilot", *reversed(paths), *files)
    camber("verify", artifact, *files)


@pytest.mark.slow
@pytest.mark.parametrize("name", GENERATIONS)
def test_it_verifies_every_generation(tmp_path, name):
    paths = write(GENERATIONS[name], tmp_path)
    files = ["--inputs", tmp_path / "in.npz", "--golden", tmp_path / "out.npz"]
    run_module("camber.golden", "--openpilot", *reversed(paths), *files)
    camber("verify", compile_openpilot(paths, tmp_path), *files)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [(["m.onnx"], "--shape"), (["absent.onnx"], "absent.onnx"), (["m.onnx", "--golden", "m.onnx"], "neither")],
)
def test_it_names_what_is_wrong_and_writes_nothing(tmp_path, arguments, cause):
    save_model(half_model(1), tmp_path / "m.onnx")
    assert cause in run_module("camber.golden", *arguments, cwd=tmp_path, status=2).stderr
    assert [path.name for path in tmp_path.iterdir()] == ["m.onnx"]


def test_without_onnxruntime_it_names_the_extra():
    script = "import runpy, sys; sys.modules['onnxruntime'] = None; runpy.run_module('camber.golden', None, '__main__')"
    assert "camber[golden]" in run_tool(sys.executable, "-c", script, "m.onnx", env=PACKAGE_ON_PATH, status=3).stderr


def test_onnx_runtimes_telemetry_is_off_before_it_is_imported():
    script = (
        "import os, sys; del os.environ['ORT_DISABLE_TELEMETRY']; import camber.golden;"
        "print(os.environ['ORT_DISABLE_TELEMETRY'], 'onnxruntime' in sys.modules)"
    )
    assert run_tool(sys.executable, "-c", script, env=PACKAGE_ON_PATH).stdout.split() == ["1", "False"]
