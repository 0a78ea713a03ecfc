#!/usr/bin/env python3
"""Time ONNX files on more and more threads, which take turns as the engines of `peers.py` do.

Virtual processors may share a core, or a host's memory. So beside each speed-up stands what the machine itself allows:
the throughput of so many separate steps at once, on one thread each.
"""

import argparse
import statistics
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import measured
import numpy as np
from peers import Step, timed_burst

import camber

SIDE_BY_SIDE_SECONDS = 0.3


def step_of(artifact: Path, threads: int) -> Step:
    model = camber.load(artifact, device="cpu", threads=threads)
    rng = np.random.default_rng(0)
    inputs = {name: rng.random(spec.shape).astype(spec.dtype) for name, spec in model.inputs.items()}
    outputs = {name: np.empty(spec.shape, spec.dtype) for name, spec in model.outputs.items()}
    return lambda: model.run(inputs, outputs)


def milliseconds_side_by_side(steps: list[Step]) -> float:
    """From the end of one step to that of the next, among all of them."""

    def steps_a_second(step: Step) -> float:
        start, count = time.perf_counter(), 0
        while (elapsed := time.perf_counter() - start) < SIDE_BY_SIDE_SECONDS:
            step()
            count += 1
        return count / elapsed

    with ThreadPoolExecutor(len(steps)) as pool:
        return 1e3 / sum(pool.map(steps_a_second, steps))


def row_for(model: Path, precision: str, counts: list[int], rounds: int) -> list[str]:
    with tempfile.TemporaryDirectory() as folder:
        artifact = Path(folder, "model.camber")
        camber.compile(model, artifact, "host", precision)
        singles = [step_of(artifact, 1) for _ in range(max(counts))]
        teams = [step_of(artifact, count) for count in counts]
    alone, together, apart = [], [], []
    for _ in range(rounds):
        alone.append(timed_burst(singles[0], 1))
        together.append([timed_burst(team, 1) for team in teams])
        apart.append([milliseconds_side_by_side(singles[:count]) for count in counts])
    one = statistics.median(alone)
    gains = zip(one / np.median(together, axis=0), one / np.median(apart, axis=0), strict=True)
    return [f"`{model.stem}`", f"{one:.3g} ms", *(f"{gain:.1f}x ({allowed:.1f}x)" for gain, allowed in gains)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("models", nargs="+", type=Path)
    parser.add_argument("--precision", default="exact")
    parser.add_argument("--threads", type=int, nargs="+", default=[2, 4, 8, 16])
    parser.add_argument("--rounds", type=int, default=5)
    measured.add_flags(parser)
    arguments = parser.parse_args()
    rows = [row_for(model, arguments.precision, arguments.threads, arguments.rounds) for model in arguments.models]
    heads = ("Speed-up (and of separate steps)", "One thread", *map(str, arguments.threads))
    origin = measured.origin(arguments, f"at `{arguments.precision}`")
    measured.publish(arguments, "threads", origin, measured.table(heads, rows))


if __name__ == "__main__":
    main()
