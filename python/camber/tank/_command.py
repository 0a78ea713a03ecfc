"""From keyword arguments to the flags of `camber tank`, and from its progress lines to a callback."""

import os
from collections.abc import Callable, Container, Iterable, Mapping
from typing import Any, NamedTuple, Protocol, TypedDict

from camber._arguments import PathLike, path_text
from camber._compile import listed
from camber._errors import Error
from camber._program import PROGRESS, run_program


class Cancelled(Error):
    """A pull was stopped on request. What had arrived is kept for the next one."""

    __module__ = "camber.tank"


class Progress(NamedTuple):
    stage: str
    """In turn "download", which counts bytes, "compile" unless the artifact came precompiled, and "check"."""
    done: int
    total: int | None
    """None while it is unknown."""


class Flag(Protocol):
    def is_set(self) -> bool: ...


class StoreOptions(TypedDict, total=False):
    """The flags that `list` and `pull` share. `trust` is one PEM file or several."""

    cache: PathLike | None
    layout: str
    selector_version: int | str | None
    offline: bool
    trust: PathLike | Iterable[PathLike] | None
    device: str
    target: str | None
    allow_host: str | Iterable[str] | None
    timeout: float
    retries: int
    connections: int


class PullOptions(StoreOptions, total=False):
    """`progress` is called on the caller's thread. Any thread may set `cancel`, such as a threading.Event."""

    version: str | int | None
    variant: str | None
    frontend: str | None
    batch_size: int | None
    dynamic: bool
    tuned: str | None
    update: bool
    force: bool
    progress: Callable[[Progress], object] | None
    cancel: Flag | None


def check_names(options: Mapping[str, object], known: type) -> None:
    if unknown := sorted(options.keys() - known.__annotations__.keys()):
        raise Error(f"unknown option {unknown[0]!r}; the options are {', '.join(known.__annotations__)}")


def flags(options: Mapping[str, Any]) -> list[str]:
    """True is a switch, None and False are left out, and a list repeats its flag."""
    words = []
    for name, value in options.items():
        flag = "--" + name.replace("_", "-")
        if value is None or isinstance(value, bool):
            words += [flag] if value else []
            continue
        for one in listed(value):
            words += [flag, path_text(one, name) if isinstance(one, str | bytes | os.PathLike) else str(one)]
    return words


def run_tank(
    *words: str,
    progress: Callable[[Progress], object] | None = None,
    cancel: Flag | None = None,
    successes: Container[int] = (0,),
) -> str:
    def watch(line: str | None) -> None:
        if progress is not None and line is not None and line.startswith(PROGRESS):
            stage, done, total = line.removeprefix(PROGRESS).split()
            progress(Progress(stage, int(done), int(total) or None))
        if cancel is not None and cancel.is_set():
            raise Cancelled("the pull was cancelled")

    watch(None)
    return run_program("tank", *words, watch=watch, successes=successes)


def entry_name(name: object) -> str:
    if not isinstance(name, str) or not name or name.startswith("-"):
        raise Error(f"{name!r:.80} is not the name of an entry")
    return name
