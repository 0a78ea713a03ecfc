#!/usr/bin/env python3
"""Time camber beside ONNX Runtime and OpenVINO on the stand-ins, or on the ONNX files given.

The engines take turns, a short burst each, for several rounds, so that a drift of the machine touches them all alike.
A step is timed from host inputs to host outputs. The peers compute in float32, from both the float16 and the float32
file where there are two.
"""

import argparse
import functools
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime

ROOT = Path(__file__).resolve().parents[1]
PROGRAM = Path(os.environ.get("CAMBER_PROGRAM", ROOT / "build" / "camber"))
STANDINS = ("driving_supercombo", "dmonitoring_model")
STEPS_PER_BURST = 15
DTYPES = {"tensor(float)": "float32", "tensor(float16)": "float16", "tensor(uint8)": "uint8"}

Feeds = dict[str, np.ndarray]
Burst = Callable[[], float]  # runs a few steps, and gives their median in milliseconds


def camber(*arguments: object, cache: Path) -> str:
    command = [str(word) for word in (PROGRAM, *arguments)]
    done = subprocess.run(command, capture_output=True, text=True, env=os.environ | {"CAMBER_CACHE_DIR": str(cache)})
    if done.returncode != 0:
        sys.exit(done.stderr)
    return done.stdout


def timed_burst(step: Callable[[], object]) -> float:
    step()  # another engine has just had the caches
    times = []
    for _ in range(STEPS_PER_BURST):
        start = time.perf_counter()
        step()
        times.append(time.perf_counter() - start)
    time.sleep(0.1)  # a peer's idle workers spin for a while, on the cores that the next engine needs
    return statistics.median(times) * 1e3


def random_feeds(session: onnxruntime.InferenceSession) -> Feeds:
    rng = np.random.default_rng(0)
    feeds = {}
    for port in session.get_inputs():
        shape = [size if isinstance(size, int) else 1 for size in port.shape]
        dtype = np.dtype(DTYPES[port.type])
        feeds[port.name] = (rng.integers(0, 256, shape) if dtype.kind == "u" else rng.standard_normal(shape)).astype(
            dtype
        )
    return feeds


def peer_steps(model: Path, threads: int, with_openvino: bool) -> dict[str, Callable[[], object]]:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    options.log_severity_level = 3
    session = onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])
    feeds = random_feeds(session)
    steps: dict[str, Callable[[], object]] = {f"ONNX Runtime, {model.name}": lambda: session.run(None, feeds)}
    if with_openvino:
        import openvino

        core = openvino.Core()
        network = core.read_model(model)
        network.reshape({name: list(array.shape) for name, array in feeds.items()})
        settings = {"INFERENCE_NUM_THREADS": threads, "INFERENCE_PRECISION_HINT": "f32", "PERFORMANCE_HINT": "LATENCY"}
        request = core.compile_model(network, "CPU", settings).create_infer_request()
        steps[f"OpenVINO, {model.name}"] = lambda: request.infer(feeds, share_inputs=True, share_outputs=True)
    return steps


def compare(model: Path, folder: Path, arguments: argparse.Namespace) -> None:
    artifact, cache = folder / f"{model.stem}.camber", folder / f"{model.stem}.cache"
    start = time.perf_counter()
    camber(
        "compile", model, "-o", artifact, "--target", arguments.target, "--precision", arguments.precision, cache=cache
    )
    print(f"\n{model.stem}: cold compile {time.perf_counter() - start:.1f} s")
    for threads in arguments.threads:
        compare_steps(model, artifact, threads, arguments)


def compare_steps(model: Path, artifact: Path, threads: int, arguments: argparse.Namespace) -> None:
    reports: list[dict[str, Any]] = []

    def camber_burst() -> float:
        flags = ("--runs", STEPS_PER_BURST, "--threads", threads, "--json")
        reports.append(json.loads(camber("bench", artifact, *flags, cache=artifact.parent)))
        return float(reports[-1]["median_ms"])

    bursts: dict[str, Burst] = {"camber": camber_burst}
    for file in filter(Path.exists, (model, model.with_suffix(".fp32.onnx"))):
        steps = peer_steps(file, threads, not arguments.no_openvino)
        bursts |= {name: functools.partial(timed_burst, step) for name, step in steps.items()}
    rounds = [{name: burst() for name, burst in bursts.items()} for _ in range(arguments.rounds)]
    medians = {name: statistics.median(times[name] for times in rounds) for name in bursts}

    load_ms = statistics.median(report["load_ms"] for report in reports)
    peak_mib = max(report["peak_rss_mib"] for report in reports)
    print(f"  {threads} thread(s): load {load_ms:.1f} ms, peak memory {peak_mib:.1f} MiB")
    for name, milliseconds in medians.items():
        print(f"    {name:<48}{milliseconds:8.2f} ms")
    ours = medians.pop("camber")
    print(f"    camber is {min(medians.values()) / ours:.2f} times as fast as the fastest peer", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("models", nargs="*", type=Path)
    parser.add_argument("--target", default="host")
    parser.add_argument("--precision", default="exact")
    parser.add_argument("--threads", type=int, nargs="+", default=[1, 2])
    parser.add_argument("--rounds", type=int, default=7)
    parser.add_argument("--no-openvino", action="store_true")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        if not arguments.models:
            subprocess.run([sys.executable, ROOT / "tools" / "make_standins.py", folder, *STANDINS], check=True)
        print(camber("devices", cache=folder), end="")
        for model in arguments.models or [folder / f"{standin}.onnx" for standin in STANDINS]:
            compare(model, folder, arguments)


if __name__ == "__main__":
    main()
