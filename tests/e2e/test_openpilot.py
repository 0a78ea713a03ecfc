"""`compile --openpilot` and `replay` against the reference pipeline, for long enough that every queue wraps."""

import json

import openpilot_reference as reference
import pytest
from helpers import assert_matches, camber, save_model
from openpilot_models import (
    CAMERAS,
    G4_INPUTS,
    G5_INPUTS,
    GENERATIONS,
    HEADS,
    VISION_HEADS,
    compile_openpilot,
    floats,
    noise_frames,
    replay,
    save_models,
    small_model,
    write_y4m,
)

STEPS = 110
CALIBRATION = (-0.01, 0.03, -0.02)
DESIRES = {0: 3, 2: 0, 3: 3, 5: 1, 6: 2, 41: 0, 58: 7, 104: 4}  # from each frame on
STANDINS = {"G2": ["driving_vision", "driving_policy"], "G4": ["driving_supercombo"], "G5": ["driving_stateful"]}


def check_drive(artifact, models, folder, steps=STEPS, speed=17.5, **settings):
    """Two cameras of different sizes, a calibration, changing desires and right-hand drive."""
    road, wide = noise_frames(steps, 320, 200, seed=1), noise_frames(steps, 288, 180, seed=2)
    flags = ["--wide", write_y4m(folder / "wide.y4m", wide), "--focal", 440, "--wide-focal", 170.5, "--speed", speed]
    flags += ["--calib", ",".join(map(str, CALIBRATION)), "--right-hand-drive"]
    flags += [word for frame, desire in DESIRES.items() for word in ("--desire", f"{desire}@{frame}")]
    actual = replay(artifact, write_y4m(folder / "road.y4m", road), folder / "out.npz", *flags)

    driving, desire, expected = reference.Driving(models, 440, 170.5, **settings), 0, []
    for frame in range(steps):
        desire = DESIRES.get(frame, desire)
        expected.append(driving.step(road[frame], wide[frame], CALIBRATION, desire, True, speed))
    assert_matches(actual, reference.stacked(expected))
    return actual


@pytest.mark.parametrize("generation", GENERATIONS)
def test_small_model_that_reads_all_its_history(generation, tmp_path):
    models = save_models(GENERATIONS[generation], tmp_path)
    check_drive(compile_openpilot(models, tmp_path), models, tmp_path)


@pytest.mark.parametrize("generation", STANDINS)
def test_driving_standin(generation, standin, tmp_path):
    models = [standin(name) for name in STANDINS[generation]]
    check_drive(compile_openpilot(models, tmp_path), [model.with_suffix(".fp32.onnx") for model in models], tmp_path)


def test_driver_monitoring_standin(standin, tmp_path):
    model, frames = standin("dmonitoring_model"), noise_frames(STEPS, 336, 190)
    artifact, video = compile_openpilot([model], tmp_path), write_y4m(tmp_path / "cabin.y4m", frames)
    actual = replay(artifact, video, tmp_path / "out.npz", "--focal", 141.75, "--calib=-0.01,0.03,-0.02")
    monitor = reference.DriverMonitor(model.with_suffix(".fp32.onnx"), 141.75)
    assert_matches(actual, reference.stacked([monitor.step(frame, CALIBRATION) for frame in frames]))
    assert actual["face_descs_lhd_std"].shape == (STEPS, 6)
    refused = camber("replay", artifact, video, "-o", tmp_path / "out.npz", "--focal", 100, "--speed", 3, status=2)
    assert "for driving models" in refused.stderr


def test_defaults_are_one_known_camera_at_rest(tmp_path):
    models, frames = save_models(GENERATIONS["G4"], tmp_path), noise_frames(6, 1344, 760)
    actual = replay(compile_openpilot(models, tmp_path), write_y4m(tmp_path / "road.y4m", frames), tmp_path / "out.npz")
    driving = reference.Driving(models, 1141.5)
    assert_matches(actual, reference.stacked([driving.step(frame) for frame in frames]))


@pytest.mark.parametrize("action", [None, "lateral-accel", "curvature-x100"])
def test_action_head_is_interpreted_only_under_a_setting(action, tmp_path):
    models = save_models([(G4_INPUTS, HEADS | {"action": 4})], tmp_path)
    artifact = compile_openpilot(models, tmp_path, *(["--set", f"action={action}"] if action else []))
    actual = check_drive(artifact, models, tmp_path, steps=6, speed=3, action=action)
    assert ("desired_acceleration" in actual) == bool(action)


def test_heads_need_not_be_the_first_output(tmp_path):
    model = small_model(*GENERATIONS["G5"][0])
    model.graph.output.reverse()
    models = [save_model(model, tmp_path / "reversed.onnx")]
    check_drive(compile_openpilot(models, tmp_path), models, tmp_path, steps=6)


def test_previous_curvature_can_be_zeroed(tmp_path):
    models = save_models(GENERATIONS["G2a"], tmp_path)
    artifact = compile_openpilot(models, tmp_path, "--set", "prev_curvature=zero")
    check_drive(artifact, models, tmp_path, steps=6, feed_curvature=False)


def test_pair_in_either_order_gives_one_artifact_with_the_canonical_interface(tmp_path):
    models = save_models(GENERATIONS["G2"], tmp_path)
    forward = compile_openpilot(models, tmp_path).read_bytes()
    artifact = compile_openpilot(models[::-1], tmp_path)
    assert artifact.read_bytes() == forward

    described = json.loads(camber("inspect", artifact, "--json").stdout)
    inputs = {port["name"]: port["shape"] for port in described["inputs"]}
    assert inputs == {"new_img": [2, 6, 128, 256], "desire": [8], "traffic_convention": [1, 2], "action_t": [1, 2]}
    assert [(port["name"], port["shape"]) for port in described["outputs"]] == [("outputs", [1, 1795])]
    assert described["output_slices"]["plan"] == [795, 1785]
    assert "pad" not in described["output_slices"]
    camber("verify", artifact, "--onnx", *models)


MISFITS = {
    "vision alone": (GENERATIONS["G2"][:1], "expected the policy file"),
    "policy alone": (GENERATIONS["G2"][1:], "expected the vision file"),
    "two visions": ([(CAMERAS, VISION_HEADS)] * 2, "and a policy model"),
    "three files": ([*GENERATIONS["G2"], GENERATIONS["G2"][1]], "but found 3"),
    "no camera": ([({"x": floats(1, 4)}, HEADS)], "but 'part0.onnx' takes 'x' [1,4]"),
    "image shape": ([(G4_INPUTS | {"img": floats(1, 3, 128, 256)}, HEADS)], "but found [1,3,128,256]"),
    "desire shape": ([(G4_INPUTS | {"desire_pulse": floats(1, 25, 7)}, HEADS)], "[1,rows,8], but found [1,25,7]"),
    "feature type": ([(G4_INPUTS | {"features_buffer": ("uint8", (1, 24, 24))}, HEADS)], "but found uint8"),
    "head length": ([(G4_INPUTS, HEADS | {"plan": 991})], "'plan' to have 990 or 4955 values"),
    "feature width": ([(G4_INPUTS, HEADS | {"hidden_state": 25})], "24 values, but found 25"),
    "no features": ([(G4_INPUTS, {"plan": 990})], "expected a head 'hidden_state'"),
    "unfed state": ([(G5_INPUTS, HEADS)], "an output 'next_state_img_q'"),
}


def refusal(models, folder, *flags):
    done = camber("compile", "--openpilot", *models, "-o", folder / "model.camber", *flags, status=2)
    assert not (folder / "model.camber").exists()
    return done.stderr


@pytest.mark.parametrize("misfit", MISFITS)
def test_model_that_fits_nothing_is_refused(misfit, tmp_path):
    files, message = MISFITS[misfit]
    assert message in refusal(save_models(files, tmp_path), tmp_path)


def test_model_without_output_slices_is_refused(tmp_path):
    model = small_model(G4_INPUTS, HEADS)
    del model.metadata_props[:]
    assert "output_slices" in refusal([save_model(model, tmp_path / "bare.onnx")], tmp_path)


@pytest.mark.parametrize(
    ("setting", "message"),
    [
        ("colour=red", "no setting 'colour'"),
        ("action=torque", "lateral-accel or curvature-x100"),
        ("lat_smooth=-1", "number of seconds"),
        ("long_smooth=nan", "number of seconds"),
        ("curvature=head", "needs a head"),
        ("warp=cubic", "nearest or bilinear"),
    ],
)
def test_bad_setting_is_refused(setting, message, tmp_path):
    assert message in refusal(save_models(GENERATIONS["G4"], tmp_path), tmp_path, "--set", setting)
