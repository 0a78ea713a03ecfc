"""The CUDA emulator runs sound kernels, and objects to what a GPU would punish."""

import signal
import sys

import emulator_cases
import numpy as np
import pytest
from emulator_cases import RAMP
from gpu import emulator_environment
from helpers import run_tool


def case(*arguments, status=0, **settings):
    environment = emulator_environment(**settings) | {"OPENBLAS_NUM_THREADS": "1"}
    return run_tool(sys.executable, emulator_cases.__file__, *arguments, status=status, env=environment, timeout=120)


def numbers(done):
    return np.array(done.stdout.strip("[]\n").split(","), np.float32)


@pytest.fixture(scope="module")
def cubin(tmp_path_factory):
    case("compile_to", path := tmp_path_factory.mktemp("emulator") / "cases.cubin")
    return path


@pytest.fixture(scope="module")
def ptx(cubin):
    case("compile_to", path := cubin.with_suffix(".ptx"), "PTX")
    return path


def test_threads_meet_at_a_barrier(cubin):
    np.testing.assert_array_equal(numbers(case("launch", cubin, "reverse")), RAMP[::-1])


def test_tiles_are_multiplied_in_the_layout_of_mma(cubin):
    assert float(case("multiply", cubin).stdout) == 0


def test_ptx_runs_on_a_later_gpu_with_its_mathematics(ptx):
    expected = (np.exp(-RAMP) * 3 + np.sqrt(RAMP)).astype(np.float16)
    np.testing.assert_array_equal(numbers(case("launch", ptx, "mathematics", gpus=120)), expected)


def test_a_missing_barrier_gives_nan(cubin):
    assert np.isnan(numbers(case("launch", cubin, "no_barrier"))).sum() == 128


def test_nodes_keep_their_order_only_along_edges(cubin):
    assert int(case("chain", cubin, "edge").stdout) == 20
    assert 0 < int(case("chain", cubin, "none").stdout) < 20


@pytest.mark.parametrize(
    ("kernel", "error", "reason"),
    [
        ("hasty", "LAUNCH_FAILED", "without await_earlier_kernels"),
        ("partial_barrier", "LAUNCH_FAILED", "but thread 200 has ended"),
        ("two_barriers", "LAUNCH_FAILED", "but thread 32 is at the barrier on line"),
        ("partial_warp", "LAUNCH_FAILED", "but thread 5 has ended"),
        ("past_shared", "ILLEGAL_ADDRESS", "thread 255 went out of bounds"),
        ("before_shared", "ILLEGAL_ADDRESS", "wrote outside its shared memory"),
        ("past_memory", "ILLEGAL_ADDRESS", "thread 255 went out of bounds"),
        ("before_memory", "ILLEGAL_ADDRESS", "wrote just outside an allocation"),
        ("misaligned", "MISALIGNED_ADDRESS", "made a misaligned access"),
    ],
)
def test_a_faulty_kernel_is_named_with_its_fault(cubin, kernel, error, reason):
    said = case("launch", cubin, kernel, status=1).stderr
    assert said.startswith(f"CUDA emulator: {kernel}")
    assert reason in said
    assert f"CUDA_ERROR_{error}" in said


def test_host_and_device_cannot_reach_each_others_memory(cubin):
    assert "argument 0 is neither" in case("pass_host_memory", cubin, status=1).stderr
    case("read_device_memory", status=-signal.SIGSEGV)


@pytest.mark.parametrize(
    ("form", "settings", "error"),
    [
        ("cubin", {"gpus": ""}, "cuInit: CUDA_ERROR_NO_DEVICE"),
        ("cubin", {"gpus": 120}, "cuModuleLoadData: CUDA_ERROR_NO_BINARY_FOR_GPU"),
        ("ptx", {"driver": 13000}, "cuModuleLoadData: CUDA_ERROR_UNSUPPORTED_PTX_VERSION"),
        ("cubin", {"fail": "cuMemAlloc=2@2"}, "cuMemAlloc_v2: CUDA_ERROR_OUT_OF_MEMORY"),
        ("cubin", {"fail": "execution=214", "stall": "execution=0.1"}, "CUDA_ERROR_ECC_UNCORRECTABLE"),
    ],
)
def test_settings_choose_the_machine_and_its_faults(request, form, settings, error):
    assert error in case("launch", request.getfixturevalue(form), "copy", status=1, **settings).stderr
