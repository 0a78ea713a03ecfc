"""libcamber_runtime as it is installed, used from the separate project in tests/downstream."""

import re
import shlex
import sys

import numpy as np
import openpilot_reference as reference
import pytest
from helpers import ROOT, assert_matches, compile_model, install, run_tool
from sized_models import filter_model

import camber

PROJECT = ROOT / "tests" / "downstream"


def library_in(prefix):
    return next(prefix.rglob("libcamber_runtime.so"))


@pytest.fixture(scope="module")
def artifacts(small_pipeline):
    return small_pipeline("G4")[1], small_pipeline("cabin")[1]


@pytest.fixture(scope="module")
def expected(artifacts):
    """What the programs compute, by way of Python."""
    layout, calib = camber.NV12Layout(64, 32, 80), (0.01, 0.02, -0.03)
    pixels = np.uint8(np.arange(80 * 48) ** 2 % 251)
    driving = camber.Driving(artifacts[0], layout, 100, settings={"long_smooth": 0.1})
    *_, road = (driving.step(pixels, None, calib, desire, True, 20) for desire in range(6))
    cabin = camber.DriverMonitor(artifacts[1], layout, 30).step(pixels, calib)
    arrays = {
        **camber.load(artifacts[1]).run({"input_img": np.zeros((1, 1440 * 960), np.uint8), "calib": [calib]}),
        "view": camber.warp(
            pixels, layout, reference.warp_matrix(np.empty((32, 64)), 100, reference.NARROW_VIEW, calib)
        ),
        "picture": camber.warp(
            pixels, layout, None, (8, 8), "bgr", fit="letterbox", mean=(5, 0, 0), color_matrix="bt709"
        ),
        "plan": road["plan"],
        "desired_acceleration": road["desired_acceleration"],
        "face_descs_lhd_std": cabin["face_descs_lhd_std"],
    }
    return {name: np.float32(array).ravel() for name, array in arrays.items()}


def printed_by(program, artifacts):
    lines = (line.split() for line in run_tool(program, *artifacts).stdout.splitlines())
    return {name: np.float32(numbers) for name, *numbers in lines}


def build_with_pkg_config(prefix, folder):
    library = library_in(prefix)
    flags = run_tool(
        "pkg-config", "--cflags", "--libs", "camber", env={"PKG_CONFIG_PATH": f"{library.parent}/pkgconfig"}
    )
    run_tool(
        "cc", PROJECT / "in_c.c", *shlex.split(flags.stdout), f"-Wl,-rpath,{library.parent}", "-o", folder / "in_c"
    )
    return folder / "in_c"


def check_library(library):
    assert library.stat().st_size < 1_500_000
    needed = set(re.findall(r"NEEDED.*\[(\S+?)\.so", run_tool("readelf", "--dynamic", library).stdout))
    assert {name for name in needed if not name.startswith("ld-linux")} <= {"libc", "libm", "libstdc++", "libgcc_s"}
    exported = run_tool("nm", "--dynamic", "--defined-only", "--just-symbols", library).stdout.split()
    declared = re.findall(r"^CAMBER_API .*?(\w+)\(", (ROOT / "include/camber/camber.h").read_text(), re.MULTILINE)
    assert sorted(exported) == sorted(declared)


def test_the_library_is_small_and_exports_only_the_header(prefix):
    check_library(library_in(prefix))


def test_loading_the_library_starts_no_thread(prefix):
    script = "import ctypes, os, sys; ctypes.CDLL(sys.argv[1]); print(len(os.listdir('/proc/self/task')))"
    assert run_tool(sys.executable, "-c", script, library_in(prefix)).stdout == "1\n"


def test_a_cmake_project_in_c_and_cpp(prefix, artifacts, expected, tmp_path):
    run_tool("cmake", "-G", "Ninja", "-S", PROJECT, "-B", tmp_path, f"-DCMAKE_PREFIX_PATH={prefix}")
    run_tool("cmake", "--build", tmp_path)
    assert_matches(printed_by(tmp_path / "in_c", artifacts), expected, 0)
    in_cpp = {name: expected[name] for name in ("outputs", "view", "face_descs_lhd_std")}
    assert_matches(printed_by(tmp_path / "in_cpp", artifacts), in_cpp, 0)
    run_tool(tmp_path / "any_frame", *artifacts)
    run_tool(tmp_path / "sized", compile_model(filter_model(), tmp_path, "--shape", "a=0..8x3", "--shape", "b=0..8x3"))


def test_pkg_config(prefix, artifacts, expected, tmp_path):
    assert_matches(printed_by(build_with_pkg_config(prefix, tmp_path), artifacts), expected, 0)


@pytest.mark.slow
def test_the_runtime_builds_alone_with_gcc(artifacts, expected, tmp_path):
    build, tools = tmp_path / "build", {"CXX": "g++", "CMAKE_CXX_COMPILER_LAUNCHER": "ccache"}
    run_tool("cmake", "--preset", "runtime", "-B", build, "-DCAMBER_WARNINGS_AS_ERRORS=ON", cwd=ROOT, env=tools)
    assert not re.search("openssl|protozero|zlib|cli11|nlohmann", (build / "CMakeCache.txt").read_text().lower())
    run_tool("cmake", "--build", build)
    prefix = install(build, tmp_path)
    check_library(library_in(prefix))
    assert_matches(printed_by(build_with_pkg_config(prefix, tmp_path), artifacts), expected, 1e-6)
