"""Layers that ONNX Runtime's tools have quantised, in each of their forms, on every variant that this machine runs."""

import json

import numpy as np
import onnx
import pytest
from helpers import camber, compile_model, make_model, oracle, run_artifact, run_oracle, save_model
from onnx.helper import make_node
from onnxruntime import quantization
from onnxruntime.quantization import QuantFormat, QuantType

UNSIGNED = {"activation_type": QuantType.QUInt8}
OPERATORS = {"quant_format": QuantFormat.QOperator}
FORMS = {
    "qdq": {},
    "qdq-u8-per-channel": {"per_channel": True, **UNSIGNED},
    "qdq-symmetric": {"extra_options": {"ActivationSymmetric": True}},
    "operators-per-channel": {"per_channel": True, **OPERATORS, **UNSIGNED},
    "operators-u8-weights": {"weight_type": QuantType.QUInt8, **OPERATORS, **UNSIGNED},
    "dynamic": None,
}
RNG = np.random.default_rng(0)
INPUTS = {
    name: RNG.standard_normal(shape, np.float32) + 1
    for name, shape in {"picture": (2, 3, 19, 22), "image": (2, 64, 9, 18), "rows": (2, 4608)}.items()
}


def layers():
    """Side by side, so that a value that takes the other of two levels moves little else."""
    shapes = {"stem": (20, 3, 5, 5), "dense": (64, 64, 3, 3), "point": (40, 64, 1, 1), "depthwise": (64, 1, 3, 3)}
    shapes |= {"grouped": (12, 16, 3, 3), "long": (33, 4608), "matrix": (18, 24), "bias": (33,), "shift": (64,)}
    weights = {name: RNG.laplace(0, 0.1, shape).astype(np.float32) for name, shape in shapes.items()}
    weights["long"] = RNG.uniform(-0.1, 0.1, shapes["long"]).astype(np.float32)  # so that sums may pass 2^24
    nodes = [
        make_node("Conv", ["picture", "stem"], ["stem.out"], strides=[2, 2], pads=[2] * 4),
        make_node("Relu", ["stem.out"], ["active"]),
        make_node("MaxPool", ["active"], ["pooled"], kernel_shape=[3, 3], pads=[1] * 4),
        make_node("Conv", ["image", "dense", "shift"], ["dense.out"], pads=[1] * 4),
        make_node("Add", ["dense.out", "image"], ["sum"]),
        make_node("Conv", ["image", "point"], ["strided"], strides=[2, 2]),
        make_node("Conv", ["image", "depthwise", "shift"], ["filtered"], pads=[1] * 4, group=64),
        make_node("Conv", ["image", "grouped"], ["groups"], pads=[1] * 4, group=4),
        make_node("Gemm", ["rows", "long", "bias"], ["scores"], transB=1),
        make_node("MatMul", ["image", "matrix"], ["product"]),
    ]
    return make_model(nodes, INPUTS, ["pooled", "sum", "strided", "filtered", "groups", "scores", "product"], weights)


LAYERS = onnx.shape_inference.infer_shapes(layers())


class Calibration:
    def __init__(self):
        self.waiting = iter([INPUTS])

    def get_next(self):
        return next(self.waiting, None)


def quantised(form, folder):
    source, file = save_model(LAYERS, folder / "float.onnx"), folder / "quantised.onnx"
    if FORMS[form] is None:
        quantization.quantize_dynamic(source, file)
    else:
        quantization.quantize_static(source, file, Calibration(), **FORMS[form])
    return file


def assert_nearly_all_equal(actual, expected):
    """A rare value lies on the boundary of two levels. After an addition it may be two away."""
    for name, wanted in expected.items():
        errors = np.abs(actual[name] - wanted) / np.abs(wanted).max()
        assert errors.max() <= 2 / 127, name
        assert np.mean(errors > 1e-5) <= 1e-3, name


def variants_of(artifact):
    return json.loads(camber("inspect", artifact, "--json").stdout)["targets"]


@pytest.mark.parametrize("form", FORMS)
def test_every_variant_gives_the_levels_of_onnx_runtime(form, tmp_path):
    model = quantised(form, tmp_path)
    expected = run_oracle(oracle(model, quantised=True), INPUTS)
    artifact = compile_model(model, tmp_path, "--dump", tmp_path / "dump")
    for target in variants_of(artifact):
        assert_nearly_all_equal(run_artifact(artifact, INPUTS, "--target", target), expected)
        schedule = (tmp_path / "dump" / target / "schedule.txt").read_text()
        assert schedule.count("= convolution(") <= 1  # three channels fill too little of two pairs
        assert "= matmul(" not in schedule


@pytest.mark.parametrize("form", ["qdq", "operators-per-channel", "dynamic"])
def test_a_gpu_gives_them_too(form, gpu, tmp_path):
    model, artifact = quantised(form, tmp_path), tmp_path / "gpu.camber"
    np.savez(tmp_path / "in.npz", **INPUTS)
    camber("compile", model, "-o", artifact, "--target", "cuda", env=gpu)
    camber("run", artifact, "--inputs", tmp_path / "in.npz", "--outputs", tmp_path / "out.npz", env=gpu)
    assert_nearly_all_equal(np.load(tmp_path / "out.npz"), run_oracle(oracle(model, quantised=True), INPUTS))


def test_free_sizes(tmp_path):
    model = onnx.load(quantised("qdq-u8-per-channel", tmp_path))
    del model.graph.value_info[:]
    for port in model.graph.output:
        port.type.tensor_type.ClearField("shape")
    for port in model.graph.input:
        port.type.tensor_type.shape.dim[0 if port.name == "rows" else 2].dim_param = port.name
    shapes = ("--shape=picture=2x3x4..40x22", "--shape=image=2x64x2..30x18", "--shape=rows=1..9x4608")
    actual = run_artifact(compile_model(model, tmp_path, *shapes), INPUTS)
    assert_nearly_all_equal(actual, run_oracle(oracle(model, quantised=True), INPUTS))


def test_only_a_quantised_model_gets_variants_for_extensions(tmp_path):
    nodes = [make_node("MatMulInteger", ["x", "w"], ["y"])]
    model = make_model(nodes, {"x": np.zeros((32, 64), np.uint8)}, ["y"], {"w": np.eye(64, dtype=np.int8)})
    flags = ("--target", "x86-64-v4", "--target", "aarch64")
    extended = {"x86-64-v4+vnni", "x86-64-v4+amx", "aarch64+dotprod", "aarch64+i8mm"}
    assert set(variants_of(compile_model(model, tmp_path, *flags))) == {"x86-64-v4", "aarch64", *extended}
    model = make_model([make_node("Relu", ["rows"], ["y"])], {"rows": INPUTS["rows"]}, ["y"])
    assert variants_of(compile_model(model, tmp_path, *flags)) == ["x86-64-v4", "aarch64"]
    assert variants_of(compile_model(model, tmp_path, "--target", "aarch64+i8mm")) == ["aarch64+i8mm"]


@pytest.mark.parametrize("dtype", [np.uint8, np.int8, np.int32])
def test_integers_are_interpolated(dtype, tmp_path):
    x = np.random.default_rng(0).integers(-128, 128, (1, 3, 9, 11)).astype(dtype)
    x[0, 0] = 101
    nodes = [make_node("Resize", ["x", "", name + "_scales"], [name], mode="linear") for name in ("twice", "odd")]
    scales = {"twice_scales": np.float32([1, 1, 2, 2]), "odd_scales": np.float32([1, 1, 1.7, 2.3])}
    model = make_model(nodes, {"x": x}, ["twice", "odd"], scales)
    actual, expected = run_artifact(compile_model(model, tmp_path), {"x": x}), run_oracle(oracle(model), {"x": x})
    np.testing.assert_array_equal(actual["twice"], expected["twice"])
    assert np.abs(actual["odd"].astype(int) - expected["odd"]).max() <= 1
    assert (actual["odd"][0, 0] == 101).all()
