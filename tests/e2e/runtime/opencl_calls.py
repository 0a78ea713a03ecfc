"""As much of an OpenCL application as tests need, so that they do without pyopencl."""

import contextlib
import ctypes
from ctypes import byref, c_int32, c_size_t, c_uint64, c_void_p

import numpy as np

READ_WRITE, WRITE_ONLY, READ_ONLY = 1, 2, 4
OUT_OF_ORDER = 1
GPU, ANY_DEVICE = 4, 0xFFFFFFFF


def call(name, *arguments):
    assert getattr(ctypes.CDLL("libOpenCL.so.1"), name)(*arguments) == 0, name


def make(name, *arguments):
    function, result = getattr(ctypes.CDLL("libOpenCL.so.1"), name), c_int32()
    function.restype = c_void_p
    made = c_void_p(function(*arguments, byref(result)))
    assert result.value == 0, name
    return made


def first_device():
    """That which camber calls opencl:0."""
    platforms, count, device = (c_void_p * 16)(), c_int32(), c_void_p()
    call("clGetPlatformIDs", len(platforms), platforms, byref(count))
    for kind in (GPU, ANY_DEVICE):
        for platform in platforms[: count.value]:
            with contextlib.suppress(AssertionError):
                call("clGetDeviceIDs", c_void_p(platform), c_uint64(kind), 1, byref(device), None)
                return device
    raise AssertionError("there is no OpenCL device")


class Queue:
    """In a context of its own."""

    def __init__(self, properties=0):
        device = first_device()
        self.context = make("clCreateContext", None, 1, byref(device), None, None)
        self.handle = make("clCreateCommandQueue", self.context, device, c_uint64(properties))
        self.int_ptr = self.handle.value

    def __call__(self, array, flags=READ_WRITE):
        handle = make("clCreateBuffer", self.context, c_uint64(flags), c_size_t(array.nbytes), None)
        whole = (c_size_t(0), c_size_t(array.nbytes))
        call("clEnqueueWriteBuffer", self.handle, handle, 1, *whole, array.tobytes(), 0, None, None)
        return Buffer(self, handle, array)

    @contextlib.contextmanager
    def blocked(self):
        event = make("clCreateUserEvent", self.context)
        call("clEnqueueBarrierWithWaitList", self.handle, 1, byref(event), None)
        try:
            yield
        finally:
            call("clSetUserEventStatus", event, 0)


class Buffer:
    def __init__(self, queue, handle, like):
        self.queue, self.handle, self.shape, self.dtype = queue, handle, like.shape, like.dtype
        self.int_ptr, self.size = handle.value, like.nbytes

    def __del__(self):
        call("clReleaseMemObject", self.handle)

    def get(self):
        array = np.empty(self.shape, self.dtype)
        whole = (c_size_t(0), c_size_t(array.nbytes))
        call("clEnqueueReadBuffer", self.queue.handle, self.handle, 1, *whole, array.ctypes, 0, None, None)
        return array

    def part(self, offset, like):
        region = (c_size_t * 2)(offset, like.nbytes)
        return Buffer(self.queue, make("clCreateSubBuffer", self.handle, c_uint64(0), 0x1220, region), like)
