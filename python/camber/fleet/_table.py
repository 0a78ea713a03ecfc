"""The output folder. Its file names are the whole record of what is done, so there is nothing to fall out of step.

_camber.json                          what every row was made with
ROUTE-ID-SEGMENT-KEY.parquet          a segment's rows
_ROUTE-ID-SEGMENT-KEY.broken          why it has none

KEY is a hash of the stamps of all the files that the outcome depends on.
"""

import contextlib
import dataclasses
import hashlib
import io
import json
import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from typing import IO, Any, NamedTuple

from camber._errors import Error, UnavailableError
from camber.fleet._lock import LOCK, locked
from camber.fleet._messages import reason
from camber.fleet._settings import Variant
from camber.fleet._storage import DRAFT, Storage

MANIFEST = "_camber.json"
FORMAT = 1
OUTCOME = re.compile(r"_?(?P<route>\w+-[0-9a-f]{16})-(?P<number>\d+)-(?P<key>[0-9a-f]{16})\.(parquet|broken)", re.ASCII)


class Outcome(NamedTuple):
    file: str
    key: str

    @property
    def is_broken(self) -> bool:
        return self.file.endswith(".broken")


def digest(value: object) -> str:
    return hashlib.sha256(json.dumps(value).encode()).hexdigest()[:16]


def route_id(name: str) -> str:
    """Readers would skip a file that starts with `_` or `.`, and a name may be too long, or differ only in case."""
    readable = "_".join(re.findall("[A-Za-z0-9]+", name))[:100] or "route"
    return f"{readable}-{digest(name)}"


class Table:
    def __init__(self, storage: Storage, made_with: dict[str, object], check_lock: Callable[[], None]) -> None:
        self.location = storage.location
        self.variant: Variant | None = None  # until a worker has loaded the artifact
        self.absent_columns: tuple[str, ...] = ()  # new files must lack them too, since readers go by the first
        self.outcomes: dict[str, dict[int, Outcome]] = defaultdict(dict)  # by route_id and segment
        self._storage, self._made_with, self._check_lock = storage, made_with, check_lock
        names = own_names(storage)
        outcomes = [match for name in sorted(names) if (match := OUTCOME.fullmatch(name))]
        leftovers = [name for name in names if name.startswith(DRAFT)]
        if any(match[0].endswith(".parquet") for match in outcomes):
            self.variant = self._read_manifest()
            for match in outcomes:
                segments, number = self.outcomes[match["route"]], int(match["number"])
                if number in segments:
                    leftovers.append(segments[number].file)
                segments[number] = Outcome(match[0], match["key"])
        else:  # there are no rows to mix with, so a first run with a wrong option binds nobody
            leftovers += [match[0] for match in outcomes]
        for name in leftovers:
            storage.remove(name)

    def begin(self, variant: Variant) -> None:
        manifest = {
            "format": FORMAT,
            "made_with": self._made_with,
            "variant": dataclasses.asdict(variant),
            "has_speed": True,
        }
        self._write(MANIFEST, io.BytesIO(json.dumps(manifest, indent=2).encode() + b"\n"))
        self.variant = variant

    def add_rows(self, route: str, number: int, key: str, parquet: IO[bytes]) -> None:
        self._add(route, number, Outcome(f"{route}-{number:06}-{key}.parquet", key), parquet)

    def add_broken(self, route: str, number: int, key: str, cause: str) -> None:
        text = io.BytesIO(cause.encode(errors="backslashreplace"))
        self._add(route, number, Outcome(f"_{route}-{number:06}-{key}.broken", key), text)

    def cause_of(self, broken: Outcome) -> str:
        with using(self._storage):
            return b"".join(self._storage.read(broken.file)).decode(errors="replace")

    def drop(self, route: str, number: int) -> None:
        if outcome := self.outcomes[route].pop(number, None):
            with using(self._storage):
                self._check_lock()
                self._storage.remove(outcome.file)

    def _add(self, route: str, number: int, outcome: Outcome, content: IO[bytes]) -> None:
        self.drop(route, number)  # first, so that no row is ever there twice
        self._write(outcome.file, content)
        self.outcomes[route][number] = outcome

    def _write(self, name: str, content: IO[bytes]) -> None:
        with using(self._storage):
            self._check_lock()
            self._storage.write(name, content)

    def _read_manifest(self) -> Variant:
        try:
            manifest: dict[str, Any] = json.loads(b"".join(self._storage.read(MANIFEST)))
            if manifest["format"] != FORMAT:
                raise self.mismatch("format", manifest["format"], FORMAT)
            for what, value in self._made_with.items():
                if manifest["made_with"].get(what, value) != value:  # an older table may not know of it
                    raise self.mismatch(what, manifest["made_with"][what], value)
            self.absent_columns = () if manifest.get("has_speed") else ("speed",)
            variant = manifest["variant"]
            return Variant(variant["device"], variant["target"], tuple(variant["files"]))
        except (FileNotFoundError, ValueError, KeyError, TypeError):
            raise Error(f"the table '{self.location}' has rows, but its {MANIFEST} is missing or damaged") from None

    def mismatch(self, what: str, then: object, now: object) -> Error:
        made = f"{what} {json.dumps(then)}, not {json.dumps(now)}"
        return Error(f"the table '{self.location}' was made with {made}; write another table, or remove this one")


def own_names(storage: Storage) -> list[str]:
    """Refuses a folder with anything else that a reader of the table would take for a part of it."""
    names = storage.names()
    for name in sorted(names):
        is_hidden = name.startswith(".") or (name.startswith("_") and MANIFEST in names)
        if not (is_hidden or OUTCOME.fullmatch(name) or name.startswith((DRAFT, LOCK))):
            raise Error(
                f"'{storage.location}' holds '{name}', which is no part of a table; give -o a folder of its own"
            )
    return names


@contextlib.contextmanager
def using(storage: Storage) -> Iterator[None]:
    try:
        yield
    except NotADirectoryError:
        raise Error(f"the table '{storage.location}' must be a folder, but a file is in its way") from None
    except OSError as error:
        raise UnavailableError(f"cannot write the table '{storage.location}': {reason(error)}") from None


@contextlib.contextmanager
def open_table(storage: Storage, made_with: dict[str, object]) -> Iterator[Table]:
    with contextlib.ExitStack() as stack:
        with using(storage):
            own_names(storage)  # before a lock is put into someone else's folder
            table = Table(storage, made_with, stack.enter_context(locked(storage)))
        yield table
