"""What a model selector shows."""

import builtins
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, TypeAlias

from camber._arguments import PathLike
from camber._jobs import compiler, run_job
from camber._keywords import keywords
from camber._typing import Unpack
from camber.tank._options import StoreOptions, check_names

State: TypeAlias = Literal["absent", "partial", "ready", "outdated"]


@dataclass(frozen=True)
class Entry:
    name: str
    version: str
    variant: str
    meta: dict[str, str]
    layout: str
    source: str
    latest: bool
    """Whether a pull without a version would get this one."""
    download_size: int | None
    """In bytes, of all that this machine needs of it. None if the source does not say, or was not asked."""
    runs_here: bool
    why_not: str | None
    state: State
    """It is "outdated" both for a copy that an update would replace, and for what would replace it."""
    pinned: bool
    path: Path | None
    """The cache's copy, even an outdated one. Unlike `pull`, a listing does not check it."""
    yanked: bool = False
    """Whether its publisher has withdrawn it, so that only a pull that names its version gets it."""
    previous: str | None = None
    """The version that `rollback` would return to."""


def list(
    source: PathLike | None = None, *, version: str | None = None, **options: Unpack[StoreOptions]
) -> builtins.list[Entry]:
    """The entries of `source`, from its last index if it is out of reach. Without one, those of the cache.

    Args:
        version: With `layout="shark"`, the one to list in place of "nightly".
    """
    check_names(options, StoreOptions)
    return [Entry(**row) for row in run_job(compiler.list_entries, keywords(source=source, version=version, **options))]
