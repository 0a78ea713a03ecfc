"""Running camber beside the model that drives."""

import contextlib
import functools
import multiprocessing.util
import operator
import os
import tempfile
import time
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any

from camber._arguments import Array, PathLike
from camber._errors import Error
from camber._pipelines import Driving
from camber._typing import Self
from camber.compat._driving_step import run_driving
from camber.compat._journal import LOG, finish_recording
from camber.compat._metadata import add_raw_pred
from camber.compat._recorder import Recorder

REPEAT_EVERY = 1200  # failures: a minute's frames
MOST_CAUSES = 100  # that are logged when first seen


def by_camera(args: tuple[Any, ...], kwargs: Mapping[str, Any]) -> tuple[Any, Any, Any]:
    """The `bufs`, `transforms` and `inputs` of a call. openpilot 0.9 passes each camera's on their own."""
    if "buf" in kwargs or (args and not isinstance(args[0], Mapping)):
        given = dict(zip(("buf", "wbuf", "transform", "transform_wide", "inputs"), args, strict=False), **kwargs)
        bufs = {"img": given["buf"], "big_img": given["wbuf"]}
        return bufs, {"img": given["transform"], "big_img": given["transform_wide"]}, given["inputs"]
    given = dict(zip(("bufs", "transforms", "inputs"), args, strict=False), **kwargs)
    return given["bufs"], given["transforms"], given["inputs"]


class Follower:
    """All that a Shadow does besides calling the present model. It logs and counts its failures, and raises none."""

    def __init__(self, driving: Driving, root: PathLike | None, frame_id: Callable[[], int] | None) -> None:
        self.driving, self.frame_id, self.calls = driving, frame_id, 0
        self.failures: Counter[str] = Counter()
        self.causes: set[str] = set()
        self.folder: Path | None = None
        self.recorder: Recorder | None = None
        with self.guarded("starting the recording"):
            parent = Path(os.fsdecode(root or os.environ.get("CAMBER_SHADOW_DIR") or "camber-shadow")).absolute()
            parent.mkdir(parents=True, exist_ok=True)
            self.folder = Path(tempfile.mkdtemp(prefix=time.strftime("%Y-%m-%d--%H-%M-%S--"), dir=parent))
            self.recorder = Recorder(self.folder, functools.partial(self.report, "writing the recording"))
            LOG.warning("camber shadows this model, and records both in %s", self.folder)
        # Unlike atexit, this also runs in a child of multiprocessing, which modeld is.
        self.close = multiprocessing.util.Finalize(None, self.finish, exitpriority=0)

    def report(self, what: str, error: Exception) -> None:
        self.failures[what] += 1
        count = self.failures[what]
        is_new = str(error) not in self.causes and len(self.causes) < MOST_CAUSES
        if is_new:
            self.causes.add(str(error))
        if is_new or count in (1, 10, 100) or count % REPEAT_EVERY == 0:
            trace = None if isinstance(error, Error | OSError) else error
            LOG.error("%s failed (%d so far): %s", what, count, error, exc_info=trace)

    @contextlib.contextmanager
    def guarded(self, what: str) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            self.report(what, error)

    def step(self, args: tuple[Any, ...], kwargs: Mapping[str, Any]) -> dict[str, Array] | None:
        self.calls += 1
        if self.recorder is not None:
            with self.guarded("camber's step"):
                return run_driving(self.driving, *by_camera(args, kwargs))
        return None

    def record(self, theirs: Any, ours: dict[str, Array] | None) -> None:
        if self.recorder is None:
            return
        with self.guarded("recording the present model"):
            frame_id = self.calls - 1 if self.frame_id is None else operator.index(self.frame_id())
            # camber's goes first: if a crash parts the two, `diff` does not blame camber for a missing frame.
            with self.guarded("recording camber"):
                if ours is not None:
                    wants_raw_pred = isinstance(theirs, Mapping) and "raw_pred" in theirs
                    self.recorder.add("camber", frame_id, add_raw_pred(ours) if wants_raw_pred else ours)
            if isinstance(theirs, Mapping):
                self.recorder.add("current", frame_id, theirs)
            elif theirs is not None:
                raise Error(f"it returned a {type(theirs).__name__}, not a dict of outputs")

    def finish(self) -> None:
        recorder, self.recorder = self.recorder, None
        if recorder is not None and self.folder is not None:
            with self.guarded("finishing the recording"):
                recorder.close()
                finish_recording(self.folder)
        for what, count in self.failures.items():
            LOG.error("in all, %s failed %d times", what, count)


class Shadow:
    """Stands in for `current`, a ModelState: runs `driving` on the same frames, and records both for `camber diff`.

    Any attribute but those below is read, set and deleted on `current`. A failure of camber or of the recording is
    logged to `camber.shadow` and counted, but never raised.

    Args:
        folder: Each Shadow records in a new folder inside this one. By default it is $CAMBER_SHADOW_DIR, or else
            ./camber-shadow.
        frame_id: Gives the id of the frame being run. By default, calls of `run` are counted from 0.
    """

    __slots__ = ("__weakref__", "_shadow_current", "_shadow_follower")
    _shadow_current: Any
    _shadow_follower: Follower

    def __init__(
        self,
        current: Any,
        driving: Driving,
        folder: PathLike | None = None,
        *,
        frame_id: Callable[[], int] | None = None,
    ) -> None:
        if any(value is driving for value in getattr(current, "__dict__", {}).values()):
            raise Error("the present model steps this very Driving, so each frame would count twice; load another")
        object.__setattr__(self, "_shadow_current", current)
        object.__setattr__(self, "_shadow_follower", Follower(driving, folder, frame_id))

    def run(self, *args: Any, **kwargs: Any) -> Any:
        """Return the very object that `current.run` does, or let its exception through."""
        ours = self._shadow_follower.step(args, kwargs)  # first, since the present model may change its arguments
        theirs = self._shadow_current.run(*args, **kwargs)
        self._shadow_follower.record(theirs, ours)
        return theirs

    @property
    def recording_folder(self) -> Path | None:
        """Where current.npz and camber.npz will be. None if it could not be made."""
        return self._shadow_follower.folder

    @property
    def shadow_failures(self) -> dict[str, int]:
        """What has failed, and how often."""
        return dict(self._shadow_follower.failures)

    def close(self) -> None:
        """Write the two files, as the end of a `with` block or of the process does, and stop running camber.

        If `current` has a `close`, that is called too.
        """
        self._shadow_follower.close()
        if hasattr(self._shadow_current, "close"):
            self._shadow_current.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __getattr__(self, name: str) -> Any:
        return getattr(object.__getattribute__(self, "_shadow_current"), name)

    def __setattr__(self, name: str, value: Any) -> None:
        setattr(self._shadow_current, name, value)

    def __delattr__(self, name: str) -> None:
        delattr(self._shadow_current, name)
