"""bfloat16, floats of 8 and 4 bits, and integers of 4 and 2, against the types that the onnx package uses for them."""

import numpy as np
import pytest
from helpers import assert_matches, compile_model, make_model, oracle, run_artifact, run_oracle
from onnx import TensorProto, helper, numpy_helper
from onnx.helper import make_node

FLOAT8 = ["FLOAT8E4M3FN", "FLOAT8E4M3FNUZ", "FLOAT8E5M2", "FLOAT8E5M2FNUZ"]
BITS = {"BFLOAT16": 16, "FLOAT8E8M0": 8, "FLOAT4E2M1": 4, "INT4": 4, "UINT4": 4, "INT2": 2, "UINT2": 2}
BITS |= dict.fromkeys(FLOAT8, 8)
TINY = np.finfo(np.float32).tiny


def dtype_of(name):
    return helper.tensor_dtype_to_np_dtype(getattr(TensorProto, name))


def normal(*shape):
    return np.random.default_rng(shape).standard_normal(shape, np.float32)


def patterns(name, count):
    return (np.arange(count) * 37 % 2 ** BITS[name]).astype(f"u{dtype_of(name).itemsize}").view(dtype_of(name))


def widened(x):
    with np.errstate(invalid="ignore"):
        return x.astype(np.float32)


def run(model, inputs, folder):
    return run_artifact(compile_model(model, folder), inputs)


def test_every_stored_pattern(tmp_path):
    """Small tensors are expanded at once, and large ones by the graph. Odd sizes leave a byte part full."""
    stored = {f"{name}.{count}": patterns(name, count) for name in BITS for count in (259, 4099)}
    stored["BFLOAT16.all"] = patterns("BFLOAT16", 2**16)
    nodes = [make_node("Cast", [name], [f"{name}.y"], to=TensorProto.FLOAT) for name in [*stored, "typed"]]
    model = make_model(nodes, {"x": normal(1)}, [node.output[0] for node in nodes], stored, opset=25)
    model.graph.initializer.append(helper.make_tensor("typed", TensorProto.INT4, [3], [-8, 7, -1]))
    results = run(model, {"x": normal(1)}, tmp_path)
    assert results["typed.y"].tolist() == [-8, 7, -1]
    for name, x in stored.items():
        np.testing.assert_allclose(results[f"{name}.y"], widened(x), rtol=0, atol=TINY, err_msg=name)


def test_casts_round_at_every_tie(tmp_path):
    numbers = widened(patterns("BFLOAT16", 2**16))
    numbers = numbers[~(np.abs(numbers) < TINY * 2**10) | (numbers == 0)]
    with np.errstate(all="ignore"):
        ties = (numbers.view(np.uint32) | np.uint32(0x8000) * np.isfinite(numbers) * (numbers != 0)).view(np.float32)
        x = np.concatenate([numbers, ties, numbers * np.float32(1 + 2**-20)])
        expected = {f"{name}.0": x.astype(dtype_of(name)) for name in [*FLOAT8, "BFLOAT16"]}
        expected |= {f"{name}.1": numpy_helper.saturate_cast(x, dtype_of(name)) for name in FLOAT8}
        expected["FLOAT4E2M1.1"] = np.nan_to_num(x).astype(dtype_of("FLOAT4E2M1"))
    nodes = [make_node("Cast", ["x"], [y], to=getattr(TensorProto, y[:-2]), saturate=int(y[-1])) for y in expected]
    results = run(make_model(nodes, {"x": x}, list(expected), opset=25), {"x": x}, tmp_path)
    for name, wanted in expected.items():
        np.testing.assert_array_equal(results[name], widened(wanted), err_msg=name)


def test_a_type_follows_views_and_ends_at_a_cast(tmp_path):
    nodes = [
        make_node("Squeeze", ["stored_zero"], ["zero"]),
        make_node("QuantizeLinear", ["x", "one", "zero"], ["four_bits"]),
        make_node("Cast", ["zero"], ["wide_zero"], to=TensorProto.INT8),
        make_node("QuantizeLinear", ["x", "one", "wide_zero"], ["eight_bits"]),
        make_node("CastLike", ["x", "four_bits"], ["wrapped"]),
        make_node("Cast", ["x"], ["up"], to=TensorProto.FLOAT8E8M0),
        make_node("Cast", ["x"], ["down"], to=TensorProto.FLOAT8E8M0, round_mode="down"),
        make_node("Cast", ["x"], ["nearest"], to=TensorProto.FLOAT8E8M0, round_mode="nearest"),
    ]
    expected = {
        "four_bits": [3, 5, 7, 7],
        "eight_bits": [3, 5, 7, 101],
        "wrapped": [2, 4, 6, 4],
        "up": [4, 4, 8, 128],
        "down": [2, 4, 4, 64],
        "nearest": [2, 4, 8, 128],
    }
    x, weights = np.float32([2.5, 4, 6, 100]), {"stored_zero": np.ones(1, dtype_of("INT4")), "one": np.float32(1)}
    results = run(make_model(nodes, {"x": x}, list(expected), weights, opset=25), {"x": x}, tmp_path)
    assert {name: y.tolist() for name, y in results.items()} == expected


@pytest.mark.parametrize("name", ["BFLOAT16", "FLOAT8E4M3FN", "FLOAT4E2M1", "INT4"])
def test_weights_stay_small(name, tmp_path):
    """In a matmul, a transposed one, a convolution and a table of embeddings."""
    shapes = {"a": (512, 500), "b": (512, 512), "c": (64, 512, 3, 3), "d": (500, 512)}
    nodes, stored, real = [], {}, {}
    for key, shape in shapes.items():
        if name == "BFLOAT16":
            stored[f"{key}.q"] = (normal(*shape) / 50).astype(dtype_of(name))
            real[key] = widened(stored[f"{key}.q"])
            nodes.append(make_node("Cast", [f"{key}.q"], [key], to=TensorProto.FLOAT))
            continue
        stored[f"{key}.q"] = np.round(normal(*shape) * 2).clip(-8, 7).astype(dtype_of(name))
        stored[f"{key}.s"] = normal(-(-shape[0] // 64), *shape[1:]) / 100
        real[key] = widened(stored[f"{key}.q"]) * stored[f"{key}.s"].repeat(64, 0)[: shape[0]]
        nodes.append(make_node("DequantizeLinear", [f"{key}.q", f"{key}.s"], [key], axis=0, block_size=64))
    layers = [
        make_node("MatMul", ["x", "a"], ["ya"]),
        make_node("Gemm", ["x", "b"], ["yb"], transB=1),
        make_node("Conv", ["image", "c"], ["yc"]),
        make_node("Gather", ["d", "rows"], ["yd"]),
    ]
    inputs = {"x": normal(5, 512), "image": normal(1, 512, 5, 5), "rows": np.array([3, 499, 250])}
    outputs = [layer.output[0] for layer in layers]
    model = make_model(nodes + layers, inputs, outputs, stored, opset=23)
    artifact = compile_model(model, tmp_path)
    assert artifact.stat().st_size < 1.05 * model.ByteSize() + 200_000  # the code, which for OpenCL is source
    expected = run_oracle(oracle(make_model(layers, inputs, outputs, real)), inputs)
    assert_matches(run_artifact(artifact, inputs), expected)


def test_matmul_n_bits_stays_small(tmp_path):
    weights = {"b": np.random.default_rng(0).integers(0, 256, (1024, 32, 16), np.uint8), "s": normal(1024, 32) / 100}
    node = make_node("MatMulNBits", ["x", "b", "s"], ["y"], K=1024, N=1024, block_size=32, domain="com.microsoft")
    inputs = {"x": normal(1, 7, 1024)}
    model = make_model([node], inputs, ["y"], weights)
    artifact = compile_model(model, tmp_path)
    assert artifact.stat().st_size < 1.1 * model.ByteSize()
    assert_matches(run_artifact(artifact, inputs), run_oracle(oracle(model), inputs))
