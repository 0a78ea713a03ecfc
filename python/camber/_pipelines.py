"""openpilot's models, stepped from camera frames to parsed outputs."""

from collections.abc import Mapping
from typing import Any, Unpack

from camber import _native
from camber._arguments import (
    Array,
    ArrayLike,
    Frame,
    PathLike,
    Settings,
    by_name,
    frame_bytes,
    integer,
    number,
    numbers,
    optional_number,
    require_cpu_warp,
    settings_text,
)
from camber._errors import Error
from camber._layout import NV12Layout, native_layout
from camber._model import Loaded, LoadOptions, open_session
from camber._tensors import check_known, input_array
from camber._warp import MATRIX_SHAPES

ANGLE_SHAPES = ((3,), (1, 3))


def truth(value: Any, name: str) -> bool:
    if isinstance(value, str | list | tuple) or getattr(value, "size", 1) != 1:
        raise Error(f"{name} must be True or False, not {value!r:.80}")
    return bool(value)


class Driving(Loaded):
    """A driving model of any generation, compiled with `openpilot=True`.

    Args:
        layout: Of the road camera's frames.
        focal: The road camera's focal length in pixels. By default it is looked up from the frame size.
        wide_focal: Likewise for the wide camera.
        wide_layout: Of the wide camera's frames, if it differs.
        warp_device: Where frames are warped; "cpu" by default.
        settings: These replace the artifact's.
        load_options: As for `load`.
    """

    def __init__(
        self,
        path: PathLike,
        layout: NV12Layout,
        focal: float | None = None,
        wide_focal: float | None = None,
        *,
        wide_layout: NV12Layout | None = None,
        warp_device: str | None = None,
        settings: Settings | None = None,
        **load_options: Unpack[LoadOptions],
    ) -> None:
        require_cpu_warp(warp_device)
        session = open_session(path, **load_options)
        super().__init__(session)
        self._pipeline = _native.Driving(
            session,
            native_layout(layout),
            optional_number(focal, "focal"),
            optional_number(wide_focal, "wide_focal"),
            None if wide_layout is None else native_layout(wide_layout, "wide_layout"),
            settings_text(settings),
        )

    @property
    def step_seconds(self) -> float:
        """How long the last step took in the runtime, warps and parsing included."""
        return self._pipeline.seconds

    def step(
        self,
        road: Frame,
        wide: Frame | None = None,
        calib: ArrayLike = (0, 0, 0),
        desire: int = 0,
        right_hand_drive: bool = False,
        speed: float = 0.0,
        *,
        transforms: ArrayLike | None = None,
        lateral_delay: float = 0.2,
        longitudinal_delay: float = 0.15,
        action_t: ArrayLike | None = None,
        frame_id: int | None = None,
        inputs: Mapping[str, ArrayLike] | None = None,
    ) -> dict[str, Array]:
        """Warp the frames, run the model and parse its output, with the GIL released.

        Returns the keys of openpilot's parser, `raw`, and what is computed from them, all as new arrays. After any
        error, NonFiniteError included, the next step runs as if this one had never been.

        Args:
            road: Any buffer of NV12 bytes. It is read in place and not kept.
            wide: Without it, both warps read `road`.
            calib: Roll, pitch and yaw, in radians.
            desire: 1 to 7, or 0 for none. The model sees a pulse when it changes.
            speed: The car's, in m/s.
            transforms: Two 3x3 matrices from model pixel to camera pixel, in place of `calib` and the focal lengths.
            lateral_delay: In seconds, as is `longitudinal_delay`.
            action_t: The lateral and the longitudinal action time, used as they are. By default they follow from the
                delays.
            frame_id: Gaps are reported as `dropped_frames`. By default, the one after the last.
            inputs: Any other input of the model, for this step. Those left out are zero.
        """
        others = {} if inputs is None else self._other_inputs(by_name(inputs, "inputs"))
        try:
            return self._pipeline.step(
                road, wide, calib, desire, right_hand_drive, speed, transforms,
                lateral_delay, longitudinal_delay, action_t, frame_id, others,
            )  # fmt: skip
        except TypeError:
            pass  # an argument is wrong, or not in a form that the extension reads itself
        return self._pipeline.step(
            frame_bytes(road, "the road frame"),
            None if wide is None else frame_bytes(wide, "the wide frame"),
            numbers(calib, "calib", *ANGLE_SHAPES),
            integer(desire, "desire"),
            truth(right_hand_drive, "right_hand_drive"),
            number(speed, "speed"),
            None if transforms is None else numbers(transforms, "transforms", (2, 3, 3), (2, 9)),
            number(lateral_delay, "lateral_delay"),
            number(longitudinal_delay, "longitudinal_delay"),
            None if action_t is None else numbers(action_t, "action_t", (2,), (1, 2)),
            None if frame_id is None else integer(frame_id, "frame_id", 0, 2**32 - 1),
            others,
        )

    def reset(self) -> None:
        """Forget every earlier step."""
        self._pipeline.reset()

    def _other_inputs(self, given: Mapping[str, ArrayLike]) -> dict[str, Array]:
        check_known(given, self.inputs, "input")
        return {name: input_array(value, self.inputs[name]) for name, value in given.items()}


class DriverMonitor(Loaded):
    """A driver-monitoring model, compiled with `openpilot=True`.

    Args:
        layout: Of the cabin camera's frames.
        focal: Its focal length in pixels. By default it is looked up from the frame size.
        load_options: As for `load`.
    """

    def __init__(
        self, path: PathLike, layout: NV12Layout, focal: float | None = None, **load_options: Unpack[LoadOptions]
    ) -> None:
        session = open_session(path, **load_options)
        super().__init__(session)
        self._pipeline = _native.DriverMonitor(session, native_layout(layout), optional_number(focal, "focal"))

    @property
    def step_seconds(self) -> float:
        """How long the last step took in the runtime, warps and parsing included."""
        return self._pipeline.seconds

    def step(
        self, frame: Frame, calib: ArrayLike = (0, 0, 0), *, transform: ArrayLike | None = None
    ) -> dict[str, Array]:
        """Warp the frame, run the model and parse its output, with the GIL released.

        Returns the keys of openpilot's parser and `raw`, as new arrays, or raises NonFiniteError.

        Args:
            frame: Any buffer of NV12 bytes. It is read in place and not kept.
            calib: Roll, pitch and yaw in radians. They go to the model, and do not turn the picture.
            transform: A 3x3 matrix from model pixel to camera pixel, in place of the focal length.
        """
        try:
            return self._pipeline.step(frame, calib, transform)
        except TypeError:
            pass  # as in Driving.step
        return self._pipeline.step(
            frame_bytes(frame, "the frame"),
            numbers(calib, "calib", *ANGLE_SHAPES),
            None if transform is None else numbers(transform, "transform", *MATRIX_SHAPES),
        )

    def reset(self) -> None:
        """Forget every earlier step."""
        self._pipeline.reset()
