"""Keeping a Ray that camber starts to this machine and this user. Ray reads its settings as it is imported."""

import contextlib
import ipaddress
import os
import secrets
from collections.abc import Iterator
from unittest import mock

from camber._errors import UnavailableError

KNOWN_RAY = (2, 61)
QUIET = {
    "RAY_USAGE_STATS_ENABLED": "0",
    # Despite its name, this makes loopback a node's own address on Linux too, and then all that it listens on.
    # Otherwise Ray finds its address by aiming a socket at a public name server.
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
}
PRIVATE = {
    "RAY_AUTH_MODE": "token",  # any user of the machine can reach loopback
    "RAY_ENABLE_UV_RUN_RUNTIME_ENV": "0",
    "RAY_enable_metrics_collection": "0",
}
NO_TPU = {"TPU": 0}  # as a node's resources; where Ray detects one, it asks the cloud's metadata server about it


def make_environment_private() -> None:
    """Forget the user's other clusters, and make a token for this one alone, so that Ray writes none under ~/.ray."""
    for name in [name for name in os.environ if name.startswith("RAY_")]:
        if not name.startswith(("RAY_TMPDIR", "RAY_memory_")):
            del os.environ[name]
    os.environ.update(QUIET | PRIVATE, RAY_AUTH_TOKEN=secrets.token_hex(32))


def check_ray_keeps_private() -> None:
    """Another release may ignore the settings above without a word, and so be open to the network."""
    import ray

    release = tuple(int(part) for part in ray.__version__.split(".")[:2])
    if release < KNOWN_RAY or not ipaddress.ip_address(ray.util.get_node_ip_address()).is_loopback:
        raise unknown_ray()


def unknown_ray() -> UnavailableError:
    import ray

    known = ".".join(map(str, KNOWN_RAY))
    return UnavailableError(
        f"camber cannot keep Ray {ray.__version__} private; install 'ray=={known}.*', or give a cluster's --address"
    )


@contextlib.contextmanager
def without_services() -> Iterator[None]:
    """Nodes started in this block have no dashboard process, autoscaler or log monitor.

    Ray has no option for the first: with the dashboard and usage reports both off, it still starts that process, which
    then asks three clouds' metadata servers where it is.
    """
    with contextlib.ExitStack() as stack:
        try:
            for method in ("start_api_server", "start_monitor", "start_log_monitor"):
                stack.enter_context(mock.patch(f"ray._private.node.Node.{method}"))
        except (ImportError, AttributeError):
            raise unknown_ray() from None
        yield
