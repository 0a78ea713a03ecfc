"""Running the `camber` program that the package carries. It holds the only copy of the compiler."""

import logging
import os
import selectors
import subprocess
from collections.abc import Callable, Container, Iterator
from pathlib import Path

from camber import _native
from camber._errors import Error

PREFIX = "camber: "
NOTE = PREFIX + "note: "
PROGRESS = PREFIX + "progress: "
FAILURES = (PREFIX + "error: ", PREFIX + "internal error: ")


def program_path() -> Path:
    program = Path(_native.__file__).with_name("bin") / "camber"
    if not program.exists():
        raise Error("this installation of camber has only the runtime; compile on a machine with the whole package")
    return program


def unlike_a_flag(path: str) -> str:
    return f"./{path}" if path.startswith("-") else path


def lines_said(process: "subprocess.Popen[bytes]", printed: bytearray) -> Iterator[str | None]:
    """Each line of the process's stderr as it comes, and None while it is quiet. Its stdout goes to `printed`."""
    assert process.stdout is not None
    assert process.stderr is not None
    unfinished = bytearray()
    with selectors.DefaultSelector() as pipes:
        pipes.register(process.stdout, selectors.EVENT_READ, printed)
        pipes.register(process.stderr, selectors.EVENT_READ, unfinished)
        while pipes.get_map():
            for pipe, _ in pipes.select(timeout=0.1):
                pipe.data.extend(block := os.read(pipe.fd, 1 << 16))
                if not block:
                    pipes.unregister(pipe.fileobj)
            *lines, unfinished[:] = unfinished.split(b"\n")
            yield from (line.decode(errors="backslashreplace") for line in lines)
            if not lines:
                yield None
    yield unfinished.decode(errors="backslashreplace") or None


def run_program(
    *arguments: str, watch: Callable[[str | None], None] = lambda _: None, successes: Container[int] = (0,)
) -> str:
    """Return what the program printed. Its notes go to the logger `camber`, and its error is raised.

    `watch` gets what `lines_said` gives. If it raises, the program is stopped.
    """
    pipe = subprocess.PIPE
    try:
        process = subprocess.Popen([program_path(), *arguments], stdin=subprocess.DEVNULL, stdout=pipe, stderr=pipe)
    except (OSError, ValueError) as error:
        raise Error(f"cannot start the camber program: {error}") from None
    printed, lines = bytearray(), []
    with process:
        try:
            for line in lines_said(process, printed):
                if line is not None and line.startswith(NOTE):
                    logging.getLogger("camber").warning("%s", line.removeprefix(NOTE))
                if line is not None and not line.startswith(PROGRESS):
                    lines.append(line)
                watch(line)
        except BaseException:
            process.terminate()  # unlike a kill, this lets it remove its temporary files
            raise
    if process.returncode in successes:
        return printed.decode(errors="backslashreplace")
    for number, line in enumerate(lines):
        if line.startswith(FAILURES):
            raise Error("\n".join(lines[number:]).removeprefix(PREFIX).removeprefix("error: "))
    said = "\n".join(lines).strip()
    raise Error(f"the camber program ended with status {process.returncode}: {said}")
