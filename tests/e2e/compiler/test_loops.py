"""Loop, Scan, If and the recurrent layers, where a step decides how often they run."""

import numpy as np
import pytest
from graphs import Graph, normal
from helpers import camber as program
from helpers import compile_model

import camber

COUNT, FLAG = (np.int64, ""), (np.bool_, "")


def test_a_loop_takes_the_trips_that_a_step_asks_for(tmp_path):
    body = Graph(i=COUNT, go=FLAG, a="2x6", b="2x6")
    at = body.Unsqueeze("i", [0])
    row = body.Slice("table", at, body.Add(at, [1]))
    mixed = body.Tanh(body.Add(body.MatMul("a", normal(6, 6)), body.Mul(body.Exp("x"), row)))
    graph = Graph(trips=COUNT, x="2x6", table="9x6")
    outputs = graph.Loop("trips", "", "x", graph.Neg("x"), outputs=4, body=body.body("go", "b", mixed, mixed, row))
    graph.check(tmp_path, outputs, [{"trips": trips, "x": (2, 6), "table": (9, 6)} for trips in (9, 1, 4)])


def test_a_loop_ends_on_its_condition_or_at_the_limit(tmp_path):
    body = Graph(i=COUNT, go=FLAG, value="1")
    half = body.Mul("value", 0.5)
    graph = Graph(x="1", least="1")
    more = body.Squeeze(body.GreaterOrEqual(half, "least"))
    outputs = graph.Loop("", graph.Squeeze(graph.Greater("x", 0.0)), "x", outputs=2, body=body.body(more, half, "i"))
    model = graph.check(tmp_path, outputs, [{"x": [100], "least": [least]} for least in (1, 200, 0.001)])
    assert [value.shape for value in model.run(graph.arrays({"x": [-1], "least": [0]})).values()] == [(1,), (0,)]
    with pytest.raises(camber.Error, match=r"Loop.*at most 65536"):
        model.run(graph.arrays({"x": [1], "least": [0]}))


def test_a_loop_collects_large_rows_of_a_size_that_no_trip_changes(tmp_path):
    body = Graph(i=COUNT, go=FLAG)
    picture = body.Resize(body.Gather("x", "i"), "", [1.0, 0.7, 0.7])
    graph = Graph(trips=COUNT, x="3x3x10..400x10..400")
    y = graph.Loop("trips", "", body=body.body("go", picture))
    graph.check(tmp_path, y, [{"trips": 2, "x": (3, 3, 10, 20)}, {"trips": 3, "x": (3, 3, 50, 40)}])


def test_a_long_loop_is_not_unrolled(tmp_path):
    body = Graph(i=COUNT, go=FLAG, value="1")
    value = "value"
    for _ in range(110):
        value = body.Add(value, 1.0)
    graph = Graph(x="1")
    y = graph.Loop(501, True, "x", body=body.body("go", value))
    assert graph.load(tmp_path, y).run(graph.arrays({"x": [0]}))[y].tolist() == [55110]


def test_loops_and_branches_nest(tmp_path):
    inner = Graph(j=COUNT, on=FLAG, total="3")
    summed = inner.body("on", inner.Add("total", inner.Gather("table", "j")))
    taken, other = Graph(), Graph()
    then = taken.body(taken.Loop("i", "", "value", body=summed))
    outer = Graph(i=COUNT, go=FLAG, value="3")
    is_odd = outer.Equal(outer.Mod("i", 2), 1)
    chosen = outer.If(is_odd, then_branch=then, else_branch=other.body(other.Mul("value", -0.5)))
    graph = Graph(trips=COUNT, x="3", table="4x3")
    y = graph.Loop("trips", "", "x", body=outer.body("go", chosen))
    model = graph.check(tmp_path, y, [{"trips": trips, "x": (3,), "table": (4, 3)} for trips in (5, 0, 2)])
    with pytest.raises(camber.Error, match=r"Gather.*from -4 to 3, not 4"):
        model.run(graph.arrays({"trips": 7, "x": (3,), "table": (4, 3)}))


def test_only_the_branch_that_is_taken_runs(tmp_path):
    heavy, light = Graph(), Graph()
    graph = Graph(flag=FLAG, x="1..64x64")
    then = heavy.body(heavy.MatMul(heavy.Reshape("x", [-1, 128]), normal(128, 128)))
    y = graph.If("flag", then_branch=then, else_branch=light.body(light.Slice("x", [0], [3], [1])))
    steps = [{"flag": flag, "x": (rows, 64)} for flag, rows in [(True, 64), (False, 7), (True, 2)]]
    model = graph.check(tmp_path, y, steps)
    with pytest.raises(camber.Error, match="Reshape"):
        model.run(graph.arrays({"flag": True, "x": (7, 64)}))
    compile_model(graph.model(y), tmp_path, "--shape", "x=1..64x64", "--dump", tmp_path / "dump")
    schedule = next((tmp_path / "dump").glob("*/schedule.txt")).read_text()
    first, last = (int(word) for word in schedule.split("\nlaunches ")[1].split()[0:3:2])
    assert any("matmul" in launch for launch in schedule.split("\nlaunch ")[1 + first : 2 + last])


def test_scan_over_a_free_length(tmp_path):
    body = Graph(state="1..3x4", item="1..3x4")
    state = body.Add(body.Mul("state", 0.5), "item")
    graph = Graph(first="1..3x4", x="1..3x1..50x4")
    options = {
        "scan_input_axes": [1],
        "scan_input_directions": [1],
        "scan_output_axes": [2],
        "scan_output_directions": [1],
    }
    outputs = graph.Scan("first", "x", outputs=2, num_scan_inputs=1, body=body.body(state, state), **options)
    graph.check(tmp_path, outputs, [{"first": (n, 4), "x": (n, length, 4)} for n, length in [(3, 50), (1, 1), (2, 9)]])


def test_recurrent_layers_over_a_free_length(tmp_path):
    graph = Graph(x="1..40x1..3x5", lengths=(np.int32, "1..3"))
    outputs = [
        *graph.LSTM(
            "x", normal(2, 24, 5), normal(2, 24, 6), "", "lengths", outputs=3, hidden_size=6, direction="bidirectional"
        ),
        *graph.GRU("x", normal(1, 18, 5), normal(1, 18, 6), outputs=2, hidden_size=6),
    ]
    steps = [
        {"x": (steps, len(lengths), 5), "lengths": lengths}
        for steps, lengths in [(40, [40, 3, 17]), (1, [1]), (6, [6, 5])]
    ]
    graph.check(tmp_path, outputs, steps, 1e-3)


def test_a_loop_collects_rows_whose_size_a_trip_decides(tmp_path):
    body = Graph(i=COUNT, go=FLAG)
    at = body.Unsqueeze("i", [0])
    crop = body.Slice("x", body.Gather("starts", at), body.Gather("ends", at), [1])
    graph = Graph(x="3x20", starts=(np.int64, "1..5"), ends=(np.int64, "1..5"))
    y = graph.Loop(graph.Squeeze(graph.Shape("starts")), "", body=body.body("go", crop))
    steps = [{"x": (3, 20), "starts": [3, 7, 1], "ends": np.add([3, 7, 1], width)} for width in (2, 11, 0, 1)]
    model = graph.check(tmp_path, y, steps)
    with pytest.raises(camber.Error, match=r"Loop.*the size that it had before, not 5"):
        model.run(graph.arrays({"x": (3, 20), "starts": [3, 7], "ends": [5, 12]}))


@pytest.mark.parametrize("initial", [0, 2])
def test_carried_values_grow_and_shrink(tmp_path, initial):
    body = Graph(i=COUNT, go=FLAG, found="3x1", left="1", copy="1")
    least = body.ReduceMin("left")
    column = body.Gather("x", body.Unsqueeze("i", [0]), axis=1)
    found = body.Concat("found", body.Compress(column, body.Greater(least, -1.0), axis=1), axis=1)
    left = body.Compress("left", body.Greater("left", least), axis=0)
    graph = Graph(trips=COUNT, x="3x9", scores="1..12")
    starts = (normal(3, initial), "scores", [1.0])
    outputs = graph.Loop("trips", "", *starts, outputs=4, body=body.body("go", found, left, "left", least))
    steps = [{"trips": trips, "x": (3, 9), "scores": (count,)} for trips, count in ((9, 12), (1, 1), (4, 7), (2, 5))]
    model = graph.check(tmp_path, outputs, steps)
    unchanged = model.run(graph.arrays({"trips": 0, "x": (3, 9), "scores": [4, 5]}))
    assert [unchanged[name].tolist() for name in outputs[:3]] == [starts[0].tolist(), [4, 5], [1]]


def test_a_decoder_attends_to_the_keys_that_it_has_gathered(tmp_path):
    body = Graph(i=COUNT, go=FLAG, query="1x64", keys="1x64")
    keys = body.Concat("keys", body.MatMul("query", normal(64, 64, fan_in=64)), axis=0)
    query = body.Tanh(body.MatMul(body.Softmax(body.MatMul("query", body.Transpose(keys))), keys))
    graph = Graph(trips=COUNT, x="1x64", past="0..5x64")
    outputs = graph.Loop("trips", "", "x", "past", outputs=3, body=body.body("go", query, keys, query))
    steps = [{"trips": trips, "x": (1, 64), "past": (past, 64)} for trips, past in ((30, 5), (1, 0), (7, 2))]
    graph.check(tmp_path, outputs, steps, 1e-3)


def test_carried_values_trade_shapes(tmp_path):
    body = Graph(i=COUNT, go=FLAG, a="1x1", b="1x1", total="1x1")
    graph = Graph(trips=COUNT, x="1..4x2..7", y="2x3")
    traded = body.body("go", body.Transpose("b"), "a", body.Add("total", "x"))
    outputs = graph.Loop("trips", "", "x", "y", [[1.0]], outputs=3, body=traded)
    shapes = [(4, 7), (1, 2), (3, 5), (4, 7), (2, 2)]
    graph.check(tmp_path, outputs, [{"trips": trips, "x": shape, "y": (2, 3)} for trips, shape in enumerate(shapes)])


def test_a_value_grows_in_an_inner_loop(tmp_path):
    inner = Graph(j=COUNT, on=FLAG, row="1")
    longer = inner.body("on", inner.Concat("row", "x", axis=0))
    outer = Graph(i=COUNT, go=FLAG, value="1")
    body = outer.body("go", outer.Add(outer.Loop("i", "", "value", body=longer), 1.0))
    graph = Graph(x="1", items="1..6")
    y = graph.Loop(graph.Squeeze(graph.Shape("items")), "", "x", body=body)
    graph.check(tmp_path, y, [{"x": (1,), "items": (count,)} for count in (6, 1, 3)])


def test_a_value_that_doubles_for_unknown_trips_is_refused(tmp_path):
    body = Graph(i=COUNT, go=FLAG, value="2")
    graph = Graph(trips=COUNT, x="2")
    y = graph.Loop("trips", "", "x", body=body.body("go", body.Concat("value", "value", axis=0)))
    (path := tmp_path / "model.onnx").write_bytes(graph.model(y).SerializeToString())
    assert "grows by more at each trip" in program("compile", path, "-o", tmp_path / "out", status=2).stderr
