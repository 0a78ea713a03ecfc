"""Fixtures for the tests of the program. Plain functions are in helpers.py."""

import functools
import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from cameras import cabin_model
from gpu import gpu  # noqa: F401
from helpers import ROOT, camber, run_tool, save_model
from openpilot_models import GENERATIONS, compile_openpilot, save_models


@pytest.fixture(scope="session", autouse=True)
def private_cache(tmp_path_factory):
    """One kernel cache for the whole run, apart from the user's."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("CAMBER_CACHE_DIR", str(tmp_path_factory.mktemp("cache")))
        patch.setenv("POCL_CACHE_DIR", os.environ.get("POCL_CACHE_DIR") or str(tmp_path_factory.mktemp("pocl")))
        patch.setenv("POCL_WORK_GROUP_SPECIALIZATION", "0")  # or it compiles each kernel a second time, at its launch
        yield


@pytest.fixture(scope="session", autouse=True)
def interruptible():
    """A shell's background job ignores Ctrl-C, and so would every program that a test starts and interrupts."""
    signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(scope="session")
def data():
    """The folder of real models and footage. Skips the test where there is none."""
    folder = Path(os.environ.get("CAMBER_TEST_DATA", ROOT.parent / "shared" / "data"))
    if not folder.is_dir():
        pytest.skip(f"no test data in {folder}; set CAMBER_TEST_DATA")
    return folder


@pytest.fixture(scope="session")
def standin(tmp_path_factory):
    """standin(name) is the path of a float16 stand-in; with_suffix(".fp32.onnx") gives its float32 twin."""

    @functools.cache
    def make(name, width=0.25, spell_gelu=False):
        folder = tmp_path_factory.mktemp("standin")
        flags = ["--width", str(width), *(["--spell-gelu"] if spell_gelu else [])]
        subprocess.run([sys.executable, ROOT / "tools" / "make_standins.py", folder, name, *flags], check=True)
        return folder / f"{name}.onnx"

    return make


@pytest.fixture
def refusal(tmp_path):
    """refusal(model or bytes, flags...) is what `camber compile` says as it fails."""

    def compile_and_fail(model, *flags):
        path, artifact = tmp_path / "m.onnx", tmp_path / "m.camber"
        path.write_bytes(model if isinstance(model, bytes) else model.SerializeToString())
        artifact.write_bytes(b"earlier")
        before = set(tmp_path.iterdir())
        done = camber("compile", path, "-o", artifact, *flags, status=2)
        assert (done.stdout, artifact.read_bytes(), set(tmp_path.iterdir())) == ("", b"earlier", before)
        return done.stderr

    return compile_and_fail


@pytest.fixture(scope="session")
def small_pipeline(tmp_path_factory):
    """small_pipeline(name) is the ONNX files and the artifact of a small model: a generation, or "cabin"."""

    @functools.cache
    def make(name):
        folder = tmp_path_factory.mktemp(name)
        if name == "cabin":
            paths = [save_model(cabin_model(), folder / "cabin.onnx")]
        else:
            paths = save_models(GENERATIONS[name], folder)
        return paths, compile_openpilot(paths, folder)

    return make


@pytest.fixture(scope="session")
def killer(tmp_path_factory):
    """A library to preload, which ends a process before its DIE_AT'th change to a folder."""
    library = tmp_path_factory.mktemp("killer") / "die_at_change.so"
    run_tool("gcc", "-D_GNU_SOURCE", "-shared", "-fPIC", Path(__file__).with_name("die_at_change.c"), "-o", library)
    return library
