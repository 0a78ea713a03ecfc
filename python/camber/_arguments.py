"""Checks that turn a caller's values into what the extension module takes, or raise an Error that names them."""

import math
import operator
import os
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Protocol, TypeAlias, TypeVar

import numpy as np
import numpy.typing as npt

from camber._errors import DeviceError, Error

DLPACK_HOST_MEMORY = (1, 3, 11)  # plain, and pinned by CUDA or ROCm


class SupportsDLPack(Protocol):
    def __dlpack_device__(self) -> tuple[int, int]: ...


class HasData(Protocol):
    """A camera buffer such as openpilot's VisionBuf."""

    @property
    def data(self) -> Any: ...


Array: TypeAlias = npt.NDArray[Any]
ArrayLike: TypeAlias = npt.ArrayLike | SupportsDLPack
Frame: TypeAlias = ArrayLike | HasData | Sequence[ArrayLike]
Shapes: TypeAlias = Mapping[str, Sequence[int | tuple[int, int] | str] | str]
PathLike: TypeAlias = str | bytes | os.PathLike[str] | os.PathLike[bytes]
Settings: TypeAlias = Mapping[str, str | float]
T = TypeVar("T")


def instance(value: object, kind: type[T], name: str) -> T:
    if not isinstance(value, kind):
        raise Error(f"{name} must be of type {kind.__name__}, not {type(value).__name__}")
    return value


def by_name(value: Mapping[str, T] | None, name: str) -> Mapping[str, T]:
    if type(value) is dict or isinstance(value, Mapping):
        return value
    if value is None:
        return {}
    raise Error(f"{name} must be a dict from names to values, not {type(value).__name__}")


def text(value: object, name: str) -> str:
    return instance(value, str, name).encode(errors="backslashreplace").decode()


def choice(value: Any, options: tuple[str, ...], name: str) -> int:
    if not isinstance(value, str) or value not in options:
        raise Error(f"{name} is one of {', '.join(map(repr, options))}, not {value!r:.80}")
    return options.index(value)


def settings_text(settings: Settings | None) -> dict[str, str]:
    items = by_name(settings, "settings").items()
    return {text(key, "a setting's name"): text(str(value), key) for key, value in items}


def path_text(value: PathLike, name: str) -> str:
    try:
        path = os.fsdecode(value)
        if b"\0" not in os.fsencode(path):
            return path
    except (TypeError, ValueError):
        pass
    raise Error(f"{name} must be a path, not {value!r:.80}")


def integer(value: Any, name: str, lowest: int = -(2**63), highest: int = 2**63 - 1) -> int:
    try:
        whole = operator.index(value)
    except TypeError:
        raise Error(f"{name} must be a whole number, not {value!r:.80}") from None
    if not lowest <= whole <= highest:
        raise Error(f"{name} must be from {lowest} to {highest}, not {whole}")
    return int(whole)


def number(value: Any, name: str) -> float:
    try:
        math.isnan(value)  # unlike float(), it takes no text
        return float(value)
    except (TypeError, ValueError, OverflowError):
        raise Error(f"{name} must be a number, not {value!r:.80}") from None


def optional_number(value: Any, name: str) -> float | None:
    return None if value is None else number(value, name)


def numbers(value: Any, name: str, *shapes: tuple[int, ...]) -> list[float]:
    """The elements, row by row, of a small array that has one of `shapes`."""
    array = as_array(value, name)
    if array.dtype.kind not in "fiu" or array.itemsize > 8 or array.shape not in shapes:
        wanted = "x".join(map(str, shapes[0]))
        given = "None" if value is None else f"{array.dtype} {list(array.shape)}"
        raise Error(f"{name} must be {wanted} numbers, not {given}")
    elements: list[float] = array.ravel().tolist()
    return elements


def as_array(value: Any, name: str) -> Array:
    """A view of `value` wherever it has memory to share."""
    if type(value) is np.ndarray:
        return value
    try:
        if isinstance(value, np.ndarray) or not hasattr(value, "__dlpack__"):
            return np.asarray(memoryview(value) if isinstance(value, bytes) else value)
        if value.__dlpack_device__()[0] not in DLPACK_HOST_MEMORY:
            raise DeviceError(f"{name} is in a device's memory; copy it to the host first")
        return np.from_dlpack(value)
    except (TypeError, ValueError, BufferError, RuntimeError, AttributeError) as error:
        raise Error(f"{name} cannot be read as an array: {error}") from None


def frame_bytes(frame: Any, name: str) -> memoryview:
    """A frame's bytes, in their shape, which are copied only if they are not contiguous."""
    try:
        view = memoryview(frame)
    except (TypeError, ValueError, BufferError) as error:
        if not isinstance(frame, np.ndarray) and hasattr(frame, "__dlpack__"):
            return frame_bytes(as_array(frame, name), name)
        if not isinstance(frame, np.ndarray) and hasattr(frame, "data"):
            return frame_bytes(frame.data, name)
        raise Error(f"{name} must be a buffer of bytes: {error}") from None
    if view.itemsize != 1:
        raise Error(f"{name} must be a buffer of bytes, but its elements take {view.itemsize} bytes each")
    return view if view.c_contiguous else np.ascontiguousarray(view).data


def listed(one_or_many: Any) -> list[Any]:
    is_many = isinstance(one_or_many, Iterable) and not isinstance(one_or_many, str | bytes)
    return list(one_or_many) if is_many else [one_or_many]
