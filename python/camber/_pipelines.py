"""openpilot's models, stepped from camera frames to parsed outputs."""

import contextlib
from collections.abc import Callable, Iterator, Mapping
from typing import Any

from camber import _native
from camber._arguments import (
    Array,
    ArrayLike,
    Frame,
    PathLike,
    Settings,
    by_name,
    integer,
    number,
    numbers,
    optional_number,
    settings_text,
    text,
)
from camber._dlpack import frame_memory
from camber._errors import Error
from camber._layout import FrameLayout, native_layout
from camber._model import Loaded, LoadOptions, Memory, open_session
from camber._opening import opened
from camber._tensors import check_known, input_memory
from camber._typing import Unpack
from camber._warp import MATRIX_SHAPES

ANGLE_SHAPES = ((3,), (1, 3))
NO_CALL = contextlib.nullcontext()


def truth(value: Any, name: str) -> bool:
    if isinstance(value, str | list | tuple) or getattr(value, "size", 1) != 1:
        raise Error(f"{name} must be True or False, not {value!r:.80}")
    return bool(value)


def warp_device_text(name: str | None) -> str:
    return "auto" if name is None else opened(text(name, "warp_device"))


@contextlib.contextmanager
def raising_later(function: Callable[[], object]) -> Iterator[Callable[[], None]]:
    """The runtime cannot stop in the middle of a step, so what `function` raises there is kept until the step's end."""
    if not callable(function):
        raise Error(f"after_enqueue must be a function or None, not {function!r:.80}")
    raised: list[BaseException] = []

    def call() -> None:
        try:
            function()
        except BaseException as error:
            raised.append(error)

    try:
        yield call
    finally:
        if raised:
            raise raised.pop()


class Driving(Loaded):
    """A driving model of any generation, compiled with `openpilot=True`.

    Args:
        layout: Of the road camera's frames.
        focal: The road camera's focal length in pixels. By default it is looked up from the frame size.
        wide_focal: Likewise for the wide camera.
        wide_layout: Of the wide camera's frames, if it differs.
        warp_device: A device's name, which need not be the model's. By default each frame is warped where it lies: on
            the CPU, or on the model's GPU.
        settings: These replace the artifact's.
        load_options: As for `load`.
    """

    def __init__(
        self,
        path: PathLike,
        layout: FrameLayout,
        focal: float | None = None,
        wide_focal: float | None = None,
        *,
        wide_layout: FrameLayout | None = None,
        warp_device: str | None = None,
        settings: Settings | None = None,
        **load_options: Unpack[LoadOptions],
    ) -> None:
        session = open_session(path, **load_options)
        super().__init__(session)
        self._pipeline = _native.Driving(
            session,
            native_layout(layout),
            optional_number(focal, "focal"),
            optional_number(wide_focal, "wide_focal"),
            None if wide_layout is None else native_layout(wide_layout, "wide_layout"),
            settings_text(settings),
            warp_device_text(warp_device),
        )
        self.layout, self.wide_layout = layout, wide_layout or layout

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
        speed: float | None = None,
        *,
        transforms: ArrayLike | None = None,
        lateral_delay: float = 0.2,
        longitudinal_delay: float = 0.15,
        action_t: ArrayLike | None = None,
        frame_id: int | None = None,
        inputs: Mapping[str, ArrayLike] | None = None,
        after_enqueue: Callable[[], object] | None = None,
    ) -> dict[str, Array]:
        """Warp the frames, run the model and parse its output, with the GIL released.

        Returns the keys of openpilot's parser, `raw`, and what is computed from them, all as new arrays. After any
        error, NonFiniteError included, the next step runs as if this one had never been.

        Args:
            road: Any buffer or DLPack tensor of bytes, or a tuple of planes. It is read in place and not kept.
            wide: Without it, both warps read `road`.
            calib: Roll, pitch and yaw, in radians.
            desire: 1 to 7, or 0 for none. The model sees a pulse when it changes.
            speed: The car's, in m/s. By default it is the model's own estimate. The result has the one that was used.
            transforms: Two 3x3 matrices from model pixel to camera pixel, in place of `calib` and the focal lengths.
            lateral_delay: In seconds, as is `longitudinal_delay`.
            action_t: The lateral and the longitudinal action time, used as they are. By default they follow from the
                delays.
            frame_id: Gaps are reported as `dropped_frames`. By default, the one after the last.
            inputs: Any other input of the model, for this step. One that is left out is zero, or an error if it
                holds history.
            after_enqueue: Called once the step is under way on a GPU, or has run on the CPU. Its time counts against
                the step's. What it raises is raised when the step has ended, and does not undo that.
        """
        others = {} if inputs is None else self._other_inputs(by_name(inputs, "inputs"))
        with NO_CALL if after_enqueue is None else raising_later(after_enqueue) as call:
            try:
                return self._pipeline.step(
                    road, wide, calib, desire, right_hand_drive, speed, transforms,
                    lateral_delay, longitudinal_delay, action_t, frame_id, others, call,
                )  # fmt: skip
            except TypeError:
                pass  # an argument is wrong, or not in a form that the extension reads itself
            return self._pipeline.step(
                frame_memory(road, "the road frame", self._pipeline.warp_queue),
                None if wide is None else frame_memory(wide, "the wide frame", self._pipeline.warp_queue),
                numbers(calib, "calib", *ANGLE_SHAPES),
                integer(desire, "desire"),
                truth(right_hand_drive, "right_hand_drive"),
                optional_number(speed, "speed"),
                None if transforms is None else numbers(transforms, "transforms", (2, 3, 3), (2, 9)),
                number(lateral_delay, "lateral_delay"),
                number(longitudinal_delay, "longitudinal_delay"),
                None if action_t is None else numbers(action_t, "action_t", (2,), (1, 2)),
                None if frame_id is None else integer(frame_id, "frame_id", 0, 2**32 - 1),
                others,
                call,
            )

    def reset(self) -> None:
        """Forget every earlier step."""
        self._pipeline.reset()

    def _other_inputs(self, given: Mapping[str, ArrayLike]) -> dict[str, Memory]:
        check_known(given, self.inputs, "input")
        return {name: input_memory(value, self.inputs[name], self._queue) for name, value in given.items()}


class DriverMonitor(Loaded):
    """A driver-monitoring model, compiled with `openpilot=True`.

    Args:
        layout: Of the cabin camera's frames.
        focal: Its focal length in pixels. By default it is looked up from the frame size.
        warp_device: As for `Driving`.
        load_options: As for `load`.
    """

    def __init__(
        self,
        path: PathLike,
        layout: FrameLayout,
        focal: float | None = None,
        *,
        warp_device: str | None = None,
        **load_options: Unpack[LoadOptions],
    ) -> None:
        session = open_session(path, **load_options)
        super().__init__(session)
        self._pipeline = _native.DriverMonitor(
            session, native_layout(layout), optional_number(focal, "focal"), warp_device_text(warp_device)
        )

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
            frame: Any buffer or DLPack tensor of bytes, or a tuple of planes. It is read in place and not kept.
            calib: Roll, pitch and yaw in radians. They go to the model, and do not turn the picture.
            transform: A 3x3 matrix from model pixel to camera pixel, in place of the focal length.
        """
        try:
            return self._pipeline.step(frame, calib, transform)
        except TypeError:
            pass  # as in Driving.step
        return self._pipeline.step(
            frame_memory(frame, "the frame", self._pipeline.warp_queue),
            numbers(calib, "calib", *ANGLE_SHAPES),
            None if transform is None else numbers(transform, "transform", *MATRIX_SHAPES),
        )

    def reset(self) -> None:
        """Forget every earlier step."""
        self._pipeline.reset()
