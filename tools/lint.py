#!/usr/bin/env python3
"""Run clang-format, clang-tidy, ruff and mypy on the given files or folders, or on all of them.

clang-tidy takes its flags from build/compile_commands.json, and like the build reads a folder's sources as one. A pass
is remembered by the content of everything that decided it, so they are checked again only when one of them, a header, a
flag, the rules or the tool has changed.
"""

import argparse
import hashlib
import json
import os
import re
import shlex
import subprocess
import sys
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).resolve().parents[1]
BUILD = ROOT / "build"
FOLDERS = [ROOT / name for name in ("include", "src", "python", "examples", "tests", "bench", "tools")]
TYPED_FOLDERS = [ROOT / name for name in ("python", "examples", "tools", "bench")]
CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "camber-lint"

Command = list[str | Path]


def output_of(command: Command, folder: Path = ROOT) -> bytes:
    return subprocess.run(command, cwd=folder, capture_output=True, check=False).stdout


def passes(command: Command) -> bool:
    """Run a checker, and show what it said only if it failed."""
    done = subprocess.run(command, cwd=ROOT, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, check=False)
    if done.returncode != 0:
        print(done.stdout, end="", flush=True)
    return done.returncode == 0


class Unit(NamedTuple):
    sources: list[Path]
    command: list[str]

    def rules(self) -> Path:
        return next(file for folder in self.sources[0].parents if (file := folder / ".clang-tidy").exists())

    def main_file(self) -> Path:
        """The static analyser follows included sources only from a file whose name has UnifiedSource in it."""
        if len(self.sources) == 1:
            return self.sources[0]
        name = "_".join(self.sources[0].relative_to(ROOT).parts)
        (path := BUILD / "lint" / f"UnifiedSource_{name}").parent.mkdir(exist_ok=True)
        lines = [f'#include "{source}"  // NOLINT(bugprone-suspicious-include)\n' for source in self.sources]
        path.write_text("".join(lines))
        return path


def units_of(wanted: set[Path]) -> Iterator[Unit]:
    """The build's translation units, with only the wanted sources. Each source is in one of them."""
    left = set(wanted)
    for entry in json.loads((BUILD / "compile_commands.json").read_text()):
        file, command = Path(entry["file"]), shlex.split(entry["command"])
        names = re.findall(r'#include "(.+)"', file.read_text()) if file.parent.name == "Unity" else [file]
        if sources := [source for name in names if (source := Path(name).resolve()) in left]:
            left.difference_update(sources)
            yield Unit(sources, command[: command.index("-o")])


class Tidy:
    def __init__(self, program: str) -> None:
        self.program = program
        self.version = output_of([program, "--version"]).split(b"Host CPU")[0]

    def fingerprint(self, unit: Unit, main_file: Path) -> str:
        # Unlike plain preprocessing, this keeps the comments and macros that some checks read.
        text = output_of([*unit.command, "-w", "-E", "-frewrite-includes", main_file], BUILD)
        parts = [
            self.version,
            unit.rules().read_bytes(),
            shlex.join(unit.command).encode(),
            text,
            main_file.read_bytes(),
        ]
        return hashlib.sha256(b"\0".join(parts).replace(bytes(ROOT), b"")).hexdigest()

    def check(self, unit: Unit) -> bool:
        main_file = unit.main_file()
        record = CACHE / self.fingerprint(unit, main_file)
        if record.exists():
            return True
        print(f"clang-tidy {Path(os.path.commonpath(unit.sources)).relative_to(ROOT)}", flush=True)
        if not passes([self.program, "--quiet", f"--config-file={unit.rules()}", main_file, "--", *unit.command[1:]]):
            return False
        try:
            CACHE.mkdir(parents=True, exist_ok=True)
            record.touch()
        except OSError as error:
            print(f"this pass will not be remembered: {error}", flush=True)
        return True


def lint_cpp(files: list[Path], jobs: int) -> bool:
    suffix = output_of([ROOT / "tools" / "setup.sh", "llvm-suffix"]).decode().strip()
    formatted = passes([f"clang-format{suffix}", "--dry-run", "--Werror", *files])
    tidy = Tidy(output_of([ROOT / "tools" / "setup.sh", "clang-tidy"]).decode().strip())
    sources = {file for file in files if file.suffix == ".cpp"}
    units = list(units_of(sources))
    unbuilt = sources.difference(*(unit.sources for unit in units))
    for source in sorted(unbuilt):
        print(f"{source}: no target builds this file; is the build configured afresh?", flush=True)
    with ThreadPoolExecutor(jobs) as pool:
        return all([formatted, not unbuilt, *pool.map(tidy.check, units)])


def lint_python(files: list[Path]) -> bool:
    checks: list[Command] = [["ruff", "check", *files], ["ruff", "format", "--check", *files]]
    if typed := [file for file in files if any(map(file.is_relative_to, TYPED_FOLDERS))]:
        checks.append(["mypy", *typed])
    failures = [check for check in checks if not passes([sys.executable, "-m", *check])]
    return not failures


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("paths", nargs="*", type=Path, default=FOLDERS)
    parser.add_argument("--jobs", type=int, default=1)
    args = parser.parse_args()
    if missing := [str(path) for path in args.paths if not path.exists()]:
        parser.error(f"not found: {', '.join(missing)}")
    files = sorted(file.resolve() for path in args.paths for file in (path.rglob("*") if path.is_dir() else [path]))
    python = [file for file in files if file.suffix in (".py", ".pyi")]
    cpp = [file for file in files if file.suffix in (".c", ".cpp", ".h", ".hpp")]
    python_passed = not python or lint_python(python)
    cpp_passed = not cpp or lint_cpp(cpp, args.jobs)
    if not (python_passed and cpp_passed):
        sys.exit("lint failed")
    print(f"lint passed: {len(cpp)} C++ and {len(python)} Python files")


if __name__ == "__main__":
    main()
