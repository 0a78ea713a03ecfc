"""`camber compile`, as a function."""

import tempfile
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from camber._arguments import ArrayLike, PathLike, Settings, as_array, by_name, integer, path_text, settings_text
from camber._errors import Error
from camber._program import run_program, unlike_a_flag


def compile(
    path_or_paths: PathLike | Iterable[PathLike],
    out: PathLike,
    targets: str | Iterable[str] = ("host",),
    precision: str = "exact",
    shapes: Mapping[str, Sequence[int] | str] | None = None,
    bind: Mapping[str, ArrayLike | PathLike] | None = None,
    states: Mapping[str, str] | None = None,
    settings: Settings | None = None,
    openpilot: bool = False,
    *,
    retargetable: bool = False,
    tune: bool = False,
    chunks: int | None = None,
    depfile: PathLike | None = None,
    dump: PathLike | None = None,
    jobs: int | None = None,
) -> None:
    """Compile ONNX files into the artifact `out`, which appears whole or not at all.

    This runs the command, so the options and the errors are the command's. Its notes go to the logger `camber`.

    Args:
        path_or_paths: One ONNX file, or with `openpilot` up to three.
        targets: Such as "host", "x86-64-v3" or "aarch64".
        precision: "exact" or "fast".
        shapes: The sizes of inputs whose file leaves some free.
        bind: Makes inputs constant. Each value is a number, a list, an array or the path of an .npy file.
        states: From an input to the output that feeds it at each step.
        settings: What an openpilot model's files do not say, such as {"action": "lateral-accel"}.
        openpilot: Composes a model for `Driving` or `DriverMonitor`.
        retargetable: Embeds the ONNX files, for `camber retarget`.
        tune: Measures candidate kernels and keeps the quickest.
        chunks: Writes exactly this many of openpilot's chunks, empty ones last, and their manifest.
        depfile: Where to write a Make rule that lists the files read.
        dump: A folder for the graph after each pass, and the generated source.
        jobs: How many C++ compilers run at once; by default, one for each core.
    """
    models = [path_text(path, "a model") for path in listed(path_or_paths)]
    paths = {"output": out, "depfile": depfile, "dump": dump}
    counts = {"chunks": chunks, "jobs": jobs}
    switches = {"openpilot": openpilot, "retargetable": retargetable, "tune": tune}
    if not (chosen := listed(targets)):
        raise Error("targets is empty")
    words = [
        *(f"--target={target}" for target in chosen),
        *(f"--{flag}={path_text(path, flag)}" for flag, path in paths.items() if path is not None),
        *(f"--{flag}={integer(count, flag)}" for flag, count in counts.items() if count is not None),
        *(f"--{flag}" for flag, wanted in switches.items() if wanted),
    ]
    with tempfile.TemporaryDirectory(prefix="camber-bind-") as folder:
        words += model_flags(precision, shapes, bind, states, settings, Path(folder))
        run_program("compile", *words, *map(unlike_a_flag, models))
        if depfile is not None and bind:
            forget_prerequisites(Path(path_text(depfile, "depfile")), Path(folder).name)


def model_flags(
    precision: str,
    shapes: Mapping[str, Sequence[int] | str] | None,
    bind: Mapping[str, ArrayLike | PathLike] | None,
    states: Mapping[str, str] | None,
    settings: Settings | None,
    scratch: Path,
) -> list[str]:
    """The flags that `compile` and `tank push` share. Bound arrays are saved in `scratch`."""
    sizes = {name: shape_text(shape, name) for name, shape in by_name(shapes, "shapes").items()}
    bound = {
        name: bound_file(value, name, scratch / f"{index}.npy")
        for index, (name, value) in enumerate(by_name(bind, "bind").items())
    }
    return [
        f"--precision={precision}",
        *assignments("shape", sizes),
        *assignments("state", by_name(states, "states")),
        *assignments("set", settings_text(settings)),
        *assignments("bind", bound),
    ]


def listed(one_or_many: Any) -> list[Any]:
    is_many = isinstance(one_or_many, Iterable) and not isinstance(one_or_many, str | bytes)
    return list(one_or_many) if is_many else [one_or_many]


def assignments(flag: str, values: Mapping[str, str]) -> list[str]:
    for name in values:
        if "=" in str(name):
            raise Error(f"--{flag} cannot name {name!r}, which has an equals sign")
    return [f"--{flag}={name}={value}" for name, value in values.items()]


def shape_text(shape: Sequence[int] | str, name: str) -> str:
    if isinstance(shape, str):
        return shape
    return "x".join(str(integer(size, f"a size of {name!r}", 0)) for size in listed(shape))


def bound_file(value: Any, name: str, spare: Path) -> str:
    """What --bind takes for `value`. Unlike JSON, an .npy file keeps every bit, and any size."""
    if isinstance(value, str | bytes) or hasattr(value, "__fspath__"):
        return path_text(value, f"the value bound to {name!r}")
    array = as_array(value, f"the value bound to {name!r}")
    if array.dtype.kind not in "biuf":
        raise Error(f"the value bound to {name!r} must be numbers, not {array.dtype}")
    np.save(spare, np.asarray(array, array.dtype.newbyteorder("="), order="C"))
    return str(spare)


def forget_prerequisites(depfile: Path, folder_name: str) -> None:
    """Drop the temporary files, which would leave the artifact for ever out of date. Each has a line to itself."""
    lines = depfile.read_bytes().removesuffix(b"\n").split(b" \\\n")
    depfile.write_bytes(b" \\\n".join(line for line in lines if folder_name.encode() not in line) + b"\n")
