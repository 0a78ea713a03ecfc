"""Arrays in a GPU's memory that speak DLPack, so that tests need neither PyTorch nor CuPy."""

import ctypes
from ctypes import c_int32, c_int64, c_uint8, c_uint16, c_uint64, c_void_p

import numpy as np

new_capsule = ctypes.PYFUNCTYPE(ctypes.py_object, c_void_p, ctypes.c_char_p, c_void_p)(
    ("PyCapsule_New", ctypes.pythonapi)
)
CUDA, OPENCL, TYPE_CODES = 2, 4, {"i": 0, "u": 1, "f": 2, "b": 6}


class ManagedTensor(ctypes.Structure):
    _fields_ = [
        *[("data", c_void_p), ("device", c_int32 * 2), ("rank", c_int32)],
        *[("code", c_uint8), ("bits", c_uint8), ("lanes", c_uint16)],
        *[("shape", c_void_p), ("strides", c_void_p), ("byte_offset", c_uint64)],
        *[("manager", c_void_p), ("deleter", c_void_p)],
    ]


class Exporter:
    """Says what its `start`, `offset`, `shape`, `strides` and `dtype` do. It adds to `streams` and `exported`."""

    def __dlpack__(self, stream):
        shape, strides = ((c_int64 * len(each))(*each) for each in (self.shape, self.strides or ()))
        tensor = ManagedTensor(self.start, self.__dlpack_device__(), len(self.shape), byte_offset=self.offset)
        tensor.code, tensor.bits, tensor.lanes = TYPE_CODES[self.dtype.kind], 8 * self.dtype.itemsize, 1
        tensor.shape, tensor.strides = ctypes.addressof(shape), self.strides and ctypes.addressof(strides)
        self.streams.append(stream)
        self.exported.append((tensor, shape, strides))
        return new_capsule(ctypes.addressof(tensor), b"dltensor", None)


class DeviceArray(Exporter):
    """A copy of `array`, `offset` bytes into an allocation. Tests may change what it claims about itself."""

    def __init__(self, cuda, array, offset=0, ordinal=0):
        self.cuda, self.shape, self.dtype, self.offset, self.ordinal = cuda, array.shape, array.dtype, offset, ordinal
        self.start = cuda.upload(np.frombuffer(bytes(offset) + array.tobytes(), np.uint8)).value
        self.strides, self.streams, self.exported = None, [], []

    @property
    def address(self):
        return self.start + self.offset

    def get(self):
        return self.cuda.download(c_void_p(self.address), self.shape, self.dtype)

    def __dlpack_device__(self):
        return CUDA, self.ordinal


class OpenClTensor(Exporter):
    """A view of an opencl_calls.Buffer."""

    def __init__(self, buffer, offset=0):
        self.buffer, self.start, self.shape, self.dtype, self.offset = (
            buffer,
            buffer.int_ptr,
            buffer.shape,
            buffer.dtype,
            offset,
        )
        self.strides, self.streams, self.exported = None, [], []

    def __dlpack_device__(self):
        return OPENCL, 0
