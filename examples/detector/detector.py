"""Finds cars in a video, crops them into a classifier, and draws each box in the colour of its class.

    camber compile yolox_nano.onnx -o yolox.camber
    camber compile classifier.onnx --shape x=1..8x3x224x224 -o classifier.camber
    ffmpeg -i road.mp4 -pix_fmt yuv420p -f yuv4mpegpipe - |
        python detector.py yolox.camber classifier.camber | ffmpeg -i - boxes.mp4

Each car is a line on stderr: its frame, left, top, width, height and class.
"""

import sys
from collections.abc import Iterator

import numpy as np
import numpy.typing as npt

import camber

CAR = 2  # among COCO's classes
LEAST_SCORE, MOST_OVERLAP = 0.3, 0.45
MEAN, STD = (123.675, 116.28, 103.53), (58.395, 57.12, 57.375)  # ImageNet's
COLORS = [(81, 90, 240), (145, 54, 34), (41, 240, 110), (210, 16, 146)]  # as Y, U and V

Box = tuple[int, int, int, int]  # left, top, width and height
Pixels = npt.NDArray[np.uint8]


def overlap(a: Box, b: Box) -> float:
    width, height = (max(min(a[i] + a[i + 2], b[i] + b[i + 2]) - max(a[i], b[i]), 0) for i in (0, 1))
    return width * height / (a[2] * a[3] + b[2] * b[3] - width * height)


def find_cars(yolox: camber.Model, frame: Pixels, layout: camber.FrameLayout) -> list[Box]:
    height, width = yolox.inputs["images"].shape[2:]
    picture = camber.warp(frame, layout, None, (width, height), "bgr", fit="letterbox-top-left", dtype=np.float32)
    rows = yolox.run({"images": picture})["output"][0]

    # YOLOX gives a row for each cell of three grids.
    cells = np.concatenate([[(x, y, n) for y in range(height // n) for x in range(width // n)] for n in (8, 16, 32)])
    frame_size = np.array([layout.width, layout.height])
    scale = frame_size / camber.placement(layout, (width, height), "letterbox-top-left")[2:]
    scores = rows[:, 4] * rows[:, 5 + CAR]
    cars: list[Box] = []
    for index in sorted(np.flatnonzero(scores > LEAST_SCORE), key=lambda each: -scores[each]):
        centre, half = rows[index, :2] + cells[index, :2], np.exp(rows[index, 2:4].astype(float)) / 2
        corners = np.clip(np.array([centre - half, centre + half]) * cells[index, 2] * scale, 0, frame_size)
        left, top, right, bottom = map(int, corners.ravel())
        box = (left, top, right - left, bottom - top)
        if min(box[2:]) > 0 and all(overlap(box, other) <= MOST_OVERLAP for other in cars):
            cars.append(box)
    return cars


def classify(model: camber.Model, frame: Pixels, layout: camber.FrameLayout, boxes: list[Box]) -> Iterator[int]:
    [(name, spec)] = model.inputs.items()
    batch = np.empty(spec.shape, np.float32)
    most, _, height, width = spec.shape
    for start in range(0, len(boxes), most):
        some = boxes[start : start + most]
        for box, row in zip(some, batch, strict=False):
            camber.warp(frame, layout, None, (width, height), "rgb", region=box, mean=MEAN, std=STD, out=row)
        scores, *_ = model.run({name: batch[: len(some)]}).values()
        yield from scores.reshape(len(some), -1).argmax(1).tolist()


def draw(frame: Pixels, layout: camber.FrameLayout, box: Box, color: tuple[int, int, int]) -> None:
    for samples, stride, level in zip(np.split(frame, layout.offsets[1:]), layout.strides, color, strict=True):
        shrink = layout.width // stride
        left, top, right, bottom = (each // shrink for each in (*box[:2], box[0] + box[2] - 1, box[1] + box[3] - 1))
        area, line = samples.reshape(-1, stride)[top : bottom + 1, left : right + 1], 2 // shrink
        area[:line] = area[-line:] = area[:, :line] = area[:, -line:] = level


def main() -> None:
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    yolox, classifier = map(camber.load, sys.argv[1:])
    source, sink = sys.stdin.buffer, sys.stdout.buffer
    header = source.readline()
    tags = {word[:1]: word[1:] for word in header.split()}
    if not header.startswith(b"YUV4MPEG2") or not tags.get(b"C", b"420").startswith(b"420"):
        sys.exit("the input must be Y4M video in yuv420p")
    layout = camber.FrameLayout(int(tags[b"W"]), int(tags[b"H"]), "i420")
    sink.write(header)
    for number, line in enumerate(source):
        frame = np.frombuffer(source.read(layout.size), np.uint8).copy()
        if not line.startswith(b"FRAME") or frame.size != layout.size:
            sys.exit(f"frame {number} is damaged, or is not of 8 bits")
        cars = find_cars(yolox, frame, layout)
        for box, kind in zip(cars, list(classify(classifier, frame, layout, cars)), strict=True):
            print(number, *box, kind, file=sys.stderr)
            draw(frame, layout, box, COLORS[kind % len(COLORS)])
        sink.write(line + frame.tobytes())


if __name__ == "__main__":
    main()
