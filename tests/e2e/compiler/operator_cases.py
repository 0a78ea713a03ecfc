"""The table of operator cases. Each is one node, compared with ONNX Runtime unless it states its own answer."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from onnx import TensorProto, helper, numpy_helper

RNG = np.random.default_rng(0)
INT64_MAX, INT64_MIN = 2**63 - 1, -(2**63)


@dataclass
class Known:
    """An input that is stored in the model. A bare array is given at run time, and None is left out."""

    array: np.ndarray


@dataclass
class Case:
    op: str
    inputs: tuple
    opset: int
    outputs: int
    expect: np.ndarray | None
    attributes: dict[str, Any]


def case(op, *inputs, opset=20, outputs=1, expect=None, **attributes):
    return Case(op, inputs, opset, outputs, expect, attributes)


def normal(*shape, std=1.0):
    return np.asarray(RNG.standard_normal(shape) * std, np.float32)


def uniform(low, high, *shape):
    return RNG.uniform(low, high, shape).astype(np.float32)


def whole(low, high, *shape, dtype=np.int64):
    return RNG.integers(low, high, shape).astype(dtype)


def flags(*shape):
    return whole(0, 2, *shape, dtype=bool)


def f32(values):
    return np.array(values, np.float32)


def weights(*shape):
    return Known(normal(*shape, std=0.3))


def ints(*values):
    return Known(np.array(values, np.int64))


def floats(*values):
    return Known(f32(values))


def scalar(value, dtype=np.float32):
    return Known(np.array(value, dtype))


def elementwise():
    special = f32([np.nan, np.inf, -np.inf, 0, -1.5, 2.5])
    for op in [
        "Abs",
        "Asinh",
        "Atan",
        "Ceil",
        "Cos",
        "Cosh",
        "Erf",
        "Exp",
        "Floor",
        "Neg",
        "Sign",
        "Sin",
        "Sinh",
        "Tanh",
    ]:
        yield case(op, normal(3, 7, std=2))
    for op in ["Acos", "Asin", "Atanh", "Tan"]:
        yield case(op, uniform(-0.9, 0.9, 19))
    for op in ["Acosh", "Log", "Reciprocal", "Sqrt"]:
        yield case(op, uniform(1.1, 9, 19))
    for op in ["Add", "Sub", "Mul", "Div", "Min", "Max", "Less", "LessOrEqual", "Greater", "GreaterOrEqual", "Equal"]:
        yield case(op, normal(2, 1, 5), normal(3, 1))
        yield case(op, whole(-4, 5, 3, 6, dtype=np.int32), whole(1, 4, 6, dtype=np.int32))
    for op in ["And", "Or", "Xor"]:
        yield case(op, flags(4, 5), flags(5))
        yield case(f"Bitwise{op}", whole(-99, 99, 9), whole(-99, 99, 9))
    for op in ["Sum", "Mean", "Max"]:
        yield case(op, normal(2, 3), normal(3), normal(2, 1))
    for fmod in (0, 1):
        yield case("Mod", whole(-9, 9, 5, 4), np.array([3, -3, 4, -5]), fmod=fmod)
    for direction in ("LEFT", "RIGHT"):
        yield case("BitShift", whole(0, 256, 9, dtype=np.uint8), whole(0, 8, 9, dtype=np.uint8), direction=direction)
    for exponent in (0, 2, 3, -2, 0.5, 11):
        yield case("Pow", uniform(0.5, 2, 9), scalar(exponent))
    for to in (TensorProto.INT32, TensorProto.BOOL, TensorProto.DOUBLE):
        yield case("Cast", f32([-2.7, -0.5, 0, 0.5, 300.9]), to=to)
    yield case("Cast", np.array([-1, 256, 2**40 + 3]), to=TensorProto.UINT8)
    yield case("Cast", f32([1.0001, 1e6]), to=TensorProto.FLOAT16, expect=f32([1.0001, 1e6]))
    yield case("CastLike", whole(0, 256, 9, dtype=np.uint8), scalar(0))
    yield case("Add", np.array([2**62 + 1]), np.array([2]))
    yield case("Mod", normal(9, std=5), uniform(1, 2, 9), fmod=1)
    yield case("Pow", uniform(0.5, 2, 3, 4), normal(4))
    yield case("Pow", whole(-3, 4, 6), whole(0, 4, 6))
    yield case("Round", f32([-2.5, -1.5, -0.4, 0.5, 1.5, 2.6]))
    yield case("Not", flags(7))
    yield case("BitwiseNot", whole(0, 256, 7, dtype=np.uint8))
    yield case("IsNaN", special)
    yield case("IsInf", special)
    yield case("IsInf", special, detect_negative=0)
    yield case("Where", flags(3, 1), normal(4), scalar(-np.inf))
    yield case("Clip", normal(9), normal(), scalar(3))
    yield case("Clip", normal(9), min=-0.5, max=0.25, opset=9)
    yield case("Clip", f32([-9, 9]), None, scalar(6), expect=f32([-9, 6]))
    yield case("Clip", f32([np.nan, 9]), scalar(0), scalar(6), expect=f32([np.nan, 6]))
    yield case("Dropout", normal(5), scalar(0.5), outputs=2)
    yield case("Identity", normal(5))
    yield case("Contiguous", f32([1, 2]), domain="org.tinygrad", expect=f32([1, 2]))
    yield case("Log1p", f32([0, np.e - 1]), opset=29, expect=f32([0, 1]))
    yield case("Expm1", f32([0, 1]), opset=29, expect=f32([0, np.e - 1]))


def activations():
    wide = np.concatenate([normal(29, std=3), f32([-80, -20, 0, 20, 80])])
    for op in ["Relu", "Sigmoid", "Gelu", "HardSwish", "Mish", "Selu", "Softplus", "Softsign", "Shrink", "HardSigmoid"]:
        yield case(op, wide)
    for op in ["Celu", "Elu", "HardSigmoid", "LeakyRelu", "ThresholdedRelu"]:
        yield case(op, wide, alpha=0.7)
    yield case("Gelu", wide, approximate="tanh")
    yield case("PRelu", normal(1, 3, 4, 5), weights(3, 1, 1))
    yield case("Swish", f32([0, 1]), alpha=2.0, opset=29, expect=f32([0, 0.880797]))
    yield case("Softplus", f32([200]), expect=f32([200]))
    yield case("Relu", f32([np.nan, -1, 1]), expect=f32([np.nan, 0, 1]))


def shapes():
    yield case("Reshape", normal(2, 3, 4), ints(0, -1, 2))
    yield case("Reshape", normal(0, 3), ints(3, 0), allowzero=1)
    for axis in (0, 1, -1, 3):
        yield case("Flatten", normal(2, 3, 4), axis=axis)
    yield case("Squeeze", normal(1, 3, 1))
    yield case("Squeeze", normal(1, 3, 1), ints(-1))
    yield case("Squeeze", normal(1, 3, 1), axes=[0], opset=11)
    yield case("Unsqueeze", normal(2, 3), ints(-1, 0, 2))
    yield case("Unsqueeze", normal(2, 3), axes=[1], opset=11)
    yield case("Transpose", normal(2, 3, 4))
    yield case("Transpose", normal(2, 3, 4, 5), perm=[1, 3, 0, 2])
    yield case("Expand", normal(3, 1), ints(2, 1, 4))
    yield case("Expand", normal(2, 3, 1), ints(4))
    yield case("Tile", normal(2, 3), ints(3, 2))
    for mode in ("DCR", "CRD"):
        yield case("DepthToSpace", normal(2, 12, 3, 2), blocksize=2, mode=mode)
    yield case("SpaceToDepth", normal(2, 2, 6, 9), blocksize=3)
    yield case("Shape", normal(2, 3, 4), start=-2)
    yield case("Size", normal(2, 3))
    yield case("Constant", value_ints=[1, -2])
    yield case("Constant", value_float=1.5)
    yield case("ConstantOfShape", ints(2, 3), value=numpy_helper.from_array(np.array([7], np.int32)))
    yield case("Range", scalar(10, np.int64), scalar(3, np.int64), scalar(-3, np.int64))
    yield case("Range", scalar(1), scalar(2), scalar(0.3))
    yield case("EyeLike", normal(3, 4), k=1)
    yield case("Trilu", normal(2, 4, 5), np.array(-1), upper=0)
    yield case("OneHot", whole(-5, 5, 2, 3), scalar(4, np.int64), floats(-1, 2), axis=1)


def slices():
    ten = np.arange(10, dtype=np.float32)
    yield case("Slice", normal(4, 9), ints(1, -7), ints(INT64_MAX, -1), ints(0, -1), ints(1, 2))
    yield case("Slice", normal(4, 9), starts=[1], ends=[100], axes=[1], opset=9)
    yield case("Slice", ten, ints(9), ints(0), None, ints(-3), expect=f32([9, 6, 3]))
    yield case("Slice", ten, ints(-1), ints(INT64_MIN), None, ints(-1), expect=ten[::-1])
    yield case("Slice", ten, ints(0), ints(5), None, ints(-1), expect=f32([]))
    yield case("Slice", ten, ints(4), ints(INT64_MIN), None, ints(INT64_MIN), expect=f32([4]))
    yield case("Split", normal(2, 7), ints(3, 0, 4), axis=1, outputs=3)
    yield case("Split", normal(7), num_outputs=3, outputs=3)
    yield case("Split", normal(6), None, outputs=2, opset=13)
    yield case("Split", normal(6), split=[1, 5], outputs=2, opset=11)
    yield case("Concat", normal(2, 3), normal(2, 0), weights(2, 17), normal(2, 1), axis=-1)
    yield case("Concat", *(normal(1 + i % 3, 2) for i in range(40)), axis=0)
    for mode in ("constant", "reflect", "edge", "wrap"):
        yield case("Pad", normal(2, 4, 5), ints(0, 3, 1, 1, 0, 2), mode=mode)
    yield case("Pad", normal(3, 6), ints(-2, 2), normal(), ints(-1))
    yield case("Pad", normal(3, 4), pads=[1, 0, 0, 2], value=1.5, opset=9)
    yield case("Pad", ten[:3], ints(7, 6), mode="reflect", expect=np.pad(ten[:3], (7, 6), "reflect"))
    for indices in (scalar(-1, np.int64), ints(4, 2, 0), ints(0, 0, 1, 1), ints(3, -5, 1), whole(-5, 5, 2, 3)):
        yield case("Gather", normal(2, 5, 3), indices, axis=1)
    yield case("GatherElements", normal(3, 5), whole(-5, 5, 2, 7, dtype=np.int32), axis=1)
    yield case("GatherND", normal(9, 2), Known(np.arange(-4, 0).reshape(4, 1)))
    yield case("GatherND", normal(3, 4, 2), whole(-3, 3, 5, 2))
    yield case("GatherND", normal(2, 4, 3), whole(0, 4, 2, 5, 1), batch_dims=1)


def convolutions():
    yield case("Conv", normal(2, 5, 9, 8), weights(7, 5, 3, 2), weights(7), strides=[2, 1], pads=[1, 0, 2, 3])
    yield case("Conv", normal(1, 6, 9, 8), weights(4, 3, 3, 3), group=2, dilations=[2, 3], pads=[2] * 4)
    yield case("Conv", normal(1, 5, 7, 7), weights(10, 1, 3, 3), weights(10), group=5)
    yield case("Conv", normal(1, 3, 6, 5), normal(4, 3, 2, 2), normal(4))
    for auto_pad in ("SAME_UPPER", "SAME_LOWER", "VALID"):
        yield case("Conv", normal(1, 2, 8, 7), weights(3, 2, 3, 4), strides=[2, 2], auto_pad=auto_pad)
    yield case("Conv", normal(2, 3, 11), weights(4, 3, 4), weights(4), strides=[3], pads=[2, 1])
    yield case("Conv", normal(2, 4, 5, 4, 6), weights(6, 2, 3, 2, 3), group=2, strides=[2, 1, 1], pads=[1] * 6)
    ones, sums = np.ones((1, 1, 5), np.float32), f32([[[2, 2, 3, 2, 2]]])
    yield case("Conv", ones, Known(ones[..., :3]), dilations=[2], auto_pad="SAME_UPPER", expect=sums)
    yield case("ConvTranspose", normal(1, 5, 4, 3), weights(5, 3, 2, 2), weights(3), strides=[2, 2])
    yield case("ConvTranspose", normal(2, 4, 4, 3), weights(4, 3, 3, 4), group=2, strides=[2, 3], pads=[1, 2, 0, 1])
    yield case("ConvTranspose", normal(1, 2, 5), weights(2, 3, 3), strides=[3], dilations=[2], output_padding=[2])
    yield case("ConvTranspose", normal(1, 2, 3, 3), weights(2, 2, 3, 3), strides=[2, 2], auto_pad="SAME_UPPER")
    yield case("ConvTranspose", normal(1, 2, 3, 3), weights(2, 2, 3, 3), strides=[3, 2], output_shape=[10, 6])
    yield case("ConvTranspose", normal(1, 2, 2, 3, 2), weights(2, 3, 2, 3, 2), strides=[2, 1, 2])
    for fusion in ({"activation": "Relu"}, {"activation": "HardSigmoid", "activation_params": [0.3, 0.4]}):
        yield case("FusedConv", normal(1, 3, 5, 5), weights(4, 3, 3, 3), weights(4), domain="com.microsoft", **fusion)


def matrices():
    for a, b in [((5, 7), (7, 3)), ((2, 1, 4, 6), (3, 6, 5)), ((6,), (2, 6, 5)), ((2, 4, 6), (6,)), ((6,), (6,))]:
        yield case("MatMul", normal(*a), normal(*b))
    yield case("MatMul", normal(2, 9, 33), weights(33, 19))
    yield case("MatMul", whole(-9, 9, 3, 4), whole(-9, 9, 4, 2))
    yield case("MatMul", normal(2, 0), normal(0, 3), expect=np.zeros((2, 3), np.float32))
    yield case("Gemm", normal(1, 21), weights(13, 21), weights(13), transB=1)
    yield case("Gemm", normal(6, 4), normal(6, 5), normal(4, 1), transA=1, alpha=0.5, beta=-2.0)
    yield case("Gemm", normal(3, 4), weights(4, 5))
    yield case("Gemm", f32([1, 2]), Known(f32([[1, 0, 2], [0, 1, 3]])), opset=29, expect=f32([1, 2, 8]))


def pools():
    for op in ("MaxPool", "AveragePool", "LpPool"):
        yield case(op, normal(2, 3, 7, 8), kernel_shape=[3, 2], strides=[2, 2], pads=[1, 0, 1, 1])
        yield case(op, normal(1, 2, 10), kernel_shape=[3], strides=[2], ceil_mode=1)
        yield case(op, normal(1, 2, 5, 6, 5), kernel_shape=[2, 2, 2], dilations=[2, 1, 2])
        yield case(op, normal(1, 2, 6, 5), kernel_shape=[3, 2], strides=[2, 1], auto_pad="SAME_LOWER")
        yield case(op, normal(1, 3, 8, 9), kernel_shape=[5, 7], pads=[2, 3, 1, 3])
        yield case(f"Global{op}", normal(2, 3, 4, 5))
    window = {"kernel_shape": [3, 3], "strides": [2, 2], "pads": [1] * 4, "ceil_mode": 1}
    yield case("AveragePool", normal(1, 2, 6, 5), count_include_pad=1, **window)
    yield case("MaxPool", whole(0, 256, 1, 2, 6, 5, dtype=np.uint8), **window)
    yield case("GlobalLpPool", normal(1, 2, 5), p=3)


def reductions():
    for kind in ["L1", "L2", "LogSum", "LogSumExp", "Max", "Mean", "Min", "Prod", "Sum", "SumSquare"]:
        yield case(f"Reduce{kind}", uniform(0.5, 1.5, 3, 4, 5), ints(-1, 0), keepdims=0)
        yield case(f"Reduce{kind}", uniform(0.5, 1.5, 3, 4, 5), axes=[1], opset=11)
    yield case("ReduceSum", normal(3, 4), ints(1), opset=13)
    yield case("ReduceMax", normal(3, 4), axes=[1], opset=13)
    yield case("ReduceSum", normal(3, 4))
    yield case("ReduceSum", normal(3, 4), noop_with_empty_axes=1)
    yield case("ReduceSum", normal(3, 0), ints(1))
    yield case("ReduceMean", whole(-9, 9, 3, 4, dtype=np.int32), ints(1))
    yield case("ReduceMean", np.full(2, 2_000_000_000, np.int32), expect=np.array([2_000_000_000], np.int32))
    yield case("ReduceL2", np.full(2, 60_000, np.int32), expect=np.array([84_852], np.int32))
    yield case("ReduceMax", flags(5, 2), ints(1))
    yield case("ReduceLogSumExp", f32([500, 500]), expect=f32([500 + np.log(2)]))
    for op in ("ArgMax", "ArgMin"):
        yield case(op, normal(3, 7, 2), axis=1)
        yield case(op, whole(0, 3, 4, 9, dtype=np.int32), axis=-1, keepdims=0, select_last_index=1)
    for op in ("Softmax", "LogSoftmax", "Hardmax"):
        yield case(op, normal(2, 5, 3, std=50), axis=1)
        yield case(op, normal(2, 5, 3), opset=11)
    for opset, share in ((11, 0.25), (13, 0.5)):
        yield case(
            "Softmax", np.zeros((1, 2, 2), np.float32), opset=opset, expect=np.full((1, 2, 2), share, np.float32)
        )


def normalisations():
    image, variance = normal(2, 6, 3, 4), Known(uniform(0.5, 2, 6))
    yield case("BatchNormalization", image, weights(6), weights(6), weights(6), variance, epsilon=0.01)
    yield case("InstanceNormalization", image, weights(6), weights(6))
    yield case("GroupNormalization", image, weights(6), weights(6), num_groups=2, opset=23)
    yield case("LayerNormalization", image, weights(3, 4), weights(3, 4), axis=2, outputs=3)
    yield case("LayerNormalization", f32([[10001, 9999]]), floats(1, 1), expect=f32([[1, -1]]))
    halves = np.array([[300, -300]], np.float16), Known(np.ones(2, np.float16))
    yield case("LayerNormalization", *halves, expect=f32([[1, -1]]))
    yield case("RMSNormalization", image, weights(4), opset=23)
    yield case("MeanVarianceNormalization", image)
    yield case("LRN", image, size=3, alpha=0.5)
    for p in (1, 2):
        yield case("LpNormalization", image, axis=1, p=p)


def resizes():
    image = normal(1, 2, 5, 6)
    for coordinates in ("half_pixel", "half_pixel_symmetric", "pytorch_half_pixel", "align_corners", "asymmetric"):
        for mode in ("nearest", "linear", "cubic"):
            scales = floats(1, 1, 1.7, 0.5 if coordinates == "align_corners" and mode != "nearest" else 0.6)
            yield case("Resize", image, None, scales, mode=mode, coordinate_transformation_mode=coordinates)
    for rounding in ("round_prefer_floor", "round_prefer_ceil", "floor", "ceil"):
        yield case("Resize", image, None, None, ints(1, 2, 10, 3), nearest_mode=rounding)
    for policy in ("not_larger", "not_smaller"):
        yield case("Resize", image, None, None, ints(9, 8), axes=[3, 2], keep_aspect_ratio_policy=policy)
    for mode in ("linear", "cubic"):
        yield case("Resize", normal(1, 2, 11, 13), None, None, ints(1, 2, 4, 5), mode=mode, antialias=1)
    yield case("Resize", image, None, floats(1, 1, 2, 2), mode="cubic", exclude_outside=1, cubic_coeff_a=-0.5)
    crop = {"mode": "linear", "coordinate_transformation_mode": "tf_crop_and_resize", "extrapolation_value": 9.0}
    yield case("Resize", image, floats(0, 0, 0.2, -0.3, 1, 1, 1.4, 0.8), None, ints(1, 2, 4, 4), **crop)
    yield case("Resize", image, floats(), floats(), ints(1, 2, 7, 7), opset=11)
    doubled = f32([10, 10, 10, 20, 20, 30, 30, 40])
    yield case("Resize", f32([10, 20, 30, 40]), None, floats(2), nearest_mode="floor", expect=doubled)
    for mode in ("nearest", "linear"):
        yield case("Resize", image, floats(1, 1, 0.6, 1.5), mode=mode, opset=10)
        yield case("Upsample", image, floats(1, 1, 2, 3), mode=mode, opset=9)
    yield case("Upsample", image, scales=[1.0, 1.0, 2.0, 2.0], opset=7)


MICROSOFT = {"domain": "com.microsoft"}


def selections():
    ties = whole(0, 4, 3, 40).astype(np.float32)
    for largest in (0, 1):
        yield case("TopK", ties, ints(7), outputs=2, largest=largest)
    yield case("TopK", whole(-9, 9, 9, 2), ints(9), outputs=2, axis=0)
    yield case("TopK", normal(2, 5), k=1, outputs=2, opset=9)
    for x in (whole(0, 2, 3, 1, 4), np.zeros((2, 2), np.float32), np.ones(1, bool), Known(flags(5))):
        yield case("NonZero", x)
    yield case("Compress", normal(3, 5, 2), flags(4), axis=1)
    yield case("Compress", normal(2, 3), flags(6))
    yield case("Compress", f32([[1, 2]]), np.array([True]), axis=0)
    for is_sorted in (0, 1):
        yield case("Unique", ties, outputs=4, sorted=is_sorted)
        yield case("Unique", whole(0, 2, 2, 9, 1), outputs=4, sorted=is_sorted, axis=1)
    boxes, scores = uniform(0, 1, 2, 30, 4), uniform(0, 1, 2, 3, 30)
    yield case("NonMaxSuppression", boxes, scores, ints(6), floats(0.2), floats(0.5))
    yield case("NonMaxSuppression", boxes, scores, np.array([9]), f32([0.3]), center_point_box=1)
    yield case("NonMaxSuppression", boxes, scores, ints(6), floats(0.2), floats(2))


def scatters():
    x, rows = normal(3, 4), np.array([[0, -1, 2], [2, 2, 1]])
    for reduction in ("none", "add", "mul", "min", "max"):
        yield case("ScatterElements", x, rows, normal(2, 3), axis=1, reduction=reduction)
    yield case("Scatter", x, Known(rows), normal(2, 3), opset=10)
    yield case("ScatterND", normal(3, 4, 2), np.array([[0, 1], [-1, 3], [0, 1]]), normal(3, 2), reduction="add")
    yield case("TensorScatter", normal(2, 1, 4, 3), normal(2, 1, 2, 3), np.array([3, 1]), mode="circular", opset=24)
    yield case("MaxPool", whole(0, 3, 2, 2, 5, 4).astype(np.float32), kernel_shape=[3, 2], pads=[1] * 4, outputs=2)
    yield case("MaxPool", normal(1, 2, 5, 4), kernel_shape=[2, 2], strides=[2, 1], storage_order=1, outputs=2)
    yield case("MaxUnpool", normal(1, 1, 2, 2), np.array([[[[5, 2], [8, 15]]]]), kernel_shape=[2, 2], strides=[2, 2])
    yield case("Col2Im", normal(1, 12, 12), ints(5, 4), ints(2, 3), strides=[2, 1], pads=[1, 1, 0, 1])
    yield case("CumSum", x, scalar(0, np.int32))
    yield case("CumSum", whole(-9, 9, 2, 5), scalar(-1, np.int64), exclusive=1, reverse=1)
    yield case("CumProd", f32([2, 3, 4]), scalar(0, np.int64), exclusive=1, opset=26, expect=f32([1, 2, 6]))
    yield case("CenterCropPad", normal(6, 2, 3), ints(3, 5), axes=[0, 1])
    yield case("ReverseSequence", normal(4, 3, 2), np.array([4, 1, 2]))


def quantised():
    def bytes_of(*shape, dtype=np.uint8):
        return whole(0, 256, *shape, dtype=dtype)

    step, middle, signed = scalar(0.0371), scalar(120, np.uint8), scalar(-3, np.int8)
    x, kernel = bytes_of(1, 4, 6, 5), Known(bytes_of(6, 2, 3, 3, dtype=np.int8))
    steps, zeros = Known(uniform(0.001, 0.002, 6)), Known(np.zeros(6, np.int8))
    yield case("QuantizeLinear", f32([0.5, 1.5, -2.5, 300, -300]), scalar(1), signed)
    yield case("QuantizeLinear", normal(2, 6), steps, Known(whole(0, 9, 6, dtype=np.int16)), opset=21)
    yield case("QuantizeLinear", normal(2, 5), Known(uniform(0.01, 0.1, 2, 3)), block_size=2, opset=21)
    yield case("QuantizeLinear", normal(7), step, middle, **MICROSOFT)
    yield case("DequantizeLinear", bytes_of(6, 2, dtype=np.int8), steps, zeros, axis=0)
    yield case("DequantizeLinear", whole(-9999, 9999, 4, dtype=np.int32), step)
    yield case("DynamicQuantizeLinear", normal(3, 9), outputs=3)
    yield case("DynamicQuantizeLinear", f32([0, 0]), outputs=3)
    bias = Known(whole(-999, 999, 6, dtype=np.int32))
    yield case("QLinearConv", x, step, middle, kernel, steps, zeros, step, middle, bias, group=2, pads=[1] * 4)
    yield case("ConvInteger", x, bytes_of(3, 4, 2, 2), middle, scalar(7, np.uint8), pads=[1, 0, 0, 1])
    # Large enough that a float convolution would be Winograd's, which rounds.
    yield case("ConvInteger", bytes_of(1, 64, 32, 32), Known(bytes_of(64, 64, 3, 3)), middle, middle, pads=[1] * 4)
    a, b = bytes_of(2, 3, 20), Known(bytes_of(20, 6, dtype=np.int8))
    yield case("QLinearMatMul", a, step, middle, b, steps, zeros, step, middle)
    # Sums far past 2^24, where float32 no longer counts in ones.
    for depth in (2000, 9000):
        yield case("MatMulInteger", whole(200, 256, 2, depth, dtype=np.uint8), Known(bytes_of(depth, 3) | 0xC0))
    yield case("MatMulInteger", bytes_of(2, 600), bytes_of(600, 3), scalar(255, np.uint8), scalar(1, np.uint8))
    yield case("QGemm", a[0], step, middle, b, steps, zeros, bias, step, middle, alpha=0.5, **MICROSOFT)
    yield case("MatMulIntegerToFloat", a, b, step, steps, middle, zeros, weights(6), **MICROSOFT)
    yield case("DynamicQuantizeMatMul", normal(3, 20), b, steps, zeros, weights(6), **MICROSOFT)
    out = (scalar(0.0213), scalar(90, np.uint8))
    for op in ("QLinearAdd", "QLinearMul"):
        yield case(op, x, step, middle, bytes_of(5), scalar(0.0117), middle, *out, **MICROSOFT)
    for op in ("QLinearSigmoid", "QLinearLeakyRelu", "QLinearGlobalAveragePool"):
        yield case(op, x, step, middle, *out, **MICROSOFT)
    yield case("QLinearAveragePool", x, step, middle, *out, kernel_shape=[3, 3], channels_last=1, **MICROSOFT)
    yield case("QLinearWhere", x > 99, x, step, middle, bytes_of(5), scalar(0.0117), middle, *out, **MICROSOFT)
    packed, lengths = Known(whole(-60, 60, 20, 24, dtype=np.int8)), np.array([3, 2], np.int32)
    yield case("QAttention", a, packed, weights(24), step, scalar(0.002), lengths, middle, num_heads=2, **MICROSOFT)
    tables = [Known(bytes_of(*shape)) for shape in ((9, 8), (5, 8), (2, 8), (8,), (8,))]
    ids = [whole(0, count, 2, 3, dtype=np.int32) for count in (9, 2, 2)]
    parameters = [*(scalar(0.01 * i) for i in range(1, 6)), *(scalar(30 * i, np.uint8) for i in range(1, 6))]
    yield case("QEmbedLayerNormalization", *ids[:2], *tables, ids[2], *parameters, outputs=2, **MICROSOFT)
    yield case("QLinearConcat", *out, x, step, middle, x, *out, axis=1, **MICROSOFT)
    softmax = Case("QLinearSoftmax", (x, step, middle, scalar(1 / 256), scalar(0, np.uint8)), 20, 1, None, {})
    softmax.attributes = {"axis": -1, "opset": 13, **MICROSOFT}
    yield softmax


def recurrences():
    x, lengths = normal(4, 2, 3), np.array([4, 2], np.int32)
    for op, gates, states in (("RNN", 1, 1), ("GRU", 3, 1), ("LSTM", 4, 2)):
        one = [weights(1, 5 * gates, 3), weights(1, 5 * gates, 5)]
        two = [weights(2, 5 * gates, 3), weights(2, 5 * gates, 5), weights(2, 10 * gates), lengths]
        options = {"hidden_size": 5, "outputs": 1 + states}
        yield case(op, x, *one, direction="reverse", **options)
        yield case(op, x, *two, *(normal(2, 2, 5) for _ in range(states)), direction="bidirectional", **options)
    cell = [weights(1, 20, 3), weights(1, 20, 5), weights(1, 40), None, None, normal(1, 2, 5), weights(1, 15)]
    yield case("LSTM", x, *cell, hidden_size=5, clip=0.5, input_forget=1)
    functions = {"activations": ["HardSigmoid", "LeakyRelu"], "activation_alpha": [0.3, 0.1], "activation_beta": [0.4]}
    gru = [weights(1, 15, 3), weights(1, 15, 5), weights(1, 30)]
    yield case("GRU", x, *gru, hidden_size=5, linear_before_reset=1, **functions)


def attentions():
    for equation, *shapes in [
        ("bij,bjk->bik", (2, 3, 4), (2, 4, 5)),
        ("...ii->...i", (2, 3, 3)),
        ("ji", (2, 3)),
        ("ij,jk,kl->li", (2, 3), (3, 4), (4, 2)),
        ("...a, ...b -> ...ab", (2, 1, 3), (1, 4, 2)),
        ("abc,cd->", (2, 3, 4), (4, 2)),
    ]:
        yield case("Einsum", *(normal(*shape) for shape in shapes), equation=equation)
    q, k, v = normal(2, 4, 3, 8), normal(2, 2, 5, 8), normal(2, 2, 5, 6)
    yield case("Attention", q, k, v, normal(3, 5), softcap=2.0, opset=24)
    blank, values = np.zeros((1, 1, 2, 1), np.float32), f32([[[[1], [3]]]])
    yield case("Attention", blank, blank, values, blank[0, 0], opset=23, expect=f32([[[[2], [2]]]]))
    yield case("Attention", q, k[:, :, :3], v[:, :, :3], None, k, v, is_causal=1, outputs=3, opset=24)
    yield case("Attention", q, k, v, None, None, None, np.array([5, 3]), is_causal=1, opset=24)
    x, mask = normal(2, 3, 8), np.array([[1, 1, 0], [1, 0, 1]], np.int32)
    yield case("Attention", x, x, x, np.tri(3, dtype=bool), q_num_heads=2, kv_num_heads=2, scale=0.2, opset=24)
    yield case("RotaryEmbedding", q, normal(9, 2), normal(9, 2), whole(0, 9, 2, 3), rotary_embedding_dim=4, opset=24)
    yield case("RotaryEmbedding", x, normal(2, 3, 2), normal(2, 3, 2), num_heads=2, interleaved=1, opset=24)
    yield case("Attention", x, weights(8, 24), weights(24), mask, num_heads=2, **MICROSOFT)
    lengths = np.array([3, 2], np.int32)
    yield case("Attention", x, weights(8, 24), weights(24), lengths, num_heads=4, unidirectional=1, **MICROSOFT)
    yield case("MultiHeadAttention", x, x, x, weights(24), mask, normal(1, 2, 3, 3), num_heads=2, **MICROSOFT)


def streams():
    past = f32([[[1, 2]]])
    yield case(
        "CausalConvWithState",
        f32([[[3, 4]]]),
        Known(f32([[[100, 10, 1]]])),
        None,
        past,
        opset=29,
        expect=f32([[[123, 234]]]),
    )
    # The state goes from 0 to 2 * 0.5 * 3 = 3, halves, and gains 1 * 1 * (4 - 1.5).
    q, k, v, decay, beta = (f32(x).reshape(1, 2, 1) for x in ([1, 2], [2, 1], [3, 4], [0, -np.log(2)], [0.5, 1]))
    yield case(
        "LinearAttention", q, k, v, None, decay, beta, q_num_heads=1, kv_num_heads=1, opset=29, expect=f32([[[3], [8]]])
    )
    for op, window in (("HannWindow", np.hanning), ("BlackmanWindow", np.blackman)):
        yield case(op, scalar(7, np.int64), periodic=0, expect=f32(window(7)))
    yield case("HammingWindow", scalar(6, np.int64))


def fusions():
    yield case("SwiGLU", f32([0, 1]), f32([5, 2]), alpha=2.0, opset=29, expect=f32([0, 1.761594]))
    yield case("GeGLU", f32([0, 1]), f32([5, 2]), opset=29, expect=f32([0, 1.682689]))
    x = normal(2, 3, 8)
    for op in ("Gelu", "QuickGelu", "FastGelu"):
        yield case(op, x, **MICROSOFT)
    yield case("BiasGelu", x, weights(8), **MICROSOFT)
    yield case("FusedGemm", x[0], weights(8, 4), weights(4), activation="LeakyRelu", activation_alpha=0.2, **MICROSOFT)
    yield case("FusedMatMul", x, normal(4, 2, 8), transB=1, transBatchB=1, alpha=0.5, **MICROSOFT)
    yield case("SkipLayerNormalization", x, normal(2, 3, 8), weights(8), weights(8), weights(8), **MICROSOFT)
    yield case("SkipSimplifiedLayerNormalization", x, normal(2, 3, 8), weights(8), epsilon=0.1, **MICROSOFT)
    yield case("SimplifiedLayerNormalization", x, weights(8))
    words, segments = whole(0, 9, 2, 3, dtype=np.int32), whole(0, 2, 2, 3, dtype=np.int32)
    tables = [weights(9, 8), weights(5, 8), weights(2, 8), weights(8), weights(8)]
    mask = np.array([[1, 1, 0], [1, 0, 0]], np.int32)
    yield case("EmbedLayerNormalization", words, segments, *tables, mask, outputs=2, **MICROSOFT)


def samplings():
    image, grid = normal(2, 3, 4, 5), uniform(-1.7, 1.7, 2, 3, 6, 2)
    for mode in ("linear", "nearest", "cubic"):
        for align, padding in enumerate(("zeros", "reflection", "border", "reflection")):
            yield case("GridSample", image, grid, mode=mode, padding_mode=padding, align_corners=align // 2)
    yield case("GridSample", normal(1, 2, 3, 4, 2), uniform(-1.2, 1.2, 1, 2, 2, 3, 3))
    yield case(
        "GridSample",
        image,
        f32([np.nan, 1e30, -np.inf, 0] * 2).reshape(2, 1, 2, 2),
        expect=np.zeros((2, 3, 1, 2), "f4"),
    )
    yield case("AffineGrid", normal(2, 2, 3), ints(2, 1, 3, 4))
    yield case("AffineGrid", normal(1, 3, 4), ints(1, 1, 2, 3, 4), align_corners=1)
    regions, batch = f32([[0.3, 0.2, 7.1, 5.3], [-3, 2, 12.5, 9], [2, 2, 2.4, 2.2]]), np.array([1, 0, 1])
    bins = {"output_height": 2, "output_width": 3, "spatial_scale": 0.5}
    yield case("RoiAlign", image, regions, batch, **bins)
    yield case("RoiAlign", image, regions, batch, sampling_ratio=2, mode="max", opset=10, **bins)
    large = f32([[-40.3, -31, 47, 52.2], [-900.1, 1, 8, 703], [30, 30, 400, 400], [-300, -300, -20, 4]])
    for mode in ("avg", "max"):
        yield case("RoiAlign", np.abs(image) * 1000, large, np.array([1, 0, 1, 0]), mode=mode, **bins)
    offsets, mask = normal(2, 8, 3, 4), uniform(0, 1, 2, 4, 3, 4)
    yield case("DeformConv", image, weights(2, 3, 2, 2), offsets, weights(2), mask)


def losses():
    scores, labels = normal(4, 3, 2), whole(0, 3, 4, 2)
    yield case("NegativeLogLikelihoodLoss", scores, labels, uniform(1, 2, 3), ignore_index=1)
    yield case("SoftmaxCrossEntropyLoss", scores, labels, reduction="none", outputs=2)


def spectra():
    ramp = f32([1, 2, 3, 4]).reshape(1, 4, 1)
    yield case("DFT", ramp, axis=1, onesided=1, opset=17, expect=f32([[[10, 0], [-2, 2], [-2, 0]]]))
    yield case("DFT", normal(2, 5, 3, 2), scalar(7, np.int64), scalar(1, np.int64), inverse=1)
    yield case("STFT", normal(2, 40, 1), scalar(6, np.int64), Known(uniform(0, 1, 8)))
    yield case("STFT", normal(1, 20, 2), scalar(3, np.int64), None, scalar(4, np.int64), onesided=0)
    sizes = (scalar(value, np.int64) for value in (40, 256, 16000))
    yield case("MelWeightMatrix", *sizes, scalar(20), scalar(7600))


def retired():
    x = normal(2, 3, 5, 6)
    pixel = f32([2, 4, 6]).reshape(1, 3, 1, 1)
    yield case("ImageScaler", pixel, scale=0.5, bias=[1.0, 2.0, 3.0], opset=7, expect=pixel)
    yield case("ImageScaler", x, scale=0.25, bias=[1.0, -2.0, 3.0], opset=7)
    for op in ("Affine", "ParametricSoftplus", "ScaledTanh"):
        yield case(op, x, alpha=1.5, beta=0.5, opset=7)
    yield case("Scale", x, scale=3.0, opset=7)
    yield case("Crop", x, border=[1, 2, 3, 1], opset=7)
    yield case("Crop", x, border=[2, 1, 0, 0], scale=[3, 2], opset=7)
    yield case("DynamicSlice", x, ints(1, -4), ints(9, -1), ints(1, 3), opset=7)
    yield case("MeanVarianceNormalization", x, opset=7)
    yield case("MeanVarianceNormalization", x, across_channels=1, normalize_variance=0, opset=7)


def first_opsets():
    """ONNX Runtime does not read these. Axes of equal length show an operand that is laid along the wrong one."""
    x, row = normal(2, 3, 3, 3), normal(3)
    by_channel = row.reshape(3, 1, 1)
    yield case("Add", x, row, broadcast=1, axis=1, opset=1, consumed_inputs=[0, 0], expect=x + by_channel)
    yield case("Mul", x, row, broadcast=1, opset=1, expect=x * row)
    yield case("Less", x, x[0, :, 0], broadcast=1, axis=1, opset=1, expect=x < x[0, :, 0, :, None])
    yield case("PRelu", x, row, opset=1, expect=np.where(x < 0, x * by_channel, x))
    yield case("Reshape", x, shape=[0, -1], opset=1, expect=x.reshape(2, -1))
    yield case("Concat", x, x, opset=1, expect=np.concatenate([x, x], 1))
    yield case("Selu", f32([1000]), opset=1, expect=f32([1050.7]))
    yield case("Upsample", x, height_scale=2.0, width_scale=3.0, opset=1, expect=x.repeat(2, 2).repeat(3, 3))
    yield case("Gemm", x[0, 0], x[0, 1], row, broadcast=1, opset=1, expect=x[0, 0] @ x[0, 1] + row)
    yield case("Dropout", x, is_test=1, opset=1, expect=x)


def few_bits():
    def packed(*shape):
        return whole(0, 256, *shape, dtype=np.uint8)

    def product(bits, depth, *rest, stored=Known):
        blocks = -(-depth // 16)
        inputs = normal(2, 3, depth), stored(packed(20, blocks, 2 * bits)), Known(uniform(0, 2**-bits, 20, blocks))
        return case("MatMulNBits", *inputs, *rest, K=depth, N=20, bits=bits, block_size=16, domain="com.microsoft")

    yield product(4, 64)
    yield product(4, 41, Known(packed(20, 2)), None, weights(20))
    yield product(4, 48, Known(uniform(6, 9, 20, 3)), stored=np.asarray)
    yield product(4, 32, None, Known(whole(0, 2, 32, dtype=np.int32)))
    yield product(8, 48, Known(packed(20, 3)))
    yield product(2, 64)
    table, scales, rows = Known(packed(9, 24)), weights(9, 3), whole(-9, 9, 2, 4)
    for zeros in (None, Known(packed(9, 2))):
        yield case("GatherBlockQuantized", table, rows, scales, zeros, block_size=16, domain="com.microsoft")
    int4 = helper.tensor_dtype_to_np_dtype(TensorProto.INT4)
    table, zeros = Known(whole(-8, 8, 90, 50, dtype=int4)), Known(whole(-8, 8, 6, 50, dtype=int4))
    options = {"block_size": 16, "quantize_axis": 0, "gather_axis": 1, "domain": "com.microsoft"}
    yield case("GatherBlockQuantized", table, rows, weights(6, 50), zeros, opset=21, **options)


def quantised_lstms():
    one, zero, ones = floats(1), Known(np.int8([0])), Known(np.ones((1, 1, 4), np.int8))
    gate = 1 / (1 + np.exp(-1))
    inputs = f32([[[1]]]), ones, ones, *[None] * 5, one, zero, one, zero
    hidden = f32([[[[gate * np.tanh(gate * np.tanh(1))]]]])
    yield case("DynamicQuantizeLSTM", *inputs, hidden_size=1, domain="com.microsoft", expect=hidden)
    for dtype, shape in ((np.uint8, [2]), (np.int8, [2, 20])):
        matrices = [Known(whole(0, 60, 2, depth, 20, dtype=dtype)) for depth in (6, 5)]
        rest = weights(2, 40), None, normal(2, 3, 5), normal(2, 3, 5), weights(2, 15)
        parameters = Known(uniform(0.002, 0.01, *shape)), Known(np.full(shape, 30 * (dtype == np.uint8), dtype))
        options = {"hidden_size": 5, "direction": "bidirectional", "domain": "com.microsoft", "outputs": 3}
        yield case("DynamicQuantizeLSTM", normal(4, 3, 6), *matrices, *rest, *parameters, *parameters, **options)


FAMILIES = [
    elementwise,
    activations,
    shapes,
    slices,
    convolutions,
    matrices,
    pools,
    reductions,
    normalisations,
    resizes,
    selections,
    scatters,
    quantised,
    recurrences,
    attentions,
    streams,
    fusions,
    samplings,
    losses,
    spectra,
    retired,
    first_opsets,
    few_bits,
    quantised_lstms,
]
CASES = {f"{family.__name__}{i}-{row.op}": row for family in FAMILIES for i, row in enumerate(family())}
