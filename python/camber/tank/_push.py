"""Publishing an entry."""

import tempfile
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from camber._arguments import ArrayLike, PathLike, Settings, by_name, path_text
from camber._compile import assignments, listed, model_flags
from camber._errors import Error
from camber._program import unlike_a_flag
from camber.tank._command import entry_name, flags, run_tank


def push(
    name: str,
    path_or_paths: PathLike | Iterable[PathLike],
    to: PathLike,
    *,
    version: str | int | None = None,
    variant: str | None = None,
    meta: Mapping[str, str] | None = None,
    meta_from: PathLike | None = None,
    bundle: str | None = None,
    golden: tuple[PathLike, PathLike] | None = None,
    artifacts: PathLike | Iterable[PathLike] = (),
    sign: PathLike | None = None,
    openpilot: bool = False,
    precision: str = "exact",
    shapes: Mapping[str, Sequence[int] | str] | None = None,
    bind: Mapping[str, ArrayLike | PathLike] | None = None,
    states: Mapping[str, str] | None = None,
    settings: Settings | None = None,
    cache: PathLike | None = None,
) -> str:
    """Add ONNX files to the tank in the folder `to`, and return the entry's version.

    Args:
        version: By default the next number, unless nothing has changed.
        meta: Text for a listing to show.
        meta_from: A catalogue of sunnypilot's, to copy a bundle's names and overrides from.
        bundle: Which one; by default the last part of `name`.
        golden: Two .npz files, of inputs and of the right outputs, in place of the interpreter's.
        artifacts: The same model, compiled with the same options.
        sign: An Ed25519 private key, in a PEM file.
        openpilot: This and the options after it are those of `camber.compile`.
    """
    models = [unlike_a_flag(path_text(path, "a model")) for path in listed(path_or_paths)]
    options = {"to": to, "version": version, "variant": variant, "artifact": artifacts, "sign": sign, "cache": cache}
    words = [*flags(options | {"openpilot": bool(openpilot)}), *assignments("meta", by_name(meta, "meta"))]
    words += flags({"meta_from": meta_from, "bundle": bundle})
    if golden is not None:
        if len(pair := listed(golden)) != 2:
            raise Error("golden must be two paths: the inputs and the outputs")
        words += ["--golden", *(unlike_a_flag(path_text(path, "golden")) for path in pair)]
    with tempfile.TemporaryDirectory(prefix="camber-bind-") as folder:
        words += model_flags(precision, shapes, bind, states, settings, Path(folder))
        return run_tank("push", entry_name(name), *models, *words).removesuffix("\n")
