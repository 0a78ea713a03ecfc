"""Keeping a Ray that camber starts to this machine and this user. Ray reads its settings as it is imported."""

import contextlib
import os
import secrets
from collections.abc import Iterator
from unittest import mock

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


@contextlib.contextmanager
def without_services() -> Iterator[None]:
    """Nodes started in this block have no dashboard process, autoscaler or log monitor.

    Ray has no option for the first: with the dashboard and usage reports both off, it still starts that process, which
    then asks three clouds' metadata servers where it is. Should Ray rename these methods, this raises.
    """
    from ray._private.node import Node

    with mock.patch.multiple(
        Node, start_api_server=mock.DEFAULT, start_monitor=mock.DEFAULT, start_log_monitor=mock.DEFAULT
    ):
        yield
