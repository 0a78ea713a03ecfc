"""All that the package's Python needs of a particular operating system."""

import os
import shutil
import sys
from pathlib import Path
from typing import IO

# Khronos' loader, and then a driver that comes without one, in the order in which the runtime tries them.
OPENCL_LIBRARIES = (
    ("libOpenCL.1.dylib", "/System/Library/Frameworks/OpenCL.framework/OpenCL")
    if sys.platform == "darwin"
    else ("libOpenCL.so.1", "libOpenCL.so")
)

LINUX_FORM = sys.platform == "linux"


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if LINUX_FORM else os.cpu_count() or 1


def sync_contents(file: IO[bytes]) -> None:
    (os.fdatasync if LINUX_FORM else os.fsync)(file.fileno())


def give_name(unnamed: IO[bytes], path: Path) -> None:
    """Lets `path` open the contents of a temporary file, for as long as that stays open."""
    if LINUX_FORM:
        path.symlink_to(f"/proc/{os.getpid()}/fd/{unnamed.fileno()}")
        return
    unnamed.seek(0)
    with path.open("wb") as copy:
        shutil.copyfileobj(unnamed, copy)
