"""The keywords of the tank's functions."""

from collections.abc import Callable, Iterable, Mapping
from typing import TypeAlias, TypedDict

from camber._arguments import ArrayLike, PathLike, Settings, Shapes
from camber._errors import Error
from camber._jobs import Flag, Progress

Files: TypeAlias = PathLike | Iterable[PathLike]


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
    """`progress` is called on the caller's thread. Any thread may set `cancel`, such as a threading.Event.

    `fallback` is ONNX files, or a function that returns them, to make the entry from if the source cannot give it.
    The options after it are those of `camber.compile`, for a fallback and for a source of bare ONNX files.
    """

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
    sha256: str | None
    fallback: Files | Callable[[], Files] | None
    openpilot: bool
    precision: str
    shapes: Shapes | None
    bind: Mapping[str, ArrayLike | PathLike] | None
    states: Mapping[str, str] | None
    settings: Settings | None


def check_names(options: Mapping[str, object], known: type) -> None:
    if unknown := sorted(options.keys() - known.__annotations__.keys()):
        raise Error(f"unknown option {unknown[0]!r}; the options are {', '.join(known.__annotations__)}")


def entry_name(name: object) -> str:
    if not isinstance(name, str) or not name or name.startswith("-"):
        raise Error(f"{name!r:.80} is not the name of an entry")
    return name
