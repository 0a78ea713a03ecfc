#!/usr/bin/env python3
"""Time one artifact of free sizes beside artifacts that are fixed at each size, and beside ONNX Runtime.

    run_time_sizes.py MODEL.onnx --shape x=1..8x3x48x32..2048 --at 1x3x48x64 --at 8x3x48x320 [--and MODEL.onnx ...]

Every input that --shape names takes the size of an --at. The engines take turns on one thread, and each figure is a
median. Compile times start from an empty kernel cache. --write-docs and --machine go after the last model.
"""

import argparse
import itertools
import os
import statistics
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import measured
import numpy as np

import camber

os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # or the import alone starts reporting to Microsoft
import onnxruntime

Arrays = dict[str, np.ndarray]


def compiled(model: Path, shapes: dict[str, str]) -> tuple[camber.Model, float]:
    with tempfile.TemporaryDirectory() as folder:
        os.environ["CAMBER_CACHE_DIR"] = folder
        start = time.perf_counter()
        camber.compile(model, Path(folder) / "model.camber", shapes=shapes)
        seconds = time.perf_counter() - start
        return camber.load(Path(folder) / "model.camber", device="cpu"), seconds


def peer(model: Path) -> onnxruntime.InferenceSession:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.log_severity_level = 3
    return onnxruntime.InferenceSession(str(model), options, providers=["CPUExecutionProvider"])


def inputs_at(session: onnxruntime.InferenceSession, size: str) -> Arrays:
    """Floats lie between 0 and 1, as a picture's do. Integers are 1, which suits a token and a mask."""
    shape = [int(length) for length in size.split("x")]
    rng = np.random.default_rng(0)
    return {
        port.name: rng.random(shape, np.float32) if port.type == "tensor(float)" else np.ones(shape, np.int64)
        for port in session.get_inputs()
    }


def median_milliseconds(engines: list[Callable[[], Any]], seconds: float) -> list[float]:
    times: list[list[float]] = [[] for _ in engines]
    end = time.perf_counter() + seconds
    while len(times[0]) < 3 or time.perf_counter() < end:
        for engine, taken in zip(engines, times, strict=True):
            start = time.perf_counter()
            engine()
            taken.append(time.perf_counter() - start)
    return [1e3 * statistics.median(taken) for taken in times]


def worst_error(actual: Arrays, expected: list[np.ndarray]) -> float:
    pairs = list(zip(actual.values(), expected, strict=True))
    if any(own.shape != other.shape for own, other in pairs):
        return float("inf")
    return max(float((np.abs(own - other) / (1 + np.abs(other))).max(initial=0)) for own, other in pairs)


def row_at(size: str, free: camber.Model, free_seconds: float, options: argparse.Namespace) -> list[str]:
    session = peer(options.model)
    inputs = inputs_at(session, size)
    fixed, fixed_seconds = compiled(options.model, dict.fromkeys(inputs, size))
    error = worst_error(free.run(inputs), session.run(None, inputs))
    engines = [lambda: free.run(inputs), lambda: fixed.run(inputs), lambda: session.run(None, inputs)]
    own, at_fixed, at_peer = median_milliseconds(engines, options.seconds)
    ratios = [f"{at_fixed / own:.2f}x", f"{at_peer / own:.2f}x", f"{free_seconds / fixed_seconds:.1f}x"]
    return [size, f"{own:.3g}", *ratios, f"{error:.0e}"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("model", type=Path)
    parser.add_argument("--shape", action="append", required=True, metavar="INPUT=SIZES")
    parser.add_argument("--at", action="append", required=True, metavar="SIZES")
    parser.add_argument("--seconds", type=float, default=2, help="for each size")
    measured.add_flags(parser)
    groups = itertools.groupby(sys.argv[1:], "--and".__eq__)
    models = [parser.parse_args(list(words)) for is_break, words in groups if not is_break] or [parser.parse_args([])]
    rows = []
    for options in models:
        shapes = dict(shape.rsplit("=", 1) for shape in options.shape)
        free, seconds = compiled(options.model, shapes)
        name = f"`{options.model.stem}`, {' and '.join(dict.fromkeys(shapes.values()))}"
        for number, size in enumerate(options.at):
            rows.append(["" if number else name, *row_at(size, free, seconds, options)])
    speeds = ("Speed against fixed", "Speed against ONNX Runtime")
    heads = ("Model and bounds", "Size", "ms a step", *speeds, "Compile time against fixed", "Error")
    measured.publish(models[-1], "free_sizes", measured.origin(models[-1]), measured.table(heads, rows))


if __name__ == "__main__":
    main()
