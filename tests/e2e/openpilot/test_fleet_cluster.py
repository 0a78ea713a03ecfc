"""`python -m camber.fleet` on two nodes, with workers, nodes and drivers killed, and in an object store."""

import contextlib
import ipaddress
import json
import os
import shutil
import signal
import subprocess
import sys
import tempfile
import urllib.parse
import urllib.request
from pathlib import Path

import pyarrow
import pytest
from fleets import (
    FINISHED,
    FOCAL,
    LOADED,
    add_route,
    add_segment,
    assert_same_bits,
    fleet,
    fleet_command,
    fleet_held_at,
    replayed,
    rows_of,
    segments_of,
    spied_path,
    two_nodes,
    wait_until,
)
from gpu import emulator_environment
from helpers import PACKAGE_ON_PATH, camber
from loopback import LOOPBACK, free_port
from openpilot_models import needs_ffmpeg
from pyarrow import parquet
from tank.servers import storage_emulator

pytestmark = [pytest.mark.slow, needs_ffmpeg]


@pytest.fixture(scope="module")
def artifact(small_pipeline):
    return small_pipeline("G4")[1]


@pytest.fixture(scope="module")
def spy(tmp_path_factory):
    with tempfile.TemporaryDirectory(dir="/tmp", ignore_cleanup_errors=True) as left_by_killed_drivers:
        yield spied_path(tmp_path_factory.mktemp("spy")) | {"RAY_TMPDIR": left_by_killed_drivers}


@pytest.fixture(scope="module")
def cluster(spy):
    with two_nodes(spy) as started:
        yield started


@pytest.fixture
def routes(tmp_path):
    """Each route's segments, under tmp_path/routes."""
    seeds = {"long": [0, 1, 2, 3], "a|b c": [4, 5], "short": [6]}
    return {name: add_route(tmp_path / "routes" / f"{name}--", each) for name, each in seeds.items()}


@pytest.fixture
def arguments(artifact, routes, tmp_path):
    return (artifact, tmp_path / "routes", "-o", tmp_path / "table", *FOCAL)


def assert_whole(table, artifact, routes):
    table = table if isinstance(table, pyarrow.Table) else parquet.read_table(table)
    assert segments_of(table) == {name: list(range(len(segments))) for name, segments in routes.items()}
    for name, segments in routes.items():
        assert_same_bits(rows_of(table, name), replayed(artifact, segments))


def times_played(segments):
    return [len((segment / "fcamera.hevc.played").read_text().splitlines()) for segment in segments]


def has_rows(table, route):
    return any(table.glob(f"{route}-*.parquet"))


def descendants(pid):
    parents = {}
    for stat in Path("/proc").glob("[0-9]*/stat"):
        with contextlib.suppress(OSError):
            parents[int(stat.parent.name)] = int(stat.read_text().rpartition(")")[2].split()[1])
    family = [pid]
    for member in family:
        family += [child for child, parent in parents.items() if parent == member]
    return family


def is_running(pid):
    with contextlib.suppress(OSError):
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] != "Z"
    return False


def addresses_of(pids):
    """Both ends of these processes' TCP and UDP sockets; a listening one has only its own."""
    sockets = set()
    for link in (link for pid in pids for link in Path(f"/proc/{pid}/fd").glob("*")):
        with contextlib.suppress(OSError):
            sockets.add(str(link.readlink()))
    for table in filter(Path.exists, (Path("/proc/net", name) for name in ("tcp", "tcp6", "udp", "udp6"))):
        for fields in map(str.split, table.read_text().splitlines()[1:]):
            for host, port in (end.split(":") for end in fields[1:3]):
                if f"socket:[{fields[9]}]" in sockets and int(port, 16):
                    words = (int(host[i : i + 8], 16).to_bytes(4, sys.byteorder) for i in range(0, len(host), 8))
                    address = ipaddress.ip_address(b"".join(words))
                    yield getattr(address, "ipv4_mapped", None) or address


def test_two_nodes_give_the_bits_of_replay(cluster, arguments, artifact, routes, tmp_path):
    flags = ("--address", cluster.address)
    with fleet_held_at(routes["long"][0], *arguments, *flags, env=cluster.env) as (driver, _):
        wait_until(lambda: has_rows(tmp_path / "table", "short"))  # which only the other node can have done
        (routes["long"][0] / "fcamera.hevc.hold").unlink()
        said = driver.communicate()[1]
    assert driver.returncode == 0, said
    assert sorted(node for _, node in LOADED.findall(said)) == sorted(cluster.nodes)
    assert {node for _, node, _ in FINISHED.findall(said)} == set(cluster.nodes)
    assert [times_played(segments) for segments in routes.values()] == [[1, 1, 1, 1], [1, 1], [1]]
    assert_whole(tmp_path / "table", artifact, routes)


def test_a_killed_worker_loses_and_doubles_nothing(cluster, arguments, artifact, routes, tmp_path):
    (routes["long"][2] / "fcamera.hevc.kill-once").touch()
    done = cluster.fleet(*arguments)
    assert "died in segment 2 of route 'long'" in done.stderr
    assert times_played(routes["long"]) == [2, 2, 2, 1]
    assert_whole(tmp_path / "table", artifact, routes)


def test_a_segment_that_kills_every_worker_is_named(cluster, arguments, artifact, routes, tmp_path):
    (deadly := routes["long"][1] / "fcamera.hevc.kill").touch()
    said = cluster.fleet(*arguments, status=2).stderr
    assert "error: route 'long': segment 1 ('long--1') is broken: 3 workers died on it" in said
    table = parquet.read_table(tmp_path / "table")
    assert segments_of(table) == {"long": [0, 2, 3], "a|b c": [0, 1], "short": [0]}
    assert_same_bits(rows_of(table, "long"), replayed(artifact, routes["long"][:1], routes["long"][2:]))
    deadly.unlink()
    cluster.fleet(*arguments)
    assert_whole(tmp_path / "table", artifact, routes)


def test_new_grown_and_mended_routes(cluster, arguments, artifact, routes, tmp_path):
    add_segment(routes["long"][1], None)
    assert "segment 1 ('long--1') is broken" in cluster.fleet(*arguments, status=2).stderr
    cluster.fleet(*arguments, "--retry", status=2)
    assert times_played(routes["long"]) == [2, 2, 1, 1]
    add_segment(routes["long"][1], 1)
    routes["short"] += add_route(tmp_path / "routes/short--", [7], first=1)
    routes["new"] = add_route(f"{tmp_path}/routes/new/", [8])
    cluster.fleet(*arguments)
    assert times_played(routes["a|b c"]) == [1, 1]
    assert_whole(tmp_path / "table", artifact, routes)
    shutil.rmtree(tmp_path / "routes/new")
    assert "keeps what it has of 1 route no longer under ROUTES" in cluster.fleet(*arguments).stderr
    assert "new" in segments_of(parquet.read_table(tmp_path / "table"))


@pytest.mark.parametrize(
    ("where", "ending"), [("private", signal.SIGKILL), ("private", signal.SIGTERM), ("cluster", signal.SIGKILL)]
)
def test_a_killed_driver_resumes(cluster, spy, arguments, artifact, routes, tmp_path, where, ending):
    env = cluster.env if where == "cluster" else spy
    arguments += ("--address", cluster.address) if where == "cluster" else ("--workers", 2)
    with fleet_held_at(routes["long"][2], *arguments, env=env) as (driver, worker):
        wait_until(lambda: has_rows(tmp_path / "table", "short"))
        assert "another run is writing the table" in fleet(*arguments, env=env, status=3).stderr
        family = [worker, *descendants(driver.pid)]
        driver.send_signal(ending)
        assert driver.wait() == (-ending if ending == signal.SIGKILL else 130)
        wait_until(lambda: not any(map(is_running, family)))
    assert segments_of(parquet.read_table(tmp_path / "table")) == {"long": [0, 1], "a|b c": [0, 1], "short": [0]}
    assert fleet(*arguments, env=env).stdout.endswith("7 segments in the table, 0 broken or missing, 6 new rows\n")
    assert times_played(routes["a|b c"] + routes["short"]) == [1, 1, 1]
    assert_whole(tmp_path / "table", artifact, routes)


def test_a_private_ray_keeps_to_loopback(spy, arguments, routes):
    with fleet_held_at(routes["long"][0], *arguments, "--workers", 1, env=spy) as (driver, _):
        family = descendants(driver.pid)
        addresses = list(addresses_of(family))
        assert addresses
        assert all(address.is_loopback for address in addresses), addresses
        for pid in family:  # the process that would ask cloud metadata servers
            with contextlib.suppress(OSError):
                assert b"dashboard.py" not in Path(f"/proc/{pid}/cmdline").read_bytes()
        driver.send_signal(signal.SIGINT)
        assert driver.wait() == 130


def test_a_lost_node_leaves_its_routes_to_the_other(spy, arguments, artifact, routes, tmp_path):
    holds = [segments[1] / "fcamera.hevc.hold" for segments in (routes["long"], routes["a|b c"])]
    holds[1].touch()
    with (
        two_nodes(spy) as cluster,
        fleet_held_at(routes["long"][1], *arguments, "--address", cluster.address, env=cluster.env) as (driver, _),
    ):
        wait_until(holds[1].with_suffix(".held").exists)
        for pid in descendants(cluster.processes[1].pid):
            with contextlib.suppress(ProcessLookupError):
                os.kill(pid, signal.SIGKILL)
        for hold in holds:
            hold.unlink()
        printed, said = driver.communicate()
    assert driver.returncode == 0, said
    assert printed == "3 routes: 7 segments in the table, 0 broken or missing, 20 new rows\n"
    assert {node for _, node, _ in FINISHED.findall(said)} == {cluster.nodes[0]}
    assert_whole(tmp_path / "table", artifact, routes)


def test_a_node_that_shares_no_file_is_sent_what_it_needs(spy, artifact, routes, tmp_path):
    hiding = ["unshare", "--map-root-user", "--mount", "sh", "-c", 'mount -t tmpfs none "$0" && exec "$@"', tmp_path]
    if subprocess.run([*hiding, "true"], check=False).returncode:
        pytest.skip("this user may not make a mount namespace")
    own = shutil.copy(artifact, tmp_path)
    with two_nodes(spy, hiding) as cluster:
        holds = [segments[0] / "fcamera.hevc.hold" for segments in routes.values()]
        for hold in holds:  # these stop the first node, and the second does not see them
            hold.touch()
        arguments = (own, tmp_path / "routes", "-o", tmp_path / "table", *FOCAL, "--address", cluster.address)
        command = fleet_command(*arguments)
        with subprocess.Popen(
            command, env=os.environ | PACKAGE_ON_PATH | cluster.env, stderr=subprocess.PIPE
        ) as driver:
            try:
                wait_until(lambda: any((tmp_path / "table").glob("*.parquet")))
            finally:
                for hold in holds:
                    hold.unlink()
            said = driver.communicate()[1].decode()
    assert driver.returncode == 0, said
    assert f"node {cluster.nodes[1]} at 127.0.0.1 cannot read" in said
    assert_whole(tmp_path / "table", artifact, routes)


def download(emulator, folder):
    """The table's Parquet files. The emulator does not serve the ranges that pyarrow would ask for."""
    direct, objects = urllib.request.build_opener(urllib.request.ProxyHandler({})), "storage/v1/b/drives/o"
    names = sorted(each["name"] for each in json.load(direct.open(f"{emulator}/{objects}?prefix=table/"))["items"])
    folder.mkdir()
    for name in names:
        content = direct.open(f"{emulator}/download/{objects}/{urllib.parse.quote(name, safe='')}?alt=media").read()
        (folder / name.removeprefix("table/")).write_bytes(content)
    return folder


def test_routes_and_table_in_an_object_store(cluster, artifact, routes, tmp_path):
    add_segment(tmp_path / "routes/bad--0", None)
    with storage_emulator("drives", tmp_path / "routes", "all routes/") as emulator:
        options = f"?scheme=http&endpoint_override={emulator.removeprefix('http://')}"
        source, table = (f"gs://anonymous@drives/{name}{options}" for name in ("all routes", "table"))
        said = cluster.fleet(artifact, source, "-o", table, *FOCAL, status=2).stderr
        assert "gs://drives/all routes/bad--0/fcamera.hevc" in said
        assert "the driver sends" not in said
        assert_whole(download(emulator, tmp_path / "copy"), artifact, routes)
        assert sorted(path.name for path in (tmp_path / "copy").glob("_[cdl]*")) == ["_camber.json"]

        by_variable = {"STORAGE_EMULATOR_HOST": emulator}
        arguments = (artifact, "gs://anonymous@drives/all%20routes/", "-o", "gs://anonymous@drives/table", *FOCAL)
        again = fleet(*arguments, env=by_variable, status=2)
        assert again.stdout == "4 routes: 7 segments in the table, 1 broken or missing, 0 new rows\n"


def test_a_table_in_a_store_has_one_driver_and_outlives_it(cluster, artifact, routes, tmp_path):
    with storage_emulator("drives", tmp_path / "nothing") as emulator:
        table = f"gs://anonymous@drives/table?scheme=http&endpoint_override={emulator.removeprefix('http://')}"
        arguments = (artifact, tmp_path / "routes", "-o", table, *FOCAL)
        with fleet_held_at(routes["long"][2], *arguments, "--address", cluster.address, env=cluster.env):
            assert "another run is writing the table 'gs://drives/table'" in cluster.fleet(*arguments, status=3).stderr
        assert "has left its lock" in cluster.fleet(*arguments).stderr
        assert_whole(download(emulator, tmp_path / "copy"), artifact, routes)


def test_a_store_that_does_not_answer(artifact, tmp_path):
    source = f"gs://anonymous@drives/r?scheme=http&endpoint_override={LOOPBACK}:{free_port()}&retry_limit_seconds=1"
    assert "cannot list 'gs://drives/r'" in fleet(artifact, source, "-o", tmp_path, status=3).stderr


def test_columns(cluster, arguments, artifact, routes, tmp_path):
    assert "no column matches 'plam'" in cluster.fleet(*arguments, "--columns", "plam", status=2).stderr
    cluster.fleet(*arguments, "--columns", "plan,lane_*", "--without", "*_stds")
    expected = replayed(artifact, routes["long"])
    kept = {key: expected[key] for key in ("plan", "lane_lines", "lane_lines_prob")}
    assert_same_bits(rows_of(parquet.read_table(tmp_path / "table"), "long"), kept)


def test_driver_monitoring(cluster, small_pipeline, tmp_path):
    artifact = small_pipeline("cabin")[1]
    segments = [add_segment(tmp_path / f"routes/r--{number}", number, "dcamera.hevc") for number in range(2)]
    add_segment(tmp_path / "routes/r--2", 0)
    said = cluster.fleet(artifact, tmp_path / "routes", "-o", tmp_path / "table", *FOCAL, status=2).stderr
    assert "segment 2 ('r--2') is broken: it has no dcamera.hevc" in said
    assert_same_bits(parquet.read_table(tmp_path / "table"), replayed(artifact, segments))


def test_what_is_no_fault_of_a_segment_stops_the_run(cluster, arguments, small_pipeline, tmp_path):
    artifact, *rest = arguments
    (cut := tmp_path / "cut.camber").write_bytes(artifact.read_bytes()[:-100])
    assert str(cut) in cluster.fleet(cut, *rest, status=2).stderr
    assert (
        "no node of the cluster has 1 processor and a GPU"
        in cluster.fleet(*arguments, "--device", "cuda", status=3).stderr
    )
    camber(
        "compile", *small_pipeline("G4")[0], "--openpilot", "--target", "opencl", "-o", other := tmp_path / "o.camber"
    )
    assert "variant for this machine" in cluster.fleet(other, *rest, "--device", "cpu", status=3).stderr
    assert "ffmpeg" in fleet(*arguments, "--workers", 1, env={"PATH": str(tmp_path)}, status=3).stderr
    assert not list((tmp_path / "table").glob("*.broken"))


def test_workers_ask_ray_for_gpus(small_pipeline, tmp_path, monkeypatch):
    env, artifact = emulator_environment() | {"NODE_GPUS": "1", "CUDA_VISIBLE_DEVICES": "0"}, tmp_path / "gpu.camber"
    camber("compile", *small_pipeline("cabin")[0], "--openpilot", "--target", "cuda", "-o", artifact, env=env)
    segment = add_segment(tmp_path / "cabin/r--0", 0, "dcamera.hevc")
    with two_nodes(env) as cluster:
        said = cluster.fleet(artifact, tmp_path / "cabin", "-o", tmp_path / "table", *FOCAL).stderr
    assert "has loaded the artifact (cuda:sm_90)" in said
    for name, value in env.items():
        monkeypatch.setenv(name, value)
    assert_same_bits(parquet.read_table(tmp_path / "table"), replayed(artifact, [segment]))
