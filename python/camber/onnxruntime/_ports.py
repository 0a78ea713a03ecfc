"""A model's inputs and outputs as ONNX Runtime shows them, and its rules for the values of inputs."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from camber._arguments import Array
from camber._bounds import is_declared
from camber._onnx_source import Port
from camber.onnxruntime._options import unsupported
from camber.onnxruntime._values import ONNX_TYPES, OrtValue, type_name
from camber.onnxruntime.capi.onnxruntime_pybind11_state import InvalidArgument

DTYPES = {name: np.dtype(name) for name in ONNX_TYPES.values()}


@dataclass(frozen=True)
class NodeArg:
    name: str
    type: str
    shape: list[int | str | None]


def node_arg(port: Port) -> NodeArg:
    return NodeArg(port.name, type_name(port.dtype), list(port.shape or ()))


def require_numpy_type(port: Port) -> None:
    if port.dtype not in DTYPES and port.dtype != "undefined":
        unsupported(f"the type of {port.name!r}, which is {port.dtype}")


def with_named_sizes(port: Port, sizes: dict[str, int]) -> Port:
    if port.shape is None:
        return port
    return port._replace(shape=tuple(sizes.get(size, size) if isinstance(size, str) else size for size in port.shape))


def input_array(value: Any, port: Port) -> Array:
    """A list is converted to the input's type. An array must have it."""
    dtype = DTYPES[port.dtype]
    if isinstance(value, list):
        array = np.array(value, dtype)
    elif isinstance(value, np.ndarray | np.generic | OrtValue):
        array = np.asarray(value)
    else:
        raise RuntimeError(f"the input {port.name!r} must be a NumPy array or a list, not {type(value).__name__}")
    if array.dtype != dtype and array.dtype.newbyteorder("=") != dtype:
        raise InvalidArgument(
            f"Unexpected input data type for {port.name!r}. "
            f"Actual: ({type_name(array.dtype.name)}) , expected: ({type_name(port.dtype)})"
        )
    if not is_declared(array.shape, port):
        fault = "Got invalid dimensions" if array.ndim == len(port.shape or ()) else "Invalid rank"
        raise InvalidArgument(
            f"{fault} for input: {port.name} Got: {list(array.shape)} Expected: {list(port.shape or ())}"
        )
    return array
