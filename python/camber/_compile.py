"""`camber compile`, as a function."""

from collections.abc import Callable, Iterable, Mapping
from typing import TypedDict

from camber._arguments import ArrayLike, PathLike, Settings, Shapes, listed, path_text
from camber._errors import Error
from camber._jobs import Flag, Progress, compiler, run_job
from camber._keywords import bound_keywords, keywords
from camber._onnx_source import ModelSource, as_files, content_of, listed_models


class CompileOptions(TypedDict, total=False):
    """The options of `compile` that `load` takes with an ONNX model."""

    targets: str | Iterable[str]
    precision: str
    shapes: Shapes | None
    bind: Mapping[str, ArrayLike | PathLike] | None
    states: Mapping[str, str] | None
    settings: Settings | None
    openpilot: bool
    extract: str | Iterable[str] | None
    keep_exact: str | Iterable[str] | None
    tune: bool
    jobs: int | None
    progress: Callable[[Progress], object] | None
    cancel: Flag | None


def compile(
    path_or_paths: ModelSource | Iterable[ModelSource],
    out: PathLike,
    targets: str | Iterable[str] = ("host",),
    precision: str = "exact",
    shapes: Shapes | None = None,
    bind: Mapping[str, ArrayLike | PathLike] | None = None,
    states: Mapping[str, str] | None = None,
    settings: Settings | None = None,
    openpilot: bool = False,
    *,
    extract: str | Iterable[str] | None = None,
    keep_exact: str | Iterable[str] | None = None,
    retargetable: bool = False,
    tune: bool = False,
    chunks: int | None = None,
    depfile: PathLike | None = None,
    dump: PathLike | None = None,
    jobs: int | None = None,
    progress: Callable[[Progress], object] | None = None,
    cancel: Flag | None = None,
) -> None:
    """Compile ONNX files into the artifact `out`, which appears whole or not at all.

    The options and the errors are the command's. Its notes go to the logger `camber`. Other threads run meanwhile.

    Args:
        path_or_paths: One ONNX file, or with `openpilot` up to three. Each is a path, its bytes or a ModelProto.
        targets: Such as "host", "x86-64-v3" or "aarch64".
        precision: "exact" or "fast".
        shapes: The sizes of inputs. Each step chooses one that is a pair (least, most), or "1..8" in a shape's text.
        bind: Makes inputs constant. Each value is a number, a list, an array or the path of an .npy file.
        states: From an input to the output that feeds it at each step.
        settings: What an openpilot model's files do not say, such as {"action": "lateral-accel"}.
        openpilot: Composes a model for `Driving` or `DriverMonitor`.
        extract: Tensors that become the outputs, in place of the model's own.
        keep_exact: Nodes that "fast" leaves in float32.
        retargetable: Embeds the ONNX files, for `camber retarget`.
        tune: Measures candidate kernels and keeps the quickest.
        chunks: Writes exactly this many of openpilot's chunks, empty ones last, and their manifest.
        depfile: Where to write a Make rule that lists the files read.
        dump: A folder for the graph after each pass, and the generated source.
        jobs: How many C++ compilers run at once; by default, one for each core.
        progress: Is called on the caller's thread as the work goes on. What it raises stops the work.
        cancel: Stops the work once any thread has set it, such as a threading.Event.
    """
    if not (chosen := listed(targets)):
        raise Error("targets is empty")
    models = listed_models(path_or_paths)
    if depfile is not None and any(content_of(model) is not None for model in models):
        raise Error("depfile lists files, so it needs the model's path instead of its content")
    options = keywords(
        out=path_text(out, "out"),
        targets=chosen,
        precision=precision,
        shapes=shapes,
        states=states,
        settings=settings,
        openpilot=openpilot,
        extract=extract,
        keep_exact=keep_exact,
        retargetable=retargetable,
        tune=tune,
        chunks=chunks,
        depfile=depfile,
        dump=dump,
        jobs=jobs,
    )
    with as_files(models) as files:
        run_job(compiler.compile, options | keywords(models=files) | bound_keywords(bind), progress, cancel)
