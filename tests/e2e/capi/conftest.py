import pytest
from helpers import ROOT, install


@pytest.fixture(scope="session")
def prefix(tmp_path_factory):
    return install(ROOT / "build", tmp_path_factory.mktemp("prefix"))
