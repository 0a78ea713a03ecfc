"""Plugging a GPU's driver into the runtime."""

import abc
import threading
from collections import deque
from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

from camber import _native
from camber._arguments import integer, listed, text
from camber._errors import Error

Launch: TypeAlias = tuple[Any, int, int, list[tuple[Any, int, bool]]]
"""A kernel, its work-groups, the threads of one, and each argument's memory, offset and whether it is written."""


class Driver(abc.ABC):
    """What the runtime needs of a GPU. Memory, kernels and recordings are any objects that the driver likes but None.

    Work happens in the order of the calls, which come from any thread, one at a time. An exception becomes a
    DeviceError. A memoryview is valid only during its call.
    """

    name: str
    """The device's, as "family:member"."""
    description: str
    """Of the hardware and the driver's version. Compiled kernels are cached under it."""
    targets: Sequence[str]
    """Best first: one "amd:gfxN", or some of "opencl" and "opencl:images"."""
    takes_offsets: bool = False
    """Whether an argument may start anywhere in a buffer."""
    has_float64: bool = False
    pins_mapped_memory: bool = False
    """Whether it stays readable once its owner has freed it. Only then is `map` used under a timeout."""
    image_row_alignment: int = 0
    """In bytes."""

    @abc.abstractmethod
    def allocate(self, size: int, width: int, height: int, channel_bytes: int) -> Any:
        """A buffer if `width` is 0, and otherwise an RGBA image of floats with nothing between its rows."""

    @abc.abstractmethod
    def write(self, memory: Any, offset: int, data: memoryview) -> None:
        """An image is written only whole."""

    @abc.abstractmethod
    def read(self, memory: Any, offset: int, data: memoryview) -> None:
        """Fill `data` from a buffer."""

    def map(self, address: int, size: int) -> Any:
        """Memory through which kernels read that host memory where it lies, or None to have it copied."""
        return None

    def compile(self, source: str) -> bytes:
        """Build OpenCL C that has one kernel."""
        raise NotImplementedError("its driver has no compile method")

    @abc.abstractmethod
    def load(self, binary: bytes, symbol: str) -> Any:
        """The kernel of what `compile` gave, or of an AMD code object."""

    @abc.abstractmethod
    def record(self, launches: list[Launch]) -> Any:
        """A recording, which runs these one after another each time that it is submitted."""

    @abc.abstractmethod
    def rebind(self, recording: Any, index: int, launch: Launch) -> None:
        """Give one launch of a recording that is not running other arguments."""

    @abc.abstractmethod
    def submit(self, recording: Any) -> None:
        """Start a recording that is not running."""

    @abc.abstractmethod
    def poll(self) -> bool:
        """Say at once whether all submitted work has ended."""

    @abc.abstractmethod
    def wait(self) -> None:
        """Wait until it has."""

    @abc.abstractmethod
    def release(self, handle: Any) -> None:
        """Free memory, a kernel or a recording."""


class OneAtATime:
    """Passes calls on to a driver. The garbage collector may release a model in the middle of one, so that waits."""

    def __init__(self, driver: Driver) -> None:
        self._driver, self._turn = driver, threading.Lock()
        self._unwanted: deque[Any] = deque()

    def __getattr__(self, name: str) -> Callable[..., Any]:
        def call(*arguments: Any) -> Any:
            with self._turn:
                self._release_unwanted()
                return getattr(self._driver, name)(*arguments)

        return call

    def release(self, handle: Any) -> None:
        self._unwanted.append(handle)
        if self._turn.acquire(blocking=False):
            try:
                self._release_unwanted()
            finally:
                self._turn.release()

    def _release_unwanted(self) -> None:
        while self._unwanted:
            self._driver.release(self._unwanted.popleft())


def plug_in(driver: Driver) -> None:
    """Make `driver.name` a device for `load`, the pipelines and `warp`, until the process ends."""
    if not isinstance(driver, Driver):
        raise Error(f"the driver must be a camber.Driver, not {driver!r:.80}")
    _native.plug_in(
        OneAtATime(driver),
        text(getattr(driver, "name", None), "the driver's name"),
        text(getattr(driver, "description", None), "the driver's description"),
        [text(each, "a target of the driver") for each in listed(getattr(driver, "targets", None))],
        bool(driver.takes_offsets),
        bool(driver.has_float64),
        bool(driver.pins_mapped_memory),
        integer(driver.image_row_alignment, "the driver's image_row_alignment", 0, 2**20),
    )
