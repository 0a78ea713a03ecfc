"""Fixtures for the tank's tests."""

import os
from pathlib import Path

import pytest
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
