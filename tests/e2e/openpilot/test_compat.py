"""camber.compat, and the ModelState classes in examples/openpilot."""

import base64
import pickle
import runpy
from types import SimpleNamespace

import numpy as np
import openpilot_reference as reference
import pytest
from cameras import batched, vision_buf
from helpers import ROOT, assert_matches, compile_model, make_model, run_module, save_model
from make_generations import floats
from onnx import helper
from openpilot_models import noise_frames

import camber
import camber.compat

EXAMPLES = ROOT / "examples" / "openpilot"
WIDTH, HEIGHT = 1344, 760
PADDINGS = {"packed": (), "comma": (1408, 768, 2428928), "other": (1536, 800)}


def model_with_slices(slices):
    metadata = {"output_slices": base64.encodebytes(pickle.dumps(slices)).decode(), "model_checkpoint": "abc/400"}
    ports = {"x": floats("batch", 6)}, {"outputs": floats(1, 6)}
    return make_model([helper.make_node("Relu", ["x"], ["outputs"])], *ports, metadata=metadata)


def test_the_metadata_file_is_openpilots(tmp_path):
    slices = {"hidden_state": slice(0, -2), "pad": slice(-2, None)}
    run_module("camber.compat", save_model(model_with_slices(slices), tmp_path / "driving.onnx"))
    assert pickle.loads((tmp_path / "driving_metadata.pkl").read_bytes()) == {
        "model_checkpoint": "abc/400",
        "output_slices": slices,
        "input_shapes": {"x": (0, 6)},
        "output_shapes": {"outputs": (1, 6)},
    }
    with pytest.raises(camber.Error, match="would replace the model"):
        camber.compat.write_metadata(tmp_path / "driving.onnx", tmp_path / "driving.onnx")


def test_slices_that_name_code_are_refused(tmp_path):
    with pytest.raises(camber.Error, match="output_slices"):
        camber.compat.write_metadata(save_model(model_with_slices({"a": print}), tmp_path / "model.onnx"))
    assert [path.name for path in tmp_path.iterdir()] == ["model.onnx"]


def test_raw_pred(small_pipeline):
    layout, frame = camber.NV12Layout(64, 32), bytes(range(256)) * 12
    road = camber.compat.add_raw_pred(camber.Driving(small_pipeline("G4")[1], layout, 100).step(frame))
    np.testing.assert_array_equal(road["raw_pred"], road["raw"][0], strict=True)
    cabin = camber.compat.add_raw_pred(camber.DriverMonitor(small_pipeline("cabin")[1], layout, 100).step(frame))
    assert cabin["raw_pred"] == cabin["raw"].tobytes()


def test_runners_parse_and_keep_no_history(small_pipeline, tmp_path):
    paths, composed = small_pipeline("G2a")
    vision, policy = (compile_model(path, tmp_path) for path in paths)
    runner, networks = camber.compat.SplitRunner(vision, policy), [reference.Network(path) for path in paths]
    assert runner.vision_input_names == ["input_imgs", "big_input_imgs"]
    assert runner.output_slices == networks[1].slices | networks[0].slices
    rng = np.random.default_rng(0)
    images = {name: rng.integers(0, 256, 12 * 128 * 256, np.uint8) for name in runner.vision_input_names}
    others = {name: rng.random(shape) for name, shape in runner.input_shapes.items() if name not in images}
    (vision_raw, vision_heads), (policy_raw, policy_heads) = (network.run(images | others) for network in networks)
    expected = reference.parse(vision_heads | policy_heads) | {"raw": np.concatenate([vision_raw, policy_raw])}

    frames = dict.fromkeys(images, SimpleNamespace(buffer_from_cl=lambda memory: images[memory.name]))
    for imgs_cl, given in ((images, None), ({name: SimpleNamespace(name=name) for name in images}, frames)):
        assert runner.prepare_inputs(imgs_cl, others, given).keys() == runner.input_shapes.keys()
        assert_matches(runner.run_model(), batched(expected))

    alone = camber.compat.Runner(policy)
    with pytest.raises(camber.Error, match="missing input"):
        alone.run_model()
    with pytest.raises(camber.Error, match=r"shape \[1, 25, 8\], not \[8, 25\]"):
        alone.prepare_inputs({}, {"desire": np.zeros((8, 25))}, {})
    alone.prepare_inputs({}, others, {})
    assert_matches(alone.run_model(), batched(reference.parse(policy_heads) | {"raw": policy_raw}))
    with pytest.raises(camber.Error, match="without --openpilot"):
        camber.compat.Runner(composed)


class DelayedNetwork(reference.Network):
    """The reference's own delays never change."""

    def run(self, available):
        return super().run(available | self.delays)


@pytest.mark.parametrize(("generation", "padding"), [("G4", "comma"), ("G4", "packed"), ("G2a", "other")])
def test_modelds_model_state(small_pipeline, monkeypatch, generation, padding):
    paths, artifact = small_pipeline(generation)
    monkeypatch.setenv("SEND_RAW_PRED", "1")
    state = runpy.run_path(EXAMPLES / "modeld_state.py")["ModelState"](WIDTH, HEIGHT, False, path=artifact)
    monkeypatch.setattr(reference, "Network", DelayedNetwork)
    expected, frames = reference.Driving(paths, 1141.5, 425.25), noise_frames(3, WIDTH, HEIGHT)
    cameras = [(1141.5, reference.NARROW_VIEW), (425.25, reference.WIDE_VIEW)]
    for step in range(7):
        pair, calib, desire = (frames[step % 3], frames[(step + 1) % 3]), (0.002 * step, 0.03, -0.01 * step), step // 3
        delays = {"action_t": np.float32([0.2 + step / 10, 0.6 - step / 20])}
        if generation == "G2a":
            delays = {"lateral_control_params": np.float32([4 * step, 0.1 + step / 10])}
        monkeypatch.setattr(DelayedNetwork, "delays", delays, raising=False)
        inputs = {"desire_pulse" if generation == "G4" else "desire": np.eye(8, dtype=np.float32)[desire]}
        inputs |= {"traffic_convention": np.eye(2)[step % 2]} | delays
        bufs = [vision_buf(frame, *PADDINGS[padding]) for frame in pair]
        transforms = [reference.warp_matrix(pair[0][0], *camera, calib) for camera in cameras]
        named = (dict(zip(state.vision_input_names, each, strict=True)) for each in (bufs, transforms))

        follows_a_gap = step == 4
        result = state.run(*named, inputs, follows_a_gap)
        wanted = expected.step(*pair, calib, desire, step % 2)
        assert (result is None) == follows_a_gap
        if result is not None:
            heads = batched({key: wanted[key] for key in ("plan", "plan_stds", "lead", "meta", "hidden_state")})
            heads["raw_pred"] = wanted["raw"]
            assert_matches({key: result[key] for key in heads}, heads)


def test_modeld_runs_before_calibration_and_publishes_no_nan(small_pipeline):
    state = runpy.run_path(EXAMPLES / "modeld_state.py")["ModelState"](WIDTH, HEIGHT, path=small_pipeline("G4")[1])
    bufs = dict.fromkeys(state.vision_input_names, vision_buf(noise_frames(1, WIDTH, HEIGHT)[0]))
    zeros = dict.fromkeys(bufs, np.zeros((3, 3), np.float32))
    inputs = {"desire_pulse": np.zeros(8), "traffic_convention": np.eye(2)[0]}
    assert state.run(bufs, zeros, inputs | {"action_t": np.full(2, np.nan)}) is None
    result = state.run(bufs, zeros, inputs)
    assert np.isfinite(result["plan"]).all()
    assert "should_stop" not in result
    assert state.input_shapes["big_img"] == (1, 12, 128, 256)


def test_modeld_passes_on_the_inputs_that_camber_does_not_know(small_pipeline):
    artifact = small_pipeline("G1-nav")[1]
    bufs = dict.fromkeys(("img", "big_img"), vision_buf(noise_frames(1, WIDTH, HEIGHT)[0]))
    plans = []
    for value in (0, 1):
        state = runpy.run_path(EXAMPLES / "modeld_state.py")["ModelState"](WIDTH, HEIGHT, path=artifact)
        inputs = {"desire": np.zeros(8), "traffic_convention": np.eye(2)[0], "nav_features": np.full(256, value)}
        plans.append(state.run(bufs, dict.fromkeys(bufs, np.eye(3)), inputs)["plan"])
    assert np.abs(plans[0] - plans[1]).max() > 1e-3


@pytest.mark.parametrize("padding", PADDINGS)
def test_dmonitoringmodelds_model_state(small_pipeline, padding):
    paths, artifact = small_pipeline("cabin")
    state = runpy.run_path(EXAMPLES / "dmonitoringmodeld_state.py")["ModelState"](WIDTH, HEIGHT, path=artifact)
    expected, calib = reference.DriverMonitor(paths[0], 425.25), np.zeros(state.numpy_inputs["calib"].size, np.float32)
    for frame in noise_frames(2, WIDTH, HEIGHT):
        transform = reference.warp_matrix(frame[0], 425.25, reference.CABIN_VIEW)
        output, seconds = state.run(vision_buf(frame, *PADDINGS[padding]), calib, transform)
        wanted = expected.step(frame, calib)
        heads = {"raw": output, "features": output[state.output_slices["features"]]}
        assert_matches(heads, {key: wanted[key] for key in heads})
        assert seconds > 0
        calib += 0.1
