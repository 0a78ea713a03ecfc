"""The metadata property `output_slices`, which is a pickle, read without running anything that it names."""

import base64
import io
import pickle
from collections.abc import Mapping

from camber._errors import Error


class SliceUnpickler(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> type[slice]:
        if module not in ("builtins", "__builtin__") or name != "slice":
            raise pickle.UnpicklingError(f"it names {module}.{name}")
        return slice


def declared_slices(metadata: Mapping[str, str], model: str) -> dict[str, slice]:
    """As the model spells them, with open and negative bounds."""
    if "output_slices" not in metadata:
        raise Error(f"{model!r} does not name its heads in the metadata property output_slices")
    try:
        slices = SliceUnpickler(io.BytesIO(base64.b64decode(metadata["output_slices"]))).load()
    except Exception as error:  # a damaged pickle can raise nearly anything
        raise Error(f"the output_slices of {model!r} cannot be read: {error}") from None
    if not isinstance(slices, dict) or not all(isinstance(part, slice) for part in slices.values()):
        raise Error(f"the output_slices of {model!r} are not a dict of slices")
    return slices
