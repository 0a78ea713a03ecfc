#!/usr/bin/env python3
"""Step the whole driving pipeline at 20 Hz, beside a process that fills another core and churns the shared cache.

A step is both warps of 1928x1208 frames with a new calibration, the model, the parser and the action.
"""

import argparse
import json
import multiprocessing
import os
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from common import DRIVING, standin

import camber

STEPS, PERIOD = 1200, 0.05
LAYOUT = camber.NV12Layout.comma(1928, 1208)


def churn(core: int, parent: int) -> None:
    os.sched_setaffinity(0, {core})
    memory = np.ones(64 << 20, np.uint8)
    while os.getppid() == parent:
        memory += 1


@contextmanager
def busy_neighbour() -> Iterator[None]:
    core = max(os.sched_getaffinity(0))
    neighbour = multiprocessing.get_context("spawn").Process(target=churn, args=(core, os.getpid()))
    neighbour.start()
    try:
        yield
    finally:
        neighbour.terminate()
        neighbour.join()


def measure(model: Path, steps: int = STEPS, threads: int = 1) -> dict[str, float]:
    with tempfile.TemporaryDirectory() as folder:
        camber.compile(model, Path(folder, "driving.camber"), openpilot=True)
        driving = camber.Driving(Path(folder, "driving.camber"), LAYOUT, device="cpu", threads=threads)
    frames = np.random.default_rng(0).integers(0, 256, (4, 2, LAYOUT.size), np.uint8)
    times, missed = [], 0
    with busy_neighbour():
        cpu_start, due = time.process_time(), time.perf_counter()
        for number in range(steps):
            road, wide = frames[number % len(frames)]
            start = time.perf_counter()
            driving.step(road, wide, calib=(0, number * 1e-5, 0), speed=20)
            end = time.perf_counter()
            times.append(end - start)
            missed += end > due + PERIOD
            due = max(due + PERIOD, end)
            time.sleep(due - end)
        cpu_seconds = time.process_time() - cpu_start
    return {
        "steps": steps,
        "median_ms": float(np.median(times)) * 1e3,
        "p99_ms": float(np.percentile(times, 99, method="inverted_cdf")) * 1e3,
        "max_ms": max(times) * 1e3,
        "missed": missed,
        "cpu_over_steps": cpu_seconds / sum(times),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--steps", type=int, default=STEPS)
    parser.add_argument("--threads", type=int, default=1)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        print(json.dumps(measure(standin(Path(folder), DRIVING), arguments.steps, arguments.threads), indent=2))


if __name__ == "__main__":
    main()
