"""What the C and Python interfaces demand of a driver. test_tinygrad.py runs models through real ones."""

from pathlib import Path

import pytest
from graphs import Graph
from helpers import ROOT, compile_model, run_tool

import camber

METHODS = dict.fromkeys(camber.Driver.__abstractmethods__, lambda *_: None)


def driver(**facts):
    return type("Idle", (camber.Driver,), METHODS | {"description": "idle", "targets": ["amd:gfx1200"]} | facts)()


@pytest.fixture(scope="module")
def doubling(tmp_path_factory):
    graph = Graph(x="4")
    return compile_model(graph.model(graph.Mul("x", 2.0)), tmp_path_factory.mktemp("double"), "--target", "amd:gfx1200")


def test_a_driver_in_c(doubling, tmp_path):
    library = ROOT / "build" / "lib"
    flags = [f"-I{ROOT / 'include'}", f"-L{library}", f"-Wl,-rpath,{library}", "-lcamber_runtime"]
    run_tool("cc", "-std=c11", Path(__file__).with_name("doubling_driver.c"), *flags, "-o", tmp_path / "program")
    assert run_tool(tmp_path / "program", doubling).stdout.splitlines() == [
        "a driver has no release function",
        "2 8",
        "mine:0 failed to submit launches: it is too hot",
    ]


@pytest.mark.parametrize(
    ("facts", "cause"),
    [
        ({}, "the driver's name"),
        ({"name": "plain"}, "must be family:member"),
        ({"name": "cuda:7"}, "not camber's own"),
        ({"name": "bad:0", "targets": []}, "has no targets"),
        ({"name": "bad:0", "targets": ["opencl", "amd:gfx1200"]}, "targets must be one amd:gfxN"),
        ({"name": "bad:0", "image_row_alignment": 48}, "a power of two"),
    ],
)
def test_a_faulty_driver_is_refused(facts, cause):
    with pytest.raises(camber.Error, match=cause):
        camber.plug_in(driver(**facts))


def test_a_name_is_taken_once_and_never_by_auto(doubling):
    camber.plug_in(driver(name="idle:0"))
    with pytest.raises(camber.Error, match="plugged in already"):
        camber.plug_in(driver(name="idle:0"))
    with pytest.raises(camber.Error, match="an AMD GPU must be named"):
        camber.load(doubling)
    with pytest.raises(camber.DeviceError, match="idle:0 failed to load a kernel: its driver gave a null handle"):
        camber.load(doubling, "idle:0")


def test_an_artifact_for_another_chip_is_refused(doubling):
    camber.plug_in(driver(name="idle:1", targets=["amd:gfx1100"]))
    with pytest.raises(camber.Error, match="it holds amd:gfx1200, and the device idle:1 runs amd:gfx1100"):
        camber.load(doubling, "idle:1")
