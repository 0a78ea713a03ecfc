"""The models, frames and steps on which every accelerator's runtime is tried."""

import shutil

import numpy as np
import openpilot_reference as reference
import pytest
from cameras import batched, vision_buf
from frame_formats import Scene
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


def assert_sees_the_format_as_the_cpu(format, to_device, **device):
    """Both of openpilot's warps and each kind of picture, from frames and into buffers on either side."""
    scene = Scene.of(format, *((1000, 602) if USES_REAL_GPU else (70, 38)))
    size = (640, 384) if USES_REAL_GPU else (26, 14)
    turned = [[1.9, 0.4, -9], [-0.3, 1.7, 2], [2e-3, -1e-3, 1]]
    views = [
        {"matrix": turned, "planes": "yuv420"},
        {"matrix": turned, "planes": "yuv420", "interpolation": "bilinear"},
        {"matrix": turned, "planes": "luma", "fill": 16},
        {"matrix": turned, "planes": "rgb", "fill": 9, "std": (3, 7, 255), "color_matrix": "bt709"},
        {"matrix": turned, "planes": "bgr", "channels_last": True},
        {"matrix": None, "planes": "rgb", "fit": "letterbox", "region": (3, 5, 21, 30), "mean": 3, "std": 57.1},
        {"matrix": None, "planes": "bgr", "fit": "crop", "channels_last": True, "full_range": True},
    ]
    frame, layout = scene.scattered()
    for view in views:
        expected = camber.warp(frame, layout, size=size, **view)
        for given in scene.arrangements():
            assert camber.warp(*given, size=size, **view, **device).tobytes() == expected.tobytes(), view
        out = to_device(np.ones_like(expected))
        assert camber.warp(to_device(frame), layout, size=size, out=out, **view, **device) is out
        assert out.get().tobytes() == expected.tobytes(), view


def assert_a_picture_reaches_a_model_on_its_device(folder, to_device, targets, **device):
    frame, layout = Scene.of("yuyv").packed()
    model = make_model([helper.make_node("Neg", ["x"], ["y"])], {"x": (f32, [1, 3, 6, 10])}, ["y"])
    picture = camber.warp(
        frame, layout, None, (10, 6), "rgb", std=255, out=to_device(np.zeros((1, 3, 6, 10), f32)), **device
    )
    outputs = camber.load(compile_model(model, folder, *targets), **device).run({"x": picture})
    np.testing.assert_array_equal(outputs["y"], -camber.warp(frame, layout, None, (10, 6), "rgb", std=255))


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
