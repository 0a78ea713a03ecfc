"""ONNX Runtime's older home for its public names."""

from camber.onnxruntime import *  # noqa: F403
from camber.onnxruntime.capi.onnxruntime_pybind11_state import *  # noqa: F403
