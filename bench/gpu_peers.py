#!/usr/bin/env python3
"""Time camber on an NVIDIA GPU beside PyTorch, on the stand-ins and on common networks, and print a table.

    gpu_peers.py [NAME[:BATCH] ...]

PyTorch runs in float16 and in one CUDA graph, through cuDNN and through torch.compile in its default mode. Every model
is prepared in a process of its own. Once all are ready, each in turn has the GPU to itself, and its engines alternate.
"""

import argparse
import multiprocessing
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from contextlib import AbstractContextManager
from functools import partial
from pathlib import Path
from threading import Barrier

import measured
import networks
import numpy as np
import torch
import torch_peer
from common import DRIVING, MONITORING, PROGRAM, ROOT, report_of, standin

BIG = "big_driving_supercombo"
STANDINS = (BIG, DRIVING, MONITORING)
PRECISIONS = ("fast", "exact")
ROUNDS = 3


def run(*command: object) -> None:
    subprocess.run([str(word) for word in command], check=True, stdout=subprocess.DEVNULL)


def write_model(folder: Path, name: str, batch: int) -> Path:
    if name == BIG:
        run(sys.executable, ROOT / "tools" / "make_big_standin.py", folder, "--twin")
    elif name in STANDINS:
        return standin(folder, name)
    else:
        networks.export(folder, name, batch)
    return folder / f"{name}.onnx"


def in_pytorch(
    model: Path, batch: int, feeds: list[np.ndarray]
) -> tuple[Callable[..., torch.Tensor], list[torch.Tensor]]:
    inputs = [torch.tensor(feed, device="cuda") for feed in feeds]
    inputs = [x.half() if x.is_floating_point() else x for x in inputs]
    if model.stem in STANDINS:
        return torch_peer.traced(model, inputs), inputs
    network = networks.build(model.stem, batch)[0].cuda().half().to(memory_format=torch.channels_last)
    return network, [inputs[0].contiguous(memory_format=torch.channels_last)]


def measure(subject: str, all_ready: Barrier, gpu: AbstractContextManager[bool]) -> list[str]:
    name, _, batch = subject.partition(":")
    torch.set_num_threads(2)
    torch.set_grad_enabled(False)
    torch.backends.cudnn.benchmark = True
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary)
        try:
            model = write_model(folder, name, int(batch or 1))
            feeds, expected = torch_peer.reference(model.with_suffix(".fp32.onnx") if name in STANDINS else model)
            np.savez(folder / "in.npz", allow_pickle=False, **feeds)
            errors, seconds = [], []
            for precision in PRECISIONS:
                began = time.perf_counter()
                run(PROGRAM, "compile", model, f"--target=cuda={precision}", "-o", folder / precision)
                seconds.append(time.perf_counter() - began)
                run(PROGRAM, "run", folder / precision, "--inputs", folder / "in.npz", "--outputs", folder / "out.npz")
                actual = next(iter(np.load(folder / "out.npz").values()))
                errors.append(np.linalg.norm(actual - expected) / np.linalg.norm(expected))
            function, inputs = in_pytorch(model, int(batch or 1), list(feeds.values()))
            peers = (function, torch.compile(function, dynamic=False))
            graphs = [torch_peer.captured(partial(peer, *inputs)) for peer in peers]
        finally:
            all_ready.wait()

        def one_round() -> list[float]:
            own = [report_of("bench", folder / precision, "--runs=100") for precision in PRECISIONS]
            microseconds = [own[0]["device_ms"] * 1e3, own[0]["median_ms"] * 1e3, own[1]["device_ms"] * 1e3]
            return microseconds + [torch_peer.replay_time_us(graph) for graph in graphs]

        with gpu:
            rounds = [one_round() for _ in range(ROUNDS)]
    fast, with_copies, exact, cudnn, compiled = map(statistics.median, zip(*rounds, strict=True))
    times = [f"{fast:.0f} ({with_copies:.0f})", f"{exact:.0f}", f"{cudnn:.0f}", f"{compiled:.0f}"]
    row = [f"`{name}`" + (f", batch {batch}" if batch else ""), *times, f"{min(cudnn, compiled) / fast:.2f}x"]
    row += [f"{error:.0e}" for error in errors]
    print(*row, f"compiled in {seconds[0]:.0f} and {seconds[1]:.0f} s", file=sys.stderr, flush=True)
    return row


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("subjects", nargs="*", default=[*STANDINS, *networks.NETWORKS, "resnet50:16", "vit_b16:16"])
    measured.add_flags(parser)
    arguments = parser.parse_args()
    subjects = arguments.subjects
    context = multiprocessing.get_context("spawn")
    with context.Manager() as manager, ProcessPoolExecutor(len(subjects), context) as pool:
        shared = partial(measure, all_ready=manager.Barrier(len(subjects)), gpu=manager.Lock())
        rows = list(pool.map(shared, subjects))
    heads = ("`fast` (with copies)", "`exact`", "cuDNN", "`torch.compile`", "Lead of `fast`", "Its error", "`exact`'s")
    origin = measured.origin(arguments, f"with PyTorch {torch.__version__}", family="cuda")
    measured.publish(arguments, "cuda", origin, measured.table(("Microseconds", *heads), rows))


if __name__ == "__main__":
    main()
