#!/usr/bin/env python3
"""Time the kernels that each of several compilers builds, on the stand-ins and on the ONNX files given.

toolchains.py --clang clang-19 --clang build-wheel/packages/ziglang/zig [MODEL.onnx ...]
"""

import argparse
import os
import statistics
import tempfile
from pathlib import Path

import measured
from common import DRIVING, MONITORING, standin
from peers import Method, Work, camber_step, onnxruntime_step, timed_burst


def row_of(model: Path, precision: str, compilers: list[str]) -> list[str]:
    _, feeds = onnxruntime_step(Work(model), model, 1)
    steps = []
    for compiler in compilers:
        os.environ["CAMBER_CLANG"] = compiler
        steps.append(camber_step(Work(model), feeds, 1, Method.target, precision))
    rounds = [[timed_burst(step, 1) for step in steps] for _ in range(Method.rounds)]
    return [f"`{model.stem}`, `{precision}`", *(f"{statistics.median(each):.3g}" for each in zip(*rounds, strict=True))]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("models", nargs="*", type=Path)
    parser.add_argument("--clang", action="append", required=True, help="as CAMBER_CLANG names it")
    measured.add_flags(parser)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        driving, monitoring = (standin(Path(folder), name) for name in (DRIVING, MONITORING))
        subjects = [(driving, "fast"), *((model, "exact") for model in (driving, monitoring, *arguments.models))]
        rows = [row_of(model, precision, arguments.clang) for model, precision in subjects]
    heads = ("Milliseconds a step", *(f"`{Path(compiler).name}`" for compiler in arguments.clang))
    measured.publish(arguments, "toolchains", measured.origin(arguments), measured.table(heads, rows))


if __name__ == "__main__":
    main()
