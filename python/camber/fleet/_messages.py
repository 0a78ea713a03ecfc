"""What a run says."""

import sys


def say(kind: str, message: str) -> None:
    """One line, whatever the names in it hold."""
    line = "".join(each if each.isprintable() else repr(each)[1:-1] for each in message)
    print(f"camber: {kind}: {line}", file=sys.stderr, flush=True)


def counted(count: int, noun: str) -> str:
    return f"{count} {noun}{'' if count == 1 else 's'}"


def reason(error: BaseException) -> str:
    return getattr(error, "strerror", None) or " ".join(str(error).split()) or type(error).__name__
