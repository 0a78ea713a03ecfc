#!/usr/bin/env python3
"""Check and time camber on an NVIDIA GPU, through CUDA and OpenCL, and print the tables of docs/gpu.md.

It needs what the tests need, NVRTC, PyTorch and tinygrad. Timing comes last, when the GPU is otherwise idle.
"""

import argparse
import importlib.metadata
import json
import os
import re
import statistics
import subprocess
import sys
import tempfile
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple
from xml.etree import ElementTree

from harness import DRIVING, MONITORING, PROGRAM, ROOT, report_of, standin
from report import table

SUITES = ("gpu_models", "nvrtc", "cuda_runtime", "opencl_runtime")
MODELS = ((DRIVING, 1), (MONITORING, 1), (DRIVING, 4))
ROUNDS, RUNS = 3, 300
TINYGRAD_DEV = "CL;CPU:X86"  # its own renderer for what it does on the host, which then needs no clang


class Engine(NamedTuple):
    target: str
    flags: tuple[str, ...]


ENGINES = {
    "CUDA, `fast`": Engine("cuda=fast", ("--device=cuda",)),
    "CUDA, `exact`": Engine("cuda", ("--device=cuda",)),
    "OpenCL buffers, `fast`": Engine("opencl=fast", ("--device=opencl", "--opencl-form=buffers")),
    "OpenCL buffers, `exact`": Engine("opencl", ("--device=opencl", "--opencl-form=buffers")),
    "OpenCL images, `fast`": Engine("opencl=fast", ("--device=opencl", "--opencl-form=images")),
    "OpenCL images, `exact`": Engine("opencl", ("--device=opencl", "--opencl-form=images")),
}


def run(*command: object, **variables: str) -> str:
    words = [str(word) for word in command]
    return subprocess.run(words, env=os.environ | variables, stdout=subprocess.PIPE, text=True, check=True).stdout


def check(folder: Path) -> bool:
    results = folder / "results.xml"
    files = [f"tests/e2e/test_{suite}.py" for suite in SUITES]
    command = [sys.executable, "-m", "pytest", "-q", "--tb=short", "-n", "auto", f"--junitxml={results}", *files]
    tests = subprocess.run([*command, "-o", "junit_family=legacy"], cwd=ROOT, env=os.environ | {"CAMBER_TEST_GPU": "1"})

    worst: dict[str, dict[str, float]] = defaultdict(lambda: defaultdict(float))
    for case in ElementTree.parse(results).iter("testcase"):
        models = "Stand-ins" if "standin" in case.attrib["name"] else "Trained models"
        for error in case.iter("property"):
            row = worst[error.attrib["name"]]
            row[models] = max(row[models], float(error.attrib["value"]))
    heads = ("Stand-ins", "Trained models")
    rows = ([name, *(f"{row[models]:.1e}" for models in heads)] for name, row in sorted(worst.items()))
    print(table(("Largest error", *heads), rows), end="\n\n", flush=True)
    return tests.returncode == 0


def artifact_of(model: Path, target: str) -> Path:
    return model.with_suffix(f".{target}.camber")


def time_cudnn(model: Path) -> float:
    printed = run(sys.executable, ROOT / "bench" / "torch_peer.py", model)
    return float(re.findall(r"cudnn: (\d+) us", printed)[0])


def time_tinygrad(model: Path) -> float:
    """On the better of the float16 and the float32 file. NVIDIA's OpenCL may lack what the first needs."""
    times: list[float] = []
    for file in (model, model.with_suffix(".fp32.onnx")):
        try:
            times += json.loads(
                run(sys.executable, ROOT / "bench" / "tinygrad_peer.py", file, DEV=TINYGRAD_DEV)
            ).values()
        except subprocess.CalledProcessError:
            print(f"tinygrad cannot run {file.name}", flush=True)
    return min(times)


def time_model(model: Path, with_tinygrad: bool) -> dict[str, str]:
    """The peers run between camber's rounds, so that any drift touches both."""
    reports, cells = defaultdict(list), {}
    for number in range(ROUNDS):
        for name, (target, flags) in ENGINES.items():
            reports[name].append(report_of("bench", artifact_of(model, target), *flags, "--runs", RUNS))
        if number == 0:
            cells["PyTorch's cuDNN graph, float16"] = f"{time_cudnn(model):.0f}"
        if number == 1:
            cells["tinygrad, `DEV=CL`"] = f"{time_tinygrad(model):.0f}" if with_tinygrad else "not run"
    for name, rounds in reports.items():
        device, host = (statistics.median(each[key] for each in rounds) * 1e3 for key in ("device_ms", "median_ms"))
        cells[name] = f"{device:.0f} ({host:.0f})"
    return cells


def measure(folder: Path) -> None:
    with ThreadPoolExecutor() as pool:
        models = list(pool.map(lambda each: standin(folder, *each), MODELS))
        jobs = {(model, engine.target) for model in models for engine in ENGINES.values()}
        list(pool.map(lambda job: run(PROGRAM, "compile", job[0], f"--target={job[1]}", "-o", artifact_of(*job)), jobs))
    columns = [time_model(model, with_tinygrad=model == models[0]) for model in models]
    heads = [f"`{name}`" + (f", width {width}" if width != 1 else "") for name, width in MODELS]
    rows = ([name, *(column[name] for column in columns)] for name in columns[0])
    print(table(("Microseconds on the device (host to host)", *heads), rows))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--only", choices=["check", "time"])
    only = parser.parse_args().only
    print(run(PROGRAM, "devices"), *(f"{name} {importlib.metadata.version(name)}" for name in ("torch", "tinygrad")))
    with tempfile.TemporaryDirectory() as folder:
        passed = only == "time" or check(Path(folder))
        if only != "check":
            measure(Path(folder))
    sys.exit(0 if passed else 1)


if __name__ == "__main__":
    main()
