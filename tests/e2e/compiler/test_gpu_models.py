"""Whole models and drives on CUDA and on both forms of OpenCL, at both precisions' promises.

With CAMBER_TEST_GPU=1 they run on the machine's own GPU, at their full size. bench/gpu.py prints the recorded errors.
"""

import re
import shutil
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from cameras import road_picture
from gpu import USES_REAL_GPU, emulator_environment
from helpers import (
    PROGRAM,
    ROOT,
    assert_matches,
    camber,
    make_model,
    oracle,
    random_inputs,
    run_module,
    run_oracle,
    run_tool,
    save_model,
)
from onnx.helper import make_node
from openpilot_models import GENERATIONS, noise_frames, save_models, write_y4m

FORMS = {
    "cuda": {"cuda": ["--device=cuda"]},
    "opencl": {form: ["--device=opencl", f"--opencl-form={form}"] for form in ("buffers", "images")},
}
WIDTH = 1.0 if USES_REAL_GPU else 0.25
LARGE_STANDINS = ["driving_vision", "driving_supercombo", "driving_stateful", "dmonitoring_model"]
PIPELINES = {
    "G2": ["driving_vision", "driving_policy"],
    "G4": ["driving_supercombo"],
    "G5": ["driving_stateful"],
    "DM": ["dmonitoring_model"],
}
# What each trained model takes a pixel of 255 as, if it takes pictures.
TRAINED = {
    "dmonitoring_model_0.8.9": None,
    "openseeface_landmarks0": 1,
    "silero_vad": None,
    "twinlitenet": 1,
    "ultraface_rfb_320": 1,
    "yolox_nano": 255,
    "yunet_2023mar": 255,
    "yunet_2023mar_int8": 255,
}
VOICE_FLAGS = ["--shape=input=1x576", "--shape=state=2x1x128", "--bind=sr=16000"]

families = pytest.mark.parametrize("family", FORMS)
precisions = pytest.mark.parametrize("precision", ["exact", "fast"])
needs_sanitizer = pytest.mark.skipif(
    not (USES_REAL_GPU and shutil.which("compute-sanitizer")), reason="it needs NVIDIA's GPU and tools"
)


@pytest.fixture
def machine(family, gpu):
    """The environment in which a process finds the device."""
    return gpu if family == "cuda" else {}


@pytest.fixture
def compile_for(gpu, tmp_path):
    def compile_files(*arguments):
        camber("compile", *arguments, "-o", tmp_path / "m.camber", env=gpu)
        return tmp_path / "m.camber"

    return compile_files


def error_of(actual, expected, precision):
    """As each promise measures it."""
    difference, expected = actual.astype(float) - expected, expected.astype(float)
    if precision == "fast":
        return np.linalg.norm(difference) / np.linalg.norm(expected)
    return np.max(np.abs(difference) / (1 + np.abs(expected)))


@pytest.fixture
def check(family, precision, compile_for, machine, tmp_path, record_property):
    def check_model(model, inputs, expected, limit, *flags):
        artifact = compile_for(model, f"--target={family}={precision}", *flags)
        np.savez(tmp_path / "in.npz", **inputs)
        for form, where in FORMS[family].items():
            files = ("--inputs", tmp_path / "in.npz", "--outputs", tmp_path / "out.npz")
            camber("run", artifact, *where, *files, env=machine)
            with np.load(tmp_path / "out.npz") as actual:
                error = np.max([error_of(actual[name], wanted, precision) for name, wanted in expected.items()])
            record_property(f"{form}, {precision}", float(error))
            assert error <= limit, form

    return check_model


@families
@precisions
@pytest.mark.parametrize(
    "name", ["driving_policy", *(pytest.param(name, marks=pytest.mark.slow) for name in LARGE_STANDINS)]
)
def test_standin(name, precision, standin, check):
    model = standin(name, WIDTH)
    session = oracle(model.with_suffix(".fp32.onnx"))
    inputs = random_inputs(session)
    check(model, inputs, run_oracle(session, inputs), 1e-4 if precision == "exact" else 2e-3)


@pytest.mark.slow
@families
@precisions
@pytest.mark.parametrize("name", TRAINED)
def test_trained_model(name, precision, data, check):
    model = data / "models" / f"{name}.onnx"
    session, bound = oracle(model), {}
    if name == "silero_vad":
        sound = np.random.default_rng(0).normal(0, 0.3, (1, 576))
        inputs, bound = {"input": sound.astype("f4"), "state": np.zeros((2, 1, 128), "f4")}, {"sr": np.array(16000)}
    elif white := TRAINED[name]:
        inputs = {key: road_picture(data, like.shape) * (white / 255) for key, like in random_inputs(session).items()}
    else:
        inputs = {key: noise.clip(-2.5, 2.5) * 0.4 for key, noise in random_inputs(session).items()}
    limit = 1e-2 if precision == "fast" else 1e-4 if name.startswith("dmonitoring") else 1e-3
    check(model, inputs, run_oracle(session, inputs | bound), limit, *(VOICE_FLAGS if bound else []))


@families
@pytest.mark.parametrize("precision", ["fast"])
def test_a_loop_keeps_its_variables_in_float32(check, tmp_path):
    rng = np.random.default_rng(0)
    ports = {"going": (np.bool_, ()), "h": (np.float32, (64, 128))}
    nodes = [make_node("MatMul", ["h", "w"], ["m"]), make_node("Tanh", ["m"], ["next"])]
    body = make_model(nodes, {"trip": (np.int64, ())} | ports, {"going": ports["going"], "next": ports["h"]}).graph
    inputs = {"trips": np.array(3), "x": rng.standard_normal((64, 128), np.float32)}
    weights = {"w": rng.standard_normal((128, 128), np.float32) / 11}
    model = make_model([make_node("Loop", ["trips", "", "x"], ["y"], body=body)], inputs, ["y"], weights)
    check(save_model(model, tmp_path / "loop.onnx"), inputs, run_oracle(oracle(model), inputs), 1e-2)


def replay_command(artifact, folder, steps):
    video = write_y4m(folder / "drive.y4m", noise_frames(steps, 320, 200))
    return ("replay", artifact, video, "--focal=440", "--calib=-0.01,0.03,-0.02", "-o", folder / "out.npz")


def check_drive(artifact, family, folder, machine):
    def drive(*where):
        camber(*replay_command(artifact, folder, 110), *where, env=machine)
        with np.load(folder / "out.npz") as results:
            return dict(results)

    expected = drive("--device=cpu")
    for where in FORMS[family].values():
        assert_matches(drive(*where), expected)


@families
@pytest.mark.slow
@pytest.mark.parametrize("generation", ["G2", "G4", "G5", "DM"])
def test_drive_that_reads_all_its_history_equals_the_cpus(generation, family, compile_for, machine, tmp_path):
    models = save_models(GENERATIONS[generation], tmp_path)
    check_drive(compile_for("--openpilot", *models, "--target=host", f"--target={family}"), family, tmp_path, machine)


@pytest.mark.skipif(not USES_REAL_GPU, reason="110 steps of a stand-in need a real GPU")
@families
@pytest.mark.parametrize("generation", PIPELINES)
def test_drive_of_a_standin_equals_the_cpus(generation, family, standin, compile_for, machine, tmp_path):
    models = [standin(name, WIDTH) for name in PIPELINES[generation]]
    check_drive(compile_for("--openpilot", *models, "--target=host", f"--target={family}"), family, tmp_path, machine)


@needs_sanitizer
@precisions
@pytest.mark.parametrize("generation", ["G4", "DM"])
def test_cuda_is_clean_under_compute_sanitizer(generation, precision, standin, compile_for, tmp_path):
    artifact = compile_for("--openpilot", standin(*PIPELINES[generation], WIDTH), f"--target=cuda={precision}")
    check_under_sanitizer(artifact, tmp_path)


def check_under_sanitizer(artifact, folder, tools=("memcheck", "initcheck", "synccheck", "racecheck"), flags=()):
    for tool in tools:
        sanitizer = ("compute-sanitizer", "--error-exitcode=9", f"--tool={tool}", *flags, PROGRAM)
        assert "SUMMARY: 0 " in run_tool(*sanitizer, *replay_command(artifact, folder, 2), "--device=cuda").stdout


@needs_sanitizer
@precisions
def test_a_drive_longer_than_the_big_models_history(precision, compile_for, tmp_path):
    """OpenCL's plain float32 kernels stand in for the CPU, which takes a second a step."""
    run_tool(sys.executable, ROOT / "tools" / "make_big_standin.py", tmp_path, "big_driving_stateful")
    model = tmp_path / "big_driving_stateful.onnx"
    artifact = compile_for("--openpilot", model, f"--target=cuda={precision}", "--target=opencl")

    def drive(*where):
        camber(*replay_command(artifact, tmp_path, 140), *where)
        with np.load(tmp_path / "out.npz") as results:
            return dict(results)

    actual, expected = drive("--device=cuda"), drive(*FORMS["opencl"]["buffers"])
    assert_matches(drive("--device=cuda"), actual, tolerance=0)
    for name in ("plan", "lane_lines", "lead", "pose"):
        assert error_of(actual[name], expected[name], precision) <= (1e-2 if precision == "fast" else 1e-4), name
    check_under_sanitizer(artifact, tmp_path, ("memcheck", "initcheck", "synccheck"))


@needs_sanitizer
@precisions
def test_the_big_model_has_no_race(precision, compile_for, tmp_path):
    """Each kernel has a process of its own, since racecheck runs out of memory on a whole step."""
    run_tool(sys.executable, ROOT / "tools" / "make_big_standin.py", tmp_path, "big_driving_stateful")
    artifact = compile_for("--openpilot", tmp_path / "big_driving_stateful.onnx", f"--target=cuda={precision}")
    kernels = {name.decode() for name in re.findall(rb"\.entry (\w+_kernel_\w+)", artifact.read_bytes())}
    assert len(kernels) > 20

    def check_kernel(name):
        (folder := tmp_path / name).mkdir()
        check_under_sanitizer(artifact, folder, ["racecheck"], [f"--kernel-name=kne={name}"])

    with ThreadPoolExecutor(3) as pool:
        list(pool.map(check_kernel, kernels))


@pytest.mark.skipif(USES_REAL_GPU, reason="only the emulator refuses shared memory that was not asked for by name")
def test_small_launches_may_ask_for_half_a_multiprocessor(compile_for, tmp_path):
    model = save_model(
        make_model([make_node("Neg", ["x"], ["y"])], {"x": (np.float32, (4,))}, ["y"]), tmp_path / "neg.onnx"
    )
    np.savez(tmp_path / "in.npz", x=np.float32([1, 2, 3, 4]))
    files = ("--inputs", tmp_path / "in.npz", "--outputs", tmp_path / "out.npz")
    camber("run", compile_for(model, "--target=cuda"), *files, env=emulator_environment(shared=100 << 10))
    assert np.load(tmp_path / "out.npz")["y"].tolist() == [-1, -2, -3, -4]


def test_an_owners_report_checks_both_opencl_forms(standin):
    report = run_module("camber.report", standin("driving_policy", WIDTH), "--runs=2").stdout
    assert all(part in report for part in ("--opencl-form=images", "20 of 20 warps", "Every check passed"))


@pytest.mark.slow
@pytest.mark.skipif(USES_REAL_GPU, reason="Oclgrind is a device of its own")
@pytest.mark.parametrize("form", FORMS["opencl"])
@precisions
def test_a_small_driving_model_is_clean_under_oclgrind(form, precision, compile_for, tmp_path):
    artifact = compile_for("--openpilot", *save_models(GENERATIONS["G4"], tmp_path), f"--target=opencl={precision}")
    checker = ("oclgrind", "--data-races", "--check-api", "--log", tmp_path / "faults.txt", PROGRAM)
    assert "Oclgrind" in run_tool(*checker, "devices").stdout
    run_tool(*checker, *replay_command(artifact, tmp_path, 1), *FORMS["opencl"][form])
    assert (tmp_path / "faults.txt").read_text() == ""


def test_opencl_is_tuned_once_and_retargeted(tmp_path):
    env, weights = {"CAMBER_CACHE_DIR": str(tmp_path)}, {"w": np.arange(64 * 48, dtype="f4").reshape(64, 48) / 3000}
    model = make_model([make_node("MatMul", ["x", "w"], ["y"])], {"x": (np.float32, (40, 64))}, ["y"], weights)
    model, first, second = save_model(model, tmp_path / "m.onnx"), tmp_path / "a.camber", tmp_path / "b.camber"
    camber("compile", model, "-o", first, "--target=opencl", "--tune", "--retargetable", env=env)
    records = {path: path.stat().st_mtime_ns for path in (tmp_path / "tuning").iterdir()}
    camber("retarget", first, "-o", second, "--target=opencl", "--tune", env=env)
    assert (len(records), records) == (1, {path: path.stat().st_mtime_ns for path in records})
    assert first.read_bytes() == second.read_bytes()
    camber("verify", first, "--device=opencl", "--onnx", model, env=env)
