"""Stepping a Driving with what modeld gives its ModelState."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from camber._arguments import Array, numbers
from camber._errors import Error
from camber._layout import NV12Layout
from camber._pipelines import Driving

# These need the car's speed or the frame's id, which modeld's main() keeps to itself. It works them out on its own.
NOT_KNOWN_HERE = ("desired_curvature_smoothed", "desired_acceleration", "should_stop", "confidence", "dropped_frames")
FILLED_BY_CAMBER = ("new_img", "desire", "traffic_convention", "action_t")
DESIRE_COUNT = 8


def required(given: Mapping[str, Any], name: str, argument: str = "inputs") -> Any:
    if name not in given:
        raise Error(f"{argument} has no {name!r}, only {list(given)}")
    return given[name]


def desire_in(inputs: Mapping[str, Any]) -> int:
    """The index that the one-hot vector stands for. As upstream does, this ignores its first element."""
    name = "desire_pulse" if "desire_pulse" in inputs else "desire"
    _, *wanted = numbers(required(inputs, name), name, (DESIRE_COUNT,), (1, DESIRE_COUNT))
    if [value for value in wanted if value != 0] not in ([], [1]):
        raise Error(f"{name} must be zeros with at most one 1, not {inputs[name]}")
    return wanted.index(1) + 1 if 1 in wanted else 0


def run_driving(
    driving: Driving,
    bufs: Mapping[str, Any],
    transforms: Mapping[str, Any],
    inputs: Mapping[str, Any],
    after_enqueue: Callable[[], object] | None = None,
) -> dict[str, Array]:
    """Step `driving` with the arguments of `ModelState.run`, and return what those are enough to compute.

    The wide camera is the one with `big` in its name. No argument is changed or kept.
    """
    names = sorted(bufs, key=lambda name: "big" in name)
    if ["big" in name for name in names] != [False, True]:
        raise Error(f"expected a road and a wide camera, such as 'img' and 'big_img', not {names}")
    for name, expected in zip(names, (driving.layout, driving.wide_layout), strict=True):
        if (layout := NV12Layout.of(bufs[name])) != expected:
            raise Error(f"the buffer {name!r} has {layout}, but the Driving was made for {expected}")

    desire = desire_in(inputs)
    traffic = numbers(required(inputs, "traffic_convention"), "traffic_convention", (2,), (1, 2))
    speed = np.ravel(inputs["lateral_control_params"])[0] if "lateral_control_params" in inputs else None
    others = {
        name: np.reshape(inputs[name], spec.shape).astype(spec.dtype)
        for name, spec in driving.inputs.items()
        if name in inputs and name not in FILLED_BY_CAMBER
    }
    road, wide = names
    result = driving.step(
        bufs[road].data,
        bufs[wide].data,
        desire=desire,
        right_hand_drive=bool(traffic[1]),
        speed=speed,
        transforms=(required(transforms, road, "transforms"), required(transforms, wide, "transforms")),
        action_t=inputs.get("action_t"),
        inputs=others,
        after_enqueue=after_enqueue,
    )
    return {key: value for key, value in result.items() if key not in NOT_KNOWN_HERE}
