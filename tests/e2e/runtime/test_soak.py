"""A short run of `make soak`, and that its checks can fail."""

import random
import sys

import pytest
from helpers import PACKAGE_ON_PATH, ROOT, run_tool

import camber

SOAK = ROOT / "tests" / "soak"

# Python runs this in each of the soak's processes.
FAULTY_STEP = """
import ctypes, mmap, os, signal, threading, camber
sound, kept = camber.Driving.step, [0]
def step(self, **arguments):
    try:
        result = sound(self, **arguments)
        kept[:1] = [arguments["frame_id"]]
        return result
    except camber.NonFiniteError:
        {}
        raise
camber.Driving.step = step
"""


def soak(*arguments, env=None, **options):
    return run_tool(sys.executable, SOAK / "soak.py", *arguments, env=PACKAGE_ON_PATH | (env or {}), **options).stdout


@pytest.fixture(scope="module")
def artifact(tmp_path_factory):
    path = tmp_path_factory.mktemp("soak") / "driving.camber"
    run_tool(sys.executable, SOAK / "models.py", path, "--model=G5", env=PACKAGE_ON_PATH)
    return path


def test_a_short_drive_needs_no_compiler(artifact):
    said = soak("drive", "--steps=200", "--artifact", artifact, env={"CAMBER_CLANG": "/nowhere/clang"})
    assert "200 steps on cpu" in said
    assert said.endswith("The soak passed: drive\n")


def test_a_few_loads():
    said = soak("loads", "--loads=24", "--distinct=3")
    assert "24 loads of 3 artifacts" in said
    assert said.endswith("The soak passed: loads\n")


@pytest.mark.slow
@pytest.mark.skipif(not (ROOT / "build-threads" / "camber").exists(), reason="`make soak` has not built the program")
def test_races():
    assert soak("races", "--model=G5").endswith("The soak passed: races\n")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("fault", "complaint"),
    [
        ("sound(self, arguments['road'], frame_id=kept[0])", "the two drives differ"),
        ("sound(self, arguments['road'], frame_id=0)", "dropped frames, not"),
        ("return {}", "was accepted"),
        ("raise camber.Error('no')", "the wrong status"),
        ("ctypes.CDLL(None).malloc(10_000)", "heap_bytes grew"),
        ("kept.append(mmap.mmap(-1, 4096))", "mappings grew"),
        ("os.dup(0)", "descriptors grew"),
        ("threading.Thread(target=threading.Event().wait, daemon=True).start()", "threads grew"),
        ("signal.alarm(1), signal.pause()", "drive hung"),
        ("os._exit(9)", "ended with status 9"),
    ],
)
def test_a_fault_fails_the_drive(fault, complaint, artifact, tmp_path):
    (tmp_path / "sitecustomize.py").write_text(FAULTY_STEP.format(fault))
    path = {"PYTHONPATH": f"{tmp_path}:{PACKAGE_ON_PATH['PYTHONPATH']}"}
    said = soak("drive", "--steps=300", "--artifact", artifact, env=path, status=1)
    assert complaint in said


@pytest.mark.slow
def test_another_artifacts_code_is_named(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(SOAK)
    from loads import Failure, Loaded, weights_of
    from models import compile_numbered

    compile_numbered(5, 3, weights_of(2), "host", tmp_path / "5.camber")
    with pytest.raises(Failure, match="artifact 2 ran the code of artifact 5"):
        Loaded(2, 3, camber.load(tmp_path / "5.camber")).check(random.Random(0))
