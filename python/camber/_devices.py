"""Choosing between openpilot's big and small model, and the devices to run it on."""

import os
from dataclasses import dataclass
from pathlib import Path

from camber import _native
from camber._arguments import PathLike, path_text, text
from camber._chunks import files_holding, is_chunked
from camber._errors import DeviceError, Error
from camber._opening import device_for_dev, has_tinygrad

USB_GPU_IDS = ((0xADD1, 0x0001), (0x3801, 0x0001))  # vendor and product
USB_GPU_DEV = "USB+AMD"
BIG_PREFIX = "big_"
ADRENO = Path("/dev/kgsl-3d0")


def usb_ids(device: Path) -> tuple[int, ...] | None:
    try:
        return tuple(int((device / name).read_bytes(), 16) for name in ("idVendor", "idProduct"))
    except (OSError, ValueError):
        return None  # an interface, or a device that has just been unplugged


def usb_gpu_present(sysfs: PathLike = "/sys") -> bool:
    """Whether comma's USB GPU is plugged in, going by the sysfs that is mounted at `sysfs`."""
    devices = Path(path_text(sysfs, "sysfs"), "bus", "usb", "devices").glob("*")
    return any(usb_ids(device) in USB_GPU_IDS for device in devices)


def lack_of(artifact: Path) -> str:
    """What is missing, if anything."""
    try:
        files_holding(artifact)
    except Error as error:
        return str(error) if is_chunked(artifact) else f"there is no {artifact.name}"
    return ""


def big_neighbour(small: Path) -> Path:
    return small.parent / f"{BIG_PREFIX}{small.name}"


def unlisted_devices(*, is_big: bool) -> tuple[str, str | None]:
    """What openpilot's forks take when their file has no profile: DEV, or else the Adreno if there is one."""
    usual = os.environ.get("DEV", "").strip() or ("QCOM" if ADRENO.exists() else "")
    model = device_for_dev(USB_GPU_DEV if is_big else usual)
    asked = os.environ.get("WARP_DEV", "").strip()
    warp = device_for_dev(asked or usual)
    sends_whole_frames = not asked and warp.startswith("tinygrad:AMD")
    return model, None if warp == "auto" or sends_whole_frames else warp


def profile_devices(tinygrad_devices: PathLike | None, process: str, *, is_big: bool) -> tuple[str, str | None]:
    """The model's device and the warp's. Raises DeviceError if camber cannot use the ones that are meant."""
    if tinygrad_devices is None:
        return device_for_dev(USB_GPU_DEV) if is_big else "auto", None
    file, process = os.fsencode(path_text(tinygrad_devices, "tinygrad_devices")), text(process, "process")
    listed = _native.tinygrad_profile(file, process, is_big, has_tinygrad()) if os.path.lexists(file) else None
    return listed or unlisted_devices(is_big=is_big)


@dataclass(frozen=True)
class ModelChoice:
    """What to give `Driving`, `DriverMonitor` or `load`."""

    path: Path
    device: str
    warp_device: str | None
    is_big: bool
    reason: str
    """Why it is this artifact and not the other."""


def choose_model(
    path: PathLike,
    tinygrad_devices: PathLike | None = None,
    process: str = "modeld",
    *,
    usb_gpu: bool | None = None,
) -> ModelChoice:
    """Pick the artifact at `path` or its `big_` neighbour, and the devices that go with it.

    The big one needs the USB GPU, its own file or all its chunks, and a device in its profile that camber can use.

    Args:
        tinygrad_devices: openpilot's tg_input_devices.json. Without it, the small model's device is "auto". If it or
            the profile is missing, the variables DEV and WARP_DEV stand in.
        process: Whose profiles to take from that file: a key, or its last part.
        usb_gpu: Whether the USB GPU is there. By default, what `usb_gpu_present` says.
    """
    small = Path(path_text(path, "the artifact"))
    big = big_neighbour(small)
    if not (usb_gpu_present() if usb_gpu is None else usb_gpu):
        reason = "there is no USB GPU"
    else:
        try:
            devices = profile_devices(tinygrad_devices, process, is_big=True)
        except DeviceError as refusal:
            reason = str(refusal)
        else:
            if not (reason := lack_of(big)):
                return ModelChoice(big, *devices, is_big=True, reason="the USB GPU and the big artifact are both there")
    return ModelChoice(small, *profile_devices(tinygrad_devices, process, is_big=False), is_big=False, reason=reason)
