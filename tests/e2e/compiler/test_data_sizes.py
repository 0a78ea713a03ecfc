"""Sizes that the data decides, used like any other."""

import numpy as np
import pytest
from graphs import Graph, normal

import camber

BOXES = [[0, 0, 10, 10], [1, 1, 11, 11], [20, 20, 30, 30], [40, 40, 50, 50]]
DETECTIONS = [{"boxes": BOXES, "scores": scores} for scores in ([0.9, 0.8, 0.1, 0.7], [0.1, 0.2, 0.6, 0], [0] * 4)]
VECTORS = [{"x": normal(40)}, {"x": -np.ones(40)}, {"x": np.arange(40) - 38}, {"x": np.arange(1, 41)}]


def above(graph, x, threshold):
    return graph.Transpose(graph.NonZero(graph.Greater(x, threshold)))


def suppressed(graph, boxes, scores, *options):
    chosen = graph.NonMaxSuppression(graph.Unsqueeze(boxes, [0]), graph.Unsqueeze(scores, [0, 1]), *options)
    return graph.Gather(scores, graph.Gather(chosen, 2, axis=1))


def test_a_detectors_tail(tmp_path):
    graph = Graph(boxes="4x4", scores="4")
    keep = above(graph, "scores", 0.5)
    boxes, scores = graph.GatherND("boxes", keep), graph.GatherND("scores", keep)
    kept = suppressed(graph, boxes, scores, [3], [0.5])
    count = graph.Shape(kept)
    padded = graph.Pad(kept, graph.Concat([0], graph.Sub([3], count), axis=0))
    weak = graph.GatherND(scores, graph.Transpose(graph.NonZero(graph.Less(scores, 0.85))))
    outputs = [kept, count, padded, weak, graph.ReduceMax(boxes, keepdims=0)]
    model = graph.check(tmp_path, outputs, DETECTIONS)
    results = model.run(graph.arrays(DETECTIONS[0]))
    assert [results[name].tolist() for name in outputs] == [
        *map(pytest.approx, ([0.9, 0.7], [2], [0.9, 0.7, 0], [0.8, 0.7], 50))
    ]


def test_suppression_by_class_in_a_free_batch(tmp_path):
    graph = Graph(boxes="1..3x0..300x4", scores="1..3x5x0..300")
    outputs = [
        graph.NonMaxSuppression("boxes", "scores", [7], [0.2], [1.5], center_point_box=1),
        graph.NonMaxSuppression("boxes", "scores", [4], [0.1]),
    ]
    shapes = [(3, 300), (1, 1), (2, 70), (1, 0)]
    graph.check(tmp_path, outputs, [{"boxes": abs(normal(n, k, 4)), "scores": (n, 5, k)} for n, k in shapes])


def test_a_length_passes_through_any_operator(tmp_path):
    graph = Graph(x="40")
    chosen = graph.Compress("x", graph.Greater("x", 0.0))
    column = graph.Unsqueeze(chosen, [1])
    rows = graph.LayerNormalization(graph.MatMul(column, normal(1, 12)), normal(12))
    outputs = [
        graph.TopK(chosen, graph.Min(graph.Shape(chosen), [5]), outputs=2)[0],
        graph.MatMul(graph.Softmax(graph.MatMul(rows, graph.Transpose(rows))), rows),
        graph.Concat(chosen, [1.0], graph.Slice(chosen, [1], [-1]), axis=0),
        graph.ScatterElements("x", graph.Squeeze(graph.NonZero(graph.Greater("x", 0.0)), [0]), graph.Neg(chosen)),
        graph.CumSum(chosen, 0),
        graph.ReduceMean(chosen),
        graph.Pad(chosen, [0, 1]),
        graph.NonZero(graph.Round(chosen)),
        graph.Size(graph.Mul(column, chosen)),
        graph.Unique(graph.Round(graph.Concat(chosen, [0.0], axis=0))),
    ]
    graph.check(tmp_path, outputs, VECTORS, 1e-3)


def test_bounds_that_the_data_gives(tmp_path):
    graph = Graph(x="1x1x3x9", start=(np.int64, "1"), end=(np.int64, "1"), k=(np.int64, "1"))
    crop = graph.Slice("x", "start", "end", [3])
    outputs = [crop, graph.Slice("x", "end", "start", [3], [-2]), graph.TopK("x", "k", outputs=2)[1]]
    outputs.append(graph.Resize(crop, "", "", [1, 1, 3, 4], mode="linear"))
    steps = [
        {"x": (1, 1, 3, 9), "start": [a], "end": [b], "k": [k]} for a, b, k in [(2, 4, 1), (-7, 99, 9), (-99, -1, 4)]
    ]
    model = graph.check(tmp_path, outputs, steps)
    with pytest.raises(camber.Error, match="k must be from 0 to 9, not 10"):
        model.run(graph.arrays(steps[0] | {"k": [10]}))
    with pytest.raises(camber.Error, match=r"Resize.*a resized axis"):
        model.run(graph.arrays(steps[0] | {"end": [2]}))


def test_lengths_that_disagree_fail_the_step(tmp_path):
    graph = Graph(x="8")
    total = graph.Add(graph.Compress("x", graph.Greater("x", 0.0)), graph.Compress("x", graph.Less("x", 0.0)))
    good = [[1, -2, 3, -4, 0, 0, 0, 0], [1, 2, 3, 4, 5, 6, 7, -8], [0] * 8]
    model = graph.check(tmp_path, total, [{"x": x} for x in good])
    with pytest.raises(camber.Error, match=r"Add.*must be equal"):
        model.run(graph.arrays({"x": [1, 2, 3, 4, 5, -6, -7, -8]}))


def test_sampling_at_keypoints(tmp_path):
    graph = Graph(scores="24x32", descriptors="1x20x6x8")
    places = graph.Cast(graph.Gather(above(graph, "scores", 2.0), [1, 0], axis=1), to=1)
    grid = graph.Reshape(graph.Sub(graph.Div(places, [16.0, 12.0]), 1.0), [1, 1, -1, 2])
    steps = [{"scores": normal(24, 32) + shift, "descriptors": (1, 20, 6, 8)} for shift in (0, 9, 1)]
    graph.check(tmp_path, graph.GridSample("descriptors", grid, align_corners=1), steps)
