"""Looking after the cache. A `version` or `variant` that is left out means every one."""

from pathlib import Path
from typing import TypedDict

from camber._arguments import PathLike
from camber._jobs import Keywords, compiler, run_job
from camber._keywords import keywords
from camber._typing import Unpack
from camber.tank._options import check_names, entry_name


class Selection(TypedDict, total=False):
    version: str | int | None
    variant: str | None
    cache: PathLike | None


def selected(name: str | None, selection: Selection) -> Keywords:
    check_names(selection, Selection)
    return keywords(name=name, **selection)


def verify(name: str | None = None, **selection: Unpack[Selection]) -> list[Path]:
    """The files that are damaged or missing, of one entry or of all. The next pull of an entry repairs it."""
    return run_job(compiler.verify, selected(None if name is None else entry_name(name), selection))


def rollback(name: str, **selection: Unpack[Selection]) -> Path:
    """Return an entry to its previous version, with no network, and give its path. It stays until a pull updates it."""
    return run_job(compiler.rollback, selected(entry_name(name), selection))


def pin(name: str, **selection: Unpack[Selection]) -> None:
    """Keep an entry, and whatever updates it, through `gc(all=True)`. With a `version`, hold pulls at that one."""
    run_job(compiler.pin, selected(entry_name(name), selection))


def unpin(name: str, **selection: Unpack[Selection]) -> None:
    run_job(compiler.unpin, selected(entry_name(name), selection))


def remove(name: str, **selection: Unpack[Selection]) -> None:
    """Remove an entry, even a pinned one, and its unfinished downloads."""
    run_job(compiler.remove, selected(entry_name(name), selection))


def gc(*, all: bool = False, cache: PathLike | None = None) -> None:
    """Remove unfinished downloads and versions before the previous one; with `all`, every entry that is not pinned."""
    run_job(compiler.gc, keywords(all=all, cache=cache))
