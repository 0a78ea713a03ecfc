"""How facts are spelled, and when a released one still holds."""

import re
from collections.abc import Iterable, Iterator

REQUIRES = " requires only: "
BROKEN = " # broken: "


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


def faults(listed: Iterable[str], current: list[str], changelog: str) -> list[str]:
    """A listed fact must hold, unless its line quotes an upgrade step of the changelog. Then it must be gone."""
    lines = [(fact.rstrip(), step) for fact, _, step in (line.partition(BROKEN) for line in listed)]
    lost = set(broken((fact for fact, _ in lines), current))
    steps = " ".join(changelog.split())
    found = []
    for fact, step in lines:
        if not step and fact in lost:
            found.append(f"no longer holds; restore it, or mark it with its upgrade step: {fact}")
        elif step and fact not in lost:
            found.append(f"is marked as broken, but is still there; keep no alias: {fact}")
        elif step not in steps:
            found.append(f"quotes an upgrade step that CHANGELOG.md lacks: {fact}")
    return found
