"""Taking the caller's OpenCL objects, which pyopencl and its like name by `int_ptr`."""

from typing import Any

from camber._arguments import integer

LARGEST_HANDLE = 2**64 - 1


def queue_handle(queue: Any) -> int:
    """The cl_command_queue as a number, or 0 for None."""
    return 0 if queue is None else integer(getattr(queue, "int_ptr", queue), "opencl_queue", 1, LARGEST_HANDLE)
