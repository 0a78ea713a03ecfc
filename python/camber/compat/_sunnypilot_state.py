"""The ModelState of sunnypilot's modeld_v2."""

import math
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from camber._arguments import Array, PathLike, Settings, by_name
from camber._errors import Error
from camber._typing import Unpack
from camber.compat._constants import Constants
from camber.compat._model_state import ModelState, ModelStateOptions

FORWARD_SPEED, FORWARD_ACCELERATION, YAW, YAW_RATE = 3, 6, 11, 14  # columns of the plan
SHORTEST_HORIZON = 0.3  # seconds; a plan is too noisy to differentiate over less
STOPPING_SPEED, STOPPING_ACCELERATION = 0.3, 0.1
FIRST_SMOOTHED_GENERATION, FIRST_SIMULATED_GENERATION = 10, 11


def planned_change(plan: Array, column: int, rate_column: int, time: float, start: float) -> float:
    """The rate at `time` of a column that leaves `start` at its present rate, and changes evenly to meet the plan."""
    time = max(time, SHORTEST_HORIZON)
    target = float(np.interp(time, Constants.T_IDXS, plan[:, column]))
    return 2 * (target - start) / time - float(plan[0, rate_column])


def smoothed(value: float, previous: float, seconds: float) -> float:
    share = -math.expm1(-1 / (Constants.MODEL_FREQ * seconds)) if seconds > 0 else 1
    return share * value + (1 - share) * previous


def smoothing_in(bundle: Any, key: str) -> float:
    given = {each.key: each.value for each in (() if bundle is None else bundle.overrides)}.get(key, 0)
    try:
        seconds = float(given)
    except (TypeError, ValueError):
        seconds = math.nan
    if not 0 <= seconds < math.inf:
        raise Error(f"the bundle's override {key!r} must be a number of seconds, zero or more, not {given!r}")
    return seconds


class SunnypilotModelState(ModelState):
    """Stands in for the ModelState of sunnypilot's modeld_v2.

    Args:
        bundle: The model manager's entry, with its `generation` and `overrides`, or None for a model that has none.
        make_action: Builds the action's message from keywords, as `log.ModelDataV2.Action` does.
        options: As for `ModelState`, like the other arguments.
    """

    constants: Any = Constants
    MIN_LAT_CONTROL_SPEED = 0.3
    PLANPLUS_CONTROL = 1.0
    """How much of `planplus` the curvature follows. main() sets it."""
    lat_delay = 0.2
    """In seconds. main() keeps its figure here."""

    def __init__(
        self,
        cam_w: int,
        cam_h: int,
        chestnut: bool = False,
        *,
        path: PathLike,
        bundle: Any,
        make_action: Callable[..., Any],
        settings: Settings | None = None,
        **options: Unpack[ModelStateOptions],
    ) -> None:
        self.generation: int | None = None if bundle is None else int(bundle.generation)
        self.mlsim = (self.generation or 0) >= FIRST_SIMULATED_GENERATION
        self.LAT_SMOOTH_SECONDS, self.LONG_SMOOTH_SECONDS = smoothing_in(bundle, "lat"), smoothing_in(bundle, "long")
        self._make_action = make_action
        if bundle is not None:
            # This one is compiled in, so naming it refuses an artifact that was made for another generation.
            settings = {"prev_curvature": "zero" if self.mlsim else "feed", **by_name(settings, "settings")}
        super().__init__(cam_w, cam_h, chestnut, path=path, settings=settings, **options)

    def get_action_from_model(
        self,
        model_output: Mapping[str, Array],
        prev_action: Any,
        lat_action_t: float,
        long_action_t: float,
        v_ego: float,
    ) -> Any:
        """The curvature and the acceleration to ask for, smoothed against `prev_action`, and whether to stop."""
        curvature = self._wanted_curvature(model_output, lat_action_t, max(v_ego, 1))
        if "action" in model_output:
            acceleration = float(model_output["action"][0, 1])
        else:
            plan = model_output["plan"][0]
            speed_now = float(plan[0, FORWARD_SPEED])
            acceleration = planned_change(plan, FORWARD_SPEED, FORWARD_ACCELERATION, long_action_t, speed_now)
        if (self.generation or 0) >= FIRST_SMOOTHED_GENERATION:
            previous = prev_action.desiredCurvature
            is_moving = v_ego > self.MIN_LAT_CONTROL_SPEED
            curvature = smoothed(curvature, previous, self.LAT_SMOOTH_SECONDS) if is_moving else previous
        return self._make_action(
            desiredCurvature=float(curvature),
            desiredAcceleration=float(
                smoothed(acceleration, prev_action.desiredAcceleration, self.LONG_SMOOTH_SECONDS)
            ),
            shouldStop=bool(v_ego < STOPPING_SPEED and acceleration < STOPPING_ACCELERATION),
        )

    def _wanted_curvature(self, heads: Mapping[str, Array], time: float, speed: float) -> float:
        if "action" in heads:
            return float(heads["action"][0, 0]) / speed**2
        if "desired_curvature" in heads and not self.mlsim:
            return float(heads["desired_curvature"][0, 0])
        plan = heads["plan"][0]
        if "planplus" in heads:
            plan = plan + (self.PLANPLUS_CONTROL - 1) * heads["planplus"][0]
        return planned_change(plan, YAW, YAW_RATE, time, 0) / speed
