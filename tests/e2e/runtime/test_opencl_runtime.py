"""The OpenCL device: PoCL or, with CAMBER_TEST_GPU=1, the first that OCL_ICD_VENDORS leads to."""

import json
import os
import sys
from pathlib import Path

import numpy as np
import pytest
from gpu import NO_OPENCL, USES_REAL_GPU
from helpers import PACKAGE_ON_PATH, camber, compile_model, make_model, run_tool
from onnx import helper

HERE = Path(__file__).parent


def behind_shim(folder):
    """Variables under which libOpenCL.so.1 is the shim, which gets all else from the true one under another name."""
    loader = folder / "libloader.so"
    run_tool("cc", "-shared", "-x", "c", os.devnull, "-o", loader)
    run_tool(
        "cc", "-shared", "-fPIC", HERE / "opencl_shim.c", "-o", folder / "libOpenCL.so.1", "-Wl,--no-as-needed", loader
    )
    loader.unlink()
    loader.symlink_to(run_tool("cc", "-print-file-name=libOpenCL.so.1").stdout.strip())
    return {"LD_LIBRARY_PATH": os.pathsep.join(filter(None, [str(folder), os.environ.get("LD_LIBRARY_PATH")]))}


@pytest.fixture(scope="module")
def relu(tmp_path_factory):
    model = make_model([helper.make_node("Relu", ["x"], ["y"])], {"x": (np.float32, [4])}, ["y"])
    return compile_model(model, tmp_path_factory.mktemp("relu"), "--target", "opencl")


def test_sessions_warps_and_pipelines(tmp_path):
    env = PACKAGE_ON_PATH | ({} if USES_REAL_GPU else behind_shim(tmp_path))
    cases = HERE / "opencl_runtime_cases.py"
    assert " passed" in run_tool(sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider", cases, env=env).stdout


def test_devices_lists_it_with_both_forms():
    listed = {device["name"]: device["targets"] for device in json.loads(camber("devices", "--json").stdout)}
    assert sorted(listed["opencl:0"]) == ["opencl", "opencl:images"]


def test_tinygrads_names_reach_it(relu):
    for name in ("CL", "QCOM"):
        assert (
            json.loads(camber("bench", relu, "--tinygrad-dev", name, "--runs=1", "--json").stdout)["device"]
            == "opencl:0"
        )


@pytest.mark.parametrize("device", ["auto", "opencl"])
def test_an_absent_driver_is_named(relu, device):
    assert "no OpenCL driver is installed" in camber("bench", relu, "--device", device, env=NO_OPENCL, status=3).stderr


def test_a_broken_loader_is_named(relu, tmp_path):
    for name in ("libOpenCL.so.1", "libOpenCL.so"):
        (tmp_path / name).write_text("no library")
    done = camber("bench", relu, "--device=opencl", env={"LD_LIBRARY_PATH": str(tmp_path)}, status=3)
    assert "the OpenCL loader cannot be opened" in done.stderr
