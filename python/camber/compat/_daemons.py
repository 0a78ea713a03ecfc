"""What the classes for openpilot's daemons share."""

import logging
from collections.abc import Mapping

import numpy as np

from camber._arguments import Array, PathLike
from camber._devices import profile_devices
from camber._errors import Error
from camber._model import LoadOptions
from camber._tensors import TensorSpec

LOG = logging.getLogger("camber.modeld")


def following_profile(
    options: LoadOptions, tinygrad_devices: PathLike | None, process: str
) -> tuple[LoadOptions, str | None]:
    """The load options with the device of the process's default profile, if there is a file, and the warp's device."""
    if tinygrad_devices is None:
        return options, None
    if options.get("device", "auto") != "auto":
        raise Error("device and tinygrad_devices each name the device; give one of them")
    device, warp_device = profile_devices(tinygrad_devices, process, is_big=False)
    return options | {"device": device}, warp_device


def read_only_zeros(specs: Mapping[str, TensorSpec]) -> dict[str, Array]:
    """A daemon's main() looks at the names and sizes. No step reads these arrays, so writing to one must fail."""
    return {name: np.broadcast_to(np.zeros((), spec.dtype), spec.shape) for name, spec in specs.items()}
