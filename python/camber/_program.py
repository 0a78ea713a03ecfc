"""Running the `camber` program that the package carries. It holds the only copy of the compiler."""

import logging
import subprocess
from pathlib import Path

from camber import _native
from camber._errors import Error

PREFIX = "camber: "
NOTE = PREFIX + "note: "
FAILURES = (PREFIX + "error: ", PREFIX + "internal error: ")


def program_path() -> Path:
    program = Path(_native.__file__).with_name("bin") / "camber"
    if not program.exists():
        raise Error("this installation of camber has only the runtime; compile on a machine with the whole package")
    return program


def unlike_a_flag(path: str) -> str:
    return f"./{path}" if path.startswith("-") else path


def run_program(*arguments: str) -> str:
    """Return what the program printed. Its notes go to the logger `camber`, and its error is raised."""
    pipe = subprocess.PIPE
    try:
        process = subprocess.Popen([program_path(), *arguments], stdin=subprocess.DEVNULL, stdout=pipe, stderr=pipe)
    except (OSError, ValueError) as error:
        raise Error(f"cannot start the camber program: {error}") from None
    with process:
        try:
            printed, said = (stream.decode(errors="backslashreplace") for stream in process.communicate())
        except BaseException:
            process.terminate()  # unlike a kill, this lets it remove its temporary files
            raise
    lines = said.splitlines()
    for line in lines:
        if line.startswith(NOTE):
            logging.getLogger("camber").warning("%s", line.removeprefix(NOTE))
    if process.returncode == 0:
        return printed
    for number, line in enumerate(lines):
        if line.startswith(FAILURES):
            raise Error("\n".join(lines[number:]).removeprefix(PREFIX).removeprefix("error: "))
    raise Error(f"the camber program ended with status {process.returncode}: {said.strip()}")
