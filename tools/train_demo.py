#!/usr/bin/env python3
"""Train the toy model of `camber demo` on frames that the program renders. Needs `pip install jax onnx`.

    train_demo.py build/camber src/tools/demo/toy_driving.onnx

A small network reads eight numbers off the newest narrow frame. A linear layer expands them to openpilot's heads.
"""

import argparse
import subprocess
from pathlib import Path
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import onnx
from make_standins import MOTION_HEADS, POLICY_HEADS, SCENE_HEADS, Net, policy_inputs

Layers = list[tuple[Any, Any]]  # weights and bias

# What `camber demo --samples` writes. `road` is the offset, heading, curvature and curvature rate of the lane's middle;
# `lead` is the distance to the car in front, or 0, and how far to the right that is.
SAMPLE = np.dtype(
    [("y", "u1", (256, 512)), ("uv", "u1", (128, 256, 2)), ("road", "f8", 4), ("lane_width", "f8"), ("lead", "f8", 2)]
)
SHOULDER, CAMERA_HEIGHT, SPEED = 0.9, 1.22, 25.0

TOP, BOTTOM = 16, 80  # the rows of the half-size planes that the network sees
CONVOLUTIONS = [(3, 24, 4, 4, 0), (24, 32, 3, 2, 1), (32, 40, 3, 2, 1)]  # inputs, outputs, size, stride, padding
DENSE = [(40 * 4 * 8, 128), (128, 96), (96, 8)]
BATCH = 64

# The network gives the lane's middle at these distances, its width, the lead's place and the lead's logit.
KNOTS = np.array([6.0, 20, 45, 90])
USUAL = np.array([0, 0, 0, 0, 3.55, 40, 0, 0])
SPREAD = np.array([0.4, 0.7, 1.8, 6, 0.4, 14, 2, 1])


def taylor_terms(distances: np.ndarray) -> np.ndarray:
    return np.asarray(distances[:, None] ** np.arange(4) / [1, 1, 2, 6])


def read_samples(camber: Path, count: int, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """Pictures of Y, U and V, shrunk as the model shrinks them, and what the network should say about each."""
    pictures, truths = np.empty((count, BOTTOM - TOP, 128, 3), np.uint8), np.empty((count, 8))
    command = [str(camber), "demo", "--samples", str(count), "--seed", str(seed)]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as renderer:
        assert renderer.stdout
        for picture, truth in zip(pictures, truths, strict=True):
            sample = np.frombuffer(renderer.stdout.read(SAMPLE.itemsize), SAMPLE)[0]
            luma, chroma = (
                sample["y"][2 * TOP : 2 * BOTTOM].astype(np.uint16),
                sample["uv"][TOP:BOTTOM].astype(np.uint16),
            )
            picture[..., 0] = np.rint(sum(luma[row::2, column::4] for row in range(2) for column in range(4)) / 8)
            picture[..., 1:] = np.rint((chroma[:, ::2] + chroma[:, 1::2]) / 2)
            truth[:] = (
                *taylor_terms(KNOTS) @ sample["road"],
                sample["lane_width"],
                *sample["lead"],
                sample["lead"][0] > 0,
            )
    return pictures, ((truths - USUAL) / SPREAD).astype(np.float32)


def predict(layers: Layers, pictures: Any) -> Any:
    x = (pictures - 112.0) / 32
    for (weights, bias), (*_, stride, padding) in zip(layers, CONVOLUTIONS, strict=False):
        pads, axes = [(padding, padding)] * 2, ("NHWC", "HWIO", "NHWC")
        x = jax.nn.relu(jax.lax.conv_general_dilated(x, weights, (stride, stride), pads, dimension_numbers=axes) + bias)
    x = x.reshape(len(x), -1)
    for weights, bias in layers[len(CONVOLUTIONS) : -1]:
        x = jax.nn.relu(x @ weights + bias)
    return x @ layers[-1][0] + layers[-1][1]


def loss(layers: Layers, pictures: Any, truths: Any) -> Any:
    guesses, has_lead = predict(layers, pictures), truths[:, 7]
    errors = jnp.sqrt((guesses - truths) ** 2 + 1e-3)
    lead = has_lead * errors[:, 5:7].sum(1) + jax.nn.softplus(guesses[:, 7] * (1 - 2 * has_lead))
    return (errors[:, :5].sum(1) + lead).mean()


def adam_step(state: tuple[Layers, Layers, Layers], rate: float, pictures: Any, truths: Any) -> Any:
    layers, means, squares = state
    value, gradients = jax.value_and_grad(loss)(layers, pictures, truths)
    means = jax.tree.map(lambda old, new: 0.9 * old + 0.1 * new, means, gradients)
    squares = jax.tree.map(lambda old, new: 0.99 * old + 0.01 * new**2, squares, gradients)
    layers = jax.tree.map(lambda w, m, s: w - rate * (m / (jnp.sqrt(s) + 1e-8) + 0.05 * w), layers, means, squares)
    return (layers, means, squares), value


def train(pictures: np.ndarray, truths: np.ndarray, steps: int, seed: int) -> Layers:
    rng = np.random.default_rng(seed)
    shapes = [*((size, size, inputs, outputs) for inputs, outputs, size, *_ in CONVOLUTIONS), *DENSE]
    layers = [(rng.normal(0, np.prod(shape[:-1]) ** -0.5, shape), np.zeros(shape[-1])) for shape in shapes]
    zeros = jax.tree.map(np.zeros_like, layers)
    state, step = (layers, zeros, zeros), jax.jit(adam_step)
    for done in range(steps):
        batch = rng.integers(0, len(pictures), BATCH)
        state, value = step(state, 3e-3 * min(done / 100, 1 - done / steps), pictures[batch], truths[batch])
        if done % 500 == 0:
            print(f"step {done} of {steps}: loss {value:.3f}", flush=True)
    return [(np.asarray(weights), np.asarray(bias)) for weights, bias in state[0]]


def heads_from(guess: np.ndarray) -> dict[str, np.ndarray]:
    """openpilot's heads, as an affine function of the network's numbers. Those that it cannot know are constant."""
    *knots, lane_width, lead_ahead, lead_right, lead_logit = guess * SPREAD + USUAL
    road = np.linalg.solve(taylor_terms(KNOTS), knots)
    fractions = (np.arange(33) / 32) ** 2

    def gaussian(means: np.ndarray, deviation: float) -> np.ndarray:
        return np.append(means, np.full(means.size, np.log(deviation)))

    def lines(offsets: np.ndarray) -> np.ndarray:
        right = taylor_terms(192 * fractions) @ road + offsets[:, None]
        return gaussian(np.stack([right, np.full_like(right, CAMERA_HEIGHT)], -1), 0.2)

    # The car keeps its speed, and eases from where it points into the middle of the lane.
    def path(ahead: np.ndarray) -> np.ndarray:
        easing = (road[0] + (road[1] + road[0] / 15) * ahead) * np.exp(-ahead / 15)
        return np.asarray(taylor_terms(ahead) @ road - easing)

    plan, ahead = np.zeros((33, 15)), SPEED * 10 * fractions
    behind, here, beyond = (path(ahead + step) for step in (-0.5, 0, 0.5))
    yaw, yaw_rate = beyond - behind, SPEED * 4 * (beyond - 2 * here + behind)
    for column, values in {0: ahead, 1: here, 3: SPEED, 4: SPEED * yaw, 11: yaw, 14: yaw_rate}.items():
        plan[:, column] = values
    lead = [[lead_ahead + SPEED * seconds, lead_right, SPEED, 0] for seconds in range(0, 12, 2)]
    sizes = {name: size for name, (_, size) in (MOTION_HEADS | SCENE_HEADS).items()} | {"hidden_state": 512}
    sizes |= {name: size for name, (_, size) in POLICY_HEADS.items()} | {"pad": 2}
    return {name: np.zeros(size) for name, size in sizes.items()} | {
        "meta": np.full(55, -8.0),
        "desire_pred": np.tile(8 * np.eye(8)[0], 4),
        "desire_state": 8 * np.eye(8)[0],
        "pose": gaussian(SPEED * np.eye(6)[0], 1),
        "lane_lines": lines(lane_width * (np.arange(4) - 1.5)),
        "lane_lines_prob": np.tile([-4.0, 4.0], 4),
        "road_edges": lines((1.5 * lane_width + SHOULDER) * np.array([-1, 1])),
        "lead": gaussian(np.array([lead] * 3), 1),
        "lead_prob": np.full(3, lead_logit),
        "plan": gaussian(plan, 0.5),
    }


def export(layers: Layers) -> onnx.ModelProto:
    n = Net(np.float16, seed=0, width=1, spell_gelu=False)
    image, _ = (n.input(name, (1, 12, 128, 256), onnx.TensorProto.UINT8) for name in ("img", "big_img"))
    policy_inputs(n)
    n.input("action_t", (1, 2))
    n.input("features_buffer", (1, 24, 512))

    x = n.op("Cast", n.op("Slice", image, n.ints(6, TOP), n.ints(12, BOTTOM), n.ints(1, 2)), to=n.float_type)
    shrink = np.zeros((3, 6, 1, 2))
    shrink[0, :4], shrink[1, 4], shrink[2, 5] = 1 / 8, 1 / 2, 1 / 2
    x = n.op("Conv", x, n.floats(shrink / 32), n.floats([-112 / 32] * 3), strides=[1, 2])
    for (weights, bias), (*_, stride, padding) in zip(layers, CONVOLUTIONS, strict=False):
        kernel = n.floats(weights.transpose(3, 2, 0, 1))
        x = n.op("Relu", n.op("Conv", x, kernel, n.floats(bias), strides=[stride] * 2, pads=[padding] * 4))
    x = n.op("Reshape", n.op("Transpose", x, perm=[0, 2, 3, 1]), n.ints(1, -1))
    for weights, bias in layers[len(CONVOLUTIONS) : -1]:
        x = n.op("Relu", n.op("Gemm", x, n.floats(weights), n.floats(bias)))
    x = n.op("Gemm", x, *map(n.floats, layers[-1]))

    parts, moved = {}, [heads_from(unit) for unit in np.eye(8)]
    for name, base in heads_from(np.zeros(8)).items():
        parts[name] = n.op("Gemm", x, n.floats([heads[name] - base for heads in moved]), n.floats(base)), base.size
    model = n.finish("toy_driving", parts)
    onnx.checker.check_model(model, full_check=True)
    return model


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("camber", type=Path, help="the program")
    parser.add_argument("out", type=Path)
    parser.add_argument("--samples", type=int, default=14000)
    parser.add_argument("--steps", type=int, default=6000)
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    onnx.save(export(train(*read_samples(args.camber, args.samples, args.seed), args.steps, args.seed)), args.out)


if __name__ == "__main__":
    main()
