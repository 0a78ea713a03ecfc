"""The classes for openpilot's and sunnypilot's daemons, called as each main() calls them, beside the NumPy pipeline."""

import json
import runpy
import shutil
import sys
import threading
from types import SimpleNamespace

import numpy as np
import openpilot_reference as reference
import pytest
from cameras import batched, vision_buf
from helpers import ROOT, assert_matches, run_tool, save_model
from make_generations import build
from onnx import helper, numpy_helper
from openpilot_models import GENERATIONS, compile_openpilot, noise_frames

import camber
from camber._tinygrad import DRIVERS
from camber.compat import DriverMonitorState, ModelState, SunnypilotModelState

WIDTH, HEIGHT, FOCAL, WIDE_FOCAL = 1344, 760, 1141.5, 425.25
PADDINGS = {"packed": (), "comma": (1408, 768, 2428928), "other": (1536, 800)}
FRAMES = noise_frames(5, WIDTH, HEIGHT)
PUBLISHED = ("plan", "plan_stds", "lane_lines", "lane_lines_prob", "road_edges", "lead", "lead_prob", "meta", "pose")
STILL = {"desire_pulse": np.zeros(8, np.float32), "traffic_convention": np.eye(2)[0]}
FATAL_DESIRE = 6


def example(name, folder):
    """What a daemon imports, once the file has been copied beside its `models` folder."""
    return SimpleNamespace(**runpy.run_path(shutil.copy(ROOT / "examples" / "openpilot" / name, folder)))


def install(folder, **artifacts):
    (folder / "models").mkdir(exist_ok=True)
    for name, artifact in artifacts.items():
        shutil.copy(artifact, folder / "models" / f"{name}.camber")
    return folder / "models" / "driving.camber"


def no_such_gpu(_):
    raise RuntimeError("there is none")


@pytest.fixture(autouse=True)
def no_usb_gpu(monkeypatch):
    for module in ("camber._devices", "camber.compat._model_state"):
        monkeypatch.setattr(f"{module}.usb_gpu_present", lambda: False)
    monkeypatch.setitem(DRIVERS, "AMD", no_such_gpu)  # looking for one would scan this machine's buses


@pytest.fixture(scope="module")
def failing_big(tmp_path_factory):
    """The ONNX file and the artifact of a big model whose outputs are infinite at a pulse of FATAL_DESIRE."""
    model, folder = build(GENERATIONS["G5-big"][0]), tmp_path_factory.mktemp("big")
    model.graph.node[-1].output[0] = "sound"
    constants = {"fatal": np.int64(FATAL_DESIRE), "one": np.float32(1)}
    model.graph.initializer.extend(numpy_helper.from_array(np.array(value), name) for name, value in constants.items())
    steps = [
        ("Gather", ["desire", "fatal"], "pulse"),
        ("Sub", ["one", "pulse"], "rest"),
        ("Div", ["sound", "rest"], "outputs"),
    ]
    model.graph.node.extend(helper.make_node(kind, inputs, [output]) for kind, inputs, output in steps)
    paths = [save_model(model, folder / "big.onnx")]
    return paths, compile_openpilot(paths, folder)


class Follower:
    """The NumPy pipeline, given the delays and the speed that main() gives the model."""

    def __init__(self, paths, **settings):
        self.driving, self.given = reference.Driving(paths, FOCAL, WIDE_FOCAL, **settings), {}
        for network in self.driving.networks:
            network.run = lambda available, run=network.run: run(available | self.given)

    def step(self, moment, inputs):
        self.given = {name: inputs[name] for name in ("action_t", "lateral_control_params") if name in inputs}
        return self.driving.step(*moment.frames, moment.calib, moment.desire, moment.is_rhd, moment.speed)


def drive(steps, padding="comma"):
    """What main() has at each frame. It reuses its camera buffers, and everything else changes."""
    bufs = [vision_buf(frame, *PADDINGS[padding]) for frame in FRAMES]
    for step in range(steps):
        road, wide, calib = step % 5, step % 3, (0.001 * (step % 7), 0.03, -0.002 * (step % 11))
        cameras = {"img": (road, FOCAL, reference.NARROW_VIEW), "big_img": (wide, WIDE_FOCAL, reference.WIDE_VIEW)}
        yield SimpleNamespace(
            step=step,
            frames=(FRAMES[road], FRAMES[wide]),
            bufs={name: bufs[index] for name, (index, *_) in cameras.items()},
            transforms={
                name: reference.warp_matrix(FRAMES[0][0], *lens, calib) for name, (_, *lens) in cameras.items()
            },
            calib=calib,
            desire=step // 9 % FATAL_DESIRE,
            is_rhd=step % 50 > 30,
            speed=step % 20 * 0.25,
            delay=0.1 + step % 13 / 50,
        )


def arguments(model, moment, desire_key="desire_pulse", **more):
    names = model.vision_input_names
    inputs = {
        desire_key: np.eye(8, dtype=np.float32)[moment.desire],
        "traffic_convention": np.eye(2)[int(moment.is_rhd)],
    }
    return {name: moment.bufs[name] for name in names}, {name: moment.transforms[name] for name in names}, inputs | more


def assert_published(result, wanted, keys=PUBLISHED):
    assert_matches({key: result[key] for key in keys}, batched({key: wanted[key] for key in keys}))


def load_big_on_a_thread(model_state):
    """The warmed model, or the exception. The thread has ended by then."""
    outcome = []

    def load():
        try:
            model = model_state(WIDTH, HEIGHT, True)
            model.warmup()
            outcome.append(model)
        except Exception as error:
            outcome.append(error)

    loader = threading.Thread(target=load, daemon=True)
    loader.start()
    loader.join(60)
    return outcome[0]


def test_openpilots_modeld_falls_back_when_the_big_model_fails(small_pipeline, failing_big, tmp_path, monkeypatch):
    steps, failure = 260, 145
    monkeypatch.setenv("SEND_RAW_PRED", "1")
    install(tmp_path, driving=small_pipeline("G5")[1], big_driving=failing_big[1])
    model_state = example("modeld_state.py", tmp_path).ModelState
    model, small = load_big_on_a_thread(model_state), model_state(WIDTH, HEIGHT, False)
    expected, sent, published, failures = Follower(failing_big[0]), [], {}, []
    for moment in drive(steps):
        moment.desire = FATAL_DESIRE if moment.step == failure else moment.desire
        given = arguments(model, moment, action_t=np.float32([moment.delay, 0.525]))
        send = (lambda step=moment.step: sent.append(step)) if moment.step % 2 else None
        try:
            result = model.run(*given, send)
        except Exception as error:
            failures.append((moment.step, type(error)))
            model, expected = small, Follower(small_pipeline("G5")[0])
            continue
        wanted = expected.step(moment, given[2])
        assert_published(result, wanted, (*PUBLISHED, *(["action"] if model.chestnut else [])))
        assert_matches({"raw": result["raw_pred"]}, {"raw": wanted["raw"]})
        published[moment.step] = model.chestnut
    assert failures == [(failure, camber.NonFiniteError)]
    assert published == {step: step < failure for step in range(steps) if step != failure}
    assert sent == list(range(1, steps, 2))


@pytest.mark.slow
def test_the_big_models_layers_through_modeld(tmp_path):
    script = ROOT / "tools" / "make_big_standin.py"
    run_tool(sys.executable, script, tmp_path, "big_driving_stateful", "--width=0.0625", "--twin")
    path = install(tmp_path, big_driving=compile_openpilot([tmp_path / "big_driving_stateful.onnx"], tmp_path))
    model = load_big_on_a_thread(lambda *given: ModelState(*given, path=path, threads=2, step_timeout=None))
    expected = Follower([tmp_path / "big_driving_stateful.fp32.onnx"])
    for moment in drive(6):
        given = arguments(model, moment, action_t=np.float32([moment.delay, 0.525]))
        assert_published(model.run(*given), expected.step(moment, given[2]), (*PUBLISHED, "action"))


def test_the_big_model_is_never_replaced_in_silence(small_pipeline, failing_big, tmp_path, monkeypatch):
    path = install(tmp_path, driving=small_pipeline("G5")[1])
    modeld = example("modeld_state.py", tmp_path)
    assert "big_driving.camber" in str(load_big_on_a_thread(modeld.ModelState))
    install(tmp_path, big_driving=failing_big[1])
    assert "action" in ModelState(WIDTH, HEIGHT, True, path=path.with_name("big_driving.camber")).output_slices

    for module in ("camber._devices", "camber.compat._model_state"):
        monkeypatch.setattr(f"{module}.usb_gpu_present", lambda: True)
    assert modeld.chestnut_compiled()
    with pytest.raises(camber.DeviceError, match="'tinygrad:AMD' is not available"):
        ModelState(WIDTH, HEIGHT, True, path=path, device="cpu")
    monkeypatch.setitem(sys.modules, "tinygrad", None)
    assert not modeld.chestnut_compiled()
    with pytest.raises(camber.DeviceError, match=r"USB\+AMD"):
        ModelState(WIDTH, HEIGHT, True, path=path, device="cpu")
    assert ModelState(WIDTH, HEIGHT, True, path=path, device="cuda:63", big_device="cpu").driving.device == "cpu"
    assert not modeld.ModelState(WIDTH, HEIGHT, False).chestnut


def test_a_car_whose_usb_gpu_has_just_gone_does_not_load_the_big_model(failing_big, tmp_path, monkeypatch):
    monkeypatch.setattr("camber.compat._model_state.ADRENO", tmp_path)
    with pytest.raises(camber.DeviceError, match="'tinygrad:AMD' is not available"):
        ModelState(WIDTH, HEIGHT, True, path=install(tmp_path, big_driving=failing_big[1]))


def test_what_after_enqueue_raises_comes_once_the_step_has_ended(small_pipeline):
    models = [ModelState(WIDTH, HEIGHT, path=small_pipeline("G5")[1]) for _ in range(2)]
    first, second = (arguments(models[0], moment) for moment in drive(2))
    models[0].run(*first)
    with pytest.raises(ZeroDivisionError):
        models[1].run(*first, lambda: 1 / 0)
    assert_matches(*(model.run(*second) for model in models), 0)


def test_a_late_big_model_raises(failing_big, tmp_path):
    model = ModelState(WIDTH, HEIGHT, True, path=install(tmp_path, big_driving=failing_big[1]), step_timeout=1e-9)
    with pytest.raises(camber.DeadlineError):
        model.run(*arguments(model, next(drive(1))))


def test_the_devices_may_come_from_tinygrads_file(small_pipeline, tmp_path):
    profiles = {
        name: {"default": {"DEV": device}} for name, device in (("modeld", "CPU"), ("dmonitoringmodeld", "CUDA:63"))
    }
    (file := tmp_path / "tg_input_devices.json").write_text(json.dumps(profiles))
    options = {"path": small_pipeline("G5")[1], "tinygrad_devices": file}
    assert ModelState(WIDTH, HEIGHT, **options).driving.device == "cpu"
    with pytest.raises(camber.DeviceError, match="'tinygrad:AMD' is not available"):
        ModelState(WIDTH, HEIGHT, True, **options)
    with pytest.raises(camber.Error, match="give one of them"):
        ModelState(WIDTH, HEIGHT, device="cpu", **options)
    with pytest.raises(camber.DeviceError, match="cuda"):
        DriverMonitorState(WIDTH, HEIGHT, path=small_pipeline("cabin")[1], tinygrad_devices=file)


@pytest.mark.parametrize(("generation", "padding"), [("G4", "packed"), ("G2a", "other")])
def test_older_forks_pass_prepare_only(small_pipeline, generation, padding):
    paths, artifact = small_pipeline(generation)
    model, expected = ModelState(WIDTH, HEIGHT, path=artifact), Follower(paths)
    model.warmup()
    for moment in drive(12, padding):
        given = arguments(model, moment, "desire", lateral_control_params=np.float32([moment.speed, moment.delay]))
        follows_a_gap = moment.step in (4, 7)
        result = model.run(*given, prepare_only=True) if moment.step == 7 else model.run(*given, follows_a_gap)
        wanted = expected.step(moment, given[2])
        assert (result is None) == follows_a_gap
        if result is not None:
            assert_published(result, wanted)


def test_modeld_runs_before_calibration_and_publishes_no_nan(small_pipeline, caplog):
    model = ModelState(WIDTH, HEIGHT, path=small_pipeline("G4")[1])
    bufs, zeros = next(drive(1)).bufs, dict.fromkeys(model.vision_input_names, np.zeros((3, 3), np.float32))
    assert [model.run(bufs, zeros, STILL | {"action_t": np.full(2, np.nan)}) for _ in range(3)] == [None] * 3
    assert caplog.text.count("nothing is published") == 1
    result = model.run(bufs, zeros, STILL)
    assert np.isfinite(result["plan"]).all()
    assert "should_stop" not in result
    assert model.input_shapes["big_img"] == (1, 12, 128, 256)


def test_modeld_passes_on_the_inputs_that_camber_does_not_know(small_pipeline):
    model, plans = ModelState(WIDTH, HEIGHT, path=small_pipeline("G1-nav")[1]), []
    for value in (0, 1):
        model.warmup()
        plans.append(model.run(*arguments(model, next(drive(1)), nav_features=np.full(256, value)))["plan"])
    assert np.abs(plans[0] - plans[1]).max() > 1e-3
    with pytest.raises(ValueError, match="read-only"):
        model.numpy_inputs["nav_features"][:] = 1


def test_bad_arguments_are_named_and_leave_no_history(small_pipeline):
    paths, artifact = small_pipeline("G4")
    model, moment = ModelState(WIDTH, HEIGHT, path=artifact), next(drive(1, "packed"))
    bufs, transforms, inputs = arguments(model, moment)
    short = SimpleNamespace(**vars(bufs["img"]) | {"data": bufs["img"].data[:-1]})
    causes = {
        "is 64x32, but cam_w and cam_h were": (
            bufs | {"img": vision_buf(noise_frames(1, 64, 32)[0])},
            transforms,
            inputs,
        ),
        "the wide buffer has 1532159 bytes": (bufs | {"big_img": short}, transforms, inputs),
        "transforms has no 'big_img'": (bufs, {"img": np.eye(3)}, inputs),
        "inputs has no 'traffic_convention'": (bufs, transforms, {"desire": np.zeros(8)}),
        "at most one 1": (bufs, transforms, inputs | {"desire_pulse": np.full(8, 0.5)}),
        "after_enqueue must be a function": (bufs, transforms, inputs, "send"),
    }
    for cause, given in causes.items():
        with pytest.raises(camber.Error, match=cause):
            model.run(*given)
    assert_published(model.run(bufs, transforms, inputs), Follower(paths).step(moment, inputs))


def test_starpilot_gets_the_plan_without_planplus(small_pipeline):
    paths, artifact = small_pipeline("G3")
    model, moment = ModelState(WIDTH, HEIGHT, path=artifact, add_planplus=False), next(drive(1))
    given = arguments(model, moment, model.desire_key)
    wanted = Follower(paths).step(moment, given[2])
    assert_published(model.run(*given), wanted | {"plan": wanted["plan"] - wanted["planplus"]}, ("plan", "planplus"))


def bundle_of(generation, **overrides):
    entries = [SimpleNamespace(key=key, value=value) for key, value in overrides.items()]
    return SimpleNamespace(internalName="driving", generation=generation, overrides=entries)


def sunnypilots_model_state(folder, bundle, monkeypatch):
    fork = {
        "cereal": SimpleNamespace(log=SimpleNamespace(ModelDataV2=SimpleNamespace(Action=SimpleNamespace))),
        "common.hardware.hw": SimpleNamespace(Paths=SimpleNamespace(model_root=lambda: str(folder / "models"))),
        "sunnypilot.models.helpers": SimpleNamespace(get_active_bundle=lambda **_: bundle),
    }
    for name, module in fork.items():
        monkeypatch.setitem(sys.modules, f"openpilot.{name}", module)
    return example("sunnypilot_state.py", folder).ModelState


def sunnypilots_step(model, moment, previous):
    """Returns what the model was given, its result, the action, and the two action times."""
    if moment.step % 60 == 0:
        model.lat_delay, model.PLANPLUS_CONTROL = moment.delay, 1.0
    delay = model.lat_delay + model.LAT_SMOOTH_SECONDS
    times = delay + 0.075, 0.15 + model.LONG_SMOOTH_SECONDS + 0.075
    offered = {"lateral_control_params": np.float32([moment.speed, delay]), "action_t": np.float32(times)}
    given = arguments(
        model, moment, model.desire_key, **{key: offered[key] for key in offered if key in model.numpy_inputs}
    )
    assert given[2][model.desire_key].size == model.constants.DESIRE_LEN
    result = model.run(*given, None)
    return given[2], result, model.get_action_from_model(result, previous, *times, moment.speed), times


def assert_action(action, wanted):
    actual = action.desiredCurvature, action.desiredAcceleration, action.shouldStop
    names = "desired_curvature_smoothed", "desired_acceleration", "should_stop"
    np.testing.assert_allclose(actual, [wanted[name] for name in names], rtol=1e-3, atol=1e-3)
    assert [type(value) for value in actual] == [float, float, bool]  # Cap'n Proto takes no NumPy scalar


@pytest.mark.parametrize(("generation", "number", "steps"), [("G2a", 10, 40), ("G3", 12, 130)])
def test_sunnypilots_modeld(small_pipeline, failing_big, tmp_path, monkeypatch, generation, number, steps):
    paths, artifact = small_pipeline(generation)
    install(tmp_path, driving=artifact, big_driving=failing_big[1])
    model_state = sunnypilots_model_state(tmp_path, bundle_of(number, lat=".1", long=".3", folder="x"), monkeypatch)
    model, small = load_big_on_a_thread(model_state), model_state(cam_w=WIDTH, cam_h=HEIGHT, chestnut=False)
    assert (model.constants.MODEL_FREQ, model.generation, model.mlsim) == (20, number, number > 10)
    expected = Follower(failing_big[0], action="lateral-accel", lat_smooth=0.1)
    action, failures = SimpleNamespace(desiredCurvature=0.0, desiredAcceleration=0.0), []
    for moment in drive(steps):
        moment.desire, moment.delay = FATAL_DESIRE if moment.step == 15 else moment.desire, 0.1
        previous = action
        try:
            inputs, result, action, times = sunnypilots_step(model, moment, previous)
        except camber.NonFiniteError:
            failures.append(moment.step)
            model, expected = small, Follower(paths, lat_smooth=0.1)
            model.lat_delay = moment.delay
            continue
        wanted = expected.step(moment, inputs)
        assert_published(result, wanted)
        expected.driving.curvature, expected.driving.acceleration = (
            previous.desiredCurvature,
            previous.desiredAcceleration,
        )
        assert_action(action, expected.driving.act(wanted, moment.speed, *times))
    assert failures == [15]


def sunnypilot(artifact, bundle):
    return SunnypilotModelState(WIDTH, HEIGHT, path=artifact, bundle=bundle, make_action=SimpleNamespace)


def test_a_bundles_generation_and_planplus_control_steer_the_curvature(small_pipeline):
    plan = np.zeros((1, 33, 15), np.float32)
    plan[0, :, 11], plan[0, :, 14] = 0.2 * reference.PLAN_TIMES, 0.2  # a steady turn
    heads = {"plan": plan, "planplus": plan / 2, "desired_curvature": np.float32([[0.5]])}
    previous = SimpleNamespace(desiredCurvature=-1.0, desiredAcceleration=0.0)

    def curvature(bundle, speed, control=1.0):
        model = sunnypilot(small_pipeline("G3")[1], bundle)
        model.PLANPLUS_CONTROL = control
        return model.get_action_from_model(heads, previous, 0.4, 0.4, speed).desiredCurvature

    assert curvature(None, 0) == curvature(bundle_of(9, lat=".5"), 0) == curvature(bundle_of(10), 10) == 0.5
    assert curvature(bundle_of(10), 0) == -1
    assert curvature(bundle_of(11), 10) == pytest.approx(0.02)
    assert curvature(bundle_of(11), 10, control=2.0) == pytest.approx(0.03)


def test_a_bundle_that_does_not_fit_is_refused(small_pipeline):
    with pytest.raises(camber.Error, match="prev_curvature is part of the compiled model"):
        sunnypilot(small_pipeline("G2a")[1], bundle_of(11))
    with pytest.raises(camber.Error, match="override 'lat' must be a number of seconds"):
        sunnypilot(small_pipeline("G2a")[1], bundle_of(10, lat="soft"))


@pytest.mark.parametrize(("generation", "padding"), [("DM", "comma"), ("DM-0.10", "packed"), ("cabin", "other")])
def test_dmonitoringmodeld(small_pipeline, tmp_path, generation, padding):
    paths, artifact = small_pipeline(generation)
    install(tmp_path, dmonitoring=artifact)
    model = example("dmonitoringmodeld_state.py", tmp_path).ModelState(WIDTH, HEIGHT)
    expected, calib = (
        reference.DriverMonitor(paths[0], WIDE_FOCAL),
        np.zeros(model.numpy_inputs["calib"].size, np.float32),
    )
    transform = reference.warp_matrix(FRAMES[0][0], WIDE_FOCAL, reference.CABIN_VIEW)
    for frame in FRAMES[:3]:
        output, seconds = model.run(vision_buf(frame, *PADDINGS[padding]), calib, transform)
        heads = {name: output[part] for name, part in model.output_slices.items()}
        assert_matches(reference.parse(heads) | {"raw": output}, expected.step(frame, calib))
        assert output.flags.c_contiguous  # some releases cast its address to a struct
        assert seconds > 0
        calib += 0.1
    with pytest.raises(camber.NonFiniteError):
        model.run(vision_buf(FRAMES[0]), calib * np.nan, transform)
