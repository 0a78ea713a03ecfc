"""What the classes for openpilot's daemons share."""

import logging
from collections.abc import Iterable

import numpy as np

from camber._arguments import Array, PathLike
from camber._devices import profile_devices
from camber._errors import Error
from camber._model import Loaded, LoadOptions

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


class DaemonState:
    """What a daemon's main() reads of its model."""

    input_shapes: dict[str, tuple[int, ...]]
    output_slices: dict[str, slice]
    numpy_inputs: dict[str, Array]
    """Zeros for each input that `run` takes. No step reads them, so they are read-only."""

    def _describe(self, pipeline: Loaded, subject: str, taken: Iterable[str]) -> None:
        LOG.info("%s runs on %s because %s", subject, pipeline.device, pipeline.device_reason)
        self.input_shapes = {name: spec.shape for name, spec in pipeline.inputs.items()}
        self.output_slices = pipeline.output_slices
        self.numpy_inputs = {
            name: np.broadcast_to(np.zeros((), pipeline.inputs[name].dtype), self.input_shapes[name]) for name in taken
        }
