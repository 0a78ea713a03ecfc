"""Camera buffers as openpilot hands them over, a small model for the cabin camera, and a real picture."""

from types import SimpleNamespace

import numpy as np
from make_generations import CABIN_INPUTS, File, build
from PIL import Image

CABIN_HEADS = {"face_descs_lhd": 12, "face_prob_lhd": 1, "face_descs_rhd": 12, "wheel_on_right": 1, "features": 6}


def cabin_model():
    """Every pixel and every angle moves its outputs."""
    return build(File(CABIN_INPUTS, CABIN_HEADS))


def vision_buf(frame, stride=None, y_height=None, size=None):
    """A stand-in for a VisionBuf that holds `frame`, which is its Y, U and V planes. Its padding is not zeros."""
    luma, u, v = frame
    height, width = luma.shape
    stride, y_height = stride or width, y_height or height
    data = np.full(size or stride * (y_height + height // 2), 0xEE, np.uint8)
    rows = data[: stride * (y_height + height // 2)].reshape(-1, stride)
    rows[:height, :width], rows[y_height:, 0:width:2], rows[y_height:, 1:width:2] = luma, u, v
    data.flags.writeable = False
    return SimpleNamespace(data=data, width=width, height=height, stride=stride, uv_offset=stride * y_height)


def road_picture(data, shape):
    """As BGR planes. On noise, a detector's scores are so small that the oracle's sigmoid is off by percents."""
    picture = Image.open(data / "media" / "comma2k19_preview.png").convert("RGB").resize((shape[3], shape[2]))
    return np.float32(picture)[np.newaxis, ..., ::-1].transpose(0, 3, 1, 2).copy()


def batched(expected):
    """The reference's result, with the leading 1 that camber's has."""
    return {key: np.asarray(value)[np.newaxis] for key, value in expected.items()}
