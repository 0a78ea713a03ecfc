"""camber.backend, and ONNX's own node tests through it: each passes, or is refused and listed in node_refusals.txt."""

import random
from pathlib import Path

import numpy as np
import onnx
import pytest
from helpers import make_model
from onnx.helper import make_node

import camber
from camber import backend

FOLDER = Path(onnx.__file__).parent / "backend" / "test" / "data" / "node"
NAMES = sorted(path.name for path in FOLDER.iterdir())
LINES = Path(__file__).with_name("node_refusals.txt").read_text().splitlines()
REFUSED = {line for line in LINES if line and not line.startswith("#")}
QUICK = set(random.Random(0).sample(NAMES, 100))


def load(folder, side, ports):
    def value(number, port):
        path = folder / f"{side}_{number}.pb"
        return onnx.numpy_helper.to_array(onnx.load_tensor(path)) if port.type.HasField("tensor_type") else []

    return [value(number, port) for number, port in enumerate(ports)]


@pytest.mark.parametrize(
    "name", [name if name in QUICK else pytest.param(name, marks=pytest.mark.slow) for name in NAMES]
)
def test_node(name):
    model = onnx.load(FOLDER / name / "model.onnx")
    prepared = backend.prepare(model)
    for data in (FOLDER / name).glob("test_data_set_*"):
        inputs = load(data, "input", model.graph.input)
        if name in REFUSED:
            with pytest.raises(camber.Error, match=r"support|must be an array"):
                prepared.run(inputs)
            continue
        outputs = load(data, "output", model.graph.output)
        if name.startswith("test_dft_inverse"):
            # The files hold a float32 FFT's rounding, 1.9e-7, where the answer is 0.
            exact = np.fft.ifft(inputs[0] @ [1, 1j], axis=1)
            np.testing.assert_allclose(outputs[0] @ [1, 1j], exact, rtol=1e-6, atol=1e-6)
            outputs = [np.stack([exact.real, exact.imag], -1).astype(np.float32)]
        for actual, expected in zip(prepared.run(inputs), outputs, strict=True):
            np.testing.assert_allclose(actual, expected, rtol=1e-3, atol=1e-7, strict=True)


def test_the_list_of_refusals_is_short_and_current():
    assert REFUSED.issubset(NAMES)
    assert len(NAMES) - len(REFUSED) >= 1600


def test_only_inputs_that_decide_a_shape_are_bound():
    x = np.arange(6, dtype=np.float16)
    model = make_model(
        [make_node("Reshape", ["x", "to"], ["y"])], {"x": ("f2", ["n"]), "to": ("i8", [2])}, {"y": ("f2", None)}
    )
    prepared = backend.prepare(model)
    for given, shape in ((x, [2, 3]), (x, [3, 2]), (x[:4], [2, 2])):
        np.testing.assert_array_equal(prepared.run([given, np.array(shape)])["y"], given.reshape(shape), strict=True)
        assert list(prepared.bound) == ["to"]


def test_run_node():
    assert backend.run_node(make_node("Neg", ["x"], ["y"]), [np.float32([1, -2])])[0].tolist() == [-1, 2]


def test_wrong_inputs_and_devices():
    model = make_model([make_node("Neg", ["x"], ["y"])], {"x": ("f4", [1])}, ["y"])
    with pytest.raises(camber.Error, match="takes 1 input"):
        backend.run_model(model, [])
    with pytest.raises(camber.Error, match="runs on 'CPU'"):
        backend.prepare(model, "TPU")
