#!/usr/bin/env python3
"""Run clang-format, clang-tidy, ruff and mypy on the given files or folders, or on all of them.

clang-tidy takes its flags from build/compile_commands.json. A pass is remembered by the content of everything that
decided it, so a file is checked again only when it, a header, a flag, the rules or the tool has changed.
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


def compile_commands() -> Iterator[tuple[Path, list[str]]]:
    """Each source with a command that compiles it alone, even where the build compiles its folder as one."""
    for entry in json.loads((BUILD / "compile_commands.json").read_text()):
        unit = Path(entry["file"])
        command = shlex.split(entry["command"])
        flags = command[: command.index("-o")]
        is_folder = unit.parent.name == "Unity"
        for source in re.findall(r'#include "(.+)"', unit.read_text()) if is_folder else [unit]:
            yield Path(source).resolve(), [*flags, "-c", str(source)]


class Tidy:
    def __init__(self, program: str) -> None:
        self.program = program
        self.version = output_of([program, "--version"]).split(b"Host CPU")[0]
        self.commands = dict(compile_commands())

    def fingerprint(self, source: Path) -> str:
        command = self.commands[source]
        # Unlike plain preprocessing, this keeps the comments and macros that some checks read.
        text = output_of([*command, "-w", "-E", "-frewrite-includes"], BUILD)
        rules = [
            (folder / ".clang-tidy").read_bytes() for folder in source.parents if (folder / ".clang-tidy").exists()
        ]
        everything = b"\0".join([self.version, *rules, shlex.join(command).encode(), text, source.read_bytes()])
        return hashlib.sha256(everything.replace(bytes(ROOT), b"")).hexdigest()

    def check(self, source: Path) -> bool:
        if source not in self.commands:
            print(f"{source}: no target builds this file; is the build configured afresh?", flush=True)
            return False
        record = CACHE / self.fingerprint(source)
        if record.exists():
            return True
        print(f"clang-tidy {source.relative_to(ROOT)}", flush=True)
        if not passes([self.program, "--quiet", source, "--", *self.commands[source][1:-2]]):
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
    with ThreadPoolExecutor(jobs) as pool:
        return all([formatted, *pool.map(tidy.check, [file for file in files if file.suffix == ".cpp"])])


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
