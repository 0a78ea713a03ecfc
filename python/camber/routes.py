"""Replaying the segments of openpilot's routes, with the code and so the bits of `camber replay`."""

import logging
import math
import os
from collections.abc import Iterator

from camber import _native
from camber._arguments import Array, ArrayLike, PathLike, numbers, optional_number, path_text
from camber._errors import Error, SegmentError
from camber._model import Loaded, LoadOptions, open_session
from camber._pipelines import ANGLE_SHAPES, truth
from camber._typing import Unpack

__all__ = ["SEGMENT_FILES", "Player", "SegmentError", "segment_named"]

if not hasattr(_native, "Player"):
    raise ImportError("this installation of camber has only the runtime, and routes need the whole package")

SEGMENT_FILES = tuple(dict.fromkeys(_native.segment_files(False) + _native.segment_files(True)))
"""The files in a segment's folder that some model reads."""


def segment_named(folder_name: str) -> tuple[str, int] | None:
    """The route and the number in "ROUTE--3", or "" and the number in "3". None for any other name."""
    return _native.segment_named(os.fsencode(folder_name))


def _warn(notes: list[str]) -> None:
    for note in notes:
        logging.getLogger("camber").warning("%s", note)


class Player(Loaded):
    """A driving or driver-monitoring model, loaded once for any number of routes and cameras.

    Args:
        focal: In pixels, as is `wide_focal`. By default each is looked up from the frame size.
        calib: Like `speed` and `right_hand_drive`, it overrides a segment's log, and its frame data overrides both.
        speed: In m/s. With none from anywhere, it is the model's own estimate.
        load_options: As for `camber.load`.
    """

    files: tuple[str, ...]
    """Those of SEGMENT_FILES that this model reads. The videos come first, and of each kind of file the best."""

    def __init__(
        self,
        path: PathLike,
        *,
        focal: float | None = None,
        wide_focal: float | None = None,
        calib: ArrayLike | None = None,
        speed: float | None = None,
        right_hand_drive: bool | None = None,
        **load_options: Unpack[LoadOptions],
    ) -> None:
        angles = None if calib is None else numbers(calib, "calib", *ANGLE_SHAPES)
        speed = optional_number(speed, "speed")
        if not all(map(math.isfinite, (*(angles or ()), speed or 0))):
            raise Error(f"calib and speed must be finite, not {angles} and {speed}")
        if speed is not None and speed < 0:
            raise Error(f"speed must be 0 or more, not {speed}")
        session = open_session(path, **load_options)
        super().__init__(session)
        self._player = _native.Player(
            session,
            optional_number(focal, "focal"),
            optional_number(wide_focal, "wide_focal"),
            angles,
            speed,
            None if right_hand_drive is None else truth(right_hand_drive, "right_hand_drive"),
        )
        self.files = tuple(self._player.files)
        self._playing: object = None  # stands for the segment that was begun and has not reached its end

    def play(self, segment: PathLike) -> Iterator[dict[str, Array]]:
        """Each frame's result, as the pipeline's `step` gives it, with `frame_id` if the log or the frame data has one.

        `segment` is a folder, or in a flat download what its files' names start with, such as "downloads/ROUTE--3".
        What is left out or assumed is said to the logger "camber".

        History carries on from the last segment. A broken one raises SegmentError, perhaps after some frames. After
        that, or any segment that was left unfinished, call `reset`.
        """
        folder = os.fsencode(path_text(segment, "the segment"))
        if self._playing is not None:
            raise Error("the last segment was not played to its end, so its history cannot carry on; call reset()")
        self._playing = mine = object()
        try:
            _warn(self._player.open(folder))
            while (result := self._player.next()) is not None:
                yield result
                if self._playing is not mine:
                    raise Error("the player was reset in the middle of this segment")
            _warn(self._player.finish())
            self._playing = None
        finally:
            if self._playing is mine:
                self._player.close()

    def reset(self) -> None:
        """Forget every earlier frame."""
        self._player.close()
        self._player.reset()
        self._playing = None
