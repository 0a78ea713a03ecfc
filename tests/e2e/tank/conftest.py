"""Fixtures for the tank's tests."""

import os
from pathlib import Path

import pytest
from helpers import run_tool
from loopback import LOOPBACK
from servers import FaultyServer
from tanks import Client, Tank, make_keys


@pytest.fixture(scope="module", autouse=True)
def only_loopback():
    """No proxy of the user's takes part, and no gs:// source can reach the real service."""
    with pytest.MonkeyPatch.context() as patch, FaultyServer(Path(__file__).with_name("no such folder")) as empty:
        for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
            patch.delenv(name)
        patch.setenv("STORAGE_EMULATOR_HOST", empty.url)
        yield


@pytest.fixture
def tank(tmp_path):
    return Tank(tmp_path)


@pytest.fixture
def client(tmp_path):
    return Client(tmp_path / "cache")


@pytest.fixture
def server(tank):
    with FaultyServer(tank.root) as started:
        yield started


@pytest.fixture(scope="session")
def keys(tmp_path_factory):
    return make_keys(tmp_path_factory.mktemp("keys"))


@pytest.fixture(scope="session")
def tls(tmp_path_factory):
    """A certificate for the loopback address, and its key."""
    folder = tmp_path_factory.mktemp("tls")
    certificate, key = folder / "certificate.pem", folder / "key.pem"
    subject = ["-subj", "/CN=test", "-addext", f"subjectAltName=IP:{LOOPBACK}"]
    run_tool("openssl", "req", "-x509", "-newkey", "ed25519", "-nodes", "-keyout", key, "-out", certificate, *subject)
    return certificate, key
