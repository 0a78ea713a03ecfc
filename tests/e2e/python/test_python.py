"""camber.compile and camber.load."""

import gc
import logging
import pickle
import sys
import threading
from pathlib import Path

import helpers
import numpy as np
import pytest
from helpers import assert_matches, make_model, race, save_model
from onnx import helper

import camber

f32 = np.float32
X = np.arange(6, dtype=f32).reshape(2, 3)


class DLPackOnly:
    def __init__(self, array, device=(1, 0)):
        self.array, self.device = array, device

    def __dlpack__(self, **options):
        return self.array.__dlpack__(**options)

    def __dlpack_device__(self):
        return self.device


class LegacyDLPack(DLPackOnly):
    def __dlpack__(self, stream=None):
        return self.array.__dlpack__()


def build(folder, model, **options):
    camber.compile(save_model(model, folder / "model.onnx"), folder / "model.camber", **options)
    return folder / "model.camber"


@pytest.fixture(scope="module")
def accumulator(tmp_path_factory):
    """Its output is the sum of every `x` so far."""
    nodes = [helper.make_node("Add", ["x", "sum"], ["next_sum"]), helper.make_node("Identity", ["next_sum"], ["y"])]
    model = make_model(nodes, {"x": X, "sum": X}, {"y": X, "next_sum": X}, metadata={"author": "nobody"})
    return build(tmp_path_factory.mktemp("accumulator"), model, states={"sum": "next_sum"})


@pytest.fixture(scope="module")
def slow_model(tmp_path_factory):
    """It counts its steps, each of which is eight large products."""
    square = np.eye(640, dtype=f32)
    nodes = [helper.make_node("MatMul", [f"t{i}", "t0"], [f"t{i + 1}"]) for i in range(8)]
    nodes += [helper.make_node("Add", ["count", "one"], ["next"]), helper.make_node("Identity", ["next"], ["steps"])]
    model = make_model(nodes, {"t0": square, "count": f32([0])}, ["t8", "next", "steps"], {"one": f32([1])})
    return build(tmp_path_factory.mktemp("slow"), model, states={"count": "next"}), {"t0": square}


def test_a_model_describes_itself_and_keeps_its_state(accumulator):
    model = camber.load(accumulator)
    assert model.inputs == {"x": camber.TensorSpec("x", (2, 3), np.dtype(f32), np.dtype(f32))}
    assert (list(model.outputs), model.metadata, model.device) == (["y"], {"author": "nobody"}, "cpu")
    first, second = model.run({"x": X}), model.run({"x": X})
    model.reset()
    third = model.run({"x": X})
    del model
    gc.collect()
    for result, times in ((first, 1), (second, 2), (third, 1)):
        assert_matches(result, {"y": times * X}, 0)


@pytest.mark.parametrize(
    "given",
    [
        np.asfortranarray(X),
        np.repeat(X, 2, axis=1)[:, ::2],
        np.frombuffer(X.tobytes(), f32).reshape(2, 3),
        np.frombuffer(b"?" + X.tobytes(), f32, offset=1).reshape(2, 3),
        X.astype(np.float16),
        X.astype(">f4"),
        X.tolist(),
        memoryview(X),
        DLPackOnly(X),
        LegacyDLPack(X),
    ],
    ids=["columns", "strided", "read-only", "unaligned", "half", "big-endian", "list", "buffer", "dlpack", "legacy"],
)
def test_any_form_of_the_right_values_is_taken(accumulator, given):
    assert_matches(camber.load(accumulator).run({"x": given}), {"y": X}, 0)


@pytest.mark.parametrize(
    ("inputs", "cause"),
    [
        ({}, r"missing input: 'x' \(float32 \[2, 3\]\)"),
        ({"x": X, "sum": X}, "no input 'sum'; its inputs are 'x'"),
        ({"x": X.T}, r"shape \[2, 3\], not \[3, 2\]"),
        ({"x": X.astype(np.float64)}, "must be float32, not float64"),
        ({"x": X.astype(np.int32)}, "must be float32, not int32"),
        ({"x": [[1e300] * 3] * 2}, "a value that float32 cannot"),
        ({"x": [[1], [2, 3]]}, "cannot be read as an array"),
        ({"x": None}, "must be float32, not object"),
        ({"x": DLPackOnly(X, (2, 0))}, "in a device's memory"),
        ([X], "must be a dict"),
    ],
)
def test_wrong_inputs_are_named_and_change_nothing(accumulator, inputs, cause):
    model = camber.load(accumulator)
    with pytest.raises(camber.Error, match=cause):
        model.run(inputs)
    assert_matches(model.run({"x": X}), {"y": X}, 0)


@pytest.mark.parametrize("wrap", [np.asarray, memoryview, DLPackOnly, LegacyDLPack])
def test_outputs_go_into_the_callers_buffers(accumulator, wrap):
    buffer = np.zeros_like(X)
    result = camber.load(accumulator).run({"x": X}, out={"y": wrap(buffer)})
    assert np.shares_memory(result["y"], buffer)
    np.testing.assert_array_equal(buffer, X)


def test_an_output_may_overwrite_an_input(accumulator):
    model, both = camber.load(accumulator), X.copy()
    for _ in range(3):
        model.run({"x": both}, out={"y": both})
    np.testing.assert_array_equal(both, 4 * X)


@pytest.mark.parametrize(
    ("out", "cause"),
    [
        ({"z": X.copy()}, "no output 'z'"),
        ({"y": X.astype(np.float16)}, r"must be float32 \[2, 3\], not float16"),
        ({"y": np.asfortranarray(X)}, "contiguous"),
        ({"y": np.frombuffer(X.tobytes(), f32).reshape(2, 3)}, "writable"),
        ({"y": [list(row) for row in X]}, "writable"),
    ],
)
def test_an_output_buffer_that_would_need_a_copy_is_refused(accumulator, out, cause):
    with pytest.raises(camber.Error, match=cause):
        camber.load(accumulator).run({"x": X}, out=out)


def test_a_step_that_poisons_a_state_is_discarded(accumulator):
    model = camber.load(accumulator)
    model.run({"x": X})
    with pytest.raises(camber.NonFiniteError):
        model.run({"x": X * np.nan})
    assert_matches(model.run({"x": X}), {"y": 2 * X}, 0)


def test_scalars_empty_arrays_and_an_output_that_is_listed_twice(tmp_path):
    nodes = [helper.make_node("Neg", ["x"], ["y"]), helper.make_node("Neg", ["none"], ["nothing"])]
    inputs = {"x": np.array(3), "none": np.zeros((0, 2), f32)}
    model, buffer = camber.load(build(tmp_path, make_model(nodes, inputs, ["y", "nothing", "y"]))), np.array(0)
    for given, out in ((inputs, None), (inputs | {"x": 3}, None), (inputs, {"y": buffer})):
        assert_matches(model.run(given, out), {"y": np.array(-3), "nothing": inputs["none"]})
    assert buffer == -3
    with pytest.raises(camber.Error, match="no output 'z'"):
        model.run(inputs, {"y": buffer, "z": buffer})


def test_bounded_outputs_are_trimmed_and_any_true_byte_is_true(tmp_path):
    nodes = [helper.make_node("NonZero", ["mask"], ["where"]), helper.make_node("Cast", ["mask"], ["ones"], to=1)]
    model = camber.load(build(tmp_path, make_model(nodes, {"mask": X > 0}, ["where", "ones"])))
    assert (model.outputs["where"].shape, model.outputs["where"].bounded_axis) == ((2, 6), 1)
    for values in ([[0, 7, 0], [1, 0, 0]], [[0] * 3] * 2):
        expected = {"where": np.array(np.nonzero(values)), "ones": f32(np.not_equal(values, 0))}
        assert_matches(model.run({"mask": np.uint8(values).view(bool)}), expected)


@pytest.mark.parametrize(
    ("options", "kind", "cause"),
    [
        ({"device": "cuda:63"}, camber.DeviceError, "cuda"),
        ({"device": "abacus"}, camber.Error, "abacus"),
        ({"device": "cpu", "target": "abacus"}, camber.UnavailableError, "no abacus variant for this machine"),
        ({"threads": 0}, camber.Error, "threads"),
        ({"threads": 1.5}, camber.Error, "threads must be a whole number"),
        ({"step_timeout": 0}, camber.Error, "step_timeout must be a positive"),
        ({"load_timeout": float("nan")}, camber.Error, "load_timeout must be a positive"),
        ({"load_timeout": 1e-9}, camber.DeadlineError, "load_timeout"),
        ({"load_timeout": 600, "device": "abacus"}, camber.Error, "abacus"),
    ],
)
def test_a_load_fails_with_its_cause(accumulator, options, kind, cause):
    with pytest.raises(kind, match=cause) as raised:
        camber.load(accumulator, **options)
    assert type(pickle.loads(pickle.dumps(raised.value))) is kind


@pytest.mark.parametrize("path", ["absent.camber", b"\xff.camber", "a\0b", None, __file__])
def test_what_is_not_an_artifact_is_refused(path):
    with pytest.raises(camber.Error):
        camber.load(path)


def test_a_late_step_raises_and_a_timely_one_does_not(slow_model):
    artifact, inputs = slow_model
    with pytest.raises(camber.DeadlineError, match="step_timeout"):
        camber.load(artifact, threads=2, step_timeout=1e-6).run(inputs)
    patient = camber.load(artifact, threads=2, load_timeout=float("inf"), step_timeout=600)
    assert patient.run(inputs)["steps"] == 1


def test_a_second_thread_runs_during_a_step_and_is_refused(slow_model):
    artifact, inputs = slow_model
    model = camber.load(artifact)
    counts, refusals = race(lambda: int(model.run(inputs)["steps"][0]))
    assert refusals == ["the session is in use by another thread; give each thread its own"]
    assert counts == list(range(1, len(counts) + 1))


def test_compile_gives_the_bytes_of_the_command(tmp_path, monkeypatch, caplog):
    nodes = [helper.make_node("Mul", ["x", "gain"], ["scaled"]), helper.make_node("Add", ["scaled", "bias"], ["y"])]
    inputs = {"x": (f32, ("n", "m")), "gain": (f32, ("batch", 1)), "bias": (f32, (3,))}
    monkeypatch.chdir(tmp_path)
    save_model(make_model(nodes, inputs, ["y"]), tmp_path / "-m.onnx")
    np.save("bias.npy", X[1])
    options = {"targets": "x86-64-v2", "shapes": {"x": (2, 3)}, "bind": {"bias": X[1]}, "jobs": 1}
    with caplog.at_level(logging.WARNING, "camber"):
        camber.compile(["-m.onnx"], "-a.camber", depfile="a.d", dump="dump", **options)
    flags = ["--target", "x86-64-v2", "--shape", "x=2x3", "--bind", "bias=bias.npy"]
    helpers.camber("compile", "./-m.onnx", "-o", "b.camber", *flags)
    assert (tmp_path / "-a.camber").read_bytes() == (tmp_path / "b.camber").read_bytes()
    assert (tmp_path / "a.d").read_text() == "-a.camber: \\\n  ./-m.onnx\n"
    assert (tmp_path / "dump" / "00_imported.txt").exists()
    assert "input 'gain' has the shape" in caplog.text


def test_compile_raises_the_error_of_the_command(accumulator, tmp_path):
    with pytest.raises(camber.Error, match=r"^--precision is exact or fast, not 'sloppy'$"):
        camber.compile(accumulator.with_suffix(".onnx"), tmp_path / "out.camber", precision="sloppy")
    assert list(tmp_path.iterdir()) == []


def test_with_no_clang_artifacts_run_and_compile_names_the_package(accumulator, tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.delenv("CAMBER_CLANG", raising=False)
    assert_matches(camber.load(accumulator).run({"x": X}), {"y": X}, 0)
    with pytest.raises(camber.UnavailableError, match="apt install clang"):
        camber.compile(accumulator.with_suffix(".onnx"), tmp_path / "out.camber")


def test_compile_reports_on_the_callers_thread_and_stops_when_that_raises(accumulator, tmp_path):
    model, steps = accumulator.with_suffix(".onnx"), []
    camber.compile(model, tmp_path / "a.camber", progress=lambda step: steps.append((threading.get_ident(), step)))
    assert {thread for thread, _ in steps} == {threading.get_ident()}
    assert steps[-1][1].done == steps[-1][1].total > 0
    with pytest.raises(ZeroDivisionError):
        camber.compile(model, tmp_path / "b.camber", progress=lambda _: 1 / 0)
    assert [path.name for path in tmp_path.iterdir()] == ["a.camber"]


def test_ctrl_c_ends_a_compilation_and_its_compilers(accumulator, tmp_path, monkeypatch):
    """This clang interrupts Python alone, and would then take an hour."""
    clang, scratch = tmp_path / "clang", tmp_path / "scratch"
    clang.write_text(f"""#!/bin/sh
        case "$*" in *" -c "*) ;; *) echo "clang version 19.1.0"; exit;; esac
        echo $$ > {tmp_path}/pid; kill -INT $PPID; exec sleep 3600""")
    clang.chmod(0o755)
    scratch.mkdir()
    for name, value in {"CAMBER_CLANG": clang, "TMPDIR": scratch, "CAMBER_CACHE_DIR": tmp_path / "cache"}.items():
        monkeypatch.setenv(name, str(value))
    with pytest.raises(KeyboardInterrupt):
        camber.compile(accumulator.with_suffix(".onnx"), tmp_path / "out.camber", jobs=1)
    assert not Path("/proc", (tmp_path / "pid").read_text().strip()).exists()
    assert not (tmp_path / "out.camber").exists()
    assert list(scratch.iterdir()) == []


def test_running_models_does_not_load_the_compiler(accumulator):
    script = "import sys, camber; camber.load(sys.argv[1]); print('camber._compiler' in sys.modules)"
    assert helpers.run_tool(sys.executable, "-c", script, accumulator, env=helpers.PACKAGE_ON_PATH).stdout == "False\n"


def test_the_module_is_the_program():
    assert helpers.run_module("camber", "--version").stdout == f"camber {camber.__version__}\n"
    helpers.run_module("camber", "inspect", "absent", status=2)
