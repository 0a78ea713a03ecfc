"""examples/detector, in both languages."""

import os
import subprocess
import sys

import numpy as np
import pytest
from helpers import PACKAGE_ON_PATH, ROOT, compile_model, make_model, run_tool
from onnx.helper import make_node as node
from openpilot_models import ffmpeg, needs_ffmpeg, write_y4m

EXAMPLE = ROOT / "examples" / "detector"
F32 = np.float32
RED, GREEN, BLUE = (81, 90, 240), (145, 54, 34), (41, 240, 110)


def square_finder():
    """With YOLOX's ports: each coloured cell of any grid reports the square of 32 pixels that it lies in."""
    nodes, weights = (
        [node("ReduceMax", ["images", "one"], ["lit"])],
        {"one": np.int64([1]), "rows": np.int64([1, -1, 1])},
    )
    for n in (8, 16, 32):
        nodes += [
            node("Neg", ["lit"], [f"dark{n}"]),
            node("MaxPool", [f"dark{n}"], [f"darkest{n}"], kernel_shape=[n, n], strides=[n, n]),
            node("Reshape", [f"darkest{n}", "rows"], [f"column{n}"]),
            node("Less", [f"column{n}", "limit"], [f"is_lit{n}"]),
            node("Where", [f"is_lit{n}", f"car{n}", "nothing"], [f"rows{n}"]),
        ]
        offsets = (np.arange(128 // n) * n // 32 * 32 + 16) / n - np.arange(128 // n)
        weights[f"car{n}"] = F32([[x, y, *[np.log(32.1 / n)] * 2, 1, 0, 0, 0.9] for y in offsets for x in offsets])
    nodes.append(node("Concat", ["rows8", "rows16", "rows32"], ["output"], axis=1))
    weights |= {"limit": F32(-150), "nothing": F32(0)}
    return make_model(nodes, {"images": (F32, [1, 3, 128, 128])}, ["output"], weights)


@pytest.fixture(scope="module")
def classifier(tmp_path_factory):
    """Its class is the strongest of red, green and blue. It takes fewer crops at once than a frame may have."""
    nodes = [node("GlobalAveragePool", ["x"], ["mean"]), node("Flatten", ["mean"], ["scores"])]
    model = make_model(nodes, {"x": (F32, ["n", 3, 12, 12])}, ["scores", "mean"])
    return compile_model(model, tmp_path_factory.mktemp("classifier"), "--shape", "x=1..2x3x12x12")


@pytest.fixture(scope="module", params=["python", "c++"])
def detect(request, prefix, classifier, tmp_path_factory):
    command = [sys.executable, EXAMPLE / "detector.py"]
    if request.param == "c++":
        build = tmp_path_factory.mktemp("build")
        flags = "-DCMAKE_CXX_FLAGS=-Wall -Wextra -Werror"
        run_tool("cmake", "-G", "Ninja", "-S", EXAMPLE, "-B", build, f"-DCMAKE_PREFIX_PATH={prefix}", flags)
        run_tool("cmake", "--build", build)
        command = [build / "detector"]

    def run(finder, video):
        return subprocess.run(
            [*command, finder, classifier],
            input=video,
            capture_output=True,
            env=os.environ | PACKAGE_ON_PATH,
            check=False,
        )

    return run


def cars_of(done):
    assert done.returncode == 0, done.stderr
    return [tuple(map(int, line.split())) for line in done.stderr.splitlines()]


def scene(squares):
    planes = [np.full((192 // n, 256 // n), level, np.uint8) for n, level in ((1, 16), (2, 128), (2, 128))]
    for (left, top), color in squares.items():
        for plane, n, level in zip(planes, (1, 2, 2), color, strict=True):
            plane[top // n : (top + 64) // n, left // n : (left + 64) // n] = level + 5
    return planes


def test_it_finds_classifies_and_draws(detect, tmp_path):
    finder, squares = compile_model(square_finder(), tmp_path), {(0, 0): GREEN, (128, 0): BLUE, (64, 128): RED}
    video = write_y4m(tmp_path / "in.y4m", [scene({}), scene(squares)]).read_bytes()
    done = detect(finder, video)
    cars = cars_of(done)
    assert [(frame, kind) for frame, *_, kind in cars] == [(1, 1), (1, 2), (1, 0)]
    np.testing.assert_allclose([car[1:5] for car in cars], [(*corner, 64, 64) for corner in squares], atol=1)

    size = 256 * 192 * 3 // 2
    assert (len(done.stdout), done.stdout[:-size]) == (len(video), video[:-size])
    before, after = (
        np.frombuffer(each[-size:], np.uint8)[: 256 * 192].reshape(192, 256) for each in (video, done.stdout)
    )
    assert set(after[before != after]) == {GREEN[0], BLUE[0], RED[0]}
    assert (after[150, 63], after[150, 62]) == (RED[0], 16)

    for wrong, cause in ((video[:-1], b"frame 1 is damaged"), (video.replace(b"C420jpeg", b"C444"), b"yuv420p")):
        assert (failed := detect(finder, wrong)).returncode == 1
        assert cause in failed.stderr


@needs_ffmpeg
@pytest.mark.slow
def test_yolox_finds_the_cars_on_a_highway(detect, data, tmp_path):
    ffmpeg("-i", data / "media" / "highway.mp4", "-frames:v", 3, "-pix_fmt", "yuv420p", tmp_path / "in.y4m")
    yolox = compile_model(data / "models" / "yolox_nano.onnx", tmp_path)
    cars = cars_of(detect(yolox, (tmp_path / "in.y4m").read_bytes()))
    assert {frame for frame, *_ in cars} == {0, 1, 2}
    assert all(290 < top + height / 2 < 360 and width < 200 for _, _, top, width, height, _ in cars)
