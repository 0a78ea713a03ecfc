#!/usr/bin/env python3
"""Measure the CPU's figures for docs/benchmarks.md, in about five minutes, and print their tables.

The trained models are looked for in $CAMBER_TEST_DATA/models, and left out if they are not there.
"""

import argparse
import importlib.metadata
import json
import os
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import measured
import paced
import report
import scale
from common import DRIVING, MONITORING, ROOT, report_of, standin
from peers import Method, Work, compare

TRAINED = {
    "dmonitoring_model_0.8.9": "openpilot 0.8.9's driver monitoring",
    "openseeface_landmarks0": "OpenSeeFace landmarks",
    "silero_vad": "Silero VAD",
    "twinlitenet": "TwinLiteNet",
    "ultraface_rfb_320": "UltraFace RFB-320",
    "yolox_nano": "YOLOX-nano",
    "yunet_2023mar": "YuNet",
    "yunet_2023mar_int8": "YuNet, int8",
}
INPUTS: dict[str, dict[str, Any]] = {
    "silero_vad": {"shapes": {"input": [1, 576], "state": [2, 1, 128]}, "bind": {"sr": 16000}},
}

Row = dict[str, Any]


def rows_for(name: str, work: Work, threads: int, precisions: list[str], method: Method) -> Iterator[Row]:
    print(f"{name}, {threads} thread(s)", file=sys.stderr, flush=True)
    times = compare(work, threads, precisions, method)
    peers = {engine: milliseconds for engine, milliseconds in times.items() if engine not in precisions}
    for precision in precisions:
        yield {"model": name, "precision": precision, "threads": threads, "ms": times[precision], "peers_ms": peers}


def standin_rows(folder: Path, method: Method) -> Iterator[Row]:
    for name, model, also_fast in (
        (f"`{DRIVING}`", standin(folder, DRIVING), True),
        (f"`{DRIVING}`, GELU spelled out", standin(folder, DRIVING, spell_gelu=True), False),
        (f"`{DRIVING}`, width 0.75", standin(folder, DRIVING, width=0.75), False),
        (f"`{MONITORING}`", standin(folder, MONITORING), True),
    ):
        yield from rows_for(name, Work(model), 1, ["exact", "fast"] if also_fast else ["exact"], method)
        yield from rows_for(name, Work(model), 2, ["exact"], method)


def trained_rows(method: Method) -> Iterator[Row]:
    folder = Path(os.environ.get("CAMBER_TEST_DATA", ROOT.parent / "shared" / "data")) / "models"
    if not folder.is_dir():
        print(f"no trained models in {folder}; set CAMBER_TEST_DATA", file=sys.stderr)
    for model in sorted(folder.glob("*.onnx")):
        work = Work(model, **INPUTS.get(model.stem, {}))
        yield from rows_for(TRAINED.get(model.stem, model.stem), work, 1, ["exact"], method)


def measure(folder: Path, method: Method, paced_steps: int) -> dict[str, Any]:
    cpu = report_of("devices")[-1]
    figures = {
        "processor": cpu["description"],
        "target": cpu["targets"][0],
        "versions": {package: importlib.metadata.version(package) for package in ("onnxruntime", "openvino")},
        "rounds": method.rounds,
        "standins": list(standin_rows(folder, method)),
        "trained": list(trained_rows(method)),
    }
    print("ten times the work, four targets, and paced steps", file=sys.stderr, flush=True)
    driving = standin(folder, DRIVING)
    return figures | {
        "scale": scale.measure(folder),
        "four_targets": scale.compile_cold(driving, folder / "four.camber", "--target=x86-64", "--target=aarch64"),
        "paced": paced.measure(driving, paced_steps),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("-o", "--output", type=Path, default=ROOT / "build" / "figures.json")
    parser.add_argument("--rounds", type=int, default=7)
    parser.add_argument("--paced-steps", type=int, default=paced.STEPS)
    measured.add_flags(parser)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        figures = measure(Path(folder), Method(arguments.rounds), arguments.paced_steps)
    arguments.output.write_text(json.dumps(figures, indent=1) + "\n")
    report.publish(arguments.output, arguments)


if __name__ == "__main__":
    main()
