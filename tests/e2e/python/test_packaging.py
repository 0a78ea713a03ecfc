"""Each way to install the package, with the system's default compiler, into a clean environment."""

import shutil
import sys
import tempfile
import zipfile
from pathlib import Path

import numpy as np
import pytest
from helpers import ROOT, run_tool
from openpilot_models import noise_frames, write_y4m

pytestmark = pytest.mark.slow

STEP = """
import sys, camber, camber.compat, numpy
driving = camber.Driving(sys.argv[1], camber.NV12Layout(64, 32), 100)
numpy.save("plan.npy", driving.step(bytes([7]) * 3072)["plan"])
try:
    camber.compile(sys.argv[2], "never.camber", openpilot=True)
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
    """Each build is in a new temporary folder. With relative paths, they all share ccache's objects."""
    monkeypatch.setenv("CMAKE_CXX_COMPILER_LAUNCHER", "ccache")
    monkeypatch.setenv("CCACHE_BASEDIR", "/")
    monkeypatch.setenv("SKBUILD_BUILD_DIR", "build")
    monkeypatch.delenv("PYTHONPATH", raising=False)


def built(checkout, kind, folder, *flags):
    run_tool(sys.executable, "-m", "build", f"--{kind}", "--outdir", folder / "dist", *flags, checkout)
    return next((folder / "dist").iterdir())


def installed(source, folder):
    """The folder of programs of a new environment."""
    run_tool(sys.executable, "-m", "venv", folder / "environment")
    run_tool(folder / "environment/bin/pip", "install", "--no-cache-dir", source, cwd=folder)
    return folder / "environment/bin"


def step_without_clang(programs, artifact, model, folder):
    """Returns what `compile` then said."""
    return run_tool(programs / "python", "-c", STEP, artifact, model, cwd=folder, env={"PATH": str(programs)}).stdout


@pytest.mark.parametrize("form", ["wheel", "sdist", "git"])
def test_an_installation_compiles_replays_and_steps(checkout, small_pipeline, tmp_path, form):
    source = f"git+{checkout.as_uri()}" if form == "git" else built(checkout, form, tmp_path)
    programs, (model,) = installed(source, tmp_path), small_pipeline("G4")[0]
    run_tool(programs / "camber", "compile", "--openpilot", model, "-o", "m.camber", cwd=tmp_path)
    video = write_y4m(tmp_path / "gray.y4m", [[np.full_like(plane, 7) for plane in noise_frames(1, 64, 32)[0]]])
    replay = ["replay", "m.camber", video, "--focal", 100, "-o", "out.npz"]
    run_tool(programs / "python", "-m", "camber", *replay, cwd=tmp_path)
    assert "apt install clang" in step_without_clang(programs, "m.camber", model, tmp_path)
    np.testing.assert_array_equal(np.load(tmp_path / "plan.npy"), np.load(tmp_path / "out.npz")["plan"])


def test_a_runtime_only_wheel(checkout, small_pipeline, tmp_path):
    wheel = built(checkout, "wheel", tmp_path, "-Ccmake.define.CAMBER_BUILD_COMPILER=OFF", "-Cbuild-dir=bare")
    names = set(zipfile.ZipFile(wheel).namelist())
    assert {"camber/py.typed", "camber/_native.pyi", "camber/bin/camber"} <= names
    assert not any(name.startswith("camber/_compiler.") and name.endswith(".so") for name in names)
    (model,), artifact = small_pipeline("G4")
    assert "only the runtime" in step_without_clang(installed(wheel, tmp_path), artifact, model, tmp_path)
    assert np.load(tmp_path / "plan.npy").shape == (1, 33, 15)
