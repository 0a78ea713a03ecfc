"""Check and time a model on this machine's GPU, and print a report to send to camber's maintainers.

MODEL is an ONNX file, or an artifact with variants for both this processor and the GPU. The processor is the reference.
"""

import argparse
import faulthandler
import os
import platform
import shlex
import statistics
import subprocess
import sys
import time
from pathlib import Path

import numpy as np

import camber
from camber import _native
from camber._arguments import Array
from camber._console import show
from camber._files import temporary_folder
from camber._opening import opened, plugged_in
from camber._program import program_path, unlike_a_flag

FAILED, BAD_INPUT = 1, 2
WARPS = 20
PROMISES = {"exact": 1e-3, "fast": 1e-2}


def show_command(*arguments: object) -> bool:
    """Print a command and all that it says. In a process of its own, a driver's crash cannot end the report."""
    words = [str(word) for word in arguments]
    show(f"\n$ camber {shlex.join(words)}")
    status = subprocess.run([program_path(), *words], stdin=subprocess.DEVNULL, stderr=sys.stdout).returncode
    if status != 0:
        show(f"FAILED with status {status}")
    return status == 0


def seeded(spec: camber.TensorSpec, generator: np.random.Generator) -> Array:
    if spec.dtype.kind == "f":
        return generator.standard_normal(spec.shape).astype(spec.dtype)
    return generator.integers(0, 256 if spec.dtype == np.uint8 else 2, spec.shape).astype(spec.dtype)


def write_goldens(artifact: str, inputs: Path, golden: Path) -> None:
    model, generator = camber.load(artifact, "cpu"), np.random.default_rng(0)
    feeds = {name: seeded(spec, generator) for name, spec in model.inputs.items()}
    # By position, since savez takes some names for its own options.
    np.savez(inputs, *feeds.values())
    np.savez(golden, *model.run(feeds).values())


def error_of(actual: Array, wanted: Array, precision: str) -> float:
    """As that precision's promise measures it."""
    if actual.shape != wanted.shape or not np.array_equal(np.isfinite(actual), finite := np.isfinite(wanted)):
        return np.inf
    if wanted.dtype.kind != "f":
        return 0 if np.array_equal(actual, wanted) else np.inf
    reference = wanted[finite].astype(float)
    difference = actual[finite] - reference
    if precision == "fast":
        return float(np.linalg.norm(difference) / max(float(np.linalg.norm(reference)), 1e-30))
    return float(np.max(np.abs(difference) / (1 + np.abs(reference)), initial=0))


def variant_agrees(artifact: str, device: str, target: str, precision: str, runs: int) -> bool:
    """Only Python reaches tinygrad's devices, so this does here what the program's verify and bench do."""
    show(f"\n{target} at {precision}, on {device}")
    reference, generator = camber.load(artifact, "cpu"), np.random.default_rng(0)
    try:
        started = time.perf_counter()
        model = camber.load(artifact, device, target=target)
        show(f"loaded in {time.perf_counter() - started:.2f} s")
        errors = []
        for _ in range(2):  # which use both copies of the states
            feeds = {name: seeded(spec, generator) for name, spec in model.inputs.items()}
            actual = model.run(feeds)
            errors += [error_of(actual[name], wanted, precision) for name, wanted in reference.run(feeds).items()]
        agrees = max(errors) <= PROMISES[precision]
        show(
            f"{'ok' if agrees else 'FAILED'}: the largest error is {max(errors):.1e}, of {PROMISES[precision]} allowed"
        )
        times = []
        for _ in range(runs):
            model.run(feeds)
            times.append(1000 * model.step_seconds)
    except camber.Error as error:
        show(f"FAILED: {error}")
        return False
    show(f"a step takes {statistics.median(times):.2f} ms, and at worst {max(times):.2f} ms, with its copies")
    return agrees


def report_on_tinygrad(model: Path, device: str, runs: int, folder: Path) -> bool:
    faulthandler.enable(sys.stdout)  # a driver's crash ends this report, and is then its last part
    show(f"camber {camber.__version__} on {platform.platform()}")
    driver = plugged_in[device := opened(device)]
    show(f"{device}: {driver.description}; runs {', '.join(driver.targets)}")
    artifacts = [str(model)]
    if model.suffix == ".onnx":
        target = "opencl" if driver.targets[0].startswith("opencl") else driver.targets[0]
        artifacts = [str(folder / f"{precision}.camber") for precision in PROMISES]
        for artifact, precision in zip(artifacts, PROMISES, strict=True):
            camber.compile(model, artifact, ["host", f"{target}={precision}"])
    passed = [
        variant_agrees(artifact, device, target, precision, runs)
        for artifact in artifacts
        for target, precision in _native.describe_artifact(os.fsencode(artifact))["precisions"].items()
        if target in driver.targets
    ]
    if not passed:
        raise camber.Error(f"{str(model)!r} has no variant for {device}; compile it with --target {driver.targets[-1]}")
    return warps_agree(device) and all(passed)


def warps_agree(device: str) -> bool:
    layout, generator = camber.NV12Layout.comma(1928, 1208), np.random.default_rng(0)
    frame = generator.integers(0, 256, layout.size, np.uint8)
    matrices = np.diag([3, 3, 1]) + generator.normal(size=(WARPS, 3, 3)) * [
        [0.3, 0.3, 200],
        [0.3, 0.3, 200],
        [1e-4] * 3,
    ]
    try:
        equal = sum(
            np.array_equal(camber.warp(frame, layout, matrix), camber.warp(frame, layout, matrix, device=device))
            for matrix in matrices
        )
    except camber.Error as error:
        show(f"\nFAILED to warp: {error}")
        return False
    show(f"\n{equal} of {WARPS} warps equal the processor's, byte for byte")
    return equal == WARPS


def report(model: Path, device: str, runs: int, folder: Path) -> bool:
    if device.startswith("tinygrad:"):
        return report_on_tinygrad(model, device, runs, folder)
    family, artifact = device.partition(":")[0], unlike_a_flag(str(model))
    if model.suffix == ".onnx":
        artifact = str(folder / "model.camber")
        camber.compile(model, artifact, ["host", family])
    inputs, golden = folder / "inputs.npz", folder / "golden.npz"
    write_goldens(artifact, inputs, golden)

    show(f"camber {camber.__version__} on {platform.platform()}")
    passed = [show_command("devices"), show_command("bench", artifact, "--device=cpu", f"--runs={runs}")]
    for form in (["--opencl-form=buffers"], ["--opencl-form=images"]) if family == "opencl" else ([],):
        where = (f"--device={device}", *form)
        passed.append(show_command("verify", artifact, *where, "--inputs", inputs, "--golden", golden))
        passed.append(show_command("bench", artifact, *where, f"--runs={runs}", "--profile"))
    return warps_agree(device) and all(passed)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m camber.report", description=__doc__)
    parser.add_argument("model", type=Path, metavar="MODEL")
    parser.add_argument(
        "--device", default="opencl", help="opencl[:N] (default), cuda[:N], or tinygrad:AMD, QCOM or CL"
    )
    parser.add_argument("--runs", type=int, default=100, metavar="N", help="steps to time (default 100)")
    arguments = parser.parse_args()
    if arguments.runs < 1:
        parser.error("--runs must be 1 or more")
    try:
        with temporary_folder() as folder:
            passed = report(arguments.model, arguments.device, arguments.runs, folder)
    except camber.Error as error:
        parser.exit(BAD_INPUT, f"camber: error: {error}\n")
    show("\nEvery check passed." if passed else "\nSome checks FAILED.")
    sys.exit(0 if passed else FAILED)


if __name__ == "__main__":
    main()
