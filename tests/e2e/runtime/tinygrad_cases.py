"""Sessions, warps and pipelines on one of tinygrad's devices. test_tinygrad.py runs these in a process for each."""

import collections
import functools
import os
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from amd_emulator import IS_EMULATED
from device_cases import (
    NV12,
    PADDED,
    X,
    after,
    assert_commits_unless_nan,
    assert_drove_as_openpilot,
    compile_summing,
    drive,
    matrices,
    step,
)
from graphs import Graph, normal
from helpers import assert_matches, compile_model, oracle, run_module, run_oracle, save_model

import camber
from camber._opening import opened, plugged_in

DEVICE = os.environ["CAMBER_TEST_DEVICE"]
DRIVER = plugged_in[opened(DEVICE)]
IS_OPENCL = DRIVER.targets[0].startswith("opencl")
TARGETS = ("--target", "opencl" if IS_OPENCL else DRIVER.targets[0])
METHODS = camber.Driver.__abstractmethods__ | {"map", "compile"}
COUNT = (np.int64, "")

targets = pytest.mark.parametrize("target", DRIVER.targets)
on_opencl = pytest.mark.skipif(not IS_OPENCL, reason="it is about OpenCL, or too slow for the emulator")


@pytest.fixture(scope="module")
def summing(tmp_path_factory):
    return compile_summing(tmp_path_factory.mktemp("summing"), *TARGETS)


@pytest.fixture
def calls(monkeypatch):
    """The arguments of each call of the driver from now on, by the method's name."""
    made = collections.defaultdict(list)

    def noting(name, method, *arguments):
        made[name].append([len(each) if isinstance(each, memoryview) else each for each in arguments])
        return method(*arguments)

    for name in METHODS:
        monkeypatch.setattr(DRIVER, name, functools.partial(noting, name, getattr(DRIVER, name)))
    return made


def twin(name, **limits):
    """Plug the same device in under another name, with other limits."""
    methods = {each: staticmethod(lambda *given, each=each: getattr(DRIVER, each)(*given)) for each in METHODS}
    facts = {"name": name, "description": DRIVER.description, "targets": DRIVER.targets}
    camber.plug_in(type("Twin", (camber.Driver,), methods | facts | limits)())
    return name


def convolutions():
    graph = Graph(x="1x8x6x5")
    hidden = graph.Conv("x", normal(12, 8, 3, 3, fan_in=72), pads=[1] * 4)
    return graph.model(graph.Conv(hidden, normal(8, 12, 3, 3, fan_in=108), pads=[1] * 4))


@targets
def test_states_are_committed_unless_they_hold_nan(summing, target):
    model = camber.load(summing, DEVICE, target=target)
    assert (model.device, model.target) == (DEVICE, target)
    assert_commits_unless_nan(model)


def test_a_step_is_one_submission_and_moves_only_its_inputs_and_outputs(summing, calls):
    model = camber.load(summing, DEVICE)
    step(model)
    calls.clear()
    assert_matches(step(model), after(2), 0)
    assert calls.keys() - {"poll"} == {"write", "submit", "wait", "read"}
    assert len(calls["submit"]) == 1
    assert all(sum(size for *_, size in calls[name]) < 2 * X.nbytes for name in ("write", "read"))


@targets
def test_an_onnx_model_is_compiled_for_the_device(target):
    model, inputs = convolutions(), {"x": normal(1, 8, 6, 5)}
    chosen = {"target": target, "targets": "opencl"} if target != DRIVER.targets[0] else {}
    loaded = camber.load(model, DEVICE, **chosen)
    assert loaded.target == target
    assert_matches(loaded.run(inputs), run_oracle(oracle(model), inputs))


def test_sizes_and_loops_follow_the_step(tmp_path):
    body = Graph(i=COUNT, go=(np.bool_, ""), a="3")
    graph = Graph(trips=COUNT, x="1..40x3")
    grown = graph.Loop("trips", "", graph.ReduceSum("x", [0], keepdims=0), body=body.body("go", body.Mul("a", 1.5)))
    model = graph.model(grown, graph.NonZero(graph.Relu("x")))
    loaded = camber.load(compile_model(model, tmp_path, *TARGETS, "--shape=x=1..40x3"), DEVICE)
    for trips, rows in ((3, 40), (0, 1), (1, 7)):
        inputs = {"trips": np.array(trips), "x": normal(rows, 3)}
        assert_matches(loaded.run(inputs), run_oracle(oracle(model), inputs))


def test_weights_go_up_in_pieces_and_are_verified(tmp_path, calls):
    table, graph = normal(5000, 1000), Graph(rows=(np.int64, "3"))
    artifact = compile_model(graph.model(graph.Gather(table, "rows")), tmp_path, *TARGETS)
    rows = np.array([0, 2097, 4999])  # the second lies across two pieces
    (found,) = camber.load(artifact, DEVICE).run({"rows": rows}).values()
    np.testing.assert_array_equal(found, table[rows])
    assert max(size for *_, size in calls["write"]) == 8 << 20

    damaged = bytearray(artifact.read_bytes())
    damaged[len(damaged) // 2] ^= 1
    with pytest.raises(camber.Error, match="fails its checksum"):
        camber.load(bytes(damaged), DEVICE)


def test_all_that_a_model_took_is_released(summing, calls):
    step(camber.load(summing, DEVICE))
    kinds = collections.Counter(type(handle).__name__ for (handle,) in calls["release"])
    assert kinds.pop("Memory") == len(calls["allocate"])
    assert kinds.total() > len(calls["record"]) == 2


def test_a_late_step_is_discarded_and_the_next_one_works(summing, monkeypatch):
    model = camber.load(summing, DEVICE, step_timeout=0.5 if IS_OPENCL else 5)
    step(model)
    with monkeypatch.context() as hung:
        hung.setattr(DRIVER, "poll", lambda: False)
        for name in ("wait", "read"):
            hung.setattr(DRIVER, name, lambda *_: time.sleep(60))
        with pytest.raises(camber.DeadlineError):
            step(model)
    assert_matches(step(model), after(2), 0)


@pytest.mark.parametrize("method", ["write", "submit", "wait", "read"])
def test_a_failure_of_the_driver_is_named_and_leaves_the_states(summing, monkeypatch, method):
    def unplugged(*_):
        raise OSError("the cable is out")

    model = camber.load(summing, DEVICE)
    step(model)
    with monkeypatch.context() as failing:
        failing.setattr(DRIVER, method, unplugged)
        with pytest.raises(camber.DeviceError, match=f"{DEVICE} failed to .*: the cable is out"):
            step(model)
    assert_matches(step(model), after(2), 0)


def test_a_forked_child_is_refused_and_frees_nothing(summing, calls):
    model = camber.load(summing, DEVICE)
    calls.clear()
    if (child := os.fork()) == 0:
        try:
            for use in (functools.partial(step, model), lambda: camber.load(summing, DEVICE)):
                with pytest.raises(camber.DeviceError, match="fork"):
                    use()
            del model
            os._exit(len(calls))
        finally:
            os._exit(1)
    assert os.waitpid(child, 0)[1] == 0
    assert_matches(step(model), after(1), 0)


def test_models_are_loaded_and_run_on_any_threads(summing):
    def three_steps(_):
        model = camber.load(summing, DEVICE, load_timeout=300)
        return [step(model) for _ in range(3)][-1]

    with ThreadPoolExecutor(2) as pool:
        for result in pool.map(three_steps, range(2)):
            assert_matches(result, after(3), 0)


@pytest.mark.parametrize("interpolation", ["nearest", "bilinear"])
def test_the_warp_gives_the_processors_bytes(interpolation):
    for matrix in matrices():
        if IS_EMULATED and 0 < np.abs(matrix).max() < 1e-38:
            continue
        views = [
            camber.warp(NV12[0], PADDED, matrix, (48, 16), device=device, interpolation=interpolation)
            for device in (DEVICE, "cpu")
        ]
        np.testing.assert_array_equal(*views)


@on_opencl
@pytest.mark.parametrize("warp_device", [None, DEVICE])
def test_a_drive_is_openpilots(driving, warp_device, calls):
    paths, artifact = driving
    pipeline = camber.Driving(artifact, PADDED, 400, 400, device=DEVICE, warp_device=warp_device)
    assert_drove_as_openpilot(drive(pipeline), paths)
    mapped = {address for address, _ in calls["map"]}
    assert mapped == ({np.frombuffer(frame, np.uint8).ctypes.data for frame in NV12} if warp_device else set())


@on_opencl
@pytest.mark.parametrize("pins", [False, True])
def test_under_a_timeout_only_pinned_frames_are_read_in_place(driving, calls, pins):
    device = twin(f"pinning:{pins}", pins_mapped_memory=pins)
    paths, artifact = driving
    pipeline = camber.Driving(artifact, PADDED, 400, 400, device=device, warp_device=device, step_timeout=60)
    assert_drove_as_openpilot(drive(pipeline), paths)
    assert bool(calls["map"]) == pins


@on_opencl
def test_after_enqueue_runs_between_the_submission_and_the_wait(driving, calls):
    pipeline, seen = camber.Driving(driving[1], PADDED, 400, 400, device=DEVICE), []
    calls.clear()
    pipeline.step(NV12[0], after_enqueue=lambda: seen.append((len(calls["submit"]), len(calls["wait"]))))
    assert (seen, len(calls["wait"])) == ([(1, 0)], 1)


@on_opencl
def test_images_are_widened_to_an_adrenos_alignment(calls):
    model, inputs = convolutions(), {"x": normal(1, 8, 6, 5)}
    loaded = camber.load(model, twin("aligning:0", image_row_alignment=256), target="opencl:images", targets="opencl")
    assert_matches(loaded.run(inputs), run_oracle(oracle(model), inputs))
    assert {width * 4 * channel % 256 for _, width, _, channel in calls["allocate"] if width} == {0}


@on_opencl
def test_a_variant_that_the_driver_refuses_gives_way_to_the_next(summing, monkeypatch):
    with pytest.raises(camber.DeviceError, match="single:0 has no float64"):
        camber.load(summing, twin("single:0"))

    def few_threads(launches, record=DRIVER.record):
        if any(threads > 64 for _, _, threads, _ in launches):
            raise RuntimeError("too many threads")
        return record(launches)

    monkeypatch.setattr(DRIVER, "record", few_threads)
    model = camber.load(convolutions(), DEVICE)
    assert (model.target, "too many threads" in model.device_reason) == ("opencl:images", True)


@on_opencl
def test_compiled_kernels_are_kept(summing, calls):
    camber.load(summing, DEVICE)
    calls.clear()
    assert_matches(step(camber.load(summing, DEVICE)), after(1), 0)
    assert "compile" not in calls


@on_opencl
def test_the_report_checks_and_times_it(tmp_path):
    model = save_model(convolutions(), tmp_path / "model.onnx")
    report = run_module("camber.report", model, f"--device={DEVICE}", "--runs=2").stdout
    assert (report.count("\nok: "), report.count("a step takes")) == (4, 4)
    assert "20 of 20 warps" in report
