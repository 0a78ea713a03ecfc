"""The warps from a frame to a model's input."""

from typing import Any, Literal, TypeAlias, TypedDict, get_args

import numpy as np
import numpy.typing as npt

from camber import _native
from camber._arguments import Array, ArrayLike, Frame, choice, integer, numbers, text
from camber._dlpack import Queue, device_of, frame_memory, tensor_in
from camber._errors import Error
from camber._layout import FrameLayout, native_layout
from camber._opencl import queue_handle
from camber._opening import opened
from camber._tensors import TensorSpec, output_memory
from camber._typing import Unpack

MATRIX_SHAPES = ((3, 3), (9,))
BYTE, FLOAT = np.dtype(np.uint8), np.dtype(np.float32)

# In the order of the C++ enumerators.
ORDERS = ("rgb", "bgr")
INTERPOLATIONS = ("nearest", "bilinear", "bilinear-clamped")
COLOR_MATRICES = ("bt601", "bt709", "bt2020")
Fit: TypeAlias = Literal["stretch", "letterbox", "letterbox-top-left", "crop"]
FITS: tuple[Fit, ...] = get_args(Fit)


class PictureOptions(TypedDict, total=False):
    """What an "rgb" or "bgr" warp takes beside its size."""

    region: ArrayLike | None
    """The left, top, width and height, in whole pixels, of the part of the frame to show."""
    fit: Fit
    """A letterbox keeps the proportions, and so does "crop", which shows the middle. The default is "stretch"."""
    channels_last: bool
    mean: ArrayLike
    """One number, or three in the picture's order. Each value from 0 to 255 becomes (value - mean) / std."""
    std: ArrayLike
    dtype: npt.DTypeLike
    """uint8 or float32. The default is that of `out`, or else float32 if there is a mean or a std."""
    color_matrix: Literal["bt601", "bt709", "bt2020"]
    """A YUV frame's. The default is "bt601"."""
    full_range: bool
    """The frame's black and white are 0 and 255, not 16 and 235."""


def warp(
    frame: Frame,
    layout: FrameLayout,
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
    """Warp a frame to a view of `size`, which is (width, height), with the GIL released.

    Args:
        matrix: 3x3, from the view's pixel to the frame's. With None, an "rgb" or "bgr" picture shows the whole frame,
            or its `region`.
        planes: "yuv420" gives openpilot's [6, height/2, width/2], "luma" gives [1, width*height], and "rgb" or "bgr"
            gives [1, 3, height, width].
        fill: The value of what lies outside the frame, for luma or a picture. By default the frame's edge repeats,
            and a letterbox is 114.
        device: "cpu", "cuda[:N]", "opencl[:N]", or "auto" for the GPU that holds the frame or `out`, if one does.
            All give the same bytes.
        interpolation: "nearest" by default, or openpilot's older warp: "bilinear" as until 0.9.5, with 0 outside the
            frame, or "bilinear-clamped" as after that. A picture is always bilinear.
        out: The buffer to fill and return, on the host or on `device`, in place of a new array. It may lack a
            leading axis of length 1, as one row of a batch does.
        opencl_queue: As for `load`.
        picture: See PictureOptions.
    """
    if device is None or (device := text(device, "the warp's device")) == "auto":
        device = "opencl" if opencl_queue is not None else device_of(tensor_in(frame)) or device_of(out) or "cpu"
    choice(planes, ("yuv420", "luma", *ORDERS), "planes")
    if unknown := picture.keys() - PictureOptions.__optional_keys__:
        raise TypeError(f"unexpected keyword argument {min(unknown)!r}")
    width, height = extents(size)
    outside = None if fill is None else integer(fill, "fill", 0, 255)
    if matrix is None and planes not in ORDERS:
        raise Error(f"a {planes} warp needs a matrix; for a picture of the whole frame, give planes='rgb' or 'bgr'")
    elements = None if matrix is None else numbers(matrix, "matrix", *MATRIX_SHAPES)
    shape: tuple[int, ...]
    view: _native.RgbPicture | _native.YuvView
    if planes in ORDERS:
        if interpolation not in (None, "bilinear"):
            raise Error(f"an {planes} picture is always bilinear, not {interpolation!r:.80}")
        dtype = picture_dtype(picture, out)
        shape = (1, height, width, 3) if picture.get("channels_last") else (1, 3, height, width)
        view = rgb_picture(elements, width, height, planes, outside, dtype, picture)
    else:
        if picture:
            raise Error(f"{min(picture)} applies only to planes='rgb' or 'bgr'")
        if outside is not None and planes == "yuv420":
            raise Error("a yuv420 warp takes no fill")
        sampling = choice(interpolation or "nearest", INTERPOLATIONS, "interpolation")
        dtype, shape = BYTE, (1, width * height) if planes == "luma" else (6, height // 2, width // 2)
        view = _native.YuvView(elements or (), width, height, planes == "luma", sampling, outside)
    given_queue = queue_handle(opencl_queue)
    device = opened(device)
    queue = ("opencl", given_queue) if given_queue else None if device == "cpu" else _native.warp_queue(device)
    source = frame if is_plain(frame, BYTE) else frame_memory(frame, "the frame", queue)
    result: Array = np.empty(shape, dtype) if out is None else out
    memory = result if out is None else out_memory(out, shape, dtype, queue)
    _native.warp(source, native_layout(layout), view, device, given_queue, memory)
    return result


def placement(
    layout: FrameLayout, size: tuple[int, int], fit: Fit = "letterbox", *, region: ArrayLike | None = None
) -> tuple[int, int, int, int]:
    """The left, top, width and height at which the frame, or its region, lies in a picture, for mapping boxes back.

    A crop reaches past the picture's edges.
    """
    return _native.placement(native_layout(layout), *extents(size), choice(fit, FITS, "fit"), whole_pixels(region))


def is_plain(value: Any, dtype: np.dtype[Any]) -> bool:
    return type(value) is np.ndarray and value.dtype == dtype and value.flags.c_contiguous


def out_memory(out: Any, shape: tuple[int, ...], dtype: np.dtype[Any], queue: Queue) -> Array | _native.DeviceTensor:
    given = tuple(getattr(out, "shape", shape))
    if shape[0] == 1 and given == shape[1:]:
        shape = given
    if is_plain(out, dtype) and given == shape and out.flags.writeable:
        return np.asarray(out)
    return output_memory(out, TensorSpec("out", shape, dtype, dtype), queue)


def picture_dtype(given: PictureOptions, out: Any) -> np.dtype[Any]:
    if given.get("dtype") is None:
        # Each library has its own objects for types, but most spell them as NumPy does.
        held = getattr(out, "dtype", "")
        is_float = held == FLOAT if isinstance(held, np.dtype) else str(held).endswith("float32")
        return FLOAT if is_float or "mean" in given or "std" in given else BYTE
    if given["dtype"] not in (BYTE, FLOAT):
        raise Error(f"a picture's dtype is uint8 or float32, not {given['dtype']!r}")
    return np.dtype(given["dtype"])


def rgb_picture(
    matrix: list[float] | None,
    width: int,
    height: int,
    order: str,
    fill: int | None,
    dtype: np.dtype[Any],
    given: PictureOptions,
) -> _native.RgbPicture:
    return _native.RgbPicture(
        matrix,
        width,
        height,
        ORDERS.index(order),
        bool(given.get("channels_last")),
        choice(given.get("fit", "stretch"), FITS, "fit"),
        fill,
        per_channel(given["mean"], "mean") if "mean" in given else (0, 0, 0),
        per_channel(given["std"], "std") if "std" in given else (1, 1, 1),
        whole_pixels(given.get("region")),
        choice(given.get("color_matrix", "bt601"), COLOR_MATRICES, "color_matrix"),
        bool(given.get("full_range")),
        dtype == FLOAT,
    )


def whole_pixels(region: ArrayLike | None) -> list[int] | None:
    if region is None:
        return None
    given = numbers(region, "region", (4,))
    if not all(abs(each) < 2**31 and each == int(each) for each in given):
        raise Error(f"a region is whole pixels of the frame, not {given}; round it, or use a matrix")
    return [int(each) for each in given]


def extents(size: Any) -> tuple[int, int]:
    width, height = size if type(size) is tuple and len(size) == 2 else numbers(size, "size", (2,))
    return integer(width, "size", 1, _native.max_image_extent), integer(height, "size", 1, _native.max_image_extent)


def per_channel(value: ArrayLike, name: str) -> list[float]:
    given = numbers(value, name, (3,), ())
    return given * (3 // len(given))
