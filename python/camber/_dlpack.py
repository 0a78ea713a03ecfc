"""Taking tensors that lie in a GPU's memory, through DLPack."""

from typing import Any, TypeAlias

from camber import _native
from camber._arguments import frame_bytes
from camber._errors import DeviceError, Error

CUDA_MEMORY = (2, 13)  # plain and managed

Queue: TypeAlias = tuple[str, int] | None
"""The name of the GPU that will use a tensor, and its stream there."""


def cuda_device_of(value: Any) -> str | None:
    try:
        kind, ordinal = value.__dlpack_device__()
    except (AttributeError, TypeError, ValueError, BufferError, RuntimeError):
        return None  # reading it as an array says what is wrong
    return f"cuda:{ordinal}" if kind in CUDA_MEMORY else None


def device_tensor(value: Any, name: str, queue: Queue) -> _native.DeviceTensor | None:
    """None unless `value` is in a GPU's memory. Its producer makes the queue wait for any work on it."""
    device = cuda_device_of(value)
    if device is None:
        return None
    user, stream = queue or ("the cpu", None)
    if device != user:
        raise DeviceError(f"{name} is in a device's memory, on {device}, but is wanted on {user}; copy it there first")
    try:
        try:
            capsule = value.__dlpack__(stream=stream, max_version=(1, 0))
        except TypeError:
            capsule = value.__dlpack__(stream=stream)
        tensor = _native.DeviceTensor(capsule, value)
    except (TypeError, ValueError, BufferError, RuntimeError, AttributeError) as error:
        raise Error(f"{name} cannot be read as a tensor: {error}") from None
    if not tensor.is_contiguous:
        raise Error(f"{name} is on {device}, where it must be contiguous")
    return tensor


def tensor_in(frame: Any) -> Any:
    """A camera buffer's `data` if that is a tensor, and otherwise the frame itself."""
    if hasattr(frame, "__dlpack__") or not hasattr(getattr(frame, "data", None), "__dlpack__"):
        return frame
    return frame.data


def frame_memory(frame: Any, name: str, queue: Queue) -> memoryview | _native.DeviceTensor:
    tensor = device_tensor(tensor_in(frame), name, queue)
    if tensor is None:
        return frame_bytes(frame, name)
    if tensor.dtype not in ("uint8", "int8"):
        raise Error(f"{name} must be a buffer of bytes, not of {tensor.dtype}")
    return tensor
