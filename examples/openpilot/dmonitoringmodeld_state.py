"""For openpilot's dmonitoringmodeld.py, which imports this name in place of its class. Its main() stays as it is."""

import functools
from pathlib import Path

import camber.compat

MODEL_PATH = Path(__file__).parent / "models" / "dmonitoring.camber"

ModelState = functools.partial(camber.compat.DriverMonitorState, path=MODEL_PATH)
