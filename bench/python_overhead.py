#!/usr/bin/env python3
"""Time what the Python package adds to a step, in microseconds: the whole call, less the runtime's `step_seconds`.

A real model's step pushes the interpreter out of the processor's caches, so it costs more than a tiny one's.
"""

import argparse
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import measured
import numpy as np
from onnx import TensorProto, helper, save

import camber

ROOT = Path(__file__).resolve().parents[1]
LAYOUT = camber.NV12Layout.comma(1928, 1208)


def tiny_artifact(folder: Path) -> Path:
    x, y, total = (helper.make_tensor_value_info(name, TensorProto.FLOAT, [8]) for name in ("x", "y", "total"))
    graph = helper.make_graph([helper.make_node("Add", ["x", "y"], ["total"])], "sum", [x, y], [total])
    save(helper.make_model(graph, opset_imports=[helper.make_opsetid("", 20)]), folder / "sum.onnx")
    camber.compile(folder / "sum.onnx", folder / "sum.camber")
    return folder / "sum.camber"


def standin_artifact(folder: Path, name: str, width: float) -> Path:
    subprocess.run([sys.executable, ROOT / "tools/make_standins.py", folder, name, f"--width={width}"], check=True)
    camber.compile(folder / f"{name}.onnx", folder / f"{name}.camber", openpilot=True)
    return folder / f"{name}.camber"


def row_for(
    name: str, model: camber.Model | camber.Driving | camber.DriverMonitor, call: Callable[[], object], runs: int
) -> list[str]:
    steps, added = [], []
    for _ in range(runs):
        started = time.perf_counter()
        call()
        added.append(time.perf_counter() - started - model.step_seconds)
        steps.append(model.step_seconds)
    return [name, *(f"{statistics.median(each) * 1e6:.1f} µs" for each in (steps, added))]


def row_for_run(name: str, artifact: Path, runs: int) -> list[str]:
    model = camber.load(artifact)
    inputs = {name: np.ones(spec.shape, spec.dtype) for name, spec in model.inputs.items()}
    return row_for(name, model, lambda: model.run(inputs), runs)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=300)
    parser.add_argument("--width", type=float, default=1, help="of the stand-in models")
    measured.add_flags(parser)
    args = parser.parse_args()
    frame = np.random.default_rng(0).integers(0, 256, LAYOUT.size, np.uint8)
    matrices, times = (np.eye(3, dtype=np.float32),) * 2, np.array([0.3, 0.5], np.float32)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        road, cabin = (
            standin_artifact(folder, each, args.width) for each in ("driving_supercombo", "dmonitoring_model")
        )
        driving, monitor = camber.Driving(road, LAYOUT), camber.DriverMonitor(cabin, LAYOUT)
        rows = [
            row_for_run("`Model.run`, a tiny model", tiny_artifact(folder), args.runs),
            row_for_run("`Model.run`, `driving_supercombo`", road, args.runs),
            row_for("`Driving.step`", driving, lambda: driving.step(frame, frame), args.runs),
            row_for(
                "The same with `transforms` and `action_t`",
                driving,
                lambda: driving.step(frame, frame, transforms=matrices, action_t=times),
                args.runs,
            ),
            row_for("`DriverMonitor.step`", monitor, lambda: monitor.step(frame), args.runs),
        ]
    measured.publish(args, "python", measured.origin(args), measured.table(("Call", "Step", "Added"), rows))


if __name__ == "__main__":
    main()
