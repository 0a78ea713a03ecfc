"""Whole networks against ONNX Runtime, at the tolerances that `exact` promises."""

import pytest
from helpers import assert_matches, compile_model, oracle, random_inputs, run_artifact, run_oracle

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
