"""`replay --image`: colours, resizing and normalisation, for models that take an RGB picture."""

import numpy as np
import pytest
from frame_formats import Scene
from helpers import camber, compile_model, make_model
from onnx import helper
from openpilot_models import ffmpeg, needs_ffmpeg, noise_frames, replay, write_y4m


def echo(folder, *shape, dtype=np.float32):
    model = make_model([helper.make_node("Identity", ["x"], ["seen"])], {"x": (dtype, shape)}, ["seen"])
    return compile_model(model, folder)


@pytest.fixture(scope="module")
def planar(tmp_path_factory):
    return echo(tmp_path_factory.mktemp("planar"), 1, 3, 40, 300)


def rgb(frame, width, height):
    return Scene("i420", frame).resized(width, height)


def seen(artifact, video, image):
    return replay(artifact, video, video.with_name("out.npz"), "--image", image)["seen"]


def test_stretched_and_normalised(planar, tmp_path):
    frames = noise_frames(2, 96, 64)
    actual = seen(planar, write_y4m(tmp_path / "in.y4m", frames), "bgr,mean=10:20.5:-30,std=50")
    expected = [(rgb(frame, 300, 40)[..., ::-1] - (10, 20.5, -30)) / 50 for frame in frames]
    np.testing.assert_allclose(actual, np.transpose(expected, (0, 3, 1, 2)), atol=1e-4)


@pytest.mark.parametrize(("image", "top", "fill"), [("rgb,letterbox", 8, 114), ("rgb,fill=7,letterbox=top-left", 0, 7)])
def test_letterboxed_bytes_with_channels_last(image, top, fill, tmp_path):
    frames, expected = noise_frames(1, 96, 64), np.full((48, 48, 3), float(fill))
    expected[top : top + 32] = rgb(frames[0], 48, 32)
    actual = seen(echo(tmp_path, 1, 48, 48, 3, dtype=np.uint8), write_y4m(tmp_path / "in.y4m", frames), image)
    np.testing.assert_allclose(actual[0], expected, atol=0.501)


def test_a_centre_crop(tmp_path):
    frames = noise_frames(1, 96, 64)
    actual = seen(echo(tmp_path, 1, 48, 48, 3), write_y4m(tmp_path / "in.y4m", frames), "rgb,crop")
    np.testing.assert_allclose(actual[0], Scene("i420", frames[0]).cropped(16, 0, 64, 64).resized(48, 48), atol=1e-3)


@needs_ffmpeg
@pytest.mark.parametrize(
    ("name", "pixels", "flags"),
    [
        *(("in.y4m", pixels, "") for pixels in ("yuv411p", "yuv422p", "yuvj444p", "yuva444p", "yuv420p16")),
        *(("in.mkv", pixels, "") for pixels in ("yuv420p", "yuv444p10", "bgr0")),
        ("in.mkv", "yuv420p", "-vf scale=out_color_matrix=bt709 -colorspace bt709"),
        ("in.mkv", "yuv420p", "-vf scale=out_range=full -color_range pc"),
        ("in.png", "rgb24", ""),
    ],
)
def test_every_format_and_range_gives_the_same_colour(name, pixels, flags, planar, tmp_path):
    """At an odd size, but for samples of two bytes in Y4M, whose odd rows ffmpeg 5 writes short."""
    source, size = tmp_path / "orange.rgb", (34, 21) if pixels == "yuv420p16" else (33, 21)
    source.write_bytes(bytes([230, 120, 30]) * size[0] * size[1])
    flags = [
        *flags.split(),
        "-strict",
        -1,
        "-sws_flags",
        "bicubic+full_chroma_inp",
        *(["-c:v", "ffv1"] if name.endswith("mkv") else []),
    ]
    ffmpeg("-s", "{}x{}".format(*size), "-pix_fmt", "rgb24", "-i", source, "-pix_fmt", pixels, *flags, tmp_path / name)
    assert np.abs(seen(planar, tmp_path / name, "rgb")[0].T - (230, 120, 30)).max() < 3


def test_output_of_bounded_length_is_padded(tmp_path):
    model = make_model([helper.make_node("NonZero", ["x"], ["lit"])], {"x": (np.uint8, (3, 2, 2))}, ["lit"])
    frames = [[np.uint8([[16, 16], [level, 16]]), *np.full((2, 1, 1), 128, np.uint8)] for level in (235, 16)]
    video = write_y4m(tmp_path / "in.y4m", frames)
    result = replay(compile_model(model, tmp_path), video, tmp_path / "out.npz", "--image", "rgb")
    assert result["lit_length"].tolist() == [3, 0]
    assert result["lit"][0, :, :3].tolist() == [[0, 1, 2], [1, 1, 1], [0, 0, 0]]
    assert result["lit"].sum() == 6


def test_grey_y4m(planar, tmp_path):
    video = write_y4m(tmp_path / "in.y4m", [[np.full((5, 7), 257 * 200, np.uint16)]], "Cmono16 XCOLORRANGE=FULL")
    np.testing.assert_array_equal(seen(planar, video, "rgb"), 200)


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ([], "say what picture it takes"),
        (["--image", "yuv"], "rgb or bgr"),
        (["--image", "rgb,mean=1:2"], "not 'mean=1:2'"),
        (["--image", "rgb,fill=256"], "not 'fill=256'"),
        (["--image", "rgb,letterbox=left"], "not 'letterbox=left'"),
        (["--image", "rgb,std=0"], "not zero"),
        (["--image", "rgb", "--focal", 910], "no effect"),
        (["--image", "rgb", "--overlay", "out.png"], "for driving models"),
    ],
)
def test_bad_flag(flags, message, planar, tmp_path):
    video = write_y4m(tmp_path / "in.y4m", noise_frames(1, 8, 8))
    assert message in camber("replay", planar, video, "-o", "out.npz", *flags, status=2, cwd=tmp_path).stderr
    assert list(tmp_path.iterdir()) == [video]


@pytest.mark.parametrize(
    ("shape", "dtype", "message"), [((1, 4, 8, 8), np.float32, "[1,4,8,8]"), ((3, 8, 8), np.uint8, "normalised")]
)
def test_model_that_takes_no_such_picture(shape, dtype, message, tmp_path):
    artifact, video = echo(tmp_path, *shape, dtype=dtype), write_y4m(tmp_path / "in.y4m", noise_frames(1, 8, 8))
    assert message in camber("replay", artifact, video, "-o", tmp_path / "o.npz", "--image=rgb,std=2", status=2).stderr


def on_highway(model, image, data, folder):
    artifact = compile_model(data / "models" / f"{model}.onnx", folder)
    return replay(artifact, data / "media" / "highway.mp4", folder / "out.npz", "--image", image, "--frames", 3)


@needs_ffmpeg
@pytest.mark.slow
def test_twinlitenet_finds_the_lane(data, tmp_path):
    result = on_highway("twinlitenet", "rgb,std=255", data, tmp_path)
    drivable, lines = (result[name].argmax(1) for name in ("da", "ll"))
    assert drivable[:, 290:340, 270:390].mean() > 0.95
    assert not drivable[:, :180].any()
    assert lines[:, 300, 430:520].any(1).all()  # the solid line on the right
    assert not lines[:, 300, 260:400].any()


@needs_ffmpeg
@pytest.mark.slow
def test_yolox_finds_cars_on_the_road(data, tmp_path):
    boxes = on_highway("yolox_nano", "bgr,letterbox=top-left", data, tmp_path)["output"]
    rows = np.concatenate([np.arange((416 // cell) ** 2) // (416 // cell) * cell for cell in (8, 16, 32)])
    is_car = boxes[..., 4] * boxes[..., 5 + 2] > 0.3
    assert is_car.any(1).all()
    assert (np.abs(rows[is_car.any(0)] - 135) < 30).all()


def test_the_diffs_page_gives_both_bounds_of_a_free_size(tmp_path):
    model = make_model([helper.make_node("Identity", ["x"], ["seen"])], {"x": (np.float32, [1, 3, 8, "w"])}, ["seen"])
    video = write_y4m(tmp_path / "in.y4m", noise_frames(1, 16, 16))
    for name, width in (("a", "4..8"), ("b", "8")):
        artifact = compile_model(model, tmp_path, "--shape", f"x=1x3x8x{width}")
        camber("replay", artifact, video, "--image", "rgb", "-o", tmp_path / f"{name}.npz")
    camber("diff", tmp_path / "a.npz", tmp_path / "b.npz", "--html", page := tmp_path / "page.html")
    assert "[1,3,8,4..8]" in page.read_text()
    assert "[1,3,8,8]" in page.read_text()
