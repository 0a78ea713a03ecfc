"""`compile --openpilot` and `replay` against the reference pipeline, for long enough that every queue wraps."""

import json

import numpy as np
import onnx
import openpilot_reference as reference
import pytest
from helpers import assert_matches, camber, save_model
from make_generations import (
    CABIN_INPUTS,
    CAMERAS,
    G4_INPUTS,
    G5_INPUTS,
    HEADS,
    VISION_HEADS,
    File,
    build,
    floats,
    write,
)
from openpilot_models import GENERATIONS, compile_openpilot, noise_frames, replay, save_models, write_y4m

STEPS = 110
BIG_STEPS = 140  # their queues hold 132
CALIBRATION = (-0.01, 0.03, -0.02)
DESIRES = {0: 3, 2: 0, 3: 3, 5: 1, 6: 2, 41: 0, 58: 7, 104: 4}  # from each frame on
STANDINS = {"G2": ["driving_vision", "driving_policy"], "G4": ["driving_supercombo"], "G5": ["driving_stateful"]}


def check_drive(artifact, models, folder, steps=STEPS, speed=17.5, calibration=CALIBRATION, **settings):
    """Two cameras of different sizes, a calibration, changing desires and right-hand drive."""
    road, wide = noise_frames(steps, 320, 200, seed=1), noise_frames(steps, 288, 180, seed=2)
    flags = ["--wide", write_y4m(folder / "wide.y4m", wide), "--focal", 440, "--wide-focal", 170.5]
    flags += ["--calib=" + ",".join(map(str, calibration)), "--right-hand-drive"]
    flags += [] if speed is None else ["--speed", speed]
    flags += [word for frame, desire in DESIRES.items() if frame < steps for word in ("--desire", f"{desire}@{frame}")]
    actual = replay(artifact, write_y4m(folder / "road.y4m", road), folder / "out.npz", *flags)

    driving, desire, expected = reference.Driving(models, 440, 170.5, **settings), 0, []
    for frame in range(steps):
        desire = DESIRES.get(frame, desire)
        expected.append(driving.step(road[frame], wide[frame], calibration, desire, True, speed))
    assert_matches(actual, reference.stacked(expected))
    return actual


def check_cabin(artifact, model, folder, steps=STEPS, **settings):
    frames = noise_frames(steps, 336, 190)
    video = write_y4m(folder / "cabin.y4m", frames)
    actual = replay(artifact, video, folder / "out.npz", "--focal", 141.75, "--calib=-0.01,0.03,-0.02")
    monitor = reference.DriverMonitor(model, 141.75, **settings)
    assert_matches(actual, reference.stacked([monitor.step(frame, CALIBRATION) for frame in frames]))
    return actual


def set_flags(settings):
    return [f"--set={key}={value}" for key, value in settings.items()]


def slow_if(names):
    return [pytest.param(name, marks=pytest.mark.slow) if name in names else name for name in GENERATIONS]


@pytest.mark.parametrize("generation", slow_if({"G1-nav", "G5-big", "G5-nav", "DM", "DM-0.9-features"}))
def test_small_model_that_reads_all_its_history(generation, tmp_path):
    models = save_models(GENERATIONS[generation], tmp_path)
    if generation.startswith("DM"):
        check_cabin(
            compile_openpilot(models, tmp_path), models[0], tmp_path, luma="0-1" if generation == "DM-0.9" else "0-255"
        )
    elif "action" in GENERATIONS[generation][0].heads:
        artifact = compile_openpilot(
            models, tmp_path, *(["--set=action=lateral-accel"] if generation == "G4-big" else [])
        )
        check_drive(artifact, models, tmp_path, BIG_STEPS, action="lateral-accel")
    else:
        check_drive(compile_openpilot(models, tmp_path), models, tmp_path)


BILINEAR = {"warp": "bilinear", "border": "edge"}
OF_GENERATION = {
    "G1": BILINEAR | {"latency": "0.05", "steer_margin": "0.2"},
    "G1b": BILINEAR | {"latency": "0.05"},
    "G2a": BILINEAR | {"latency": "0.05", "steer_margin": "0"},
    "G2": {"latency": "0.05"},
    "G4": {},
    "G5-big": {"action": "lateral-accel"},
    "DM-0.9": {"luma": "0-1"},
    "DM-0.9-features": {},
}


@pytest.mark.parametrize("generation", OF_GENERATION)
def test_the_files_reveal_their_settings(generation, small_pipeline):
    stored = json.loads(camber("inspect", small_pipeline(generation)[1], "--json").stdout)["settings"]
    assert stored == OF_GENERATION[generation]


def g1_with(**changes):
    """An input whose port is None is left out."""
    [file] = GENERATIONS["G1"]
    return [file._replace(inputs={name: port for name, port in (file.inputs | changes).items() if port})]


@pytest.mark.parametrize(
    ("files", "flags", "border"),
    [
        (g1_with(), [], "edge"),
        (g1_with(), ["--set=border=zero"], "zero"),
        (g1_with(lateral_control_params=None), [], "zero"),
    ],
)
def test_bilinear_warp_beyond_the_frame(files, flags, border, tmp_path):
    models = save_models(files, tmp_path)
    check_drive(
        compile_openpilot(models, tmp_path, *flags), models, tmp_path, 2, calibration=(0, -0.2, 0.1), border=border
    )


def test_the_steering_delay_includes_the_smoothing(tmp_path):
    models = save_models(GENERATIONS["G2a"], tmp_path)
    check_drive(compile_openpilot(models, tmp_path, "--set=lat_smooth=0.04"), models, tmp_path, 3, lat_smooth=0.04)


@pytest.mark.parametrize("generation", ["G1", "G4"])
def test_without_a_speed_the_plans_own_is_used(generation, small_pipeline, tmp_path):
    models, artifact = small_pipeline(generation)
    actual = check_drive(artifact, models, tmp_path, 12, speed=None)
    assert np.array_equal(actual["speed"], np.maximum(actual["plan"][:, 0, 3], 0))


@pytest.mark.parametrize(
    "changes", [{"prev_desired_curv": None, "prev_desired_curvs": floats(1, 100)}, {"prev_action": floats(1, 2)}]
)
def test_other_spellings_of_history_are_filled(changes, tmp_path):
    models = save_models(g1_with(**changes), tmp_path)
    check_drive(compile_openpilot(models, tmp_path), models, tmp_path, 6)


@pytest.mark.parametrize("name", ["prev_action", "lat_planner_state"])
def test_history_that_is_not_filled_is_refused(name, tmp_path):
    artifact = compile_openpilot(save_models([(G4_INPUTS | {name: floats(1, 4)}, HEADS)], tmp_path), tmp_path)
    video = write_y4m(tmp_path / "road.y4m", noise_frames(1, 96, 64))
    assert (
        f"'{name}' holds history"
        in camber("replay", artifact, video, "-o", tmp_path / "o.npz", "--focal=99", status=2).stderr
    )


def test_driver_monitoring_settings(tmp_path):
    models, settings = save_models(GENERATIONS["DM-0.9"], tmp_path), {"warp": "bilinear", "luma": "0-1"}
    check_cabin(compile_openpilot(models, tmp_path, *set_flags(settings)), models[0], tmp_path, 2, **settings)
    (tmp_path / "model.camber").unlink()
    assert "takes uint8" in refusal(save_models(GENERATIONS["DM"], tmp_path), tmp_path, "--set=luma=0-1")


def test_an_input_without_a_role_gets_a_note(tmp_path):
    models = save_models(GENERATIONS["G1-nav"], tmp_path)
    notes = camber("compile", "--openpilot", *models, "-o", tmp_path / "m.camber").stderr
    assert "'nav_features'" in notes
    assert "lateral_control_params" not in notes


def test_the_off_policy_model_does_not_steer_alone(tmp_path):
    vision, _, off_policy = GENERATIONS["G3"]
    models = write({"driving_vision": vision, "driving_off_policy": off_policy}, tmp_path)
    assert "driving_on_policy.onnx" in refusal(models, tmp_path)


def test_speed_reaches_the_model(tmp_path):
    artifact = compile_openpilot(save_models(GENERATIONS["G2a-img"], tmp_path), tmp_path)
    video = write_y4m(tmp_path / "road.y4m", noise_frames(1, 96, 64))
    slow, fast = (replay(artifact, video, tmp_path / "out.npz", "--focal=99", "--speed", speed) for speed in (1, 2))
    assert np.abs(slow["plan"] - fast["plan"]).max() > 0.01


def test_three_files_in_any_order_and_names_outrank_heads(tmp_path):
    vision, on_policy, off_policy = GENERATIONS["G3"]
    models = save_models(GENERATIONS["G3"], tmp_path)
    forward = compile_openpilot(models, tmp_path).read_bytes()
    assert compile_openpilot(models[::-1], tmp_path).read_bytes() == forward

    models = write({"vision": vision, "new_on_policy": off_policy, "new_off_policy": on_policy}, tmp_path)
    actual = check_drive(compile_openpilot(models[::-1], tmp_path), models, tmp_path, steps=6)
    assert {"off_policy_plan", "off_policy_planplus", "desire_state"} < actual.keys()


def test_driver_monitoring_before_0_9_is_refused(data, tmp_path):
    assert "without --openpilot" in refusal([data / "models" / "dmonitoring_model_0.8.9.onnx"], tmp_path)


@pytest.mark.parametrize("generation", STANDINS)
def test_driving_standin(generation, standin, tmp_path):
    models = [standin(name) for name in STANDINS[generation]]
    check_drive(compile_openpilot(models, tmp_path), [model.with_suffix(".fp32.onnx") for model in models], tmp_path)


def test_driver_monitoring_standin(standin, tmp_path):
    model = standin("dmonitoring_model")
    artifact, video = compile_openpilot([model], tmp_path), tmp_path / "cabin.y4m"
    actual = check_cabin(artifact, model.with_suffix(".fp32.onnx"), tmp_path)
    assert actual["face_descs_lhd_std"].shape == (STEPS, 6)
    refused = camber("replay", artifact, video, "-o", tmp_path / "out.npz", "--focal", 100, "--speed", 3, status=2)
    assert "for driving models" in refused.stderr


def test_defaults_are_one_known_camera(tmp_path):
    models, frames = save_models(GENERATIONS["G4"], tmp_path), noise_frames(6, 1344, 760)
    actual = replay(compile_openpilot(models, tmp_path), write_y4m(tmp_path / "road.y4m", frames), tmp_path / "out.npz")
    driving = reference.Driving(models, 1141.5)
    assert_matches(actual, reference.stacked([driving.step(frame) for frame in frames]))


@pytest.mark.parametrize("action", [None, "lateral-accel", "curvature-x100"])
def test_action_head_is_interpreted_only_under_a_setting(action, tmp_path):
    models = save_models([(G4_INPUTS, HEADS | {"action": 4, "mystery": 5})], tmp_path)
    artifact = compile_openpilot(models, tmp_path, *(["--set", f"action={action}"] if action else []))
    actual = check_drive(artifact, models, tmp_path, steps=6, speed=3, action=action)
    assert ("desired_acceleration" in actual) == bool(action)


def test_heads_need_not_be_the_first_output(tmp_path):
    model = build(GENERATIONS["G5"][0])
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
    assert [(port["name"], port["shape"]) for port in described["outputs"]] == [("outputs", [1, 2576])]
    assert described["output_slices"]["plan"] == [1576, 2566]
    assert "pad" not in described["output_slices"]
    camber("verify", artifact, "--onnx", *models)


SHORT_POLICY_INPUTS = {"features_buffer": floats(1, 20, 512)}
MISFITS = {
    "vision alone": (GENERATIONS["G2"][:1], "expected the policy file"),
    "policy alone": (GENERATIONS["G2"][1:], "expected the vision file"),
    "two visions": ([(CAMERAS, VISION_HEADS)] * 2, "and a policy model"),
    "like policies": ([*GENERATIONS["G2"], GENERATIONS["G2"][1]], "cannot tell which"),
    "unlike queues": ([*GENERATIONS["G3"][:2], (SHORT_POLICY_INPUTS, {"lane_lines": 528})], "as in the file before it"),
    "four files": ([*GENERATIONS["G3"], GENERATIONS["G2"][1]], "but found 4"),
    "cabin length": ([(CABIN_INPUTS, 85)], "84, 595 or 596 values"),
    "no camera": ([({"x": floats(1, 4)}, HEADS)], "but 'part0.onnx' takes 'x' [1,4]"),
    "image shape": ([(G4_INPUTS | {"img": floats(1, 3, 128, 256)}, HEADS)], "but found [1,3,128,256]"),
    "desire shape": ([(G4_INPUTS | {"desire_pulse": floats(1, 25, 7)}, HEADS)], "[1,rows,8], but found [1,25,7]"),
    "feature type": ([(G4_INPUTS | {"features_buffer": ("uint8", (1, 24, 24))}, HEADS)], "but found uint8"),
    "head length": ([(G4_INPUTS, HEADS | {"plan": 991})], "'plan' to have 990 or 4955 values"),
    "feature width": ([(G4_INPUTS, HEADS | {"hidden_state": 25})], "512 values, but found 25"),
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
    assert "output_slices" in refusal(save_models([File(G4_INPUTS, 2576)], tmp_path), tmp_path)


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


def test_a_composed_model_keeps_a_layer_exact_and_still_drives(tmp_path):
    models = save_models(GENERATIONS["G2"], tmp_path)
    layer = next(node for node in onnx.load(models[0]).graph.node if node.op_type in ("Conv", "Gemm", "MatMul"))
    flags = ("--precision", "fast", "--keep-exact", layer.name or layer.output[0], "--dump", tmp_path / "dump")
    artifact = compile_openpilot(models, tmp_path, *flags)
    assert "float64" in (tmp_path / "dump" / "00_imported.txt").read_text()
    video = tmp_path / "noise.y4m"
    write_y4m(video, noise_frames(2, 64, 32))
    camber("replay", artifact, video, "--focal", 50, "-o", tmp_path / "drive.npz")
