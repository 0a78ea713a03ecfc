"""What `replay` does with videos, flags and output files."""

import json
import subprocess
import sys

import numpy as np
import openpilot_reference as reference
import pytest
from helpers import PROGRAM, assert_matches, camber, compile_model, make_model
from make_generations import floats
from onnx import helper
from openpilot_models import (
    GENERATIONS,
    compile_echo,
    compile_openpilot,
    ffmpeg,
    needs_ffmpeg,
    noise_frames,
    recording,
    replay,
    save_models,
    write_y4m,
)

FRAMES = noise_frames(12, 96, 64)
FOCAL = ("--focal", 150)
EARLIER = b"an earlier result"


@pytest.fixture(scope="module")
def echo(tmp_path_factory):
    return compile_echo(tmp_path_factory.mktemp("echo"))


@pytest.fixture(scope="module")
def driving(tmp_path_factory):
    folder = tmp_path_factory.mktemp("driving")
    return compile_openpilot(save_models(GENERATIONS["G4"], folder), folder)


@pytest.fixture
def video(tmp_path):
    return write_y4m(tmp_path / "road.y4m", FRAMES)


def encode(source, path, *flags):
    ffmpeg("-i", source, "-c:v", "libx264", "-qp", 0, *flags, path)
    return path


def warped(frames, focal=150):
    views = (reference.NARROW_VIEW, reference.WIDE_VIEW)
    return np.array([[reference.six_planes(frame, focal, view, (0, 0, 0)) for view in views] for frame in frames])


def assert_refused(artifact, video, folder, message, flags=FOCAL, status=2, **options):
    for output in (folder / "kept.npz", folder / "kept.jsonl"):
        output.write_bytes(EARLIER)
        before = set(folder.iterdir())
        done = camber("replay", artifact, video, "-o", output, *flags, status=status, **options)
        [error] = [line for line in done.stderr.splitlines() if not line.startswith("replaying")]
        assert message in error
        assert output.read_bytes() == EARLIER
        assert set(folder.iterdir()) == before


def test_y4m_reaches_the_warp_byte_for_byte(echo, video, tmp_path):
    video.write_bytes(video.read_bytes().replace(b"FRAME\n", b"FRAME Ip Xnote\n"))
    assert np.array_equal(replay(echo, video, tmp_path / "out.npz", *FOCAL)["seen"], warped(FRAMES))


@pytest.mark.parametrize("size", [(95, 63), (96, 63), (1, 1)])
def test_odd_size_reaches_the_warp_byte_for_byte(size, echo, tmp_path):
    frames = noise_frames(2, *size)
    video = write_y4m(tmp_path / "odd.y4m", frames)
    assert np.array_equal(replay(echo, video, tmp_path / "out.npz", *FOCAL)["seen"], warped(frames))


def test_deep_and_fine_y4m_is_rounded_and_averaged(echo, tmp_path):
    planes = np.random.default_rng(0).integers(0, 1024, (3, 63, 95), np.uint16)
    video = write_y4m(tmp_path / "deep.y4m", [planes], "C444p10")
    luma, *chroma = np.minimum((planes + 2) // 4, 255)
    chroma = [(np.pad(plane, (0, 1), "edge").reshape(32, 2, 48, 2).sum((1, 3)) + 2) // 4 for plane in chroma]
    assert np.array_equal(replay(echo, video, tmp_path / "out.npz", *FOCAL)["seen"], warped([[luma, *chroma]]))


def test_y4m_may_come_through_a_pipe(echo, video, tmp_path):
    with subprocess.Popen(["cat", video], stdout=subprocess.PIPE) as cat:
        camber("replay", echo, "/dev/stdin", "-o", tmp_path / "out.npz", *FOCAL, stdin=cat.stdout)
    assert np.array_equal(np.load(tmp_path / "out.npz")["seen"], warped(FRAMES))


@needs_ffmpeg
@pytest.mark.parametrize(
    ("name", "pixels", "width", "height"),
    [
        ("odd.y4m", "yuv420p", 95, 63),
        ("deep.mkv", "yuv444p10le", 96, 64),
        ("rgb.mkv", "bgr0", 95, 64),
        ("grey.mkv", "gray", 96, 63),
    ],
)
def test_any_pixel_format_and_odd_size(name, pixels, width, height, echo, video, tmp_path):
    source = tmp_path / name
    codec = ["-c:v", "ffv1"] if name.endswith("mkv") else ["-strict", -1]
    ffmpeg("-i", video, "-frames:v", 2, "-vf", f"scale={width}:{height}", "-pix_fmt", pixels, *codec, source)
    planar = tmp_path / "planar.y4m"
    ffmpeg(
        "-i",
        source,
        "-pix_fmt",
        pixels.replace("bgr0", "yuv444p"),
        "-strict",
        -1,
        "-sws_flags",
        "bicubic+full_chroma_inp",
        planar,
    )
    assert_matches(*(replay(echo, path, tmp_path / "out.npz", *FOCAL) for path in (source, planar)), 0)


@needs_ffmpeg
@pytest.mark.parametrize("pixels", ["yuvj444p", "yuvj422p", "yuv444p"])
def test_fine_chroma_keeps_its_range(pixels, echo, tmp_path):
    planes = noise_frames(1, 96, 64)[0][0]
    source = tmp_path / "raw.yuv"
    source.write_bytes(planes.tobytes() + bytes([200]) * (planes.size * (1 if "422" in pixels else 2)))
    raw = ("-f", "rawvideo", "-pix_fmt", pixels, "-s", "96x64", "-color_range", "pc")
    ffmpeg(*raw, "-i", source, "-c:v", "libx264", "-qp", 0, tmp_path / "full.mp4")
    expected = warped([[planes, *np.full((2, 32, 48), 200, np.uint8)]])
    assert np.array_equal(replay(echo, tmp_path / "full.mp4", tmp_path / "out.npz", *FOCAL)["seen"], expected)


@needs_ffmpeg
@pytest.mark.parametrize(
    ("name", "flags"),
    [
        ("limited.mp4", []),
        ("full.mp4", ["-bsf:v", "h264_metadata=video_full_range_flag=1"]),
        ("stream.h264", []),
    ],
)
def test_encoded_video_reaches_the_warp_byte_for_byte(name, flags, echo, video, tmp_path):
    encoded = encode(video, tmp_path / name, *flags)
    assert np.array_equal(replay(echo, encoded, tmp_path / "out.npz", *FOCAL)["seen"], warped(FRAMES))
    assert np.array_equal(
        replay(echo, encoded, tmp_path / "out.npz", *FOCAL, "--frames", 5)["seen"], warped(FRAMES[:5])
    )


@needs_ffmpeg
@pytest.mark.parametrize("name", ["-i.mp4", "concat:a|b.mp4", "pipe:0", "frame%03d.png", "a b'$(c)\n.mp4"])
def test_file_name_is_only_a_name(name, echo, video, tmp_path):
    encode(video, tmp_path / "plain.mp4").rename(tmp_path / name)
    camber("replay", echo, "-o", "out.npz", *FOCAL, "--", name, cwd=tmp_path)
    assert np.array_equal(np.load(tmp_path / "out.npz")["seen"], warped(FRAMES))


def test_ffmpeg_may_open_only_files_and_never_learns_the_name(echo, tmp_path):
    fake = tmp_path / "ffmpeg"
    fake.write_text('#!/bin/sh\necho "$@" > "$0.arguments"\n')
    fake.chmod(0o755)
    (tmp_path / "private.mp4").write_bytes(bytes(100))
    camber("replay", echo, "private.mp4", "-o", "out.npz", *FOCAL, status=2, env={"PATH": str(tmp_path)}, cwd=tmp_path)
    arguments = (tmp_path / "ffmpeg.arguments").read_text()
    assert "-protocol_whitelist file -i file:/dev/stdin " in arguments
    assert "private" not in arguments


@needs_ffmpeg
def test_video_that_changes_size_is_not_rescaled(echo, video, tmp_path):
    parts = [encode(video, tmp_path / f"{width}.h264", "-vf", f"scale={width}:64").read_bytes() for width in (96, 48)]
    (tmp_path / "both.h264").write_bytes(b"".join(parts))
    assert_refused(echo, tmp_path / "both.h264", tmp_path, "change size")


@needs_ffmpeg
def test_highway_clip_with_only_a_focal_length(standin, data, tmp_path):
    clip, model = data / "media" / "highway.mp4", standin("driving_supercombo")
    actual = recording(compile_openpilot([model], tmp_path), clip, tmp_path / "out.npz", "--focal", 910)
    chosen = actual.pop("video_frame")
    assert chosen.tolist() == [(5 * step + 1) // 4 for step in range(177)]  # 221 frames are 8.84 s
    assert len(np.unique(actual["desired_curvature_smoothed"])) > len(chosen) / 2

    planes = np.frombuffer(ffmpeg("-i", clip, "-f", "rawvideo", "-"), np.uint8)
    frames = [[f[:1080].reshape(540, 960), *f[1080:].reshape(2, 270, 480)] for f in planes.reshape(221, -1, 480)]
    pipeline = reference.Driving([model.with_suffix(".fp32.onnx")], 910)
    assert_matches(actual, reference.stacked([pipeline.step(frames[frame]) for frame in chosen]))


def test_jsonl_has_the_same_bits_as_npz_on_any_number_of_threads(driving, video, tmp_path):
    arrays = recording(driving, video, tmp_path / "out.npz", *FOCAL, "--speed", 9, "--desire", "turn-left@2")
    camber("replay", driving, video, "-o", tmp_path / "out.jsonl", *FOCAL, "--speed=9", "--desire=1@2", "--threads=3")
    rows = [json.loads(line) for line in (tmp_path / "out.jsonl").read_text().splitlines()]
    assert isinstance(rows[0]["should_stop"], bool)
    assert_matches({key: np.array([row[key] for row in rows], arrays[key].dtype) for key in rows[0]}, arrays, 0)


def test_jsonl_quotes_a_heads_name(echo, video, tmp_path):
    camber("replay", echo, video, "-o", tmp_path / "out.jsonl", *FOCAL, "--frames", 1)
    assert json.loads((tmp_path / "out.jsonl").read_text()).keys() == {
        'a "b"\n',
        "raw",
        "seen",
        "dropped_frames",
        "video_frame",
    }


def test_memory_does_not_grow_with_the_video(echo, tmp_path):
    """Each frame adds 384 KiB to the output."""
    script = "import resource as r, subprocess as s, sys; s.check_call(sys.argv[1:]); print(r.getrusage(-1).ru_maxrss)"

    def peak_kib(repeats):
        video = write_y4m(tmp_path / "long.y4m", FRAMES * repeats)
        command = [sys.executable, "-c", script, PROGRAM, "replay", echo, video, "-o", tmp_path / "out.npz", *FOCAL]
        return int(subprocess.check_output(map(str, command)))

    assert peak_kib(24) - peak_kib(4) < 16 * 1024


BAD_Y4M = {
    "it is empty": lambda _: b"",
    "no frames": lambda good: good[: good.index(b"FRAME")],
    "header is cut off": lambda good: good[:20],
    "cut off in frame 11": lambda good: good[:-1],
    "cut off in frame 12": lambda good: good + b"FRA",
    "damaged where frame 1": lambda good: good[:100] + good[101:],
    "unknown pixel format": lambda good: good.replace(b"C420jpeg", b"C420p17"),
    "no width": lambda good: good.replace(b"W96 ", b""),
    "not 0x64": lambda good: good.replace(b"W96", b"W0"),
    "not 4000000000x64": lambda good: good.replace(b"W96", b"W4000000000"),
}


@pytest.mark.parametrize("message", BAD_Y4M)
def test_bad_y4m(message, driving, video, tmp_path):
    video.write_bytes(BAD_Y4M[message](video.read_bytes()))
    assert_refused(driving, video, tmp_path, message)


@needs_ffmpeg
@pytest.mark.parametrize("name", ["index-last.mp4", "index-first.mp4", "road.mkv"])
def test_cut_off_video(name, driving, video, tmp_path):
    encoded = encode(video, tmp_path / name, *(["-movflags", "faststart"] if "first" in name else []))
    encoded.write_bytes(encoded.read_bytes()[: encoded.stat().st_size * 2 // 3])
    assert_refused(driving, encoded, tmp_path, "it is damaged")


@needs_ffmpeg
def test_damaged_video(driving, video, tmp_path):
    encoded = encode(video, tmp_path / "road.mp4")
    good, middle = encoded.read_bytes(), encoded.stat().st_size // 2
    encoded.write_bytes(good[:middle] + bytes(20000) + good[middle + 20000 :])
    assert_refused(driving, encoded, tmp_path, "it is damaged")


@needs_ffmpeg
def test_file_that_is_no_video(driving, tmp_path):
    (tmp_path / "notes.txt").write_text("Drive carefully.\n" * 200)
    ffmpeg("-f", "lavfi", "-i", "sine=duration=0.1", tmp_path / "tone.wav")
    assert_refused(driving, tmp_path / "notes.txt", tmp_path, "not a video")
    assert_refused(driving, tmp_path / "tone.wav", tmp_path, "no video stream")
    assert_refused(driving, driving, tmp_path, "a compiled camber artifact")
    assert_refused(driving, tmp_path / "absent.mp4", tmp_path, "No such file")
    assert_refused(driving, tmp_path, tmp_path, "directory")


def test_an_ffmpeg_that_is_too_old_is_not_the_videos_fault(driving, tmp_path):
    (tmp_path / "ffmpeg").write_text("#!/bin/sh\necho \"Unrecognized option 'xerror'.\" >&2; exit 1\n")
    (tmp_path / "ffmpeg").chmod(0o755)
    (tmp_path / "road.mp4").write_bytes(bytes(100))
    assert_refused(driving, tmp_path / "road.mp4", tmp_path, "4.4 or newer", status=3, env={"PATH": str(tmp_path)})


@needs_ffmpeg
@pytest.mark.parametrize("name", ["road.mp4", "road.h264"])
def test_damage_counts_only_within_a_frame_limit(name, echo, tmp_path):
    encoded = encode(write_y4m(tmp_path / "long.y4m", FRAMES[:1] * 30), tmp_path / name, "-g", 1)
    good, middle = encoded.read_bytes(), encoded.stat().st_size * 49 // 60  # of frame 24
    encoded.write_bytes(good[:middle] + b"\xff" * 3000 + good[middle + 3000 :])
    for _ in range(8):  # ffmpeg's threads may run ahead, or not
        assert len(replay(echo, encoded, tmp_path / "out.npz", *FOCAL, "--frames", 24)["seen"]) == 24
    assert_refused(echo, encoded, tmp_path, "it is damaged", (*FOCAL, "--frames", 25))


def test_only_y4m_works_without_ffmpeg(driving, video, tmp_path):
    camber("replay", driving, video, "-o", tmp_path / "out.npz", *FOCAL, env={"PATH": str(tmp_path)})
    (tmp_path / "road.mp4").write_bytes(b"\0\0\0\x20ftypisom" + bytes(100))
    assert_refused(driving, tmp_path / "road.mp4", tmp_path, "needs the ffmpeg", status=3, env={"PATH": str(tmp_path)})


def test_non_finite_step_is_an_error(echo, tmp_path):
    video = write_y4m(tmp_path / "dark.y4m", [*FRAMES[:2], [plane * 0 for plane in FRAMES[0]]])
    assert_refused(echo, video, tmp_path, "NaN or infinity at frame 2")


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ([], "with --focal"),
        (["--focal", 0], "positive"),
        ([*FOCAL, "--calib", "1,2"], "ROLL,PITCH,YAW"),
        ([*FOCAL, "--calib", "0,0,0,0"], "ROLL,PITCH,YAW"),
        ([*FOCAL, "--calib", "0,nan,0"], "ROLL,PITCH,YAW"),
        ([*FOCAL, "--frames", 0], "at least 1"),
        ([*FOCAL, "--desire", "fly"], "lane-change-left"),
        ([*FOCAL, "--desire", "turn-left@12"], "names frame 12, but the video's frames are 0 to 11"),
        ([*FOCAL, "--speed=-0.1"], "--speed is 0 or more"),
        ([*FOCAL, "--fps", 0], "--fps is from"),
        ([*FOCAL, "--wide-focal", 90], "needs --wide"),
    ],
)
def test_bad_flag(flags, message, driving, video, tmp_path):
    assert_refused(driving, video, tmp_path, message, flags)


def test_videos_of_different_lengths(driving, video, tmp_path):
    flags = [*FOCAL, "--wide", write_y4m(tmp_path / "wide.y4m", FRAMES[:7]), "--wide-focal", 60]
    assert_refused(driving, video, tmp_path, "wide.y4m' ends after 7 frames", flags)
    assert len(replay(driving, video, tmp_path / "out.npz", *flags, "--frames", 7)["plan"]) == 7


def test_wrong_artifact_or_output_name(driving, video, tmp_path):
    plain = compile_model(make_model([helper.make_node("Relu", ["x"], ["y"])], {"x": floats(2)}, ["y"]), tmp_path)
    assert_refused(plain, video, tmp_path, "--openpilot")
    assert ".npz or .jsonl" in camber("replay", driving, video, "-o", tmp_path / "out.csv", *FOCAL, status=2).stderr
