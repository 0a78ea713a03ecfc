"""Reaching the OpenCL buffers that openpilot's own warp fills, without copying them."""

import ctypes
import functools
import weakref
from dataclasses import dataclass
from typing import Any

from camber._arguments import integer
from camber._errors import DeviceError
from camber._opencl import LARGEST_HANDLE
from camber._os import OPENCL_LIBRARIES

CL_MEM_SIZE, CL_MEM_CONTEXT, CL_CONTEXT_DEVICES = 0x1102, 0x1106, 0x1081
MOST_DEVICES = 64  # of one context


@functools.cache
def loader() -> ctypes.CDLL:
    """The library that the runtime opens too."""
    try:
        return ctypes.CDLL(OPENCL_LIBRARIES[0])
    except OSError:
        return ctypes.CDLL(OPENCL_LIBRARIES[1])


def check(status: int, function: str) -> None:
    if status != 0:
        raise DeviceError(f"{function} failed with OpenCL's error {status} on an image's buffer or context")


def first_word(function: str, handle: int, question: int) -> int:
    """The answer to a clGet...Info that gives a size, or one or more handles."""
    words = (ctypes.c_size_t * MOST_DEVICES)()
    room = ctypes.c_size_t(ctypes.sizeof(words))
    check(getattr(loader(), function)(ctypes.c_void_p(handle), question, room, words, None), function)
    return int(words[0])


@dataclass(frozen=True)
class ClBuffer:
    """In the form that `Model.run` takes."""

    int_ptr: int
    size: int
    owner: Any


def buffer_of(image: Any) -> ClBuffer:
    """The `mem_address` of openpilot's CLMem is where its cl_mem is kept."""
    address = integer(image.mem_address, "an image's mem_address", 1, LARGEST_HANDLE)
    handle = ctypes.c_size_t.from_address(address).value
    return ClBuffer(handle, first_word("clGetMemObjectInfo", handle, CL_MEM_SIZE), image)


class QueueBeside:
    """A new in-order queue in a buffer's context. openpilot shows Python neither its context nor its queues."""

    def __init__(self, buffer: ClBuffer) -> None:
        context = first_word("clGetMemObjectInfo", buffer.int_ptr, CL_MEM_CONTEXT)
        device = first_word("clGetContextInfo", context, CL_CONTEXT_DEVICES)
        create, status = loader().clCreateCommandQueue, ctypes.c_int32()
        create.restype = ctypes.c_void_p
        self.int_ptr = create(
            ctypes.c_void_p(context), ctypes.c_void_p(device), ctypes.c_uint64(0), ctypes.byref(status)
        )
        check(status.value, "clCreateCommandQueue")
        weakref.finalize(self, loader().clReleaseCommandQueue, ctypes.c_void_p(self.int_ptr))
