"""`python -m camber.fleet` on one machine. test_fleet_cluster.py has the clusters, the kills and the stores."""

import io
import json
import os
import shutil
import sys
import tracemalloc
from types import SimpleNamespace

import numpy as np
import pytest
from fleets import (
    FOCAL,
    LOADED,
    add_route,
    add_segment,
    as_array,
    assert_same_bits,
    fleet,
    replayed,
    rows_of,
    segments_of,
)
from helpers import PACKAGE_ON_PATH, run_tool
from loopback import LOOPBACK, free_port
from openpilot_models import needs_ffmpeg
from pyarrow import parquet

from camber.fleet._catalog import find_routes
from camber.fleet._parquet import write_rows
from camber.fleet._progress import Progress
from camber.fleet._settings import Columns, Variant
from camber.fleet._storage import open_storage
from camber.fleet._table import open_table

pytestmark = needs_ffmpeg

WIDE_FOCAL = ("--wide-focal", 60)
FLAGS = (*FOCAL, "--calib", "-0.01,0.02,0.03", "--speed", 20, "--right-hand-drive")
COMMA = "0123456789abcdef|2026-01-02--03-04-05"
EVERYTHING = Columns(("*",), ())


def contents(folder):
    return {path.name: (path.stat().st_mtime_ns, path.read_bytes()) for path in folder.iterdir()}


@pytest.fixture(scope="module")
def done(small_pipeline, tmp_path_factory):
    """One run, with the one Ray that the default tests start."""
    folder, artifact = tmp_path_factory.mktemp("fleet"), small_pipeline("G4")[1]
    routes, table, home = folder / "routes", folder / "day=1", folder / "home"
    whole = {
        f"a/{COMMA}": add_route(routes / "a" / f"{COMMA}--", [0, 1, 2], first=9),
        f"b/{COMMA}": add_route(f"{routes}/b/{COMMA}/", [2, 0]),
        "_my drive=1": add_route(routes / "_my drive=1--", [1]),
        ".wide": add_route(routes / ".wide--", [0, 0]),
    }
    for segment, ids in zip(whole[".wide"], ["7\n8", "11\n12"], strict=True):
        add_segment(segment, 3, "ecamera.hevc")
        (segment / "frames.csv").write_text(f"frame_id\n{ids}\n")
    harmed = add_route(routes / "harmed--", [0, None, 1, 2]) + add_route(routes / "harmed--", [1], first=6)
    home.mkdir()
    elsewhere = {"HOME": str(home), "RAY_ADDRESS": f"{LOOPBACK}:{free_port()}"}
    arguments = (artifact, routes, "-o", table, *FLAGS, *WIDE_FOCAL)
    process = fleet(*arguments, "--workers", 1, env=elsewhere, status=2)
    return SimpleNamespace(**locals())


def test_rows_are_those_of_replay(done):
    table = parquet.read_table(done.table)
    assert segments_of(table) == {
        f"a/{COMMA}": [9, 10, 11],
        f"b/{COMMA}": [0, 1],
        "_my drive=1": [0],
        ".wide": [0, 1],
        "harmed": [0, 2, 3, 6],
    }
    for name, segments in done.whole.items():
        flags = FLAGS + WIDE_FOCAL if name == ".wide" else FLAGS
        assert_same_bits(rows_of(table, name), replayed(done.artifact, segments, flags=flags))
    assert rows_of(table, ".wide")["dropped_frames"].to_pylist() == [0, 0, 2, 0]
    assert done.process.stdout == "5 routes: 12 segments in the table, 3 broken or missing, 34 new rows\n"


def test_history_restarts_after_a_broken_or_missing_segment(done):
    stretches = (done.harmed[:1], done.harmed[2:4], done.harmed[4:])
    expected = replayed(done.artifact, *stretches, flags=FLAGS)
    assert_same_bits(rows_of(parquet.read_table(done.table), "harmed"), expected)
    missing, broken = (line for line in done.process.stderr.splitlines() if "error" in line)
    assert missing == "camber: error: route 'harmed': segments 4 to 5 are missing"
    assert broken.startswith("camber: error: route 'harmed': segment 1 ('harmed--1') is broken: ")


def test_a_table_without_speeds_goes_on_without(done, tmp_path):
    table = shutil.copytree(done.table, tmp_path / "table")
    manifest = json.loads((table / "_camber.json").read_text())
    del manifest["has_speed"]
    (table / "_camber.json").write_text(json.dumps(manifest))
    (file := next(table.glob("my_drive*.parquet"))).unlink()
    fleet(*(table if word == done.table else word for word in done.arguments), "--workers", 1, status=2)
    columns = parquet.read_schema(done.table / file.name).names
    columns.remove("speed")
    assert parquet.read_schema(file).names == columns


def test_pandas_reads_the_table(done):
    import pandas

    frame, table = pandas.read_parquet(done.table), parquet.read_table(done.table)
    assert list(frame.columns) == table.column_names
    np.testing.assert_array_equal(np.stack(frame["plan"][20]), as_array(table["plan"])[20])


def test_the_worker_loads_once_and_ray_leaves_nothing_at_home(done):
    assert len(LOADED.findall(done.process.stderr)) == 1
    assert list(done.home.iterdir()) == []


def test_a_finished_run_needs_no_ray_and_still_names_what_is_broken(done):
    before = contents(done.table)
    again = fleet(*done.arguments, "--address", f"{LOOPBACK}:{free_port()}", status=2)
    assert again.stderr.splitlines() == [line for line in done.process.stderr.splitlines() if "error" in line]
    assert again.stdout.endswith("3 broken or missing, 0 new rows\n")
    assert contents(done.table) == before


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (("--speed", 21), "--speed 20.0, not 21.0"),
        (("--without", "raw"), '--without [], not ["raw"]'),
        (("--device", "cuda"), '--device "cpu", not "cuda"'),
        ("artifact", "the artifact of SHA-256"),
        ("routes", "ROUTES"),
    ],
)
def test_a_table_is_never_mixed(done, tmp_path, change, message):
    arguments, before = list(done.arguments), contents(done.table)
    if change == "artifact":
        arguments[0] = tmp_path / "other.camber"
        arguments[0].write_bytes(done.artifact.read_bytes() + b"\0")
    elif change == "routes":
        arguments[1] = done.routes / "a"
    else:
        arguments += change
    assert f"was made with {message}" in fleet(*arguments, status=2).stderr
    assert contents(done.table) == before


def test_refusals_before_ray_starts(done, tmp_path):
    (tmp_path / "notes.txt").write_text("mine")
    nobody = f"{LOOPBACK}:{free_port()}"
    for routes, table, flags, status, message in [
        (done.routes, tmp_path, (), 2, "holds 'notes.txt', which is no part of a table"),
        (done.routes, tmp_path / "notes.txt", (), 2, "must be a folder"),
        (tmp_path, tmp_path / "t", (), 2, "there is no route under"),
        (tmp_path / "absent", tmp_path / "t", (), 2, "No such file or directory"),
        (done.routes, done.folder / "t", ("--address", nobody), 3, f"cannot join Ray at '{nobody}'"),
    ]:
        assert message in fleet(done.artifact, routes, "-o", table, *flags, status=status).stderr
    assert [path.name for path in tmp_path.iterdir()] == ["notes.txt"]


def test_a_second_driver_is_refused(done, tmp_path):
    with open_table(open_storage(str(tmp_path)), {}):
        assert "another run is writing" in fleet(done.artifact, done.routes, "-o", tmp_path, status=3).stderr


def test_ray_and_pyarrow_are_optional():
    program = """if True:
        import runpy, sys, camber, camber.fleet
        assert not {"ray", "pyarrow"} & sys.modules.keys()
        sys.modules.update(ray=None, pyarrow=None)
        runpy.run_module("camber.fleet", run_name="__main__")"""
    refused = run_tool(sys.executable, "-c", program, "a", "r", "-o", "t", env=PACKAGE_ON_PATH, status=3)
    assert "needs ray and pyarrow; install camber with its extra, camber[fleet]" in refused.stderr


@pytest.mark.parametrize(
    ("release", "address"), [("2.9.3", LOOPBACK), ("2.99.0", "192.0.2.1"), ("3.0.0.dev0", LOOPBACK)]
)
def test_a_ray_that_may_not_keep_private_is_never_started(done, tmp_path, release, address):
    """One is too old, one would take an outside address, and one lacks the methods that camber replaces."""
    (tmp_path / "ray.py").write_text(
        f"""from types import SimpleNamespace
__version__, util = {release!r}, SimpleNamespace(get_node_ip_address=lambda: {address!r})
def shutdown(**_): pass
"""
    )
    env = {"PYTHONPATH": f"{tmp_path}:{PACKAGE_ON_PATH['PYTHONPATH']}"}
    said = fleet(done.artifact, done.routes, "-o", tmp_path / "table", env=env, status=3).stderr
    assert f"cannot keep Ray {release} private; install 'ray==2.61.*'" in said


def test_finding_routes(tmp_path):
    top = tmp_path / "top"
    for name in ["0", "2026/05/r--1", "2026/05/r--0", "x/0", "x--0", "twin--1", "twin--01", os.fsdecode(b"\xff--0")]:
        add_segment(top / name, None)
    for name in ["x/1", "logs--0", "photos/2026"]:
        (top / name).mkdir(parents=True)
    (top / "x" / "circle").symlink_to(top)
    (top / "linked--4").symlink_to(top / "x--0")
    routes, _ = find_routes(open_storage(f"file://{top}"))
    assert {route.name: [segment.folder for segment in route.segments] for route in routes} == {
        "top": ["0"],
        "2026/05/r": ["2026/05/r--0", "2026/05/r--1"],
        "x/": ["x/0", "x/1"],
        "x": ["x--0"],
        "twin": ["twin--01"],
        "\\udcff": [os.fsdecode(b"\xff--0")],
        "logs": ["logs--0"],
        "linked": ["linked--4"],
    }
    assert [route.name for route in routes if route.segments[0].fault] == ["twin"]
    assert [route.name for route in find_routes(open_storage(str(top / "x--0")))[0]] == ["x"]


def test_nothing_is_passed_over_in_silence(tmp_path, capsys):
    for name in ["r--0", "r--1 (copy)", "s/0"]:
        add_segment(tmp_path / name, None)
    for name in ["r--1", "disk", "r--0/rlog.zst"]:
        (tmp_path / name).symlink_to(tmp_path / "unmounted")
    (tmp_path / "s/frames.csv").touch()
    (tmp_path / "logs/0").mkdir(parents=True)
    routes, left_out = find_routes(open_storage(str(tmp_path)))
    assert {route.name: [segment.fault for segment in route.segments] for route in routes} == {
        "r": [None, f"cannot list '{tmp_path}/r--1': No such file or directory"],
        "s": [None],
    }
    assert left_out == [
        f"cannot list '{tmp_path}/disk': No such file or directory",
        "'r--1 (copy)' is not named like a segment (ROUTE--3 or 3), so nothing reads its fcamera.hevc",
    ]
    assert capsys.readouterr().err.splitlines() == [
        "camber: note: 'logs' is taken for no route, since its numbered folders have no fcamera.hevc",
        "camber: note: 's' is not named like a segment (ROUTE--3 or 3), so nothing reads its frames.csv",
    ]


def test_what_a_resumed_run_plays(tmp_path):
    def resume(broken=()):
        """The stretches that were asked for, and then the faults."""
        stretches = []
        with open_table(open_storage(str(tmp_path / "table")), {}) as table:
            table.begin(Variant("cpu", "any", ("fcamera.hevc", "ecamera.hevc")))
            progress = Progress(find_routes(open_storage(str(tmp_path / "routes")))[0][0], table)
            while stretch := progress.next_stretch():
                stretches.append([step.segment.number for step in stretch])
                if (number := stretches[-1][-1]) in broken:
                    table.add_broken(progress.id, number, stretch[-1].key, "bad")
                else:
                    table.add_rows(progress.id, number, stretch[-1].key, io.BytesIO())
            assert len(list((tmp_path / "table").glob("*.parquet"))) == progress.segments_with_rows()
            return stretches, [line.removeprefix("route 'r': ") for _, line in progress.faults()]

    segments = add_route(tmp_path / "routes/r--", [0, None, 0, 0])
    bad = ["segment 1 ('r--1') is broken: bad"]
    assert resume(broken=[1]) == ([[0], [0, 1], [2], [2, 3]], bad)
    add_segment(segments[0], 0, "dcamera.hevc")  # which this model does not read
    assert resume() == ([], bad)
    segments += add_route(tmp_path / "routes/r--", [0], first=4)
    assert resume() == ([[2, 3, 4]], bad)
    add_segment(segments[1], 1)
    assert resume() == ([[0, 1], [0, 1, 2], [0, 1, 2, 3], [0, 1, 2, 3, 4]], [])
    segments.pop(3).rename(tmp_path / "gone")
    assert resume() == ([[4]], ["segment 3 is missing"])
    for segment in segments[1:]:
        add_segment(segment, 0, "ecamera.hevc")
    lacking = "segment 0 ('r--0') is broken: it has no ecamera.hevc, as others of its route do"
    assert resume() == ([[1], [1, 2], [4]], ["segment 3 is missing", lacking])


def test_any_head_becomes_a_column():
    result = {"frame": np.float32([[1.5]]), "frame_": np.int64([2]), "a.b": np.zeros((1, 2, 0)), "raw": np.ones((1, 3))}
    write_rows(file := io.BytesIO(), "r", 3, [result] * 2, Columns(("*",), ("ra?",)))
    place = {"route": "r", "segment": 3, "frame": 1, "frame_id": None}
    assert parquet.read_table(file).to_pylist()[1] == place | {"frame__": [1.5], "frame_": 2, "a.b": [[], []]}


def test_memory_does_not_grow_with_a_segment(tmp_path):
    results = ({"raw": np.full((1, 25_000), frame, np.float32)} for frame in range(1000))  # 100 MB
    tracemalloc.start()
    try:
        with (tmp_path / "rows").open("wb") as file:
            write_rows(file, "r", 0, results, EVERYTHING)
        assert tracemalloc.get_traced_memory()[1] < 40e6
    finally:
        tracemalloc.stop()
    assert parquet.read_table(tmp_path / "rows", columns=["frame"])["frame"].to_pylist() == list(range(1000))
