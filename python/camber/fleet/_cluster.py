"""Starting or joining Ray, and deciding how many workers it gets. Nothing may import Ray before `connected`."""

import contextlib
import logging
import math
import os
import signal
import socket
import sys
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from camber._errors import Error, UnavailableError
from camber._files import temporary_folder
from camber.fleet._messages import counted, reason
from camber.fleet._private_ray import NO_TPU, QUIET, check_ray_keeps_private, make_environment_private, without_services

CONNECT_SECONDS = 10
SPARE_STORE_BYTES = 1 << 30  # for blocks in passing; Ray would take a third of the memory, and fill it in time
LONGEST_TMPDIR = 18  # Ray's sockets lie 82 characters deeper, and their paths may have 107


@dataclass(frozen=True)
class Staff:
    count: int
    cpus: float  # of each worker, as are the gpus
    gpus: float


@contextlib.contextmanager
def connected(address: str | None, cpus: int | None, artifact_bytes: int) -> Iterator[None]:
    """Join the cluster at `address`, or start a private one that has `cpus`, by default those of the machine."""
    if address:
        check_reachable(address)
        os.environ.update(QUIET)
    else:
        make_environment_private()
        check_ray_keeps_private()
    import ray

    options: dict[str, Any] = {"log_to_driver": False, "logging_level": logging.ERROR}
    with contextlib.ExitStack() as stack:
        stack.enter_context(contextlib.redirect_stdout(sys.stderr))  # where Ray prints that a node has died
        stack.callback(ray.shutdown)
        try:
            if address:
                ray.init(address, **options)
            else:
                parent = os.environ.get("RAY_TMPDIR", tempfile.gettempdir())
                parent = parent if len(os.fsencode(parent)) <= LONGEST_TMPDIR else "/tmp"
                scratch = str(stack.enter_context(temporary_folder(parent)))
                stack.callback(ray.shutdown, wait_for_processes=True)  # before its files go
                options |= {"num_cpus": cpus, "object_store_memory": artifact_bytes + SPARE_STORE_BYTES}
                with without_services():
                    ray.init("local", include_dashboard=False, resources=dict(NO_TPU), _temp_dir=scratch, **options)
        except Exception as error:  # Ray raises all kinds, the plain Exception too
            action = f"join Ray at '{address}'" if address else "start Ray"
            raise UnavailableError(f"cannot {action}: {reason(error)}") from None
        signal.signal(signal.SIGTERM, lambda *_: signal.raise_signal(signal.SIGINT))  # Ray's would exit with 15
        yield


def check_reachable(address: str) -> None:
    """Ray itself would keep trying for many minutes."""
    if address == "auto":
        return
    host, _, port = address.removeprefix("ray://").rpartition(":")
    if not host or "/" in host or not port.isdecimal() or int(port) > 65535:
        raise Error(f"--address must be HOST:PORT, ray://HOST:PORT or auto, not '{address}'")
    try:
        socket.create_connection((host.strip("[]"), int(port)), CONNECT_SECONDS).close()
    except OSError as error:
        raise UnavailableError(f"cannot join Ray at '{address}': {reason(error)}") from None


def node_resources() -> list[tuple[int, int]]:
    """Each living node's processors and GPUs."""
    import ray

    nodes = [node["Resources"] for node in ray.nodes() if node["Alive"]]
    return [(int(node.get("CPU", 0)), int(node.get("GPU", 0))) for node in nodes]


def plan_staff(asked: int | None, routes: int, threads: int, on_gpu: bool, is_private: bool) -> Staff:
    """By default a worker for each `threads` processors, or for each GPU. More workers than GPUs share them."""
    nodes = node_resources()
    if is_private:  # Ray does not see every GPU; if there is none, loading the artifact says so
        threads, on_gpu = min(threads, nodes[0][0]), on_gpu and nodes[0][1] > 0
    room = sum(min(cpus // threads, gpus) if on_gpu else cpus // threads for cpus, gpus in nodes)
    if not (asked or room):
        needs = counted(threads, "processor") + (" and a GPU" if on_gpu else "")
        raise UnavailableError(f"no node of the cluster has {needs}; give --workers to wait for it to grow")
    count = min(asked or room, routes)
    sharing = math.ceil(count / room) if room else 1
    return Staff(count, threads, math.floor(1000 / sharing) / 1000 if on_gpu else 0)
