"""The AMD back end without a GPU: that it compiles, and that its elementary functions are right on this processor."""

import ctypes
import math

import numpy as np
import pytest
from graphs import Graph, normal
from helpers import ROOT, camber, compile_model, run_tool

CHIPS = [f"gfx{number}" for number in (1100, 1101, 1102, 1103, 1150, 1151, 1200, 1201)]
WIDE = ["exp", "expm1", "log", "log1p", "sin", "cos", "tan", "asin", "acos", "atan", "sinh", "cosh", "tanh"]
WIDE += ["asinh", "acosh", "atanh", "erf", "pow", "fmod"]
FUNCTIONS = [*((name, "f64") for name in WIDE), ("tanh", "f32"), ("erf", "f32")]
BINARY = ("pow", "fmod")
SPECIAL = [0, 1, 2, 3, 0.5, 64, 65, 709.7, 710.4, 745, 5e-324, 1e-310, 1.7e308, 2**30, 2**53, np.pi, np.inf, np.nan]


@pytest.fixture(scope="module")
def library(tmp_path_factory):
    source = tmp_path_factory.mktemp("elementary") / "functions.cpp"
    lines = ["#define FUNCTION static inline", '#include "compiler/backends/amd/kernels/elementary.h"']
    for name, kind in FUNCTIONS:
        call = f"camber::kernels::{name}(camber::kernels::{kind}(x){', y' * (name in BINARY)})"
        lines.append(f'extern "C" double {name}_{kind}(double x, double y) {{ return {call}; }}')
    source.write_text("\n".join(lines))
    clang = "clang" + run_tool(ROOT / "tools" / "setup.sh", "llvm-suffix").stdout.strip()
    flags = ["-std=c++20", "-O1", "-ffp-contract=off", "-shared", "-fPIC", f"-I{ROOT / 'src'}"]
    run_tool(clang, *flags, source, "-lm", "-o", source.with_suffix(".so"))
    return ctypes.CDLL(str(source.with_suffix(".so")))


@pytest.mark.parametrize(("name", "kind"), FUNCTIONS)
def test_an_elementary_function_is_within_a_few_units_of_the_last_place(library, name, kind):
    function, rng = library[f"{name}_{kind}"], np.random.default_rng(0)
    function.argtypes, function.restype = [ctypes.c_double] * 2, ctypes.c_double
    special = np.concatenate([SPECIAL, np.negative(SPECIAL)])
    x, y = (np.concatenate([grid.ravel(), rng.normal(0, 3, 6000)]) for grid in np.meshgrid(special, special))
    x[-3000:] *= 10.0 ** rng.uniform(-1, 1, 3000) * 10.0 ** rng.choice([0, 2, 9, 20, 300, -9, -300], 3000)
    dtype = np.float32 if kind == "f32" else np.float64
    with np.errstate(all="ignore"):
        x = x.astype(dtype).astype(np.float64)
        reference = np.vectorize(math.erf) if name == "erf" else getattr(np, name)
        wanted = reference(x, y) if name in BINARY else reference(x)
        found = np.array(list(map(function, x, y)))
    limits = np.finfo(dtype)
    units = 0 if name == "fmod" else 32 if name in ("pow", "erf") and kind == "f64" else 6
    np.testing.assert_allclose(found, wanted, rtol=units * limits.eps, atol=units * float(limits.smallest_subnormal))


def test_every_chip_gets_code_objects_and_the_same_bytes_each_time(tmp_path, monkeypatch):
    graph = Graph(x="96x128")
    model, built = graph.model(graph.Erf(graph.MatMul("x", normal(128, 96)))), []
    for chips in (CHIPS, ["gfx1200"], ["gfx1200"]):
        (folder := tmp_path / str(len(built))).mkdir()
        monkeypatch.setenv("CAMBER_CACHE_DIR", str(folder))
        built.append(compile_model(model, folder, *(f"--target=amd:{chip}=fast" for chip in chips)).read_bytes())
    assert [built[0].count(f"amdgcn-amd-amdhsa--{chip}".encode()) for chip in CHIPS] == [1] * len(CHIPS)
    assert b"wmma_matmul" in built[1]
    assert built[1] == built[2]
    assert "an AMD GPU must be named" in camber("bench", folder / "model.camber", status=3).stderr


@pytest.mark.parametrize("target", ["amd", "amd:", "amd:gfx90a"])
def test_an_unknown_chip_is_refused_with_the_known_ones(refusal, target):
    graph = Graph(x="4")
    assert "amd:gfx1151, amd:gfx1200" in refusal(graph.model(graph.Relu("x")), "--target", target)
