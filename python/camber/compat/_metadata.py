"""The metadata file, and the unparsed vector, in the forms that openpilot's programs read."""

import os
import pickle
from pathlib import Path
from typing import Any

import numpy as np

from camber import _native
from camber._arguments import PathLike, path_text
from camber._chunks import would_replace
from camber._errors import Error
from camber._files import atomic_file
from camber._jobs import compiler
from camber._slices import declared_slices


def read_metadata(model: PathLike) -> dict[str, Any]:
    """The `model_checkpoint`, `output_slices`, `input_shapes` and `output_shapes` of an ONNX file or an artifact.

    A size that the file leaves free is 0.
    """
    path = path_text(model, "the model")
    describe = _native.describe_artifact if _native.is_artifact(os.fsencode(path)) else compiler.describe_onnx
    described = describe(os.fsencode(path))
    if described.get("pipeline") in (None, "none"):
        slices = declared_slices(described["metadata"], path)
    else:
        slices = described["output_slices"]
    return {
        "model_checkpoint": described["metadata"].get("model_checkpoint"),
        "output_slices": slices,
        "input_shapes": described["input_shapes"],
        "output_shapes": described["output_shapes"],
    }


def write_metadata(model: PathLike, out: PathLike | None = None) -> Path:
    """Pickle `read_metadata(model)` to `out`, by default <model>_metadata.pkl beside the model. Returns that path."""
    metadata, source = read_metadata(model), Path(path_text(model, "the model"))
    path = source.with_name(f"{source.stem}_metadata.pkl") if out is None else Path(path_text(out, "out"))
    if would_replace(path, source):
        raise Error(f"writing {str(path)!r} would replace the model")
    with atomic_file(path) as file:
        pickle.dump(metadata, file, protocol=4)
    return path


def add_raw_pred(result: dict[str, Any]) -> dict[str, Any]:
    """Add `raw_pred` to a pipeline's result, and return it: flat float32, or those bytes for driver monitoring."""
    if "raw" not in result:
        raise Error("the result has no 'raw'; pass what Driving.step or DriverMonitor.step returned")
    flat = np.array(result["raw"], np.float32).reshape(-1)
    result["raw_pred"] = flat.tobytes() if has_cabin_heads(result) else flat
    return result


def has_cabin_heads(heads: dict[str, Any]) -> bool:
    return any(name == "wheel_on_right" or name.endswith(("_lhd", "_rhd")) for name in heads)
