"""OrtValue, for tensors in host memory."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import numpy.typing as npt

from camber._arguments import Array
from camber._typing import Self
from camber.onnxruntime._options import unsupported

ONNX_TYPES = {
    **{1: "float32", 2: "uint8", 3: "int8", 4: "uint16", 5: "int16", 6: "int32", 7: "int64"},
    **{9: "bool", 10: "float16", 11: "float64", 12: "uint32", 13: "uint64"},
}


def type_name(dtype: str) -> str:
    return "tensor({})".format({"float32": "float", "float64": "double"}.get(dtype, dtype))


def dtype_of(element_type: npt.DTypeLike | int) -> np.dtype[Any]:
    """From NumPy's type or ONNX's number."""
    dtype = ONNX_TYPES.get(element_type, object) if isinstance(element_type, int) else element_type
    if np.dtype(dtype).name not in ONNX_TYPES.values():
        unsupported(f"tensors of the type {element_type}")
    return np.dtype(dtype)


def require_host(device_type: str) -> None:
    if device_type != "cpu":
        unsupported(f"memory on {device_type!r}; camber.load takes tensors that stay on a GPU")


class OrtValue:
    """Shares the memory of a contiguous array, and holds a copy of any other."""

    def __init__(self, array: Array) -> None:
        dtype_of(array.dtype)
        self._array = np.asarray(array, order="C")

    @classmethod
    def ortvalue_from_numpy(cls, numpy_obj: Array, /, device_type: str = "cpu", device_id: int = 0) -> Self:
        require_host(device_type)
        return cls(numpy_obj)

    @classmethod
    def ortvalue_from_shape_and_type(
        cls, shape: Sequence[int], element_type: npt.DTypeLike | int, device_type: str = "cpu", device_id: int = 0
    ) -> Self:
        require_host(device_type)
        return cls(np.zeros(shape, dtype_of(element_type)))

    def numpy(self) -> Array:
        return self._array

    def __array__(self, dtype: npt.DTypeLike | None = None, copy: bool | None = None) -> Array:
        return np.array(self._array, dtype) if copy else np.asarray(self._array, dtype)

    def update_inplace(self, data: "Array | OrtValue") -> None:
        given = np.asarray(data)
        if (given.dtype, given.size) != (self._array.dtype, self._array.size):
            raise RuntimeError(
                f"the value is {self._array.dtype} {self.shape()}, not {given.dtype} {list(given.shape)}"
            )
        self._array[...] = given.reshape(self._array.shape)

    def data_ptr(self) -> int:
        return self._array.ctypes.data

    def device_name(self) -> str:
        return "cpu"

    def shape(self) -> list[int]:
        return list(self._array.shape)

    def data_type(self) -> str:
        return type_name(self._array.dtype.name)

    def element_type(self) -> int:
        return next(number for number, name in ONNX_TYPES.items() if name == self._array.dtype.name)

    def tensor_size_in_bytes(self) -> int:
        return self._array.nbytes

    def has_value(self) -> bool:
        return True

    def is_tensor(self) -> bool:
        return True

    def is_sparse_tensor(self) -> bool:
        return False

    def is_tensor_sequence(self) -> bool:
        return False
