"""The manual: its links, its length, its figures, and the tutorial's commands and code."""

import re
import shlex
import shutil
import sys

import numpy as np
import pytest
from helpers import PACKAGE_ON_PATH, PROGRAM, ROOT, make_model, run_tool, save_model
from onnx import helper

README, DOCS = ROOT / "README.md", ROOT / "docs"
PAGES = sorted(DOCS.rglob("*.md"))
FENCED = re.compile(r"^```(\w*)\n(.*?)^```$", re.DOTALL | re.MULTILINE)


def prose(page):
    return FENCED.sub("", page.read_text())


def links_in(page):
    """Those within the repository, as a file and an anchor."""
    for link in re.findall(r"\]\((?!https?:)([^)]+)\)", prose(page)):
        path, _, anchor = link.partition("#")
        yield (page.parent / path).resolve() if path else page, anchor


def anchors_of(page):
    """As GitHub makes them."""
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", [README, ROOT / "CHANGELOG.md", *PAGES], ids=lambda page: page.name)
def test_links_and_anchors_resolve(page):
    broken = [
        f"{file}#{anchor}"
        for file, anchor in links_in(page)
        if not file.exists() or (anchor and anchor not in anchors_of(file))
    ]
    assert broken == []


def test_the_readme_leads_to_every_page():
    assert set(PAGES) - {file for file, _ in links_in(README)} == set()


def test_the_sources_name_only_pages_that_exist():
    folders = [ROOT / name for name in ("bench", "cmake", "examples", "include", "python", "src", "tests", "tools")]
    files = [ROOT / "Makefile", *(file for folder in folders for file in folder.rglob("*") if file.is_file())]
    sources = (file.read_bytes() for file in files if file.suffix != ".pyc")
    named = {name for source in sources for name in re.findall(rb"docs/[\w/-]+\.md", source)}
    assert named
    assert [name for name in named if not (ROOT / name.decode()).exists()] == []


def test_the_manual_stays_short():
    assert sum(len(page.read_text().split()) for page in PAGES) < 28_000


def test_the_readme_quotes_the_measured_figures():
    ratio = re.compile(r"\b\d+\.\d+x\b")
    quoted = set(ratio.findall(README.read_text()))
    assert quoted
    assert quoted <= set(ratio.findall((DOCS / "benchmarks.md").read_text()))


def test_each_measured_section_has_its_benchmark():
    marked = re.findall(r"<!-- measured: (\w+) -->", (DOCS / "benchmarks.md").read_text())
    scripts = "".join(script.read_text() for script in (ROOT / "bench").glob("*.py"))
    assert sorted(marked) == sorted(re.findall(r'measured\.publish\(\s*[^,]+,\s*"(\w+)"', scripts))


@pytest.fixture
def small_checkout(tmp_path):
    """The benchmarks, beside a page with two sections."""
    shutil.copytree(ROOT / "bench", tmp_path / "bench")
    (tmp_path / "docs").mkdir()
    page = tmp_path / "docs" / "benchmarks.md"
    page.write_text("A\n<!-- measured: one -->\n1\n<!-- end -->\nB\n<!-- measured: two -->\n2\n<!-- end -->\n")
    return tmp_path / "bench", page


def run_benchmark(bench, name, *flags, status=0):
    source = rf"""
import argparse, measured
parser = argparse.ArgumentParser()
measured.add_flags(parser)
arguments = parser.parse_args()
print("progress")
measured.publish(arguments, "{name}", measured.origin(arguments, "today"), measured.table(["ms"], [[r"3 \| 4"]]))
"""
    variables = {"CAMBER_PROGRAM": str(PROGRAM)}
    return run_tool(sys.executable, "-c", source, *flags, cwd=bench, env=variables, status=status)


@pytest.mark.parametrize("elsewhere", [False, True])
def test_a_benchmark_replaces_only_its_own_section(small_checkout, tmp_path, elsewhere):
    bench, page = small_checkout
    before = page.read_text()
    if elsewhere:
        (tmp_path / "output").write_text(run_benchmark(bench, "two", "--machine=a GPU").stdout)
        assert page.read_text() == before
        run_tool(sys.executable, bench / "measured.py", tmp_path / "output")
    else:
        run_benchmark(bench, "two", "--machine=a GPU", "--write-docs")
    assert page.read_text() == before.replace("2", "Measured on a GPU, today.\n\n| ms |\n|---|\n| 3 \\| 4 |")


def test_figures_with_no_place_on_the_page_are_refused(small_checkout):
    bench, page = small_checkout
    before = page.read_text()
    done = run_benchmark(bench, "three", "--write-docs", status=1)
    assert "usable core" in done.stdout
    assert "no marks for three" in done.stderr
    assert "no measured section" in run_tool(sys.executable, bench / "measured.py", bench / "chart.py", status=1).stderr
    assert page.read_text() == before


def follow_tutorial(folder, model, video):
    """Yields each output that the page shows, after what was really printed. `curl` only copies the two files."""
    downloads = {"yolox_nano.onnx": model, "solidWhiteRight.mp4": video}
    shell = f"""set -eu
        camber() {{ {shlex.quote(str(PROGRAM))} "$@"; }}
        python() {{ {shlex.quote(sys.executable)} "$@"; }}
        curl() {{
          url=${{@: -1}}; name=${{url##*/}}
          if [ "$1" = -Lo ]; then cp "downloads/$name" "$2"; else [ "$1" = -LO ]; cp "downloads/$name" .; fi
        }}
    """
    (folder / "downloads").mkdir()
    for name, file in downloads.items():
        (folder / "downloads" / name).symlink_to(file)
    for language, text in FENCED.findall((DOCS / "tutorial.md").read_text()):
        if language == "python":
            (folder / text.partition("\n")[0].removeprefix("# ")).write_text(text)
        elif language == "sh":
            printed = run_tool("bash", "-c", shell + text, cwd=folder, env=PACKAGE_ON_PATH).stdout
        else:
            yield printed, text


def assert_tutorial_holds(folder, model, video, pixels):
    """The words must be those on the page, and each car within so many pixels of its place."""
    place = re.compile(r"a car at (\d+), (\d+)")
    outputs = list(follow_tutorial(folder, model, video))
    assert len(outputs) == 3
    for printed, shown in outputs:
        assert place.sub("a car", shown) in place.sub("a car", printed)
        expected = np.array(place.findall(shown), int)
        np.testing.assert_allclose(np.array(place.findall(printed)[: len(expected)], int), expected, atol=pixels)
    assert len(np.load(folder / "boxes.npz")["output"]) == 20


def test_the_tutorial_with_the_trained_model(data, tmp_path):
    assert_tutorial_holds(tmp_path, data / "models" / "yolox_nano.onnx", data / "media" / "highway.mp4", pixels=2)


def test_the_tutorial_with_a_model_of_the_same_interface(tmp_path):
    """This one needs no test data, and sees cars anywhere."""
    nodes = [
        helper.make_node("Flatten", ["images"], ["flat"]),
        helper.make_node("Slice", ["flat", "start", "end"], ["some"]),
        helper.make_node("Reshape", ["some", "shape"], ["output"]),
    ]
    inputs, outputs = {"images": (np.float32, [1, 3, 416, 416])}, {"output": (np.float32, [1, 3549, 85])}
    model = make_model(nodes, inputs, outputs, {"start": [0, 0], "end": [1, 3549 * 85], "shape": [1, 3549, 85]})
    video = tmp_path / "pattern.mp4"
    run_tool("ffmpeg", "-nostdin", "-f", "lavfi", "-i", "testsrc2=960x540:d=1", "-pix_fmt", "yuv420p", video)
    assert_tutorial_holds(tmp_path, save_model(model, tmp_path / "same.onnx"), video, pixels=1e6)


def test_the_readme_runs_the_model_as_the_tutorial_does():
    lines = [line for _, block in FENCED.findall(README.read_text()) for line in block.splitlines()]
    commands = {line for line in lines if line.startswith(("curl ", "camber "))}
    assert commands
    assert commands <= set((DOCS / "tutorial.md").read_text().splitlines())
