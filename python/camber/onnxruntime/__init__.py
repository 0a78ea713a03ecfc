"""ONNX Runtime's Python interface, served by camber.

import camber.onnxruntime as ort
outputs = ort.InferenceSession("model.onnx").run(None, {"img": image})
"""

import importlib
import sys

from camber._errors import Error
from camber.onnxruntime._binding import IOBinding
from camber.onnxruntime._options import (
    ExecutionMode,
    ExecutionOrder,
    GraphOptimizationLevel,
    RunOptions,
    SessionOptions,
)
from camber.onnxruntime._ports import NodeArg
from camber.onnxruntime._providers import get_all_providers, get_available_providers, get_device
from camber.onnxruntime._session import InferenceSession, ModelMetadata
from camber.onnxruntime._values import OrtValue

# Programs compare this with releases of ONNX Runtime, so it is the release whose interface is followed.
__version__ = "1.32.0"

__all__ = [
    "ExecutionMode",
    "ExecutionOrder",
    "GraphOptimizationLevel",
    "IOBinding",
    "InferenceSession",
    "ModelMetadata",
    "NodeArg",
    "OrtValue",
    "RunOptions",
    "SessionOptions",
    "disable_telemetry_events",
    "get_all_providers",
    "get_available_providers",
    "get_device",
    "install",
    "preload_dlls",
    "set_default_logger_severity",
    "set_default_logger_verbosity",
]


def install() -> None:
    """Make every later `import onnxruntime` in this process give this module."""
    if sys.modules.get("onnxruntime") not in (None, sys.modules[__name__]):
        raise Error("ONNX Runtime is imported already; call install() before anything imports it")
    for suffix in ("", ".capi", ".capi._pybind_state", ".capi.onnxruntime_pybind11_state"):
        sys.modules["onnxruntime" + suffix] = importlib.import_module(__name__ + suffix)


def disable_telemetry_events() -> None:
    """camber sends none."""


def preload_dlls(cuda: bool = True, cudnn: bool = True, msvc: bool = True, directory: str | None = None) -> None:
    """Has no effect: camber finds NVIDIA's libraries itself."""


def set_default_logger_severity(severity: int, /) -> None:
    """Has no effect: camber's notes go to the logger `camber`."""


def set_default_logger_verbosity(verbosity: int, /) -> None:
    """Has no effect: camber's notes go to the logger `camber`."""
