"""Taking tensors that lie in a GPU's memory, through DLPack."""

from typing import Any, TypeAlias

from camber import _native
from camber._arguments import frame_bytes
from camber._errors import DeviceError, Error
from camber._opencl import Form, is_opencl_memory, opencl_tensor

CUDA_MEMORY = (2, 13)  # plain and managed
OPENCL_MEMORY = 4
MOST_PLANES = 3

Queue: TypeAlias = tuple[str, int] | None
"""The name of the GPU that will use a tensor, and its stream there."""


def device_of(value: Any) -> str | None:
    """None for the host. OpenCL has no common numbering of devices, so there the runtime compares contexts."""
    if is_opencl_memory(value):
        return "opencl"
    try:
        kind, ordinal = value.__dlpack_device__()
    except (AttributeError, TypeError, ValueError, BufferError, RuntimeError):
        return None  # reading it as an array says what is wrong
    if kind == OPENCL_MEMORY:
        return "opencl"
    return f"cuda:{ordinal}" if kind in CUDA_MEMORY else None


def device_tensor(value: Any, name: str, queue: Queue, wanted: Form | None = None) -> _native.DeviceTensor | None:
    """None unless `value` is in a GPU's memory. A CUDA tensor's producer makes the queue wait for any work on it."""
    device = device_of(value)
    if device is None:
        return None
    user, stream = queue or ("the cpu", None)
    if device not in (user, user.partition(":")[0]):
        raise DeviceError(f"{name} is in a device's memory, on {device}, but is wanted on {user}; copy it there first")
    if is_opencl_memory(value):
        return opencl_tensor(value, name, wanted)
    if device == "opencl":
        stream = None  # DLPack has no streams there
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
    if device == "opencl" and tensor.byte_offset != 0:
        raise Error(f"{name} is on opencl, where it must start where its buffer does")
    return tensor


def is_tensor(value: Any) -> bool:
    return hasattr(value, "__dlpack__") or is_opencl_memory(value)


def tensor_in(frame: Any) -> Any:
    """A camera buffer's `data` if that is a tensor, and otherwise the frame itself."""
    return frame if is_tensor(frame) or not is_tensor(getattr(frame, "data", None)) else frame.data


def frame_memory(frame: Any, name: str, queue: Queue) -> memoryview | tuple[memoryview, ...] | _native.DeviceTensor:
    if isinstance(frame, tuple | list) and not hasattr(frame, "data"):
        if not 1 <= len(frame) <= MOST_PLANES:
            raise Error(f"{name} must be a buffer of bytes, or one for each plane, not a sequence of {len(frame)}")
        if any(map(device_of, frame)):
            raise Error(f"{name} is on a GPU, where it must be one buffer; give the layout its planes' offsets")
        return tuple(frame_bytes(plane, f"a plane of {name}") for plane in frame)
    tensor = device_tensor(tensor_in(frame), name, queue)
    if tensor is None:
        return frame_bytes(frame, name)
    if tensor.dtype not in ("uint8", "int8"):
        raise Error(f"{name} must be a buffer of bytes, not of {tensor.dtype}")
    return tensor
