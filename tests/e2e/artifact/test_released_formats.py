"""Files that releases wrote, as tests/fixtures/README.md lists them. Add to them; never regenerate one."""

import json
import os
import shutil

import numpy as np
import pytest
from fleets import as_array, fleet
from gpu import USES_REAL_GPU
from helpers import ROOT, assert_matches, run_tool
from helpers import camber as program
from openpilot_models import needs_ffmpeg
from pyarrow import parquet

import camber
from camber.compat import finish_recording

FIXTURES = ROOT / "tests" / "fixtures"
RELEASE = FIXTURES / "release-0.1"
DRIVING, MONITOR, GENERAL = (RELEASE / f"{name}.camber" for name in ("driving", "monitor", "general"))
LAYOUT = camber.NV12Layout(320, 200, 336)
CALIBRATION = (0.01, 0.02, -0.03)
REPLAY_FLAGS = ("--focal", 150, "--speed", 20)
NEEDS_GPU = pytest.mark.skipif(not USES_REAL_GPU, reason="the emulator runs no real GPU code")
VARIANTS = [
    *({"device": "cpu", "target": target} for target in ("x86-64-v2", "x86-64-v3", "aarch64")),
    pytest.param({"device": "opencl", "opencl_form": "buffers"}, marks=pytest.mark.slow),
    pytest.param({"device": "opencl", "opencl_form": "images"}, marks=pytest.mark.slow),
    pytest.param({"device": "cuda"}, marks=NEEDS_GPU),
]


def frame(number):
    return np.uint8((np.arange(LAYOUT.size) // (5 + number)) ** 2 % 251)


def drive(path, **options):
    """Long enough for every queue to reach the outputs."""
    driving = camber.Driving(path, LAYOUT, 440, 170, **options)
    for step in range(12):
        inputs = {"nav_features": np.float32([[step, -1, 0.5]])}
        result = driving.step(frame(step), frame(step + 1), CALIBRATION, step // 3, speed=20, inputs=inputs)
    return result


def watch(path, **options):
    return camber.DriverMonitor(path, LAYOUT, 140, **options).step(frame(0), CALIBRATION)


def assert_as_recorded(result, artifact):
    """A later version may add keys."""
    with np.load(artifact.with_suffix(".out.npz")) as recorded:
        assert_matches({key: result[key] for key in recorded}, dict(recorded))


def goldens_of(artifact):
    return "--inputs", artifact.with_suffix(".in.npz"), "--golden", artifact.with_suffix(".out.npz")


def skip_unless_it_runs(target):
    if target and not any(target in device["targets"] for device in json.loads(program("devices", "--json").stdout)):
        pytest.skip(f"this machine does not run {target}")


@pytest.mark.parametrize("options", VARIANTS, ids=lambda options: "-".join(options.values()))
def test_each_variant_of_a_driving_artifact_still_drives(options):
    skip_unless_it_runs(options.get("target"))
    assert_as_recorded(drive(DRIVING, threads=2, **options), DRIVING)


@pytest.mark.parametrize("streaming", [False, True])
def test_a_chunked_monitor_still_runs(streaming):
    assert_as_recorded(watch(MONITOR, streaming=streaming), MONITOR)


@pytest.mark.parametrize("target", ["x86-64-v2", "x86-64-v3", "x86-64-v4", "aarch64"])
def test_each_variant_of_a_general_artifact_still_verifies(target):
    skip_unless_it_runs(target)
    program("verify", GENERAL, *goldens_of(GENERAL), "--target", target)


@pytest.mark.skipif(not (ROOT / "build-aarch64" / "camber").exists(), reason="`make test-aarch64` has not built it")
@pytest.mark.parametrize("artifact", [DRIVING, MONITOR, GENERAL], ids=lambda path: path.stem)
def test_the_arm_variants_still_agree_under_qemu(artifact, tmp_path):
    specs, goldens = camber.load(artifact, "cpu").inputs.values(), goldens_of(tmp_path / artifact.name)
    np.savez(goldens[1], **{x.name: np.resize(frame(0) % 7 + 1, x.shape).astype(x.dtype) for x in specs})
    program("run", artifact, "--target=x86-64-v2", "--inputs", goldens[1], "--outputs", goldens[3])
    done = run_tool(ROOT / "tools" / "camber_aarch64.sh", "verify", artifact, *goldens)
    assert done.stdout.endswith("verified on cpu (aarch64)\n")


def test_retargeting_keeps_the_stored_options(tmp_path):
    for artifact in (DRIVING, GENERAL):
        program("retarget", artifact, "--target", "host=exact", "-o", tmp_path / artifact.name)
    assert_as_recorded(drive(tmp_path / DRIVING.name), DRIVING)
    program("verify", tmp_path / GENERAL.name, *goldens_of(GENERAL))


def test_a_tank_with_options_still_compiles(tmp_path):
    def pull(name):
        return camber.tank.pull(name, RELEASE / "tank", cache=tmp_path)

    program("verify", pull("general"), *goldens_of(GENERAL))
    assert_as_recorded(watch(pull("monitor")), MONITOR)


def test_a_cache_of_other_stores_still_serves(tmp_path):
    cache = shutil.copytree(RELEASE / "cache", tmp_path / "cache", symlinks=True)
    camber.tank.gc(all=True, cache=cache)
    assert camber.tank.verify(cache=cache) == []
    entries = {entry.name: (entry.state, entry.pinned) for entry in camber.tank.list(cache=cache)}
    assert entries == {"net": ("ready", True), "WD40": ("ready", True)}
    shark = camber.tank.pull_shark("net", cache=cache, offline=True)
    assert (shark.function_name, shark.goldens[0].tolist()) == ("forward", [0.5, 1.5])
    bundle = camber.tank.fetch("WD40", layout="sunnypilot", cache=cache, offline=True)
    assert bundle.files["m.pkl"].read_bytes() == b"pickle"


@needs_ffmpeg
def test_a_recording_still_compares_with_a_new_one(tmp_path):
    old, new = RELEASE / "recordings" / "replay.npz", tmp_path / "new.npz"
    program("replay", DRIVING, RELEASE / "routes" / "drive", *REPLAY_FLAGS, "--device", "cpu", "-o", new)
    program("diff", old, new, "--html", tmp_path / "diff.html")
    with np.load(old) as recorded:
        np.savez(new, **dict(recorded) | {"plan": recorded["plan"] + 100})
    assert "plan" in program("diff", old, new, status=1).stdout


def test_the_journal_of_a_killed_shadow_can_still_be_finished(tmp_path):
    shutil.copy(RELEASE / "recordings" / "unfinished.journal", tmp_path)
    current, shadow = (dict(np.load(path)) for path in finish_recording(tmp_path))
    assert current["meta"].reshape(2, 55).tolist() == [[0] * 55, [1] * 55]
    assert (shadow["frame_id"].tolist(), shadow["plan"].shape[-2:]) == (current["frame_id"].tolist(), (33, 15))
    assert sorted(path.name for path in tmp_path.iterdir()) == ["camber.npz", "current.npz"]


def test_a_table_is_still_found_complete(tmp_path):
    routes, table = (shutil.copytree(RELEASE / name, tmp_path / name) for name in ("routes", "table"))
    os.utime(routes / "drive--0" / "fcamera.hevc", (0, 0))
    manifest = json.loads((table / "_camber.json").read_text())
    manifest["made_with"] |= {"ROUTES": str(routes), "camber": camber.__version__}  # or it refuses to mix rows
    (table / "_camber.json").write_text(json.dumps(manifest))
    done = fleet(DRIVING, routes, "-o", table, *REPLAY_FLAGS, "--columns", "plan,desired_curvature")
    assert done.stdout == "1 route: 1 segment in the table, 0 broken or missing, 0 new rows\n"
    with np.load(RELEASE / "recordings" / "replay.npz") as recorded:
        np.testing.assert_array_equal(as_array(parquet.read_table(table)["plan"]), recorded["plan"])
