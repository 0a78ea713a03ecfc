"""Whole models on tinygrad's emulator of an AMD GPU. test_tinygrad.py runs these in a process for each chip."""

import amd_emulator  # noqa: F401
import make_big_standin
import numpy as np
import openpilot_reference as reference
import pytest
from cameras import vision_buf
from graphs import Graph, normal
from helpers import assert_matches, oracle, run_oracle, save_model
from make_standins import Net
from openpilot_models import compile_openpilot, noise_frames

import camber
from camber._opening import opened, plugged_in
from camber.compat import ModelState

DEVICE = "tinygrad:AMD"
(TARGET,) = plugged_in[opened(DEVICE)].targets
UNARY = ["Exp", "Log", "Sqrt", "Tanh", "Erf", "Sigmoid", "Round", "Sin", "Cos", "Tan", "Asin", "Atan", "Sinh", "Acosh"]


def test_the_elementary_functions():
    graph = Graph(x="256", y="256")
    outputs = [getattr(graph, name)("x") for name in UNARY]
    model = graph.model(*outputs, graph.Pow("x", "y"), graph.Mod("x", "y", fmod=1), graph.Div("x", "y"))
    inputs = {"x": 3 * normal(256), "y": normal(256, seed=1).round(1) + np.float32(0.05)}
    assert_matches(camber.load(model, DEVICE).run(inputs), run_oracle(oracle(model), inputs), 1e-5)


@pytest.mark.parametrize(("rows", "depth", "columns"), [(32, 520, 72), (130, 96, 100), (500, 72, 40), (17, 2048, 33)])
def test_matrix_instructions_are_exact_on_whole_numbers(rows, depth, columns):
    x, weights, graph = normal(rows, depth).round(), normal(depth, columns, seed=1).round(), Graph(x=f"{rows}x{depth}")
    x[0, 0] = 2049  # which float16 rounds, so it shows that they were used
    (y,) = camber.load(graph.model(graph.MatMul("x", weights)), DEVICE, precision="fast").run({"x": x}).values()
    np.testing.assert_array_equal(y, x.astype(np.float16).astype(np.float32) @ weights)


def test_the_big_models_layers_through_several_steps(tmp_path, monkeypatch):
    """The transformers are narrowed too, or the emulator would take hours."""
    monkeypatch.setattr(make_big_standin, "WIDTH", 32)
    monkeypatch.setattr(make_big_standin, "HEADS", 1)
    paths = []
    for dtype in (np.float16, np.float32):
        net = Net(dtype, 0, 1 / 32, spell_gelu=False)
        model = net.finish("big_driving_stateful", make_big_standin.big_driving_stateful(net))
        paths.append(save_model(model, tmp_path / f"{dtype.__name__}.onnx"))
    path = compile_openpilot(paths[:1], tmp_path, f"--target={TARGET}=fast").rename(tmp_path / "big_driving.camber")
    state = ModelState(1344, 760, True, path=path, big_device=DEVICE, step_timeout=None)
    expected, frames = reference.Driving(paths[1:], 1141.5, 425.25), noise_frames(4, 1344, 760)
    for step in range(3):
        pair, calib = frames[step : step + 2], (0, 0.02, 0.01 * step)
        result = state.driving.step(*(vision_buf(frame, 1408, 768, 2428928).data for frame in pair), calib, step)
        wanted = expected.step(*pair, calib, step)
        for head in ("plan", "lane_lines", "lead", "hidden_state"):
            assert np.linalg.norm(result[head][0] - wanted[head]) < 1e-2 * np.linalg.norm(wanted[head]), (step, head)
