"""Each run has a process of its own, so that nothing else shows in its measurements."""

import contextlib
import multiprocessing
import os
import random
import signal
import time
from collections.abc import Callable, Iterator
from multiprocessing.connection import Connection
from typing import Any

from usage import Failure

import camber

SPAWN = multiprocessing.get_context("spawn")
HUNG_AFTER_SECONDS = 600


def still_alive() -> None:
    """The process ends unless this is called again in time. A watching thread would show in the measurements."""
    signal.alarm(HUNG_AFTER_SECONDS)


def send_all(pipe: Connection, generate: Callable[..., Iterator[Any]], *arguments: Any) -> None:
    try:
        for item in generate(*arguments):
            signal.alarm(0)  # the reader may be waiting for a slower run
            pipe.send(item)
    except (Failure, camber.Error) as error:
        pipe.send(error)


@contextlib.contextmanager
def running(target: Callable[..., None], *arguments: Any) -> Iterator[Any]:
    # glibc's further arenas, and the freed blocks in its threads' caches, would look like leaks.
    os.environ["GLIBC_TUNABLES"] = "glibc.malloc.arena_max=1:glibc.malloc.tcache_count=0"
    os.environ["OPENBLAS_NUM_THREADS"] = "1"
    process = SPAWN.Process(target=target, args=arguments, daemon=True)
    process.start()
    try:
        yield process
    finally:
        process.kill()
        process.join()


@contextlib.contextmanager
def elsewhere(generate: Callable[..., Iterator[Any]], *arguments: Any) -> Iterator[Iterator[Any]]:
    """Gives the items of generate(*arguments), which runs in another process."""
    ours, theirs = SPAWN.Pipe(duplex=False)

    def receive() -> Iterator[Any]:
        while True:
            try:
                item = ours.recv()
            except EOFError:
                break
            if isinstance(item, Exception):
                raise item
            yield item
        process.join()
        if process.exitcode == -signal.SIGALRM:
            raise Failure(f"{generate.__name__} hung for {HUNG_AFTER_SECONDS} s")
        if process.exitcode != 0:
            raise Failure(f"{generate.__name__} ended with status {process.exitcode}")

    with ours, running(send_all, theirs, generate, *arguments) as process:
        theirs.close()
        yield receive()


def compete(parent: int) -> None:
    """Take a core, the caches and fresh pages in uneven bursts, so that threads are preempted at any point."""
    rng = random.Random(0)
    while os.getppid() == parent:
        for _ in range(rng.randint(1, 4)):
            bytearray(b"\xff") * rng.randint(1 << 20, 64 << 20)
        time.sleep(rng.uniform(0, 0.05))


@contextlib.contextmanager
def competitor() -> Iterator[None]:
    with running(compete, os.getpid()) as process:
        yield
        if not process.is_alive():
            raise Failure(f"the competing process ended early, with status {process.exitcode}")
