"""One artifact for every size within bounds, against ONNX Runtime at each size."""

import numpy as np
import pytest
from graphs import Graph, normal
from helpers import assert_matches, compile_model, oracle, run_artifact, run_oracle
from onnx import TensorProto

import camber

PICTURE = "1..3x8x5..70x5..90"
PICTURES = [(1, 8, 5, 5), (3, 8, 70, 90), (2, 8, 6, 37), (1, 8, 33, 16), (2, 8, 17, 9)]


def convolve(graph, x, outputs, inputs, kernel, **attributes):
    weights = normal(outputs, inputs, kernel, kernel, fan_in=inputs * kernel**2)
    return graph.Conv(x, weights, normal(outputs), **attributes)


@pytest.mark.parametrize(("flags", "tolerance"), [((), 1e-4), (("--precision", "fast"), 2e-2)])
def test_convolutions(tmp_path, flags, tolerance):
    graph = Graph(x=PICTURE)
    wide = graph.Relu(convolve(graph, "x", 52, 8, 3, pads=[1] * 4))
    outputs = [
        convolve(graph, wide, 64, 52, 1, strides=[2, 2]),
        graph.Add(wide, convolve(graph, wide, 52, 1, 5, group=52, pads=[2] * 4)),
        convolve(graph, wide, 52, 1, 3, group=52, strides=[2, 2], pads=[1] * 4),
        convolve(graph, wide, 6, 26, 3, group=2, dilations=[2, 2]),
        convolve(graph, wide, 5, 52, 3, strides=[2, 2], auto_pad="SAME_UPPER"),
        graph.Conv(wide, normal(20, 52, 3, 1, fan_in=156).astype(np.float16).astype(np.float32)),
        graph.ConvTranspose(wide, normal(52, 3, 3, 3, fan_in=52), strides=[2, 2], pads=[1] * 4),
    ]
    graph.check(tmp_path, outputs, PICTURES, tolerance, flags=flags)


def test_pools_and_normalisations(tmp_path):
    graph = Graph(x=PICTURE)
    window = {"kernel_shape": [3, 3], "strides": [2, 2]}
    outputs = [
        *graph.MaxPool("x", outputs=2, pads=[1] * 4, ceil_mode=1, **window),
        graph.AveragePool("x", auto_pad="SAME_LOWER", **window),
        graph.Mul("x", graph.GlobalAveragePool("x")),
        graph.InstanceNormalization("x", normal(8), normal(8, seed=1)),
        graph.Softmax("x", axis=2),
        graph.LogSoftmax("x"),
        graph.ArgMax("x", axis=3),
        graph.CumSum("x", 3, reverse=1),
    ]
    graph.check(tmp_path, outputs, PICTURES)


def test_resizes(tmp_path):
    graph = Graph(x="1x2x4..40x4..40", like="1x1x2..64x3..64")
    sizes = graph.Concat([1, 2], graph.Shape("like", start=2), axis=0)
    ratios = graph.Div(graph.Cast(sizes, to=TensorProto.FLOAT), [1.0, 2.0, 2.0, 2.0])
    outputs = [
        graph.Resize("x", "", [1.0, 1.0, 2.0, 2.0], coordinate_transformation_mode="asymmetric", nearest_mode="floor"),
        graph.Resize("x", "", [1.0, 1.0, 0.5, 1.3], mode="linear"),
        graph.Resize("x", "", "", sizes, coordinate_transformation_mode="asymmetric", nearest_mode="floor"),
        graph.Resize("x", "", "", sizes, mode="linear", coordinate_transformation_mode="align_corners"),
        graph.Resize("x", "", "", sizes, mode="cubic", coordinate_transformation_mode="pytorch_half_pixel"),
        graph.Resize("x", "", "", sizes, mode="linear", antialias=1),
        graph.Resize("x", "", "", [1, 2, 7, 7], mode="linear"),
        graph.Resize("x", "", ratios, mode="linear"),
        graph.GridSample("x", normal(1, 5, 6, 2), padding_mode="reflection"),
    ]
    sides = [((4, 4), (3, 3)), ((40, 40), (64, 64)), ((13, 31), (29, 7)), ((11, 5), (22, 16))]
    graph.check(tmp_path, outputs, [{"x": (1, 2, *x), "like": (1, 1, *like)} for x, like in sides])


def test_movement_and_the_models_own_arithmetic(tmp_path):
    graph = Graph(x=PICTURE)
    height, width = graph.size("x", 2), graph.size("x", 3)
    to_windows = graph.Mod(graph.Sub([7], graph.Mod(width, [7])), [7])
    padded = graph.Pad("x", graph.Concat([0] * 7, to_windows, axis=0))
    half = graph.Cast(graph.Ceil(graph.Div(graph.Cast(height, to=TensorProto.FLOAT), 2.0)), to=TensorProto.INT64)
    tokens = graph.Transpose(graph.Reshape("x", [0, 8, -1]), perm=[0, 2, 1])
    marked = graph.Concat(
        graph.Expand(normal(1, 1, 8), graph.Concat(graph.size("x", 0), [1, 1], axis=0)), tokens, axis=1
    )
    back = graph.Transpose(graph.Slice(graph.MatMul(marked, normal(8, 8)), [1], [2**63 - 1], [1]), perm=[0, 2, 1])
    outputs = [
        graph.ReduceMax(graph.Reshape(padded, graph.Concat([0, 8], height, [-1, 7], axis=0)), [4]),
        graph.Slice("x", [-1, 1], graph.Concat([-999], half, axis=0), [3, 2], [-2, 1]),
        graph.Reshape(back, graph.Shape("x")),
        graph.Pad("x", [0, 0, 2, -1, 0, 0, 1, 3], mode="reflect"),
        graph.Add("x", graph.Cast(graph.Range(0, graph.Squeeze(width), 1), to=TensorProto.FLOAT)),
        graph.Tile("x", [2, 1, 1, 2]),
        graph.Gather("x", -1, axis=3),
        *graph.Split("x", outputs=2, axis=2, num_outputs=2),
        graph.Shape(padded),
        graph.Range(0.0, graph.Cast(graph.Squeeze(width), to=TensorProto.FLOAT), 0.5),
        graph.Expand(1.0, graph.ScatterND(graph.CumSum(graph.Shape("x", end=2), 0), [[0]], half)),
        graph.Expand(1.0, graph.Cast(graph.Pow(graph.Cast(width, to=TensorProto.FLOAT), 0.5), to=TensorProto.INT64)),
    ]
    graph.check(tmp_path, outputs, PICTURES)


@pytest.mark.parametrize(("flags", "tolerance"), [((), 1e-4), (("--precision", "fast"), 2e-2)])
def test_attention_over_any_number_of_tokens(tmp_path, flags, tolerance):
    graph = Graph(x="1..4x1..150x64", mask="1..4x1..150")

    def heads(seed, order):
        return graph.Transpose(
            graph.Reshape(graph.MatMul("x", normal(64, 48, seed=seed, fan_in=256)), [0, 0, 3, 16]), perm=order
        )

    scores = graph.Add(graph.MatMul(heads(1, [0, 2, 1, 3]), heads(2, [0, 2, 3, 1])), graph.Unsqueeze("mask", [1, 2]))
    mixed = graph.Transpose(graph.MatMul(graph.Softmax(scores), heads(3, [0, 2, 1, 3])), perm=[0, 2, 1, 3])
    y = graph.LayerNormalization(graph.Reshape(mixed, [0, 0, -1]), normal(48))
    steps = [{"x": (*shape, 64), "mask": shape} for shape in [(1, 1), (4, 150), (2, 7), (1, 16), (3, 61)]]
    graph.check(tmp_path, [y, graph.MatMul("x", normal(64, 1))], steps, tolerance, flags=flags)


def test_a_range_of_floats_has_its_exact_length(tmp_path):
    graph = Graph(x="1..70")
    y = graph.Range(0.0, graph.Cast(graph.Size("x"), to=TensorProto.FLOAT), 0.7)
    graph.check(tmp_path, y, [(7,), (8,), (70,)])


def test_a_size_may_be_zero(tmp_path):
    graph = Graph(x="0..9x5", y="0..4x5")
    product = graph.MatMul(graph.Transpose("x"), graph.Relu("x"))
    outputs = [product, graph.ReduceSum("x", [0]), graph.Concat(graph.Slice("x", [2], [99]), "y", normal(1, 5), axis=0)]
    graph.check(
        tmp_path, outputs, [{"x": (rows, 5), "y": (more, 5)} for rows, more in [(9, 4), (0, 0), (2, 0), (0, 3)]]
    )


def test_sizes_that_may_be_one_broadcast(tmp_path):
    graph = Graph(x="0..6x3", y="0..5x3")
    steps = [{"x": (a, 3), "y": (b, 3)} for a, b in [(4, 4), (1, 5), (6, 1), (1, 1), (0, 1), (1, 0)]]
    model = graph.check(tmp_path, graph.Mul(graph.Add("x", "y"), "y"), steps)
    with pytest.raises(camber.Error, match=r"Add.*equal, or one of them 1, not 2 and 3"):
        model.run(graph.arrays({"x": (2, 3), "y": (3, 3)}))


def test_a_size_that_makes_two_branches_disagree_is_named(tmp_path):
    graph = Graph(x="1x4x4..64x4..64")
    small = graph.Resize(convolve(graph, "x", 4, 4, 3, strides=[2, 2], pads=[1] * 4), "", [1.0, 1.0, 2.0, 2.0])
    model = graph.check(tmp_path, graph.Add("x", small), [(1, 4, 4, 64), (1, 4, 22, 6)])
    with pytest.raises(camber.Error, match=r"\[1,4,8,7\].*Add.*two sizes must be equal, not 7 and 8"):
        model.run(graph.arrays((1, 4, 8, 7)))


@pytest.mark.parametrize(
    ("build", "good", "bad", "cause"),
    [
        (lambda graph: graph.Conv("x", normal(2, 1, 5)), 5, 4, "window"),
        (lambda graph: graph.Reshape("x", [-1, 3]), 9, 8, "reshape"),
        (lambda graph: graph.MatMul("x", normal(6, 2)), 6, 7, "equal"),
        (lambda graph: graph.Gather("x", [4], axis=2), 5, 4, "index"),
        (lambda graph: graph.TopK("x", [3], outputs=2)[0], 3, 2, "k and"),
        (lambda graph: graph.Squeeze("x"), 2, 1, "squeezed"),
    ],
)
def test_a_size_that_a_node_cannot_take_is_bad_input(tmp_path, build, good, bad, cause):
    graph = Graph(x="1x1x1..12")
    model = graph.check(tmp_path, build(graph), [(1, 1, good)])
    with pytest.raises(camber.Error, match=cause):
        model.run(graph.arrays((1, 1, bad)))


def test_shape_overrides_a_size_that_the_file_fixes(tmp_path):
    graph = Graph(x="1x8x16x16")
    y = convolve(graph, "x", 4, 8, 3)
    artifact = compile_model(graph.model(y), tmp_path, "--shape", "x=1x8x9x16")
    graph.inputs["x"] = (np.float32, "1x8x9x16")
    inputs = graph.arrays((1, 8, 9, 16))
    assert_matches(run_artifact(artifact, inputs), run_oracle(oracle(graph.model(y)), inputs))


def test_any_number_of_threads_gives_the_same_bits(tmp_path):
    graph = Graph(x=PICTURE)
    y = graph.Softmax(convolve(graph, convolve(graph, "x", 32, 8, 3), 64, 32, 1))
    artifact = compile_model(graph.model(y), tmp_path, "--shape", f"x={PICTURE}", "--target", "host")
    for shape in PICTURES:
        inputs = graph.arrays(shape)
        assert_matches(camber.load(artifact, threads=3).run(inputs), camber.load(artifact).run(inputs), 0)
