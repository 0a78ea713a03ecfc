"""Which device `auto` takes and what it says, on machines that the CUDA emulator plays."""

import json
import sys

import numpy as np
import pytest
from gpu import emulator_environment
from helpers import camber, make_model, run_tool, save_model
from onnx import helper

BROKEN_DRIVER = {"fail": "cuInit=803"}


@pytest.fixture(scope="module")
def artifacts(tmp_path_factory):
    folder = tmp_path_factory.mktemp("devices")
    model = make_model([helper.make_node("Relu", ["x"], ["y"])], {"x": (np.float32, [4])}, ["y"])
    onnx = save_model(model, folder / "relu.onnx")
    targets = {"cpu": ["host"], "cuda": ["cuda:sm_90"], "both": ["host", "cuda:sm_90"]}
    for name, each in targets.items():
        camber("compile", onnx, "-o", folder / name, *(f"--target={one}" for one in each), env=emulator_environment())
    return {name: folder / name for name in targets}


def bench(artifact, *flags, status=0, **machine):
    return camber("bench", artifact, "--runs=1", "--json", *flags, status=status, env=emulator_environment(**machine))


@pytest.mark.parametrize(
    ("machine", "device", "reason"),
    [
        ({}, "cuda:0", "it is the first of cuda, opencl, cpu that both this machine and the artifact have"),
        ({"gpus": "75,90"}, "cuda:1", "the device cuda:0 runs cuda:sm_75, which the artifact lacks"),
        ({"gpus": "61"}, "cpu", "the device cuda:0 runs no target of camber's"),
        ({"gpus": ""}, "cpu", "cuda is not available (its driver finds no such device)"),
        ({"driver": 10020}, "cpu", "NVIDIA's driver supports CUDA 10.2"),
        (BROKEN_DRIVER, "cpu", "CUDA_ERROR_SYSTEM_DRIVER_MISMATCH"),
    ],
)
def test_auto_says_which_device_it_took_and_why(artifacts, machine, device, reason):
    done = bench(artifacts["both"], **machine)
    assert json.loads(done.stdout)["device"] == device
    assert done.stderr.startswith(f"camber: note: running on {device} (")
    assert reason in done.stderr

    script = "import camber, sys; model = camber.load(sys.argv[1]); print(model.device, model.device_reason)"
    said = run_tool(sys.executable, "-c", script, artifacts["both"], env=emulator_environment(**machine)).stdout
    assert said == f"{device} {done.stderr.partition(' because ')[2]}"


@pytest.mark.parametrize(
    ("name", "flags", "device"),
    [
        ("cpu", [], "cpu"),
        ("cuda", [], "cuda:0"),
        ("both", ["--device=cpu"], "cpu"),
        ("both", ["--tinygrad-dev=NV"], "cuda:0"),
    ],
)
def test_there_is_no_note_without_a_choice(artifacts, name, flags, device):
    done = bench(artifacts[name], *flags)
    assert (json.loads(done.stdout)["device"], done.stderr) == (device, "")


def test_a_command_that_loads_twice_says_it_once(artifacts):
    onnx = artifacts["both"].with_name("relu.onnx")
    done = camber("verify", artifacts["both"], "--onnx", onnx, env=emulator_environment())
    assert done.stderr.count("running on cuda:0") == 1


@pytest.mark.parametrize(("name", "opens_driver"), [("cpu", False), ("both", True)])
def test_a_driver_is_opened_only_for_its_variant(artifacts, name, opens_driver):
    script = "import camber, sys; camber.load(sys.argv[1]); print(open('/proc/self/maps').read())"
    mapped = run_tool(sys.executable, "-c", script, artifacts[name], env=emulator_environment()).stdout
    assert ("libcuda.so" in mapped) == opens_driver


@pytest.mark.parametrize(
    ("name", "device", "machine", "cause"),
    [
        ("both", "cuda", BROKEN_DRIVER, "CUDA_ERROR_SYSTEM_DRIVER_MISMATCH"),
        ("cuda", "auto", BROKEN_DRIVER, "CUDA_ERROR_SYSTEM_DRIVER_MISMATCH"),
        ("both", "cuda:1", {}, "this machine has no such device"),
        ("both", "cuda:0", {"gpus": "75,90"}, "the device cuda:0 runs cuda:sm_75"),
        ("cpu", "cuda", {}, "has no variant"),
        ("both", "opencl", {}, "no OpenCL driver is installed"),
        ("both", "auto", {"fail": "cuMemAlloc=2"}, "CUDA_ERROR_OUT_OF_MEMORY"),
    ],
)
def test_a_failure_gives_its_cause_and_no_other_device(artifacts, name, device, machine, cause):
    assert cause in bench(artifacts[name], "--device", device, status=3, **machine).stderr


def test_devices_lists_what_is_present_and_why_the_rest_is_not():
    done = camber("devices", "--json", env=emulator_environment(gpus="87,75"))
    listed = {device["name"]: device["targets"] for device in json.loads(done.stdout)}
    assert (list(listed), listed["cuda:0"][0]) == (["cuda:0", "cuda:1", "cpu"], "cuda:sm_87")
    assert done.stderr.startswith("camber: note: no opencl device: no OpenCL driver is installed")

    lines = camber("devices", env=emulator_environment(**BROKEN_DRIVER)).stdout.splitlines()
    assert [line.partition(":")[0] for line in lines] == ["cpu", "no cuda device", "no opencl device"]
    assert "CUDA_ERROR_SYSTEM_DRIVER_MISMATCH" in lines[1]


@pytest.mark.parametrize(("gpus", "added"), [("86", ["cuda:sm_86"]), ("61", []), ("", [])])
def test_the_target_auto_adds_the_gpu_that_is_present(artifacts, tmp_path, gpus, added):
    model, machine = artifacts["cpu"].with_name("relu.onnx"), emulator_environment(gpus=gpus)
    assert "auto is " in camber("compile", model, "-o", tmp_path / "m", "--target=auto", env=machine).stderr
    auto, host = (json.loads(camber("inspect", each, "--json").stdout) for each in (tmp_path / "m", artifacts["cpu"]))
    assert sorted(auto["targets"]) == sorted(host["targets"] + added)
