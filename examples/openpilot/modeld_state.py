"""For openpilot's modeld.py, which imports these two names in place of its own. Its main() stays as it is."""

import functools
from pathlib import Path

import camber.compat

MODEL_PATH = Path(__file__).parent / "models" / "driving.camber"

ModelState = functools.partial(camber.compat.ModelState, path=MODEL_PATH)


def chestnut_compiled() -> bool:
    return camber.choose_model(MODEL_PATH).is_big
