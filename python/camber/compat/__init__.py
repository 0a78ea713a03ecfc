"""What existing openpilot and sunnypilot code expects of a model, and running camber in the shadow of one."""

from camber.compat._driver_monitor_state import DriverMonitorState
from camber.compat._driving_step import run_driving
from camber.compat._journal import finish_recording
from camber.compat._metadata import add_raw_pred, read_metadata, write_metadata
from camber.compat._model_state import ModelState
from camber.compat._runners import Runner, SplitRunner
from camber.compat._shadow import Shadow
from camber.compat._sunnypilot_state import SunnypilotModelState

__all__ = [
    "DriverMonitorState",
    "ModelState",
    "Runner",
    "Shadow",
    "SplitRunner",
    "SunnypilotModelState",
    "add_raw_pred",
    "finish_recording",
    "read_metadata",
    "run_driving",
    "write_metadata",
]
