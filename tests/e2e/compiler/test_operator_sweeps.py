"""Kinds of fault that other tools have shipped, each swept over its options against the specification's own formula."""

import itertools
from fractions import Fraction
from math import ceil, floor

import numpy as np
import pytest
from helpers import assert_matches, compile_model, make_model, run_artifact
from onnx import TensorProto, helper
from onnx.helper import make_node
from operator_cases import INT64_MAX, INT64_MIN

X = np.array([10, 20, 30, 40, 50], np.float32)


def check(folder, x, rows, opset=20):
    """Each row is an operator, its other inputs (None if omitted), its attributes, and what it gives for `x`."""
    nodes, weights, expected = [], {}, {}
    for i, (op, others, attributes, result) in enumerate(rows):
        names = ["" if other is None else f"w{i}.{k}" for k, other in enumerate(others)]
        weights |= {name: other for name, other in zip(names, others, strict=True) if name}
        nodes.append(make_node(op, ["x", *names], [f"{op}{i}{attributes}"], **attributes))
        expected[nodes[-1].output[0]] = np.asarray(result, np.float32)
    artifact = compile_model(make_model(nodes, {"x": x}, list(expected), weights, opset), folder)
    assert_matches(run_artifact(artifact, {"x": x}), expected, 1e-5)


def test_slices(tmp_path):
    """ONNX differs from Python only in moving a start before the first element up to it."""
    bounds = [INT64_MIN, -6, -5, -1, 0, 2, 4, 5, INT64_MAX]
    rows = [
        ("Slice", [[start], [end], None, [step]], {}, X[max(start, -5) : end : step])
        for start, end, step in itertools.product(bounds, bounds, [-3, -1, 1, 2, INT64_MAX])
    ]
    check(tmp_path, X, rows)


def test_nearest_resize_stays_on_the_input(tmp_path):
    half = Fraction(1, 2)
    places = {
        "half_pixel": lambda i, size: (i + half) * 5 / size - half,
        "asymmetric": lambda i, size: Fraction(i * 5, size),
        "align_corners": lambda i, size: Fraction(i * 4, size - 1),
    }
    roundings = {
        "floor": floor,
        "ceil": ceil,
        "round_prefer_floor": lambda x: ceil(x - half),
        "round_prefer_ceil": lambda x: floor(x + half),
    }
    rows = []
    for place, rounding, size in itertools.product(places, roundings, [2, 10, 20]):
        sources = np.clip([roundings[rounding](places[place](i, size)) for i in range(size)], 0, 4)
        modes = {"coordinate_transformation_mode": place, "nearest_mode": rounding}
        rows.append(("Resize", [None, None, [size]], modes, X[sources]))
    check(tmp_path, X, rows)


@pytest.mark.parametrize(("length", "size"), [(20, 6), (14, 46), (26, 22), (41, 2), (6, 74), (10, 17), (40, 36)])
def test_nearest_resize_decides_exact_ties_by_its_mode(tmp_path, length, size):
    half, x = Fraction(1, 2), np.arange(length, dtype=np.float32)
    ratio = Fraction(length, size)
    places = {"half_pixel": lambda i: (i + half) * ratio - half, "asymmetric": lambda i: i * ratio}
    roundings = {
        "floor": floor,
        "ceil": ceil,
        "round_prefer_floor": lambda at: ceil(at - half),
        "round_prefer_ceil": lambda at: floor(at + half),
    }
    scale = np.float32([size / length])
    requests = [[None, None, [size]]] + ([[None, scale]] if int(scale[0] * np.float32(length)) == size else [])
    rows = []
    for place, rounding, request in itertools.product(places, roundings, requests):
        sources = np.clip([roundings[rounding](places[place](i)) for i in range(size)], 0, length - 1)
        rows.append(("Resize", request, {"coordinate_transformation_mode": place, "nearest_mode": rounding}, sources))
    check(tmp_path, x, rows)


@pytest.mark.parametrize("precision", ["FLOAT16", "BFLOAT16", "FLOAT", "DOUBLE"])
def test_quantising_divides_in_its_precision(tmp_path, precision):
    rng = np.random.default_rng(0)
    halves = (np.arange(-3000, 3000) + 0.5) * 0.37
    x = np.concatenate([rng.uniform(-9000, 9000, 4000), halves, [0, 1e-7, 3e-5, 2049, 2051]]).astype(np.float32)
    code = getattr(TensorProto, precision)
    dtype, nodes, weights, expected = helper.tensor_dtype_to_np_dtype(code), [], {"zero": np.int16(0)}, {}
    for i, scale in enumerate(np.float32([0.37, 1, 1e-6])):
        weights[f"scale{i}"] = scale
        nodes.append(make_node("QuantizeLinear", ["x", f"scale{i}", "zero"], [f"y{i}"], precision=code))
        with np.errstate(over="ignore"):
            steps = np.rint((x.astype(dtype) / scale.astype(dtype)).astype(np.float64))
        expected[f"y{i}"] = np.clip(steps, -32768, 32767).astype(np.int16)
    artifact = compile_model(make_model(nodes, {"x": x}, list(expected), weights, 23), tmp_path)
    assert_matches(run_artifact(artifact, {"x": x}), expected)


@pytest.mark.parametrize("value", [0, 3])
def test_nonzero_of_a_scalar_has_no_rows(tmp_path, value):
    x = {"x": np.array(value, np.float32)}
    artifact = compile_model(make_model([make_node("NonZero", ["x"], ["y"])], x, ["y"]), tmp_path)
    assert run_artifact(artifact, x)["y"].shape == (0, 1 if value else 0)


def test_long_sums_of_alike_terms_do_not_drift(tmp_path):
    length = 500_000
    inputs = {"x": np.full((1, 2, 1, length), 0.1, np.float32), "ones": np.ones((2, 1, 1, length), np.float32)}
    weights = {"axis": 3, "column": [length, 2], "tall": [1, 2, length, 1], "tall_ones": [2, 1, length, 1]}
    nodes = [
        make_node("Reshape", ["ones", "column"], ["columns"]),
        make_node("MatMul", ["x", "columns"], ["matmul"]),
        make_node("Conv", ["x", "ones"], ["depthwise"], group=2),
        make_node("Reshape", ["x", "tall"], ["x_down"]),
        make_node("Reshape", ["ones", "tall_ones"], ["ones_down"]),
        make_node("Conv", ["x_down", "ones_down"], ["downwards"], group=2),
        make_node("Transpose", ["ones"], ["filter"], perm=[1, 0, 2, 3]),
        make_node("Conv", ["x", "filter"], ["dense"]),
        make_node("CumSum", ["x", "axis"], ["running"]),
    ]
    totals = {"matmul": 5e4, "depthwise": 5e4, "downwards": 5e4, "dense": 1e5, "running": np.arange(1, length + 1) / 10}
    results = run_artifact(compile_model(make_model(nodes, inputs, list(totals), weights), tmp_path), inputs)
    for name, total in totals.items():
        np.testing.assert_allclose(results[name], np.broadcast_to(total, results[name].shape), 1e-4, err_msg=name)


def test_the_pieces_of_a_split_share_their_kernel(tmp_path):
    x = np.arange(3 * 800, dtype=np.float32).reshape(3, 800)
    names = [f"y{i}" for i in range(200)]
    model = make_model([make_node("Split", ["x"], names, axis=1, num_outputs=200)], {"x": x}, names)
    artifact = compile_model(model, tmp_path, "--dump", tmp_path / "dump")
    assert_matches(run_artifact(artifact, {"x": x}), dict(zip(names, np.split(x, 200, 1), strict=True)))
    assert sum(path.read_text().count("in0") for path in tmp_path.glob("dump/*/kernels_*")) in range(1, 50)


def test_same_padding_with_dilation(tmp_path):
    rows = []
    for mode, kernel, dilation, stride in itertools.product(["SAME_UPPER", "SAME_LOWER"], [2, 3], [2, 3], [1, 2]):
        span = (kernel - 1) * dilation + 1
        total = (ceil(5 / stride) - 1) * stride + span - 5
        before = total // 2 if mode == "SAME_UPPER" else total - total // 2
        windows = np.lib.stride_tricks.sliding_window_view(np.pad(X, (before, total - before)), span)[
            ::stride, ::dilation
        ]
        window = {"auto_pad": mode, "kernel_shape": [kernel], "dilations": [dilation], "strides": [stride]}
        taps = np.arange(1, kernel + 1, dtype=np.float32)
        rows.append(("Conv", [taps[None, None]], window, [[windows @ taps]]))
        rows.append(("MaxPool", [], window, [[windows.max(1)]]))
    check(tmp_path, X[None, None], rows)


@pytest.mark.parametrize("opset", [11, 13])
def test_the_softmax_family_keeps_each_opsets_meaning(opset, tmp_path):
    x = np.random.default_rng(0).standard_normal((2, 3, 4), np.float32)
    rows = []
    for axis in (None, 0, 1, -1):
        first = (1 if opset < 13 else -1) % 3 if axis is None else axis % 3
        axes = tuple(range(first, 3)) if opset < 13 else first
        shares = np.exp(x) / np.exp(x).sum(axes, keepdims=True)
        results = {"Softmax": shares, "LogSoftmax": np.log(shares), "Hardmax": x == x.max(axes, keepdims=True)}
        rows += [(op, [], {} if axis is None else {"axis": axis}, result) for op, result in results.items()]
    check(tmp_path, x, rows, opset)


def test_nothing_overflows_on_the_way_to_a_finite_result(tmp_path):
    x, ones = np.float16([[300, -300]]), np.float16([1, 1])
    results = {
        **dict.fromkeys(["Softplus", "Mish", "Gelu", "HardSwish", "Swish"], (300, 0)),
        **dict.fromkeys(["Sigmoid", "Softmax"], (1, 0)),
        "Tanh": (1, -1),
        "Elu": (300, -1),
        "LogSoftmax": (0, -600),
        "ReduceLogSumExp": (300,),
        "ReduceL2": (300 * 2**0.5,),
    }
    rows = [(op, [], {}, [result]) for op, result in results.items()]
    rows += [(op, [ones], {}, [[1, -1]]) for op in ("LayerNormalization", "RMSNormalization")]
    check(tmp_path, x, rows, 24)


def test_an_empty_name_is_an_omitted_input(tmp_path):
    x, column = X[None], np.ones((5, 1), np.float32)
    rows = [
        ("Clip", [None, np.float32(30)], {}, x.clip(None, 30)),
        ("Clip", [None, None], {}, x),
        ("Dropout", [None, None], {}, x),
        ("Gemm", [column, None], {}, [[150]]),
        ("Pad", [[0, 1], None, [1]], {}, [[*X, 0]]),
        ("ReduceSum", [None], {}, [[150]]),
        ("Slice", [[0, 1], [1, 3], None, None], {}, x[:, 1:3]),
        ("Split", [None], {"num_outputs": 1}, x),
        ("Squeeze", [None], {}, X),
        ("Trilu", [None], {"upper": 0}, [[10, 0, 0, 0, 0]]),
    ]
    check(tmp_path, x, rows)
