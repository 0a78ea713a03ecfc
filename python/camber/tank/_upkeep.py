"""Looking after the cache. A `version` or `variant` that is left out means every one."""

import json
from pathlib import Path
from typing import TypedDict, Unpack

from camber._arguments import PathLike
from camber.tank._command import check_names, entry_name, flags, run_tank


class Selection(TypedDict, total=False):
    version: str | int | None
    variant: str | None
    cache: PathLike | None


def selected(name: str, selection: Selection) -> list[str]:
    check_names(selection, Selection)
    return [entry_name(name), *flags(selection)]


def verify(name: str | None = None, **selection: Unpack[Selection]) -> list[Path]:
    """The files that are damaged or missing, of one entry or of all. The next pull of an entry repairs it."""
    words = flags(selection) if name is None else selected(name, selection)
    findings = json.loads(run_tank("verify", "--json", *words, successes=(0, 1)))
    return [Path(path) for finding in findings for path in finding["damaged"]]


def pin(name: str, **selection: Unpack[Selection]) -> None:
    """Keep an entry, and whatever updates it, through `gc`."""
    run_tank("pin", *selected(name, selection))


def unpin(name: str, **selection: Unpack[Selection]) -> None:
    run_tank("pin", "--undo", *selected(name, selection))


def remove(name: str, **selection: Unpack[Selection]) -> None:
    """Remove an entry, even a pinned one, and its unfinished downloads."""
    run_tank("remove", *selected(name, selection))


def gc(*, keep_entries: bool = False, cache: PathLike | None = None) -> None:
    """Remove all that is not pinned; with `keep_entries`, only replaced versions and unfinished downloads."""
    run_tank("gc", *flags({"keep_entries": bool(keep_entries), "cache": cache}))
