"""What can be checked for macOS on Linux. Nothing here runs on a Mac."""

import os
import shutil
import struct

import pytest
from helpers import ROOT, run_tool
from installations import needs_portable_tools

MACH_O_64, ARM64 = 0xFEEDFACF, 0x0100000C
EXECUTABLE, DYNAMIC_LIBRARY = 2, 6


@pytest.mark.slow
@needs_portable_tools
def test_the_program_and_the_runtime_link():
    run_tool("make", "link-macos", cwd=ROOT, env={"MAKEFLAGS": ""})
    for name, kind in (("camber", EXECUTABLE), ("lib/libcamber_runtime.dylib", DYNAMIC_LIBRARY)):
        binary = (ROOT / "build-macos" / name).read_bytes()
        assert struct.unpack_from("<II4xI", binary) == (MACH_O_64, ARM64, kind)
        assert b"\0_camber_version\0" in binary or kind == EXECUTABLE


def test_make_takes_its_packages_and_compiler_from_homebrew(tmp_path):
    """With a `brew` that has nothing installed yet, and a `cmake` that ends the run."""
    scripts = {
        "uname": "echo Darwin",
        "brew": 'case $1 in --prefix) echo /brewed ;; list) exit 1 ;; *) echo brew "$@" ;; esac',
        "cmake": 'echo cmake "$@" >&2; exit 1',
    }
    for name, script in scripts.items():
        (tmp_path / name).write_text(f"#!/bin/sh\n{script}\n")
        (tmp_path / name).chmod(0o755)
    env = {"PATH": f"{tmp_path}:{os.environ['PATH']}", "MAKEFLAGS": ""}
    (tmp_path / "tools").mkdir()
    for name in ("Makefile", "tools/setup.sh"):
        shutil.copy(ROOT / name, tmp_path / name)
    done = run_tool("make", "demo", cwd=tmp_path, env=env, status=2)
    [installed] = (set(line.split()) for line in done.stdout.splitlines() if line.startswith("brew install"))
    assert {"llvm", "lld", "capnp"} <= installed
    assert "googletest" not in installed
    assert "-DCMAKE_CXX_COMPILER=/brewed/opt/llvm/bin/clang++" in done.stderr
