"""The file that a Shadow appends to as it drives, and turning it into the .npz files that `camber diff` reads.

A journal is a run of records, each with its own checksum, so all that reached the disk before a crash can be read. Each
side has one record that lists its columns, and then one for each frame, with the columns' bytes in that order.
"""

import fcntl
import json
import logging
import math
import os
import struct
import zipfile
import zlib
from array import array
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import BinaryIO, NamedTuple

import numpy as np

from camber._arguments import PathLike, path_text
from camber._errors import Error
from camber._files import atomic_file

LOG = logging.getLogger("camber.shadow")
JOURNAL = "unfinished.journal"
MAGIC = b"camber journal 1\n"
SIDES = ("current", "camber")
CHECKSUM = struct.Struct("<I")  # of the rest of the record
HEADER = struct.Struct("<B?qI")  # the side, whether it lists columns, the frame id, and the payload's size


class Column(NamedTuple):
    name: str
    dtype: str
    shape: tuple[int, ...]  # of one frame


def record(side: str, lists_columns: bool, frame_id: int, payload: bytes) -> bytes:
    body = HEADER.pack(SIDES.index(side), lists_columns, frame_id, len(payload)) + payload
    return CHECKSUM.pack(zlib.crc32(body)) + body


def columns_record(side: str, columns: list[Column]) -> bytes:
    return record(side, True, 0, json.dumps(columns).encode())


def frame_record(side: str, frame_id: int, payload: bytes) -> bytes:
    return record(side, False, frame_id, payload)


@dataclass
class Index:
    columns: list[Column] = field(default_factory=list)
    frame_ids: "array[int]" = field(default_factory=lambda: array("q"))
    offsets: "array[int]" = field(default_factory=lambda: array("q"))


def read_index(journal: BinaryIO) -> tuple[list[Index], int]:
    """Each side's index, and how many bytes follow the last whole record."""
    sides, size = [Index() for _ in SIDES], os.fstat(journal.fileno()).st_size
    if journal.read(len(MAGIC)) != MAGIC:
        raise Error(f"{journal.name!r} is empty, or not a journal that this version can read")
    end = len(MAGIC)
    while (start := end + CHECKSUM.size + HEADER.size) <= size:
        (checksum,), header = CHECKSUM.unpack(journal.read(CHECKSUM.size)), journal.read(HEADER.size)
        side, lists_columns, frame_id, length = HEADER.unpack(header)
        if start + length > size or zlib.crc32(payload := journal.read(length), zlib.crc32(header)) != checksum:
            break
        if lists_columns:
            sides[side].columns = [Column(name, dtype, tuple(shape)) for name, dtype, shape in json.loads(payload)]
        else:
            sides[side].frame_ids.append(frame_id)
            sides[side].offsets.append(start)
        end = start + length
    return sides, size - end


def arrays_of(journal: BinaryIO, index: Index) -> Iterator[tuple[Column, Iterable[bytes]]]:
    yield Column("frame_id", np.dtype(np.int64).str, ()), [index.frame_ids.tobytes()]
    start = 0
    for column in index.columns:
        size = np.dtype(column.dtype).itemsize * math.prod(column.shape)
        yield column, (os.pread(journal.fileno(), size, offset + start) for offset in index.offsets)
        start += size


def write_npz(path: Path, journal: BinaryIO, index: Index) -> None:
    with atomic_file(path) as file:
        with zipfile.ZipFile(file, "w") as archive:
            for (name, dtype, shape), pieces in arrays_of(journal, index):
                with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                    header = {"descr": dtype, "fortran_order": False, "shape": (len(index.offsets), *shape)}
                    np.lib.format.write_array_header_1_0(member, header)
                    member.writelines(pieces)
        file.flush()
        os.fsync(file.fileno())


def sync_folder(folder: Path) -> None:
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def finish_recording(folder: PathLike) -> list[Path]:
    """Make current.npz and camber.npz from the journal that a killed Shadow left in `folder`, and return their paths.

    The journal is removed once both are on the disk, unless part of it could not be read.
    """
    path = Path(path_text(folder, "the folder")) / JOURNAL
    files = [path.with_name(f"{side}.npz") for side in SIDES]
    if not path.exists() and all(file.exists() for file in files):
        return files
    try:
        with path.open("rb") as journal:
            fcntl.flock(journal, fcntl.LOCK_EX | fcntl.LOCK_NB)
            sides, unread = read_index(journal)
            for draft in path.parent.glob(".camber-*"):  # of an attempt that was killed
                draft.unlink()
            for file, index in zip(files, sides, strict=True):
                write_npz(file, journal, index)
            sync_folder(path.parent)
            if unread:
                LOG.warning("the last %d bytes of %s are cut short or damaged, and were left out", unread, path)
            else:
                path.unlink()
    except BlockingIOError:
        raise Error(f"{str(path)!r} is still being written") from None
    except OSError as error:
        raise Error(f"cannot finish {str(path)!r}: {error.strerror}") from None
    return files
