"""camber compiles camera models ahead of time, and runs them.

camber.compile("model.onnx", "model.camber")
outputs = camber.load("model.camber").run({"img": image})
"""

from camber import _native
from camber._arguments import ArrayLike, Frame, PathLike
from camber._camera import NV12Layout, warp
from camber._compile import compile
from camber._errors import DeadlineError, DeviceError, Error, NonFiniteError
from camber._model import LoadOptions, Model, load
from camber._pipelines import DriverMonitor, Driving
from camber._tensors import TensorSpec

__version__: str = _native.version

__all__ = [
    "ArrayLike",
    "DeadlineError",
    "DeviceError",
    "DriverMonitor",
    "Driving",
    "Error",
    "Frame",
    "LoadOptions",
    "Model",
    "NV12Layout",
    "NonFiniteError",
    "PathLike",
    "TensorSpec",
    "compile",
    "load",
    "warp",
]
