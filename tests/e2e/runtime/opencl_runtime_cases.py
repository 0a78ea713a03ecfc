"""Sessions, warps and pipelines on OpenCL. test_opencl_runtime.py runs these in a process behind opencl_shim.c."""

import ctypes
import functools
import itertools
import json
import re
import sys
from concurrent.futures import ThreadPoolExecutor
from ctypes import byref, c_int64, c_size_t, c_void_p
from types import SimpleNamespace

import numpy as np
import openpilot_reference as reference
import pytest
from cameras import batched, vision_buf
from device_arrays import OpenClTensor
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
from helpers import (
    PACKAGE_ON_PATH,
    ROOT,
    assert_matches,
    compile_model,
    make_model,
    oracle,
    run_module,
    run_oracle,
    run_tool,
)
from helpers import camber as program
from onnx import TensorProto, helper
from opencl_calls import OUT_OF_ORDER, READ_ONLY, WRITE_ONLY, Queue
from openpilot_models import GENERATIONS, noise_frames, save_models

import camber
import camber.compat

f32 = np.float32
TARGETS = ["--target", "opencl", *(["--target", "host"] if HAS_CLANG else [])]
FORMS = {"buffers": "opencl", "images": "opencl:images"}
PICTURE = np.random.default_rng(0).standard_normal((1, 8, 8, 8), f32)
QUESTIONS = {
    **{"type": 0x1000, "work_group": 0x1004, "written_images": 0x100F, "allocation": 0x1010, "image_width": 0x1011},
    **{"images": 0x1016, "floats": 0x101B, "local_type": 0x1022, "local_bytes": 0x1023, "name": 0x102B},
    **{"driver": 0x102D, "version": 0x102F, "extensions": 0x1030, "unified": 0x1035},
}
GPU, CPU, INEXACT_DIVISION = 4, 2, 6
OCLGRIND = "/usr/lib/oclgrind/liboclgrind-rt-icd.so"

forms = pytest.mark.parametrize("form", FORMS)
shimmed = pytest.mark.skipif(USES_REAL_GPU, reason="it needs the shim, or Oclgrind")


@pytest.fixture(scope="module")
def queue():
    """Calling it copies an array to the device."""
    return Queue()


@pytest.fixture(scope="module")
def summing(tmp_path_factory):
    return compile_summing(tmp_path_factory.mktemp("summing"), *TARGETS)


@pytest.fixture(scope="module")
def convolving(tmp_path_factory):
    """The artifact, and its outputs for PICTURE. Its forms differ: one has local memory, and the other images."""
    rng = np.random.default_rng(1)
    weights = {"w": rng.standard_normal((16, 8, 3, 3), f32) / 8, "v": rng.standard_normal((8, 16, 1, 1), f32)}
    nodes = [helper.make_node("Conv", ["x", "w"], ["a"], pads=[1] * 4), helper.make_node("Conv", ["a", "v"], ["y"])]
    model = make_model(nodes, {"x": PICTURE}, ["y"], weights)
    artifact = compile_model(model, tmp_path_factory.mktemp("convolving"), *TARGETS)
    return artifact, run_oracle(oracle(model), {"x": PICTURE})


@pytest.fixture
def pretend(monkeypatch):
    def set_answers(**answers):
        for question, answer in answers.items():
            is_of_kernel = question == "kernel_work_group"
            name = "clGetKernelWorkGroupInfo_11B0" if is_of_kernel else f"clGetDeviceInfo_{QUESTIONS[question]:X}"
            monkeypatch.setenv(f"SHIM_{name}", str(answer))

    return set_answers


@pytest.fixture
def calls(monkeypatch, capfd):
    """calls(name) counts those since it was last called."""
    monkeypatch.setenv("SHIM_LOG", "1")
    return lambda name: capfd.readouterr().err.split().count(name)


@shimmed
@pytest.mark.parametrize("result", [0, -64])
def test_qualcomms_hints_are_given_where_the_driver_has_them(convolving, pretend, monkeypatch, result):
    def hints():
        return re.findall(r"hint (\S+)", program("bench", convolving[0], "--device=opencl", "--runs=1").stderr)

    monkeypatch.setenv("SHIM_clCreateContext", str(result))
    assert hints() == []
    pretend(extensions="cl_qcom_perf_hint cl_qcom_priority_hint")
    assert hints() == ["40C2=40C3", "40C9=40CA"]


@forms
def test_both_forms_convolve_and_are_timed(convolving, form):
    artifact, expected = convolving
    model = camber.load(artifact, "opencl", opencl_form=form)
    assert (model.device, model.target) == ("opencl:0", FORMS[form])
    assert_matches(model.run({"x": PICTURE}), expected)
    done = program("bench", artifact, "--device=opencl", f"--opencl-form={form}", "--runs=3", "--profile", "--json")
    report = json.loads(done.stdout)
    assert (report["device"], "limits" in report, "warning" in done.stderr) == ("opencl:0", False, False)
    assert report["device_ms"] > 0
    assert all(launch["median_us"] > 0 for launch in report["profile"])


@forms
def test_states_commit_together_unless_one_gets_nan(summing, form):
    assert_commits_unless_nan(camber.load(summing, "opencl", opencl_form=form))


def test_wrong_options_are_named(summing, queue):
    for options, cause in (
        ({"opencl_form": "textures"}, "unknown OpenCL form 'textures'"),
        ({"opencl_form": "buffers", "target": "opencl:images"}, "is not of the form buffers"),
        ({"device": "opencl:99"}, "no such device"),
        ({"device": "cpu", "opencl_queue": queue}, "the OpenCL queue that was given is on opencl:0"),
        ({"opencl_queue": Queue(OUT_OF_ORDER)}, "in-order"),
        ({"opencl_queue": "mine"}, "opencl_queue must be a whole number"),
    ):
        with pytest.raises(camber.Error, match=cause):
            camber.load(summing, **options)


@shimmed
@pytest.mark.parametrize(
    ("answers", "target", "reason"),
    [
        ({"type": CPU}, "x86|aarch64", "is no GPU, so it must be named"),
        ({"version": "OpenCL 1.1"}, "x86|aarch64", "with a compiler for OpenCL 1.2"),
        ({}, "opencl$", "it is the first of"),
        ({"name": "QUALCOMM Adreno(TM)"}, "opencl:images", "it is the first of"),
        ({"name": "Mali-G78 r1p1"}, "opencl:images", "it is the first of"),
        ({"name": "Mali-G78 r1p1", "images": 0}, "opencl$", "it is the first of"),
        ({"local_type": 2}, "opencl:images", "it is the first of"),
        ({"local_bytes": 16}, "opencl:images", "buffers form: the layer .* local memory, but the limit is 16"),
        ({"work_group": 48}, "opencl:images", "items in a work-group, but the limit is 48"),
        ({"kernel_work_group": 32}, "opencl:images", "but its kernel's limit is 32"),
        ({"local_type": 2, "image_width": 2}, "opencl$", "images form: .* across an image, but the limit is 2"),
        ({"local_type": 2, "written_images": 0}, "opencl$", "images to write, but the limit is 0"),
        ({"allocation": 4000}, "x86|aarch64", "bytes in one allocation, but the limit is 4000"),
    ],
)
def test_auto_takes_the_form_that_suits_and_fits(convolving, pretend, answers, target, reason):
    pretend(**{"type": GPU, "local_type": 1} | answers)
    model = camber.load(convolving[0])
    assert re.match(target, model.target)
    assert re.search(reason, model.device_reason)
    assert_matches(model.run({"x": PICTURE}), convolving[1])


@shimmed
@pytest.mark.parametrize(
    ("name", "target"),
    [
        ("AMD Radeon RX 6600 (radeonsi, navi23)", "opencl"),
        ("Mesa Intel(R) Arc(tm) A770 Graphics (DG2)", "opencl"),
        ("FD630", "opencl:images"),
        ("Mali-G610 (Panfrost)", "opencl:images"),
    ],
)
def test_under_rusticl_only_the_gpus_of_phones_take_images(convolving, pretend, monkeypatch, name, target):
    pretend(type=GPU, local_type=2, name=name)
    monkeypatch.setenv("SHIM_clGetPlatformInfo_902", "rusticl")
    assert camber.load(convolving[0]).target == target


@shimmed
def test_the_target_auto_takes_opencl_only_for_a_gpu(pretend, tmp_path):
    model = make_model([helper.make_node("Neg", ["x"], ["y"])], {"x": X}, ["y"])
    with pytest.raises(camber.Error, match="opencl"):
        camber.load(compile_model(model, tmp_path, "--target", "auto"), "opencl")
    pretend(type=GPU)
    assert camber.load(compile_model(model, tmp_path, "--target", "auto")).device == "opencl:0"


@shimmed
@pytest.mark.parametrize(
    ("answers", "form", "cause"),
    [
        ({"images": 0}, "images", "has no images"),
        ({"local_bytes": 16}, "buffers", "local memory, but the limit is 16"),
        ({"kernel_work_group": 32}, "buffers", "its kernel's limit is 32"),
        ({"allocation": 4000}, None, "in one allocation, but the limit is 4000"),
    ],
)
def test_what_does_not_fit_is_refused_with_the_limit(convolving, pretend, answers, form, cause):
    pretend(**answers)
    with pytest.raises(camber.DeviceError, match=cause):
        camber.load(convolving[0], "opencl", opencl_form=form)


@shimmed
def test_the_program_says_when_it_takes_the_other_form(convolving, pretend):
    pretend(local_bytes=16)
    said = program("bench", convolving[0], "--device=opencl", "--runs=1").stderr
    assert said.startswith("camber: note: running on opencl:0 (opencl:images) because opencl was asked for, and ")


@shimmed
def test_float64_is_refused_by_the_layers_name(summing, pretend):
    pretend(extensions="cl_khr_icd")
    with pytest.raises(camber.DeviceError, match=r"the layer '.*(total|z).*' needs float64, but .* lacks cl_khr_fp64"):
        camber.load(summing, "opencl")


@shimmed
def test_programs_are_built_once_for_each_driver(convolving, tmp_path, monkeypatch, calls, pretend):
    def builds():
        assert_matches(camber.load(convolving[0], "opencl").run({"x": PICTURE}), convolving[1])
        return calls("clCreateProgramWithSource")

    monkeypatch.setenv("CAMBER_CACHE_DIR", str(tmp_path))
    assert [builds(), builds()] == [1, 0]
    (entry,) = (tmp_path / "opencl").iterdir()
    for damaged in (entry.read_bytes()[:-1], b""):
        entry.write_bytes(damaged)
        assert [builds(), builds()] == [1, 0]
    pretend(driver="newer")
    assert [builds(), builds()] == [1, 0]
    monkeypatch.setenv("SHIM_clCreateProgramWithBinary", "-42")
    assert builds() == 1
    monkeypatch.setenv("CAMBER_CACHE_DIR", str(entry))  # where no folder can be made
    assert builds() == 1


@shimmed
def test_failures_give_their_cause_and_leave_no_trace(summing, monkeypatch):
    model = camber.load(summing, "opencl")
    load, bad_step = functools.partial(camber.load, summing, "opencl"), functools.partial(step, model, X * np.nan)
    for steps, (call, result, act, cause) in enumerate(
        (
            ("clCreateBuffer", -4, load, "clCreateBuffer failed with CL_MEM_OBJECT_ALLOCATION_FAILURE"),
            ("clEnqueueNDRangeKernel", -54, bad_step, "clEnqueueNDRangeKernel failed with CL_INVALID_WORK_GROUP_SIZE"),
            ("clGetEventInfo_11D3", -5, bad_step, "a queued OpenCL command failed with CL_OUT_OF_RESOURCES"),
        ),
        1,
    ):
        with monkeypatch.context() as patch:
            patch.setenv(f"SHIM_{call}", str(result))
            with pytest.raises(camber.DeviceError, match=cause):
                act()
        assert_matches(step(model), after(steps), 0)


def test_a_late_step_writes_nothing_later(summing, queue):
    model, doomed = (camber.load(summing, opencl_queue=queue, step_timeout=1) for _ in range(2))
    y, z = queue(np.zeros_like(X)), np.zeros(3)
    step(model)
    with queue.blocked():
        for late in (model, model, doomed):  # the second finds the first still waiting
            with pytest.raises(camber.DeadlineError, match="step_timeout, 1 s"):
                step(late, X * np.nan, y=y, z=z)
        del late, doomed
    assert_matches(step(model), after(2), 0)
    assert not y.get().any()
    assert not z.any()


def as_array(buffer, **claims):
    """What camber reads of a pyopencl.array.Array."""
    usual = {"shape": buffer.shape, "dtype": buffer.dtype, "offset": 0, "flags": SimpleNamespace(c_contiguous=True)}
    return SimpleNamespace(base_data=buffer, **usual | claims)


@pytest.mark.parametrize("timeout", [None, 60])
def test_buffers_may_be_the_callers_cl_mem(summing, queue, timeout):
    model = camber.load(summing, opencl_queue=queue, step_timeout=timeout)
    assert model.device_reason == "its queue was given"
    inputs = [queue(X), X, queue(X, WRITE_ONLY), as_array(queue(X, READ_ONLY)), OpenClTensor(queue(X))]
    for steps, (x, flags) in enumerate(itertools.product(inputs, [1, None, WRITE_ONLY, READ_ONLY]), 1):
        y = np.empty_like(X) if flags is None else queue(np.zeros_like(X), flags)
        outputs = step(model, x, queue(np.float64([1, 2, 3])) if steps % 3 else (1, 2, 3), y=y)
        assert outputs["y"] is y
        assert_matches(outputs | {"y": y if flags is None else y.get()}, after(steps), 0)
    assert set(inputs[-1].streams) == {None}


def test_wrong_device_memory_is_named_and_changes_nothing(summing, queue):
    model, short, same = camber.load(summing, opencl_queue=queue.int_ptr), queue(X[0]), queue(X)
    whole = queue(np.concatenate([X, X, X]))
    for arguments, cause in (
        ({"x": Queue()(X)}, "input 'x' is in another OpenCL context"),
        ({"x": short}, r"exactly float32 \[2, 300\], not uint8 \[1200\]"),
        ({"y": as_array(short, shape=X.shape)}, "output 'y' takes 2400 bytes, but its allocation on opencl:0 ends"),
        ({"x": as_array(same, dtype=np.dtype("i4"))}, "not int32"),
        ({"x": as_array(whole, shape=X.shape, offset=4)}, "start where its buffer does"),
        ({"x": OpenClTensor(same, offset=4)}, "start where its buffer does"),
        ({"x": same, "y": same}, "overlaps"),
        ({"x": whole.part(0, X), "y": whole.part(2048, X)}, "overlaps"),
    ):
        with pytest.raises(camber.Error, match=cause):
            step(model, **arguments)
    y = whole.part(4096, X)
    assert_matches(step(model, whole.part(0, X), y=y) | {"y": y.get()}, after(1), 0)


def test_the_c_api_takes_a_queue_and_its_buffers(summing, queue):
    def words(*values):
        return (c_int64 * len(values))(*values)

    def buffers(*given):
        return words(*(word for each in given for word in (each.int_ptr, each.size, 1))), c_size_t(len(given))

    api, session = ctypes.CDLL(ROOT / "build" / "lib" / "libcamber_runtime.so"), c_void_p()
    api.camber_session_model.restype = api.camber_model_stream.restype = c_void_p
    api.camber_model_target.restype = ctypes.c_char_p
    form = ctypes.create_string_buffer(b"images")
    options = words(64, 0, 0, 1, 0, 0, ctypes.addressof(form), queue.int_ptr)
    assert api.camber_session_create(bytes(summing), options, byref(session)) == 0
    model = c_void_p(api.camber_session_model(session))
    assert (api.camber_model_stream(model), api.camber_model_target(model)) == (queue.int_ptr, b"opencl:images")
    inputs, outputs = (queue(X), queue(np.float64([1, 2, 3]))), {name: queue(each) for name, each in after(0).items()}
    assert api.camber_session_step(session, *buffers(*inputs), *buffers(*outputs.values())) == 0
    api.camber_session_destroy(session)
    assert_matches({name: output.get() for name, output in outputs.items()}, after(1), 0)

    expected = camber.warp(NV12[0], PADDED, np.eye(3), (8, 4))
    frame, view, matrix = queue(NV12[0]), queue(~expected), np.eye(3, dtype=f32).tobytes()
    yuv420_unfilled, both_on_device = -1 << 32, 1 << 32 | 1
    options = words(64, 8, 4, yuv420_unfilled, 0, 0, both_on_device, queue.int_ptr)
    source, layout = (frame.handle, c_size_t(frame.size)), words(320, 200, 384, 384 * 224)
    assert api.camber_warp(*source, layout, matrix, options, view.handle, c_size_t(view.size)) == 0
    np.testing.assert_array_equal(view.get(), expected)


def test_lengths_and_empty_tensors_cross(tmp_path):
    nodes = [helper.make_node("NonZero", ["x"], ["y"]), helper.make_node("Cast", ["e"], ["f"], to=TensorProto.INT32)]
    inputs = {"e": np.zeros((0, 2), f32), "x": f32([0, 3, 0, 5])}
    model = camber.load(compile_model(make_model(nodes, inputs, ["f", "y"]), tmp_path, "--target", "opencl"), "opencl")
    assert_matches(model.run(inputs), {"f": np.zeros((0, 2), np.int32), "y": np.int64([[1, 3]])})


@shimmed
@pytest.mark.parametrize(("unified", "timeout", "borrowed"), [(1, None, 1), (0, None, 0), (1, 60, 0)])
def test_shared_host_memory_is_read_in_place(tmp_path, pretend, calls, unified, timeout, borrowed):
    x = np.arange(20_000, dtype=f32)
    artifact = compile_model(make_model([helper.make_node("Neg", ["x"], ["y"])], {"x": x}, ["y"]), tmp_path, *TARGETS)
    pretend(unified=unified)
    model = camber.load(artifact, "opencl", step_timeout=timeout)
    for _ in range(20):
        x += 1
        np.testing.assert_array_equal(model.run({"x": x})["y"], -x)
        assert calls("CL_MEM_USE_HOST_PTR") == borrowed
    np.testing.assert_array_equal(model.run({"x": np.append(f32(0), -x)[1:]})["y"], x)
    assert calls("CL_MEM_USE_HOST_PTR") == 0, "it is not aligned"


@pytest.mark.parametrize("interpolation", ["nearest", "bilinear", "bilinear-clamped"])
@pytest.mark.parametrize(("planes", "fill"), [("yuv420", None), ("luma", None), ("luma", 16)])
def test_warps_equal_the_cpus(queue, planes, fill, interpolation):
    frames = itertools.cycle([NV12[0], queue(NV12[0], READ_ONLY), SimpleNamespace(data=queue(NV12[0]))])
    for matrix, frame in zip(matrices(), frames, strict=False):
        view = {"layout": PADDED, "matrix": matrix, "planes": planes, "fill": fill, "interpolation": interpolation}
        expected = camber.warp(NV12[0], **view)
        np.testing.assert_array_equal(camber.warp(NV12[0], device="opencl", **view), expected, strict=True)
        out = queue(~expected)
        assert camber.warp(frame, device="auto", opencl_queue=queue, out=out, **view) is out
        np.testing.assert_array_equal(out.get(), expected)


@pytest.mark.parametrize("format", FORMATS)
def test_every_format_and_picture_equals_the_cpus(queue, format):
    assert_sees_the_format_as_the_cpu(format, queue, device="opencl", opencl_queue=queue)


def test_a_picture_stays_on_the_device(queue, tmp_path):
    assert_a_picture_reaches_a_model_on_its_device(tmp_path, queue, TARGETS, device="opencl", opencl_queue=queue)


def test_a_wrong_warp_is_named(queue):
    view = {"layout": PADDED, "matrix": np.eye(3), "size": (8, 4), "device": "opencl", "opencl_queue": queue}
    for change, cause in (
        ({"device": "cpu", "opencl_queue": None}, "is wanted on the cpu"),
        ({"opencl_queue": None}, "the frame is in another OpenCL context"),
        ({"frame": as_array(queue(NV12[0][:99]), shape=NV12[0].shape)}, "the frame takes .* but its allocation"),
        ({"frame": queue(NV12[0], WRITE_ONLY)}, "CL_MEM_WRITE_ONLY"),
        ({"out": queue(np.zeros(48, np.uint8), READ_ONLY)}, "CL_MEM_READ_ONLY"),
    ):
        with pytest.raises(camber.Error, match=cause):
            camber.warp(**{"frame": queue(NV12[0])} | view | change)


@forms
def test_driving_is_the_same_wherever_frames_lie_and_are_warped(driving, queue, form):
    paths, artifact = driving
    make = functools.partial(camber.Driving, artifact, PADDED, 400, 400, device="opencl", opencl_form=form)
    pipeline = make(opencl_queue=queue)
    results = drive(pipeline)
    assert_drove_as_openpilot(results, paths)
    pipeline.reset()
    for others in (drive(pipeline, queue), *(drive(make(warp_device="opencl", step_timeout=s)) for s in (None, 60))):
        for other, result in zip(others, results, strict=True):
            assert_matches(other, result, 0)


@pytest.mark.skipif(not HAS_CLANG, reason="compiling for the CPU needs clang")
def test_the_device_drives_as_the_cpu_does_and_warps_for_it(driving):
    make = functools.partial(camber.Driving, driving[1], PADDED, 400, 400)
    runs = (
        drive(make(device=model, warp_device=warp)) for model, warp in itertools.product(["cpu", "opencl"], repeat=2)
    )
    for on_cpu, warped_for_it, *on_device in zip(*runs, strict=True):
        assert_matches(warped_for_it, on_cpu, 0)
        for result in on_device:
            assert_matches(result, on_cpu)


@forms
def test_driver_monitor_guards_its_outputs(cabin, queue, form):
    path, artifact = cabin
    monitor = camber.DriverMonitor(artifact, PADDED, 100, opencl_queue=queue, opencl_form=form)
    with pytest.raises(camber.NonFiniteError):
        monitor.step(NV12[0], (np.nan, 0, 0))
    expected = batched(reference.DriverMonitor(path, 100).step(FRAMES[0], (0.1, 0.2, 0.3)))
    assert_matches(monitor.step(queue(NV12[0]), (0.1, 0.2, 0.3)), expected)


@shimmed
def test_a_device_that_divides_otherwise_gives_the_same_bytes(summing, pretend, calls):
    pretend(floats=INEXACT_DIVISION)
    assert "warps equal the processor's" in run_module("camber.report", summing, "--runs=1").stdout
    queue = Queue()
    assert_sees_the_format_as_the_cpu("nv12", queue, device="opencl", opencl_queue=queue)
    assert calls("clEnqueueNDRangeKernel") > 0


def test_a_runner_reads_openpilots_images_where_they_lie(queue, tmp_path):
    path = save_models(GENERATIONS["G2"][:1], tmp_path)[0]
    runner = camber.compat.Runner(compile_model(path, tmp_path, *TARGETS), device="opencl")
    for seed in range(2):
        pictures = np.random.default_rng(seed).integers(0, 256, (2, 1, 12, 128, 256), np.uint8)
        images = dict(zip(runner.vision_input_names, pictures, strict=True))
        buffers = {name: queue(image) for name, image in images.items()}
        addresses = {name: SimpleNamespace(mem_address=ctypes.addressof(each.handle)) for name, each in buffers.items()}
        frames = dict.fromkeys(images, SimpleNamespace(buffer_from_cl=lambda _: pytest.fail("it was copied")))
        for given in ((addresses, frames), (buffers, None)):
            runner.prepare_vision_inputs(*given)
            assert_matches({"raw": runner.run_model()["raw"][0]}, {"raw": reference.Network(path).run(images)[0]})


def test_a_model_state_outlives_the_thread_that_built_it(driving):
    def build():
        state = camber.compat.ModelState(64, 32, path=driving[1], device="opencl")
        state.warmup()
        return state

    with ThreadPoolExecutor(1) as loader:
        state = loader.submit(build).result()
    frame = noise_frames(1, 64, 32)[0]
    views = {"img": reference.NARROW_VIEW, "big_img": reference.WIDE_VIEW}
    transforms = {name: reference.warp_matrix(frame[0], 90, view) for name, view in views.items()}
    inputs = {"desire_pulse": np.zeros(8), "traffic_convention": np.eye(2)[0]}
    result = state.run(dict.fromkeys(views, vision_buf(frame)), transforms, inputs)
    assert_matches({"raw": result["raw"][0]}, {"raw": reference.Driving(driving[0], 90).step(frame)["raw"]})


UNDER_OCLGRIND = """
import sys, numpy as np, camber
for path in sys.argv[1:]:
    for form in ("buffers", "images"):
        model = camber.load(path, "opencl", opencl_form=form)
        model.run({name: np.ones(spec.shape, spec.dtype) for name, spec in model.inputs.items()})
frame, layout, zoom = np.arange(96, dtype=np.uint8), camber.NV12Layout(8, 8), [[3, 0, -4], [0, 3, -4], [0, 0, 1]]
for kind in ("nearest", "bilinear"):
    views = [camber.warp(frame, layout, zoom, (6, 6), device=each, interpolation=kind) for each in ("cpu", "opencl")]
    assert np.array_equal(*views)
for matrix in (None, zoom):
    views = [camber.warp(frame, layout, matrix, (9, 6), "rgb", device=each, std=3) for each in ("cpu", "opencl")]
    assert np.array_equal(*views)
print("Oclgrind" if "liboclgrind" in open("/proc/self/maps").read() else "another driver")
"""


@shimmed
def test_kernels_are_clean_under_oclgrind(convolving, summing):
    checks = {"OCL_ICD_VENDORS": OCLGRIND, "OCLGRIND_DATA_RACES": "1", "OCLGRIND_CHECK_API": "1"}
    done = run_tool(sys.executable, "-c", UNDER_OCLGRIND, convolving[0], summing, env=PACKAGE_ON_PATH | checks)
    assert (done.stdout, re.sub(r"\d+ warnings? generated\.\n", "", done.stderr)) == ("Oclgrind\n", "")
