"""A ModelState for openpilot's modeld. Import it in modeld.py in place of the class there; main() stays as it is."""

import logging
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy.typing as npt

import camber
import camber.compat

MODEL_PATH = Path(__file__).parent / "models" / "driving.camber"
TINYGRAD_DEVICES: Path | None = None  # a tg_input_devices.json, to follow it and not take the best device
SEND_RAW_PRED = os.getenv("SEND_RAW_PRED")
LOG = logging.getLogger("modeld")

Arrays = Mapping[str, npt.NDArray[Any]]


class ModelState:
    def __init__(self, cam_w: int, cam_h: int, usbgpu: bool = False, *, path: camber.PathLike | None = None) -> None:
        self.choice = camber.choose_model(path or MODEL_PATH, TINYGRAD_DEVICES, "modeld", usb_gpu=usbgpu)
        LOG.log(
            logging.WARNING if usbgpu else logging.INFO,
            "loading %s because %s",
            self.choice.path.name,
            self.choice.reason,
        )
        self.vision_input_names = ["img", "big_img"]
        self.load((camber.NV12Layout.comma(cam_w, cam_h),) * 2)
        self.input_shapes = {name: spec.shape for name, spec in self.driving.inputs.items()}
        _, planes, height, width = self.input_shapes["new_img"]
        self.input_shapes |= dict.fromkeys(self.vision_input_names, (1, 2 * planes, height, width))
        self.output_slices = self.driving.output_slices

    def load(self, layouts: tuple[camber.NV12Layout, camber.NV12Layout]) -> None:
        self.driving = camber.Driving(
            self.choice.path,
            layouts[0],
            wide_layout=layouts[1],
            device=self.choice.device,
            warp_device=self.choice.warp_device,
        )
        LOG.info("running on %s because %s", self.driving.device, self.driving.device_reason)

    def run(
        self, bufs: Mapping[str, Any], transforms: Arrays, inputs: Arrays, prepare_only: bool = False
    ) -> dict[str, Any] | None:
        """Returns None when there is nothing to publish. Older releases pass `prepare_only` after a dropped frame."""
        # Only the buffers tell how they are laid out. A simulator's are packed, for one.
        layouts = (camber.NV12Layout.of(bufs["img"]), camber.NV12Layout.of(bufs["big_img"]))
        if layouts != (self.driving.layout, self.driving.wide_layout):
            self.load(layouts)
        try:
            result = camber.compat.run_driving(self.driving, bufs, transforms, inputs)
        except camber.NonFiniteError:
            LOG.exception("the step was discarded")
            return None
        if prepare_only:
            return None
        return camber.compat.add_raw_pred(result) if SEND_RAW_PRED else result
