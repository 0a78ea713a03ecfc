"""One published package at work on four inputs, under one engine. packages.py runs this in the packages' own venv."""

import functools
import json
import math
import os
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

from PIL import Image, ImageDraw, ImageFont

LINES = ["Speed limit 60", "Keep right except to pass", "Exit 24 Harbour Road", "Next services 12 miles", "Give way"]
PAGES = [(640, 360), (800, 600), (1280, 720), (900, 1200)]


class Finding(NamedTuple):
    label: str
    numbers: list[float]


Job = Callable[[], list[Finding]]


def lettered(size: tuple[int, int], lines: list[str]) -> Image.Image:
    picture = Image.new("RGB", size, "white")
    pitch = size[1] // len(lines)
    font = ImageFont.load_default(min(pitch * 2 // 3, 40))
    for number, line in enumerate(lines):
        ImageDraw.Draw(picture).text((10 + 20 * number, pitch * (number + 0.5)), line, "black", font, "lm")
    return picture


def rapidocr_jobs() -> list[Job]:
    from rapidocr_onnxruntime import RapidOCR

    reader = RapidOCR()

    def read(page: Image.Image) -> list[Finding]:
        return [Finding(f"{text} at {box}", [float(score)]) for box, text, score in reader(page)[0]]

    return [functools.partial(read, lettered(size, LINES[: 2 + number])) for number, size in enumerate(PAGES)]


def magika_jobs() -> list[Job]:
    from magika import Magika

    magika = Magika()

    def identify(content: bytes) -> list[Finding]:
        result = magika.identify_bytes(content)
        return [Finding(str(result.output.label), [result.score])]

    root = Path(__file__).resolve().parents[1]
    files = ["README.md", "Makefile", "include/camber/camber.h", "bench/package_jobs.py"]
    return [functools.partial(identify, (root / file).read_bytes()) for file in files]


def ddddocr_jobs() -> list[Job]:
    from ddddocr import DdddOcr

    reader = DdddOcr(beta=True, show_ad=False)

    def read(word: Image.Image) -> list[Finding]:
        return [Finding(reader.classification(word), [])]

    words = ["exit", "speed", "harbour", "services12"]
    return [functools.partial(read, lettered((30 + 24 * len(word), 64), [word])) for word in words]


JOBS = {"RapidOCR": rapidocr_jobs, "Magika": magika_jobs, "ddddocr": ddddocr_jobs}


def main() -> None:
    package, engine, seconds = sys.argv[1:]
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # or the import alone starts reporting to Microsoft
    if engine == "camber":
        import camber.onnxruntime

        camber.onnxruntime.install()
    jobs = JOBS[package]()
    report: dict[str, Any] = {"findings": [finding for job in jobs for finding in job()]}
    least = [math.inf] * len(jobs)
    end = time.perf_counter() + float(seconds)
    while time.perf_counter() < end:
        for number, job in enumerate(jobs):
            start = time.perf_counter()
            job()
            least[number] = min(least[number], time.perf_counter() - start)
    print(json.dumps(report | {"least": least}))


if __name__ == "__main__":
    main()
