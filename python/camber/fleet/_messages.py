"""What a run says, and the failure that is not the input's fault."""

import sys

from camber._errors import Error


class UnavailableError(Error):
    """The cluster, a store, a disk or a tool failed."""


def say(kind: str, message: str) -> None:
    """One line, whatever the names in it hold."""
    line = "".join(each if each.isprintable() else repr(each)[1:-1] for each in message)
    print(f"camber: {kind}: {line}", file=sys.stderr, flush=True)


def counted(count: int, noun: str) -> str:
    return f"{count} {noun}{'' if count == 1 else 's'}"


def reason(error: BaseException) -> str:
    return getattr(error, "strerror", None) or " ".join(str(error).split()) or type(error).__name__
