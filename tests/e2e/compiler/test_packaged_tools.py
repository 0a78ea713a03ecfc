"""The clang and lld inside the `ziglang` package, with no other compiler in reach."""

import json
import os
import shutil
import sys

import numpy as np
import pytest
from graphs import Graph, normal
from helpers import ROOT, assert_matches, camber, oracle, run_artifact, run_oracle, run_tool, save_model
from installations import PACKAGES, ZIG, needs_portable_tools
from test_targets import X, two_layers

pytestmark = needs_portable_tools

ONLY_ZIG = {"PATH": "/nowhere", "CAMBER_CLANG": "", "CAMBER_PACKAGE_PATH": str(PACKAGES)}


def compiled(model, folder, *flags, env=ONLY_ZIG):
    artifact = folder / "model.camber"
    camber("compile", save_model(model, folder / "model.onnx"), "-o", artifact, *flags, env=env)
    return artifact


def was_built_by(artifact, *compiler):
    version = run_tool(*compiler, "--version").stdout.splitlines()[0]
    return f'"{version}"' in camber("inspect", artifact, "--json").stdout


def test_its_kernels_are_right(tmp_path):
    artifact = compiled(model := two_layers(), tmp_path)
    assert was_built_by(artifact, ZIG, "clang")
    assert_matches(run_artifact(artifact, {"x": X}), run_oracle(oracle(model), {"x": X}))


def test_it_builds_every_variant_of_every_processor(tmp_path):
    graph = Graph(x="64x128")
    levels = graph.QuantizeLinear("x", np.float32(0.1))
    model = graph.model(graph.MatMulInteger(levels, (normal(128, 64) * 30).astype(np.int8)))
    artifact = compiled(model, tmp_path, "--target=x86-64", "--target=aarch64")
    targets = json.loads(camber("inspect", artifact, "--json").stdout)["targets"]
    assert {"x86-64-v2", "x86-64-v3+vnni", "x86-64-v4+vnni", "x86-64-v4+amx", "aarch64+dotprod", "aarch64+i8mm"} <= {
        *targets
    }
    inputs = {"x": normal(64, 128)}
    assert_matches(run_artifact(artifact, inputs), run_oracle(oracle(model, quantised=True), inputs))


def test_it_builds_code_objects_for_amd(tmp_path):
    graph = Graph(x="96x128")
    model = graph.model(graph.Erf(graph.MatMul("x", normal(128, 96))))
    built = compiled(model, tmp_path, "--target=amd:gfx1100=fast", "--target=amd:gfx1200=fast").read_bytes()
    assert [built.count(b"amdgcn-amd-amdhsa--" + chip) for chip in (b"gfx1100", b"gfx1200")] == [1, 1]
    assert b"wmma_matmul" in built


def test_it_comes_before_the_path_and_after_a_named_clang(tmp_path):
    clang = shutil.which("clang" + run_tool(ROOT / "tools" / "setup.sh", "llvm-suffix").stdout.strip())
    both = ONLY_ZIG | {"PATH": os.environ["PATH"]}
    assert was_built_by(compiled(two_layers(), tmp_path, env=both), ZIG, "clang")
    assert was_built_by(compiled(two_layers(), tmp_path, env=both | {"CAMBER_CLANG": clang}), clang)
    named = both | {"CAMBER_CLANG": str(ZIG), "CAMBER_PACKAGE_PATH": ""}
    assert was_built_by(compiled(two_layers(), tmp_path, env=named), ZIG, "clang")


@pytest.mark.parametrize(
    "call",
    [
        ("-c", "import camber; camber.compile('m.onnx', 'm.camber')"),
        ("-m", "camber", "compile", "m.onnx", "-o", "m.camber"),
    ],
    ids=["function", "program"],
)
def test_the_package_finds_it_wherever_python_would(call, tmp_path):
    save_model(two_layers(), tmp_path / "m.onnx")
    env = ONLY_ZIG | {"CAMBER_PACKAGE_PATH": "", "PYTHONPATH": f"{ROOT / 'build' / 'python'}:{PACKAGES}"}
    run_tool(sys.executable, *call, cwd=tmp_path, env=env)
    assert was_built_by(tmp_path / "m.camber", ZIG, "clang")
