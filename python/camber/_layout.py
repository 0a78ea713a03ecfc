"""Where the pixels of an NV12 frame lie."""

import functools
from typing import Any, Self

from camber import _native
from camber._arguments import instance, integer
from camber._errors import Error


class NV12Layout:
    """Where the planes of an NV12 frame lie in its buffer: rows of Y, then half as many of interleaved U and V.

    Args:
        stride: Bytes from row to row, in both planes. Without it, a frame must have exactly the packed length; with
            it, any length that covers the planes.
        y_height: The rows that the Y plane takes up, padding included.
        uv_offset: Where chroma starts, if not straight after those.
    """

    def __init__(
        self,
        width: int,
        height: int,
        stride: int | None = None,
        y_height: int | None = None,
        *,
        uv_offset: int | None = None,
    ) -> None:
        given = {"stride": stride, "y_height": y_height, "uv_offset": uv_offset}
        padding = [None if value is None else integer(value, name) for name, value in given.items()]
        self._native = _native.NV12Layout(integer(width, "width"), integer(height, "height"), *padding)
        self._is_comma, self._is_packed = False, stride is None

    @classmethod
    def comma(cls, width: int, height: int) -> Self:
        """As the camera driver of comma's devices allocates frames of this size."""
        layout = cls(width, height)
        layout._native = _native.NV12Layout.comma(layout.width, layout.height)
        layout._is_comma, layout._is_packed = True, False
        return layout

    @classmethod
    def of(cls, vision_buf: Any) -> Self:
        """That of a VisionBuf, a VisionIpcClient or anything else with `width`, `height`, `stride` and `uv_offset`."""
        try:
            return cls(vision_buf.width, vision_buf.height, vision_buf.stride, uv_offset=vision_buf.uv_offset)
        except AttributeError as error:
            raise Error(f"a camera buffer has width, height, stride and uv_offset, but {error}") from None

    @property
    def width(self) -> int:
        """In pixels."""
        return self._native.width

    @property
    def height(self) -> int:
        """In pixels."""
        return self._native.height

    @property
    def stride(self) -> int:
        """Bytes from row to row."""
        return self._native.stride

    @property
    def y_height(self) -> int:
        """The whole rows ahead of chroma."""
        return self.uv_offset // self.stride

    @property
    def uv_offset(self) -> int:
        """The byte at which chroma starts."""
        return self._native.uv_offset

    @property
    def size(self) -> int:
        """The bytes to allocate for one frame."""
        return self._native.size

    def _planes(self) -> tuple[int, ...]:
        return self.width, self.height, self.stride, self.uv_offset

    def __eq__(self, other: object) -> bool:
        """Whether both put every pixel in the same place."""
        return isinstance(other, NV12Layout) and self._planes() == other._planes()

    def __hash__(self) -> int:
        return hash(self._planes())

    def __reduce__(self) -> tuple[Any, ...]:
        if self._is_comma:
            return NV12Layout.comma, (self.width, self.height)
        stride = None if self._is_packed else self.stride
        return functools.partial(NV12Layout, uv_offset=self.uv_offset), (self.width, self.height, stride)

    def __repr__(self) -> str:
        return f"NV12Layout({self.width}, {self.height}, stride={self.stride}, uv_offset={self.uv_offset})"


def native_layout(layout: NV12Layout, name: str = "layout") -> _native.NV12Layout:
    return instance(layout, NV12Layout, name)._native
