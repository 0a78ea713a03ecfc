"""Each way to install the package, into a clean environment that has no compiler and no ffmpeg on its path."""

import json
import platform
import shutil
import sys
import tempfile
import zipfile
from pathlib import Path

import numpy as np
import pytest
from helpers import ROOT, run_tool
from installations import WITH_TOOLS, ZIG, built_wheels, conda_prefix, needs_portable_tools
from openpilot_models import noise_frames, write_y4m

pytestmark = [pytest.mark.slow, needs_portable_tools]

PYTHONS = {"oldest": "python=3.10", "newest": "python"}

STEP = """
import sys, camber, camber.compat, numpy
driving = camber.Driving(sys.argv[1], camber.NV12Layout(64, 32), 100)
numpy.save("plan.npy", driving.step(bytes([7]) * 3072)["plan"])
try:
    camber.compile(sys.argv[2], "again.camber", openpilot=True)
except camber.Error as error:
    print(error)
"""


@pytest.fixture(scope="module")
def checkout():
    """A repository that holds the working tree, committed or not. It lies as deep as pip's own copies, for ccache."""
    folder = Path(tempfile.mkdtemp(prefix="camber-checkout-"))
    names = run_tool("git", "ls-files", "-z", "--cached", "--others", "--exclude-standard", cwd=ROOT).stdout
    for name in names.split("\0"):
        if (ROOT / name).is_file():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, folder / name)
    git = ["git", "-c", "user.name=test", "-c", "user.email=test@example.com", "-c", "commit.gpgsign=false"]
    for command in (["init"], ["add", "."], ["commit", "-m", "test"]):
        run_tool(*git, *command, cwd=folder)
    yield folder
    shutil.rmtree(folder)


@pytest.fixture(autouse=True)
def shared_objects(monkeypatch):
    """Each build is in a new temporary folder. With relative paths and one zig, they all share ccache's objects."""
    monkeypatch.setenv("CMAKE_CXX_COMPILER_LAUNCHER", "ccache")
    monkeypatch.setenv("CCACHE_BASEDIR", "/")
    monkeypatch.setenv("CCACHE_COMPILERCHECK", "%compiler% -dumpversion")
    monkeypatch.setenv("CAMBER_BUILD_ZIG", str(ZIG))
    monkeypatch.setenv("SKBUILD_BUILD_DIR", "build")
    monkeypatch.setenv("CMAKE_ARGS", "-DCAMBER_QUICK=ON")
    monkeypatch.delenv("PYTHONPATH", raising=False)


def built(checkout, kind, folder, *flags):
    run_tool(sys.executable, "-m", "build", f"--{kind}", "--outdir", folder / "dist", *flags, checkout)
    return next((folder / "dist").iterdir())


class Environment:
    def __init__(self, python, folder, *requirement):
        self.folder, self.programs = folder, folder / "environment" / "bin"
        run_tool(python, "-m", "venv", self.programs.parent)
        run_tool(self.programs / "pip", "install", "--no-compile", *requirement, cwd=folder)

    def run(self, program, *arguments, **options):
        bare = [shutil.which("env"), "-i", f"HOME={self.folder}", f"PATH={self.programs}"]
        return run_tool(*bare, self.programs / program, *arguments, cwd=self.folder, **options)


def python_of(age):
    return conda_prefix(age, PYTHONS[age]) / "bin" / "python"


def wheel_for(age):
    return built_wheels(f"*-{'cp310' if age == 'oldest' else 'abi3'}-*_{platform.machine()}")[-1]


def check_compiles_replays_and_steps(environment, model):
    folder = environment.folder
    environment.run("camber", "compile", "--openpilot", model, "-o", "m.camber")
    video = write_y4m(folder / "gray.y4m", [[np.full_like(plane, 7) for plane in noise_frames(1, 64, 32)[0]]])
    environment.run("python", "-m", "camber", "replay", "m.camber", video, "--focal", 100, "-o", "out.npz")
    assert environment.run("python", "-c", STEP, "m.camber", model).stdout == ""
    assert (folder / "again.camber").read_bytes() == (folder / "m.camber").read_bytes()
    np.testing.assert_array_equal(np.load(folder / "plan.npy"), np.load(folder / "out.npz")["plan"])


def test_every_wheel_keeps_the_promise_of_its_tag():
    for wheel in built_wheels("*"):
        shown = run_tool(sys.executable, "-m", "auditwheel", "show", "--json", wheel, env=WITH_TOOLS)
        verdict = json.loads(shown.stdout)
        assert verdict["external_libs"] == {}
        assert int(verdict["overall_tag"].split("_")[2]) <= 28
        assert {"camber/licenses/openssl.txt", "camber/licenses/nanobind.txt"} <= {*zipfile.ZipFile(wheel).namelist()}


@pytest.mark.parametrize("age", PYTHONS)
def test_a_wheel_needs_nothing_else(age, small_pipeline, tmp_path):
    environment = Environment(python_of(age), tmp_path, wheel_for(age))
    assert "apt install ffmpeg" in environment.run("camber", "demo", "--frames", 20).stderr
    assert (tmp_path / "camber-demo" / "overlay.png").read_bytes().startswith(b"\x89PNG")
    check_compiles_replays_and_steps(environment, *small_pipeline("G4")[0])
    environment.run("python", "-c", "import camber.onnxruntime, camber.report, camber.routes, camber.tank")


def test_the_cuda_extra_brings_nvrtc(small_pipeline, tmp_path):
    """For a Jetson, which needs release 12 whatever this machine has."""
    environment = Environment(python_of("newest"), tmp_path, f"{wheel_for('newest')}[cuda]")
    environment.run("camber", "compile", *small_pipeline("cabin")[0], "--target=cuda:sm_87", "-o", "m.camber")
    assert "NVRTC 12." in environment.run("camber", "inspect", "m.camber").stdout


@pytest.mark.parametrize(("form", "age"), [("git", "oldest"), ("git", "newest"), ("sdist", "newest")])
def test_pip_builds_it_in_one_command(checkout, small_pipeline, tmp_path, form, age):
    source = f"git+{checkout.as_uri()}" if form == "git" else built(checkout, form, tmp_path)
    check_compiles_replays_and_steps(Environment(python_of(age), tmp_path, source), *small_pipeline("G4")[0])


def test_a_runtime_only_wheel(checkout, small_pipeline, tmp_path):
    """With the system's own compiler and libraries, as on a distribution that has no apt."""
    settings = ["cmake.define.CAMBER_BUILD_COMPILER=OFF", "cmake.define.CAMBER_SYSTEM_LIBRARIES=ON", "build-dir=bare"]
    wheel = built(checkout, "wheel", tmp_path, *(f"-C{setting}" for setting in settings))
    names = set(zipfile.ZipFile(wheel).namelist())
    assert {"camber/py.typed", "camber/_native.pyi", "camber/bin/camber"} <= names
    assert not any(name.startswith("camber/_compiler.") and name.endswith(".so") for name in names)
    (model,), artifact = small_pipeline("G4")
    environment = Environment(sys.executable, tmp_path, "--no-deps", wheel, "numpy")
    assert "only the runtime" in environment.run("python", "-c", STEP, artifact, model).stdout
    assert np.load(tmp_path / "plan.npy").shape == (1, 33, 15)
