"""Files that may be stored as openpilot's chunks."""

import os
from pathlib import Path

from camber import _native


def is_chunked(path: Path) -> bool:
    return any(os.path.isfile(f"{name}.chunkmanifest") for name in (path, os.path.realpath(path)))  # noqa: PTH113


def files_holding(path: Path) -> list[Path]:
    """The plain file, or the manifest and every chunk. Raises an Error that names a missing one."""
    return [Path(os.fsdecode(file)) for file in _native.files_holding(os.fsencode(path))]


def read_range(path: Path, offset: int = 0, length: int | None = None) -> bytes:
    return _native.read_range(os.fsencode(path), offset, length)


def would_replace(out: Path, model: Path) -> bool:
    if out.resolve() == model.resolve():
        return True
    return out.exists() and any(out.samefile(file) for file in files_holding(model))
