"""Calling the compiler and the tank, which take long: their notes and progress, and stopping them."""

import atexit
import importlib
import logging
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol, TypeAlias, TypeVar

from camber._errors import Cancelled, Error, UnavailableError

Keywords: TypeAlias = dict[str, object]
T = TypeVar("T")
LONGEST_WAIT_AT_EXIT = 10  # seconds


class Progress(NamedTuple):
    stage: str
    """In a pull: "download", which counts bytes, "compile" unless the artifact came precompiled, and "check"."""
    done: int
    total: int | None
    """None while it is unknown."""


class Flag(Protocol):
    def is_set(self) -> bool: ...


class ImportedOnUse:
    """A program that only runs models never loads the compiler."""

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        try:
            return getattr(importlib.import_module("camber._compiler"), name)
        except ModuleNotFoundError:
            message = "this installation of camber has only the runtime; use a machine with the whole package"
        except ImportError as error:
            message = f"cannot load camber's compiler: {error}"
        raise UnavailableError(message)


if TYPE_CHECKING:
    from camber import _compiler

    compiler = _compiler
else:
    compiler = ImportedOnUse()

busy_threads: list[threading.Thread] = []
exiting = threading.Event()


@dataclass
class Watcher:
    """The extension calls these on the caller's thread. What one raises stops the work."""

    on_progress: Callable[[Progress], object] | None
    cancel: Flag | None

    def note(self, text: str) -> None:
        logging.getLogger("camber").warning("%s", text)

    def progress(self, stage: str, done: int, total: int) -> None:
        if self.on_progress is not None:
            self.on_progress(Progress(stage, done, total or None))

    def poll(self) -> None:
        if self.cancel is not None and self.cancel.is_set():
            raise Cancelled("the work was cancelled")
        if exiting.is_set() and threading.current_thread().daemon:
            raise SystemExit


def run_job(
    job: Callable[[Keywords, Watcher], T],
    options: Keywords,
    progress: Callable[[Progress], object] | None = None,
    cancel: Flag | None = None,
) -> T:
    if progress is not None and not callable(progress):
        raise Error(f"progress must be a function, not {progress!r:.80}")
    if cancel is not None and not hasattr(cancel, "is_set"):
        raise Error(f"cancel must have is_set(), as a threading.Event does, not be {cancel!r:.80}")
    busy_threads.append(thread := threading.current_thread())
    try:
        return job(options, Watcher(progress, cancel))
    finally:
        busy_threads.remove(thread)


@atexit.register
def stop_daemon_threads() -> None:
    """Their work must end before the libraries that it uses do."""
    exiting.set()
    deadline = time.monotonic() + LONGEST_WAIT_AT_EXIT
    while any(thread.is_alive() for thread in busy_threads) and time.monotonic() < deadline:
        time.sleep(0.01)
