"""Which folder may use which, as docs/architecture.md has it, judged by the #include lines."""

import re

import pytest
from helpers import ROOT

SOURCES = ROOT / "src"

# Use is transitive: a folder may also use whatever these may.
MAY_USE = {
    "base": [],
    "artifact": ["base"],
    "runtime": ["artifact"],
    "camera": ["runtime"],
    "compiler": ["artifact"],
    "io": ["base"],
    "openpilot": ["camera", "compiler", "io"],
    "tank": ["artifact"],
    "tools": ["openpilot", "tank"],
    "cli": ["tools"],
    "capi": ["tools"],
}

# What libcamber_runtime.so is made of, which must need nothing else.
RUNTIME_LIBRARY = ("base/", "artifact/", "runtime/", "camera/", "openpilot/model/", "openpilot/step/", "capi/")


def usable_by(folder):
    return {folder}.union(*map(usable_by, MAY_USE[folder]))


def includes_under(folder):
    """Each file and a header under src/ that it includes, however it spells that, both relative to src/."""
    for file in sorted((SOURCES / folder).rglob("*")):
        if file.suffix not in (".h", ".cpp"):
            continue
        for name in re.findall(r'^\s*#\s*include\s*["<]([^">]+)[">]', file.read_text(), re.MULTILINE):
            for header in (file.parent / name, SOURCES / name):
                if header.is_file():
                    yield str(file.relative_to(SOURCES)), str(header.resolve().relative_to(SOURCES))


def test_the_table_has_every_folder():
    assert {folder.name for folder in SOURCES.iterdir() if folder.is_dir()} == set(MAY_USE)


@pytest.mark.parametrize("folder", MAY_USE)
def test_a_folder_uses_only_what_it_may(folder):
    includes = list(includes_under(folder))
    assert includes
    assert [(file, header) for file, header in includes if header.split("/")[0] not in usable_by(folder)] == []


def test_the_runtime_library_uses_only_its_own_parts():
    includes = [each for folder in RUNTIME_LIBRARY for each in includes_under(folder)]
    assert [(file, header) for file, header in includes if not header.startswith(RUNTIME_LIBRARY)] == []
