"""Seeing a difference: `camber overlay`, and the models and frames on the diff's page."""

import base64
import hashlib
import io
import json
import re
import zipfile

import numpy as np
import openpilot_reference as reference
import pytest
from browser import Browser, needs_chromium
from helpers import ROOT, camber
from make_generations import GENERATIONS
from openpilot_models import compile_echo, compile_openpilot, ffmpeg, needs_ffmpeg, save_models, write_y4m
from PIL import Image

FOCAL, CALIBRATION, SIZE = 350, (0.02, 0.05, -0.04), (180, 320)
FLAGS = ("--focal", FOCAL, "--calib", ",".join(map(str, CALIBRATION)))
BLUE, ORANGE = [40, 155, 255], [255, 140, 20]
FRAMES, ROWS = 36, 24  # at 30 frames a second, and at 20


def grey(frame):
    """Its level says which frame it is."""
    return [np.full(SIZE, 16 + 2 * frame, np.uint8), *np.full((2, SIZE[0] // 2, SIZE[1] // 2), 128, np.uint8)]


def frame_shown(picture):
    return round(picture[0, 0, 0] * 219 / 255 / 2)


def picture_of(png):
    return np.asarray(Image.open(io.BytesIO(png)).convert("RGB")).astype(int)


def colour_at(picture, ahead, right, calibration=CALIBRATION):
    x, y, w = reference.warp_matrix(grey(0)[0], FOCAL, (1, 0, 0), calibration) @ (right, 1.22, ahead)
    scale = picture.shape[1] / SIZE[1]
    return picture[round(scale * y / w), round(scale * x / w)].tolist()


def stills_of(page):
    found = re.findall(r'base64,([^"]+)"><figcaption><b>Frame (\d+)</b>: ([^<]+)', page.read_text())
    return [(int(frame), caption, picture_of(base64.b64decode(png, validate=True))) for png, frame, caption in found]


def straight_plans(rows):
    plan = np.zeros((rows, 33, 15), np.float32)
    plan[:, :, 0] = 20 * reference.PLAN_TIMES
    return plan


def with_arrays(recording, path, **arrays):
    """A copy with other arrays, which still says how it was made."""
    with np.load(recording) as recorded:
        np.savez(path, **dict(recorded) | arrays)
    with zipfile.ZipFile(recording) as original, zipfile.ZipFile(path, "a") as copy:
        copy.comment = original.comment
    return path


class Drive:
    """Two replays of one video. B's path leaves A's at row 13, by 3 m to the right, and is slower at row 4."""

    def __init__(self, folder):
        self.video = write_y4m(folder / "road.y4m", [grey(frame) for frame in range(FRAMES)], "F30:1")
        self.models = save_models(GENERATIONS["G1b"].values(), folder)
        self.first = compile_openpilot(self.models, folder)
        self.second = folder / "<b>new.camber"
        camber("compile", "--openpilot", *self.models, "--set", "lat_smooth=0.25", "-o", self.second)
        plans = straight_plans(ROWS), straight_plans(ROWS)
        plans[1][13, :, 1], plans[1][14, :, 1] = 3, 2
        plans[1][4, :, 0] /= 2
        for name, artifact, plan in zip("ab", (self.first, self.second), plans, strict=True):
            camber("replay", artifact, self.video, *FLAGS, "-o", folder / "replay.npz")
            setattr(self, name, with_arrays(folder / "replay.npz", folder / f"{name}.npz", plan=plan))
        self.page = folder / "page.html"
        camber("diff", self.a, self.b, "--html", self.page, "--video", self.video, status=1)


@pytest.fixture(scope="module")
def drive(tmp_path_factory):
    return Drive(tmp_path_factory.mktemp("drive"))


@pytest.mark.parametrize("name", ["out.png", pytest.param("out.mp4", marks=needs_ffmpeg)])
def test_one_recording_is_drawn_as_its_replay_drew_it(name, drive, tmp_path):
    """The calibration changes with every frame, and only the recording knows it."""
    data, recording, replayed = tmp_path / "data.csv", tmp_path / "r.npz", tmp_path / f"replayed-{name}"
    data.write_text("pitch\n" + "".join(f"{frame / 500}\n" for frame in range(FRAMES)))
    camber("replay", drive.first, drive.video, *FLAGS, "--frame-data", data, "-o", recording, "--overlay", replayed)
    camber("overlay", drive.video, recording, "-o", tmp_path / name)
    assert (tmp_path / name).read_bytes() == replayed.read_bytes()
    assert {len(array) for array in np.load(recording).values()} == {ROWS}


def test_two_recordings_have_their_paths_drawn(drive, tmp_path):
    camber("overlay", drive.video, drive.a, drive.b, "--frames", 14, "-o", tmp_path / "out.png")
    picture = picture_of((tmp_path / "out.png").read_bytes())
    assert frame_shown(picture) == np.load(drive.a)["video_frame"][13]
    assert (colour_at(picture, 8, -0.9), colour_at(picture, 8, 2.1)) == (BLUE, ORANGE)
    assert colour_at(picture, 8, 1.5) == picture[0, 0].tolist()


def test_the_page_shows_the_frames_that_differ_most(drive, tmp_path):
    stills = stills_of(drive.page)
    assert [(frame, caption) for frame, caption, _ in stills] == [
        (13, "3 m sideways at 0 m"),
        (4, "100 m along the road"),
    ]
    assert [frame_shown(picture) for *_, picture in stills] == np.load(drive.a)["video_frame"][[13, 4]].tolist()
    assert (colour_at(stills[0][2], 8, -0.9), colour_at(stills[0][2], 8, 2.1)) == (BLUE, ORANGE)

    camber("diff", drive.a, drive.a, "--html", page := tmp_path / "same.html", "--video", drive.video)
    assert (stills_of(page), "same in every frame" in page.read_text()) == ([], True)
    plan = np.load(drive.b)["plan"]
    plan[20, 5, 0] = np.nan
    broken = with_arrays(drive.b, tmp_path / "nan.npz", plan=plan)
    camber("diff", drive.a, broken, "--html", page, "--video", drive.video, status=1)
    assert stills_of(page)[0][:2] == (20, "a path is NaN or infinite")


def test_a_recording_that_says_nothing_of_itself_takes_flags(drive, tmp_path):
    """Its rows are the video's frames, one for one."""
    np.savez(plain := tmp_path / "plain.npz", plan=straight_plans(10).astype(np.float64)[:, None])
    out = tmp_path / "out.png"
    assert "--focal" in camber("overlay", drive.video, plain, "-o", out, status=2).stderr
    assert "--calib" in camber("overlay", drive.video, plain, "-o", out, "--focal", FOCAL).stderr
    camber("overlay", drive.video, plain, plain, "-o", out, *FLAGS)
    picture = picture_of(out.read_bytes())
    assert (frame_shown(picture), colour_at(picture, 8, 0.9)) == (9, ORANGE)
    assert colour_at(picture, 6, 0.975) == BLUE  # neither hides the other
    camber("diff", plain, drive.a, "--allow-missing", "--html", page := tmp_path / "page.html")
    assert "A does not say which model made it" in page.read_text()


@needs_ffmpeg
def test_a_released_recording_is_drawn_on_its_route(tmp_path):
    release = ROOT / "tests" / "fixtures" / "release-0.1"
    recording, out = release / "recordings" / "replay.npz", tmp_path / "out.mp4"
    camber("overlay", release / "routes" / "drive", recording, "--focal", 60, "-o", out)
    assert ffmpeg("-i", out, "-f", "yuv4mpegpipe", "-").count(b"FRAME\n") == len(np.load(recording)["plan"])


def test_a_long_drives_calibration_fits_the_recording(tmp_path):
    count, tiny = 800, [np.full((2, 2), 16, np.uint8), *np.full((2, 1, 1), 128, np.uint8)]
    video = write_y4m(tmp_path / "long.y4m", [tiny] * count, "F20:1")
    pitches = 0.03 + 0.01 * np.sin(np.arange(count) / 300)
    (data := tmp_path / "data.csv").write_text("pitch\n" + "\n".join(map(str, pitches)))
    camber("replay", compile_echo(tmp_path), video, *FLAGS, "--frame-data", data, "-o", recording := tmp_path / "r.npz")
    with zipfile.ZipFile(recording) as archive:
        changes = np.array(json.loads(archive.comment)["viewpoint"]["calibration"])
    assert len(changes) <= 500
    assert np.abs(changes[np.searchsorted(changes[:, 0], np.arange(count), "right") - 1, 2] - pitches).max() < 1e-4


def test_the_wrong_video_or_recording_is_refused(drive, tmp_path):
    short = write_y4m(tmp_path / "short.y4m", [grey(0)] * 3, "F30:1")
    small = write_y4m(tmp_path / "small.y4m", [[plane[::2, ::2] for plane in grey(0)]] * FRAMES, "F30:1")
    shifted = with_arrays(drive.b, tmp_path / "shifted.npz", video_frame=np.arange(ROWS))
    flat = with_arrays(drive.b, tmp_path / "flat.npz", plan=np.zeros((ROWS, 495)))
    (out := tmp_path / "out.png").write_text("earlier")
    for words, said in [
        ([short, drive.a], "has no frame"),
        ([small, drive.a], "was made from frames of 320x180"),
        ([drive.video, drive.a, shifted], "took different frames"),
        ([drive.video, flat], "no path to draw"),
        ([drive.video, drive.a, drive.a, drive.a], "one recording or two"),
    ]:
        assert said in camber("overlay", *words, "-o", out, status=2).stderr
    assert out.read_text() == "earlier"
    for flags, said in [
        (["--video", short], "needs --html"),
        (["--focal", 1], "need --video"),
        (["--video", short, "--html", short], "would overwrite"),
    ]:
        assert said in camber("diff", drive.a, drive.b, *flags, status=2).stderr


@needs_chromium
def test_the_page_in_a_browser(drive, tmp_path):
    def sha256_of(path):
        return hashlib.sha256(path.read_bytes()).hexdigest()

    with Browser(tmp_path) as browser:
        for width, scheme in ((1280, "light"), (360, "dark")):
            browser.open(drive.page, width, scheme)
            assert browser.evaluate("document.documentElement.scrollWidth") <= width
            assert browser.evaluate("[...document.images].map(image => image.naturalWidth)") == [SIZE[1]] * 2
            shown = picture_of(browser.screenshot("#frames img"))
            assert np.abs(np.subtract(colour_at(shown, 8, 2.1), ORANGE)).max() < 40
            requests = {event["request"]["url"].split(":")[0] for event in browser.seen("Network.requestWillBeSent")}
            assert (requests - {"data"}, browser.seen("Log.entryAdded")) == ({"file"}, [])

        assert "speed" not in browser.evaluate("document.querySelector('.tiles').innerText")
        cells = "[...row.cells].map(cell => cell.innerText).concat(row.className)"
        script = f"[...document.querySelectorAll('#models tr')].map(row => {cells})"
        rows = {name: rest for name, *rest in browser.evaluate(script)}
        assert rows["Artifact"] == [drive.first.name, "<b>new.camber", "differs"]
        assert rows["Its SHA-256"] == [sha256_of(drive.first), sha256_of(drive.second), "differs"]
        assert rows["ONNX file 1, SHA-256"] == [sha256_of(drive.models[0])] * 2 + [""]
        assert (rows["--set lat_smooth"][1:], rows["--focal"]) == (["0.25", "differs"], ["350", "350", ""])
