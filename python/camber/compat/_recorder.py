"""Appending results to a journal, without ever making the caller wait for the disk."""

import fcntl
import queue
import shutil
import threading
import time
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from camber._arguments import Array
from camber._errors import Error
from camber._os import sync_contents
from camber.compat._journal import JOURNAL, LOG, MAGIC, Column, columns_record, frame_record, sync_folder

MOST_WAITING_BYTES = 64 << 20
LEAST_FREE_BYTES = 256 << 20  # the rest of the car needs the disk more
SYNC_SECONDS = 1.0


def numeric_array(value: Any) -> Array | None:
    """Without its leading 1, whose place the frames take. None for what `camber diff` could not compare."""
    try:
        array = np.asarray(value)
    except (TypeError, ValueError):
        return None
    if array.dtype.kind not in "biuf" or array.itemsize > 8:
        return None
    return array.reshape(array.shape[1:]) if array.shape[:1] == (1,) else array


class Recorder:
    """A thread does the writing. If that fails, it passes the error to `report`, and every later `add` raises."""

    def __init__(self, folder: Path, report: Callable[[Exception], None]) -> None:
        self._folder, self._report = folder, report
        self._columns: dict[str, list[Column]] = {}
        self._left_out: set[tuple[str, Any]] = set()
        self._waiting: queue.SimpleQueue[bytes | None] = queue.SimpleQueue()
        self._added_bytes = self._written_bytes = 0  # each is changed by one thread only
        self._failure: Exception | None = None
        self._journal = (folder / JOURNAL).open("xb")
        fcntl.flock(self._journal, fcntl.LOCK_EX)
        self._put(MAGIC)
        self._thread = threading.Thread(target=self._write_all, name="camber shadow", daemon=True)
        self._thread.start()

    def add(self, side: str, frame_id: int, result: Mapping[str, Any]) -> None:
        """Copy one result. A side's first fixes its columns."""
        if self._failure is not None:
            raise Error(f"the recording has stopped: {self._failure}")
        if self._added_bytes - self._written_bytes > MOST_WAITING_BYTES:
            raise Error("the disk is too slow, so the frame was left out")
        arrays = {name: array for name, value in result.items() if (array := numeric_array(value)) is not None}
        if side not in self._columns:
            named = (name for name in arrays if isinstance(name, str) and name != "frame_id")
            self._columns[side] = [Column(name, arrays[name].dtype.str, arrays[name].shape) for name in named]
            self._put(columns_record(side, self._columns[side]))

        columns = self._columns[side]
        for name in result.keys() - {column.name for column in columns}:
            if (side, name) not in self._left_out:
                self._left_out.add((side, name))
                LOG.warning("%r of %s is not recorded: it was not an output of numbers in the first result", name, side)
        for name, dtype, shape in columns:
            if name not in arrays or (arrays[name].dtype.str, arrays[name].shape) != (dtype, shape):
                raise Error(f"{name!r} is no longer {np.dtype(dtype)} {list(shape)}, so the frame was left out")
        self._put(frame_record(side, frame_id, b"".join(arrays[column.name].tobytes() for column in columns)))

    def close(self) -> None:
        """Wait until all is written."""
        self._waiting.put(None)
        self._thread.join()

    def _put(self, record: bytes) -> None:
        self._added_bytes += len(record)
        self._waiting.put(record)

    def _write_all(self) -> None:
        try:
            with self._journal:
                sync_folder(self._folder)
                sync_folder(self._folder.parent)
                while self._write_until(time.monotonic() + SYNC_SECONDS):
                    sync_contents(self._journal)
                    if shutil.disk_usage(self._folder).free < LEAST_FREE_BYTES:
                        raise Error(f"the disk has less than {LEAST_FREE_BYTES >> 20} MiB free")
                fcntl.flock(self._journal, fcntl.LOCK_UN)  # or a forked child would keep it locked
        except Exception as error:
            self._failure = error
            self._report(error)

    def _write_until(self, deadline: float) -> bool:
        """Returns False once closed."""
        while (seconds := deadline - time.monotonic()) > 0:
            try:
                record = self._waiting.get(timeout=seconds)
            except queue.Empty:
                break
            if record is None:
                return False
            self._journal.write(record)
            self._journal.flush()
            self._written_bytes += len(record)
        return True
