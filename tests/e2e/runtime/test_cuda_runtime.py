"""The CUDA device, on the emulator or, with CAMBER_TEST_GPU=1, on this machine's GPU."""

import json
import sys
from pathlib import Path

import numpy as np
import pytest
from gpu import USES_REAL_GPU, emulator_environment
from helpers import camber, make_model, run_tool
from onnx import helper

emulated = pytest.mark.skipif(USES_REAL_GPU, reason="it needs the emulator's faults")
X = np.float32([1, 2, 3])
PRELUDE = """
import os, sys, camber
gpu, cpu = (camber.load(sys.argv[1], device, step_timeout=0.5) for device in ("cuda", "cpu"))
def step(model):
    try:
        print(model.run({"x": [1, 2, 3]})["y"].tolist())
    except camber.Error as error:
        print(f"{type(error).__name__}: {error}")
"""


@pytest.fixture(scope="module")
def summing(tmp_path_factory, gpu):
    nodes = [helper.make_node("Add", ["x", "sum"], ["next"]), helper.make_node("Relu", ["next"], ["y"])]
    folder = tmp_path_factory.mktemp("summing")
    (folder / "m.onnx").write_bytes(make_model(nodes, {"x": X, "sum": X}, ["y", "next"]).SerializeToString())
    targets = ["--target", "cuda:sm_80", *([] if USES_REAL_GPU else ["--target", "host"])]
    camber("compile", folder / "m.onnx", "-o", folder / "m.camber", "--state", "sum=next", *targets, env=gpu)
    return folder / "m.camber"


def test_sessions_warps_and_pipelines(gpu):
    cases = Path(__file__).with_name("cuda_runtime_cases.py")
    assert " passed" in run_tool(sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider", cases, env=gpu).stdout


def test_bench_gives_the_devices_time_and_not_the_cpus_limits(summing, gpu):
    command = ("bench", summing, "--device", "cuda", "--runs", 3, "--profile")
    report = json.loads(camber(*command, "--json", env=gpu).stdout)
    assert (report["device"], "limits" in report) == ("cuda:0", False)
    assert report["device_ms"] > 0
    assert all(launch["median_us"] > 0 and "share_of_limit" not in launch for launch in report["profile"])
    assert "limit" not in camber(*command, env=gpu).stdout


@emulated
@pytest.mark.parametrize(
    ("chip", "driver", "refusal"),
    [
        (86, 13000, None),
        (90, 13990, None),
        (90, 13000, "needs a driver for CUDA 13.99 on this GPU, but NVIDIA's driver here supports CUDA 13.0"),
        (80, 12080, "needs a driver for CUDA 13.0 on this GPU, but NVIDIA's driver here supports CUDA 12.8"),
        (80, 11020, "supports CUDA 11.2, but camber needs 11.4"),
        (75, 13990, "cuda:0 runs cuda:sm_75"),
    ],
)
def test_cubins_need_the_major_release_and_ptx_the_minor(summing, chip, driver, refusal):
    machine = emulator_environment(gpus=chip, driver=driver)
    done = camber("bench", summing, "--device", "cuda", "--runs", 1, env=machine, status=3 if refusal else 0)
    assert (refusal or "cuda:sm_80") in done.stderr + done.stdout
    chosen = json.loads(camber("bench", summing, "--runs", 1, "--json", env=machine).stdout)["device"]
    assert chosen == ("cpu" if refusal else "cuda:0")


@emulated
def test_the_cpu_works_on_after_a_kernel_has_failed(summing):
    script = PRELUDE + "for model in (gpu, cpu, gpu, cpu, gpu, cpu): step(model)\ndel gpu, model; step(cpu)"
    lines = run_tool(sys.executable, "-c", script, summing, env=emulator_environment(fail="execution=700@2")).stdout
    first, one, failed, two, still_failed, three, four = lines.splitlines()
    assert [first, one, two, three, four] == [str((steps * X).tolist()) for steps in (1, 1, 2, 3, 4)]
    for line in (failed, still_failed):
        assert line.startswith("DeviceError: ")
        assert "CUDA_ERROR_ILLEGAL_ADDRESS (700)" in line


@emulated
def test_a_hung_gpu_blocks_nothing(summing):
    script = PRELUDE + "step(gpu); gpu.reset(); step(gpu); del gpu; step(cpu)"
    hung = emulator_environment(stall="execution=3600")
    *late, spare = run_tool(sys.executable, "-c", script, summing, env=hung, timeout=300).stdout.splitlines()
    assert late == ["DeadlineError: the step took longer than its step_timeout, 0.5 s, so it was discarded"] * 2
    assert spare == str(X.tolist())
