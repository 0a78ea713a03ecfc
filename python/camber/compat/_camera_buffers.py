"""Taking a camera's buffers however their rows are padded."""

import functools
from dataclasses import dataclass
from typing import Any

import numpy as np

from camber._arguments import Array, frame_bytes
from camber._errors import Error
from camber._layout import NV12Layout


@dataclass(frozen=True)
class Buffer:
    """As much of a VisionBuf as a step reads."""

    data: Array
    width: int
    height: int
    stride: int
    uv_offset: int


def zeroed_buffer(layout: NV12Layout) -> Buffer:
    return Buffer(np.zeros(layout.size, np.uint8), layout.width, layout.height, layout.stride, layout.uv_offset)


def planes_of(data: Any, layout: NV12Layout, name: str) -> list[Array]:
    memory = np.frombuffer(frame_bytes(data, name), np.uint8)
    chroma_rows, chroma_bytes = (layout.height + 1) // 2, layout.width + layout.width % 2
    if memory.size < (needed := layout.uv_offset + (chroma_rows - 1) * layout.stride + chroma_bytes):
        raise Error(f"{name} has {memory.size} bytes, but {layout} needs {needed}")
    planes = {0: (layout.height, layout.width), layout.uv_offset: (chroma_rows, chroma_bytes)}
    return [np.ndarray(shape, np.uint8, memory, offset, (layout.stride, 1)) for offset, shape in planes.items()]


class Repacker:
    """Gives one camera's buffers the layout that a pipeline was made for.

    A daemon tells its ModelState only the frames' size. Loading the model again for a simulator's packed frames would
    stall the first step, so those are copied.
    """

    def __init__(self, layout: NV12Layout, name: str) -> None:
        self.layout, self.name = layout, name

    @functools.cached_property
    def spare(self) -> Buffer:
        return zeroed_buffer(self.layout)

    def fitted(self, buf: Any) -> Any:
        """`buf` itself, or a copy that lasts until the next call."""
        given, wanted = NV12Layout.of(buf), self.layout
        if given == wanted:
            return buf
        if (given.width, given.height) != (wanted.width, wanted.height):
            raise Error(
                f"{self.name} is {given.width}x{given.height}, but cam_w and cam_h were {wanted.width}x{wanted.height}"
            )
        copies = planes_of(self.spare.data, wanted, self.name)
        for copy, plane in zip(copies, planes_of(buf.data, given, self.name), strict=True):
            copy[:] = plane
        return self.spare
