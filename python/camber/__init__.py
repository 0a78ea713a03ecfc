"""camber compiles camera models ahead of time, and runs them.

camber.compile("model.onnx", "model.camber")
outputs = camber.load("model.camber").run({"img": image})
"""

from camber import _native, tank
from camber._arguments import ArrayLike, Frame, PathLike
from camber._compile import CompileOptions, compile
from camber._devices import ModelChoice, choose_model, usb_gpu_present
from camber._errors import DeadlineError, DeviceError, Error, NonFiniteError, UnavailableError
from camber._jobs import Progress
from camber._layout import FrameLayout, NV12Layout
from camber._load import load
from camber._model import LoadOptions, Model
from camber._pipelines import DriverMonitor, Driving
from camber._plug_in import Driver, Launch, plug_in
from camber._tensors import TensorSpec
from camber._warp import PictureOptions, placement, warp

__version__: str = _native.version

__all__ = [
    "ArrayLike",
    "CompileOptions",
    "DeadlineError",
    "DeviceError",
    "Driver",
    "DriverMonitor",
    "Driving",
    "Error",
    "Frame",
    "FrameLayout",
    "Launch",
    "LoadOptions",
    "Model",
    "ModelChoice",
    "NV12Layout",
    "NonFiniteError",
    "PathLike",
    "PictureOptions",
    "Progress",
    "TensorSpec",
    "UnavailableError",
    "choose_model",
    "compile",
    "load",
    "placement",
    "plug_in",
    "tank",
    "usb_gpu_present",
    "warp",
]
