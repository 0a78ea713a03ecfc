#!/usr/bin/env python3
"""Time what the Python package adds to a call, in microseconds.

Each call is interleaved with the same work done by the C API, through ctypes with its arguments ready made. The
difference is the package's: checking arguments, releasing the GIL, and making the results' arrays.
"""

import argparse
import ctypes
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
from onnx import TensorProto, helper, save

import camber

ROOT = Path(__file__).resolve().parents[1]
LIBRARY = ctypes.CDLL(str(ROOT / "build" / "lib" / "libcamber_runtime.so"))
LAYOUT = camber.NV12Layout.comma(1928, 1208)
FRAME = np.random.default_rng(0).integers(0, 256, LAYOUT.size, np.uint8)

Calls = tuple[Callable[[], object], Callable[[], int]]


def words(*values: int) -> ctypes.Array[ctypes.c_int64]:
    """A struct of camber.h whose fields each take eight bytes."""
    return (ctypes.c_int64 * len(values))(*values)


def created(function: str, path: Path, *arguments: object) -> ctypes.c_void_p:
    handle = ctypes.c_void_p()
    if LIBRARY[function](bytes(path), *arguments, ctypes.byref(handle)) != 0:
        sys.exit(f"{function} failed")
    return handle


def model_calls(folder: Path) -> Calls:
    x, y, total = (helper.make_tensor_value_info(name, TensorProto.FLOAT, [8]) for name in ("x", "y", "total"))
    graph = helper.make_graph([helper.make_node("Add", ["x", "y"], ["total"])], "sum", [x, y], [total])
    save(helper.make_model(graph, opset_imports=[helper.make_opsetid("", 20)]), folder / "sum.onnx")
    camber.compile(folder / "sum.onnx", folder / "sum.camber")
    model, session = camber.load(folder / "sum.camber"), created("camber_session_create", folder / "sum.camber", None)
    arrays = np.zeros((3, 8), np.float32)
    inputs = {"x": arrays[0], "y": arrays[1]}
    first, second, result = ((row.ctypes.data, row.nbytes, 0) for row in arrays)
    arguments = session, words(*first, *second), ctypes.c_size_t(2), words(*result), ctypes.c_size_t(1)
    return lambda: model.run(inputs), lambda: int(LIBRARY.camber_session_step(*arguments))


def pipeline_calls(folder: Path, name: str, width: float) -> Calls:
    subprocess.run([sys.executable, ROOT / "tools/make_standins.py", folder, name, f"--width={width}"], check=True)
    artifact = folder / f"{name}.camber"
    camber.compile(folder / f"{name}.onnx", artifact, openpilot=True)
    layout = words(LAYOUT.width, LAYOUT.height, LAYOUT.stride, LAYOUT.uv_offset)
    frame = FRAME.ctypes.data, FRAME.size
    if name == "dmonitoring_model":
        monitor = camber.DriverMonitor(artifact, LAYOUT)
        arguments = created("camber_monitor_create", artifact, layout, None, None), words(40, *frame, 0, 0)
        return lambda: monitor.step(FRAME), lambda: int(LIBRARY.camber_monitor_step(*arguments))
    driving = camber.Driving(artifact, LAYOUT)
    inputs = words(120, *frame, *frame, 0, 0, 0, 0, 0, 0, 0, -1, 0, 0)
    arguments = created("camber_driving_create", artifact, layout, None, None), inputs
    return lambda: driving.step(FRAME, FRAME), lambda: int(LIBRARY.camber_driving_step(*arguments))


def microseconds(call: Callable[[], object]) -> float:
    started = time.perf_counter_ns()
    call()
    return (time.perf_counter_ns() - started) / 1e3


def report(name: str, calls: Calls, runs: int) -> None:
    in_python, in_c = calls
    if in_c() != 0:
        sys.exit(f"{name} failed in C")
    pairs = [(microseconds(in_python), microseconds(in_c)) for _ in range(runs)]
    python, c = (statistics.median(times) for times in zip(*pairs, strict=True))
    print(f"{name:<20}{python:>10.1f}{c:>10.1f}{statistics.median(a - b for a, b in pairs):>10.1f}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=1000)
    parser.add_argument("--width", type=float, default=0.25, help="of the stand-in models")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        print(f"{'median us':<20}{'Python':>10}{'C':>10}{'added':>10}")
        report("Model.run", model_calls(Path(folder)), args.runs)
        for name, model in (("Driving.step", "driving_supercombo"), ("DriverMonitor.step", "dmonitoring_model")):
            report(name, pipeline_calls(Path(folder), model, args.width), args.runs)


if __name__ == "__main__":
    main()
