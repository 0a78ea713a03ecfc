"""Sequences and optionals, which the importer resolves into their tensors."""

import numpy as np
import pytest
from helpers import assert_matches, compile_model, make_model, oracle, run_artifact, run_oracle
from onnx import parser

X = np.arange(35, dtype=np.float32).reshape(5, 7) ** 2
CONSTANTS = "int64 zero = {0}, int64 one = {1}, int64 three = {3}, int64 back = {-1}, int64[3] sizes = {2, 0, 3}"


def model_of(outputs, nodes):
    model = parser.parse_model(f"""<ir_version: 10, opset_import: ["": 18]>
        test (float[5, 7] x, bool c, int64 i) => (float y) <{CONSTANTS}> {{ {nodes} }}""")
    model.graph.ClearField("output")
    model.graph.output.extend(make_model([], {}, outputs.split()).graph.output)
    return model


def test_chunks_read_at_constant_places(tmp_path):
    nodes = """two = Constant<value_int = 2>()  row = Constant<value = float[4] {1, 2, 4, 8}>()
        parts = SplitToSequence(row, two)  a = SequenceAt(parts, one)  b = SequenceAt(parts, zero)  y = Sub(a, b)"""
    given = {"x": X, "c": np.array(True), "i": np.array(0)}
    assert run_artifact(compile_model(model_of("y", nodes), tmp_path), given)["y"].tolist() == [3, 6]


def test_every_operator_and_control_flow(tmp_path):
    model = model_of(
        "short joined count row stacked looped mapped chosen held has lacks",
        """
        chunks = SplitToSequence<axis = -1>(x, three)
        short = SequenceAt(chunks, back)
        uneven = SplitToSequence(x, sizes)
        longer = SequenceInsert(uneven, x, back)
        shorter = SequenceErase(longer, zero)
        same = Identity(shorter)
        joined = ConcatFromSequence<axis = 0>(same)
        count = SequenceLength(longer)

        rows = SplitToSequence<keepdims = 0>(x)
        row = SequenceAt(rows, i)
        fewer = SequenceErase(rows)
        stacked = ConcatFromSequence<axis = -1, new_axis = 1>(fewer)

        none = SequenceEmpty()
        grown = Loop(three, "", none) <body = body (int64 n, bool go, seq(float[7]) list)
                                            => (bool on, seq(float[7]) more) {
            on = Identity(go)
            picked = SequenceAt(rows, n)
            more = SequenceInsert(list, picked, zero)
        }>
        looped = ConcatFromSequence<axis = 0>(grown)

        sums = SequenceMap(grown, row) <body = add (float[7] a, float[7] b) => (float[7] sum) { sum = Add(a, b) }>
        mapped = ConcatFromSequence<axis = 0>(sums)

        either = If(c) <then_branch = yes () => (seq(float[7]) kept) { kept = Identity(sums) },
                        else_branch = no () => (seq(float[7]) made) { made = SequenceConstruct(row, row, row) }>
        chosen = SequenceAt(either, one)

        some = Optional(chunks)
        inside = OptionalGetElement(some)
        held = SequenceAt(inside, one)
        has = OptionalHasElement(some)
        lacks = OptionalHasElement()
        """,
    )
    artifact, session = compile_model(model, tmp_path), oracle(model)
    for condition, place in ((True, 2), (False, -1)):
        given = {"x": X, "c": np.array(condition), "i": np.array(place)}
        assert_matches(run_artifact(artifact, given), run_oracle(session, given))


@pytest.mark.parametrize(
    ("nodes", "words"),
    [
        ("y = SequenceAt(s, three)", "a sequence of 3 has no position 3"),
        ("y = SequenceAt(s, i)", "--bind i=VALUE"),
        ("y = Relu(s)", "input 0, 's', must be a tensor"),
        ("y = SequenceLength(x)", "expected a sequence"),
        ("y = Identity(s)", "not supported as an output"),
        ("o = Optional()  y = OptionalGetElement(o)", "the optional is empty"),
        (
            """t = If(c) <then_branch = yes () => (seq(float[]) a) { a = Identity(s) },
                          else_branch = no () => (seq(float[]) b) { b = SequenceErase(s) }>  y = SequenceLength(t)""",
            "their sequences differ in length",
        ),
    ],
)
def test_refusals(nodes, words, refusal):
    assert words in refusal(model_of("y", f"s = SplitToSequence(x, sizes)  {nodes}"))
