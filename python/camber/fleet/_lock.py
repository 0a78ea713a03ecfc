"""Keeping a table to one driver at a time, in a way that a killed driver does not hold it."""

import contextlib
import fcntl
import io
import threading
import time
import uuid
from collections.abc import Callable, Iterator

from camber._errors import UnavailableError
from camber.fleet._messages import say
from camber.fleet._storage import Bucket, Folder, Storage

LOCK = "_lock"
RENEW_SECONDS = 3
LAPSE_SECONDS = 15


def locked(storage: Storage) -> contextlib.AbstractContextManager[Callable[[], None]]:
    """Gives a function to call before each change, which raises if the table has passed to another driver."""
    return file_lock(storage) if isinstance(storage, Folder) else lease(storage)


def in_use(storage: Storage) -> UnavailableError:
    return UnavailableError(f"another run is writing the table '{storage.location}'")


@contextlib.contextmanager
def file_lock(folder: Folder) -> Iterator[Callable[[], None]]:
    folder.root.mkdir(parents=True, exist_ok=True)
    with (folder.root / LOCK).open("ab") as file:
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise in_use(folder) from None
        yield lambda: None


@contextlib.contextmanager
def lease(bucket: Bucket) -> Iterator[Callable[[], None]]:
    """A store has no locks. Each driver keeps rewriting an object of its own, and gives way to any other that changes.

    It writes before it looks, so of two that start together at least one sees the other. No clocks are compared.
    """
    own, ended = f"{LOCK}-{uuid.uuid4().hex}", threading.Event()

    def renew() -> None:
        while not ended.wait(RENEW_SECONDS):
            with contextlib.suppress(OSError):
                if bucket.stamp(own) is None:
                    return
                bucket.overwrite(own, io.BytesIO())

    def check() -> None:
        if bucket.stamp(own) is None:
            raise in_use(bucket)

    bucket.overwrite(own, io.BytesIO())
    renewer = threading.Thread(target=renew, daemon=True)
    renewer.start()
    try:
        outwait(bucket, [name for name in bucket.names() if name.startswith(f"{LOCK}-") and name != own])
        yield check
    finally:
        ended.set()
        renewer.join()
        with contextlib.suppress(OSError):
            bucket.remove(own)


def outwait(bucket: Bucket, leases: list[str]) -> None:
    if not leases:
        return
    say("note", f"another run has left its lock on the table; waiting {LAPSE_SECONDS} s to see whether it is alive")
    first = {name: bucket.stamp(name) for name in leases}
    for _ in range(LAPSE_SECONDS):
        time.sleep(1)
        if any(bucket.stamp(name) not in (stamp, None) for name, stamp in first.items()):
            raise in_use(bucket)
    for name in leases:
        bucket.remove(name)
