"""Opening a device of tinygrad's when it is first named."""

import importlib.util
import re
import sys
import threading

import numpy as np

from camber import _native
from camber._errors import DeviceError, Error
from camber._layout import NV12Layout
from camber._plug_in import Driver, plug_in
from camber._tinygrad import DRIVERS, REVISIONS_TRIED

TINYGRAD_NAME = re.compile(rf"tinygrad:(({'|'.join(DRIVERS)})(:[0-9]+)?)")
MOVED = f"camber has been tried with {REVISIONS_TRIED}, and this tinygrad's interface may have moved"

# A device may take many seconds to open, and must not hold up another meanwhile.
turns = {family: threading.RLock() for family in DRIVERS}
plugged_in: dict[str, Driver] = {}
refusals: dict[str, str] = {}  # of those that then failed their trial


def has_tinygrad() -> bool:
    return importlib.util.find_spec("tinygrad") is not None


def device_for_dev(dev: str) -> str:
    """camber's name for the default device of a value of tinygrad's DEV."""
    return _native.tinygrad_device(dev, has_tinygrad())


def cause_of(error: BaseException) -> str:
    if sys.version_info >= (3, 11) and isinstance(error, BaseExceptionGroup):  # noqa: F821
        return f"{error.message} ({'; '.join(map(cause_of, error.exceptions))})"
    return str(error) or type(error).__name__


def fault_in_trial(name: str) -> str | None:
    """A changed meaning of a call would raise nothing, so a small warp must give the processor's bytes."""
    from camber._warp import warp  # which imports this module

    layout, matrix = NV12Layout(64, 48), [[1, 0, 3], [0, 2, 1], [0, 0, 1]]
    frame = np.random.default_rng(0).integers(0, 256, layout.size, np.uint8)
    try:
        theirs, ours = (warp(frame, layout, matrix, (32, 16), device=each) for each in (name, "cpu"))
    except DeviceError as error:
        return str(error)
    return None if np.array_equal(theirs, ours) else "a trial kernel gave wrong results"


def open_tinygrad(name: str, member: str, family: str) -> Driver:
    if not has_tinygrad():
        raise DeviceError(f"the device {name!r} is not available: tinygrad cannot be imported")
    try:
        driver = DRIVERS[family](member)
    except (AttributeError, ImportError, TypeError) as error:
        raise DeviceError(f"the device {name!r} is not available: {cause_of(error)}; {MOVED}") from error
    except Exception as error:
        raise DeviceError(f"the device {name!r} is not available: {cause_of(error)}") from error
    plug_in(driver)
    return driver


def opened(name: str) -> str:
    """The name that the runtime knows this device by, once it is ready for use."""
    if not name.startswith("tinygrad:"):
        return name
    if not (parts := TINYGRAD_NAME.fullmatch(name.removesuffix(":0"))):
        raise Error(f"unknown device {name!r}; tinygrad's are {', '.join(f'tinygrad:{each}[:N]' for each in DRIVERS)}")
    name, member, family = parts.group(0, 1, 2)
    with turns[family]:
        if name not in plugged_in:
            plugged_in[name] = open_tinygrad(name, member, family)
            fault: str | None = "its trial did not end"
            try:
                fault = fault_in_trial(name)
            finally:
                if fault:
                    refusals[name] = f"{fault}; {MOVED}"
    if name in refusals:
        raise DeviceError(f"the device {name!r} is not available: {refusals[name]}")
    return name
