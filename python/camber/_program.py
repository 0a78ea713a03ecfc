"""The `camber` program that the package carries."""

import os
import sys
from pathlib import Path

from camber import _native
from camber._errors import UnavailableError


def program_path() -> Path:
    program = Path(_native.__file__).with_name("bin") / "camber"
    if not program.exists():
        raise UnavailableError("this installation of camber was built without the program")
    return program


def package_folders() -> list[bytes]:
    """Where the compiler looks for the tools that pip installs."""
    return [os.fsencode(folder) for folder in sys.path if isinstance(folder, str) and Path(folder).is_absolute()]


def unlike_a_flag(path: str) -> str:
    return f"./{path}" if path.startswith("-") else path
