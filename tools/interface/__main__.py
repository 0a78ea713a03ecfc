"""Check a build against the list of the released interface, and with --append add what is new to that list."""

import argparse
import sys
from pathlib import Path

from interface.facts import BROKEN, broken, faults
from interface.headers import c_facts, cpp_facts, symbol_facts
from interface.package import package_facts
from interface.program import command_facts, json_facts

ROOT = Path(__file__).resolve().parents[2]
FIXTURES = ROOT / "tests" / "fixtures"


def facts_of(tree: Path) -> list[str]:
    headers, build = tree / "include" / "camber", tree / "build"
    sys.path.insert(0, str(build / "python"))
    facts = [
        *c_facts(headers / "camber.h"),
        *symbol_facts(build / "lib" / "libcamber_runtime.so"),
        *cpp_facts(headers / "camber.hpp"),
        *package_facts(),
        *command_facts(build / "camber"),
        *json_facts(build / "camber", FIXTURES),
    ]
    return list(dict.fromkeys(facts))


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m interface", description=__doc__)
    parser.add_argument("--append", action="store_true", help="it never changes or removes a line")
    parser.add_argument("--list", type=Path, default=FIXTURES / "interface.txt", metavar="FILE")
    parser.add_argument("--tree", type=Path, default=ROOT, metavar="DIR", help="a checkout, after `make build`")
    args = parser.parse_args()
    text, current = args.list.read_text(), facts_of(args.tree.resolve())
    released = [line for line in text.splitlines() if line and not line.startswith("#")]
    changelog = (args.tree / "CHANGELOG.md").read_text()
    if found := faults(released, current, changelog):
        sys.exit("\n  ".join(["Of the released facts, each of these", *found]))
    released = [line for line in released if BROKEN not in line]
    added = broken(current, released)
    if args.append and added:
        with args.list.open("a") as file:
            file.write("".join(f"\n{fact}" for fact in added) + "\n")
    print(f"{len(released)} released facts hold; {len(added)} {'were appended' if args.append else 'are new'}")


if __name__ == "__main__":
    main()
