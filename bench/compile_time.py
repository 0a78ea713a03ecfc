#!/usr/bin/env python3
"""The processor time that compiling takes, with an empty kernel cache, for residual networks of several depths."""

import argparse
import os
import resource
import subprocess
import tempfile
from pathlib import Path

import measured
import numpy as np
import onnx
from onnx import helper, numpy_helper

PROGRAM = Path(__file__).resolve().parents[1] / "build" / "camber"


def network(node_count: int) -> onnx.ModelProto:
    """Blocks of Conv, Relu and Add, each with its own weights."""
    rng = np.random.default_rng(0)
    nodes, weights = [], []
    blocks = node_count // 3
    for i in range(blocks):
        weights.append(numpy_helper.from_array(rng.standard_normal((8, 8, 3, 3), np.float32), f"w{i}"))
        nodes.append(helper.make_node("Conv", [f"x{i}", f"w{i}"], [f"c{i}"], pads=[1] * 4))
        nodes.append(helper.make_node("Relu", [f"c{i}"], [f"r{i}"]))
        nodes.append(helper.make_node("Add", [f"r{i}", f"x{i}"], [f"x{i + 1}"]))
    x, y = (helper.make_tensor_value_info(f"x{i}", onnx.TensorProto.FLOAT, [1, 8, 8, 8]) for i in (0, blocks))
    graph = helper.make_graph(nodes, "network", [x], [y], weights)
    return helper.make_model(graph, opset_imports=[helper.make_opsetid("", 20)])


def seconds_in_children() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("nodes", nargs="*", type=int, default=[3_000, 30_000])
    measured.add_flags(parser)
    arguments = parser.parse_args()
    rows = []
    for count in arguments.nodes:
        with tempfile.TemporaryDirectory() as folder:
            model = Path(folder, "model.onnx")
            onnx.save(network(count), model)
            command = [str(PROGRAM), "compile", str(model), "-o", str(model.with_suffix(".camber"))]
            start = seconds_in_children()
            subprocess.run(command, env=os.environ | {"CAMBER_CACHE_DIR": folder}, check=True)
            rows.append([count, f"{seconds_in_children() - start:.2f}"])
    measured.publish(arguments, "compile_time", measured.origin(arguments), measured.table(("Nodes", "Seconds"), rows))


if __name__ == "__main__":
    main()
