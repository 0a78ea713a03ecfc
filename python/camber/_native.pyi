"""The extension module, which python/native defines. Only the package calls it."""

from collections.abc import Mapping, Sequence
from typing import Any, TypeAlias

import numpy as np
import numpy.typing as npt

Array: TypeAlias = npt.NDArray[Any]
Description: TypeAlias = tuple[str, list[int], str, str, int | None]  # as TensorSpec's fields
Numbers: TypeAlias = Sequence[float]
Queue: TypeAlias = tuple[str, int] | None  # a device and a stream

version: str
max_image_extent: int

class DeviceTensor:
    def __init__(self, capsule: object, exporter: object, /) -> None: ...
    @staticmethod
    def of_cl_mem(memory: int, shape: tuple[int, ...], code: int, bits: int, exporter: object, /) -> DeviceTensor: ...
    @property
    def byte_offset(self) -> int: ...
    @property
    def shape(self) -> list[int]: ...
    @property
    def dtype(self) -> str: ...
    @property
    def is_contiguous(self) -> bool: ...
    @property
    def is_writable(self) -> bool: ...

Memory: TypeAlias = Array | DeviceTensor

class LoadOptions:
    device: str
    threads: int
    target: str
    streaming: bool
    load_timeout: float | None
    step_timeout: float | None
    opencl_form: str
    def use_opencl_queue(self, queue: int, /) -> None: ...

class Session:
    @property
    def inputs(self) -> list[Description]: ...
    @property
    def outputs(self) -> list[Description]: ...
    @property
    def metadata(self) -> dict[str, str]: ...
    @property
    def output_slices(self) -> dict[str, slice]: ...
    @property
    def pipeline(self) -> str: ...
    @property
    def device(self) -> str: ...
    @property
    def device_reason(self) -> str: ...
    @property
    def target(self) -> str: ...
    @property
    def queue(self) -> Queue: ...

class Model:
    def __init__(self, session: Session, /) -> None: ...
    @property
    def seconds(self) -> float: ...
    def try_run(self, inputs: dict[str, Any], out: dict[str, Any], /) -> dict[str, Array] | None: ...
    def run(self, inputs: list[Memory], outputs: list[Memory], /) -> dict[str, Array]: ...
    def reset(self) -> None: ...

def load(path: bytes, options: LoadOptions, /) -> Session: ...
def files_holding(path: bytes, /) -> list[bytes]: ...
def read_range(path: bytes, offset: int, length: int | None, /) -> bytes: ...
def tinygrad_device(dev: str, /) -> str: ...
def tinygrad_profile(path: bytes, process: str, usb_gpu: bool, /) -> tuple[str, str | None]: ...
def writable_bytes(tensor: object, /) -> npt.NDArray[np.uint8]: ...

class NV12Layout:
    def __init__(
        self, width: int, height: int, stride: int | None, y_height: int | None, uv_offset: int | None, /
    ) -> None: ...
    @staticmethod
    def comma(width: int, height: int, /) -> NV12Layout: ...
    @property
    def width(self) -> int: ...
    @property
    def height(self) -> int: ...
    @property
    def stride(self) -> int: ...
    @property
    def uv_offset(self) -> int: ...
    @property
    def size(self) -> int: ...

def warp_queue(device: str, /) -> Queue: ...
def warp(
    frame: memoryview | DeviceTensor,
    layout: NV12Layout,
    matrix: Numbers,
    width: int,
    height: int,
    luma_only: bool,
    bilinear: bool,
    fill: int | None,
    device: str,
    opencl_queue: int,
    out: Memory,
    /,
) -> str: ...
def warp_picture(
    frame: memoryview,
    layout: NV12Layout,
    width: int,
    height: int,
    order: int,
    channels_last: bool,
    fit: int,
    fill: int,
    mean: Numbers,
    deviation: Numbers,
    color_matrix: int,
    full_range: bool,
    as_floats: bool,
    out: Array,
    /,
) -> None: ...
def placement(layout: NV12Layout, width: int, height: int, fit: int, /) -> tuple[int, int, int, int]: ...

class Driving:
    def __init__(
        self,
        session: Session,
        layout: NV12Layout,
        focal: float | None,
        wide_focal: float | None,
        wide_layout: NV12Layout | None,
        settings: Mapping[str, str],
        warp_device: str,
        /,
    ) -> None: ...
    @property
    def device_reason(self) -> str: ...
    @property
    def warp_queue(self) -> Queue: ...
    @property
    def seconds(self) -> float: ...
    def step(
        self,
        road: object,
        wide: object,
        calibration: object,
        desire: int,
        right_hand_drive: bool,
        speed: float,
        transforms: object,
        lateral_delay: float,
        longitudinal_delay: float,
        action_times: object,
        frame_id: int | None,
        inputs: dict[str, Memory],
        /,
    ) -> dict[str, Array]: ...
    def reset(self) -> None: ...

class DriverMonitor:
    def __init__(self, session: Session, layout: NV12Layout, focal: float | None, warp_device: str, /) -> None: ...
    @property
    def device_reason(self) -> str: ...
    @property
    def warp_queue(self) -> Queue: ...
    @property
    def seconds(self) -> float: ...
    def step(self, frame: object, calibration: object, transform: object, /) -> dict[str, Array]: ...
    def reset(self) -> None: ...

class HeadParser:
    def __init__(self, heads: Sequence[tuple[str, int, int]], driver_monitor: bool, /) -> None: ...
    def parse(self, raw: Array, /) -> dict[str, Array]: ...
