"""A local folder and a folder in an object store, behind one interface. Paths are relative, with slashes."""

import contextlib
import os
import shutil
import stat
import urllib.parse
import uuid
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath
from typing import IO, NamedTuple, TypeAlias

import pyarrow
from pyarrow import fs

from camber._errors import Error, UnavailableError
from camber.fleet._messages import reason
from camber.routes import segment_named

BLOCK_BYTES = 16 << 20
DRAFT = "_draft-"  # readers of Parquet skip names that start with an underscore
STORE_RETRY_SECONDS = 60  # Google's client would go on for a quarter of an hour


class Stamp(NamedTuple):
    """A file is taken to be unchanged while these are."""

    size: int
    modified_ns: int


class File(NamedTuple):
    path: str
    stamp: Stamp | None  # none if it is a pipe, say, or a link to nothing


@dataclass
class Listing:
    """One folder, or the files of one segment in a flat download, by their plain names."""

    files: dict[str, File] = field(default_factory=dict)
    fault: str | None = None  # why it could not be listed


def joined(folder: str, name: str) -> str:
    return f"{folder}/{name}" if folder and name else folder or name


def in_download(name: str, names: Collection[str]) -> tuple[str, str] | None:
    """The segment and the plain name of a file such as ROUTE--3--rlog.zst."""
    segment, _, plain = name.rpartition("--")
    return (segment, plain) if plain in names and segment_named(segment) else None


def enter(found: dict[str, Listing], file: File, names: Collection[str]) -> None:
    """A file in a segment's folder comes before its namesake beside that, as it does for `replay`."""
    folder, _, name = file.path.rpartition("/")
    if flat := in_download(name, names):
        found.setdefault(joined(folder, flat[0]), Listing()).files.setdefault(flat[1], file)
    else:
        found[folder].files[name] = file


def blocks_of(file: IO[bytes]) -> Iterator[bytes]:
    while block := file.read(BLOCK_BYTES):
        yield block


def may_be_a_folder(entry: os.DirEntry[str]) -> bool:
    """Nobody can tell of a link to a disk that is not mounted, say."""
    try:
        return entry.is_dir() or (entry.is_symlink() and stat.S_ISDIR(entry.stat().st_mode))
    except OSError:
        return True


class Folder:
    def __init__(self, path: str) -> None:
        self.root = Path(os.path.realpath(path))
        self.location = str(self.root)

    def walk(self, names: Collection[str]) -> dict[str, Listing]:
        """Every folder, this one as "", with its files of these names. Links are followed, but not in a circle."""
        found: dict[str, Listing] = {}
        waiting: list[tuple[str, frozenset[tuple[int, int]]]] = [("", frozenset())]
        while waiting:
            path, above = waiting.pop()
            try:
                status = (self.root / path).stat()
                if (identity := (status.st_dev, status.st_ino)) in above:
                    continue
                found.setdefault(path, Listing())
                with os.scandir(self.root / path) as entries:
                    for entry in entries:
                        if entry.name in names or in_download(entry.name, names):
                            enter(found, File(joined(path, entry.name), self.stamp(joined(path, entry.name))), names)
                        elif may_be_a_folder(entry) and entry.name != "lost+found":
                            waiting.append((joined(path, entry.name), above | {identity}))
            except OSError as error:
                if not path:
                    raise Error(f"cannot list '{self.location}': {reason(error)}") from None
                found[path] = Listing(fault=f"cannot list '{self.root / path}': {reason(error)}")
        return found

    def stamp(self, path: str) -> Stamp | None:
        try:
            status = (self.root / path).stat()
        except OSError:
            return None
        return Stamp(status.st_size, status.st_mtime_ns) if stat.S_ISREG(status.st_mode) else None

    def names(self) -> list[str]:
        return [entry.name for entry in self.root.iterdir()] if self.root.exists() else []

    def read(self, path: str) -> Iterator[bytes]:
        with (self.root / path).open("rb") as file:
            yield from blocks_of(file)

    def write(self, name: str, content: IO[bytes]) -> None:
        """The file appears whole or not at all, even if the power fails."""
        draft = self.root / f"{DRAFT}{uuid.uuid4().hex}"
        try:
            with draft.open("xb") as file:
                shutil.copyfileobj(content, file)
                file.flush()
                os.fsync(file.fileno())
            draft.replace(self.root / name)
        finally:
            draft.unlink(missing_ok=True)

    def remove(self, name: str) -> None:
        (self.root / name).unlink(missing_ok=True)


class Bucket:
    def __init__(self, url: str) -> None:
        parts = urllib.parse.urlsplit(url, allow_fragments=False)
        # Without credentials or options, for messages and the table's manifest.
        bucket = parts.netloc.rpartition("@")[2]
        self.location = f"{parts.scheme}://{bucket}{urllib.parse.unquote(parts.path).rstrip('/')}"
        try:
            self._store, path = fs.FileSystem.from_uri(for_pyarrow(parts))
        except OSError as error:
            raise UnavailableError(f"cannot reach '{self.location}': {reason(error)}") from None
        except (ValueError, pyarrow.ArrowException) as error:
            cause = reason(error).replace(for_pyarrow(parts), self.location)
            raise Error(f"cannot open '{self.location}': {cause}") from None
        self._root = path.rstrip("/")

    def walk(self, names: Collection[str]) -> dict[str, Listing]:
        try:
            entries = self._store.get_file_info(fs.FileSelector(self._root, allow_not_found=True, recursive=True))
        except OSError as error:
            raise UnavailableError(f"cannot list '{self.location}': {reason(error)}") from None
        found: dict[str, Listing] = {}
        for entry in filter(lambda each: each.is_file, entries):
            folder, _, name = entry.path.removeprefix(f"{self._root}/").rpartition("/")
            found.setdefault(folder, Listing())
            if name in names or in_download(name, names):
                enter(found, File(joined(folder, name), Stamp(entry.size, entry.mtime_ns)), names)
        return found

    def stamp(self, path: str) -> Stamp | None:
        entry = self._store.get_file_info(joined(self._root, path))
        return Stamp(entry.size, entry.mtime_ns) if entry.is_file else None

    def names(self) -> list[str]:
        entries = self._store.get_file_info(fs.FileSelector(self._root, allow_not_found=True))
        return [entry.base_name for entry in entries if entry.path.rstrip("/") != self._root]

    def read(self, path: str) -> Iterator[bytes]:
        with self._store.open_input_stream(joined(self._root, path), compression=None) as file:
            yield from blocks_of(file)

    def write(self, name: str, content: IO[bytes]) -> None:
        """By way of a draft, since pyarrow publishes what it has of a stream that is given up."""
        draft = f"{DRAFT}{uuid.uuid4().hex}"
        self.overwrite(draft, content)
        self._store.move(joined(self._root, draft), joined(self._root, name))

    def overwrite(self, name: str, content: IO[bytes]) -> None:
        with self._store.open_output_stream(joined(self._root, name), compression=None) as file:
            for block in blocks_of(content):
                file.write(block)

    def remove(self, name: str) -> None:
        with contextlib.suppress(FileNotFoundError):
            self._store.delete_file(joined(self._root, name))


Storage: TypeAlias = Folder | Bucket


def for_pyarrow(url: urllib.parse.SplitResult) -> str:
    host, options = url.netloc, dict(urllib.parse.parse_qsl(url.query))
    if url.scheme in ("gs", "gcs"):
        options.setdefault("retry_limit_seconds", str(STORE_RETRY_SECONDS))
        if (emulator := os.environ.get("STORAGE_EMULATOR_HOST")) and "endpoint_override" not in options:
            scheme, _, address = emulator.rstrip("/").rpartition("://")
            options |= {"endpoint_override": address, "scheme": scheme or "http"}
            host = f"anonymous@{host.rpartition('@')[2]}"
    path = urllib.parse.quote(urllib.parse.unquote(url.path))  # a name may be given as it is, or escaped
    query = urllib.parse.urlencode(options, quote_via=urllib.parse.quote)
    return urllib.parse.urlunsplit((url.scheme, host, path, query, ""))


def open_storage(location: str) -> Storage:
    scheme, is_url, rest = location.partition("://")
    if not location:
        raise Error("ROUTES and TABLE must not be empty")
    if not is_url or not scheme.isalnum():
        return Folder(location)
    if scheme != "file":
        return Bucket(location)
    path = rest.removeprefix("localhost")
    if not path.startswith("/"):
        raise Error(f"'{location}' must have an absolute path, as in file:///data/routes")
    return Folder(urllib.parse.unquote(path, errors="surrogateescape"))


def name_of(storage: Storage) -> str:
    return PurePosixPath(storage.location).name
