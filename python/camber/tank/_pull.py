"""Getting an entry."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Unpack

from camber._arguments import PathLike
from camber.tank._command import PullOptions, check_names, entry_name, flags, run_tank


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
    words = flags({"from": source, "json": True, "progress_lines": True, **options})
    found = json.loads(run_tank("pull", entry_name(name), *words, progress=progress, cancel=cancel))
    files = {member: Path(path) for member, path in found["files"].items()}
    return Pulled(**found | {"path": Path(found["path"]), "files": files})


def pull(name: str, source: PathLike | None = None, **options: Unpack[PullOptions]) -> Path:
    """The path of an artifact that has passed its goldens on this machine. A hit makes no connection.

    With `layout="shark"` it is that of an MLIR file, and with "sunnypilot" a folder of pickles. camber runs neither.

    Args:
        source: A folder, an http(s) URL or gs://BUCKET/FOLDER. It may be left out for what is already cached.

    Raises:
        Cancelled: If `cancel` was set. An exception from `progress` stops the pull too.
    """
    return fetch(name, source, **options).path
