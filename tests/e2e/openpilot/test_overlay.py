"""`replay --overlay`, with a model whose heads are known, and `camber demo`."""

import re

import numpy as np
import openpilot_reference as reference
import pytest
from helpers import ROOT, camber, make_model, save_model
from make_generations import GENERATIONS, NEW_IMAGES, floats
from onnx import helper
from openpilot_models import compile_openpilot, ffmpeg, needs_ffmpeg, save_models, slices_property, write_y4m
from PIL import Image

FOCAL, CALIBRATION = 700, (0.02, 0.05, -0.04)
BLACK = [np.full((361, 641), 16, np.uint8), *np.full((2, 181, 321), 128, np.uint8)]
FLAGS = ("--focal", FOCAL, "--calib", ",".join(map(str, CALIBRATION)))


def lines(*offsets, deviations):
    means = np.array([[[offset, 1.22]] * 33 for offset in offsets])
    return np.append(means, np.repeat(np.log(deviations), 66))


@pytest.fixture(scope="module")
def straight(tmp_path_factory):
    """A straight road with a lead 20 m ahead. The first lane line and the right edge are in doubt."""
    plan = np.zeros((2, 33, 15))
    plan[0, :, 0] = 20 * reference.PLAN_TIMES
    heads = {"plan": plan.ravel(), "lane_lines": lines(-3, -1.5, 1.5, 3, deviations=[1] * 4)}
    heads |= {"lane_lines_prob": [9, -9, -9, 9, -9, 9, -9, 9], "road_edges": lines(-4, 4, deviations=[0.1, 2])}
    heads |= {"lead": np.tile([20, 2.2, 0, 0], 36), "lead_prob": [5, -5, -5]}
    vector = np.concatenate(list(heads.values()), dtype=np.float32)[None]
    metadata = slices_property({name: len(values) for name, values in heads.items()})
    nodes, outputs = [helper.make_node("Identity", ["vector"], ["outputs"])], {"outputs": floats(*vector.shape)}
    model = make_model(nodes, {"new_img": NEW_IMAGES}, outputs, {"vector": vector}, metadata=metadata)
    folder = tmp_path_factory.mktemp("straight")
    return compile_openpilot([save_model(model, folder / "straight.onnx")], folder)


@pytest.fixture
def night(tmp_path):
    return write_y4m(tmp_path / "night.y4m", [BLACK] * 4, "F30:1")


def decoded(path, height, width):
    pixels = ffmpeg("-i", path, "-f", "rawvideo", "-pix_fmt", "rgb24", "-")
    return np.frombuffer(pixels, np.uint8).reshape(-1, height, width, 3).astype(int)


def colour_at(picture, ahead, right, below=0):
    x, y, w = reference.warp_matrix(BLACK[0], FOCAL, (1, 0, 0), CALIBRATION) @ (right, 1.22, ahead)
    return picture[round(y / w) + below, round(x / w)]


@needs_ffmpeg
def test_heads_are_drawn_where_the_camera_sees_them(straight, night, tmp_path):
    camber("replay", straight, night, "--overlay", tmp_path / "out.png", *FLAGS)
    [picture] = decoded(tmp_path / "out.png", 361, 641)
    assert colour_at(picture, 8, 0.8).argmax() == 1  # the path is green
    assert colour_at(picture, 27, 0).any()
    assert colour_at(picture, 6, -1.5).min() > 150
    assert colour_at(picture, 6, 1.5).min() > 150
    assert colour_at(picture, 12, -4).argmax() == 0  # an edge is red
    assert colour_at(picture, 20, 2.2, below=8).tolist() == [215, 35, 50]
    for empty in [(8, 1), (33, 0), (12, -3), (12, 4), (140, -1.5)]:
        assert not colour_at(picture, *empty).any(), empty
    assert len(np.unique(picture[300, :, 1])) > 8  # edges are blended


@needs_ffmpeg
def test_mp4_has_the_frame_of_every_step(straight, night, tmp_path):
    for name in ("out.png", "-a b:c.mp4"):
        camber("replay", straight, night, f"--overlay={name}", "-o", "out.npz", *FLAGS, cwd=tmp_path)
    frames = decoded(tmp_path / "-a b:c.mp4", 362, 642)
    assert len(frames) == 3
    assert np.abs(frames[:, :361, :641] - decoded(tmp_path / "out.png", 361, 641)).mean() < 2
    assert b" F20:1 " in ffmpeg("-i", tmp_path / "-a b:c.mp4", "-f", "yuv4mpegpipe", "-")[:80]


def test_random_heads_and_no_ffmpeg(night, tmp_path):
    artifact = compile_openpilot(save_models(GENERATIONS["G1b"].values(), tmp_path), tmp_path)
    bare = {"env": {"PATH": str(tmp_path)}, "cwd": tmp_path}
    camber("replay", artifact, night, "--overlay", "out.png", *FLAGS, **bare)
    assert np.asarray(Image.open(tmp_path / "out.png")).shape == (361, 641, 3)
    assert "needs the ffmpeg" in camber("replay", artifact, night, "--overlay=out.mp4", *FLAGS, status=3, **bare).stderr


@pytest.mark.parametrize("name", ["kept.png", pytest.param("kept.mp4", marks=needs_ffmpeg)])
def test_failure_keeps_the_earlier_overlay(name, straight, night, tmp_path):
    night.write_bytes(night.read_bytes()[:-1])
    (tmp_path / name).write_text("earlier")
    camber("replay", straight, night, "--overlay", tmp_path / name, *FLAGS, status=2, env={"TMPDIR": str(tmp_path)})
    assert (tmp_path / name).read_text() == "earlier"
    assert {path.name for path in tmp_path.iterdir()} == {name, night.name}


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ([], "-o, --overlay or both"),
        (["--overlay=a.gif"], ".mp4 or .png"),
        (["--overlay=a.png", "--camera-height=0"], "positive"),
    ],
)
def test_bad_flag(flags, message, straight, night, tmp_path):
    assert message in camber("replay", straight, night, *FLAGS, *flags, status=2, cwd=tmp_path).stderr


@pytest.mark.parametrize("seed", [0, 12345])
def test_demo_follows_the_lanes(seed, tmp_path):
    report = camber("demo", "--seed", seed, "--frames", 12, cwd=tmp_path).stdout
    errors = {int(ahead): float(error) for error, ahead in re.findall(r"([\d.]+) m at (\d+) m", report)}
    assert errors[12] < 0.1
    assert errors[48] < 0.25
    folder = tmp_path / "camber-demo"
    assert (folder / "overlay.png").read_bytes().startswith(b"\x89PNG")
    assert np.load(folder / "drive.npz")["raw"].shape == (12, 2576)
    model = (folder / "toy_driving.onnx").read_bytes()
    assert model == (ROOT / "src" / "tools" / "demo" / "toy_driving.onnx").read_bytes()
    assert len(model) < 10**6
    camber("verify", folder / "toy_driving.camber", "--onnx", folder / "toy_driving.onnx")
