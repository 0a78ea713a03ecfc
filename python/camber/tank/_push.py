"""Publishing an entry, and withdrawing one."""

from collections.abc import Callable, Iterable, Mapping

from camber._arguments import ArrayLike, PathLike, Settings, Shapes, listed, path_text
from camber._errors import Error
from camber._jobs import Flag, Progress, compiler, run_job
from camber._keywords import bound_keywords, keywords
from camber.tank._options import entry_name


def push(
    name: str,
    path_or_paths: PathLike | Iterable[PathLike],
    to: PathLike,
    *,
    version: str | int | None = None,
    variant: str | None = None,
    replace: bool = False,
    meta: Mapping[str, str] | None = None,
    meta_from: PathLike | None = None,
    bundle: str | None = None,
    golden: tuple[PathLike, PathLike] | None = None,
    artifacts: PathLike | Iterable[PathLike] = (),
    sign: PathLike | None = None,
    openpilot: bool = False,
    precision: str = "exact",
    shapes: Shapes | None = None,
    bind: Mapping[str, ArrayLike | PathLike] | None = None,
    states: Mapping[str, str] | None = None,
    settings: Settings | None = None,
    cache: PathLike | None = None,
    progress: Callable[[Progress], object] | None = None,
    cancel: Flag | None = None,
) -> str:
    """Add ONNX files to the tank in the folder `to`, and return the entry's version.

    Args:
        version: By default the next number, unless nothing has changed.
        replace: Replaces a version that the tank has with other content, which is otherwise an error.
        meta: Text for a listing to show.
        meta_from: A catalogue of sunnypilot's, to copy a bundle's names and settings from.
        bundle: Which one; by default the last part of `name`.
        golden: Two .npz files, of inputs and of the right outputs, in place of the interpreter's.
        artifacts: The same model, compiled with the same options.
        sign: An Ed25519 private key, in a PEM file.
        openpilot: This and the options after it are those of `camber.compile`.

    Raises:
        MismatchError: If a pull would fail the goldens. Nothing is pushed.
    """
    pair = None if golden is None else listed(golden)
    if pair is not None and len(pair) != 2:
        raise Error("golden must be two paths: the inputs and the outputs")
    options = keywords(
        name=entry_name(name),
        models=listed(path_or_paths),
        to=path_text(to, "to"),
        version=version,
        variant=variant,
        replace=replace,
        meta=meta,
        meta_from=meta_from,
        bundle=bundle,
        golden=pair,
        artifacts=artifacts,
        sign=sign,
        openpilot=openpilot,
        precision=precision,
        shapes=shapes,
        states=states,
        settings=settings,
        cache=cache,
    )
    return run_job(compiler.push, options | bound_keywords(bind), progress, cancel)


def yank(name: str, folder: PathLike, *, version: str | int, variant: str | None = None, undo: bool = False) -> None:
    """Withdraw a version from the tank in `folder`, so that only a pull that names it gets it."""
    options = keywords(name=entry_name(name), folder=folder, version=version, variant=variant, undo=undo)
    run_job(compiler.yank, options)
