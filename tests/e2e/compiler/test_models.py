"""Whole networks against ONNX Runtime, at the tolerances that `exact` promises."""

import numpy as np
import onnx
import pytest
from helpers import assert_matches, compile_model, make_model, oracle, random_inputs, run_artifact, run_oracle

STANDINS = ["driving_vision", "driving_policy", "driving_supercombo", "driving_stateful", "dmonitoring_model"]


def check(model, reference, folder, tolerance, adjust=lambda x: x):
    session = oracle(reference)
    artifact = compile_model(model, folder)
    for seed in range(2):
        inputs = {name: adjust(x) for name, x in random_inputs(session, seed).items()}
        assert_matches(run_artifact(artifact, inputs), run_oracle(session, inputs), tolerance)


@pytest.mark.parametrize(
    ("name", "width", "spell_gelu"),
    [
        *((name, 0.25, False) for name in STANDINS),
        ("driving_supercombo", 0.3, True),  # 19 channels, which fill no vector
        *(pytest.param(name, 0.25, True, marks=pytest.mark.slow) for name in STANDINS),
        *(pytest.param(name, 1.0, False, marks=pytest.mark.slow) for name in STANDINS if name.startswith("driving")),
    ],
)
def test_standin(name, width, spell_gelu, standin, tmp_path):
    model = standin(name, width, spell_gelu)
    check(model, model.with_suffix(".fp32.onnx"), tmp_path, 1e-4)


def as_pixels(x):
    return (x * 50 + 128).clip(0, 255)


def test_trained_driver_monitoring_model(data, tmp_path):
    model = data / "models" / "dmonitoring_model_0.8.9.onnx"
    check(model, model, tmp_path, 1e-4, lambda x: (as_pixels(x) - 128) / 128)


@pytest.mark.parametrize(
    ("name", "scale"),
    [
        ("openseeface_landmarks0", 1 / 255),
        ("ultraface_rfb_320", 1 / 255),
        ("yunet_2023mar", 1),
        pytest.param("twinlitenet", 1 / 255, marks=pytest.mark.slow),
        pytest.param("yolox_nano", 1, marks=pytest.mark.slow),
    ],
)
def test_trained_model(name, scale, data, tmp_path):
    model = data / "models" / f"{name}.onnx"
    check(model, model, tmp_path, 1e-3, lambda x: as_pixels(x) * scale)


@pytest.mark.parametrize(("rate", "samples"), [(16000, 576), (8000, 288)])
def test_voice_detector(rate, samples, data, tmp_path):
    model = data / "models" / "silero_vad.onnx"
    flags = ["--shape", f"input=1x{samples}", "--shape", "state=2x1x128", "--bind", f"sr={rate}"]
    artifact, session = compile_model(model, tmp_path, *flags), oracle(model)
    state = np.zeros((2, 1, 128), np.float32)
    for chunk in np.random.default_rng(0).normal(0, 0.3, (3, 1, samples)).astype(np.float32):
        outputs = run_artifact(artifact, {"input": chunk, "state": state})
        assert_matches(outputs, run_oracle(session, {"input": chunk, "state": state, "sr": np.array(rate)}), 1e-3)
        state = outputs["stateN"]


def test_quantised_model_is_within_one_step_at_every_layer(data, tmp_path):
    """Each layer gets the oracle's own inputs, so that one difference does not count again in the later ones."""
    model = onnx.load(data / "models" / "yunet_2023mar_int8.onnx")
    weights = {tensor.name: onnx.numpy_helper.to_array(tensor) for tensor in model.graph.initializer}
    layers = [node for node in model.graph.node if node.op_type.startswith(("QLinear", "Quantize"))]
    names = {name for node in layers for name in (*node.input, *node.output)} - set(weights) - {"input", ""}
    model.graph.output.extend(map(onnx.helper.make_empty_tensor_value_info, sorted(names)))
    session = oracle(model)
    values = {"input": as_pixels(random_inputs(session)["input"])}
    values |= run_oracle(session, values)

    inputs = {name: values[name] for node in layers for name in node.input if name in values}
    for node in layers:
        node.output[0] += ".alone"
    alone = make_model(layers, inputs, [node.output[0] for node in layers], weights, 13)
    for name, result in run_artifact(compile_model(alone, tmp_path), inputs).items():
        assert np.abs(result.astype(int) - values[name.removesuffix(".alone")]).max() <= 1, name


def test_quantised_model(data, tmp_path):
    model = data / "models" / "yunet_2023mar_int8.onnx"
    check(model, model, tmp_path, 1e-3, as_pixels)
