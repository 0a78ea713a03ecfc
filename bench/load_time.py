#!/usr/bin/env python3
"""The processor time that a load takes from a warm page cache, for artifacts of three sizes."""

import argparse
import statistics
import tempfile
import time
from pathlib import Path

import measured
from common import DRIVING, ROOT, report_of, standin

import camber

SMALL = "tests/fixtures/release-0.1/general.camber"
LOADS = 15


def milliseconds_to_load(artifact: Path) -> float:
    started = time.process_time()
    model = camber.load(artifact, device="cpu")
    seconds = time.process_time() - started
    del model  # only now, so that freeing it is not timed
    return 1e3 * seconds


def row_for(name: str, artifact: Path) -> list[str]:
    milliseconds = statistics.median(milliseconds_to_load(artifact) for _ in range(LOADS))
    peak = report_of("bench", artifact, "--device=cpu", "--runs=1")["peak_rss_mib"]
    return [name, f"{artifact.stat().st_size / 1e6:.3g} MB", f"{milliseconds:.3g} ms", f"{peak:.0f} MiB"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    measured.add_flags(parser)
    arguments = parser.parse_args()
    rows = [row_for(f"`{SMALL}`", ROOT / SMALL)]
    with tempfile.TemporaryDirectory() as folder:
        for name, width in (("The driving stand-in", 1), ("The same at width 3.75", 3.75)):
            model = standin(Path(folder), DRIVING, width)
            camber.compile(model, model.with_suffix(".camber"))
            rows.append(row_for(name, model.with_suffix(".camber")))
    heads = ("Artifact", "Size", "Load", "Peak memory of `camber bench`")
    measured.publish(arguments, "load_time", measured.origin(arguments), measured.table(heads, rows))


if __name__ == "__main__":
    main()
