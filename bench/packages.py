#!/usr/bin/env python3
"""Time published packages that use ONNX Runtime, as they are and with camber in its place.

Each has four inputs. A run is a whole process: imports, loading and those inputs. The first starts from an empty cache,
and the second has no compiler. For the speed from then on, the engines take turns and each input's best time counts.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
import venv
from pathlib import Path
from typing import Any, NamedTuple

import measured
from common import PROGRAM, ROOT

PACKAGES = ("RapidOCR", "Magika", "ddddocr")
REQUIREMENTS = ROOT / "bench" / "packages.txt"
TURN_SECONDS = 1.0


class Run(NamedTuple):
    seconds: float
    findings: list[Any]
    least: list[float]


def installed_python(folder: Path) -> Path:
    python, record = folder / "bin" / "python", folder / REQUIREMENTS.name
    if not record.exists() or record.read_text() != REQUIREMENTS.read_text():
        print(f"installing {REQUIREMENTS} into {folder}", file=sys.stderr)
        venv.create(folder, with_pip=True)
        flags = ["--quiet", "--disable-pip-version-check", "--no-deps"]
        subprocess.run([python, "-m", "pip", "install", *flags, "--requirement", REQUIREMENTS], check=True)
        record.write_text(REQUIREMENTS.read_text())
    return python


def difference(ours: list[Any], theirs: list[Any]) -> str:
    if [label for label, _ in ours] != [label for label, _ in theirs]:
        sys.exit(f"the results differ:\ncamber:       {ours}\nONNX Runtime: {theirs}")
    gaps = [abs(x - y) for (_, a), (_, b) in zip(ours, theirs, strict=True) for x, y in zip(a, b, strict=True)]
    return f"the same {len(ours)}" + (f", with scores within {max(gaps):.1e}" if gaps else "")


def measure(python: Path, package: str, turns: int, cache: str) -> list[str]:
    def run(engine: str, seconds: float = 0, **more: str) -> Run:
        environment = os.environ | {"PYTHONPATH": str(PROGRAM.parent / "python"), "CAMBER_CACHE_DIR": cache} | more
        command = [str(python), str(ROOT / "bench" / "package_jobs.py"), package, engine, str(seconds)]
        start = time.perf_counter()
        printed = subprocess.run(command, env=environment, stdout=subprocess.PIPE, check=True).stdout
        return Run(time.perf_counter() - start, **json.loads(printed))

    theirs = run("onnxruntime")
    first = run("camber")
    second = run("camber", CAMBER_CLANG=str(Path(cache) / "no compiler"))
    if second.findings != first.findings:
        sys.exit(f"{package}'s second run gave other results than its first")
    results = difference(first.findings, theirs.findings)
    times = [[run(engine, TURN_SECONDS).least for engine in ("camber", "onnxruntime")] for _ in range(turns)]
    camber, peer = (1e3 * sum(map(min, zip(*each, strict=True))) for each in zip(*times, strict=True))
    runs = [f"{each.seconds:.1f}" for each in (first, second, theirs)]
    return [package, results, *runs, f"{camber:.1f}", f"{peer / camber:.2f}x"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--packages", nargs="+", choices=PACKAGES, default=PACKAGES)
    parser.add_argument("--turns", type=int, choices=range(1, 10), default=3, metavar="1..9")
    parser.add_argument("--venv", type=Path, default=Path(tempfile.gettempdir()) / f"camber-packages-{os.getuid()}")
    measured.add_flags(parser)
    arguments = parser.parse_args()
    arguments.venv.mkdir(0o700, exist_ok=True)
    if arguments.venv.stat().st_uid != os.getuid():
        sys.exit(f"{arguments.venv} belongs to another user; name another folder with --venv")
    python = installed_python(arguments.venv)
    rows = []
    for package in arguments.packages:
        with tempfile.TemporaryDirectory() as cache:
            rows.append(measure(python, package, arguments.turns, cache))
    runs = ("First run, s", "Second run, s", "ONNX Runtime's run, s")
    heads = ("Package", "Results", *runs, "Then, ms", "Against ONNX Runtime")
    measured.publish(arguments, "packages", measured.origin(arguments), measured.table(heads, rows))


if __name__ == "__main__":
    main()
