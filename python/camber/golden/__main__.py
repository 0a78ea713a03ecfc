"""Write seeded inputs, and what ONNX Runtime makes of them, for `camber verify --inputs IN.npz --golden OUT.npz`.

Give the files and the flags that the artifact was compiled with. The outputs are those of its first step.
"""

import argparse
import json
import math
import shlex
import zipfile
from collections.abc import Mapping
from pathlib import Path
from typing import BinaryIO, TypeAlias

import numpy as np

from camber._arguments import Array
from camber._chunks import would_replace
from camber._console import show
from camber._errors import Error
from camber._files import atomic_file

BAD_INPUT, ENVIRONMENT_FAILED = 2, 3

Bounds: TypeAlias = list[tuple[int, int]]


def assignment(word: str) -> tuple[str, str]:
    name, _, value = word.partition("=")
    if not name or not value:
        raise ValueError(word)
    return name, value


def shape(word: str) -> tuple[str, Bounds]:
    name, sizes = assignment(word)
    bounds = [
        (int(least), int(most if dots else least))
        for least, dots, most in (size.partition("..") for size in sizes.split("x"))
    ]
    if any(least > most for least, most in bounds):
        raise ValueError(word)
    return name, bounds


def sizes_at(place: str, bounds: Bounds, multiple: int) -> tuple[int, ...]:
    """At that place in each pair of bounds, and a multiple of `multiple` where they hold one."""

    def size(least: int, most: int) -> int:
        wanted = {"least": least, "most": most}.get(place, math.isqrt(max(least, 1) * max(most, 0)))
        below = wanted // multiple * multiple
        nearby = (each for each in (below, below + multiple) if least <= each <= most and (each or not wanted))
        return next(nearby, min(max(wanted, least), most))

    return tuple(size(*each) for each in bounds)


def binding(word: str) -> tuple[str, Array]:
    name, value = assignment(word)
    try:
        return name, np.load(value) if value.endswith(".npy") else np.asarray(json.loads(value))
    except (OSError, EOFError) as error:
        raise argparse.ArgumentTypeError(str(error)) from None


def make_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="python -m camber.golden", description=__doc__)
    add = parser.add_argument
    add("models", nargs="+", type=Path, metavar="MODEL.onnx", help="one file, or the files of one openpilot model")
    add("--inputs", type=Path, metavar="IN.npz", help="where to write the inputs (default MODEL_inputs.npz, here)")
    add("--golden", type=Path, metavar="OUT.npz", help="and the outputs (default MODEL_golden.npz, here)")
    add("--seed", type=int, default=0, metavar="N", help="of the inputs (default 0)")
    add("--at", choices=("least", "middle", "most"), default="middle", help="where free sizes lie (default middle)")
    add("--openpilot", action="store_true", help="as for camber compile; several files imply it")
    for flag, parse, form in (
        ("--shape", shape, "INPUT=1x3x224x224"),
        ("--bind", binding, "INPUT=VALUE|FILE.npy"),
        ("--state", assignment, "INPUT=OUTPUT"),
        ("--set", assignment, "KEY=VALUE"),
    ):
        add(flag, type=parse, action="append", default=[], metavar=form, help="as for camber compile")
    return parser


def write_npz(file: BinaryIO, arrays: Mapping[str, Array]) -> None:
    """Unlike numpy.savez, this takes any name, and gives the same bytes at any time."""
    with zipfile.ZipFile(file, "w") as archive:
        for name, array in arrays.items():
            with archive.open(zipfile.ZipInfo(f"{name}.npy"), "w", force_zip64=True) as member:
                np.save(member, array, allow_pickle=False)


def step_at(
    shapes: Mapping[str, tuple[int, ...]], args: argparse.Namespace
) -> tuple[dict[str, Array], dict[str, Array]]:
    from camber.golden._network import Network, Overrides, plain_step
    from camber.golden._openpilot import openpilot_step

    overrides = Overrides(shapes, dict(args.bind), dict(args.state))
    networks = [Network(path, overrides) for path in args.models]
    overrides.check_names(networks)
    generator = np.random.default_rng(args.seed)
    if args.openpilot or len(networks) > 1:
        if any(least != most for _, bounds in args.shape for least, most in bounds):
            raise Error("--openpilot needs fixed sizes, but --shape leaves some free")
        return openpilot_step(networks, dict(args.set), generator)
    if args.set:
        raise Error("--set has a meaning only with --openpilot")
    return plain_step(networks[0], generator)


def step(args: argparse.Namespace) -> tuple[dict[str, Array], dict[str, Array]]:
    """A model that refuses the sizes at --at mostly wants multiples of its stride."""
    wanted, rounded = (
        {name: sizes_at(args.at, bounds, multiple) for name, bounds in args.shape} for multiple in (1, 64)
    )
    try:
        return step_at(wanted, args)
    except Error:
        if rounded == wanted:
            raise
    return step_at(rounded, args)


def run(args: argparse.Namespace) -> None:
    inputs_path = args.inputs or Path(f"{args.models[0].stem}_inputs.npz")
    golden_path = args.golden or Path(f"{args.models[0].stem}_golden.npz")
    harms_a_model = any(would_replace(path, model) for path in (inputs_path, golden_path) for model in args.models)
    if harms_a_model or inputs_path.resolve() == golden_path.resolve():
        raise Error("--inputs and --golden must be two different files, and neither of them a model")
    if args.seed < 0:
        raise Error(f"--seed must not be negative, but it is {args.seed}")
    inputs, outputs = step(args)
    with atomic_file(inputs_path) as inputs_file, atomic_file(golden_path) as golden_file:
        write_npz(inputs_file, inputs)
        write_npz(golden_file, outputs)
    show(shlex.join(["camber", "verify", "ARTIFACT", "--inputs", str(inputs_path), "--golden", str(golden_path)]))


def main() -> None:
    parser = make_parser()
    try:
        run(parser.parse_args())
    except ModuleNotFoundError as error:
        parser.exit(ENVIRONMENT_FAILED, f"camber: error: {error}; install camber with its extra, camber[golden]\n")
    except Error as error:
        parser.exit(BAD_INPUT, f"camber: error: {error}\n")


if __name__ == "__main__":
    main()
