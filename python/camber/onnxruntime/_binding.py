"""IOBinding, for tensors in host memory."""

import ctypes
import math
from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
import numpy.typing as npt

from camber._arguments import Array
from camber.onnxruntime._values import OrtValue, dtype_of, require_host

if TYPE_CHECKING:
    from camber.onnxruntime._session import InferenceSession


def value_at(address: int, element_type: npt.DTypeLike | int, shape: Sequence[int]) -> OrtValue:
    """As in ONNX Runtime, the caller keeps that memory alive."""
    dtype = dtype_of(element_type)
    if not address:
        raise RuntimeError("a bound buffer's address is null")
    memory = (ctypes.c_byte * (math.prod(shape) * dtype.itemsize)).from_address(address)
    return OrtValue(np.frombuffer(memoryview(memory), dtype).reshape(shape))


class IOBinding:
    """The inputs of `run_with_iobinding`, and where its outputs go."""

    def __init__(self, session: "InferenceSession") -> None:
        self._input_names = [port.name for port in session.get_inputs()]
        self._inputs: dict[str, OrtValue] = {}
        self._buffers: dict[str, OrtValue | None] = {}  # None asks for a new one in each run
        self._results: dict[str, OrtValue] = {}

    def bind_cpu_input(self, name: str, arr_on_cpu: Array) -> None:
        self.bind_ortvalue_input(name, OrtValue(arr_on_cpu))

    def bind_input(
        self,
        name: str,
        device_type: str,
        device_id: int,
        element_type: npt.DTypeLike | int,
        shape: Sequence[int],
        buffer_ptr: int,
    ) -> None:
        require_host(device_type)
        self.bind_ortvalue_input(name, value_at(buffer_ptr, element_type, shape))

    def bind_ortvalue_input(self, name: str, ortvalue: OrtValue) -> None:
        if name not in self._input_names:
            raise RuntimeError(f"Failed to find input name {name} in the model")
        self._inputs[name] = ortvalue

    def bind_output(
        self,
        name: str,
        device_type: str = "cpu",
        device_id: int = 0,
        element_type: npt.DTypeLike | int | None = None,
        shape: Sequence[int] | None = None,
        buffer_ptr: int | None = None,
    ) -> None:
        """Without `buffer_ptr` the output is a new array in host memory, whatever the device."""
        if buffer_ptr is None:
            self._buffers[name] = None
            return
        if element_type is None or shape is None:
            raise ValueError("`element_type` and `shape` are to be provided if pre-allocated memory is provided")
        require_host(device_type)
        self.bind_ortvalue_output(name, value_at(buffer_ptr, element_type, shape))

    def bind_ortvalue_output(self, name: str, ortvalue: OrtValue) -> None:
        self._buffers[name] = self._results[name] = ortvalue

    def get_outputs(self) -> list[OrtValue]:
        """In the order in which they were bound."""
        if missing := self._buffers.keys() - self._results.keys():
            raise RuntimeError(f"the output {min(missing)!r} has no value until the binding has been run")
        return [self._results[name] for name in self._buffers]

    def copy_outputs_to_cpu(self) -> list[Array]:
        return [value.numpy().copy() for value in self.get_outputs()]

    def clear_binding_inputs(self) -> None:
        self._inputs.clear()

    def clear_binding_outputs(self) -> None:
        self._buffers.clear()
        self._results.clear()

    def synchronize_inputs(self) -> None:
        """Host memory needs no waiting."""

    def synchronize_outputs(self) -> None:
        """A run's outputs are complete when it returns."""

    def _receive(self, arrays: Sequence[Array]) -> None:
        """No buffer is written unless all fit."""
        pairs = list(zip(self._buffers.items(), arrays, strict=True))
        for (name, buffer), array in pairs:
            if buffer is not None and (buffer.numpy().dtype, buffer.numpy().shape) != (array.dtype, array.shape):
                raise RuntimeError(
                    f"the output {name!r} is {array.dtype} {list(array.shape)}, "
                    f"but its buffer is {buffer.numpy().dtype} {buffer.shape()}"
                )
        for (name, buffer), array in pairs:
            if buffer is None:
                self._results[name] = OrtValue(array)
            else:
                buffer.update_inplace(array)
