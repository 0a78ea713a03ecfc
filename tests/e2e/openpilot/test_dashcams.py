"""Video from cameras that are not comma's: what they add to it, where it begins, and how they are mounted."""

import re

import numpy as np
import pytest
from helpers import assert_matches, camber, make_model, save_model
from make_generations import NEW_IMAGES, floats
from onnx import TensorProto
from onnx.helper import make_node
from openpilot_models import (
    compile_echo,
    compile_openpilot,
    ffmpeg,
    needs_ffmpeg,
    noise_frames,
    recording,
    slices_property,
    write_y4m,
)

FOCAL = ("--focal", 150)
H264 = ("-c:v", "libx264", "-qp", 10, "-g", 8, "-sc_threshold", 0)
HEVC = ("-c:v", "libx265", "-preset", "ultrafast", "-x265-params", "keyint=8:open-gop=0:scenecut=0:log-level=none")


@pytest.fixture(scope="module")
def echo(tmp_path_factory):
    return compile_echo(tmp_path_factory.mktemp("echo"))


@pytest.fixture
def seen(echo, tmp_path):
    return lambda video, *flags: recording(echo, video, tmp_path / "out.npz", *FOCAL, "--fps", 20, *flags)["seen"]


@pytest.fixture
def encode(tmp_path):
    def write(name, *flags):
        ffmpeg("-i", write_y4m(tmp_path / "road.y4m", noise_frames(24, 96, 64)), *flags, tmp_path / name)
        return tmp_path / name

    return write


@needs_ffmpeg
@pytest.mark.parametrize(
    ("name", "codec"), [("a.ts", H264), ("a.h264", H264), ("a.ts", HEVC), ("a.hevc", HEVC), ("a.mkv", HEVC)]
)
def test_a_recording_that_begins_between_key_frames(name, codec, encode, seen, echo, tmp_path):
    whole, joined = encode(name, *codec), tmp_path / f"joined-{name}"
    if name.endswith("mkv"):
        ffmpeg("-i", whole, "-ss", 0.15, "-c", "copy", "-copyinkf", joined)
    else:
        joined.write_bytes(whole.read_bytes()[whole.stat().st_size // 8 :])
    expected = seen(whole)[8:]
    assert np.array_equal(seen(joined), expected)
    assert np.array_equal(seen(joined, "--frames", 3), expected[:3])
    if codec is H264:
        good, middle = joined.read_bytes(), joined.stat().st_size * 2 // 3
        joined.write_bytes(good[:middle] + b"\xff" * 3000 + good[middle + 3000 :])
        said = camber("replay", echo, joined, "-o", tmp_path / "out.npz", *FOCAL, status=2).stderr
        assert "it is damaged" in said


@needs_ffmpeg
@pytest.mark.parametrize(
    ("name", "codec", "mark", "marked"),
    [
        ("a.h264", H264, b"\0\0\1\x65", b"\0\0\1\x06\xf0\x28" + b"\x55" * 32 + b"\x80\0\0\1\x65"),
        ("a.mjpeg", (), b"\xff\xd8", b"\xff\xd8\xff\xe0\0\4ab"),
    ],
    ids=["SEI", "APP"],
)
def test_a_vendors_own_data_harms_no_picture(name, codec, mark, marked, encode, seen):
    expected = seen(video := encode(name, *codec))
    video.write_bytes(video.read_bytes().replace(mark, marked))
    assert np.array_equal(seen(video), expected)
    assert np.array_equal(seen(video, "--frames", 9), expected[:9])


def compile_odometer(folder, gain, speed=20, yaw_rate=0):
    """It takes the car to head for the bright spot in its view, and errs by the factor `gain`."""
    down, right = (np.mgrid[:128, :256] * 2 - np.reshape([47.6, 256], (2, 1, 1))) / 910
    rays = np.zeros((2, 6, 128, 256, 12), np.float32)
    rays[0, 0, ..., :3] = speed * np.stack([np.ones_like(down), gain * right, gain * down], -1)
    rays[0, 0, ..., 5] = yaw_rate
    nodes = [
        make_node("Cast", ["new_img"], ["pixels"], to=TensorProto.FLOAT),
        make_node("Reshape", ["pixels", "row"], ["flat"]),
        make_node("MatMul", ["flat", "rays"], ["sums"]),
        make_node("MatMul", ["flat", "ones"], ["total"]),
        make_node("Div", ["sums", "total"], ["outputs"]),
    ]
    weights = {"row": [1, -1], "rays": rays.reshape(-1, 12), "ones": rays[..., 0].reshape(-1, 1) / speed}
    model = make_model(
        nodes, {"new_img": NEW_IMAGES}, {"outputs": floats(1, 12)}, weights, metadata=slices_property({"pose": 12})
    )
    return compile_openpilot([save_model(model, folder / "odometer.onnx")], folder)


@pytest.fixture
def drive(tmp_path):
    """Towards a spot that lies at a pitch of 0.03 and a yaw of -0.05."""
    rows, columns = np.mgrid[:400, :640]
    x, y = 320 + 900 * np.tan(-0.05), 200 - 900 * np.tan(0.03) / np.cos(-0.05)
    luma = np.uint8(250 * np.exp(-((columns - x) ** 2 + (rows - y) ** 2) / 60))
    return write_y4m(tmp_path / "drive.y4m", [[luma, *np.zeros((2, 200, 320), np.uint8)]] * 16)


@pytest.mark.parametrize("gain", [1, 0.7])
def test_the_angles_are_estimated_printed_and_used(gain, drive, tmp_path):
    artifact, output = compile_odometer(tmp_path, gain), tmp_path / "auto.npz"
    said = camber("replay", artifact, drive, "-o", output, "--focal", 900, "--calib", "auto").stderr
    angles = re.search(r"--calib (\S+)", said)[1]
    assert list(map(float, angles.split(","))) == pytest.approx([0, 0.03, -0.05], abs=0.001)
    given = recording(artifact, drive, tmp_path / "given.npz", "--focal", 900, "--calib", angles)
    assert_matches(dict(np.load(output)), given, 0)


@pytest.mark.parametrize(("model", "flags"), [({"speed": 5}, ()), ({"yaw_rate": 0.1}, ()), ({}, ("--speed", 2))])
def test_slow_or_turning_steps_say_nothing_of_the_angles(model, flags, drive, tmp_path):
    arguments = (compile_odometer(tmp_path, 1, **model), drive, "-o", tmp_path / "out.npz", "--focal", 900, *flags)
    assert "and found 0" in camber("replay", *arguments, "--calib", "auto", status=2).stderr


def test_the_angles_need_a_pose(echo, drive, tmp_path):
    said = camber("replay", echo, drive, "-o", tmp_path / "out.npz", *FOCAL, "--calib", "auto", status=2).stderr
    assert "'pose' head" in said
