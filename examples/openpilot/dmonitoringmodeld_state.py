"""A ModelState for openpilot's dmonitoringmodeld. Import it in place of the class there; main() stays as it is."""

import logging
from pathlib import Path
from typing import Any

import numpy as np
import numpy.typing as npt

import camber

MODEL_PATH = Path(__file__).parent / "models" / "dmonitoring.camber"
TINYGRAD_DEVICES: Path | None = None  # a tg_input_devices.json, to follow it and not take the best device


class ModelState:
    def __init__(self, cam_w: int, cam_h: int, *, path: camber.PathLike | None = None) -> None:
        self.choice = camber.choose_model(path or MODEL_PATH, TINYGRAD_DEVICES, "dmonitoringmodeld", usb_gpu=False)
        self.load(camber.NV12Layout.comma(cam_w, cam_h))
        self.input_shapes = {name: spec.shape for name, spec in self.monitor.inputs.items()}
        self.output_slices = self.monitor.output_slices
        self.numpy_inputs = {"calib": np.zeros(self.input_shapes["calib"], np.float32)}  # main() asks for its size

    def load(self, layout: camber.NV12Layout) -> None:
        self.monitor = camber.DriverMonitor(self.choice.path, layout, device=self.choice.device)
        logging.getLogger("dmonitoringmodeld").info(
            "running on %s because %s", self.monitor.device, self.monitor.device_reason
        )
        self.layout = layout

    def run(self, buf: Any, calib: npt.NDArray[Any], transform: npt.NDArray[Any]) -> tuple[npt.NDArray[Any], float]:
        """Returns the flat, unparsed output, and the seconds that it took."""
        # Only the buffer tells how it is laid out. A simulator's is packed, for one.
        if (layout := camber.NV12Layout.of(buf)) != self.layout:
            self.load(layout)
        result = self.monitor.step(buf.data, calib, transform=transform)
        return result["raw"][0], self.monitor.step_seconds
