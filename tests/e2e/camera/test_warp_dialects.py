"""The warp's arithmetic must compile for GPUs as it stands, with no fused multiply-add."""

import re
import shutil
import subprocess

import pytest
from helpers import ROOT

CLANG = next(filter(None, map(shutil.which, [*(f"clang-{version}" for version in range(18, 31)), "clang"])), None)
KERNEL = """
#include "camera/warp_pixel.h"
KERNEL void locate(struct CamberWarpPlane luma, int x, int y, GLOBAL struct CamberWarpPixel* source) {
  const struct CamberWarpPlane chroma = camber_chroma_plane(luma);
  *source = camber_warp_source(&chroma, x, y, 0);
}
"""
DIALECTS = {
    "cuda": "-x cuda --cuda-device-only --cuda-gpu-arch=sm_75 -nocudainc -nocudalib -ffp-contract=off"
    " -DKERNEL=__attribute__((global)) -DGLOBAL=",
    "opencl": "-x cl -cl-std=CL1.2 --target=nvptx64-nvidia-nvcl -DKERNEL=kernel -DGLOBAL=global",
}


@pytest.mark.parametrize("dialect", DIALECTS)
def test_warp_compiles_to_exact_arithmetic(dialect):
    command = [CLANG, *DIALECTS[dialect].split(), "-O2", "-S", "-I", ROOT / "src", "-o", "-", "-"]
    assembly = subprocess.run(command, input=KERNEL, text=True, stdout=subprocess.PIPE, check=True).stdout
    assert dialect == "opencl" or assembly.count("div.rn.f32") == 2
    assert "fma." not in assembly


def test_the_embedded_warp_leaves_the_driver_nothing_to_fuse_or_flush():
    """The driver's compiler may fuse any product or sum that names no rounding."""
    ptx = (ROOT / "build" / "src" / "camera" / "warp_kernel_ptx.inc").read_text()
    arithmetic = set(re.findall(r"\b(?:add|sub|mul|div|rcp|fma|mad)\.[a-z.]*f32", ptx))
    assert arithmetic - {"sub.rn.f32"} == {"add.rn.f32", "mul.rn.f32", "div.rn.f32"}
    assert ".ftz" not in ptx
