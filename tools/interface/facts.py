"""How facts are spelled, and when a released one still holds."""

import re
from collections.abc import Iterable, Iterator

REQUIRES = " requires only: "


def requires(subject: str, names: Iterable[str]) -> str:
    """The one fact that an addition can break: a new argument needs a default."""
    return f"{subject}{REQUIRES}{', '.join(names) or 'nothing'}"


def implied_by(fact: str) -> Iterator[str]:
    """The fact, and what it grew from: an argument may gain a default, and a keyword a position."""
    yield fact
    if match := re.fullmatch(r"(python \S+) (argument \d+|keyword): (\w+)( = .*)?", fact):
        subject, place, name, default = match.groups()
        yield from (f"{subject} {how}: {name}{end}" for how in (place, "keyword") for end in ("", default or ""))


def requirements(facts: Iterable[str]) -> dict[str, set[str]]:
    split = (fact.split(REQUIRES) for fact in facts if REQUIRES in fact)
    return {subject: set(names.split(", ")) - {"nothing"} for subject, names in split}


def broken(released: Iterable[str], current: Iterable[str]) -> list[str]:
    true = {implied for fact in current for implied in implied_by(fact)}
    needed = requirements(true)

    def holds(fact: str) -> bool:
        allowed = requirements([fact]).items()
        return fact in true or any(subject in needed and needed[subject] <= names for subject, names in allowed)

    return [fact for fact in released if not holds(fact)]
