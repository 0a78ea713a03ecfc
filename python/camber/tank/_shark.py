"""An entry of AMD SHARK's tank, in the form that SHARK's own downloader gives."""

import zipfile
from pathlib import Path
from typing import NamedTuple

import numpy as np

from camber._arguments import Array, PathLike
from camber._errors import Error
from camber._typing import Unpack
from camber.tank._options import PullOptions
from camber.tank._pull import fetch


class SharkModel(NamedTuple):
    path: Path
    """The MLIR file, which camber does not run."""
    function_name: str
    inputs: tuple[Array, ...]
    goldens: tuple[Array, ...]


def pull_shark(name: str, source: PathLike | None = None, **options: Unpack[PullOptions]) -> SharkModel:
    """As `pull` with `layout="shark"`, where `frontend`, `batch_size`, `dynamic` and `tuned` choose the variant."""
    if options.setdefault("layout", "shark") != "shark":
        raise Error(f"pull_shark cannot read the layout {options['layout']!r}")
    pulled = fetch(name, source, **options)
    inputs, goldens = (arrays_in(pulled.files[archive]) for archive in ("inputs.npz", "golden_out.npz"))
    return SharkModel(pulled.path, pulled.details["function_name"], inputs, goldens)


def arrays_in(path: Path) -> tuple[Array, ...]:
    try:
        with np.load(path, allow_pickle=False) as archive:
            return tuple(archive.values())
    except (OSError, ValueError, zipfile.BadZipFile) as error:
        raise Error(f"cannot read {str(path)!r}: {error}") from None
