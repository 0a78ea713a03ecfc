"""camber.compat's metadata and runners."""

import base64
import pickle
from types import SimpleNamespace

import numpy as np
import openpilot_reference as reference
import pytest
from cameras import batched
from helpers import assert_matches, compile_model, make_model, run_module, save_model
from make_generations import floats
from onnx import helper

import camber
import camber.compat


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


@pytest.fixture(scope="module")
def split(small_pipeline, tmp_path_factory):
    """The ONNX files of a vision and a policy model, and an artifact of each."""
    paths, folder = small_pipeline("G2")[0], tmp_path_factory.mktemp("split")
    return paths, [compile_model(path, folder) for path in paths]


def test_runners_have_what_sunnypilots_modeld_looks_up(split, small_pipeline, tmp_path):
    both, whole = (
        camber.compat.SplitRunner(*split[1]),
        camber.compat.Runner(compile_model(small_pipeline("G1")[0][0], tmp_path)),
    )
    assert (both.is_20hz, both.is_20hz_3d, whole.is_20hz, whole.is_20hz_3d) == (True, True, False, False)
    for runner in (both, whole):
        assert (runner.constants.MODEL_FREQ, runner.constants.DESIRE_LEN) == (20, 8)
        np.testing.assert_allclose(runner.constants.T_IDXS, reference.PLAN_TIMES)
        given = {name: np.ones(shape) for name, shape in runner.input_shapes.items()}
        images = {name: given.pop(name) for name in runner.vision_input_names}
        runner.prepare_vision_inputs(images, {})
        assert runner.inputs.keys() == images.keys()
        runner.prepare_policy_inputs(given)
        apart = runner.run_model()
        assert runner.prepare_inputs(images, given, {}).keys() == runner.input_shapes.keys()
        assert_matches(runner.run_model(), apart, tolerance=0)


def test_a_split_runner_that_keeps_features_shows_its_policy_this_frames(split):
    runner, (vision, policy) = (
        camber.compat.SplitRunner(*split[1], keep_features=True),
        map(reference.Network, split[0]),
    )
    rng, history = np.random.default_rng(0), np.zeros((97, 512), np.float32)
    pictures = [rng.integers(0, 256, (1, 12, 128, 256), np.uint8) for _ in range(7)]
    others = {name: rng.random(shape) for name, shape in runner.policy_runner.input_shapes.items()}
    for step in range(110):
        if step == 105:
            runner.reset()
            history[:] = 0
        images = {"img": pictures[step % 7], "big_img": pictures[step % 5]}
        history = reference.pushed(history, vision.run(images)[1]["hidden_state"])
        expected = reference.parse(policy.run(others | {"features_buffer": history[::4]})[1])
        runner.prepare_inputs(images, others)
        assert_matches({"plan": runner.run_model()["plan"]}, batched({"plan": expected["plan"]}))

    with pytest.raises(camber.Error, match="keep_features needs a policy with a 'features_buffer'"):
        camber.compat.SplitRunner(split[1][0], split[1][0], keep_features=True)
