"""What the tests of camber.fleet share: routes, clusters on loopback, and `camber replay` as the oracle."""

import contextlib
import functools
import os
import re
import secrets
import shutil
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow
from helpers import PACKAGE_ON_PATH, run_tool
from openpilot_models import ffmpeg, noise_frames, replay, write_y4m

FOCAL = ("--focal", 150)
LOADED = re.compile(r"worker (\d+) of node (\w+) at 127.0.0.1 has loaded")
FINISHED = re.compile(r"worker (\d+) of node (\w+) at 127.0.0.1 has finished route '(.*)'")

# Stands before ffmpeg. It logs each video, and acts on a file beside it: VIDEO.kill-once, VIDEO.kill or VIDEO.hold.
SPY = """#!/bin/sh
for link in /proc/$$/fd/*; do
  video=$(readlink "$link")
  case $video in *.hevc) ;; *) continue ;; esac
  printf '%s\\n' "$video" >>"$video.played"
  if rm "$video.kill-once" 2>/dev/null || [ -e "$video.kill" ]; then kill -9 $PPID; exit 1; fi
  if [ -e "$video.hold" ]; then echo $PPID >"$video.draft"; mv "$video.draft" "$video.held"; fi
  while [ -e "$video.hold" ] && kill -0 $PPID; do sleep 0.1; done
  break
done
exec {ffmpeg} "$@"
"""


def spied_path(folder):
    """A PATH on which ffmpeg is the spy."""
    spy = folder / "ffmpeg"
    spy.write_text(SPY.replace("{ffmpeg}", shutil.which("ffmpeg")))
    spy.chmod(0o755)
    return {"PATH": f"{folder}:{os.environ['PATH']}"}


@functools.cache
def clip(seed):
    """HEVC of 2 to 4 frames."""
    with tempfile.TemporaryDirectory() as folder:
        source = write_y4m(Path(folder, "clip.y4m"), noise_frames(2 + seed % 3, 96, 64, seed))
        flags = ["-c:v", "libx265", "-preset", "ultrafast", "-x265-params", "log-level=none", "-f", "hevc"]
        return ffmpeg("-i", source, *flags, "-")


def add_segment(folder, seed, video="fcamera.hevc"):
    """Without a seed, the video is no video."""
    folder.mkdir(parents=True, exist_ok=True)
    (folder / video).write_bytes(b"no video" * 100 if seed is None else clip(seed))
    return folder


def add_route(prefix, seeds, first=0):
    """The segments' folders, which are PREFIX and a number."""
    return [add_segment(Path(f"{prefix}{first + i}"), seed) for i, seed in enumerate(seeds)]


def replayed(artifact, *stretches, flags=FOCAL):
    """What `camber replay` gives for each list of segment folders, as a route of its own, one after another."""
    results = []
    for segments in stretches:
        with tempfile.TemporaryDirectory() as folder:
            for number, segment in enumerate(segments):
                Path(folder, f"r--{number}").symlink_to(segment)
            results.append(replay(artifact, Path(folder, "r"), Path(folder, "out.npz"), *flags))
    return {key: np.concatenate([result[key] for result in results]) for key in results[0]}


def as_array(column):
    column, shape = column.combine_chunks(), [len(column)]
    while pyarrow.types.is_fixed_size_list(column.type):
        shape.append(column.type.list_size)
        column = column.flatten()
    return column.to_numpy(zero_copy_only=False).reshape(shape)


def rows_of(table, route):
    return table.filter([name == route for name in table["route"].to_pylist()])


def segments_of(table):
    """The numbers of each route's segments, in the table's order. Each must have its frames once, and in order."""
    found, expected = {}, None
    for route, segment, frame in zip(*(table[name].to_pylist() for name in ("route", "segment", "frame")), strict=True):
        if frame == 0:
            found.setdefault(route, []).append(segment)
        else:
            assert (route, segment, frame) == expected
        expected = (route, segment, frame + 1)
    return found


def assert_same_bits(rows, expected):
    assert set(rows.column_names) == {"route", "segment", "frame", "frame_id", *expected}
    assert rows["frame_id"].null_count == (0 if "frame_id" in expected else len(rows))
    for key, wanted in expected.items():
        actual = as_array(rows[key])
        assert (actual.dtype, actual.shape, actual.tobytes()) == (wanted.dtype, wanted.shape, wanted.tobytes()), key


def fleet_command(*arguments):
    return [sys.executable, "-m", "camber.fleet", *map(str, arguments)]


def fleet(*arguments, env=None, **options):
    return run_tool(*fleet_command(*arguments), env=PACKAGE_ON_PATH | (env or {}), timeout=600, **options)


@contextlib.contextmanager
def fleet_held_at(segment, *arguments, env):
    """Gives a driver and the id of its worker, which waits at the start of `segment` until the block ends."""
    hold, held = segment / "fcamera.hevc.hold", segment / "fcamera.hevc.held"
    hold.touch()
    environment = os.environ | PACKAGE_ON_PATH | env
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen(fleet_command(*arguments), env=environment, **pipes) as driver:
        try:
            while not held.exists():
                assert driver.poll() is None, driver.stderr.read()
                time.sleep(0.05)
            yield driver, int(held.read_text())
        finally:
            hold.unlink(missing_ok=True)
            held.unlink(missing_ok=True)
            driver.kill()


def wait_until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.1)


@dataclass
class Cluster:
    address: str
    nodes: list  # their ids, the head's first
    processes: list
    env: dict  # for a driver

    def fleet(self, *arguments, **options):
        return fleet(*arguments, "--address", self.address, env=self.env, **options)


@contextlib.contextmanager
def two_nodes(env, second_under=()):
    """`second_under` is a command that runs the second node."""
    env = env | {"RAY_AUTH_MODE": "token", "RAY_AUTH_TOKEN": secrets.token_hex(32)}
    cluster = Cluster(None, [], [], env)
    with contextlib.ExitStack() as stack:
        scratch = stack.enter_context(tempfile.TemporaryDirectory(dir="/tmp", ignore_cleanup_errors=True))
        for prefix in ((), second_under):
            command = [*prefix, sys.executable, Path(__file__).with_name("ray_node.py"), scratch]
            pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
            command += [cluster.address] if cluster.address else []
            process = stack.enter_context(subprocess.Popen(command, env=os.environ | PACKAGE_ON_PATH | env, **pipes))
            cluster.address, node = process.stdout.readline().split()
            cluster.nodes.append(node)
            cluster.processes.append(process)
        yield cluster
