#!/usr/bin/env python3
"""Put the figures that a benchmark printed into docs/benchmarks.md.

A benchmark prints each of its sections between `<!-- measured: NAME -->` and `<!-- end -->`, and the page has the same
marks. --write-docs replaces those sections at once. After a run on another machine, give this script the file in which
the output was kept; whatever lies outside the marks is passed over.
"""

import argparse
import re
import sys
from collections.abc import Iterable, Sequence
from pathlib import Path

from common import ROOT, report_of

PAGE = ROOT / "docs" / "benchmarks.md"
SECTION = re.compile(r"<!-- measured: (\w+) -->\n.*?<!-- end -->", re.DOTALL)


def table(heads: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    lines = ["| " + " | ".join(map(str, cells)) + " |" for cells in (heads, *rows)]
    return "\n".join([lines[0], "|---" * len(heads) + "|", *lines[1:]])


def add_flags(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--write-docs", action="store_true", help="put the figures into docs/benchmarks.md")
    parser.add_argument("--machine", help="the hardware in your own words, in place of what `camber devices` says")


def hardware(family: str) -> str:
    return next(str(device["description"]) for device in report_of("devices") if device["name"].startswith(family))


def origin(arguments: argparse.Namespace, *details: str, family: str = "cpu") -> str:
    """The sentence that opens a section."""
    return f"Measured on {', '.join([arguments.machine or hardware(family), *details])}."


def publish(arguments: argparse.Namespace, name: str, *paragraphs: str) -> None:
    section = "\n".join([f"<!-- measured: {name} -->", "\n\n".join(paragraphs), "<!-- end -->"])
    print(section, end="\n\n", flush=True)
    if arguments.write_docs:
        put_in_page(section)


def put_in_page(output: str) -> None:
    sections = {found[1]: found[0] for found in SECTION.finditer(output)}
    if not sections:
        sys.exit("there is no measured section in that output")
    page = PAGE.read_text()
    if unplaced := sections.keys() - set(SECTION.findall(page)):
        sys.exit(f"{PAGE} has no marks for {', '.join(sorted(unplaced))}")
    PAGE.write_text(SECTION.sub(lambda old: sections.get(old[1], old[0]), page))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("outputs", nargs="+", type=Path, metavar="FILE")
    put_in_page("\n".join(output.read_text() for output in parser.parse_args().outputs))
