"""The GPU that tests run on: the emulator in tests/emulator, or with CAMBER_TEST_GPU=1 the machine's own."""

import os

import pytest
from helpers import PACKAGE_ON_PATH, ROOT

EMULATOR = ROOT / "build" / "tests" / "emulator"
USES_REAL_GPU = os.environ.get("CAMBER_TEST_GPU") == "1"
NO_OPENCL = {"OCL_ICD_VENDORS": str(ROOT / "cmake"), "OCL_ICD_FILENAMES": ""}  # a folder that names no driver


def emulator_environment(**settings):
    """Variables for a subprocess. gpus="75,90" sets CAMBER_EMULATOR_GPUS; so for driver, seed, fail and stall."""
    assert (EMULATOR / "libcuda.so.1").exists(), "build the target cuda_emulator first"
    libraries = os.pathsep.join(filter(None, [str(EMULATOR), os.environ.get("LD_LIBRARY_PATH")]))
    chosen = {f"CAMBER_EMULATOR_{name.upper()}": str(value) for name, value in settings.items()}
    return PACKAGE_ON_PATH | NO_OPENCL | {"LD_LIBRARY_PATH": libraries} | chosen


@pytest.fixture(scope="session")
def gpu():
    """The `env` under which a subprocess finds a CUDA driver and NVRTC."""
    return PACKAGE_ON_PATH if USES_REAL_GPU else emulator_environment()
