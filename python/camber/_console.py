"""The output of the package's own commands."""

import os
import sys


def show(text: object) -> None:
    """Print a line. Once the reader of a pipe has gone, as `head` does, the rest is discarded."""
    try:
        print(text, flush=True)
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
