"""The ModelState of openpilot's dmonitoringmodeld."""

from typing import Any

from camber._arguments import Array, ArrayLike, PathLike
from camber._layout import NV12Layout
from camber._model import LoadOptions
from camber._pipelines import DriverMonitor
from camber._typing import Unpack
from camber.compat._camera_buffers import Repacker
from camber.compat._daemons import DaemonState, following_profile


class DriverMonitorState(DaemonState):
    """Stands in for the ModelState of openpilot's dmonitoringmodeld. One thread may build it and another use it.

    Args:
        tinygrad_devices: openpilot's tg_input_devices.json, to take the device from.
        load_options: As for `camber.load`.
    """

    monitor: DriverMonitor

    def __init__(
        self,
        cam_w: int,
        cam_h: int,
        *,
        path: PathLike,
        tinygrad_devices: PathLike | None = None,
        **load_options: Unpack[LoadOptions],
    ) -> None:
        layout = NV12Layout.comma(cam_w, cam_h)
        options, warp_device = following_profile(load_options, tinygrad_devices, "dmonitoringmodeld")
        self.monitor = DriverMonitor(path, layout, warp_device=warp_device, **options)
        self._describe(self.monitor, "driver monitoring", ["calib"])
        self._cabin = Repacker(layout, "the cabin buffer")

    def run(self, buf: Any, calib: ArrayLike, transform: ArrayLike) -> tuple[Array, float]:
        """Return the flat, unparsed output and the seconds that the step took, or raise NonFiniteError."""
        result = self.monitor.step(self._cabin.fitted(buf).data, calib, transform=transform)
        return result["raw"][0], self.monitor.step_seconds
