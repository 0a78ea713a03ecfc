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
from camber._os import give_name
from camber.fleet._messages import reason
from camber.fleet._parquet import ColumnError, Result, write_rows
from camber.fleet._settings import Settings, Variant, kind_of
from camber.fleet._storage import BLOCK_BYTES, File, Folder, Storage, joined
from camber.routes import Player, SegmentError


class Played(NamedTuple):
    frames: int
    fault: str | None  # why the segment is broken
    notes: list[str]


class Worker:
    def __init__(self) -> None:
        self._inputs: dict[str, File] = {}  # of the next segment
        self._received: dict[File, IO[bytes]] = {}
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
                    right_hand_drive=settings.right_hand_drive or None,
                    device=settings.device,
                    target=settings.target,
                    threads=settings.threads,
                )
            except camber.Error as error:
                raise type(error)(str(error).replace(file.name, name)) from None
        return Variant(kind_of(self._player.device), self._player.target, tuple(self._player.files))

    def fetch(self, inputs: dict[str, File]) -> tuple[list[str], str]:
        """Get a segment ready to play. Returns the inputs that the driver must send, and why.

        A log serves three segments, so what the last one had is kept if this one needs it too.
        """
        self._inputs = inputs
        for file in self._received.keys() - inputs.values():
            self.discard(file)
        obstacles = {name: self._fetch_file(file) for name, file in inputs.items() if file not in self._received}
        return [name for name in obstacles if obstacles[name]], next(filter(None, obstacles.values()), "")

    def _fetch_file(self, file: File) -> str | None:
        if isinstance(self._routes, Folder):
            is_there = self._routes.stamp(file.path) == file.stamp and os.access(self._routes.root / file.path, os.R_OK)
            return None if is_there else "there it is absent, different or unreadable"
        try:
            self.receive(file, b"")
            for block in self._routes.read(file.path):
                self.receive(file, block)
        except OSError as error:
            self.discard(file)
            return reason(error)
        return None

    def receive(self, file: File, block: bytes) -> None:
        try:
            if file not in self._received:
                self._received[file] = tempfile.TemporaryFile()  # noqa: SIM115
            self._received[file].write(block)
            self._received[file].flush()
        except OSError as error:
            raise UnavailableError(f"cannot keep {file.path} in {tempfile.gettempdir()}: {reason(error)}") from None

    def discard(self, file: File) -> None:
        self._received.pop(file).close()

    def play(self, route: str, number: int, restart: bool, keep: bool) -> Played:
        """With `keep`, `take_rows` then has the segment's Parquet. Without it, only the history is wanted."""
        if restart:
            self._player.reset()
        with self._linked() as local:
            try:
                results = self._player.play(local / str(number))
                frames = self._write(route, number, results) if keep else sum(1 for _ in results)
                fault = None if frames else "it has no frames"
            except SegmentError as error:
                frames, fault = 0, str(error)
            except ColumnError:
                raise
            except camber.Error as error:
                raise UnavailableError(str(error)) from None

        def as_the_user_knows_it(message: str) -> str:
            for name, file in self._inputs.items():
                message = message.replace(f"'{local / name}'", f"'{joined(self._routes.location, file.path)}'")
            return message.replace(str(local), joined(self._routes.location, route))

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
    def _linked(self) -> Iterator[Path]:
        """A route of just the inputs, so that the rows depend on no file that the table does not know of."""
        with temporary_folder() as links:
            for name, file in self._inputs.items():
                (links / name).parent.mkdir(exist_ok=True)
                if file in self._received:
                    give_name(self._received[file], links / name)
                else:
                    (links / name).symlink_to(Path(self._routes.location, file.path))
            yield links
