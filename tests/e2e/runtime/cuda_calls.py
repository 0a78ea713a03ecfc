"""The CUDA driver and NVRTC through ctypes, for tests that need a kernel or device memory of their own."""

import ctypes
from ctypes import byref, c_char_p, c_size_t, c_uint, c_void_p

import numpy as np


class CudaError(Exception):
    pass


class KernelNode(ctypes.Structure):
    _fields_ = [("function", c_void_p), ("geometry", c_uint * 7), ("arguments", c_void_p), ("extra", c_void_p)]


def strings(texts):
    return (c_char_p * len(texts))(*(text.encode() for text in texts))


def build(source, headers, architecture=90, form="CUBIN"):
    """The source's "CUBIN" or "PTX"."""
    nvrtc, program, size = ctypes.CDLL("libnvrtc.so.13"), c_void_p(), c_size_t()
    nvrtc.nvrtcCreateProgram(
        byref(program), source.encode(), b"test.cu", len(headers), strings(headers.values()), strings(headers)
    )
    options = strings([f"--gpu-architecture=sm_{architecture}", "--fmad=false", "--std=c++17"])
    has_failed = nvrtc.nvrtcCompileProgram(program, len(options), options) != 0
    part = "ProgramLog" if has_failed else form
    nvrtc[f"nvrtcGet{part}Size"](program, byref(size))
    nvrtc[f"nvrtcGet{part}"](program, result := ctypes.create_string_buffer(size.value))
    nvrtc.nvrtcDestroyProgram(byref(program))
    if has_failed:
        raise CudaError(result.value.decode())
    return result.raw


class Cuda:
    """Makes a device's primary context current, and works in its default stream."""

    def __init__(self, device=0):
        self.library = ctypes.CDLL("libcuda.so.1")
        self.call("cuInit", 0)
        self.call("cuCtxPushCurrent_v2", self.make("cuDevicePrimaryCtxRetain", device))

    def call(self, function, *arguments):
        if status := self.library[function](*arguments):
            self.library.cuGetErrorName(status, byref(name := c_char_p()))
            raise CudaError(f"{function}: {name.value.decode()}")

    def make(self, function, *arguments):
        """Call a function that gives a handle through its first parameter."""
        self.call(function, byref(handle := c_void_p()), *arguments)
        return handle

    def wait(self):
        self.call("cuStreamSynchronize", None)

    def upload(self, array):
        address = self.make("cuMemAlloc_v2", c_size_t(array.nbytes))
        self.call("cuMemcpyHtoDAsync_v2", address, array.tobytes(), c_size_t(array.nbytes), None)
        self.wait()
        return address

    def download(self, address, shape, dtype=np.float32):
        array = np.empty(shape, dtype)
        self.call("cuMemcpyDtoHAsync_v2", c_void_p(array.ctypes.data), address, c_size_t(array.nbytes), None)
        self.wait()
        return array

    def add_kernel(self, graph, function, addresses, after=(), blocks=1, shared_bytes=0):
        arguments = (c_void_p * len(addresses))(*map(ctypes.addressof, addresses))
        node = KernelNode(function, (blocks, 1, 1, 256, 1, 1, shared_bytes), ctypes.addressof(arguments))
        predecessors = (c_void_p * len(after))(*after)
        return self.make("cuGraphAddKernelNode", graph, predecessors, c_size_t(len(after)), byref(node))

    def run(self, graph):
        self.call("cuGraphLaunch", self.make("cuGraphInstantiateWithFlags", graph, c_size_t(0)), None)
        self.wait()
