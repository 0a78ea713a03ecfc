"""The keywords of the tank's functions."""

from collections.abc import Callable, Iterable, Mapping
from typing import TypedDict

from camber._arguments import PathLike
from camber._errors import Error
from camber._jobs import Flag, Progress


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


def entry_name(name: object) -> str:
    if not isinstance(name, str) or not name or name.startswith("-"):
        raise Error(f"{name!r:.80} is not the name of an entry")
    return name
