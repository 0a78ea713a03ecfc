#!/usr/bin/env python3
"""What reading a route's logs adds to its replay, in processor time and in memory.

Each log is a minute's: 40 MB in 75,000 messages, with about a real one's share of noise. The share of a replay is
taken from a replay of two frames with and without the log, since the noise in a whole minute's time would hide it.
"""

import argparse
import resource
import statistics
import subprocess
import tempfile
from pathlib import Path

import make_logs as logs
import measured
import numpy as np
from common import DRIVING, PROGRAM, standin
from replay_overlap import CAMERAS, GROUP, encoded_groups

import camber

FRAMES = 1200
FORMS = ("rlog.zst", "rlog.bz2", "rlog")


def minute(segment: int) -> bytes:
    rng, messages = np.random.default_rng(segment), []
    for place in range(FRAMES):
        frame_id = segment * FRAMES + place
        time = logs.START + frame_id * logs.FRAME
        messages += [logs.index(camera, time, frame_id, segment, place) for camera in (logs.ROAD, logs.WIDE)]
        messages += [logs.speed(time + i * 10**7, 20 + rng.random()) for i in range(5)]
        messages += [logs.calibration(time, (0, 0.01, 0)), logs.driver(time, False), logs.lateral_delay(time, 0.3)]
        messages.append(logs.model(time, frame_id, plan=rng.random((33, 15)), lane_lines=rng.random((4, 33, 2))))
        others = np.where(rng.random((52, 132)) < 0.15, rng.random((52, 132)), np.arange(132) % 7)
        messages += [logs.event(time, 5, row) for row in others]
    return b"".join(messages)


def seconds_of(*command: object) -> float:
    """Of processor time, with that of the decoders."""
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    subprocess.run(list(map(str, command)), check=True, capture_output=True)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def peak_mib_of(*command: object) -> float:
    """Of the program alone."""
    peak = 0
    with subprocess.Popen(list(map(str, command)), stderr=subprocess.DEVNULL) as child:
        while True:
            words = Path(f"/proc/{child.pid}/status").read_text().split()
            peak = int(words[words.index("VmHWM:") + 1]) if "VmHWM:" in words else peak
            try:
                if child.wait(0.02) != 0:
                    raise RuntimeError(f"{command} failed")
                return peak / 1024
            except subprocess.TimeoutExpired:
                continue


def write_segment(folder: Path, stream: bytes, cameras: int, name: str, log: bytes) -> Path:
    folder.mkdir(parents=True)
    for camera in CAMERAS[:cameras]:
        (folder / camera).write_bytes(stream)
    (folder / name).write_bytes(log)
    return folder


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=5)
    parser.add_argument("--segments", type=int, nargs=2, default=(4, 20), help="of the two routes that memory is for")
    measured.add_flags(parser)
    arguments = parser.parse_args()
    group, log = encoded_groups(1), minute(0)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        camber.compile(standin(folder, DRIVING), folder / "driving.camber", openpilot=True)
        replay = (PROGRAM, "replay", folder / "driving.camber", "-o", folder / "out.npz")
        whole = []
        for cameras in (1, 2):
            segment = write_segment(folder / f"with {cameras}", group * (FRAMES // GROUP), cameras, "rlog", log)
            whole.append(seconds_of(*replay, segment, "--no-log"))
        rows = []
        for form in FORMS:
            segment = write_segment(folder / form, group, 1, form, packed := logs.packed(log, form))
            short = (*replay, segment, "--frames", 2)
            added = statistics.median(
                seconds_of(*short) - seconds_of(*short, "--no-log") for _ in range(arguments.runs)
            )
            shares = (f"{added / each:.1%}" for each in whole)
            rows.append([f"`{form}`", f"{len(packed) / 1e6:.0f}", f"{added:.2f}", *shares])

        made, peaks = 0, []
        for count in arguments.segments:
            for number in range(made, count):
                write_segment(folder / f"route/{number}", group, 1, FORMS[0], logs.packed(minute(number), FORMS[0]))
            made = count
            peaks.append(f"{peak_mib_of(*replay, folder / 'route'):.0f} MiB for {count} segments")
    measured.publish(
        arguments,
        "route_logs",
        measured.origin(arguments),
        f"Without its log, the minute took {whole[0]:.0f} s with one camera and {whole[1]:.0f} s with two.",
        measured.table(("Log", "MB", "Added seconds", "With one camera", "With two"), rows),
        f"Memory peaked at {' and '.join(peaks)}.",
    )


if __name__ == "__main__":
    main()
