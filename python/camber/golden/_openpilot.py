"""The first step of an artifact that was compiled with --openpilot, when all its history is zeros."""

import math

import numpy as np

from camber._arguments import Array
from camber._errors import Error
from camber._slices import declared_slices
from camber._tensors import TensorSpec
from camber.golden._network import Arrays, Network, random_array

DESIRES = 8
CABIN_PIXELS = 1440 * 960


def road_camera(network: Network) -> TensorSpec | None:
    is_camera = (spec for name, spec in network.inputs.items() if "img" in name or name == "warped")
    return next((spec for spec in is_camera if len(spec.shape) == 4 and spec.name != "input_img"), None)


def rank(network: Network) -> tuple[int, ...]:
    """The order of the joined vector: vision, the policy that steers, then the other."""
    name, heads = network.path.name, declared_slices(network.metadata, str(network.path))
    return road_camera(network) is None, ("off_policy" in name) - ("on_policy" in name), "lane_lines" in heads


def own_inputs(first: Network, generator: np.random.Generator) -> Arrays:
    """Those that the artifact has whatever the model's generation."""
    if camera := road_camera(first):
        return {
            "new_img": generator.integers(0, 256, (2, 6, *camera.shape[2:]), np.uint8),
            "desire": np.eye(DESIRES, dtype=np.float32)[generator.integers(1, DESIRES)],
            "traffic_convention": np.eye(2, dtype=np.float32)[generator.integers(2, size=1)],
            "action_t": generator.uniform(0.2, 0.6, (1, 2)).astype(np.float32),
        }
    if "input_img" in first.inputs:
        return {
            "input_img": generator.integers(0, 256, (1, CABIN_PIXELS), np.uint8),
            "calib": generator.uniform(-0.1, 0.1, (1, 3)).astype(np.float32),
        }
    raise Error(f"{str(first.path)!r} takes no camera's frames, so it is not a whole openpilot model")


def newest_row(name: str, inputs: Arrays, features: Array) -> Array | None:
    """What a model's input ends with, or None if openpilot gives it no meaning."""
    if name in inputs or name == "warped":
        return inputs.get(name, inputs.get("new_img"))
    if name == "features_buffer":
        return features
    if name in ("prev_desired_curv", "prev_desired_curvs"):
        return np.zeros(0)
    if name.startswith("desire") and "desire" in inputs:
        return inputs["desire"]
    if "img" in name and "new_img" in inputs:
        return np.asarray(inputs["new_img"][int("big" in name)])
    return None


def ending_with(row: Array, spec: TensorSpec) -> Array:
    older = math.prod(spec.shape) - row.size
    if older < 0:
        raise Error(f"the input {spec.name!r}, {spec}, is too small for its part in an openpilot model")
    return np.pad(row.ravel(), (older, 0)).astype(spec.dtype).reshape(spec.shape)


def usual_luma(network: Network) -> str:
    is_from_0_9 = "output_slices" not in network.metadata
    return "0-1" if is_from_0_9 and network.inputs["input_img"].dtype.kind == "f" else "0-255"


def openpilot_step(
    networks: list[Network], settings: dict[str, str], generator: np.random.Generator
) -> tuple[Arrays, Arrays]:
    """Of the settings, only `luma` bears on this step."""
    for network in networks:
        for name in [name for name in network.inputs if f"next_{name}" in network.output_names]:
            network.make_state(name, f"next_{name}")
    ordered = sorted(networks, key=rank) if len(networks) > 1 else networks
    inputs = own_inputs(ordered[0], generator)
    features: Array = np.zeros(0)  # only a policy sees this step's
    vectors, outputs = [], {}
    for network in ordered:
        feeds = {}
        for name, spec in network.inputs.items():
            row = newest_row(name, inputs, features)
            if row is None:
                row = inputs[name] = random_array(spec, generator)
            if name == "input_img" and settings.get("luma", usual_luma(network)) == "0-1":
                row = row / np.float32(255)
            feeds[name] = ending_with(row, spec)
        results = network.run(feeds)
        vectors.append(results.pop("outputs" if "outputs" in results else next(iter(results))).ravel())
        outputs.update(results)
        if network is not ordered[-1] and features.size == 0:
            features = vectors[-1][declared_slices(network.metadata, str(network.path)).get("hidden_state", slice(0))]
    return inputs, {"outputs": np.concatenate(vectors).astype(np.float32)[np.newaxis]} | outputs
