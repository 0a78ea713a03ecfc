"""Writing files so that they appear whole or not at all, and temporary ones so that none stays."""

import contextlib
import os
import tempfile
import uuid
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

from camber import _native
from camber._errors import Error


@contextlib.contextmanager
def atomic_file(path: Path) -> Iterator[BinaryIO]:
    """Write beside `path`, following its links, and take its place only if the block ends well."""
    replaced = path.resolve()
    if replaced.exists() and not replaced.is_file():
        raise Error(f"cannot write {str(path)!r}: it is not a regular file")
    draft = replaced.with_name(f".camber-{uuid.uuid4().hex}")
    try:
        with draft.open("xb") as file:
            yield file
        draft.replace(replaced)
    except OSError as error:
        raise Error(f"cannot write {str(path)!r}: {error.strerror}") from None
    finally:
        with contextlib.suppress(OSError):
            draft.unlink()


@contextlib.contextmanager
def temporary_folder(parent: str | None = None) -> Iterator[Path]:
    """A new folder, in TMPDIR by default. If the process is killed, the next to make one there removes this one."""
    claim = _native.ScratchClaim(os.fsencode(parent or tempfile.gettempdir()))
    try:
        yield Path(os.fsdecode(claim.folder))
    finally:
        claim.release()
