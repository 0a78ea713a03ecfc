"""The models, frames and steps on which every accelerator's runtime is tried."""

import shutil

import numpy as np
import openpilot_reference as reference
import pytest
from cameras import batched, vision_buf
from gpu import USES_REAL_GPU
from helpers import assert_matches, compile_model, make_model
from onnx import helper
from openpilot_models import noise_frames

import camber

f32 = np.float32
X = np.arange(600, dtype=f32).reshape(2, 300)
HAS_CLANG = any(map(shutil.which, ["clang", *(f"clang-{version}" for version in range(18, 31))]))
FRAMES = noise_frames(4, 320, 200)
PADDED = camber.NV12Layout(320, 200, 384, 224)
NV12 = [vision_buf(frame, 384, 224).data for frame in FRAMES]


def compile_summing(folder, *targets):
    """y sums every x so far, and z every w, in float64. `steps` counts, in a state that is not a float."""
    given = {"x": X, "w": np.zeros(3), "sum": X, "total": np.zeros(3), "count": np.int32([0])}
    nodes = []
    for state, step, output in (("sum", "x", "y"), ("total", "w", "z"), ("count", "one", "steps")):
        nodes.append(helper.make_node("Add", [state, step], [f"next_{state}"]))
        nodes.append(helper.make_node("Identity", [f"next_{state}"], [output]))
    states = ["count", "total", "sum"]
    model = make_model(nodes, given, ["y", "z", "steps", *(f"next_{s}" for s in states)], {"one": np.int32([1])})
    flags = [word for state in states for word in ("--state", f"{state}=next_{state}")]
    return compile_model(model, folder, *targets, *flags)


def step(model, x=X, w=(1, 2, 3), **out):
    return model.run({"x": x, "w": np.float64(w) if isinstance(w, tuple) else w}, out)


def after(steps):
    return {"y": steps * X, "z": steps * np.float64([1, 2, 3]), "steps": np.int32([steps])}


def assert_commits_unless_nan(model):
    last_is_nan = np.where(X.max() == X, -np.nan, X).astype(f32)
    for steps, bad in enumerate(({"x": last_is_nan}, {"w": (0, 0, np.nan)}, {"x": np.full_like(X, np.nan)}), 1):
        assert_matches(step(model), after(steps), 0)
        with pytest.raises(camber.NonFiniteError):
            step(model, **bad)
    assert np.isinf(step(model, np.full_like(X, np.inf), (-np.inf, 0, 0))["y"]).all()
    model.reset()
    assert_matches(step(model), after(1), 0)


def matrices():
    rng = np.random.default_rng(0)
    yield reference.warp_matrix(FRAMES[0][0], 400, reference.NARROW_VIEW, (0.01, 0.02, -0.03))
    yield from (np.zeros((3, 3)), [[0.5, 0, -3.5], [0, 1.5, 190], [0, 0, 1]], np.eye(3) * 1e-41)
    for _ in range(200 if USES_REAL_GPU else 3):
        yield rng.normal(size=(3, 3)) * [[6, 3, 90], [3, 6, 90], [0.02, 0.02, 1]]
        yield rng.choice([np.nan, np.inf, -np.inf, 3e38, 1e-40, 0, 0, 1, 1, 7.5], (3, 3))


def drive(pipeline, place=lambda frame: frame):
    steps = [(NV12[0], NV12[1]), (NV12[2], None), (NV12[3], NV12[0])]
    return [
        pipeline.step(place(road), wide if wide is None or index == 0 else place(wide), (0, 0.02, 0.01 * index), index)
        for index, (road, wide) in enumerate(steps)
    ]


def assert_drove_as_openpilot(results, paths):
    oracle = reference.Driving(paths, 400, 400)
    for index, (road, wide) in enumerate([(FRAMES[0], FRAMES[1]), (FRAMES[2], None), (FRAMES[3], FRAMES[0])]):
        assert_matches(results[index], batched(oracle.step(road, wide, (0, 0.02, 0.01 * index), index)))
