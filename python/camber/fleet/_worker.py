"""The Ray actor that replays segments. It never touches the table, so its death cannot harm it.

Its scratch files have no names, and so vanish with it.
"""

import contextlib
import logging
import logging.handlers
import os
import queue
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import IO, NamedTuple

import camber
from camber._errors import UnavailableError
from camber._files import temporary_folder
from camber.fleet._messages import reason
from camber.fleet._parquet import ColumnError, Result, write_rows
from camber.fleet._settings import Settings, Variant, kind_of
from camber.fleet._storage import BLOCK_BYTES, Folder, Stamp, Storage, joined
from camber.routes import Player, SegmentError


class Played(NamedTuple):
    frames: int
    fault: str | None  # why the segment is broken
    notes: list[str]


class Worker:
    def __init__(self) -> None:
        self._received: dict[str, IO[bytes]] = {}
        self._rows: IO[bytes] | None = None
        self._notes: queue.SimpleQueue[logging.LogRecord] = queue.SimpleQueue()
        logging.getLogger("camber").addHandler(logging.handlers.QueueHandler(self._notes))

    def identify(self) -> tuple[int, str, str]:
        import ray

        node = f"{ray.get_runtime_context().get_node_id()[:8]} at {ray.util.get_node_ip_address()}"
        return os.getpid(), node, camber.__version__

    def load(self, artifact: memoryview, name: str, settings: Settings, routes: Storage) -> Variant:
        self._routes, self._columns = routes, settings.columns
        with temporary_folder() as folder, (folder / "model.camber").open("wb") as file:
            file.write(artifact)
            file.flush()
            try:
                self._player = Player(
                    file.name,
                    focal=settings.focal,
                    wide_focal=settings.wide_focal,
                    calib=settings.calib,
                    speed=settings.speed,
                    right_hand_drive=settings.right_hand_drive,
                    device=settings.device,
                    target=settings.target,
                    threads=settings.threads,
                )
            except camber.Error as error:
                raise type(error)(str(error).replace(file.name, name)) from None
        return Variant(kind_of(self._player.device), self._player.target, tuple(self._player.files))

    def fetch(self, folder: str, files: dict[str, Stamp]) -> str | None:
        """Get a segment ready to play, or say why the driver must send it."""
        self.discard()
        for name, stamp in files.items():
            path = joined(folder, name)
            if isinstance(self._routes, Folder):
                if self._routes.stamp(path) != stamp or not os.access(self._routes.root / path, os.R_OK):
                    self.discard()
                    return "there it is absent, different or unreadable"
                continue
            try:
                self.receive(name, b"")
                for block in self._routes.read(path):
                    self.receive(name, block)
            except OSError as error:
                self.discard()
                return reason(error)
        return None

    def receive(self, name: str, block: bytes) -> None:
        try:
            if name not in self._received:
                self._received[name] = tempfile.TemporaryFile()  # noqa: SIM115
            self._received[name].write(block)
            self._received[name].flush()
        except OSError as error:
            raise UnavailableError(f"cannot keep {name} in {tempfile.gettempdir()}: {reason(error)}") from None

    def discard(self) -> None:
        while self._received:
            self._received.popitem()[1].close()

    def play(self, route: str, number: int, folder: str, restart: bool, keep: bool) -> Played:
        """With `keep`, `take_rows` then has the segment's Parquet. Without it, only the history is wanted."""
        if restart:
            self._player.reset()
        with self._local(folder) as local:
            try:
                results = self._player.play(local)
                frames = self._write(route, number, results) if keep else sum(1 for _ in results)
                fault = None if frames else "it has no frames"
            except SegmentError as error:
                frames, fault = 0, str(error)
            except ColumnError:
                raise
            except camber.Error as error:
                raise UnavailableError(str(error)) from None

        def as_the_user_knows_it(message: str) -> str:
            return message.replace(str(local), joined(self._routes.location, folder))

        notes = [as_the_user_knows_it(self._notes.get().getMessage()) for _ in range(self._notes.qsize())]
        return Played(frames, fault and as_the_user_knows_it(fault), notes)

    def take_rows(self) -> bytes:
        """The next block, or nothing at the end."""
        assert self._rows
        return self._rows.read(BLOCK_BYTES)

    def _write(self, route: str, number: int, results: Iterator[Result]) -> int:
        self._rows = tempfile.TemporaryFile()  # noqa: SIM115
        frames = write_rows(self._rows, route, number, results, self._columns)
        self._rows.seek(0)
        return frames

    @contextlib.contextmanager
    def _local(self, folder: str) -> Iterator[Path]:
        if isinstance(self._routes, Folder) and not self._received:
            yield self._routes.root / folder
            return
        with temporary_folder() as links:
            for name, file in self._received.items():
                Path(links, name).symlink_to(f"/proc/{os.getpid()}/fd/{file.fileno()}")
            yield links
        self.discard()
