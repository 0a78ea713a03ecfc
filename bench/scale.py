#!/usr/bin/env python3
"""Compile and run the driving stand-in at its real size and at over ten times the work, at both precisions."""

import json
import os
import re
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path
from typing import Any

from common import DRIVING, PROGRAM, report_of, standin

WIDTHS = (1, 3.75)  # the work grows nearly as the square
ROUNDS = 3
MIB = 1 << 20


def resident_mib(process: int) -> float:
    """Of a process and all that it has started, now. Mapped files count, and a page that they share counts once."""
    total = 0.0
    with suppress(OSError):  # it may end at any moment
        shares = re.findall(r"^Pss: +(\d+) kB", Path(f"/proc/{process}/smaps_rollup").read_text(), re.MULTILINE)
        total += sum(map(int, shares)) / 1024
        for thread in Path(f"/proc/{process}/task").iterdir():
            for child in (thread / "children").read_text().split():
                # Until it runs its own program, a child has its parent's memory.
                if not Path(f"/proc/{child}/exe").samefile(f"/proc/{process}/exe"):
                    total += resident_mib(int(child))
    return total


def compile_cold(model: Path, artifact: Path, *flags: str) -> dict[str, float]:
    with tempfile.TemporaryDirectory() as cache, tempfile.TemporaryFile("w+") as errors:
        start, peak = time.perf_counter(), 0.0
        command = [str(word) for word in (PROGRAM, "compile", model, "-o", artifact, *flags)]
        compiler = subprocess.Popen(command, env=os.environ | {"CAMBER_CACHE_DIR": cache}, stderr=errors)
        while compiler.poll() is None:
            peak = max(peak, resident_mib(compiler.pid))
            time.sleep(0.01)
        if compiler.returncode != 0:
            errors.seek(0)
            sys.exit(errors.read())
        return {
            "compile_s": time.perf_counter() - start,
            "compile_mib": peak,
            "onnx_mib": model.stat().st_size / MIB,
            "artifact_mib": artifact.stat().st_size / MIB,
        }


def profile_of(artifact: Path) -> dict[str, float]:
    report = report_of("bench", artifact, "--profile", "--runs", 5)

    def total(column: str) -> float:
        return float(sum(row[column] * row["median_us"] for row in report["profile"]))

    return {
        "multiply_adds": total("gflop_per_s") * 1e3 / 2,
        "share_of_limit": total("share_of_limit") / sum(row["median_us"] for row in report["profile"]),
        **report["limits"],
        **{key: report[key] for key in ("median_ms", "peak_rss_mib")},
    }


def measure(folder: Path) -> list[dict[str, Any]]:
    rows: dict[Path, dict[str, Any]] = {}
    for precision in ("exact", "fast"):
        for width in WIDTHS:
            artifact = folder / f"{width} {precision}.camber"
            costs = compile_cold(standin(folder, DRIVING, width), artifact, "--precision", precision)
            rows[artifact] = {"width": width, "precision": precision, **costs}
    rounds = [{artifact: profile_of(artifact) for artifact in rows} for _ in range(ROUNDS)]
    for artifact, row in rows.items():
        row |= {key: statistics.median(each[artifact][key] for each in rounds) for key in rounds[0][artifact]}
        artifact.unlink()
    return list(rows.values())


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        print(json.dumps(measure(Path(name)), indent=2))
