"""The `camber` program that the package carries."""

from pathlib import Path

from camber import _native
from camber._errors import UnavailableError


def program_path() -> Path:
    program = Path(_native.__file__).with_name("bin") / "camber"
    if not program.exists():
        raise UnavailableError("this installation of camber was built without the program")
    return program


def unlike_a_flag(path: str) -> str:
    return f"./{path}" if path.startswith("-") else path
