"""openpilot's models, as ONNX files and an artifact for the TARGETS of the module that asks for them."""

import pytest
from cameras import cabin_model
from helpers import save_model
from openpilot_models import GENERATIONS, compile_openpilot, save_models


@pytest.fixture(scope="module")
def driving(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("driving")
    paths = save_models(GENERATIONS["G4"], folder)
    return paths, compile_openpilot(paths, folder, *request.module.TARGETS)


@pytest.fixture(scope="module")
def cabin(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("cabin")
    path = save_model(cabin_model(), folder / "cabin.onnx")
    return path, compile_openpilot([path], folder, *request.module.TARGETS)
