"""camber.compat.Shadow."""

import json
import os
import runpy
import sys
import threading
from types import SimpleNamespace

import numpy as np
import pytest
from cameras import vision_buf
from helpers import ROOT, run_module, run_tool
from helpers import camber as program
from openpilot_models import noise_frames

import camber
from camber.compat import Shadow, _recorder, finish_recording

WIDTH, HEIGHT = 128, 64
FRAMES = noise_frames(3, WIDTH, HEIGHT)


@pytest.fixture
def artifact(small_pipeline, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("CAMBER_SHADOW_DIR", raising=False)
    return small_pipeline("G4")[1]


def load(artifact):
    return camber.Driving(artifact, camber.NV12Layout(WIDTH, HEIGHT), 100, 50)


def arguments(step, **padding):
    bufs = {"big_img": vision_buf(FRAMES[(step + 1) % 3], **padding), "img": vision_buf(FRAMES[step % 3], **padding)}
    transforms = {"img": np.diag([0.25, 0.25, 1]), "big_img": np.diag([0.2, 0.2, 1])}
    inputs = {"desire_pulse": np.eye(8)[step % 4], "traffic_convention": np.eye(2)[1], "action_t": np.full(2, 0.3)}
    return bufs, transforms, inputs


class Untidy:
    """Spoils its arguments, and returns the same dict and arrays each time."""

    def __init__(self, artifact):
        self.driving, self.outputs = load(artifact), {}

    def run(self, bufs, transforms, inputs, prepare_only=False):
        result = self.driving.step(
            bufs["img"].data,
            bufs["big_img"].data,
            desire=inputs["desire_pulse"].argmax(),
            right_hand_drive=True,
            transforms=(transforms["img"], transforms["big_img"]),
            action_t=inputs["action_t"],
        )
        for name in ("plan", "lead", "meta"):
            self.outputs.setdefault(name, result[name])[:] = result[name]
        for array in (*transforms.values(), *inputs.values()):
            array[:] = 0
        bufs.clear()
        return None if prepare_only else self.outputs


def constant():
    result = {"meta": np.zeros((1, 55), np.float32)}
    return SimpleNamespace(run=lambda *_, **__: result, result=result)


def recorded(folder, side):
    with np.load(folder / f"{side}.npz") as arrays:
        return dict(arrays)


def compared(folder, status=0):
    return json.loads(program("diff", folder / "current.npz", folder / "camber.npz", "--json", status=status).stdout)


def test_two_arguments_make_a_drop_in(artifact, tmp_path):
    current, plans = Untidy(artifact), []
    with Shadow(current, load(artifact)) as shadow:
        for step in range(8):
            result = shadow.run(*arguments(step), prepare_only=step == 3)
            assert result is (None if step == 3 else current.outputs)
            plans += [result["plan"].copy()] if result else []
        shadow.lat_delay = 0.3
        assert (shadow.driving, current.lat_delay, hasattr(shadow, "absent")) == (current.driving, 0.3, False)
        with pytest.raises(camber.Error, match="still being written"):
            finish_recording(shadow.recording_folder)
    assert shadow.run(*arguments(8)) is current.outputs

    (folder,) = (tmp_path / "camber-shadow").iterdir()
    assert (folder, shadow.shadow_failures) == (shadow.recording_folder, {})
    assert sorted(path.name for path in folder.iterdir()) == ["camber.npz", "current.npz"]
    np.testing.assert_array_equal(recorded(folder, "current")["plan"], np.concatenate(plans), strict=True)
    report = compared(folder)
    assert (report["frames"], report["b"]["first_unmatched_frame"]) == (7, 3)
    assert [output["largest"] for output in report["outputs"]] == [0, 0, 0]


def test_the_example_with_raw_pred_and_real_frame_ids(artifact, tmp_path, monkeypatch):
    monkeypatch.setenv("SEND_RAW_PRED", "1")
    model_state = runpy.run_path(ROOT / "examples" / "openpilot" / "modeld_state.py")["ModelState"]
    ids = iter([500, 501, 504])
    with Shadow(model_state(WIDTH, HEIGHT, path=artifact), load(artifact), "drives", frame_id=ids.__next__) as shadow:
        for step in range(3):
            shadow.run(*arguments(step))
    assert shadow.recording_folder.parent == tmp_path / "drives"
    assert recorded(shadow.recording_folder, "camber")["frame_id"].tolist() == [500, 501, 504]
    report = compared(shadow.recording_folder)
    assert report["notes"] == []
    assert {output["name"]: output["largest"] for output in report["outputs"]}["raw_pred"] == 0


def test_the_arguments_of_older_releases(artifact):
    bufs, transforms, inputs = arguments(1)
    expected = Untidy(artifact).run(*arguments(1))["plan"]
    renamed = ({f"{name[:-3]}input_imgs": value for name, value in each.items()} for each in (bufs, transforms))
    for given in (renamed, (bufs["img"], bufs["big_img"], transforms["img"], transforms["big_img"])):
        with Shadow(constant(), load(artifact)) as shadow:
            shadow.run(*given, inputs=inputs, prepare_only=False)
        np.testing.assert_array_equal(recorded(shadow.recording_folder, "camber")["plan"], expected)

    named = {"buf": bufs["img"], "wbuf": bufs["big_img"], "transform": transforms["img"]}
    with Shadow(constant(), load(artifact)) as shadow:
        shadow.run(**named, transform_wide=transforms["big_img"], inputs=inputs)
    np.testing.assert_array_equal(recorded(shadow.recording_folder, "camber")["plan"], expected)


def test_the_present_models_own_driving_is_refused(artifact):
    current = Untidy(artifact)
    with pytest.raises(camber.Error, match="count twice"):
        Shadow(current, current.driving)


def test_cambers_failures_are_logged_and_fail_the_diff(artifact, caplog):
    current = Untidy(artifact)
    with Shadow(current, load(artifact)) as shadow:
        shadow.run(*arguments(0))
        with pytest.raises(KeyError, match="img"):
            shadow.run({}, {}, {})
        current.run = lambda *_: current.outputs
        assert shadow.run(*arguments(1, stride=256)) is current.outputs
        assert shadow.run(*arguments(2)[:2], arguments(2)[2] | {"action_t": np.full(2, np.nan)}) is current.outputs
    assert shadow.shadow_failures == {"camber's step": 3}
    assert all(text in caplog.text for text in ("expected a road", "stride=256", "failed 3 times"))
    assert compared(shadow.recording_folder, status=1)["gaps"] == ["only A has 2 frames: 2 to 3"]


def test_results_that_cannot_be_recorded_are_still_returned(artifact, caplog):
    results = [{"x": np.ones(2), "label": "text"}, {"x": np.ones(3)}, ("x",), {"x": np.zeros(2), "late": 1.0}]
    remaining = iter(results)
    with Shadow(SimpleNamespace(run=lambda *_: next(remaining)), load(artifact)) as shadow:
        assert all(shadow.run(*arguments(0)) is result for result in results)
    assert all(text in caplog.text for text in ("'label' of current", "'x' is no longer", "'late' of current"))
    assert shadow.shadow_failures == {"recording the present model": 2}
    arrays = recorded(shadow.recording_folder, "current")
    assert {name: array.tolist() for name, array in arrays.items()} == {"frame_id": [0, 3], "x": [[1, 1], [0, 0]]}


def test_a_folder_that_cannot_be_made_disturbs_nothing(artifact, tmp_path, caplog):
    (tmp_path / "file").touch()
    with Shadow(constant(), load(artifact), tmp_path / "file") as shadow:
        assert shadow.run(*arguments(0)) is shadow.result
    assert (shadow.recording_folder, shadow.shadow_failures) == (None, {"starting the recording": 1})
    assert "File exists" in caplog.text


def test_a_stalled_disk_costs_frames_and_neither_time_nor_memory(artifact, monkeypatch, caplog):
    disk = threading.Event()
    monkeypatch.setattr(_recorder, "sync_folder", lambda _: disk.wait())
    monkeypatch.setattr(_recorder, "MOST_WAITING_BYTES", 100_000)
    with Shadow(constant(), load(artifact)) as shadow:
        results = [shadow.run(*arguments(step)) for step in range(12)]
        disk.set()
    assert all(result is shadow.result for result in results)
    assert "too slow" in caplog.text
    kept = len(recorded(shadow.recording_folder, "camber")["frame_id"])
    assert 0 < kept == 12 - shadow.shadow_failures["recording camber"]


def test_recording_stops_before_the_disk_is_full(artifact, monkeypatch, caplog):
    monkeypatch.setattr(_recorder, "LEAST_FREE_BYTES", 1 << 62)
    monkeypatch.setattr(_recorder, "SYNC_SECONDS", 0.01)
    with Shadow(constant(), load(artifact)) as shadow:
        while "recording camber" not in shadow.shadow_failures:
            assert shadow.run(*arguments(0)) is shadow.result
    assert "MiB free" in caplog.text


DRIVE = """
import multiprocessing, os, sys, time
from test_shadow import Shadow, Untidy, arguments, load

def drive(artifact, ending):
    shadow = Shadow(Untidy(artifact), load(artifact))
    for step in range(5):
        shadow.run(*arguments(step))
    recorder = shadow._shadow_follower.recorder
    while ending == "kill":
        if recorder._written_bytes == recorder._added_bytes:
            os.kill(os.getpid(), 9)
        time.sleep(0.01)

if sys.argv[2] == "child":
    multiprocessing.get_context("fork").Process(target=drive, args=sys.argv[1:]).start()
else:
    drive(*sys.argv[1:])
"""


def drive(artifact, root, ending, status=0):
    path = os.pathsep.join(sys.path)
    environment = {"PYTHONPATH": path, "CAMBER_SHADOW_DIR": str(root)}
    done = run_tool(sys.executable, "-c", DRIVE, artifact, ending, status=status, env=environment)
    (folder,) = root.iterdir()
    assert str(folder) in done.stderr
    return folder


@pytest.mark.parametrize("ending", ["exit", "child"])
def test_the_end_of_the_process_writes_the_files(artifact, tmp_path, ending):
    assert compared(drive(artifact, tmp_path / "drives", ending))["frames"] == 5


def test_a_kill_or_a_power_cut_loses_only_the_end(artifact, tmp_path):
    folder = drive(artifact, tmp_path / "drives", "kill", status=-9)
    (journal,) = folder.iterdir()
    whole = journal.read_bytes()
    for remains in (whole[:-100], whole[:-100] + bytes(4096)):
        journal.write_bytes(remains)
        assert "cut short or damaged" in run_module("camber.compat", "--finish", folder).stderr
        assert compared(folder)["frames"] == 4
    journal.write_bytes(whole)
    assert finish_recording(folder) == finish_recording(folder) == [folder / "current.npz", folder / "camber.npz"]
    assert (compared(folder)["frames"], journal.exists()) == (5, False)
    assert "No such file" in run_module("camber.compat", "--finish", tmp_path, status=2).stderr
