#!/usr/bin/env python3
"""Time ONNX files in tinygrad, on the device that DEV names, and print the medians in microseconds as JSON.

A step is one call of the captured model, with its inputs already on the device, and the wait for it to end.
"""

import json
import statistics
import sys
import time

import numpy as np
from tinygrad import Device, Tensor, TinyJit
from tinygrad.nn.onnx import OnnxRunner

WARM_STEPS, STEPS = 20, 200


def median_us(path: str) -> float:
    runner, rng = OnnxRunner(path), np.random.default_rng(0)
    inputs = {
        name: Tensor(rng.uniform(0, 2, spec.shape).astype(np.float32)).cast(spec.dtype).contiguous().realize()
        for name, spec in runner.graph_inputs.items()
    }
    step = TinyJit(lambda **feeds: next(iter(runner(feeds).values())).cast("float32").realize(), prune=True)
    times = []
    for _ in range(WARM_STEPS + STEPS):
        start = time.perf_counter()
        step(**inputs)
        Device.default.synchronize()
        times.append(time.perf_counter() - start)
    return statistics.median(times[WARM_STEPS:]) * 1e6


if __name__ == "__main__":
    print(json.dumps({path: median_us(path) for path in sys.argv[1:]}))
