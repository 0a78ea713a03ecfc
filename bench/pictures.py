"""Times camber's pictures beside OpenCV's conversion and resize, on one thread each."""

import argparse
import itertools
import time
from collections.abc import Callable
from typing import Any

import cv2
import measured
import numpy as np

import camber

FRAMES = [(640, 480), (960, 540), (1920, 1080), (3840, 2160)]
PICTURES = [(64, 64), (224, 224), (416, 416), (640, 480), (640, 640), (960, 540), (1920, 1080)]
CONVERSIONS = {
    "nv12": cv2.COLOR_YUV2RGB_NV12,
    "i420": cv2.COLOR_YUV2RGB_I420,
    "yuyv": cv2.COLOR_YUV2RGB_YUYV,
    "bgr": cv2.COLOR_BGR2RGB,
}
FORMS = ("bytes", "floats", "turned")
TURN = 0.2  # radians

Work = Callable[[], Any]
Leads = dict[str, dict[str, list[float]]]  # by format and form, OpenCV's time over camber's at each pair of sizes


def least_milliseconds(works: list[Work], rounds: int) -> list[float]:
    """Processor time, with the works taking turns so that the machine's noise falls on all.

    A turn has two calls, or a work's time would depend on what the one before it left in the caches.
    """

    def milliseconds(work: Work) -> float:
        start = time.thread_time()
        work()
        return 1e3 * (time.thread_time() - start)

    turns = [[min(milliseconds(work), milliseconds(work)) for work in works] for _ in range(rounds)]
    return [min(each) for each in zip(*turns, strict=True)]


def rivals(layout: camber.FrameLayout, size: tuple[int, int], form: str) -> list[Work]:
    """camber's way, and then each of OpenCV's. All write into arrays that they keep."""
    width, height = size
    frame: Any = np.random.default_rng(0).integers(0, 256, layout.size, np.uint8).reshape(-1, layout.stride)
    if layout.stride > layout.width:
        frame = frame.reshape(layout.height, layout.width, -1)
    code = CONVERSIONS[layout.format]
    whole = np.empty((layout.height, layout.width, 3), np.uint8)
    small, swapped = np.empty((2, height, width, 3), np.uint8)
    planes = np.empty((3, height, width), np.float32)
    scale = np.diag([layout.width / width, layout.height / height, 1])
    matrix = scale @ [[np.cos(TURN), -np.sin(TURN), 0], [np.sin(TURN), np.cos(TURN), 0], [0, 0, 1]]

    def resized(source: Any) -> Any:
        if form == "turned":
            flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
            return cv2.warpAffine(source, matrix[:2], size, small, flags, cv2.BORDER_REPLICATE)
        return source if source.shape == small.shape else cv2.resize(source, size, small)

    def finished(picture: Any) -> Any:
        return np.multiply(picture.transpose(2, 0, 1), np.float32(1 / 255), planes) if form == "floats" else picture

    def ours() -> Any:
        if form == "floats":
            return camber.warp(frame, layout, None, size, "rgb", std=255, out=planes)
        return camber.warp(
            frame, layout, matrix if form == "turned" else None, size, "rgb", channels_last=True, out=small
        )

    works: list[Work] = [ours, lambda: finished(resized(cv2.cvtColor(frame, code, whole)))]
    if layout.format == "bgr":
        works.append(lambda: finished(cv2.cvtColor(resized(frame), code, swapped)))
    return works


def publish(arguments: argparse.Namespace, leads: Leads) -> None:
    rows = (
        [f"`{pixels}`", *(f"{np.median(each):.2f}x ({min(each):.2f}x)" for each in forms.values())]
        for pixels, forms in leads.items()
    )
    table = measured.table(("Median speed against OpenCV (worst)", *arguments.forms), rows)
    measured.publish(arguments, "pictures", measured.origin(arguments, f"with OpenCV {cv2.__version__}"), table)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    measured.add_flags(parser)
    parser.add_argument("--formats", nargs="+", choices=CONVERSIONS, default=list(CONVERSIONS))
    parser.add_argument("--forms", nargs="+", choices=FORMS, default=FORMS)
    parser.add_argument("--rounds", type=int, default=6)
    arguments = parser.parse_args()
    cv2.setNumThreads(1)
    leads: Leads = {}
    print(f"Milliseconds of camber / of OpenCV {cv2.__version__}, in its quickest order; * marks where it is ahead.")
    for pixels, form in itertools.product(arguments.formats, arguments.forms):
        print(f"\n{pixels + ' ' + form:12}", *(f"{'{}x{}'.format(*size):>15}" for size in PICTURES))
        for frame in FRAMES:
            cells = []
            for size in PICTURES:
                ours, *theirs = least_milliseconds(
                    rivals(camber.FrameLayout(*frame, pixels), size, form), arguments.rounds
                )
                leads.setdefault(pixels, {}).setdefault(form, []).append(min(theirs) / ours)
                cells.append(f"{'*' * (ours > min(theirs))}{ours:.3f}/{min(theirs):.3f}")
            print(f"{'{}x{}'.format(*frame):12}", *(f"{cell:>15}" for cell in cells))
    publish(arguments, leads)


if __name__ == "__main__":
    main()
