"""What a process holds, and whether that stays flat."""

import contextlib
import ctypes
import gc
import itertools
import operator
import os
import sys
import time
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

# pathlib interns every name, which takes memory that may never return. So measured code makes its paths beforehand.
STATUS, MAPS = Path("/proc/self/status"), Path("/proc/self/maps")


class Failure(Exception):
    """A check of the soak failed."""


class Usage(NamedTuple):
    resident_kib: int  # without the pages of files, which come and go with the machine's other work
    address_space_kib: int
    heap_bytes: int  # handed out by malloc, where a leak shows long before it takes a new page
    python_blocks: int
    mappings: int
    threads: int
    descriptors: int


# Allocators keep some spare room. At full length, leaking malloc's smallest block in each step or load exceeds it.
ALLOWED_GROWTH = Usage(1024, 2048, 16384, 100, mappings=2, threads=0, descriptors=0)


class MallocInfo(ctypes.Structure):
    _fields_ = tuple(
        (name, ctypes.c_size_t)
        for name in "arena ordblks smblks hblks hblkhd usmblks fsmblks uordblks fordblks keepcost".split()  # noqa: SIM905
    )


mallinfo = ctypes.CDLL(None).mallinfo2
mallinfo.restype = MallocInfo


def descriptors() -> dict[int, str]:
    """What each open one refers to."""
    targets = {}
    for link in list(os.scandir("/proc/self/fd")):
        with contextlib.suppress(FileNotFoundError):  # the listing's own
            targets[int(link.name)] = os.readlink(link)  # noqa: PTH115
    return targets


def measure() -> Usage:
    time.sleep(0.05)  # a thread that has been joined is listed for a moment longer
    gc.collect()
    sys._clear_type_cache()
    heap, blocks = mallinfo(), sys.getallocatedblocks()
    lines = STATUS.read_text().splitlines()
    status = {words[0].rstrip(":"): words[1] for words in map(str.split, lines) if len(words) > 1}
    return Usage(
        resident_kib=sum(int(status.get(name, 0)) for name in ("RssAnon", "RssShmem", "VmSwap"))
        or int(status["VmRSS"]),
        address_space_kib=int(status["VmSize"]),
        heap_bytes=heap.uordblks + heap.hblkhd,
        python_blocks=blocks,
        mappings=MAPS.read_bytes().count(b"\n"),
        threads=int(status["Threads"]),
        descriptors=len(descriptors()),
    )


def check_flat(title: str, samples: Sequence[Usage]) -> None:
    """Print how the samples moved. The first was taken after a warm-up."""
    print(f"\n{title:<34}{'first':>12}{'last':>12}{'most growth':>13}{'allowed':>9}")
    faults = []
    for name, allowed, values in zip(Usage._fields, ALLOWED_GROWTH, zip(*samples, strict=True), strict=True):
        # From the lowest so far, or one early release would hide a leak.
        growth = max(map(operator.sub, values, itertools.accumulate(values, min)))
        print(f"  {name:<32}{values[0]:>12}{values[-1]:>12}{growth:>13}{allowed:>9}")
        if growth > allowed:
            faults.append(f"{name} grew by {growth}")
    if faults:
        raise Failure(f"{title}: {', '.join(faults)}")
