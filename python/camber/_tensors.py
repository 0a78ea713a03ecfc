"""A model's inputs and outputs, and fitting the caller's arrays to them."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from camber import _native
from camber._arguments import Array, as_array
from camber._dlpack import Queue, device_tensor
from camber._errors import Error


@dataclass(frozen=True, slots=True)
class TensorSpec:
    """An input or an output.

    `declared_dtype` is the ONNX file's: what it calls float16 is float32 here. Where sizes differ from step to
    step, `shape` has their upper bounds and `least_shape` their lower ones; otherwise that is None. `bounded_axis` is
    an output's first axis whose size the data decides.
    """

    name: str
    shape: tuple[int, ...]
    dtype: np.dtype[Any]
    declared_dtype: np.dtype[Any]
    bounded_axis: int | None = None
    least_shape: tuple[int, ...] | None = field(default=None, compare=False)

    def __str__(self) -> str:
        bounds = zip(self.least_shape or self.shape, self.shape, strict=True)
        sizes = ", ".join(str(most) if least == most else f"{least}..{most}" for least, most in bounds)
        return f"{self.dtype} [{sizes}]"


def spec_of(description: "_native.Description") -> TensorSpec:
    name, shape, dtype, declared_dtype, bounded_axis, least = description
    least_shape = None if least is None else tuple(least)
    return TensorSpec(name, tuple(shape), np.dtype(dtype), np.dtype(declared_dtype), bounded_axis, least_shape)


def check_known(names: Iterable[str], specs: Mapping[str, TensorSpec], role: str) -> None:
    for name in names:
        if name not in specs:
            raise Error(f"the model has no {role} {name!r}; its {role}s are {', '.join(map(repr, specs)) or 'none'}")


def input_memory(value: Any, spec: TensorSpec, queue: Queue) -> Array | _native.DeviceTensor:
    """The session judges the shape of an input that has free sizes. Nothing is converted in a GPU's memory."""
    name = f"the input {spec.name!r}"
    tensor = device_tensor(value, name, queue, (spec.dtype, spec.shape))
    if tensor is None:
        return input_array(value, spec)
    if tensor.dtype != spec.dtype.name or (spec.least_shape is None and tuple(tensor.shape) != spec.shape):
        raise Error(f"{name} is on a GPU, where it must be exactly {spec}, not {tensor.dtype} {tensor.shape}")
    return tensor


@dataclass(frozen=True, slots=True)
class Room:
    """What an output's buffer must offer in one step: `shape` has each size that the data decides at its bound."""

    spec: TensorSpec
    shape: tuple[int, ...]

    def is_given_by(self, dtype: str, shape: Sequence[int]) -> bool:
        is_flat = self.spec.least_shape is not None and len(shape) == 1 and shape[0] >= math.prod(self.shape)
        return dtype == self.spec.dtype.name and (is_flat or tuple(shape) in (self.shape, self.spec.shape))

    def __str__(self) -> str:
        bound = "" if self.shape == self.spec.shape else f" or {list(self.spec.shape)}"
        flat = "" if self.spec.least_shape is None else f", or flat with at least {math.prod(self.shape)} elements"
        return f"{self.spec.dtype} {list(self.shape)}{bound}{flat}"


def output_memory(
    value: Any, spec: TensorSpec, queue: Queue, shape: Sequence[int] | None = None
) -> Array | _native.DeviceTensor:
    name = f"the buffer for the output {spec.name!r}"
    room = Room(spec, spec.shape if shape is None else tuple(shape))
    tensor = device_tensor(value, name, queue, (spec.dtype, room.shape))
    if tensor is None:
        return output_array(value, name, room)
    if not room.is_given_by(tensor.dtype, tensor.shape):
        raise Error(f"{name} is on a GPU, where it must be exactly {room}, not {tensor.dtype} {tensor.shape}")
    if not tensor.is_writable:
        raise Error(f"{name} must be writable")
    if (spec.bounded_axis is not None or tuple(tensor.shape) != room.shape) and not hasattr(value, "reshape"):
        raise Error(f"{name} is trimmed to each step's length, so it needs reshape() and slicing")
    return tensor


def input_array(value: Any, spec: TensorSpec) -> Array:
    """`value` itself if kernels can read it as it is, else a copy that has lost nothing."""
    array = value if type(value) is np.ndarray else as_array(value, f"the input {spec.name!r}")
    if array.dtype != spec.dtype:
        array = converted(array, spec, is_plain_python=type(value) in (list, tuple, bool, int, float))
    if spec.least_shape is None and array.shape != spec.shape:
        raise Error(f"the input {spec.name!r} must have the shape {list(spec.shape)}, not {list(array.shape)}")
    flags = array.flags
    if not (flags.c_contiguous and flags.aligned):
        array = array.copy()
    # A NumPy bool can be any byte, where kernels expect 0 or 1.
    if spec.dtype.kind == "b" and array.view(np.uint8).max(initial=0) > 1:
        return np.asarray(array.view(np.uint8) != 0)
    return array


def converted(array: Array, spec: TensorSpec, is_plain_python: bool) -> Array:
    native = array.dtype.newbyteorder("=")
    if native == spec.dtype or (native == np.float16 and spec.dtype == np.float32):
        return array.astype(spec.dtype)
    # Python's own numbers have no element type, so they take the input's if they fit it.
    if is_plain_python and array.dtype.kind in ("biuf" if spec.dtype.kind == "f" else "biu"):
        return values_as(array, spec)
    raise Error(f"the input {spec.name!r} must be {spec.dtype}, not {array.dtype}; convert it with astype()")


def values_as(array: Array, spec: TensorSpec) -> Array:
    """A copy in the input's type. Floats may round, but nothing may overflow or lose a fraction."""
    if array.dtype.kind not in "biuf":
        raise Error(f"the input {spec.name!r} must be {spec.dtype}, not {array.dtype}")
    with np.errstate(all="ignore"):
        cast = array.astype(spec.dtype, order="C")
    if np.can_cast(array.dtype, spec.dtype):
        return cast
    if not np.all(np.isinf(cast) == np.isinf(array) if spec.dtype.kind == "f" else cast == array):
        raise Error(f"the input {spec.name!r} holds a value that {spec.dtype} cannot")
    return cast


def output_array(value: Any, name: str, room: Room) -> Array:
    """A view of the caller's buffer for an output. A copy would be of no use, so anything that needs one is refused."""
    array = as_array(value, name)
    if not (array.dtype.isnative and room.is_given_by(array.dtype.name, array.shape)):
        raise Error(f"{name} must be {room}, not {array.dtype} {list(array.shape)}")
    flags = array.flags
    if not (flags.c_contiguous and flags.aligned):
        raise Error(f"{name} must be contiguous and aligned")
    if flags.writeable and (array is value or not flags.owndata):
        return array
    try:
        return _native.writable_bytes(value).view(array.dtype).reshape(array.shape)
    except TypeError:
        raise Error(f"{name} must be a writable array") from None
