"""Routes as a device records them and as they are downloaded: logs, the pairing of cameras, and what is missing."""

import json
import shutil
import subprocess
import sys

import make_logs as logs
import numpy as np
import pytest
from cameras import vision_buf
from fleets import assert_same_bits, fleet, rows_of
from helpers import PROGRAM, ROOT, assert_matches
from helpers import camber as run_camber
from make_logs import FRAME, START
from openpilot_models import compile_echo, ffmpeg, needs_ffmpeg, write_y4m
from pyarrow import parquet

import camber
import camber.routes

pytestmark = needs_ffmpeg

FOCAL = ("--focal", 150, "--wide-focal", 60)
NAME = "0123456789abcdef_00000012--3f2a9c01de"
MS = 10**6
WHOLE = [range(10, 14), range(14, 18), range(18, 22)]


def mostly_slow(cases, *quick):
    """All but the cases at these places are left to `make test-all`."""
    return [
        pytest.param(*(case if isinstance(case, tuple) else [case]), marks=[] if i in quick else pytest.mark.slow)
        for i, case in enumerate(cases)
    ]


def picture(frame_id, wide=False):
    """Noise, but for the middle, whose level is the id, and 100 more in the wide camera."""
    rng = np.random.default_rng(frame_id)
    planes = [rng.integers(0, 256, shape, np.uint8) for shape in [(64, 96), (32, 48), (32, 48)]]
    planes[0][16:48, 32:64] = frame_id + 100 * wide
    return planes


@pytest.fixture(scope="module")
def coded(tmp_path_factory):
    """coded(ids, wide) is HEVC of key frames, which can be joined in any order."""
    source = write_y4m(tmp_path_factory.mktemp("coded") / "all.y4m", [picture(i % 30, i >= 30) for i in range(60)])
    options = "lossless=1:keyint=1:repeat-headers=1:info=0:log-level=none"
    stream = ffmpeg("-i", source, "-c:v", "libx265", "-preset", "ultrafast", "-x265-params", options, "-f", "hevc", "-")
    start = b"\0\0\0\1\x40\1"
    pictures = [start + rest for rest in stream.split(start)[1:]]
    return lambda ids, wide=False: b"".join(pictures[i + 30 * wide] for i in ids)


def time_of(frame_id):
    return START + frame_id * FRAME


def conditions(frame_id):
    return {
        "calib": np.float32([0.001, 0.002 * (frame_id // 3), -0.01]).tolist(),
        "speed": 20 + frame_id / 4,
        "desire": {12: 3, 13: 3, 14: 3, 18: 4, 19: 4}.get(frame_id, 0),
        "right_hand_drive": frame_id > 15,
        "lateral_delay": 0.25 + frame_id // 5 / 64,
        "longitudinal_delay": 0.5,
    }


def messages_at(frame_id):
    """modeld steps 20 ms after the frame's start. A speed that comes while it runs is not the one that it saw."""
    now, time = conditions(frame_id), time_of(frame_id)
    return [
        logs.calibration(time, now["calib"]),
        logs.driver(time, now["right_hand_drive"]),
        logs.lateral_delay(time, now["lateral_delay"]),
        logs.event(time, 5, np.zeros(30)),
        logs.speed(time + 15 * MS, now["speed"]),
        logs.speed(time + 25 * MS, 99),
        logs.model(time + 40 * MS, frame_id, conditions(frame_id + 1)["desire"], seconds=0.02),
    ]


def indices(camera, ids, segment):
    """The encoder counts segments from before the route."""
    return [logs.index(camera, time_of(each), each, segment + 7, place) for place, each in enumerate(ids)]


@pytest.fixture
def record(coded, tmp_path):
    def write(road=WHOLE, wide=None, log="rlog.zst", edit=lambda _: None):
        """`edit` may change each segment's list of messages."""
        wide, messages = wide or road, []
        for number, (ids, wide_ids) in enumerate(zip(road, wide, strict=True)):
            (folder := tmp_path / "realdata" / f"{NAME}--{number}").mkdir(parents=True)
            (folder / "fcamera.hevc").write_bytes(coded(ids))
            (folder / "ecamera.hevc").write_bytes(coded(wide_ids, True))
            first = [logs.car(time_of(ids[0]) + 3 * FRAME, 0.125, 0.5)]
            states = [message for each in ids for message in messages_at(each)]
            messages.append(first + states + indices(logs.WIDE, wide_ids, number) + indices(logs.ROAD, ids, number))
        edit(messages)
        for number, each in enumerate(messages):
            (tmp_path / "realdata" / f"{NAME}--{number}" / log).write_bytes(logs.packed(b"".join(each), log))
        return tmp_path / "realdata"

    return write


@pytest.fixture(scope="module")
def driving(small_pipeline):
    return small_pipeline("G4")[1]


@pytest.fixture(scope="module")
def echo(tmp_path_factory):
    return compile_echo(tmp_path_factory.mktemp("echo"))


def stacked(results):
    return {key: np.concatenate([result[key] for result in results]) for key in results[0]}


def stepped(artifact, *stretches, focal=150, **overrides):
    """Each stretch has a history of its own, and lists frame ids, or pairs of them. A wide id may be None."""
    results = []
    for stretch in stretches:
        model = camber.Driving(artifact, camber.NV12Layout(96, 64), focal, 60)
        for each in stretch:
            road, wide = each if isinstance(each, tuple) else (each, each)
            frames = [None if i is None else vision_buf(picture(i, w)).data for w, i in enumerate([road, wide])]
            result = model.step(*frames, **conditions(road) | overrides, frame_id=road)
            results.append(result | {"frame_id": np.array([road])})
    return stacked(results)


def replayed(artifact, route, *flags, focal=FOCAL):
    output = route.parent / "out.npz"
    said = run_camber("replay", artifact, route, "-o", output, *focal, *flags).stderr
    with np.load(output) as arrays:
        return dict(arrays), said


def played(artifact, route):
    player = camber.routes.Player(artifact, focal=150, wide_focal=60)
    return stacked([result for segment in sorted(route.iterdir()) for result in player.play(segment)])


def refusal(artifact, route, *flags):
    return run_camber("replay", artifact, route, "-o", route.parent / "out.npz", *FOCAL, *flags, status=2).stderr


def file(route, number, name):
    return route / f"{NAME}--{number}" / name


def cut(path, count, padding=0):
    path.write_bytes(path.read_bytes()[:-count] + bytes(padding))


@pytest.mark.parametrize("log", mostly_slow(["rlog.zst", "rlog.bz2", "rlog", "qlog.zst"], 1))
def test_each_step_has_what_modeld_saw(log, driving, record):
    route = record(log=log)
    if log != "qlog.zst":
        file(route, 1, "qlog.zst").write_bytes(b"never read")
    result, said = replayed(driving, route)
    assert_matches(result, stepped(driving, range(10, 22)), 0)
    assert len([line for line in said.splitlines() if not line.startswith("replaying")]) == 1


@pytest.mark.parametrize("year", [2021, 2023, 2025, 2026])
def test_logs_that_openpilots_own_schemas_wrote(year, driving, coded, tmp_path):
    """tests/fixtures/README.md says what they hold. Their other fields have noise."""
    (folder := tmp_path / "0").mkdir()
    shutil.copy(ROOT / "tests" / "fixtures" / "logs" / f"{year}.zst", folder / "rlog.zst")
    (folder / "fcamera.hevc").write_bytes(coded([10, 11, 12, 13, 15, 16]))
    (folder / "ecamera.hevc").write_bytes(coded(range(9, 17), True))
    lacking = {"lateral_delay": 0.125} if year < 2025 else {}
    lacking |= {"longitudinal_delay": 0.15} if year < 2023 else {}
    result = replayed(driving, folder)[0]
    assert_matches(result, stepped(driving, [10, 11, 12, 13, 15, 16], **lacking), 0)

    shapes = {"plan": (33, 15), "lane_lines": (4, 33, 2), "road_edges": (2, 33, 2), "lane_lines_prob": (8,)}
    shapes |= {"lead": (3, 6, 4), "lead_stds": (3, 6, 4), "lead_prob": (3,)} if year > 2021 else {}
    shapes |= {"desire_state": (8,), "desire_pred": (4, 8)}
    shapes |= {"desired_curvature_smoothed": (), "desired_acceleration": ()} if year > 2023 else {}
    ids = result["frame_id"]
    heads = {
        name: np.float32([np.arange(np.prod(shape)).reshape(shape) + each + len(name) for each in ids])
        for name, shape in shapes.items()
    }
    np.savez(tmp_path / "same.npz", frame_id=ids, **heads)
    report = json.loads(run_camber("diff", folder, tmp_path / "same.npz", "--json", "--atol=0", "--rtol=0").stdout)
    assert {output["name"] for output in report["outputs"]} == shapes.keys()


def test_flags_override_the_log_and_frame_data_overrides_both(driving, record):
    route = record([range(10, 22)])
    flags = ("--speed", 3, "--calib", "0,0,0", "--right-hand-drive", "--desire", "none")
    given = {"speed": 3, "calib": (0, 0, 0), "right_hand_drive": True, "desire": 0}
    assert_matches(replayed(driving, route, *flags)[0], stepped(driving, range(10, 22), **given), 0)
    file(route, 0, "frames.csv").write_text("speed\n" + "7\n" * 12)
    assert_matches(replayed(driving, route, "--speed", 3)[0], stepped(driving, range(10, 22), speed=7), 0)
    assert "frame_id" not in replayed(driving, route, "--no-log")[0]

    player = camber.routes.Player(driving, focal=150, wide_focal=60, calib=(0, 0, 0), right_hand_drive=False)
    expected = stepped(driving, range(10, 22), speed=7, calib=(0, 0, 0), right_hand_drive=False)
    assert_matches(stacked(list(player.play(route / f"{NAME}--0"))), expected, 0)


PAIRINGS = {
    "the wide file starts early": ([[11, 12, 13]], [[10, 11, 12, 13]], [11, 12, 13]),
    "the wide file starts late": ([[10, 11, 12, 13]], [[11, 12, 13]], [(10, 11), 12, 13]),
    "the road camera drops one": ([[10, 11, 13]], [[10, 11, 12, 13]], [10, 11, 13]),
    "the wide camera drops one": ([[10, 11, 12, 13]], [[10, 12, 13]], [10, (11, 12), 13]),
    "the wide file lacks many": ([range(10, 20)], [[18, 19]], [(13, 18), 19]),
    "the wide files change early": ([[10, 11, 12], [13, 14]], [[10, 11], [12, 13, 14]], range(10, 15)),
    "the wide files change late": ([[10, 11], [12, 13, 14]], [[10, 11, 12], [13, 14]], range(10, 15)),
}


@pytest.mark.parametrize("case", mostly_slow(PAIRINGS, 0, 3, 5))
def test_cameras_are_paired_as_modeld_pairs_them(case, driving, record):
    road, wide, pairs = PAIRINGS[case]
    route = record(road, wide)
    result, said = replayed(driving, route)
    assert_matches(result, stepped(driving, pairs), 0)
    assert_matches(played(driving, route), result, 0)
    assert ("left out" in said) == (len(road) == 1)


def test_an_index_may_lie_in_a_neighbours_log(driving, record):
    def stray(messages):
        messages[1].append(messages[0].pop())
        messages[1].insert(0, messages[2].pop(-3))

    ids = [[10, 11, 13], [14, 15], [17, 19, 20]]
    route = record(ids, edit=stray)
    result, said = replayed(driving, route)
    assert_matches(result, stepped(driving, [each for segment in ids for each in segment]), 0)
    assert_matches(played(driving, route), result, 0)
    assert "does not list" not in said


def test_a_file_that_starts_after_the_encoder_has(driving, record, coded):
    def without_the_first_two(messages):
        del messages[0][-4:-2]

    route = record([range(10, 14)], [range(12, 14)], edit=without_the_first_two)
    file(route, 0, "fcamera.hevc").write_bytes(coded([12, 13]))
    assert_matches(replayed(driving, route)[0], stepped(driving, [12, 13]), 0)


def flattened(route):
    for path in list(route.glob("*/*")):
        path.rename(route / f"{path.parent.name}--{path.name}")
    for folder in filter(lambda each: each.is_dir(), route.iterdir()):
        folder.rmdir()
    return route


@pytest.mark.slow
def test_a_flat_download(driving, record):
    route = flattened(record())
    expected = stepped(driving, range(10, 22))
    for name in (route, route / NAME):
        assert_matches(replayed(driving, name)[0], expected, 0)
    assert_matches(replayed(driving, route / f"{NAME}--2")[0], stepped(driving, WHOLE[2]), 0)


LOSSES = {
    "segment 1 is missing": shutil.rmtree,
    "has no fcamera.hevc": lambda folder: (folder / "fcamera.hevc").unlink(),
    "has no ecamera.hevc": lambda folder: (folder / "ecamera.hevc").write_bytes(b""),
    "has no log": lambda folder: (folder / "rlog.zst").unlink(),
    "is cut off, and lists no frame": lambda folder: cut(folder / "rlog.zst", 20),
    "before its first whole picture": lambda folder: cut(
        folder / "fcamera.hevc", 7 * (folder / "fcamera.hevc").stat().st_size // 8
    ),
}


@pytest.mark.parametrize("note", mostly_slow(LOSSES, 0, 3))
def test_history_starts_again_after_a_segment_that_is_lost(note, driving, record):
    route = record([range(8, 12), range(12, 16), range(16, 20)])
    LOSSES[note](route / f"{NAME}--1")
    result, said = replayed(driving, route)
    assert_matches(result, stepped(driving, range(8, 12), range(16, 20)), 0)
    assert note in said


@pytest.mark.parametrize("padding", mostly_slow([0, 5000], 1))
@pytest.mark.parametrize(
    ("name", "count"), mostly_slow([("fcamera.hevc", 3000), ("ecamera.hevc", 3000), ("rlog", 20)], 0, 2)
)
def test_a_route_that_the_ignition_cut_off(name, count, padding, driving, record):
    route = record(log="rlog")
    cut(file(route, 2, name), count, padding)
    result, said = replayed(driving, route)
    assert_matches(result, stepped(driving, range(10, 21)), 0)
    assert f"--2/{name}' is cut off" in said


@pytest.mark.parametrize("padding", mostly_slow([0, 5000], 0))
@pytest.mark.parametrize("name", ["rlog.zst", "rlog.bz2"])
def test_a_compressed_log_is_read_as_far_as_it_is_whole(name, padding, driving, record):
    route = record([WHOLE[0]], log="rlog")
    plain = file(route, 0, "rlog").read_bytes()
    file(route, 0, name).write_bytes(logs.packed(plain[:-20], name) + logs.packed(plain[-20:] + plain, name))
    cut(file(route, 0, name), 100, padding)
    assert_matches(replayed(driving, route)[0], stepped(driving, range(10, 13)), 0)


def test_without_a_log_cameras_are_paired_in_order(echo, record):
    result, said = replayed(echo, record([range(10, 14)], [range(10, 13)]), "--no-log")
    assert len(result["seen"]) == 3
    assert "1 frame with no partner" in said


def test_a_video_that_has_less_than_its_log_lists(driving, record, coded):
    route = record([WHOLE[0]])
    file(route, 0, "fcamera.hevc").write_bytes(coded([10, 11]))
    file(route, 0, "ecamera.hevc").unlink()
    result, said = replayed(driving, route)
    assert_matches(result, stepped(driving, [(10, None), (11, None)]), 0)
    assert "ends 2 frames before its log does" in said
    assert "the car had a wide camera" in said


def test_only_the_wide_camera(driving, record):
    route = record([WHOLE[0]], [range(11, 14)])
    file(route, 0, "fcamera.hevc").unlink()
    model = camber.Driving(driving, camber.NV12Layout(96, 64), 60)
    expected = [model.step(vision_buf(picture(i, True)).data, **conditions(i), frame_id=i) for i in range(11, 14)]
    result, said = replayed(driving, route)
    assert_matches(result, stacked(expected) | {"frame_id": np.arange(11, 14)}, 0)
    assert "sees only ecamera.hevc" in said


@pytest.mark.parametrize(("sensor", "size", "focal"), [(2, (1928, 1208), 2648), (3, (1344, 760), 1141.5)])
def test_only_the_preview_which_is_the_road_camera_squeezed(sensor, size, focal, echo, tmp_path):
    """The picture's luma rises to the right, and its chroma downwards."""
    luma, chroma = np.mgrid[:330, :526][1] * 255 / 526, np.mgrid[:165, :263][0] * 255 / 165
    source = write_y4m(tmp_path / "ramps.y4m", [[np.uint8(plane) for plane in (luma, chroma, chroma)]] * 4)
    (folder := tmp_path / "0").mkdir()
    ffmpeg("-i", source, "-c:v", "libx264", "-qp", 0, "-g", 1, folder / "qcamera.ts")
    (folder / "qlog").write_bytes(b"".join([logs.sensor(START, sensor), *indices(logs.PREVIEW, [3, 4, 6, 7], 0)]))
    result = replayed(echo, folder, focal=())[0]
    assert result["frame_id"].tolist() == [3, 4, 6, 7]
    seen = result["seen"][0, 0]
    assert seen[0, 100, 0] == pytest.approx(255 * (0.5 - 256 * focal / 910 / size[0]), abs=1.5)
    assert seen[4, 100, 128] == pytest.approx(255 * (0.5 + (200 - 47.6) * focal / 910 / size[1]), abs=2.5)

    cut(folder / "qcamera.ts", 2 * 188 if sensor == 2 else 300)
    result, said = replayed(echo, folder, focal=())
    assert result["frame_id"].tolist() == [3, 4, 6]
    assert "qcamera.ts' is cut off" in said


def test_driver_monitoring_goes_by_the_cabin_cameras_index(small_pipeline, coded, tmp_path):
    artifact, ids = small_pipeline("cabin")[1], [10, 13]
    (folder := tmp_path / "0").mkdir()
    (folder / "dcamera.hevc").write_bytes(coded(ids))
    (folder / "rlog").write_bytes(b"".join(messages_at(10) + messages_at(13) + indices(logs.CABIN, ids, 0)))
    monitor = camber.DriverMonitor(artifact, camber.NV12Layout(96, 64), 40)
    expected = stacked([monitor.step(vision_buf(picture(i)).data, conditions(i)["calib"]) for i in ids])
    assert_matches(replayed(artifact, folder, focal=("--focal", 40))[0], expected | {"frame_id": np.array(ids)}, 0)


PADDING = logs.event(START, 5, np.zeros(1 << 18))
BAD_LOGS = {
    "not one of openpilot's logs": lambda _: b"<html>This link has expired.</html>",
    "does not decompress": lambda log: logs.packed(log, ".bz2").replace(b"1AY&SY", b"damage"),
    "zeros in place of a message": lambda log: log + bytes(4096) + log,
    "a message that is damaged": lambda log: log[:8] + b"\xf0\xff\xff\x0f" + log[12:],
    "a message past the limit of 64 MiB": lambda log: log + b"\0\0\0\0\0\0\0\x40",
    "decompresses past the limit of 512 MiB": lambda _: logs.packed(PADDING, ".zst") * 100_000,
    "it decompresses past": lambda _: logs.packed(bytes(1 << 24), ".zst") * 10_000,
    "past the limit of 1000000 messages": lambda _: logs.packed(logs.speed(START, 1) * 100_000, ".zst") * 11,
}


@pytest.mark.parametrize("message", BAD_LOGS)
def test_a_bad_log_is_refused_by_name(message, driving, record):
    route = record([WHOLE[0]], log="rlog")
    (log := file(route, 0, "rlog")).write_bytes(BAD_LOGS[message](log.read_bytes()))
    said = refusal(driving, route)
    assert message in said
    assert "--0/rlog'" in said


def test_one_table_of_frame_data_cannot_cross_a_gap(driving, record, tmp_path):
    shutil.rmtree((route := record()) / f"{NAME}--1")
    (tmp_path / "data.csv").write_text("speed\n" + "1\n" * 12)
    assert "give each segment a frames.csv" in refusal(driving, route, "--frame-data", tmp_path / "data.csv")


@pytest.mark.parametrize(("write", "columns"), mostly_slow([(logs.model, 15), (logs.model, 3), (logs.summary, 0)], 0))
def test_a_replay_is_compared_with_what_the_car_published(write, columns, driving, record, tmp_path):
    expected = stepped(driving, range(10, 22))
    names = ["lane_lines", "road_edges", "lead", "lead_prob", "desired_curvature_smoothed", "desired_acceleration"]

    def publish(messages):
        for row, frame_id in enumerate(range(10, 22)):
            heads = {name: expected[name][row] for name in [*names, "should_stop"]}
            heads["plan"] = expected["plan"][row, :, :columns]
            message = write(time_of(frame_id) + 20 * MS, frame_id, conditions(frame_id + 1)["desire"], **heads)
            messages[row // 4][7 + row % 4 * 7] = message

    route, output = record(edit=publish), tmp_path / "out.npz"
    result = replayed(driving, route)[0]
    report = json.loads(run_camber("diff", route, output, "--json", "--html", tmp_path / "diff.html").stdout)
    compared = {"should_stop", *(["plan", *names] if columns else names[-2:])}
    assert {each["name"] for each in report["outputs"]} == compared
    assert (report["frames"], report["a"]["path"]) == (12, str(route))
    assert any("only part of 'plan'" in note for note in report["notes"]) == (columns == 3)

    result[changed := "plan" if columns else "desired_acceleration"][5] += 0.5
    np.savez(output, **result)
    report = json.loads(run_camber("diff", route, output, "--json", status=1).stdout)
    assert (report["outputs"][0]["name"], report["first_frame_past"]) == (changed, 15)
    del result["frame_id"]
    np.savez(output, **result)
    assert "has no frame_id" in run_camber("diff", route, output, status=2).stderr


def test_a_recording_is_drawn_on_the_frames_that_it_took(driving, record, tmp_path):
    def publish(messages):
        for row, frame_id in enumerate([10, 11, 12, 13]):
            plan = np.zeros((33, 15), np.float32)
            messages[0][7 + row * 7] = logs.model(time_of(frame_id) + 20 * MS, frame_id, 0, plan=plan)

    route = record([[10, 11, 12, 13]], [[10, 12, 13]], edit=publish)
    recording, drawn, again = tmp_path / "out.npz", tmp_path / "drawn.png", tmp_path / "again.png"
    for flags in (["--no-log"], []):
        replayed(driving, route, "--overlay", drawn, *flags)
        run_camber("overlay", route, recording, "-o", again)
        assert again.read_bytes() == drawn.read_bytes()
    run_camber("overlay", route, route, recording, "-o", again)
    run_camber("diff", route, recording, "--html", page := tmp_path / "page.html", "--video", route, status=1)
    assert [f"<b>Frame {each}</b>" in page.read_text() for each in range(10, 14)] == [True, True, False, True]


def test_the_fleet_gives_the_same_rows(driving, record, tmp_path):
    def stray(messages):
        messages[1].append(messages[0].pop())

    route = flattened(record([[10, 11, 13], [14, 15], [16, 17]], [[10, 11], [13, 14, 15], [16, 17]], edit=stray))
    cut(route / f"{NAME}--2--fcamera.hevc", 3000)
    (route / f"{NAME}--1--qcamera.ts").write_bytes(b"never read")
    done = fleet(driving, route, "-o", tmp_path / "table", *FOCAL, "--workers", 1)
    assert_same_bits(rows_of(parquet.read_table(tmp_path / "table"), NAME), stepped(driving, [10, 11, 13, 14, 15, 16]))
    assert f"'{route}/{NAME}--2--fcamera.hevc' is cut off" in done.stderr


@pytest.mark.slow
def test_memory_does_not_grow_with_the_logs(driving, coded, tmp_path):
    script = "import resource as r, subprocess as s, sys; s.check_call(sys.argv[1:]); print(r.getrusage(-1).ru_maxrss)"

    def peak_kib(count):
        for number in range(count):
            (folder := tmp_path / f"of {count}" / str(number)).mkdir(parents=True)
            (folder / "fcamera.hevc").write_bytes(coded([1]))
            log = logs.speed(time_of(number), 20) * 400_000 + logs.index(logs.ROAD, time_of(number), number, number, 0)
            (folder / "rlog.zst").write_bytes(logs.packed(log, ".zst"))
        command = [sys.executable, "-c", script, PROGRAM, "replay", driving, folder.parent, "-o", tmp_path / "out.npz"]
        return int(subprocess.check_output([*map(str, command), "--focal", "150"]))

    assert peak_kib(40) - peak_kib(8) < 64 * 1024  # keeping them all would take 200 MiB more
