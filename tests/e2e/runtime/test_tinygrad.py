"""tinygrad's devices: CL on PoCL, and AMD on the emulator in the checkout that CAMBER_TEST_TINYGRAD names."""

import os
import sys
from pathlib import Path

import pytest
from helpers import PACKAGE_ON_PATH, ROOT, run_tool

HERE = Path(__file__).parent
CHECKOUT = os.environ.get("CAMBER_TEST_TINYGRAD")
EMULATED = {"gfx1201": "gfx1200", "gfx1100": "gfx1100"}  # the chip that each of its names makes the emulator report

emulated = pytest.mark.skipif(not CHECKOUT, reason="set CAMBER_TEST_TINYGRAD to a checkout of tinygrad")


def on_emulator(chip):
    path = os.pathsep.join([PACKAGE_ON_PATH["PYTHONPATH"], CHECKOUT])
    return {"PYTHONPATH": path, "DEV": f"MOCKKFD+AMD::{chip}", "CAMBER_TEST_DEVICE": "tinygrad:AMD"}


def run_cases(file, env):
    assert (
        " passed"
        in run_tool(sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider", HERE / file, env=env).stdout
    )


def refusal(device, before=""):
    code = f"import sys, camber\n{before}\ncamber.load('absent.camber', {device!r})"
    return run_tool(sys.executable, "-c", code, env=PACKAGE_ON_PATH, status=1).stderr.splitlines()[-1]


def test_the_runtime_on_cl():
    run_cases("tinygrad_cases.py", PACKAGE_ON_PATH | {"CAMBER_TEST_DEVICE": "tinygrad:CL"})


def test_what_qcom_is_told():
    run_cases("qcom_cases.py", PACKAGE_ON_PATH)


@emulated
@pytest.mark.parametrize("chip", EMULATED)
def test_the_runtime_on_amd(chip):
    run_cases("tinygrad_cases.py", on_emulator(chip))


@emulated
@pytest.mark.slow
@pytest.mark.parametrize("chip", EMULATED)
def test_models_on_amd(chip):
    run_cases("amd_cases.py", on_emulator(chip))


@emulated
@pytest.mark.slow
@pytest.mark.parametrize("chip", EMULATED)
def test_each_kernel_family_on_amd_agrees_with_the_interpreter(chip, tmp_path):
    runner = tmp_path / "runner"
    runner.write_text(f'#!/bin/sh\nexec "{sys.executable}" "{HERE / "amd_runner.py"}" "$@"\n')
    runner.chmod(0o755)
    env = on_emulator(chip) | {"CAMBER_TEST_TARGET": f"amd:{EMULATED[chip]}", "CAMBER_TEST_RUNNER": str(runner)}
    tests = ROOT / "build/tests/unit/compiler/backends/backends_test"
    assert "PASSED  ] 1 test" in run_tool(tests, "--gtest_filter=*/MicroKernelTable.*", env=env).stdout


@pytest.mark.parametrize(
    ("device", "before", "cause"),
    [
        ("tinygrad:METAL", "", "Error: unknown device 'tinygrad:METAL'; tinygrad's are tinygrad:AMD[:N]"),
        ("tinygrad:CL", "sys.modules['tinygrad'] = None", "is not available: tinygrad cannot be imported"),
        ("tinygrad:CL:63", "", "DeviceError: the device 'tinygrad:CL:63' is not available"),
        (
            "tinygrad:CL",
            "import tinygrad.runtime.ops_cl as ops; del ops.cl.CL_DEVICE_IMAGE_SUPPORT",
            "interface may have moved",
        ),
        ("tinygrad:CL", "import tinygrad.device as api; del api.TinyELF", "tried with tinygrad 0.14.0"),
        (
            "tinygrad:CL",
            "import tinygrad.runtime.ops_cl as ops; ops.CLProgram.__call__ = lambda *_, **__: None",
            "a trial kernel gave wrong results",
        ),
    ],
)
def test_a_device_that_cannot_be_had_is_refused_with_the_cause(device, before, cause):
    assert cause in refusal(device, before)
