"""Where the pixels of a frame lie."""

import functools
from collections.abc import Sequence
from typing import Any, Literal, TypeAlias, get_args

from camber import _native
from camber._arguments import choice, instance, integer, listed
from camber._errors import Error
from camber._typing import Self

PixelFormat: TypeAlias = Literal["nv12", "nv21", "i420", "yuyv", "uyvy", "rgb", "bgr", "gray"]
FORMATS: tuple[PixelFormat, ...] = get_args(PixelFormat)  # in the order of the C++ enumerators


class FrameLayout:
    """A frame's size and pixel format, and where its planes lie.

    NV12 and NV21 have two planes, I420 has three, and the others have one. A frame is one buffer, or a tuple with a
    buffer for each plane.

    Args:
        stride: Bytes from row to row, for each plane, or for the first if the others follow from it. Without it, a
            frame must have exactly the packed length; with it, any length that covers the planes.
        offsets: The byte at which each plane starts in a frame of one buffer, if not straight after the one before.
    """

    def __init__(
        self,
        width: int,
        height: int,
        format: PixelFormat,
        *,
        stride: int | Sequence[int] | None = None,
        offsets: Sequence[int] | None = None,
    ) -> None:
        strides = [] if stride is None else [integer(each, "stride") for each in listed(stride)]
        starts = [] if offsets is None else [integer(each, "offsets") for each in listed(offsets)]
        size = integer(width, "width"), integer(height, "height")
        self._native = _native.FrameLayout(*size, choice(format, FORMATS, "format"), strides, starts)
        self._is_packed = not strides

    @property
    def width(self) -> int:
        """In pixels."""
        return self._native.width

    @property
    def height(self) -> int:
        """In pixels."""
        return self._native.height

    @property
    def format(self) -> PixelFormat:
        """Such as "nv12"."""
        return FORMATS[self._native.format]

    @property
    def stride(self) -> int:
        """Bytes from row to row in the first plane."""
        return self.strides[0]

    @property
    def strides(self) -> tuple[int, ...]:
        """Bytes from row to row in each plane."""
        return tuple(self._native.strides)

    @property
    def offsets(self) -> tuple[int, ...]:
        """The byte at which each plane starts."""
        return tuple(self._native.offsets)

    @property
    def size(self) -> int:
        """The bytes to allocate for one frame."""
        return self._native.size

    def _planes(self) -> tuple[Any, ...]:
        return self.width, self.height, self.format, self.strides, self.offsets

    def __eq__(self, other: object) -> bool:
        """Whether both put every pixel in the same place."""
        return isinstance(other, FrameLayout) and self._planes() == other._planes()

    def __hash__(self) -> int:
        return hash(self._planes())

    def __reduce__(self) -> tuple[Any, ...]:
        padded = functools.partial(FrameLayout, stride=None if self._is_packed else self.strides, offsets=self.offsets)
        return padded, (self.width, self.height, self.format)

    def __repr__(self) -> str:
        return "FrameLayout({}, {}, {!r}, stride={}, offsets={})".format(*self._planes())


class NV12Layout(FrameLayout):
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
        self._native = _native.FrameLayout.nv12(integer(width, "width"), integer(height, "height"), *padding)
        self._is_comma, self._is_packed = False, stride is None

    @classmethod
    def comma(cls, width: int, height: int) -> Self:
        """As the camera driver of comma's devices allocates frames of this size."""
        layout = cls(width, height)
        layout._native = _native.FrameLayout.comma(layout.width, layout.height)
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
    def y_height(self) -> int:
        """The whole rows ahead of chroma."""
        return self.uv_offset // self.stride

    @property
    def uv_offset(self) -> int:
        """The byte at which chroma starts."""
        return self.offsets[1]

    def __reduce__(self) -> tuple[Any, ...]:
        if self._is_comma:
            return NV12Layout.comma, (self.width, self.height)
        stride = None if self._is_packed else self.stride
        return functools.partial(NV12Layout, uv_offset=self.uv_offset), (self.width, self.height, stride)

    def __repr__(self) -> str:
        return f"NV12Layout({self.width}, {self.height}, stride={self.stride}, uv_offset={self.uv_offset})"


def native_layout(layout: FrameLayout, name: str = "layout") -> _native.FrameLayout:
    return instance(layout, FrameLayout, name)._native
