"""camber diff."""

import html.parser
import json
import re
import subprocess
import sys
import zipfile

import numpy as np
import pytest
from helpers import PROGRAM, camber, compile_model, make_model, run_artifact
from onnx import helper


@pytest.fixture
def diff(tmp_path):
    """diff(a, b, flags..., status) saves two dicts of arrays, and returns the JSON report or the error."""

    def compare(a, b, *flags, status=0, save=np.savez):
        save(tmp_path / "a.npz", **a)
        save(tmp_path / "b.npz", **b)
        done = camber("diff", tmp_path / "a.npz", tmp_path / "b.npz", "--json", *flags, status=status)
        if status == 2:
            assert done.stdout == ""
            return done.stderr
        report = json.loads(done.stdout)
        assert report["passed"] == (status == 0)
        assert all(note in done.stderr for note in report["notes"])
        return report | {"outputs": {output["name"]: output for output in report["outputs"]}}

    return compare


def noise(*shape, seed=0):
    return np.random.default_rng(seed).standard_normal(shape, np.float32)


def changed(array, index, value):
    copy = array.copy()
    copy[index] = value
    return copy


def with_ids(ids):
    return {"frame_id": np.array(ids), "x": np.float32(ids)}


@pytest.mark.parametrize("save", [np.savez, np.savez_compressed])
@pytest.mark.parametrize("frame", [(4, 5), (3, 7000)])
def test_the_figures_are_numpys(diff, tmp_path, save, frame):
    a = noise(40, *frame)
    b = a + noise(40, *frame, seed=1) * np.linspace(0, 2e-4, 40, dtype=np.float32)[:, None, None]
    same = {"frame_id": np.arange(100, 140), "same": noise(40)}
    report = diff(same | {"x": a}, same | {"x": b}, "--html", tmp_path / "page.html", status=1, save=save)

    error = np.abs(np.float64(a) - b)
    excess, by_frame = error / (1e-4 + 1e-4 * np.abs(np.float64(a))), error.max((1, 2))
    past, worst = np.flatnonzero((excess > 1).any((1, 2))), np.unravel_index(excess.argmax(), a.shape)
    x = report["outputs"]["x"]
    assert list(report["outputs"]) == ["x", "same"]
    assert (x["largest"], x["typical"]) == (error.max(), np.median(by_frame))
    assert (x["largest_frame"], x["frames_past"]) == (100 + by_frame.argmax(), len(past))
    assert x["first_frame_past"] == report["first_frame_past"] == 100 + past[0]
    assert x["worst"] == {"frame": 100 + worst[0], "index": list(worst[1:]), "a": a[worst], "b": b[worst]}
    assert report["outputs"]["same"]["largest"] == 0

    text = camber("diff", tmp_path / "a.npz", tmp_path / "b.npz", status=1).stdout.splitlines()
    assert text[1].split()[:4] == ["FAIL", "x", f"{error.max():.3g}", f"{np.median(by_frame):.3g}"]
    assert text[-1] == f"mismatch: 1 of 2 outputs failed over 40 frames, first at frame {100 + past[0]} in 'x'"


def test_tolerances_and_choosing_outputs(diff):
    a = {"x": np.float32([8, 8]), "x_stds": np.float32([1, 1])}
    b = {"x": np.float32([8, 8.5]), "x_stds": np.float32([1, 1.25])}
    diff(a, b, "--atol", "0.5", "--rtol", "0")
    diff(a, b, "--atol", "0.49", "--rtol", "0", status=1)
    diff(a, b, "--atol", "0.25", "--rtol", "0.03125")
    diff(a, b, "--tolerance", "x*=0.25", status=1)
    diff(a, b, "--tolerance", "x*=0.25", "--tolerance", "x=0,0.0625")
    assert diff(a, b, "--atol", "0.25", "--only", "*_stds")["ignored"] == ["x"]
    assert "'y' matches no output" in diff(a, b, "--atol", "0.25", "--ignore", "x", "--ignore", "y")["notes"][0]
    for flags, cause in {
        "--only y": "--only 'y' matches no output; there are 'x', 'x_stds'",
        "--tolerance y=1": "'y' matches no output",
        "--tolerance 1": "OUTPUT=ATOL",
        "--tolerance x=1,": "OUTPUT=ATOL",
        "--tolerance x=nan": "zero or more",
        "--rtol=-1": "zero or more",
        "--ignore *": "no chosen output",
    }.items():
        assert cause in diff(a, b, *flags.split(), status=2)


def test_integers_and_bools_are_exact_unless_named(diff):
    a = {"stop": np.array([True, False]), "time": np.int64([0, 2**62])}
    b = {"stop": np.uint8([2, 1]).view(bool), "time": np.int64([0, 2**62 + 1])}
    outputs = diff(a, b, "--atol", "5", status=1)["outputs"]
    assert [(each["largest"], each["first_frame_past"]) for each in outputs.values()] == [(1, 1), (1, 1)]
    diff(a, b, "--tolerance", "*=1")


def test_any_float_type_order_and_leading_one(diff):
    x = noise(6, 3, 2).astype(np.float16)
    for form in (np.float64(x), x.astype(">f4"), np.asfortranarray(x), x[:, np.newaxis]):
        b = {"x": form, "frame_id": np.arange(6, dtype=np.uint32)}
        assert diff({"x": x[2:], "frame_id": np.arange(2, 6)}, b)["outputs"]["x"]["largest"] == 0


@pytest.mark.parametrize(("a", "b"), [(np.nan, 1), (1, np.nan), (np.inf, 1), (np.inf, -np.inf), (np.nan, np.inf)])
def test_nan_and_infinity_pass_no_tolerance(diff, tmp_path, a, b):
    x, flags = noise(5, 2), ("--atol", "1e308", "--rtol", "1e308", "--html", tmp_path / "page.html")
    output = diff({"x": changed(x, (3, 1), a)}, {"x": changed(x, (3, 1), b)}, *flags, status=1)["outputs"]["x"]
    assert (output["largest"], output["first_frame_past"], output["non_finite_unequal"]) == (None, 3, 1)
    assert '<path class="nan"' in (tmp_path / "page.html").read_text()


def test_nan_in_both_is_noted_and_fails_if_there_is_nothing_else(diff):
    some, every = {"x": np.float32([1, np.nan, np.inf])}, {"x": np.full(3, np.nan)}
    assert diff(some, some)["notes"] == ["'x' has 2 values NaN or infinite alike in both"]
    assert "nothing could be compared" in diff(every, every, status=1)["outputs"]["x"]["problem"]


def test_b_must_have_all_that_a_has(diff):
    fewer, more = with_ids([5, 9, 11]), with_ids(range(5, 13))
    report = diff(fewer, more | {"raw": noise(8)})
    assert (report["frames"], report["outputs"]["x"]["largest"]) == (3, 0)
    assert report["notes"] == ["only B has 5 frames: 6 to 8, 10, 12", "only B has 1 output: 'raw'"]
    assert diff(more, fewer, status=1)["gaps"] == ["only A has 5 frames: 6 to 8, 10, 12"]
    assert diff(more | {"raw": noise(8)}, more, status=1)["a"]["unmatched_outputs"] == ["raw"]
    assert len(diff(more | {"raw": noise(8)}, fewer, "--allow-missing")["notes"]) == 2
    diff(more, more | {"raw": noise(8)}, "--only", "x", "--only", "raw", status=1)


def test_rows_without_ids_count_from_zero(diff):
    counted = {"x": np.float32([0, 1, 2])}
    assert diff(counted, {"x": np.float32([0, 1, 2, 3])}, status=1)["gaps"] == ["only B has 1 frame: 3"]
    assert "only B has frame ids" in diff(counted, with_ids([0, 1, 2]))["notes"][0]
    later = counted | {"frame_id": np.array([70, 71, 72])}
    said = diff(counted, later, status=2)
    assert re.search("no frame is in both files: .* has 0 to 2, and .* has 70 to 72; --by-row", said)
    diff(counted, later, "--by-row")


def test_ids_that_do_not_increase_are_never_guessed_at(diff, tmp_path):
    assert "row 2 has 2 after 2" in diff(with_ids([1, 2, 3]), with_ids([1, 2, 2]), status=2)
    restarted = with_ids([8, 9, 0, 1])
    report = diff(restarted, restarted | {"x": np.float32([8, 0, 9, 1])}, "--html", tmp_path / "p.html", status=1)
    assert report["first_frame_past"] == 9
    assert "paired in order" in report["notes"][0]
    far = with_ids([-(2**63), 2**63 - 1])
    diff(far, far | {"x": noise(2)}, "--html", tmp_path / "p.html", status=1)


def test_shapes_that_differ_fail_and_the_rest_is_compared(diff):
    empty = {"none": np.zeros((4, 0))}
    outputs = diff(empty | {"x": noise(4, 2, 3)}, empty | {"x": noise(4, 3, 2)}, status=1)["outputs"]
    assert outputs["x"]["problem"] == "a frame is [2,3] in A, but [3,2] in B"
    assert outputs["none"]["passed"]


@pytest.mark.parametrize(
    ("arrays", "cause"),
    [
        ({"y": noise(2)}, "no output is in both files"),
        ({"x": noise(0)}, "has none"),
        ({"x": noise(2), "frame_id": noise(2)}, "one integer for each frame"),
        ({"x": noise(3), "frame_id": np.arange(2)}, "2 frame ids, but its array 'x' is [3]"),
        ({"x": np.array(["a", "b"])}, "array 'x': its element type"),
    ],
)
def test_what_cannot_be_compared_is_bad_input(diff, tmp_path, arrays, cause):
    assert cause in diff({"x": noise(2)}, arrays, "--html", tmp_path / "page.html", status=2)
    assert not (tmp_path / "page.html").exists()


def test_nothing_but_empty_outputs_is_bad_input(diff):
    empty = {"x": np.zeros((2, 0)), "frame_id": np.arange(2)}
    assert "every output is empty" in diff(empty, empty, status=2)


def test_damage_is_found_even_in_frames_that_are_not_compared(diff, tmp_path):
    a, b = tmp_path / "a.npz", tmp_path / "b.npz"
    diff(with_ids([1, 2]), with_ids([1, 2, 12345]))
    assert "would overwrite" in camber("diff", a, b, "--html", b, status=2).stderr
    b.write_bytes(b.read_bytes().replace(np.float32(12345).tobytes(), bytes(4)))
    assert "b.npz': array 'x': it is damaged (CRC error)" in camber("diff", a, b, status=2).stderr


def test_the_outputs_of_run_are_one_frame(diff, tmp_path):
    nodes = [helper.make_node("Relu", ["x"], ["y"]), helper.make_node("ReduceSum", ["x"], ["sum"], keepdims=0)]
    artifact = compile_model(make_model(nodes, {"x": noise(2, 3)}, ["y", "sum"]), tmp_path)
    a, b = (run_artifact(artifact, {"x": changed(np.ones((2, 3), np.float32), (1, 2), x)}) for x in (1, 3))
    report = diff(a, b, "--html", tmp_path / "page.html", status=1)
    assert (report["frames"], report["outputs"]["sum"]["largest"]) == (1, 2)
    assert report["outputs"]["y"]["worst"] == {"frame": 0, "index": [1, 2], "a": 1, "b": 3}


@pytest.mark.parametrize("recorded_in", ["a", "b"])
def test_the_speed_that_the_steps_used_comes_before_the_plans(recorded_in, diff):
    a = {"plan": np.ones((2, 33, 15)), "desired_curvature_smoothed": np.zeros(2)}
    sides = {"a": a, "b": a | {"desired_curvature_smoothed": np.full(2, 0.01)}}
    sides[recorded_in] = sides[recorded_in] | {"speed": np.float32([10, 30])}
    [lateral] = diff(**sides, status=1)["outputs"]["desired_curvature_smoothed"]["quantities"]
    assert (lateral["largest"], lateral["largest_frame"]) == (pytest.approx(9), 1)


def test_physical_units(diff):
    plan = np.zeros((3, 33, 15), np.float32)
    plan[:, :, 3] = [[10], [30], [20]]
    a = dict.fromkeys(("desired_curvature_smoothed", "desired_acceleration"), np.zeros(3))
    a |= {"plan": plan, "action": np.zeros((3, 4))}
    b = {name: value + 0.001 for name, value in a.items()} | {"plan": plan.copy()}
    times = 10 * (np.arange(33) / 32) ** 2
    b["plan"][2, :, 11], b["plan"][2, :, 14] = 0.04 * times, 0.04  # a circle of 500 m, at 20 m/s
    b["plan"][0, :, 3], b["plan"][0, :, 6] = 10 + 0.5 * times, 0.5

    outputs = diff(a, b, status=1)["outputs"]
    assert [outputs[name]["unit"] for name in a] == ["1/m", "m/s²", None, None]
    assert outputs["action"]["quantities"] == []
    lateral = {"name": "lateral acceleration", "unit": "m/s²", "largest": 0.9, "largest_frame": 1, "typical": 0.4}
    assert outputs["desired_curvature_smoothed"]["quantities"] == [pytest.approx(lateral)]
    assert {(each["name"], each["unit"]): each["largest"] for each in outputs["plan"]["quantities"]} == pytest.approx(
        {
            ("implied curvature", "1/m"): 0.002,
            ("implied lateral acceleration", "m/s²"): 0.8,
            ("implied acceleration", "m/s²"): 0.5,
            ("position", "m"): 0,
            ("velocity", "m/s"): 5,
            ("acceleration", "m/s²"): 0.5,
            ("orientation", "rad"): 0.4,
            ("rotation rate", "rad/s"): 0.04,
        },
        rel=1e-4,
    )
    assert diff(a, b, "--ignore", "plan", status=1)["outputs"]["desired_curvature_smoothed"]["quantities"]
    assert "a car that stands" in diff(a, a)["notes"][0]
    del a["plan"], b["plan"]
    assert diff(a, b, status=1)["outputs"]["desired_curvature_smoothed"]["quantities"] == []


class Page(html.parser.HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.text = [], ""
        self.feed(path.read_text())

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))

    def handle_data(self, data):
        self.text += data


def test_names_stay_text_and_the_page_loads_nothing(tmp_path):
    name, page = '</code><script src="x.js">&amp;\'{}\x1b', tmp_path / "page.html"
    a, b = tmp_path / "<img src=a>.npz", tmp_path / "<title>.npz"
    np.savez(a, **{name: noise(9), f"{name}a": noise(9), f"{name}i": noise(9)})
    np.savez(b, **{name: noise(9, seed=1), f"{name}b": noise(9)})
    done = camber("diff", a, b, "--html", page, "--ignore", "*i", status=1)
    assert "\x1b" not in done.stdout + done.stderr
    parsed, shown = Page(page), name.replace("\x1b", "\\x1b")
    assert all(text in parsed.text for text in (str(a), str(b), f"{shown}a", f"{shown}b", f"{shown}i"))
    assert not {"script", "img", "link"} & {tag for tag, _ in parsed.tags}
    assert all("src" not in given and given.get("href", "#").startswith("#") for _, given in parsed.tags)


def test_an_hour_makes_a_small_page_that_keeps_a_spike(diff, tmp_path):
    a = np.sin(np.arange(72_000, dtype=np.float32) / 3000)
    diff({"x": a}, {"x": changed(a + 1e-6, 54_321, 9)}, "--html", tmp_path / "page.html", status=1)
    page = Page(tmp_path / "page.html")
    assert (tmp_path / "page.html").stat().st_size < 30_000
    assert "first past: 54321" in page.text
    lines = {given["class"]: given["d"] for tag, given in page.tags if tag == "path"}
    tall = {
        name: [column for column, step in enumerate(lines[name].split("l")) if re.search(r"v-?[2-9]\d\d", step)]
        for name in "abd"
    }
    assert tall == {"a": [], "b": [54_321 // 180], "d": [54_321 // 180]}


@pytest.mark.parametrize("method", [zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED])
def test_memory_does_not_follow_the_size_of_the_files(tmp_path, method):
    path = tmp_path / "large.npz"
    with zipfile.ZipFile(path, "w", method, compresslevel=1) as archive, archive.open("x.npy", "w") as member:
        np.save(member, np.zeros((1000, 10_000)))
    # A child inherits its parent's peak, so a small process has to start it.
    measure = "import os, sys; print(os.wait4(os.spawnv(os.P_NOWAIT, sys.argv[1], sys.argv[1:]), 0)[2].ru_maxrss)"
    lines = subprocess.check_output(
        [sys.executable, "-c", measure, PROGRAM, "diff", path, path], text=True
    ).splitlines()
    path.unlink()
    assert lines[-2] == "match: 1 output equal over 1000 frames"
    assert int(lines[-1]) < 50 * 1024
