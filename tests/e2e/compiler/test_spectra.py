"""DFT and STFT at the lengths that take each algorithm, against NumPy in float64."""

import numpy as np
from helpers import compile_model, make_model, run_artifact
from onnx.helper import make_node

RNG = np.random.default_rng(0)


def as_complex(x):
    return x.astype(np.float64) @ np.array([1, 1j][: x.shape[-1]])


def assert_near(actual, expected, name):
    assert as_complex(actual).shape == expected.shape, name
    assert np.abs(as_complex(actual) - expected).max() < 2e-6 * np.abs(expected).max(), name


def test_every_kind_of_transform_and_length(tmp_path):
    """One product, two factors, a prime, and a prime as a factor. Some signals are cut, and some filled up."""
    kinds = {
        "fft": (2, {}),
        "ifft": (2, {"inverse": 1}),
        "rfft": (1, {"onesided": 1}),
        "irfft": (2, {"inverse": 1, "onesided": 1}),
    }
    rows = [(kind, length) for kind in kinds for length in (9, 400, 131)] + [("irfft", 2), ("rfft", 262)]
    inputs = {f"x{parts}": RNG.standard_normal((2, 150, 3, parts), np.float32) for parts in (1, 2)}
    nodes = [
        make_node("DFT", [f"x{kinds[kind][0]}", f"n{n}"], [f"{kind}{n}"], axis=1, **kinds[kind][1]) for kind, n in rows
    ]
    model = make_model(nodes, inputs, [node.output[0] for node in nodes], {f"n{n}": n for _, n in rows}, opset=17)
    results = run_artifact(compile_model(model, tmp_path), inputs)
    for kind, n in rows:
        expected = getattr(np.fft, kind)(as_complex(inputs[f"x{kinds[kind][0]}"]), n, axis=1)
        assert_near(results[f"{kind}{n}"], expected, (kind, n))


def test_a_long_transform_needs_no_square_table(tmp_path):
    x = RNG.standard_normal((1, 2**16, 1), np.float32)
    artifact = compile_model(make_model([make_node("DFT", ["x"], ["y"])], {"x": x}, ["y"]), tmp_path)
    assert artifact.stat().st_size < 4 * x.nbytes
    assert_near(run_artifact(artifact, {"x": x})["y"], np.fft.fft(as_complex(x)), "y")


def test_a_spectrogram_of_speech(tmp_path):
    x, window = RNG.standard_normal((2, 4000), np.float32), np.hanning(400).astype(np.float32)
    model = make_model([make_node("STFT", ["x", "hop", "w"], ["y"])], {"x": x}, ["y"], {"hop": 160, "w": window})
    frames = np.lib.stride_tricks.sliding_window_view(x.astype(np.float64), 400, axis=1)[:, ::160]
    assert_near(run_artifact(compile_model(model, tmp_path), {"x": x})["y"], np.fft.rfft(frames * window), "y")
