"""Which NVRTC compiles. The fakes know no architecture, so the one that was taken names itself in its refusal."""

import os
from pathlib import Path

import numpy as np
import pytest
from gpu import emulator_environment
from helpers import camber, make_model, run_tool, save_model
from onnx import helper

KNOWN_LIBRARIES = run_tool("/sbin/ldconfig", "-p").stdout

pytestmark = pytest.mark.skipif("libnvrtc.so.12" in KNOWN_LIBRARIES, reason="a real NVRTC 12 would hide the fake")


def fake_toolkit(folder, major, inside="lib64"):
    (libraries := folder / inside).mkdir(parents=True)
    builtins, nvrtc = f"libnvrtc-builtins.so.{major}.77", libraries / f"libnvrtc.so.{major}"
    run_tool("cc", "-shared", "-x", "c", os.devnull, f"-Wl,-soname,{builtins}", "-o", libraries / builtins)
    run_tool("cc", "-shared", "-fPIC", f"-DMAJOR={major}", Path(__file__).with_name("fake_nvrtc.c"), "-o", nvrtc)
    return nvrtc


@pytest.fixture
def compile_for(tmp_path):
    model = make_model([helper.make_node("Neg", ["x"], ["y"])], {"x": (np.float32, [2])}, ["y"])
    source = save_model(model, tmp_path / "m.onnx")
    return lambda chip, env: camber(
        "compile", source, "-o", tmp_path / "m", f"--target=cuda:sm_{chip}", env=env, status=3
    )


@pytest.mark.parametrize(
    ("chip", "gpus", "driver", "major"),
    [
        (90, "", 13000, 13),
        (90, "90", 13000, 13),
        (90, "90", 12080, 12),
        (75, "90", 12080, 12),
        (110, "90", 12080, 13),
        (87, "", 13000, 12),
        (87, "90", 13000, 12),
        (87, "87", 12060, 12),
        (87, "87", 13020, 13),
    ],
)
def test_it_is_one_that_the_driver_can_load(compile_for, tmp_path, chip, gpus, driver, major):
    """Release 13 is on the library path, and 12 only in the toolkit's folder."""
    env = emulator_environment(gpus=gpus, driver=driver) | {"CUDA_HOME": str(tmp_path / "12")}
    env["LD_LIBRARY_PATH"] = f"{fake_toolkit(tmp_path / '13', 13).parent}:{env['LD_LIBRARY_PATH']}"
    fake_toolkit(tmp_path / "12", 12)
    assert f"NVRTC {major}.77 cannot compile" in compile_for(chip, env).stderr


def test_one_that_is_named_by_its_path_finds_its_builtins(compile_for, tmp_path):
    (link := tmp_path / "libnvrtc.so").symlink_to(nvrtc := fake_toolkit(tmp_path / "13", 13))
    for path in (nvrtc, link):
        assert "NVRTC 13.77 cannot compile" in compile_for(87, {"CAMBER_NVRTC": str(path)}).stderr


@pytest.mark.parametrize(("major", "package"), [(12, "cuda_nvrtc"), (13, "cu13")])
def test_it_may_come_from_nvidias_package(compile_for, tmp_path, major, package):
    fake_toolkit(tmp_path / "site", major, f"nvidia/{package}/lib")
    env = {"CAMBER_PACKAGE_PATH": f"/nowhere:{tmp_path / 'site'}", "CUDA_HOME": str(tmp_path), "LD_LIBRARY_PATH": ""}
    if major == 13 and "libnvrtc.so.13" in KNOWN_LIBRARIES:
        pytest.skip("a real NVRTC 13 hides the fake")
    assert f"NVRTC {major}.77 cannot compile" in compile_for(87 if major == 12 else 90, env).stderr


@pytest.mark.parametrize(("chip", "cause"), [(87, "JetPack 6's driver"), (90, "this machine's driver")])
def test_one_that_is_too_new_is_refused(compile_for, tmp_path, chip, cause):
    env = emulator_environment(gpus=90, driver=12080) | {"CUDA_HOME": str(tmp_path)}
    assert f"needs NVRTC 12, since {cause}" in compile_for(chip, env).stderr
