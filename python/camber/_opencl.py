"""Taking the caller's OpenCL objects, which pyopencl and its like name by `int_ptr`."""

import math
from typing import Any, TypeAlias

import numpy as np

from camber import _native
from camber._arguments import integer
from camber._errors import Error

LARGEST_HANDLE = 2**64 - 1
DLPACK_CODES = {"i": 0, "u": 1, "f": 2, "c": 5, "b": 6}

Form: TypeAlias = tuple[np.dtype[Any], tuple[int, ...]]


def queue_handle(queue: Any) -> int:
    """The cl_command_queue as a number, or 0 for None."""
    return 0 if queue is None else integer(getattr(queue, "int_ptr", queue), "opencl_queue", 1, LARGEST_HANDLE)


def is_array(value: Any) -> bool:
    return hasattr(getattr(value, "base_data", None), "int_ptr")


def is_opencl_memory(value: Any) -> bool:
    return is_array(value) or (hasattr(value, "int_ptr") and hasattr(value, "size"))


def opencl_tensor(value: Any, name: str, wanted: Form | None) -> _native.DeviceTensor:
    """An array has its own type and shape. A bare buffer takes the wanted ones if it is of their size, or is bytes."""
    if is_array(value):
        buffer, dtype, shape = value.base_data, np.dtype(value.dtype), tuple(value.shape)
        if value.offset != 0 or not value.flags.c_contiguous:
            raise Error(f"{name} is on opencl, where it must be contiguous and start where its buffer does")
        if dtype.kind not in DLPACK_CODES or not dtype.isnative:
            raise Error(f"{name} is on opencl, where it cannot be of {dtype}")
    else:
        buffer, size = value, integer(value.size, f"the size of {name}", 0, 2**62)
        fits = wanted is not None and wanted[0].itemsize * math.prod(wanted[1]) == size
        dtype, shape = wanted if wanted and fits else (np.dtype(np.uint8), (size,))
    handle = integer(buffer.int_ptr, f"the int_ptr of {name}", 1, LARGEST_HANDLE)
    return _native.DeviceTensor.of_cl_mem(handle, shape, DLPACK_CODES[dtype.kind], 8 * dtype.itemsize, value)
