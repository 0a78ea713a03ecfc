"""Getting an entry."""

from dataclasses import dataclass
from pathlib import Path
from typing import Unpack

from camber._arguments import PathLike
from camber._jobs import compiler, run_job
from camber._keywords import keywords
from camber.tank._options import PullOptions, check_names, entry_name


@dataclass(frozen=True)
class Pulled:
    name: str
    version: str
    variant: str
    meta: dict[str, str]
    layout: str
    source: str
    path: Path
    files: dict[str, Path]
    """Every file of the entry that this machine has, by name."""
    details: dict[str, str]
    """What the layout adds: whose the goldens are and an artifact's `signer`, or SHARK's `function_name`."""


def fetch(name: str, source: PathLike | None = None, **options: Unpack[PullOptions]) -> Pulled:
    """As `pull`, but it tells all that is known about the entry."""
    check_names(options, PullOptions)
    progress, cancel = options.pop("progress", None), options.pop("cancel", None)
    return Pulled(**run_job(compiler.pull, keywords(name=entry_name(name), source=source, **options), progress, cancel))


def pull(name: str, source: PathLike | None = None, **options: Unpack[PullOptions]) -> Path:
    """The path of an artifact that has passed its goldens on this machine. A hit makes no connection.

    With `layout="shark"` it is that of an MLIR file, and with "sunnypilot" a folder of pickles. camber runs neither.

    Args:
        source: A folder, an http(s) URL or gs://BUCKET/FOLDER. It may be left out for what is already cached.

    Raises:
        Cancelled: If `cancel` was set. An exception from `progress` stops the pull too.
        MismatchError: If the artifact does not give its golden outputs.
        UnavailableError: If the network, the disk or a tool is at fault.
    """
    return fetch(name, source, **options).path
