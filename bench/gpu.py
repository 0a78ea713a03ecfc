#!/usr/bin/env python3
"""Check camber on an NVIDIA GPU through CUDA and OpenCL, and time OpenCL. gpu_peers.py times CUDA.

It needs what the tests need, NVRTC and tinygrad. Timing comes last, when the GPU is otherwise idle.
"""

import argparse
import importlib.metadata
import json
import os
import statistics
import subprocess
import sys
import tempfile
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple
from xml.etree import ElementTree

import measured
from common import DRIVING, MONITORING, PROGRAM, ROOT, report_of, standin
from measured import table

SUITES = ("compiler/test_gpu_models", "compiler/test_nvrtc", "runtime/test_cuda_runtime", "runtime/test_opencl_runtime")
ROUNDS, RUNS = 3, 200
TINYGRAD_DEV = "CL;CPU:X86"  # its own renderer for what it does on the host, which then needs no clang


class Engine(NamedTuple):
    target: str
    flags: tuple[str, ...]


ENGINES = {
    "OpenCL buffers, `fast`": Engine("opencl=fast", ("--device=opencl", "--opencl-form=buffers")),
    "OpenCL buffers, `exact`": Engine("opencl", ("--device=opencl", "--opencl-form=buffers")),
    "OpenCL images, `fast`": Engine("opencl=fast", ("--device=opencl", "--opencl-form=images")),
    "OpenCL images, `exact`": Engine("opencl", ("--device=opencl", "--opencl-form=images")),
}


def run(*command: object, **variables: str) -> str:
    words = [str(word) for word in command]
    return subprocess.run(words, env=os.environ | variables, stdout=subprocess.PIPE, text=True, check=True).stdout


def check(folder: Path) -> tuple[bool, str]:
    """Whether the tests passed, and the table of their errors."""
    results = folder / "results.xml"
    files = [f"tests/e2e/{suite}.py" for suite in SUITES]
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
    return tests.returncode == 0, table(("Largest error", *heads), rows)


def artifact_of(model: Path, engine: Engine) -> Path:
    return model.with_suffix(f".{engine.target}{engine.flags[-1]}.camber")


def time_tinygrad(model: Path) -> float:
    """On the float32 file, since it is held against `exact`."""
    printed = run(
        sys.executable, ROOT / "bench" / "tinygrad_peer.py", model.with_suffix(".fp32.onnx"), DEV=TINYGRAD_DEV
    )
    return float(*json.loads(printed).values())


def prepare(model: Path, engine: Engine) -> None:
    """The first load is when an OpenCL driver builds the kernels."""
    run(PROGRAM, "compile", model, f"--target={engine.target}", "-o", artifact_of(model, engine))
    report_of("bench", artifact_of(model, engine), *engine.flags, "--runs=1")


def time_model(model: Path, with_tinygrad: bool) -> dict[str, str]:
    """tinygrad runs between camber's rounds, so that any drift touches both."""
    reports, cells = defaultdict(list), {}
    for number in range(ROUNDS):
        for name, engine in ENGINES.items():
            reports[name].append(report_of("bench", artifact_of(model, engine), *engine.flags, "--runs", RUNS))
        if number == 1 and with_tinygrad:
            cells["tinygrad, `DEV=CL`"] = f"{time_tinygrad(model):.0f}"
    for name, rounds in reports.items():
        device, host = (statistics.median(each[key] for each in rounds) * 1e3 for key in ("device_ms", "median_ms"))
        cells[name] = f"{device:.0f} ({host:.0f})"
    print(model.name, cells, file=sys.stderr, flush=True)
    return cells


def measure(folder: Path) -> str:
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        models = [standin(folder, name) for name in (DRIVING, MONITORING)]
        jobs = [pool.submit(prepare, model, engine) for model in models for engine in ENGINES.values()]
        for job in jobs:
            job.result()
    columns = {
        f"`{DRIVING}`": time_model(models[0], with_tinygrad=True),
        f"`{MONITORING}`": time_model(models[1], with_tinygrad=False),
    }
    rows = ([name, *(column.get(name, "") for column in columns.values())] for name in columns[f"`{DRIVING}`"])
    return table(("Microseconds on the device (with copies)", *columns), rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--only", choices=["check", "time"])
    measured.add_flags(parser)
    arguments = parser.parse_args()
    print(run(PROGRAM, "devices"))
    passed = True
    with tempfile.TemporaryDirectory() as folder:
        if arguments.only != "time":
            passed, errors = check(Path(folder))
            arguments.write_docs &= passed
            measured.publish(arguments, "gpu_errors", measured.origin(arguments, family="cuda"), errors)
        if arguments.only != "check":
            peer = f"with tinygrad {importlib.metadata.version('tinygrad')}"
            origin = measured.origin(arguments, peer, family="cuda")
            measured.publish(arguments, "opencl", origin, measure(Path(folder)))
    sys.exit(0 if passed else 1)


if __name__ == "__main__":
    main()
