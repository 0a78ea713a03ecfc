"""Loads and unloads of artifacts that share their interface and their path, but not their code or their weights."""

import os
import random
import sys
import time
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
from processes import competitor, elsewhere, still_alive
from usage import Failure, Usage, check_flat, measure

import camber

SIZE = 16384
MOST_ALIVE = 6
MOST_THREADS = 3
LAPS = 10


def weights_of(number: int) -> np.ndarray:
    return np.random.default_rng(number).integers(-8, 8, SIZE).astype(np.float32)


def bits_for(count: int) -> int:
    return (count - 1).bit_length()


class Loaded:
    """One of models.compile_numbered's, and the state that it must have. All values are whole, so sums are exact."""

    def __init__(self, number: int, bits: int, model: camber.Model) -> None:
        self.number, self.bits, self.model, self.total = number, bits, model, np.zeros(SIZE, np.float32)

    def check(self, rng: random.Random) -> None:
        x, one = np.float32(np.arange(SIZE) % rng.randint(2, 9)), np.ones(SIZE, np.float32)
        self.total += 2**self.bits * x + (2 * self.number + 1 - 2**self.bits) + weights_of(self.number)
        error = self.model.run({"x": x, "one": one, "two": 2 * one})["y"] - self.total
        if np.all(error == error[0]) and error[0] != 0:
            raise Failure(f"artifact {self.number} ran the code of artifact {self.number + error[0] / 2:g}")
        if np.any(error != 0):
            raise Failure(f"artifact {self.number} ran with wrong weights or a wrong state")


def code_addresses() -> set[str]:
    """The starts of the executable mappings that belong to no file."""
    mappings = map(str.split, Path("/proc/self/maps").read_text().splitlines())
    return {fields[0].partition("-")[0] for fields in mappings if len(fields) == 5 and "x" in fields[1]}


def require_refusal(artifact: Path, number: int, damaged: Path, device: str) -> None:
    """With damaged weights a load fails late, when its threads and its memory are already there."""
    weights = weights_of(number).tobytes()[:64]
    damaged.unlink(missing_ok=True)
    damaged.write_bytes(artifact.read_bytes().replace(weights, bytes(len(weights))))
    try:
        camber.load(damaged, device, MOST_THREADS)
    except camber.Error:
        return
    raise Failure(f"a damaged copy of {artifact.name} was loaded")


def churn(folder: Path, count: int, loads: int, device: str) -> Iterator[tuple[Counter[str], Usage]]:
    """Gives each lap's counts, and what the process holds once all is unloaded. The first lap is a warm-up."""
    rng, bits, current = random.Random(0), bits_for(count), folder / "current.camber"
    damaged, artifacts = folder / "damaged.camber", [folder / f"{number}.camber" for number in range(count)]
    for artifact in artifacts:
        artifact.stat()  # a path allocates its text when first used

    def lap(numbers: range, threads: range) -> Counter[str]:
        alive, counts, used = list[Loaded](), Counter[str](), set[str]()
        for number in numbers:
            still_alive()
            current.unlink(missing_ok=True)
            current.hardlink_to(artifact := artifacts[number % count])
            before = code_addresses()
            options = {"load_timeout": 600 if number % 4 == 1 else None, "streaming": number % 3 == 1}
            alive.append(Loaded(number % count, bits, camber.load(current, device, rng.choice(threads), **options)))
            taken = code_addresses() - before
            counts.update(loads=1, reused=len(taken & used), steps=len(alive))
            used |= taken
            for index in range(len(alive)):
                alive[index].check(rng)
            if number % 5 == 0:
                require_refusal(artifact, number % count, damaged, device)
                counts["refused"] += 1
            if len(alive) == MOST_ALIVE:
                rng.shuffle(alive)
                del alive[rng.randrange(MOST_ALIVE) :]
        return counts

    # glibc keeps the stacks of ended threads, so the warm-up has as many threads at once as any lap can.
    lap(range(4 * MOST_ALIVE), range(MOST_THREADS, MOST_THREADS + 1))
    yield Counter(), measure()
    length = max(loads // LAPS, 2 * MOST_ALIVE)
    for start in range(0, loads, length):
        yield lap(range(start, min(start + length, loads)), range(1, MOST_THREADS + 1)), measure()


def check_loads(folder: Path, count: int, loads: int, device: str, target: str) -> None:
    from models import compile_numbered

    def compile_one(number: int) -> None:
        compile_numbered(number, bits_for(count), weights_of(number), target, folder / f"{number}.camber")

    print(f"loads: compiling {count} artifacts", file=sys.stderr)
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        list(pool.map(compile_one, range(count)))
    began = time.monotonic()
    with competitor(), elsewhere(churn, folder, count, loads, device) as run:
        laps, samples = zip(*run, strict=True)
    counts = sum(laps, Counter[str]())

    print(f"\n{counts['loads']} loads of {count} artifacts on {device}, in {time.monotonic() - began:.0f} s")
    print(f"  each ran its own code in {counts['steps']} steps, with up to {MOST_ALIVE} loaded at once")
    print(f"  loads that took the address of other code: {counts['reused']}")
    print(f"  damaged artifacts, all refused: {counts['refused']}")
    check_flat("with nothing loaded", samples)
    if device == "cpu" and counts["reused"] == 0:
        raise Failure("no load reused an address, which is when it could run another's code")
