"""`replay` and `camber.routes` on openpilot's routes, and the frame data that goes with them."""

import json
import os
import re
import shutil
import subprocess
import sys

import numpy as np
import pytest
from cameras import vision_buf
from helpers import PROGRAM, assert_matches
from helpers import camber as run_camber
from openpilot_models import ffmpeg, needs_ffmpeg, noise_frames, replay, write_y4m
from PIL import Image

import camber
import camber.routes

pytestmark = needs_ffmpeg

LAYOUT = camber.NV12Layout(96, 64)
LENGTHS = {9: 3, 10: 2, 11: 3}  # of each segment; as text, the numbers sort in another order
ROAD, WIDE = noise_frames(8, 96, 64), noise_frames(8, 96, 64, seed=1)
FOCAL = ("--focal", 150, "--wide-focal", 60)
NAME = "0123456789abcdef|2026-01-02--03-04-05"
ROWS = [
    {
        "frame_id": frame_id,
        "roll": 0.01 * i,
        "pitch": -0.02 * i,
        "yaw": 0.003 * i,
        "speed": 20 + i / 4,
        "desire": [0, 3, 3, 3, 0, 5, 5, 1][i],
        "right_hand_drive": i > 4,
        "lateral_delay": 0.1 + i / 100,
        "longitudinal_delay": 0.4 - i / 100,
    }
    for i, frame_id in enumerate([998, 999, 1000, 1003, 1004, 1005, 1009, 1010])
]


def as_csv(rows, separator=","):
    return "".join(separator.join(map(str, cells)) + "\n" for cells in [rows[0], *(row.values() for row in rows)])


def as_jsonl(rows):
    return "".join(json.dumps(row) + "\n" for row in rows)


def write_hevc(path, frames):
    path.parent.mkdir(parents=True, exist_ok=True)
    source = write_y4m(path.with_suffix(".y4m"), frames)
    ffmpeg("-y", "-i", source, "-preset", "ultrafast", "-x265-params", "lossless=1:log-level=none", path)
    source.unlink()


def by_segment(items):
    remaining = iter(items)
    return {number: [next(remaining) for _ in range(length)] for number, length in LENGTHS.items()}


def stacked(results):
    return {key: np.concatenate([result[key] for result in results]) for key in results[0]}


def stepped(artifact, rows, wide=True):
    driving, results = camber.Driving(artifact, LAYOUT, 150, 60), []
    for road, other, row in zip(ROAD, WIDE, rows, strict=False):
        options = dict(row)
        calib = [options.pop(angle, 0) for angle in ("roll", "pitch", "yaw")]
        result = driving.step(vision_buf(road).data, vision_buf(other).data if wide else None, calib, **options)
        results.append(result | ({"frame_id": np.array([row["frame_id"]])} if "frame_id" in row else {}))
    return stacked(results)


@pytest.fixture(scope="module")
def driving(small_pipeline):
    return small_pipeline("G4")[1]


@pytest.fixture(scope="module")
def encoded(tmp_path_factory):
    folder = tmp_path_factory.mktemp("encoded")
    for file, frames in {"fcamera.hevc": ROAD, "ecamera.hevc": WIDE}.items():
        for number, part in by_segment(frames).items():
            write_hevc(folder / f"{NAME}--{number}" / file, part)
    return folder


@pytest.fixture
def route(encoded, tmp_path):
    return shutil.copytree(encoded, tmp_path / "realdata")


@pytest.fixture
def refusal(driving, tmp_path):
    def replay_and_fail(video, *flags, status=2, **options):
        (tmp_path / "kept.npz").write_bytes(b"earlier")
        done = run_camber("replay", driving, video, "-o", tmp_path / "kept.npz", *flags, status=status, **options)
        assert (tmp_path / "kept.npz").read_bytes() == b"earlier"
        return done.stderr

    return replay_and_fail


@pytest.fixture
def video(tmp_path):
    return write_y4m(tmp_path / "road.y4m", ROAD)


def segment(route, number):
    return route / f"{NAME}--{number}"


def give_segments_data(route):
    for number, rows in by_segment(ROWS).items():
        name, form = ("frames.jsonl", as_jsonl) if number == 10 else ("frames.csv", as_csv)
        (segment(route, number) / name).write_text(form(rows))


def test_history_and_frame_data_carry_across_segments(driving, route, tmp_path):
    (tmp_path / "data.csv").write_text(as_csv(ROWS))
    result = replay(driving, route, tmp_path / "out.npz", *FOCAL, "--frame-data", tmp_path / "data.csv")
    assert_matches(result, stepped(driving, ROWS), 0)
    assert result["dropped_frames"].tolist() == [0, 0, 0, 2, 0, 0, 3, 0]


@pytest.mark.parametrize("count", [2, 3, 4])
def test_frame_limit_with_data_in_each_segment(count, driving, route, tmp_path):
    give_segments_data(route)
    result = replay(driving, route, tmp_path / "out.npz", *FOCAL, "--frames", count)
    assert_matches(result, stepped(driving, ROWS[:count]), 0)


def test_ways_to_name_a_route(driving, route, refusal, tmp_path):
    (route / "00000001--other--0").mkdir()
    (route / "boot").mkdir()
    assert "holds 2 routes" in refusal(route, *FOCAL)
    expected = stepped(driving, [{"speed": 9, "desire": 2 * (i >= 4)} for i in range(8)])
    flags = (*FOCAL, "--speed", 9, "--desire", "turn-right@4")
    assert_matches(replay(driving, route / NAME, tmp_path / "out.npz", *flags), expected, 0)

    (tmp_path / "7").mkdir()
    for number in LENGTHS:
        segment(route, number).rename(tmp_path / "7" / str(number))
    assert_matches(replay(driving, tmp_path / "7", tmp_path / "out.npz", *flags), expected, 0)

    (tmp_path / "7/9/ecamera.hevc").unlink()
    alone = replay(driving, tmp_path / "7/9", tmp_path / "out.npz", "--focal", 150)
    assert_matches(alone, stepped(driving, [{}] * 3, wide=False), 0)


BREAKAGES = {
    "are both segment 10": lambda folder: shutil.copytree(folder, folder.with_name(f"{NAME}--010")),
    "--9/fcamera.hevc' has no frames.csv": lambda folder: (folder / "frames.csv").write_text(as_csv(ROWS[:2])),
    "--10/ecamera.hevc': it is damaged": lambda folder: (folder / "ecamera.hevc").write_bytes(b"no video" * 99),
    "has 64x64 frames, but": lambda folder: write_hevc(folder / "fcamera.hevc", noise_frames(2, 64, 64)),
}


@pytest.mark.parametrize("message", BREAKAGES)
def test_broken_route(message, route, refusal):
    BREAKAGES[message](segment(route, 10))
    assert message in refusal(route, *FOCAL)


@pytest.mark.parametrize("options", ["wpp=0:bframes=0", pytest.param("slices=2:weightp=1", marks=pytest.mark.slow)])
def test_lossy_stream_is_refused_only_if_it_is_cut_within_a_picture(options, driving, refusal, tmp_path):
    """ffmpeg itself sees nothing wrong with most of these."""
    whole, cut = tmp_path / "whole.hevc", tmp_path / "cut.hevc"
    source = ("-f", "lavfi", "-i", "testsrc2=192x192:r=20,noise=alls=20:allf=t,fade=out:0:20", "-frames:v", 6)
    ffmpeg(*source, "-preset", "ultrafast", "-x265-params", f"qp=20:log-level=none:{options}", whole)
    stream = whole.read_bytes()
    starts = [found.start() for found in re.finditer(b"\0\0\0\1[\0-\x3f]", stream)]
    for frames, end in [(4, starts[-2]), (6, len(stream))]:
        cut.write_bytes(stream[:end])
        assert len(replay(driving, cut, tmp_path / "out.npz", "--focal", 150)["plan"]) == frames
        cut.write_bytes(stream[: end - 100])
        assert "cut off" in refusal(cut, "--focal", 150)


def test_a_frame_limit_hides_no_damage_in_a_later_segment(route, refusal):
    """ffmpeg makes up for a lost picture, and goes on."""
    for number in LENGTHS:
        (segment(route, number) / "ecamera.hevc").unlink()
    video = segment(route, 10) / "fcamera.hevc"
    source = ("-f", "lavfi", "-i", "testsrc2=96x64", "-frames:v", 8)
    ffmpeg("-y", *source, "-preset", "ultrafast", "-x265-params", "bframes=0:log-level=none", video)
    stream = video.read_bytes()
    starts = [found.start() for found in re.finditer(b"\0\0\0\1[\0-\x3f]", stream)]
    video.write_bytes(stream[: starts[1]] + stream[starts[2] :])
    assert "--10/fcamera.hevc': it is damaged" in refusal(route, "--focal", 150, "--frames", 8)


@pytest.mark.parametrize("end", ["kill -KILL $$", "kill -TERM $$", "echo Immediate exit requested >&2; exit 255"])
def test_an_ffmpeg_that_is_killed_is_not_the_videos_fault(end, route, refusal, tmp_path):
    (tmp_path / "ffmpeg").write_text(f"#!/bin/sh\nprintf 'YUV4MPEG2 W96 H64\\nFRAME\\nab'\n{end}\n")
    (tmp_path / "ffmpeg").chmod(0o755)
    assert "stopped from outside" in refusal(route, *FOCAL, status=3, env={"PATH": str(tmp_path)})


def test_driver_monitoring_reads_the_cabin_camera(small_pipeline, tmp_path):
    artifact = small_pipeline("cabin")[1]
    write_hevc(tmp_path / "route/0/dcamera.hevc", ROAD[:2])
    (tmp_path / "route/0/frames.csv").write_text("pitch\n0.25\n-0.5\n")
    monitor = camber.DriverMonitor(artifact, LAYOUT, 40)
    expected = stacked([monitor.step(vision_buf(ROAD[i]).data, (0, pitch, 0)) for i, pitch in enumerate([0.25, -0.5])])
    assert_matches(replay(artifact, tmp_path / "route", tmp_path / "out.npz", "--focal", 40), expected, 0)
    assert_matches(stacked(list(camber.routes.Player(artifact, focal=40).play(tmp_path / "route/0"))), expected, 0)


def test_overlay_follows_each_frames_calibration(driving, tmp_path):
    video = write_y4m(tmp_path / "one.y4m", ROAD[:1])
    (tmp_path / "data.csv").write_text("pitch\n0.1\n")
    pictures = []
    for flags in (["--frame-data", tmp_path / "data.csv"], ["--calib", "0,0.1,0"], []):
        run_camber("replay", driving, video, "--overlay", tmp_path / "out.png", "--focal", 150, *flags)
        pictures.append(Image.open(tmp_path / "out.png").tobytes())
    assert pictures[0] == pictures[1] != pictures[2]


@pytest.mark.slow
def test_memory_and_descriptors_do_not_grow_with_the_route(driving, tmp_path):
    write_hevc(tmp_path / "segment/fcamera.hevc", noise_frames(2, 640, 480) * 10)
    (tmp_path / "segment/frames.csv").write_text("speed\n" + "1\n" * 20)
    script = (
        "import resource as r, subprocess as s, sys; r.setrlimit(r.RLIMIT_NOFILE, (64, 64));"
        "child = s.Popen(sys.argv[1:]); peak = 0\n"
        "while child.poll() is None:\n"
        "    words = open(f'/proc/{child.pid}/status').read().split()\n"
        "    peak = int(words[words.index('VmHWM:') + 1]) if 'VmHWM:' in words else peak\n"
        "print(peak); sys.exit(child.returncode)"
    )

    def peak_kib(count):
        (route := tmp_path / f"of {count}").mkdir()
        for number in range(count):
            (route / str(number)).symlink_to(tmp_path / "segment")
        command = [sys.executable, "-c", script, PROGRAM, "replay", driving, route, "-o", tmp_path / "out.npz"]
        return int(subprocess.check_output([*map(str, command), "--focal", "500"]))

    assert peak_kib(80) - peak_kib(4) < 4096


def words_for_header(text):
    header = "Frame ID;Roll (rad);PITCH;calib_yaw;vEgo [m/s];Desire;Right-hand drive;Lateral delay (s);long_delay"
    return header + text[text.index("\n") :]


def with_lists(row):
    rest = dict(row)
    return {"calib": [rest.pop(angle) for angle in ("roll", "pitch", "yaw")], "gps": {"fix": [1]}, **rest}


CSV = as_csv(ROWS)
NAMED = [
    row | {"desire": {0: "None", 1: "turn-left", 3: "laneChangeLeft", 5: "keep left"}[row["desire"]]} for row in ROWS
]
SAVED = {
    "jsonl": as_jsonl(ROWS).encode(),
    "jsonl with lists": as_jsonl(map(with_lists, NAMED)).replace("\n", "\r\n\r\n").encode("utf-8-sig"),
    "unicode text": as_csv(NAMED, "\t").replace("\n", "\r\n").replace("\t-", "\t\u2212").encode("utf-16"),
    "big-endian": ("\ufeff" + CSV).encode("utf-16-be"),
    "old mac": CSV.replace("\n", "\r").rstrip().encode(),
    "german": ("sep=;\nFahrt nach Köln\n\n" + words_for_header(as_csv(ROWS, ";")).replace(".", ",")).encode("cp1252"),
    "quoted": as_csv([{f' "{k}"': f' "{str(v).replace(".", ",")}" ' for k, v in row.items()} for row in ROWS]).encode(),
    "grouped ids": as_csv([row | {"frame_id": f'"{row["frame_id"]:,}"'} for row in ROWS]).encode(),
    "closed rows": as_csv(ROWS, ";").replace("\n", ";\n").replace(";\n", "\n", 1).encode(),
    "float ids": as_csv([row | {"frame_id": float(row["frame_id"])} for row in ROWS]).encode(),
    "inches": as_csv([{"note": '17" wheels', **row} for row in ROWS]).encode(),
    "notes": (as_csv([{"": i, "note": '"a, ""b""\nc"', **row} for i, row in enumerate(ROWS)]) + ",,,\n \n").encode(),
}


@pytest.mark.parametrize("form", SAVED)
def test_frame_data_however_it_was_saved(form, driving, video, tmp_path):
    (tmp_path / "data.txt").write_bytes(SAVED[form])
    result = replay(driving, video, tmp_path / "out.npz", "--focal", 150, "--frame-data", tmp_path / "data.txt")
    assert_matches(result, stepped(driving, ROWS, wide=False), 0)


def test_flags_fill_in_and_what_goes_unused_is_said(driving, video, tmp_path):
    (tmp_path / "data.csv").write_text("speed,sped\n" + "7,1\n" * 8)
    flags = ("--focal", 150, "--frame-data", tmp_path / "data.csv", "--speed", 3, "--calib", "0,0.1,0")
    said = run_camber("replay", driving, video, "-o", tmp_path / "out.npz", *flags).stderr
    assert "ignored: 'sped'" in said
    assert "speed overrides --speed" in said
    assert_matches(
        dict(np.load(tmp_path / "out.npz")),
        stepped(driving, [{"speed": 7, "pitch": 0.1}] * 8, False) | {"video_frame": np.arange(8)},
        0,
    )


BAD_DATA = {
    "has no row of frame_id, roll": "time,x\n1,2\n",
    "ends after 7 rows and the video does not": as_csv(ROWS[:7]),
    "has 9 rows, but the video has 8 frames": "speed\n" + "1\n" * 9,
    "line 3: the speed '#DIV/0!' is not a number": "speed\n1\n#DIV/0!\n",
    "line 2: the pitch 'nan' is not a number": "pitch\nnan\n",
    "line 2: its 'desire' is empty": "speed,desire\n1,\n",
    "3 cells, but the header has 2": "speed,note\n24,5,\n",
    "'Speed (km/h)' is speed in m/s": "frame_id,Speed (km/h)\n1,80\n",
    "'carState.vEgo' is speed in m/s": "frame_id,carState.vEgo\n1,20\n",
    "'rpyCalib' must be a JSON list": 'speed,rpyCalib\n1,"[0.0, 0.02, 0.01]"\n',
    "'calib' must be a JSON list": '{"speed": 1, "calib": {"pitch": 0.02}}\n',
    "'200' is not from 0 to 10 seconds": "lateral_delay\n200\n",
    "'vEgo' is a second column of speed": "speed,vEgo\n1,1\n",
    "'4' follows 5, but ids must rise": "frame_id\n5\n4\n",
    "'1.000' may be 1 or 1000": "frame_id\n1.000\n",
    "'-1' is not a whole number": "frame_id\n-1\n",
    "'8' is not none, turn-left": "desire\n8\n",
    "quote that opens on line 2": 'speed,note\n1,"a\n2,b\n',
    "line 2: it gives desire, speed, where the first row gives speed": '{"speed": 1}\n{"speed": 1, "desire": 1}\n',
    "line 2: it is not one JSON object": '{"speed": 1}\n{"speed": \n',
    "save its sheet as CSV": "PK\3\4....",
}


@pytest.mark.parametrize("message", BAD_DATA)
def test_bad_frame_data(message, video, refusal, tmp_path):
    (tmp_path / "data.csv").write_text(BAD_DATA[message])
    assert message in refusal(video, "--focal", 150, "--frame-data", tmp_path / "data.csv")


def test_segment_names():
    names = [f"{NAME}--12", "3", "a--b", "2026-01-02--03-04-05", "", os.fsdecode(b"\xff--0")]
    expected = [(NAME, 12), ("", 3), None, None, None, (os.fsdecode(b"\xff"), 0)]
    assert list(map(camber.routes.segment_named, names)) == expected


@pytest.mark.parametrize("options", [{"speed": np.nan}, {"calib": (0, np.inf, 0)}])
def test_a_players_own_values_are_not_blamed_on_segments(options, driving):
    with pytest.raises(camber.Error, match="must be finite"):
        camber.routes.Player(driving, **options)


def test_a_player_takes_no_speed_below_zero(driving):
    with pytest.raises(camber.Error, match="0 or more"):
        camber.routes.Player(driving, speed=-1)


def test_a_logged_speed_is_clamped(driving, video, tmp_path):
    (tmp_path / "data.csv").write_text("vEgo\n" + "-0.05\n2\n" * 4)
    result = replay(driving, video, tmp_path / "out.npz", "--focal", 150, "--frame-data", tmp_path / "data.csv")
    assert result["speed"].tolist() == [0, 2] * 4


def test_player_carries_history_until_it_is_reset(driving, route, tmp_path):
    give_segments_data(route)
    write_hevc(tmp_path / "larger/fcamera.hevc", noise_frames(1, 128, 96))
    player = camber.routes.Player(driving, focal=150, wide_focal=60)
    assert len(list(player.play(tmp_path / "larger"))) == 1
    with pytest.raises(camber.routes.SegmentError, match="before it had 128x96 frames"):
        next(player.play(segment(route, 9)))
    with pytest.raises(camber.Error, match="call reset"):
        next(player.play(segment(route, 10)))

    player.reset()
    abandoned = player.play(segment(route, 11))
    next(abandoned)
    player.reset()
    results = [result for number in LENGTHS for result in player.play(segment(route, number))]
    assert_matches(stacked(results), stepped(driving, ROWS), 0)
    with pytest.raises(camber.Error, match="was reset"):
        next(abandoned)
    with pytest.raises(camber.routes.SegmentError, match="ids must rise"):
        next(player.play(segment(route, 9)))
