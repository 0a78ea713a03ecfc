"""Every case of operator_cases.py through compiled code. Those of one opset share a model, since each runs clang."""

import functools
import re

import pytest
from helpers import ROOT, assert_matches, compile_model, make_model, oracle, run_artifact, run_oracle
from onnx import helper
from operator_cases import CASES, Known


def outputs_of(name):
    return [f"{name}.y{i}" for i in range(CASES[name].outputs)]


def model_of(names):
    """The named cases side by side in one model, and its inputs."""
    nodes, inputs, weights = [], {}, {}
    for name in names:
        case = CASES[name]
        arguments = ["" if x is None else f"{name}.x{i}" for i, x in enumerate(case.inputs)]
        for argument, x in zip(arguments, case.inputs, strict=True):
            if isinstance(x, Known):
                weights[argument] = x.array
            elif x is not None:
                inputs[argument] = x
        nodes.append(helper.make_node(case.op, arguments, outputs_of(name), name, **case.attributes))
    outputs = [output for name in names for output in outputs_of(name)]
    return make_model(nodes, inputs, outputs, weights, CASES[names[0]].opset), inputs


@pytest.fixture(scope="module")
def results_at(tmp_path_factory):
    @functools.cache
    def run(opset):
        model, inputs = model_of([name for name, case in CASES.items() if case.opset == opset])
        return run_artifact(compile_model(model, tmp_path_factory.mktemp("operators")), inputs)

    return run


@pytest.mark.parametrize("name", CASES)
def test_operator(name, results_at):
    case = CASES[name]
    if case.expect is None:
        model, inputs = model_of([name])
        expected = run_oracle(oracle(model, quantised=name.startswith("quantised")), inputs)
    else:
        expected = {outputs_of(name)[0]: case.expect}
    results = results_at(case.opset)
    assert_matches({output: results[output] for output in outputs_of(name)}, expected, 1e-5)


def test_every_documented_operator_has_a_case():
    """Those with subgraphs have theirs in test_subgraphs.py, and those of sequences in test_sequences.py."""
    section = (ROOT / "docs" / "reference" / "operators.md").read_text()
    section = re.sub(r"\| Sequences and optionals .*", "", section)
    assert set(re.findall(r"`(\w+)`", section)) == {case.op for case in CASES.values()} | {"If", "Loop", "Scan"}
