"""What `exact` leaves uncomputed on a CPU, with fixed and free sizes, against ONNX Runtime."""

import re

import pytest
from graphs import Graph, normal
from helpers import TARGET

pytestmark = pytest.mark.skipif(bool(TARGET), reason="it reads a CPU's schedule")

SIZES = {"1x48x13x20": [(13, 20)], "1x48x1..60x1..400": [(1, 1), (2, 3), (13, 20), (60, 7), (5, 400)]}


def convolve(graph, x, outputs, inputs, side=1, **attributes):
    weights = normal(outputs, inputs, side, side, fan_in=inputs * side**2)
    return graph.Conv(x, weights, normal(outputs), pads=[side // 2] * 4, **attributes)


def checked_schedule(graph, outputs, shape, folder):
    graph.check(folder, outputs, [(1, 48, *sides) for sides in SIZES[shape]], flags=("--dump", folder / "dump"))
    return next((folder / "dump").glob("*/schedule.txt")).read_text()


@pytest.mark.parametrize("shape", SIZES)
def test_winograd_and_narrow_groups(shape, tmp_path):
    graph = Graph(x=shape)
    wide = graph.Relu(convolve(graph, "x", 128, 48, 3))
    outputs = [convolve(graph, wide, 44, 128, 3), convolve(graph, wide, 128, 4, 3, group=32)]
    schedule = checked_schedule(graph, outputs, shape, tmp_path)
    assert (schedule.count("small_winograd("), schedule.count("narrow_groups(")) == (2, 1)


@pytest.mark.parametrize("mode", ["nearest", "linear"])
@pytest.mark.parametrize(("places", "moved"), [("s", 1), ("ls", 1), ("slt", 2), ("lsl", 0)])
@pytest.mark.parametrize("shape", SIZES)
def test_enlarged_channels_are_multiplied_while_they_are_small(shape, places, moved, mode, tmp_path):
    """Each letter is a piece of a concatenation: one of two that are small at first, or one that is large."""
    graph = Graph(x=shape)

    def enlarged(channels):
        return graph.Resize(graph.Relu(convolve(graph, "x", channels, 48)), "", [1.0, 1.0, 2.0, 2.0], mode=mode)

    channels = {"s": 160, "t": 128, "l": 48}
    large = graph.Tanh(graph.Tile("x", [1, 1, 2, 2]))
    pieces = [large if place == "l" else enlarged(channels[place]) for place in places]
    y = graph.Sigmoid(convolve(graph, graph.Concat(*pieces, axis=1), 70, sum(map(channels.get, places))))
    schedule = checked_schedule(graph, y, shape, tmp_path)
    if ".." not in shape:
        assert schedule.count("[260,70] = matmul") == moved


@pytest.mark.parametrize("mode", ["nearest", "linear"])
def test_masks_and_further_layers_after_a_resize(mode, tmp_path):
    graph, shape = Graph(x="1x48x13x20"), "1x48x13x20"

    def head(outputs, scale):
        small = graph.Tanh(convolve(graph, "x", 96, 48))
        return convolve(graph, graph.Resize(small, "", [1.0, 1.0, scale, scale], mode=mode), outputs, 96)

    mask = graph.Greater(head(40, 2.0), 2.5)
    schedule = checked_schedule(graph, [mask, convolve(graph, head(44, 4.0), 36, 44)], shape, tmp_path)
    assert not re.search(r"\[(1040,40|4160,44)\] = matmul", schedule)


@pytest.mark.parametrize("shape", ["2x3x1..130x16", "0..3x3x70x16"])
def test_attention_of_free_sizes_stores_no_scores(shape, tmp_path):
    graph = Graph(x=shape)
    scores = graph.MatMul(graph.Tanh("x"), graph.Transpose("x", perm=[0, 1, 3, 2]))
    y = graph.MatMul(graph.Softmax(graph.Mul(scores, 0.25)), graph.Relu("x"))
    steps = [(2, 3, tokens, 16) for tokens in (1, 47, 49, 130)] if shape[0] == "2" else [(n, 3, 70, 16) for n in (1, 3)]
    graph.check(tmp_path, y, steps, flags=("--dump", tmp_path / "dump"))
    assert next((tmp_path / "dump").glob("*/schedule.txt")).read_text().count("of line buffer") == 4
