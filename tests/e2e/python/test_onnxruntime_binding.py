"""OrtValue, IOBinding and run_async of camber.onnxruntime. Where it can, each test runs on the real one too."""

import queue

import numpy as np
import pytest
from helpers import make_model, onnxruntime
from onnx.helper import make_node

import camber.onnxruntime
from camber.onnxruntime.capi import onnxruntime_pybind11_state as errors

F32 = np.float32
NODES = [make_node("Neg", ["x"], ["y"]), make_node("Abs", ["x"], ["z"])]
MODEL = make_model(NODES, {"x": (F32, [2])}, {"y": (F32, [2]), "z": (F32, [2])}).SerializeToString()

both = pytest.mark.parametrize("ort", [camber.onnxruntime, onnxruntime], ids=["camber", "real"])


@both
def test_values(ort):
    x, session = F32([1, -2]), ort.InferenceSession(MODEL)
    value = ort.OrtValue.ortvalue_from_numpy(x)
    facts = value.shape(), value.data_type(), value.element_type(), value.device_name(), value.tensor_size_in_bytes()
    assert (*facts, value.data_ptr(), value.is_tensor()) == ([2], "tensor(float)", 1, "cpu", 8, x.ctypes.data, True)
    assert session.run(["z"], {"x": value})[0].tolist() == [1, 2]
    value.update_inplace(F32([3, -4]))
    assert [each.numpy().tolist() for each in session.run_with_ort_values(None, {"x": value})] == [[-3, 4], [3, 4]]
    with pytest.raises(RuntimeError):
        value.update_inplace(F32([1, 2, 3]))
    assert ort.OrtValue.ortvalue_from_shape_and_type([2, 3], 7).numpy().dtype == np.int64


@both
def test_a_binding_reads_and_writes_the_callers_memory(ort):
    x, y, session = F32([1, -2]), np.zeros(2, F32), ort.InferenceSession(MODEL)
    binding = session.io_binding()
    binding.bind_input("x", "cpu", 0, F32, [2], x.ctypes.data)
    binding.bind_output("z")
    binding.bind_output("y", "cpu", 0, F32, [2], y.ctypes.data)
    for _ in range(2):
        x *= 2
        session.run_with_iobinding(binding)
        np.testing.assert_array_equal([*binding.copy_outputs_to_cpu(), y], [abs(x), -x, -x])

    binding.clear_binding_outputs()
    binding.bind_cpu_input("x", F32([5, -6]))
    binding.bind_ortvalue_output("z", z := ort.OrtValue.ortvalue_from_shape_and_type([2], F32))
    session.run_with_iobinding(binding)
    assert [each.numpy().tolist() for each in (z, *binding.get_outputs())] == [[5, 6]] * 2

    binding.bind_ortvalue_output("z", ort.OrtValue.ortvalue_from_shape_and_type([3], F32))
    with pytest.raises(RuntimeError):
        session.run_with_iobinding(binding)
    with pytest.raises(RuntimeError):
        binding.bind_cpu_input("w", x)


@both
def test_run_async_calls_back_with_the_outputs_or_the_error(ort):
    options, calls = ort.SessionOptions(), queue.Queue()
    options.intra_op_num_threads = 2
    session, feeds = ort.InferenceSession(MODEL, options), [{"x": F32([1, -2])}, {"x": F32([1, 2, 3])}]

    def callback(outputs, user_data, error):
        calls.put(([each.tolist() for each in outputs], user_data, bool(error)))

    for feed, expected in zip(feeds, [([[-1, 2]], "mine", False), ([], "mine", True)], strict=True):
        session.run_async(["y"], feed, callback, "mine")
        assert calls.get(timeout=60) == expected


def test_an_address_on_a_gpu_is_refused():
    binding = camber.onnxruntime.InferenceSession(MODEL).io_binding()
    for attempt in (
        lambda: binding.bind_input("x", "cuda", 0, F32, [2], 4096),
        lambda: binding.bind_output("y", "cuda", 0, F32, [2], 4096),
        lambda: camber.onnxruntime.OrtValue.ortvalue_from_numpy(F32([1]), "cuda"),
    ):
        with pytest.raises(errors.NotImplemented, match="memory on 'cuda'"):
            attempt()
