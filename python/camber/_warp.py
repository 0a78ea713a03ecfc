"""The warps from an NV12 frame to a model's input."""

import warnings
from typing import Any, Literal, TypeAlias, TypedDict, Unpack

import numpy as np
import numpy.typing as npt

from camber import _native
from camber._arguments import Array, ArrayLike, Frame, frame_bytes, integer, numbers, text
from camber._dlpack import device_of, frame_memory, tensor_in
from camber._errors import Error
from camber._layout import NV12Layout, native_layout
from camber._opencl import queue_handle
from camber._opening import opened
from camber._tensors import TensorSpec, output_memory

MATRIX_SHAPES = ((3, 3), (9,))
LETTERBOX_GRAY = 114
BYTE = np.dtype(np.uint8)

# In the order of the C++ enumerators.
ORDERS = ("rgb", "bgr")
INTERPOLATIONS = ("nearest", "bilinear", "bilinear-clamped")
FITS = ("stretch", "letterbox", "letterbox-top-left")
COLOR_MATRICES = ("bt601", "bt709", "bt2020")

Fit: TypeAlias = Literal["stretch", "letterbox", "letterbox-top-left"]


class PictureOptions(TypedDict, total=False):
    """What an "rgb" or "bgr" warp takes beside its size."""

    fit: Fit
    """A letterbox keeps the frame's proportions. The default is "stretch"."""
    channels_last: bool
    mean: ArrayLike
    """One number, or three in the picture's order. Each value from 0 to 255 becomes (value - mean) / std."""
    std: ArrayLike
    dtype: npt.DTypeLike
    """uint8 or float32. The default is float32 if there is a mean or a std."""
    color_matrix: Literal["bt601", "bt709", "bt2020"]
    """The frame's. The default is "bt601"."""
    full_range: bool
    """The frame's black and white are 0 and 255, not 16 and 235."""


def warp(
    frame: Frame,
    layout: NV12Layout,
    matrix: ArrayLike | None,
    size: tuple[int, int] = (512, 256),
    planes: Literal["yuv420", "luma", "rgb", "bgr"] = "yuv420",
    fill: int | None = None,
    device: str = "cpu",
    *,
    interpolation: Literal["nearest", "bilinear", "bilinear-clamped"] | None = None,
    out: Any = None,
    opencl_queue: Any = None,
    **picture: Unpack[PictureOptions],
) -> Array:
    """Warp an NV12 frame to a view of `size`, which is (width, height), with the GIL released.

    Args:
        matrix: 3x3, from the view's pixel to the frame's. An "rgb" or "bgr" picture shows the whole frame, so it takes
            None.
        planes: "yuv420" gives openpilot's [6, height/2, width/2], "luma" gives [1, width*height], and "rgb" or "bgr"
            gives [1, 3, height, width].
        fill: The value of what lies outside the frame, for luma or a letterbox. By default the frame's edge repeats,
            and a letterbox is 114.
        device: "cpu", "cuda[:N]", "opencl[:N]", or "auto" for where the frame lies. All give the same bytes: the CPU
            stands in, with a RuntimeWarning, for a device that would not. Pictures are made only on the CPU.
        interpolation: "nearest" by default, or openpilot's older warp: "bilinear" as until 0.9.5, with 0 outside the
            frame, or "bilinear-clamped" as after that. A picture is always bilinear.
        out: The buffer to fill and return, on the host or on `device`, in place of a new array. Not for pictures.
        opencl_queue: As for `load`.
        picture: See PictureOptions.
    """
    if device is None or (device := text(device, "the warp's device")) == "auto":
        device = "opencl" if opencl_queue is not None else device_of(tensor_in(frame)) or "cpu"
    choice(planes, ("yuv420", "luma", *ORDERS), "planes")
    if unknown := picture.keys() - PictureOptions.__optional_keys__:
        raise TypeError(f"unexpected keyword argument {min(unknown)!r}")
    width, height = extents(size)
    outside = None if fill is None else integer(fill, "fill", 0, 255)
    if planes in ORDERS:
        if matrix is not None or interpolation not in (None, "bilinear"):
            raise Error(f"an {planes} picture is the whole frame, resized bilinearly, so its matrix must be None")
        if device != "cpu" or out is not None:
            raise Error(f"an {planes} picture is made on the cpu as a new array, so it takes no device and no out")
        return warp_picture(frame_bytes(frame, "the frame"), layout, width, height, planes, outside, picture)
    if picture:
        raise Error(f"{min(picture)} applies only to planes='rgb' or 'bgr'")
    if outside is not None and planes == "yuv420":
        raise Error("a yuv420 warp takes no fill")
    sampling = choice(interpolation or "nearest", INTERPOLATIONS, "interpolation")
    elements = numbers(matrix, "matrix", *MATRIX_SHAPES)
    shape = (1, width * height) if planes == "luma" else (6, height // 2, width // 2)
    given_queue = queue_handle(opencl_queue)
    device = opened(device)
    queue = ("opencl", given_queue) if given_queue else _native.warp_queue(device)
    source = frame_memory(frame, "the frame", queue)
    view: Array = np.empty(shape, np.uint8) if out is None else out
    memory = view if out is None else output_memory(out, TensorSpec("out", shape, BYTE, BYTE), queue)
    how = (planes == "luma", sampling, outside)
    if note := _native.warp(source, native_layout(layout), elements, width, height, *how, device, given_queue, memory):
        warnings.warn(note, RuntimeWarning, stacklevel=2)
    return view


def placement(layout: NV12Layout, size: tuple[int, int], fit: Fit = "letterbox") -> tuple[int, int, int, int]:
    """The left, top, width and height of the part of a picture that shows the frame, for mapping boxes back."""
    return _native.placement(native_layout(layout), *extents(size), choice(fit, FITS, "fit"))


def warp_picture(
    source: memoryview, layout: NV12Layout, width: int, height: int, order: str, fill: int | None, given: PictureOptions
) -> Array:
    dtype = given.get("dtype", np.float32 if "mean" in given or "std" in given else np.uint8)
    if dtype not in (np.dtype(np.uint8), np.dtype(np.float32)):
        raise Error(f"a picture's dtype is uint8 or float32, not {dtype!r}")
    channels_last = bool(given.get("channels_last"))
    view = np.empty((1, height, width, 3) if channels_last else (1, 3, height, width), dtype)
    _native.warp_picture(
        source,
        native_layout(layout),
        width,
        height,
        ORDERS.index(order),
        channels_last,
        choice(given.get("fit", "stretch"), FITS, "fit"),
        LETTERBOX_GRAY if fill is None else fill,
        per_channel(given.get("mean", 0), "mean"),
        per_channel(given.get("std", 1), "std"),
        choice(given.get("color_matrix", "bt601"), COLOR_MATRICES, "color_matrix"),
        bool(given.get("full_range")),
        view.dtype == np.float32,
        view,
    )
    return view


def choice(value: Any, options: tuple[str, ...], name: str) -> int:
    if not isinstance(value, str) or value not in options:
        raise Error(f"{name} is one of {', '.join(map(repr, options))}, not {value!r:.80}")
    return options.index(value)


def extents(size: Any) -> tuple[int, int]:
    width, height = (integer(extent, "size", 1, _native.max_image_extent) for extent in numbers(size, "size", (2,)))
    return width, height


def per_channel(value: ArrayLike, name: str) -> list[float]:
    given = numbers(value, name, (3,), ())
    return given * (3 // len(given))
