"""The ModelState of openpilot's modeld."""

import os
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from camber._arguments import Array, PathLike, Settings, by_name, path_text
from camber._devices import ADRENO, BIG_PREFIX, big_neighbour, profile_devices, usb_gpu_present
from camber._errors import NonFiniteError
from camber._layout import NV12Layout
from camber._model import LoadOptions
from camber._pipelines import Driving, truth
from camber._typing import Unpack
from camber.compat._camera_buffers import Repacker, zeroed_buffer
from camber.compat._daemons import LOG, DaemonState, following_profile
from camber.compat._driving_step import run_driving
from camber.compat._metadata import add_raw_pred

BIG_STEP_TIMEOUT = 3.0  # seconds, which is how long openpilot waits for its USB GPU


class ModelStateOptions(LoadOptions, total=False):
    """The options of `ModelState` that a subclass passes on."""

    big_device: str | None
    tinygrad_devices: PathLike | None
    add_planplus: bool


def for_big_model(
    options: LoadOptions, big_device: str | None, tinygrad_devices: PathLike | None
) -> tuple[LoadOptions, str | None]:
    """The load options, and the warp's device."""
    timed: LoadOptions = {"step_timeout": BIG_STEP_TIMEOUT, **options}
    if big_device is not None:
        return timed | {"device": big_device, "tinygrad_dev": None}, None
    if tinygrad_devices is None and not ADRENO.exists() and not usb_gpu_present():
        return timed, None
    # This is a car, whose other devices are far too slow for the big model. An error makes main() take the small one.
    device, warp_device = profile_devices(tinygrad_devices, "modeld", is_big=True)
    return timed | {"device": device, "tinygrad_dev": None}, warp_device


class ModelState(DaemonState):
    """Stands in for the class of this name in openpilot's modeld. One thread may build it and another use it.

    Args:
        chestnut: Whether to load the big model. If it cannot be had, that is an error, so that main() falls back.
        path: The small model's artifact. The big one's is its `big_` neighbour, or `path` if that has the prefix.
        big_device: Where the big model runs. By default that is the USB GPU if one is plugged in or this is a comma
            device, and else `device`.
        tinygrad_devices: openpilot's tg_input_devices.json, to take the devices from.
        add_planplus: False leaves `plan` as the model gave it, for a fork that adds `planplus` itself.
        settings: These replace the artifact's.
        load_options: As for `camber.load`. The big model's `step_timeout` is 3 seconds by default.
    """

    chestnut: bool
    driving: Driving
    vision_input_names: list[str]
    desire_key: str

    def __init__(
        self,
        cam_w: int,
        cam_h: int,
        chestnut: bool = False,
        *,
        path: PathLike,
        big_device: str | None = None,
        tinygrad_devices: PathLike | None = None,
        add_planplus: bool = True,
        settings: Settings | None = None,
        **load_options: Unpack[LoadOptions],
    ) -> None:
        self.chestnut = truth(chestnut, "chestnut")
        artifact, layout = Path(path_text(path, "path")), NV12Layout.comma(cam_w, cam_h)
        if self.chestnut:
            artifact = artifact if artifact.name.startswith(BIG_PREFIX) else big_neighbour(artifact)
            options, warp_device = for_big_model(load_options, big_device, tinygrad_devices)
        else:
            options, warp_device = following_profile(load_options, tinygrad_devices, "modeld")
        self._layout = layout
        self.driving = Driving(artifact, layout, warp_device=warp_device, settings=settings, **options)
        self._describe(self.driving, artifact.name, [name for name in self.driving.inputs if name != "new_img"])

        self.vision_input_names, self.desire_key = ["img", "big_img"], "desire"
        _, planes, height, width = self.input_shapes["new_img"]
        self.input_shapes = dict.fromkeys(self.vision_input_names, (1, 2 * planes, height, width)) | self.input_shapes
        self._road, self._wide = Repacker(layout, "the road buffer"), Repacker(layout, "the wide buffer")
        self._adds_planplus = truth(add_planplus, "add_planplus")
        self._sends_raw_pred = bool(os.getenv("SEND_RAW_PRED"))
        self._was_discarded = False

    def run(
        self,
        bufs: Mapping[str, Any],
        transforms: Mapping[str, Any],
        inputs: Mapping[str, Any],
        after_enqueue: Callable[[], object] | bool | None = None,
        *,
        prepare_only: bool = False,
    ) -> dict[str, Array] | None:
        """Step the model, and return its parsed heads, or None if there is nothing to publish.

        A step that gives NaN or infinity is discarded. The small model then returns None, and the big one raises
        NonFiniteError, so that main() falls back.

        Args:
            after_enqueue: Called while the GPU works on the step, even one that is then discarded. Forks that pass
                `prepare_only` in this place may go on doing so.
            prepare_only: Return None. The model runs all the same, so that its history has no gap.
        """
        if isinstance(after_enqueue, bool | np.bool_):
            after_enqueue, prepare_only = None, prepare_only or bool(after_enqueue)
        fitted = {
            name: (self._wide if "big" in name else self._road).fitted(buf)
            for name, buf in by_name(bufs, "bufs").items()
        }
        try:
            result = run_driving(self.driving, fitted, transforms, inputs, after_enqueue)
        except NonFiniteError as error:
            if self.chestnut:
                raise
            if not self._was_discarded:
                LOG.error("nothing is published until a step succeeds: %s", error)
            self._was_discarded = True
            return None
        self._was_discarded = False
        return None if prepare_only else self._as_published(result)

    def warmup(self) -> None:
        """Step once on zeros, so that the first real step is not the slowest, and then forget all history."""
        bufs = dict.fromkeys(self.vision_input_names, zeroed_buffer(self._layout))
        try:
            self.run(bufs, dict.fromkeys(bufs, np.eye(3)), self.numpy_inputs)
        finally:
            self.reset()

    def reset(self) -> None:
        """Forget every earlier step."""
        self.driving.reset()
        self._was_discarded = False

    def _as_published(self, result: dict[str, Array]) -> dict[str, Array]:
        if not self._adds_planplus and "plan" in result and "planplus" in result:
            plan = result["plan"]
            # Subtracting would round. A mixture's hypotheses are listed heaviest first.
            means = result.get("plan_hypotheses", result["raw"][:, self.output_slices["plan"]])
            result["plan"] = means.flatten()[: plan.size].reshape(plan.shape)
        return add_raw_pred(result) if self._sends_raw_pred else result
