"""Sessions, warps and pipelines on a GPU. test_cuda_runtime.py runs these in a process that finds the driver."""

import ctypes
import functools
import itertools
import time
from ctypes import byref, c_char_p, c_int32, c_int64, c_size_t, c_void_p

import numpy as np
import openpilot_reference as reference
import pytest
from cameras import batched
from cuda_calls import Cuda
from device_arrays import DeviceArray
from device_cases import (
    FRAMES,
    HAS_CLANG,
    NV12,
    PADDED,
    X,
    after,
    assert_a_picture_reaches_a_model_on_its_device,
    assert_commits_unless_nan,
    assert_drove_as_openpilot,
    assert_sees_the_format_as_the_cpu,
    compile_summing,
    drive,
    matrices,
    step,
)
from frame_formats import FORMATS
from gpu import USES_REAL_GPU
from helpers import ROOT, assert_matches, compile_model, make_model
from onnx import TensorProto, helper

import camber

f32 = np.float32
TARGETS = ["--target", "cuda", *(["--target", "host"] if HAS_CLANG else [])]

emulated = pytest.mark.skipif(USES_REAL_GPU, reason="it needs the emulator's faults, or its second GPU")
on_hardware = pytest.mark.skipif(not USES_REAL_GPU, reason="PyTorch and CuPy need a real GPU")


@pytest.fixture(scope="module")
def cuda():
    return Cuda()


@pytest.fixture(scope="module")
def on_gpu(cuda):
    return functools.partial(DeviceArray, cuda)


@pytest.fixture(scope="module")
def summing(tmp_path_factory):
    return compile_summing(tmp_path_factory.mktemp("summing"), *TARGETS)


@pytest.mark.parametrize("checker", ["gpu", pytest.param("host", marks=emulated)])
def test_states_commit_together_unless_one_gets_nan(summing, monkeypatch, checker):
    if checker == "host":  # the second module is the check, and the driver has no compiler for it
        monkeypatch.setenv("CAMBER_EMULATOR_FAIL", "cuModuleLoadData=221@2")
    model = camber.load(summing, "cuda")
    assert model.device == "cuda:0"
    assert_commits_unless_nan(model)


@pytest.mark.parametrize("timeout", [None, 60])
def test_buffers_may_move_between_the_host_and_the_device(summing, on_gpu, timeout):
    model = camber.load(summing, "cuda", step_timeout=timeout)
    inputs, offsets = [on_gpu(X), X, on_gpu(X, 4), on_gpu(X, 32)], [0, None, 8, 0]
    for steps, (x, offset) in enumerate(itertools.product(inputs, offsets), 1):
        y = np.empty_like(X) if offset is None else on_gpu(np.zeros_like(X), offset)
        outputs = step(model, x, on_gpu(np.float64([1, 2, 3])) if steps % 3 else (1, 2, 3), y=y)
        assert outputs["y"] is y
        assert_matches(outputs | {"y": y if offset is None else y.get()}, after(steps), 0)
    assert len(set(inputs[0].streams)) == 1
    assert inputs[0].streams[0] > 2, "neither of the default streams"


def test_wrong_device_memory_is_named_and_changes_nothing(summing, on_gpu):
    def claiming(array, **claims):
        tensor = on_gpu(array)
        vars(tensor).update(claims)
        return tensor

    model, shared = camber.load(summing, "cuda"), on_gpu(X)
    for arguments, cause in (
        ({"x": claiming(X, start=X.ctypes.data)}, "input 'x' is said to be in the memory of cuda:0"),
        ({"y": claiming(X, start=X.ctypes.data)}, "output 'y' is said to be"),
        ({"x": claiming(X[0, :8], shape=X.shape)}, "takes 2400 bytes, but its allocation on cuda:0 ends after"),
        ({"x": claiming(X, ordinal=7)}, "on cuda:7, but is wanted on cuda:0"),
        ({"x": claiming(X, strides=(1, 2))}, "must be contiguous"),
        ({"x": on_gpu(np.float16(X))}, r"exactly float32 \[2, 300\], not float16"),
        ({"x": on_gpu(X.T)}, r"not float32 \[300, 2\]"),
        ({"x": on_gpu(X, 2)}, "not aligned"),
        ({"x": shared, "y": shared}, "overlaps"),
    ):
        with pytest.raises(camber.Error, match=cause):
            step(model, **arguments)
    assert_matches(step(model), after(1), 0)


def test_lengths_and_empty_tensors_cross(tmp_path, on_gpu):
    nodes = [helper.make_node("NonZero", ["x"], ["y"]), helper.make_node("Cast", ["e"], ["f"], to=TensorProto.INT32)]
    inputs = {"e": np.zeros((0, 2), f32), "x": f32([0, 3, 0, 5])}
    model = camber.load(compile_model(make_model(nodes, inputs, ["f", "y"]), tmp_path, "--target", "cuda"))
    expected = {"f": np.zeros((0, 2), np.int32), "y": np.int64([[1, 3]])}
    assert_matches(model.run(inputs | {"x": on_gpu(inputs["x"])}), expected)


def test_the_callers_context_is_left_current(summing, cuda):
    def pop():
        return cuda.make("cuCtxPopCurrent_v2")

    context = pop()
    try:
        assert_matches(step(camber.load(summing, "cuda")), after(1), 0)
        with pytest.raises(Exception, match="INVALID_CONTEXT"):
            pop()
    finally:
        cuda.call("cuCtxPushCurrent_v2", context)
    step(camber.load(summing, "cuda"))
    assert pop().value == context.value
    cuda.call("cuCtxPushCurrent_v2", context)


@pytest.mark.parametrize("interpolation", ["nearest", "bilinear", "bilinear-clamped"])
@pytest.mark.parametrize(("planes", "fill"), [("yuv420", None), ("luma", None), ("luma", 16)])
def test_warps_equal_the_cpus(on_gpu, planes, fill, interpolation):
    size = (512, 256) if USES_REAL_GPU else (46, 22)
    frames = itertools.cycle([NV12[0], on_gpu(NV12[0]), on_gpu(NV12[0], 1)])
    for matrix, frame in zip(matrices(), frames, strict=False):
        warp = functools.partial(camber.warp, layout=PADDED, matrix=matrix, size=size, planes=planes, fill=fill)
        expected = warp(NV12[0], interpolation=interpolation)
        np.testing.assert_array_equal(warp(frame, device="cuda", interpolation=interpolation), expected, strict=True)
        out = on_gpu(~expected, 3)
        assert warp(frame, device="cuda:0", interpolation=interpolation, out=out) is out
        np.testing.assert_array_equal(out.get(), expected)


@pytest.mark.parametrize("format", FORMATS)
def test_every_format_and_picture_equals_the_cpus(on_gpu, format):
    assert_sees_the_format_as_the_cpu(format, on_gpu, device="cuda")


def test_a_picture_stays_on_the_gpu(on_gpu, tmp_path):
    assert_a_picture_reaches_a_model_on_its_device(tmp_path, on_gpu, TARGETS, device="cuda")
    out = on_gpu(np.zeros((3, 4, 8), np.uint8))
    camber.warp(NV12[0], PADDED, None, (8, 4), "rgb", device="auto", out=out)
    np.testing.assert_array_equal(out.get(), camber.warp(NV12[0], PADDED, None, (8, 4), "rgb")[0])


def test_a_wrong_warp_is_named(on_gpu):
    frame, short = on_gpu(NV12[0]), on_gpu(NV12[0][:99])
    short.shape = frame.shape
    warp = functools.partial(camber.warp, frame=frame, layout=PADDED, matrix=np.eye(3), size=(8, 4), device="cuda")
    np.testing.assert_array_equal(warp(device="auto"), warp(frame=NV12[0], device="auto"))
    for change, cause in (
        ({"device": "cpu"}, "is wanted on the cpu"),
        ({"frame": short}, "the frame takes .* but its allocation"),
        ({"frame": on_gpu(NV12[0][:99])}, "needs at least"),
        ({"frame": on_gpu(NV12[0].view(np.uint16))}, "buffer of bytes"),
        ({"size": (7, 4)}, "even width"),
        ({"frame": (frame, frame)}, "must be one buffer"),
        ({"planes": "rgb", "out": on_gpu(np.zeros((3, 4, 8), f32), 2)}, "multiple of 4"),
    ):
        with pytest.raises(camber.Error, match=cause):
            warp(**change)


def test_driving_is_the_same_wherever_frames_lie_and_are_warped(driving, on_gpu):
    paths, artifact = driving
    make = functools.partial(camber.Driving, artifact, PADDED, 400, 400, device="cuda")
    pipeline = make()
    results = drive(pipeline)
    assert_drove_as_openpilot(results, paths)
    pipeline.reset()
    for others in (drive(pipeline, on_gpu), drive(make(warp_device="cuda"))):
        for other, result in zip(others, results, strict=True):
            assert_matches(other, result, 0)
    with pytest.raises(camber.DeviceError, match="is wanted on the cpu"):
        make(warp_device="cpu").step(on_gpu(NV12[0]))


@pytest.mark.skipif(not HAS_CLANG, reason="compiling for the CPU needs clang")
def test_a_gpu_warps_for_a_model_on_the_cpu(driving, on_gpu):
    make = functools.partial(camber.Driving, driving[1], PADDED, 400, 400, device="cpu")
    for result, expected in zip(drive(make(warp_device="cuda"), on_gpu), drive(make()), strict=True):
        assert_matches(result, expected, 0)


@emulated
def test_one_gpu_warps_for_another(driving, on_gpu, monkeypatch):
    monkeypatch.setenv("CAMBER_EMULATOR_GPUS", "90,90")
    make = functools.partial(camber.Driving, driving[1], PADDED, 400, 400, device="cuda:1")
    assert_matches(make(warp_device="cuda:0").step(on_gpu(NV12[0])), make().step(NV12[0]), 0)
    with pytest.raises(camber.Error, match="frame is in the memory of cuda:0, not of cuda:1"):
        make(warp_device="cuda").step(on_gpu(NV12[0], ordinal=1))


def test_driver_monitor_guards_its_outputs(cabin, on_gpu):
    path, artifact = cabin
    monitor = camber.DriverMonitor(artifact, PADDED, 100, device="cuda")
    with pytest.raises(camber.NonFiniteError):
        monitor.step(NV12[0], (np.nan, 0, 0))
    expected = batched(reference.DriverMonitor(path, 100).step(FRAMES[0], (0.1, 0.2, 0.3)))
    assert_matches(monitor.step(on_gpu(NV12[0]), (0.1, 0.2, 0.3)), expected)


def test_the_c_api_takes_device_pointers(summing, on_gpu):
    def struct(*fields):
        kinds = [(f"field{index}", type(field)) for index, field in enumerate(fields)]
        return type("Struct", (ctypes.Structure,), {"_fields_": kinds})(*fields)

    def buffers(*arrays):
        sizes = [int(np.prod(each.shape)) * each.dtype.itemsize for each in arrays]
        words = [word for each, size in zip(arrays, sizes, strict=True) for word in (each.address, size, 1)]
        return (c_int64 * len(words))(*words), c_size_t(len(arrays))

    api, session = ctypes.CDLL(ROOT / "build" / "lib" / "libcamber_runtime.so"), c_void_p()
    api.camber_session_model.restype = api.camber_model_stream.restype = c_void_p
    assert api.camber_session_create(bytes(summing), None, byref(session)) == 0
    assert api.camber_model_stream(c_void_p(api.camber_session_model(session)))
    outputs = {name: on_gpu(array) for name, array in after(0).items()}
    inputs = buffers(on_gpu(X), on_gpu(np.float64([1, 2, 3])))
    assert api.camber_session_step(session, *inputs, *buffers(*outputs.values())) == 0
    api.camber_session_destroy(session)
    assert_matches({name: output.get() for name, output in outputs.items()}, after(1), 0)

    expected = camber.warp(NV12[0], PADDED, np.eye(3), (8, 4))
    frame, view, matrix = on_gpu(NV12[0]), on_gpu(~expected), np.eye(3, dtype=f32).tobytes()
    sizes, yuv420_unfilled = map(c_int64, (56, 8, 4)), map(c_int32, (0, -1))
    options = struct(*sizes, *yuv420_unfilled, c_int64(0), c_char_p(b"cuda"), c_int32(1), c_int32(1))
    source, layout = struct(c_void_p(frame.address), c_size_t(NV12[0].size)), (c_int64 * 4)(320, 200, 384, 384 * 224)
    assert api.camber_warp(source, layout, matrix, byref(options), c_void_p(view.address), c_size_t(48)) == 0
    np.testing.assert_array_equal(view.get(), expected)


@emulated
@pytest.mark.parametrize("call", ["cuMemAlloc", "cuMemHostAlloc", "cuModuleLoadData", "cuGraphInstantiateWithFlags"])
def test_a_failed_load_gives_its_cause(summing, monkeypatch, call):
    with monkeypatch.context() as patch:
        patch.setenv("CAMBER_EMULATOR_FAIL", f"{call}=2@2")
        with pytest.raises(camber.DeviceError, match=f"{call}.* failed with CUDA_ERROR_OUT_OF_MEMORY"):
            camber.load(summing, "cuda")
        assert_matches(step(camber.load(summing, "cpu")), after(1), 0)
    assert_matches(step(camber.load(summing, "cuda")), after(1), 0)


@emulated
@pytest.mark.parametrize("call", ["cuGraphExecKernelNodeSetParams", "cuGraphLaunch", "cuMemcpyDtoHAsync"])
def test_a_failed_step_leaves_no_trace(summing, on_gpu, monkeypatch, call):
    model, other = camber.load(summing, "cuda"), (on_gpu(-X), on_gpu(np.zeros(3)))
    step(model)
    with monkeypatch.context() as patch:
        patch.setenv("CAMBER_EMULATOR_FAIL", f"{call}=1@1")
        with pytest.raises(camber.DeviceError, match=f"{call}.* failed with CUDA_ERROR_INVALID_VALUE"):
            step(model, *other, y=on_gpu(X))
    assert_matches(step(model), after(2), 0)


@emulated
def test_a_half_patched_graph_is_patched_again(tmp_path, on_gpu, monkeypatch):
    nodes = [helper.make_node("CumSum", [source, "axis"], [result]) for source, result in ("xh", "hy")]
    model = camber.load(compile_model(make_model(nodes, {"x": X}, ["y"], {"axis": 0}), tmp_path, *TARGETS), "cuda")
    expected, other = model.run({"x": X}), on_gpu(-X)
    with monkeypatch.context() as patch:
        patch.setenv("CAMBER_EMULATOR_FAIL", "cuGraphExecKernelNodeSetParams=1@2")
        with pytest.raises(camber.DeviceError, match="cuGraphExecKernelNodeSetParams"):
            model.run({"x": other}, {"y": on_gpu(X)})
    assert_matches(model.run({"x": X}), expected, 0)


@emulated
def test_a_late_step_writes_nothing_later(summing, on_gpu, monkeypatch):
    model, spare = camber.load(summing, "cuda", step_timeout=0.5), camber.load(summing, "cpu")
    y, z = on_gpu(np.zeros_like(X)), np.zeros(3)
    step(model)
    with monkeypatch.context() as patch:
        patch.setenv("CAMBER_EMULATOR_STALL", "execution=1.5")
        for _ in range(2):  # the second finds the first still running
            with pytest.raises(camber.DeadlineError, match=r"step_timeout, 0\.5 s"):
                step(model, X * np.nan, y=y, z=z)
    assert_matches(step(spare), after(1), 0)
    time.sleep(1)
    assert_matches(step(model), after(2), 0)
    assert not y.get().any()
    assert not z.any()


@emulated
def test_a_late_load_returns(summing, monkeypatch):
    monkeypatch.setenv("CAMBER_EMULATOR_STALL", "cuDevicePrimaryCtxRetain=1")
    with pytest.raises(camber.DeadlineError, match="load_timeout"):
        camber.load(summing, "cuda", load_timeout=0.1)
    assert_matches(step(camber.load(summing, "cpu")), after(1), 0)
    assert_matches(step(camber.load(summing, "cuda")), after(1), 0)


@on_hardware
def test_pytorch_tensors_are_awaited_on_their_stream(summing, cabin):
    torch = pytest.importorskip("torch")
    model, source = camber.load(summing, "cuda"), torch.tensor(X, device="cuda")
    x, y = torch.zeros_like(source), torch.zeros_like(source)
    torch.cuda.synchronize()
    with torch.cuda.stream(torch.cuda.Stream()):
        torch.cuda._sleep(200_000_000)
        x.copy_(source)
        assert step(model, x, y=y)["y"] is y
    np.testing.assert_array_equal(y.cpu().numpy(), X)
    monitor = camber.DriverMonitor(cabin[1], PADDED, 100, device="cuda")
    assert_matches(monitor.step(torch.tensor(NV12[0].copy(), device="cuda")), monitor.step(NV12[0]), 0)


@on_hardware
def test_cupy_arrays_serve_too(summing):
    cupy = pytest.importorskip("cupy")
    y = step(camber.load(summing, "cuda"), cupy.asarray(X), y=cupy.empty(X.shape, f32))["y"]
    np.testing.assert_array_equal(y.get(), X)
    view = camber.warp(cupy.asarray(NV12[0]), PADDED, np.eye(3), device="auto", out=cupy.empty((6, 128, 256), np.uint8))
    np.testing.assert_array_equal(view.get(), camber.warp(NV12[0], PADDED, np.eye(3)))


@on_hardware
def test_a_step_behind_slow_work_is_given_up(summing):
    torch = pytest.importorskip("torch")
    model, x = camber.load(summing, "cuda", step_timeout=0.1), torch.tensor(X, device="cuda")
    y = torch.zeros_like(x)
    step(model, x)
    torch.cuda._sleep(2_000_000_000)  # cycles
    with pytest.raises(camber.DeadlineError):
        step(model, x, y=y)
    torch.cuda.synchronize()
    assert_matches(step(model), after(2), 0)
    assert not y.any()
