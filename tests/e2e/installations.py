"""What the tests of wheels share: the tools that build them, other Pythons, and the wheels of `make wheel`."""

import os
import sys

import pytest
from helpers import ROOT, run_tool

PACKAGES = ROOT / "build-wheel" / "packages"
ZIG = PACKAGES / "ziglang" / "zig"
WITH_TOOLS = {"PYTHONPATH": os.pathsep.join([str(ROOT / "tools"), str(PACKAGES)])}

needs_portable_tools = pytest.mark.skipif(not ZIG.exists(), reason="`make portable` has not installed zig")


def conda_prefix(name, *specs, platform=None):
    """A folder of conda-forge's packages, which is kept for the next run."""
    prefix = ROOT / "build-wheel" / f"test-{name}"
    flags = [f"--platform={platform}"] if platform else []
    run_tool(sys.executable, "-m", "portable.conda", prefix, *specs, *flags, env=WITH_TOOLS)
    return prefix


def built_wheels(pattern):
    """Oldest first. Skips the test where there is none."""
    wheels = sorted((ROOT / "dist").glob(f"camber-{pattern}.whl"), key=lambda wheel: wheel.stat().st_mtime)
    if not wheels:
        pytest.skip(f"`make wheel` has not built camber-{pattern}.whl")
    return wheels
