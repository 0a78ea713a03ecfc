"""Kernels that camber loads itself: what profilers, debuggers, hardened services and a Mac need of them."""

import ctypes
import re
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from helpers import PACKAGE_ON_PATH, PROGRAM, ROOT, camber, compile_model, make_model, run_tool
from onnx.helper import make_node

X = np.random.default_rng(0).standard_normal((1, 8, 30, 30), np.float32)


def convolutions():
    """With enough pointers alive at once to fill the registers."""
    weights = {"a": np.ones((24, 8, 3, 3), np.float32), "b": np.ones((24, 1, 5, 5), np.float32)}
    nodes = [make_node("Conv", ["x", "a"], ["t"], pads=[1] * 4), make_node("Conv", ["t", "b"], ["y"], group=24)]
    return make_model(nodes, {"x": X}, ["y"], weights)


@pytest.fixture(scope="module")
def artifact(tmp_path_factory):
    model = make_model([make_node("Neg", ["x"], ["y"])], {"x": X}, ["y"])
    return compile_model(model, tmp_path_factory.mktemp("loader"), "--target", "host")


def code_in(artifact, folder):
    """The first shared object of an artifact, as a file, followed by whatever came after it."""
    contents = artifact.read_bytes()
    (path := folder / "kernels.so").write_bytes(contents[contents.index(b"\x7fELF") :])
    return path


def kernels_of(artifact, folder):
    return re.findall(
        r" FUNC .* (\S+)$", run_tool("readelf", "-W", "--dyn-syms", code_in(artifact, folder)).stdout, re.MULTILINE
    )


@pytest.mark.parametrize("is_asked_for", [False, True])
def test_perf_is_told_where_the_kernels_are(artifact, tmp_path, is_asked_for):
    script = "import os, sys, camber; m = camber.load(sys.argv[1]); print(os.getpid(), open('/proc/self/maps').read())"
    env = PACKAGE_ON_PATH | {"CAMBER_PERF_MAP": str(int(is_asked_for))}
    process, mappings = run_tool(sys.executable, "-c", script, artifact, env=env).stdout.split(" ", 1)
    path = Path(f"/tmp/perf-{process}.map")
    assert path.exists() == is_asked_for
    assert " rwx" not in mappings
    if not is_asked_for:
        return
    entries = [line.split() for line in path.read_text().splitlines()]
    path.unlink()
    assert [name for _, _, name in entries] == kernels_of(artifact, tmp_path) != []
    code = [(int(a, 16), int(b, 16)) for a, b in re.findall(r"^(\w+)-(\w+) r-xp \S+ \S+ 0 *$", mappings, re.MULTILINE)]
    # The work is done in functions that have no symbol, so the entries must cover all of the code.
    sections = run_tool("readelf", "-W", "--sections", tmp_path / "kernels.so").stdout
    assert sum(int(size, 16) for _, size, _ in entries) == int(
        re.search(r"\.text +\w+ +\w+ \w+ (\w+)", sections)[1], 16
    )
    for start, size, _ in entries:
        assert any(first <= int(start, 16) < int(start, 16) + int(size, 16) <= end for first, end in code)


@pytest.mark.skipif(not shutil.which("gdb"), reason="needs gdb")
def test_a_debugger_stops_in_a_kernel_by_its_name(artifact, tmp_path):
    (kernel,) = kernels_of(artifact, tmp_path)
    steps = ["set breakpoint pending on", f"break {kernel}", "run", "backtrace"]
    gdb = ["gdb", "-batch", "-nx", "-iex", "set debuginfod enabled off", *(f"-ex={step}" for step in steps)]
    trace = run_tool(*gdb, "--args", PROGRAM, "bench", artifact, "--runs", 1, timeout=120).stdout
    assert re.search(rf"^#0 .* in {kernel} \(\)\n#1 .*CpuExecutable::run", trace, re.MULTILINE), trace


def test_a_service_that_may_not_make_memory_executable_still_runs_kernels(artifact, tmp_path):
    def deny():
        set_mdwe, refuse_exec_gain = 65, 1  # what systemd's MemoryDenyWriteExecute asks for
        if ctypes.CDLL(None).prctl(set_mdwe, refuse_exec_gain, 0, 0, 0) != 0:
            raise OSError

    np.savez(given := tmp_path / "in.npz", x=X)
    try:
        camber("run", artifact, "--inputs", given, "--outputs", tmp_path / "out.npz", preexec_fn=deny)
    except subprocess.SubprocessError:
        pytest.skip("needs Linux 6.3")
    np.testing.assert_array_equal(np.load(tmp_path / "out.npz")["y"], -X)


@pytest.mark.skipif(not shutil.which("llvm-objdump"), reason="needs llvm-objdump")
def test_arm_kernels_leave_apples_register_alone_and_say_so(tmp_path):
    listing = run_tool(
        "llvm-objdump", "-dT", code_in(compile_model(convolutions(), tmp_path, "--target", "aarch64"), tmp_path)
    ).stdout
    registers = set(re.findall(r"\b[xw](1[6-9])\b", listing))
    assert registers == {"16", "17", "19"}
    assert "camber_leaves_x18" in listing
    assert b"camber_leaves_x18" not in (ROOT / "tests/fixtures/release-0.1/general.camber").read_bytes()
