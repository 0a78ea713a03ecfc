"""Which frame of a video each step of an openpilot model takes."""

import numpy as np
import pytest
from helpers import camber
from openpilot_models import compile_echo, ffmpeg, needs_ffmpeg, recording, write_y4m

FOCAL = ("--focal", 150)
AT_30 = [3 * step // 2 for step in range(20)]  # a second's frames; a tie goes to the earlier one
H264 = ("-c:v", "libx264", "-qp", 0)


def hevc(options=""):
    return "-preset", "ultrafast", "-x265-params", f"lossless=1:log-level=none{options}"


def counting(path, count, rate):
    """Frame N is all of the level N + 1."""
    frames = [[np.full(shape, n + 1, np.uint8) for shape in [(64, 64), (32, 32), (32, 32)]] for n in range(count)]
    return write_y4m(path, frames, rate and f"F{rate}")


@pytest.fixture(scope="module")
def echo(tmp_path_factory):
    return compile_echo(tmp_path_factory.mktemp("echo"))


@pytest.fixture
def taken(echo, tmp_path):
    """taken(video, flags...) lists the frames that the model saw, which must be those that the output names."""

    def replay(video, *flags):
        result = recording(echo, video, tmp_path / "out.npz", *FOCAL, *flags)
        assert result["video_frame"].tolist() == (result["seen"][:, 0, 0, 0, 0] - 1).tolist()
        return result["video_frame"].tolist()

    return replay


@pytest.fixture
def refusal(echo, tmp_path):
    return lambda video, *flags: (
        camber("replay", echo, video, "-o", tmp_path / "o.npz", *FOCAL, *flags, status=2).stderr
    )


@pytest.mark.parametrize(
    ("rate", "count", "expected"),
    [
        ("30:1", 30, AT_30),
        ("30000:1001", 30, AT_30),
        ("60:1", 60, list(range(0, 60, 3))),
        ("25:1", 10, [0, 1, 2, 4, 5, 6, 7, 9]),
        ("10:1", 3, [0, 0, 1, 1, 2, 2]),
        ("60:1", 1, [0]),
    ],
)
def test_each_step_takes_the_nearest_frame(rate, count, expected, taken, tmp_path):
    assert taken(counting(tmp_path / "road.y4m", count, rate)) == expected


@needs_ffmpeg
@pytest.mark.parametrize(
    ("name", "flags", "expected"),
    [
        ("road.mp4", H264, AT_30),
        ("road.mkv", H264, AT_30),
        ("late.ts", (*H264, "-output_ts_offset", 100), AT_30),
        ("road.h264", H264, AT_30),
        ("timecodes.ts", ("-c:v", "mpeg2video", "-q:v", 1, "-g", 1, "-dc", 10), AT_30),
        ("dashcamera.hevc", hevc(), AT_30),
        ("timeless.hevc", hevc(":vui-timing-info=0"), list(range(30))),
        ("route--3--fcamera.hevc", hevc(), list(range(30))),
    ],
)
def test_a_files_own_times_count(name, flags, expected, taken, tmp_path):
    ffmpeg("-i", counting(tmp_path / "road.y4m", 30, "30:1"), *flags, tmp_path / name)
    assert taken(tmp_path / name) == expected
    assert taken(tmp_path / name, "--frames", 11) == [frame for frame in expected if frame < 11]
    assert taken(tmp_path / name, "--fps", 60) == list(range(0, 30, 3))


@needs_ffmpeg
def test_uneven_timestamps(taken, refusal, tmp_path):
    source = counting(tmp_path / "road.y4m", 6, "100:1")
    ffmpeg("-i", source, "-vf", "setpts=N*N", *H264, tmp_path / "uneven.mkv")  # 0, 10, 40, 90, 160 and 250 ms
    assert taken(tmp_path / "uneven.mkv") == [0, 2, 3, 4, 4, 5]
    ffmpeg("-i", source, "-vf", "setpts=N*7000", *H264, tmp_path / "paused.mkv")
    assert "jump by 70 s at frame 1; give its frames a second with --fps" in refusal(tmp_path / "paused.mkv")


def test_a_rate_that_is_not_stated_is_not_guessed(taken, refusal, tmp_path):
    video = counting(tmp_path / "road.y4m", 30, "")
    assert "--fps" in refusal(video)
    assert taken(video, "--fps", 30) == AT_30


@needs_ffmpeg
def test_nor_is_that_of_a_bare_stream(refusal, tmp_path):
    ffmpeg("-f", "lavfi", "-i", "testsrc2=64x64", "-frames:v", 4, tmp_path / "road.mjpeg")
    assert "--fps" in refusal(tmp_path / "road.mjpeg")


@needs_ffmpeg
def test_fps_holds_across_segments(echo, tmp_path):
    for number in range(2):
        (tmp_path / f"route/{number}").mkdir(parents=True)
        ffmpeg("-i", counting(tmp_path / "part.y4m", 4, "20:1"), *hevc(), tmp_path / f"route/{number}/fcamera.hevc")
    result = recording(echo, tmp_path / "route", tmp_path / "out.npz", *FOCAL, "--fps", 25)
    assert result["video_frame"].tolist() == [0, 1, 2, 4, 5, 6, 7]
    assert result["seen"][:, 0, 0, 0, 0].tolist() == [1, 2, 3, 1, 2, 3, 4]


def test_each_camera_goes_by_its_own_times(echo, tmp_path):
    road, wide = counting(tmp_path / "road.y4m", 30, "30:1"), counting(tmp_path / "wide.y4m", 60, "60:1")
    result = recording(echo, road, tmp_path / "out.npz", *FOCAL, "--wide", wide, "--wide-focal", 60)
    assert (result["seen"][:, :, 0, 0, 0] - 1).T.tolist() == [AT_30, list(range(0, 60, 3))]


def test_frame_data_and_desires_go_by_the_videos_frames(small_pipeline, tmp_path):
    artifact, video = small_pipeline("G4")[1], counting(tmp_path / "road.y4m", 9, "60:1")
    rows = (f"{100 + frame + 2 * (frame > 4)},{frame}\n" for frame in range(9))
    (tmp_path / "data.csv").write_text("frame_id,speed\n" + "".join(rows))
    flags = (tmp_path / "out.npz", *FOCAL, "--frame-data", tmp_path / "data.csv")
    result = recording(artifact, video, *flags, "--desire=1@3")
    assert result["frame_id"].tolist() == [100, 103, 108]
    assert result["speed"].tolist() == [0, 3, 6]
    assert result["dropped_frames"].tolist() == [0, 0, 2]
    between_steps = recording(artifact, video, *flags, "--desire=1@1", "--desire=none@2")
    assert np.array_equal(between_steps["raw"], result["raw"])
    assert not np.array_equal(recording(artifact, video, *flags)["raw"], result["raw"])
    cut_short = camber("replay", artifact, video, "-o", *flags, "--frames", 3, "--desire=1@3", status=2)
    assert "--desire names frame 3, but --frames plays only 0 to 2" in cut_short.stderr
