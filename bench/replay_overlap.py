#!/usr/bin/env python3
"""A replay of a route on two cores, against its decoding alone and its steps alone.

The route has comma's frame size and bit rate, and the model is the driving stand-in.
"""

import argparse
import os
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import measured
import numpy as np
from common import DRIVING, PROGRAM, standin

import camber

WIDTH, HEIGHT = 1928, 1208
CAMERAS = ("fcamera.hevc", "ecamera.hevc")
GROUP = 20  # frames from one key frame to the next
FFMPEG = ("ffmpeg", "-nostdin", "-loglevel", "error")


def encoded_groups(count: int) -> bytes:
    source = f"testsrc2={WIDTH}x{HEIGHT}:rate=20,noise=alls=6:allf=t"
    options = f"bitrate=10000:keyint={GROUP}:open-gop=0:bframes=0:wpp=0:log-level=none"
    command = [*FFMPEG, "-f", "lavfi", "-i", source, "-frames:v", str(count * GROUP), "-preset", "ultrafast"]
    return subprocess.check_output([*command, "-x265-params", options, "-f", "hevc", "-"])


def write_route(route: Path, stream: bytes, segments: int, cameras: int) -> Path:
    for number in range(segments):
        (route / str(number)).mkdir(parents=True)
        for name in CAMERAS[:cameras]:
            (route / str(number) / name).write_bytes(stream)
    return route


def decode(route: Path) -> None:
    for segment in route.iterdir():
        decoders = [subprocess.Popen([*FFMPEG, "-i", video, "-f", "null", "-"]) for video in segment.iterdir()]
        if {decoder.wait() for decoder in decoders} != {0}:
            raise RuntimeError(f"ffmpeg failed on {segment}")


def step(artifact: Path, frames: int) -> None:
    layout = camber.NV12Layout(WIDTH, HEIGHT)
    driving = camber.Driving(artifact, layout)
    road, wide = np.random.default_rng(0).integers(0, 256, (2, layout.size), np.uint8)
    for _ in range(frames):
        driving.step(road, wide)


def replay(artifact: Path, route: Path) -> None:
    subprocess.run(
        [PROGRAM, "replay", artifact, route, "-o", route.with_suffix(".npz")], check=True, capture_output=True
    )


def seconds_on(cores: int, work: Callable[[], None]) -> float:
    allowed = os.sched_getaffinity(0)
    os.sched_setaffinity(0, sorted(allowed)[:cores])
    started = time.monotonic()
    work()
    os.sched_setaffinity(0, allowed)
    return time.monotonic() - started


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--segments", type=int, default=2)
    parser.add_argument("--seconds", type=int, default=30, help="of each segment, in steps of 3")
    parser.add_argument("--runs", type=int, default=3)
    measured.add_flags(parser)
    arguments = parser.parse_args()
    repeats = max(arguments.seconds // 3, 1)
    stream, frames = encoded_groups(3) * repeats, 3 * GROUP * repeats * arguments.segments
    rows = []
    with tempfile.TemporaryDirectory() as name:
        artifact = Path(name, "driving.camber")
        camber.compile(standin(Path(name), DRIVING), artifact, openpilot=True)
        for label, cameras in (("One camera", 1), ("Two cameras", 2)):
            route = write_route(Path(name, label), stream, arguments.segments, cameras)
            parts = [
                (1, partial(step, artifact, frames)),
                (1, partial(decode, route)),
                (2, partial(decode, route)),
                (2, partial(replay, artifact, route)),
            ]
            runs = [[seconds_on(cores, work) for cores, work in parts] for _ in range(arguments.runs)]
            times = [1000 * statistics.median(each) / frames for each in zip(*runs, strict=True)]
            rows.append([label, *(f"{each:.1f}" for each in times), f"{times[3] / max(times[:2]):.2f}"])
    heads = ("ms a frame", "Steps, one core", "Decoding, one core", "Decoding, two", "Replay, two", "Ratio")
    measured.publish(arguments, "replay", measured.origin(arguments), measured.table(heads, rows))


if __name__ == "__main__":
    main()
