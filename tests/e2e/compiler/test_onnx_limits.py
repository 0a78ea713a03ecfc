"""The stated limits: a model past one is refused in little memory, and large ones within them compile."""

import subprocess
import sys

import numpy as np
import onnx
import pytest
from helpers import PROGRAM, compile_model, make_model, run_artifact, save_model
from onnx.helper import make_node as node
from test_subgraphs import X, function


def field(number, payload):
    """One length-delimited protobuf field. The protobuf library itself refuses to nest deeply."""
    length, header = len(payload), bytes([number << 3 | 2])
    while length >= 128:
        length, header = length >> 7, header + bytes([length & 127 | 128])
    return header + bytes([length]) + payload


def with_graph(graph):
    return b"\x08\x0a" + field(7, graph) + field(8, b"\x10\x14")


def nested(depth):
    graph = b""
    for _ in range(depth):
        graph = field(1, field(4, b"If") + field(5, field(6, graph)))
    return with_graph(graph)


def calls(bodies):
    model = make_model([node("F0", ["x"], ["y"], domain="local")], {"x": X}, ["y"])
    model.functions.extend(function(f"F{i}", ["a"], nodes) for i, nodes in enumerate(bodies))
    return model.SerializeToString()


def twice(i):
    return [node(f"F{i}", ["a"], ["b"], domain="local"), node(f"F{i}", ["b"], ["out"], domain="local")]


def one_node(op, x, *weights, **attributes):
    named = {f"w{i}": weight for i, weight in enumerate(weights)}
    return make_model([node(op, ["x", *named], ["y"], **attributes)], {"x": x}, ["y"], named).SerializeToString()


CELL = np.ones((1, 1, 1), np.float32)
TOO_MUCH = {
    "nodes": (lambda: with_graph(field(1, field(4, b"Relu")) * 2_000_000), "limit of 250000 nodes"),
    "attributes": (lambda: with_graph(field(1, field(5, b"") * 3_000_000)), "limit of 500000 attributes"),
    "nesting": (lambda: nested(5000), "limit of 32"),
    "recursion": (lambda: calls([twice(0)]), "limit of 32"),
    "doubling": (lambda: calls([*map(twice, range(1, 30)), [node("Neg", ["a"], ["out"])]]), "limit of 250000 nodes"),
    "unrolling": (lambda: one_node("SplitToSequence", ("f4", [10**6])), "limit of 50000 nodes"),
    "recurrence": (lambda: one_node("RNN", ("f4", [10**6, 1, 1]), CELL, CELL), "limit of 65536"),
    "rank": (lambda: one_node("Relu", ("f4", [1] * 17)), "limit of 16"),
    "bytes": (lambda: one_node("Expand", X, [2**31, 2, 3]), "limit of 8 GiB"),
    "overflow": (lambda: one_node("Expand", X, [2**62, 2**62, 2, 3]), "too large"),
}

# A child inherits the peak of the process that forks it, so a small one must stand between.
MEASURE = """
import resource, subprocess, sys
status = subprocess.run(sys.argv[1:]).returncode
print(status, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""


@pytest.mark.parametrize("name", TOO_MUCH)
def test_past_a_limit(name, tmp_path):
    make, words = TOO_MUCH[name]
    (tmp_path / "m.onnx").write_bytes(make())
    command = [sys.executable, "-c", MEASURE, PROGRAM, "compile", "m.onnx", "-o", "m.camber"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True)
    status, peak_kib = map(int, done.stdout.split())
    assert (status, words in done.stderr) == (2, True), done.stderr
    assert peak_kib * 1024 < 200e6


def test_a_chain_longer_than_the_call_stack(tmp_path):
    nodes = [node("Neg", [f"t{i}"], [f"t{i + 1}"]) for i in range(30_001)]
    model = make_model(nodes[::-1], {"t0": X}, ["t30001"])
    assert np.array_equal(run_artifact(compile_model(model, tmp_path), {"t0": X})["t30001"], -X)


@pytest.mark.slow
def test_external_data_over_two_gigabytes(tmp_path):
    rows, width = 2**19 + 2**16, 1024
    table = np.memmap(tmp_path / "m.data", np.float32, "w+", shape=(rows, width))
    table[-1] = np.arange(width)
    table.flush()
    model = make_model([node("Gather", ["table", "row"], ["y"])], {"row": ("i8", [2])}, ["y"])
    weight = model.graph.initializer.add(name="table", data_type=onnx.TensorProto.FLOAT, dims=[rows, width])
    weight.data_location = onnx.TensorProto.EXTERNAL
    weight.external_data.add(key="location", value="m.data")
    artifact = compile_model(save_model(model, tmp_path / "m.onnx"), tmp_path)
    y = run_artifact(artifact, {"row": np.array([rows - 1, 0])})["y"]
    artifact.unlink()
    assert np.array_equal(y, table[[-1, 0]])
