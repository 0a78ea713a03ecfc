"""What tests/fixtures/interface.txt lists holds, or has an upgrade step: see docs/reference/compatibility.md."""

import sys
from types import ModuleType

import pytest
from helpers import ROOT, run_tool
from interface.facts import broken, faults
from interface.headers import c_facts
from interface.package import name_facts
from interface.program import help_entries

RELEASED = ROOT / "tests" / "fixtures" / "interface.txt"
HEADER = ROOT / "include" / "camber" / "camber.h"


def interface(*flags, **options):
    return run_tool(sys.executable, "-m", "interface", *flags, env={"PYTHONPATH": str(ROOT / "tools")}, **options)


def test_the_released_interface_holds():
    assert int(interface().stdout.split()[0]) > 1300


@pytest.mark.parametrize(
    ("line", "fault"),
    [
        ("command camber --kept", None),
        ("command camber --old", "no longer holds"),
        ("command camber --old  # broken: Write `--new` in its place", None),
        ("command camber --old  # broken: Nobody used it", "CHANGELOG.md lacks"),
        ("command camber --kept  # broken: Write `--new` in its place", "keep no alias"),
    ],
)
def test_a_break_needs_its_upgrade_step_and_leaves_no_alias(line, fault):
    found = faults(
        [line], ["command camber --kept", "command camber --new"], "- `--old` is gone. Write `--new`\n  in its place."
    )
    assert [fault in each for each in found] == ([True] if fault else [])


@pytest.mark.slow
def test_appending_only_adds_and_refuses_after_a_loss(tmp_path):
    listed, flag = tmp_path / "interface.txt", "command camber compile --tune\n"
    listed.write_text(shorter := RELEASED.read_text().replace(flag, ""))
    interface("--append", "--list", listed)
    assert flag in listed.read_text().removeprefix(shorter)
    assert listed.read_text().startswith(shorter)

    listed.write_text(lost := shorter + "command camber compile --gone\n")
    assert interface("--append", "--list", listed, status=1).stderr.endswith(": command camber compile --gone\n")
    assert listed.read_text() == lost


@pytest.mark.parametrize(
    ("old", "new", "lost"),
    [
        ("camber_session_reset(", "camber_session_clear(", "c camber_session_reset: camber_status (camber_session *)"),
        ("camber_version(void)", "camber_version(int part)", "c camber_version: const char *(void)"),
        ("CAMBER_DEADLINE = 4", "CAMBER_DEADLINE = 9", "c CAMBER_DEADLINE = 4"),
        ("  int64_t stop;", "  int32_t stop;", "c camber_slice field 2: int64_t stop"),
        ("  int64_t stop;", "  int64_t step;\n  int64_t stop;", "c camber_slice field 2: int64_t stop"),
        ("} camber_frame;", "int more; } camber_frame;", "c camber_frame has exactly 2 fields"),
        (" 0.2,", " 0.3,", "c CAMBER_DRIVING_INPUTS_INIT sets lateral_delay = 0.2"),
        ("} camber_load_options;", "int more; } camber_load_options;", None),
        ("} camber_tensor;", "int more; } camber_tensor;", None),
        ("CAMBER_BGR = 1", "CAMBER_BGR, CAMBER_GREY", None),
    ],
)
def test_what_breaks_the_c_interface(old, new, lost, tmp_path):
    changed = tmp_path / "camber.h"
    changed.write_text(HEADER.read_text().replace(old, new))
    assert changed.read_text() != HEADER.read_text()
    assert broken(c_facts(HEADER), c_facts(changed)) == ([lost] if lost else [])


@pytest.mark.parametrize(
    ("signature", "lost"),
    [
        ("f(a, b=1, *, c=2, d=3)", []),
        ("f(a=0, b=1, c=2)", []),
        ("f(a, b=2, *, c=2)", ["argument 1: b = 1"]),
        ("f(a, d=0, b=1, *, c=2)", ["argument 1: b = 1"]),
        ("f(a, *, b=1, c=2)", ["argument 1: b = 1"]),
        ("f(a, b=1, *, d=2)", ["keyword: c = 2"]),
        ("f(a, b=1, *, c=2, d)", ["requires only: a"]),
        ("g()", ["", "argument 0: a", "argument 1: b = 1", "keyword: c = 2", "requires only: a"]),
    ],
)
def test_what_breaks_a_python_function(signature, lost):
    def facts(text):
        module = ModuleType("camber")
        exec(f"def {text}: pass", vars(module))
        return name_facts(module)

    expected = [f"python camber.f {fact}".strip() for fact in lost]
    assert broken(facts("f(a, b=1, *, c=2)"), facts(signature)) == expected


@pytest.mark.parametrize(
    "text",
    [
        "Options:\n  -o,--output FILE REQUIRED   Where\n  --jobs N                    A count\n  --tune      Try\n",
        "OPTIONS:\n  -o,     --output FILE REQUIRED\n                              Where\n"
        "          --jobs N            A count\n          --tune              Try\n",
    ],
)
def test_the_help_of_old_and_new_cli11_reads_alike(text):
    assert help_entries(text, "options") == [["-o,--output", "FILE", "REQUIRED"], ["--jobs", "N"], ["--tune"]]
