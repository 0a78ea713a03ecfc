"""A long drive, made twice at once: on several threads with poisoned steps between its own, and on one without."""

import hashlib
import sys
import time
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from processes import competitor, elsewhere, still_alive
from usage import Failure, Usage, check_flat, measure

import camber

FRAME_SIZE = (1928, 1208)
PIPELINE_INPUTS = {"new_img", "desire", "traffic_convention", "action_t", "lateral_control_params"}
MEAN_STEPS_BETWEEN_EVENTS = 20  # of each: a gap in the frames, a change of desire, a burst of poison
LAPS = 20  # the first is the warm-up

Step = dict[str, Any]  # the arguments of Driving.step


class Lap(NamedTuple):
    digests: list[bytes]  # of each step's whole result
    seconds: list[float]
    counts: Counter[str]
    where: str


class Road:
    """Seeded steps, no two alike. Each frame is another window on one field of noise."""

    def __init__(self, layout: camber.NV12Layout, floats: dict[str, tuple[int, ...]], seed: int) -> None:
        self.rng, self.size, self.floats = np.random.default_rng(seed), layout.size, floats
        self.noise = self.rng.integers(0, 256, 2 * layout.size, np.uint8)
        self.calib, self.desire, self.frame_id = np.zeros(3), 0, 0

    def happens(self) -> bool:
        return self.rng.integers(MEAN_STEPS_BETWEEN_EVENTS) == 0

    def step(self) -> Step:
        self.calib = np.clip(self.calib + self.rng.normal(0, 0.002, 3), -0.1, 0.1)
        self.frame_id += 1 + (int(self.rng.integers(1, 10)) if self.happens() else 0)
        if self.happens():
            self.desire = int(self.rng.integers(8))
        road, wide = (self.noise[start : start + self.size] for start in self.rng.integers(self.size, size=2))
        return {
            "road": road,
            "wide": wide,
            "calib": self.calib,
            "desire": self.desire,
            "speed": self.rng.uniform(-1, 35),
            "lateral_delay": self.rng.uniform(0.1, 0.3),
            "frame_id": self.frame_id,
            "inputs": {name: self.rng.normal(0, 0.1, shape).astype(np.float32) for name, shape in self.floats.items()},
        }

    def poisoned_step(self) -> tuple[str, Step]:
        """Where the NaN is, and a step whose frames, desire and frame id would all show if any of it were kept."""

        def with_nan(values: Any) -> Any:
            array = np.array(values, np.float32)
            array.flat[self.rng.integers(array.size)] = np.nan
            return array

        step = self.step() | {"desire": int(self.rng.integers(8))}
        if self.floats and self.rng.integers(3) > 0:
            return "a model input", step | {"inputs": {name: with_nan(x) for name, x in step["inputs"].items()}}
        arguments = {
            "speed": np.nan,
            "lateral_delay": np.nan,
            "calib": with_nan(self.calib),
            "action_t": with_nan([0.3, 0.5]),
            "transforms": with_nan([np.eye(3)] * 2),
        }
        name = list(arguments)[self.rng.integers(len(arguments))]
        return "an argument", step | {name: arguments[name]}


def digest_of(result: dict[str, Any]) -> bytes:
    digest = hashlib.sha256()
    for name, array in result.items():
        digest.update(name.encode() + array.tobytes())
    return digest.digest()[:16]


def require_refusal(driving: camber.Driving, place: str, step: Step, number: int) -> None:
    try:
        driving.step(**step)
    except camber.NonFiniteError:
        return
    except camber.Error as error:
        raise Failure(f"before step {number}, NaN in {place} was refused with the wrong status: {error!r}") from None
    raise Failure(f"before step {number}, NaN in {place} was accepted")


def drive(artifact: Path, steps: int, device: str, threads: int, poisoned: bool) -> Iterator[Lap | Usage]:
    """Gives each lap, and then what the process holds without it."""
    layout = camber.NV12Layout.comma(*FRAME_SIZE)
    driving = camber.Driving(artifact, layout, device=device, threads=threads)
    others = (spec for name, spec in driving.inputs.items() if name not in PIPELINE_INPUTS)
    floats = {spec.name: spec.shape for spec in others if spec.dtype == np.float32}
    road, detour, last_id = Road(layout, floats, seed=0), Road(layout, floats, seed=1), None
    # NumPy's first use of anything allocates, and the warm-up of a short drive would not reach every kind of poison.
    for _ in range(200):
        detour.poisoned_step()
    length = max(steps // LAPS, min(steps // 2, 100))
    for start in range(0, steps, length):
        digests, seconds, counts = [], [], Counter[str]()
        for number in range(start, min(start + length, steps)):
            still_alive()
            for _ in range(detour.rng.integers(1, 4) if poisoned and detour.happens() else 0):
                place, step = detour.poisoned_step()
                require_refusal(driving, place, step, number)
                counts[place] += 1
            step = road.step()
            try:
                result = driving.step(**step)
            except camber.NonFiniteError as error:
                raise Failure(f"step {number} has no NaN, but was refused: {error}") from None
            dropped, last_id = 0 if last_id is None else step["frame_id"] - last_id - 1, step["frame_id"]
            if result["dropped_frames"][0] != dropped:
                raise Failure(f"step {number} reports {result['dropped_frames'][0]} dropped frames, not {dropped}")
            counts["dropped"] += dropped
            digests.append(digest_of(result))
            seconds.append(driving.step_seconds)
        yield Lap(digests, seconds, counts, f"{driving.device} ({driving.target})")
        del digests, seconds
        yield measure()


def check_drive(artifact: Path, steps: int, device: str, threads: int) -> None:
    titles = (f"poisoned drive, {threads} threads", "clean drive, 1 thread")
    digests, counts, seconds, samples, began = [], Counter[str](), [], [], time.monotonic()
    with (
        competitor(),
        elsewhere(drive, artifact, steps, device, threads, True) as poisoned_run,
        elsewhere(drive, artifact, steps, device, 1, False) as clean_run,
    ):
        reports = zip(poisoned_run, clean_run, strict=True)
        for poisoned, clean in reports:
            for ours, theirs in zip(poisoned.digests, clean.digests, strict=True):
                if ours != theirs:
                    raise Failure(f"the two drives differ from step {len(digests)}")
                digests.append(ours)
            counts += poisoned.counts
            seconds += zip(poisoned.seconds, clean.seconds, strict=True)
            samples.append(next(reports))
            print(f"drive: {len(digests)} of {steps} steps", file=sys.stderr)
    if (distinct := len(set(digests))) != steps:
        raise Failure(f"{steps} steps gave only {distinct} different results, so their equality proves too little")

    print(f"\n{steps} steps on {clean.where}, twice, in {time.monotonic() - began:.0f} s")
    print(f"  both gave the same bits: {hashlib.sha256(b''.join(digests)).hexdigest()[:32]}")
    print(f"  dropped frames, all reported: {counts['dropped']}")
    print(
        f"  refused steps: {counts['a model input']} with NaN in a model input, {counts['an argument']} in an argument"
    )
    for title, times in zip(titles, np.transpose(seconds), strict=True):
        median, p99, most = 1000 * np.percentile(times, [50, 99, 100])
        print(f"  {title}: median {median:.1f} ms, p99 {p99:.1f} ms, most {most:.1f} ms")
    for title, usages in zip(titles, zip(*samples, strict=True), strict=True):
        check_flat(title, usages)
    if counts["a model input"] == 0:
        raise Failure("no NaN went through the model: it needs more steps, or a free float input, which models.py adds")
