"""Getting an entry."""

from dataclasses import dataclass
from pathlib import Path

from camber._arguments import PathLike, listed
from camber._errors import Error
from camber._jobs import Keywords, compiler, run_job
from camber._keywords import bound_keywords, keywords
from camber._typing import Unpack
from camber.tank._options import Files, PullOptions, check_names, entry_name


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


def files_of(fallback: Files | None) -> Keywords:
    if fallback is None:
        return {}
    if not (files := listed(fallback)):
        raise Error("the fallback names no ONNX file")
    return keywords(models=files)


def fetch(name: str, source: PathLike | None = None, **options: Unpack[PullOptions]) -> Pulled:
    """As `pull`, but it tells all that is known about the entry."""
    check_names(options, PullOptions)
    progress, cancel = options.pop("progress", None), options.pop("cancel", None)
    fallback, bound = options.pop("fallback", None), bound_keywords(options.pop("bind", None))
    request = keywords(name=entry_name(name), source=source, **options) | bound
    first = request | (keywords(late_fallback=True) if callable(fallback) else files_of(fallback))
    if (fields := run_job(compiler.pull, first, progress, cancel)) is not None:
        return Pulled(**fields)
    made = fallback() if callable(fallback) else None
    if made is None:
        raise Error("the fallback must return the path of an ONNX file, or several, not None")
    return Pulled(**run_job(compiler.make_entry, request | files_of(made), progress, cancel))


def pull(name: str, source: PathLike | None = None, **options: Unpack[PullOptions]) -> Path:
    """The path of an artifact that has passed its goldens on this machine. A hit makes no connection.

    With `layout="shark"` it is that of an MLIR file, and with "sunnypilot" a folder of pickles. camber runs neither.

    Args:
        source: A folder, an http(s) URL, gs://BUCKET/FOLDER or hf://OWNER/REPO/FILE. It may be left out for what is
            already cached, and the URL of an ONNX file may stand in the name's place.

    Raises:
        Cancelled: If `cancel` was set. An exception from `progress` stops the pull too.
        MismatchError: If the artifact does not give its golden outputs.
        UnavailableError: If the network, the disk or a tool is at fault.
    """
    return fetch(name, source, **options).path
