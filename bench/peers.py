#!/usr/bin/env python3
"""Time camber beside ONNX Runtime and OpenVINO on the stand-ins, or on the ONNX files given.

The engines take turns, a short burst each, for several rounds, so that a drift of the machine touches them all alike.
Each is called from Python, and a step is timed from host inputs to host outputs. The peers compute in float32, from
both the float16 and the float32 file where there are two. With `--bfloat16`, OpenVINO computes in that.
"""

import argparse
import json
import os
import statistics
import tempfile
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import measured
import numpy as np

os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # or the import alone starts reporting to Microsoft
import onnxruntime
from common import DRIVING, MONITORING, PEERS, standin

import camber

FEWEST_STEPS, BURST_SECONDS = 3, 0.08
ONNX_TYPES = {"float": "float32", "double": "float64"}  # the rest have NumPy's names

Feeds = dict[str, np.ndarray]
Step = Callable[[], object]


@dataclass(frozen=True)
class Work:
    """A model, with what `camber compile` would be told of its inputs. Sizes that are still free are 1."""

    model: Path
    shapes: dict[str, list[int]] = field(default_factory=dict)
    bind: dict[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class Method:
    rounds: int = 9
    target: str = "host"
    peers: Sequence[str] = PEERS
    openvino_type: str = "f32"


def feeds_for(work: Work, session: onnxruntime.InferenceSession) -> Feeds:
    rng = np.random.default_rng(0)
    feeds = {}
    for port in session.get_inputs():
        element = port.type.removeprefix("tensor(").removesuffix(")")
        dtype = np.dtype(ONNX_TYPES.get(element, element))
        shape = work.shapes.get(port.name, [size if isinstance(size, int) else 1 for size in port.shape])
        if port.name in work.bind:
            feeds[port.name] = np.array(work.bind[port.name], dtype)
        elif dtype.kind == "f":
            feeds[port.name] = rng.standard_normal(shape).astype(dtype)
        else:
            feeds[port.name] = rng.integers(0, 256 if dtype == np.uint8 else 2, shape).astype(dtype)
    return feeds


def onnxruntime_step(work: Work, file: Path, threads: int) -> tuple[Step, Feeds]:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    options.log_severity_level = 3
    session = onnxruntime.InferenceSession(file, options, providers=["CPUExecutionProvider"])
    feeds = feeds_for(work, session)
    return lambda: session.run(None, feeds), feeds


def openvino_step(file: Path, feeds: Feeds, threads: int, element: str) -> Step | None:
    """Nothing if OpenVINO cannot run the model, which it then says."""
    import openvino

    core = openvino.Core()
    settings = {"INFERENCE_NUM_THREADS": threads, "INFERENCE_PRECISION_HINT": element, "PERFORMANCE_HINT": "LATENCY"}
    try:
        network = core.read_model(file)
        network.reshape({name: list(array.shape) for name, array in feeds.items()})
        request = core.compile_model(network, "CPU", settings).create_infer_request()
        request.infer(feeds)
    except RuntimeError as error:
        print(f"OpenVINO cannot run {file.name}: {str(error).strip().splitlines()[-1]}", flush=True)
        return None
    return lambda: request.infer(feeds, share_inputs=True, share_outputs=True)


def camber_step(work: Work, feeds: Feeds, threads: int, target: str, precision: str) -> Step:
    shapes = {name: array.shape for name, array in feeds.items() if name not in work.bind and array.ndim > 0}
    with tempfile.TemporaryDirectory() as folder:
        camber.compile(work.model, Path(folder, "model.camber"), target, precision, shapes, work.bind)
        model = camber.load(Path(folder, "model.camber"), device="cpu", threads=threads)
    inputs = {name: feeds[name].astype(spec.dtype) for name, spec in model.inputs.items()}
    outputs = {name: np.empty(spec.shape, spec.dtype) for name, spec in model.outputs.items()}
    return lambda: model.run(inputs, outputs)


def timed_burst(step: Step, threads: int) -> float:
    """The median of a few steps, in milliseconds."""
    step()  # another engine has just had the caches
    times: list[float] = []
    end = time.perf_counter() + BURST_SECONDS
    while len(times) < FEWEST_STEPS or time.perf_counter() < end:
        start = time.perf_counter()
        step()
        times.append(time.perf_counter() - start)
    if threads > 1:
        time.sleep(0.1)  # a peer's idle workers spin for a while, on the cores that the next engine needs
    return statistics.median(times) * 1e3


def compare(work: Work, threads: int, precisions: Sequence[str], method: Method) -> dict[str, float]:
    """Milliseconds a step, for each of camber's precisions and for each peer on its better file."""
    steps: list[tuple[str, Step]] = []
    for file in filter(Path.exists, (work.model.with_suffix(".fp32.onnx"), work.model)):
        step, feeds = onnxruntime_step(work, file, threads)
        steps.append(("ONNX Runtime", step))
        if "OpenVINO" in method.peers and (other := openvino_step(file, feeds, threads, method.openvino_type)):
            steps.append(("OpenVINO", other))
    steps += [(precision, camber_step(work, feeds, threads, method.target, precision)) for precision in precisions]

    rounds = [[timed_burst(step, threads) for _, step in steps] for _ in range(method.rounds)]
    medians = [(name, statistics.median(times[number] for times in rounds)) for number, (name, _) in enumerate(steps)]
    return {name: min(median for other, median in medians if other == name) for name, _ in medians}


def assignment(text: str) -> tuple[str, str]:
    name, _, value = text.rpartition("=")
    if not name:
        raise argparse.ArgumentTypeError(f"{text!r} is not INPUT=VALUE")
    return name, value


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("models", nargs="*", type=Path)
    parser.add_argument("--shape", type=assignment, action="append", default=[], metavar="INPUT=1x3x224x224")
    parser.add_argument("--bind", type=assignment, action="append", default=[], metavar="INPUT=JSON")
    parser.add_argument("--target", default=Method.target)
    parser.add_argument("--precision", default="exact")
    parser.add_argument("--threads", type=int, nargs="+", default=[1, 2])
    parser.add_argument("--rounds", type=int, default=Method.rounds)
    parser.add_argument("--no-openvino", action="store_true")
    parser.add_argument("--bfloat16", action="store_true")
    measured.add_flags(parser)
    arguments = parser.parse_args()
    shapes = {name: [int(size) for size in value.split("x")] for name, value in arguments.shape}
    bind = {name: json.loads(value) for name, value in arguments.bind}
    method = Method(
        arguments.rounds,
        arguments.target,
        PEERS[:1] if arguments.no_openvino else PEERS,
        "bf16" if arguments.bfloat16 else "f32",
    )

    rows = []
    with tempfile.TemporaryDirectory() as folder:
        for model in arguments.models or [standin(Path(folder), name) for name in (DRIVING, MONITORING)]:
            rows.append([f"`{model.stem}`"])
            for threads in arguments.threads:
                times = compare(Work(model, shapes, bind), threads, [arguments.precision], method)
                ours = times.pop(arguments.precision)
                theirs = ", ".join(f"{peer} {milliseconds:.3f}" for peer, milliseconds in times.items())
                ratio = min(times.values()) / ours
                print(f"{model.stem}, {threads} thread(s): {ours:.3f} ms, {theirs}: {ratio:.2f}x", flush=True)
                rows[-1].append(f"{ours:.3g} ms, {ratio:.2f}x")
    origin = measured.origin(arguments, f"target `{method.target}`", f"against {' and '.join(method.peers)}")
    heads = ("Model", *(f"`{arguments.precision}`, {threads} thread(s)" for threads in arguments.threads))
    if arguments.bfloat16:
        measured.publish(arguments, "bfloat16", origin, measured.table(heads, rows))
    else:
        measured.publish(arguments, "peers", origin, measured.table(heads, rows))


if __name__ == "__main__":
    main()
