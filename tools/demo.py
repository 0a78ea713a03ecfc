#!/usr/bin/env python3
"""Generate a driving model and a few seconds of road, then compile, replay and time them with the camber program."""

import argparse
import shlex
import subprocess
import sys
import time
from pathlib import Path

import numpy as np

WIDTH, HEIGHT, FOCAL = 1164, 874, 910.0
CAMERA_HEIGHT = 1.22  # metres
LANE_WIDTH = 3.7
METRES_PER_FRAME = 1.25  # 25 m/s at 20 Hz
FRAMES = 60


def road_luma(travelled: float) -> np.ndarray:
    """A straight road with dashed lines under an even sky."""
    below_horizon = np.arange(HEIGHT)[:, None] - HEIGHT / 2
    ahead = FOCAL * CAMERA_HEIGHT / np.maximum(below_horizon, 0.5)
    lanes = (np.arange(WIDTH) - WIDTH / 2) * ahead / FOCAL / LANE_WIDTH
    on_road = np.abs(lanes) < 1.7
    painted = on_road & (np.abs(lanes % 1 - 0.5) < 0.02) & ((ahead + travelled) % 12 < 4)
    return np.select([below_horizon <= 0, painted, on_road], [180, 230, 70], 110).astype(np.uint8)


def write_video(path: Path) -> None:
    grey = bytes([128]) * (WIDTH * HEIGHT // 2)
    with path.open("wb") as video:
        video.write(f"YUV4MPEG2 W{WIDTH} H{HEIGHT} F20:1 C420jpeg\n".encode())
        for frame in range(FRAMES):
            video.write(b"FRAME\n" + road_luma(frame * METRES_PER_FRAME).tobytes() + grey)


def show_and_run(*command: str | Path) -> None:
    words = [str(word) for word in command]
    print(f"\n$ {shlex.join(words)}", flush=True)
    start = time.perf_counter()
    if status := subprocess.run(words, check=False).returncode:
        sys.exit(status)
    print(f"({time.perf_counter() - start:.1f} s)")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("camber", type=Path, help="the program")
    parser.add_argument("folder", type=Path, help="where to leave the model, the video and the results")
    args = parser.parse_args()
    names = ("driving_supercombo.onnx", "driving.camber", "road.y4m", "drive.npz")
    model, artifact, video, results = (args.folder / name for name in names)

    print("Generating a model with the layers of openpilot's driving model and random weights, and a road.", flush=True)
    subprocess.run([sys.executable, Path(__file__).with_name("make_standins.py"), args.folder, model.stem], check=True)
    write_video(video)

    show_and_run(args.camber, "compile", "--openpilot", model, "-o", artifact)
    show_and_run(args.camber, "replay", artifact, video, "--speed", "25", "-o", results)
    show_and_run(args.camber, "bench", artifact)

    print(f"\n{results} holds these arrays. The weights are random, so the values say nothing about driving.")
    with np.load(results) as arrays:
        for name, array in arrays.items():
            print(f"  {name:28} {array.dtype!s:8} {list(array.shape)}")


if __name__ == "__main__":
    main()
