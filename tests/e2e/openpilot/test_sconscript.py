"""The SConscript in examples/openpilot, under SCons, with an environment as bare as openpilot's."""

import shutil
import sys

import make_big_standin
import numpy as np
import onnx
import pytest
from cameras import cabin_model
from helpers import PACKAGE_ON_PATH, ROOT, camber, run_tool, save_model
from make_generations import build
from make_standins import Net
from openpilot_models import GENERATIONS

from camber import _native

pytestmark = pytest.mark.slow

SCONSTRUCT = """
import os
CacheDir("cache")
env = Environment(ENV={"PATH": os.environ["PATH"]}, tools=[])
SConscript(["mod eld/SConscript"], exports="env")
"""
CHANGE = onnx.ModelProto(doc_string="changed").SerializeToString()  # a protobuf may be appended to


@pytest.fixture
def models(tmp_path):
    folder = tmp_path / "mod eld" / "models"
    folder.mkdir(parents=True)
    shutil.copy(ROOT / "examples" / "openpilot" / "SConscript", folder.parent)
    (tmp_path / "SConstruct").write_text(SCONSTRUCT)
    save_model(build(GENERATIONS["G4"][0]), folder / "driving_supercombo.onnx")
    onnx.save(cabin_model(), folder / "dmonitoring_model.onnx", save_as_external_data=True, location="a $b.bin")
    return folder


@pytest.fixture
def on_device(tmp_path):
    """An environment whose camber has no compiler."""
    package = tmp_path / "device" / "camber"
    package.mkdir(parents=True)
    for path in (ROOT / "build" / "python" / "camber").iterdir():
        if not path.name.startswith("_compiler"):
            (package / path.name).symlink_to(path)
    return {"PYTHONPATH": str(package.parent)}


def scons(models, *flags, env=PACKAGE_ON_PATH, status=0):
    return run_tool(sys.executable, "-m", "SCons", "-Q", *flags, cwd=models.parents[1], env=env, status=status)


def rebuilt(models, *flags):
    printed = scons(models, *flags).stdout
    return [name for name in ("driving", "big_driving", "dmonitoring") if f"/{name}.camber" in printed]


def precisions(artifact):
    return _native.describe_artifact(bytes(artifact))["precisions"]


def append(path, data):
    with path.open("ab") as file:
        file.write(data)


def test_it_rebuilds_only_what_changed(models):
    (models / "big_driving_supercombo.onnx").write_text("version https://git-lfs.github.com/spec/v1\n")
    assert rebuilt(models) == ["driving", "dmonitoring"]
    assert rebuilt(models) == []
    before = (models / "dmonitoring.camber").read_bytes()
    with (models / "a $b.bin").open("r+b") as weights:
        weights.write(bytes(4))
    assert rebuilt(models) == ["dmonitoring"]
    assert (models / "dmonitoring.camber").read_bytes() != before

    camber("chunk", models / "driving_supercombo.onnx")
    assert rebuilt(models) == ["driving"]
    assert rebuilt(models) == []
    append(models / "driving_supercombo.onnx.chunk01of01", CHANGE)
    assert rebuilt(models) == ["driving"]
    (models / "driving.camber").unlink()
    assert rebuilt(models) == ["driving"]
    assert rebuilt(models) == []


def test_a_big_model_is_built_in_as_many_chunks_as_it_needs(models):
    run_tool(sys.executable, ROOT / "tools" / "make_big_standin.py", models, "--width=0.0625")
    assert rebuilt(models) == ["driving", "big_driving", "dmonitoring"]
    assert rebuilt(models) == []
    assert [path.name for path in models.glob("*.chunkmanifest")] == ["big_driving.camber.chunkmanifest"]
    assert "action" in camber("inspect", models / "big_driving.camber").stdout
    (models / "big_driving.camber.chunk02of02").unlink()
    assert rebuilt(models) == ["big_driving"]
    assert rebuilt(models) == []
    scons(models, "--clean")
    assert list(models.glob("*.camber*")) == []


def test_a_build_for_a_car_has_the_big_model_for_the_usb_gpu_alone(models, on_device, monkeypatch):
    monkeypatch.setattr(make_big_standin, "WIDTH", 32)
    monkeypatch.setattr(make_big_standin, "HEADS", 1)
    net, source = Net(np.float16, 0, 1 / 32, spell_gelu=False), models / "big_driving_supercombo.onnx"
    save_model(net.finish(source.stem, make_big_standin.big_driving_supercombo(net)), source)

    assert rebuilt(models, "camber_targets=aarch64") == ["driving", "big_driving", "dmonitoring"]
    assert precisions(models / "big_driving.camber") == {"amd:gfx1200": "fast"}
    assert precisions(models / "driving.camber") == {"aarch64": "exact"}
    assert rebuilt(models, "--dry-run", "camber_targets=aarch64=fast") == ["driving", "dmonitoring"]
    assert rebuilt(models, "--dry-run", "camber_targets=aarch64", "camber_big_targets=amd:gfx1100") == ["big_driving"]

    scons(models, env=on_device)
    append(source, CHANGE)
    assert "big_driving.camber was compiled from other ONNX files" in scons(models, env=on_device, status=2).stderr


def test_without_a_compiler_it_checks_what_was_built_elsewhere(models, on_device, tmp_path):
    assert "driving.camber.source is missing" in scons(models, env=on_device, status=2).stderr

    scons(models, "camber_targets=aarch64,opencl")
    assert "aarch64" in camber("inspect", models / "driving.camber").stdout
    (tmp_path / ".sconsign.dblite").unlink()
    assert "compile" not in scons(models, env=on_device).stdout
    append(models / "driving_supercombo.onnx", CHANGE)
    assert "compiled from other ONNX files" in scons(models, env=on_device, status=2).stderr
    (models / "driving_supercombo.onnx").unlink()
    scons(models, env=on_device)
