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
from camber._errors import Error, NonFiniteError
from camber._layout import NV12Layout, native_layout
from camber._model import Loaded, LoadOptions, open_session
from camber._tensors import check_known, input_array, spec_of
from camber._warp import MATRIX_SHAPES

ANGLE_SHAPES = ((3,), (1, 3))
DISCARDED = "the step gave NaN or infinity, so it was discarded"


class ResultFields:
    """The arrays that native code overwrites at each step."""

    def __init__(self, fields: "list[_native.Field]") -> None:
        described = [(spec_of(description), memory) for description, memory in fields]
        self._views = [(spec.name, memory.view(spec.dtype).reshape(spec.shape)) for spec, memory in described]

    def copy(self) -> dict[str, Array]:
        return {name: view.copy() for name, view in self._views}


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
        self._result = ResultFields(self._pipeline.fields())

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
        matrices = None if transforms is None else numbers(transforms, "transforms", (2, 3, 3), (2, 9))
        arguments = (
            frame_bytes(road, "the road frame"),
            None if wide is None else frame_bytes(wide, "the wide frame"),
            numbers(calib, "calib", *ANGLE_SHAPES),
            integer(desire, "desire"),
            right_hand_drive if type(right_hand_drive) is bool else truth(right_hand_drive, "right_hand_drive"),
            number(speed, "speed"),
            None if matrices is None else (matrices[:9], matrices[9:]),
            number(lateral_delay, "lateral_delay"),
            number(longitudinal_delay, "longitudinal_delay"),
            None if action_t is None else numbers(action_t, "action_t", (2,), (1, 2)),
            None if frame_id is None else integer(frame_id, "frame_id", 0, 2**32 - 1),
            {} if inputs is None else self._other_inputs(by_name(inputs, "inputs")),
        )
        with self._use:
            if not self._pipeline.step(*arguments):
                raise NonFiniteError(DISCARDED)
            return self._result.copy()

    def reset(self) -> None:
        """Forget every earlier step."""
        with self._use:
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
        self._result = ResultFields(self._pipeline.fields())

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
        cabin, angles = frame_bytes(frame, "the frame"), numbers(calib, "calib", *ANGLE_SHAPES)
        matrix = None if transform is None else numbers(transform, "transform", *MATRIX_SHAPES)
        with self._use:
            if not self._pipeline.step(cabin, angles, matrix):
                raise NonFiniteError(DISCARDED)
            return self._result.copy()

    def reset(self) -> None:
        """Forget every earlier step."""
        with self._use:
            self._pipeline.reset()
