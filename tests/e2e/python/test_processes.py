"""Forking, and leaving the interpreter, with models loaded."""

import sys

import numpy as np
import pytest
from helpers import PACKAGE_ON_PATH, camber, make_model, run_tool, save_model
from onnx import helper

FORKING = """
import os, signal, sys, camber
path, device = sys.argv[1:]
def attempt(action):
    try:
        print(action(), flush=True)
    except camber.Error as error:
        print(f"{type(error).__name__}: {error}", flush=True)
def step(model):
    return model.run({"x": [1, -2]})["y"].tolist()
def warp():
    return camber.warp(bytes(6), camber.NV12Layout(2, 2), [1, 0, 0, 0, 1, 0, 0, 0, 1], (2, 2), device=device).shape
model = camber.load(path, device, threads=3)
step(model), warp()
if (child := os.fork()) == 0:
    signal.alarm(120)
    attempt(lambda: step(model))
    attempt(lambda: step(camber.load(path, device)))
    attempt(warp)
    spare = camber.load(path, threads=3)
    del model
    attempt(lambda: (spare.device, step(spare)))
    os._exit(0)
print(os.waitpid(child, 0)[1], step(model))
"""

LEAVING = """
import sys, threading, camber
model, started = camber.load(sys.argv[1], "cpu"), threading.Event()
def repeat():
    while True:
        model.run({"x": [1, -2]})
        started.set()
threading.Thread(target=repeat, daemon=True).start()
started.wait()
"""


def negation(folder, device, env):
    model = make_model([helper.make_node("Neg", ["x"], ["y"])], {"x": (np.float32, [2])}, ["y"])
    targets = ["--target=host", *([] if device == "cpu" else [f"--target={device}"])]
    camber("compile", save_model(model, folder / "m.onnx"), "-o", folder / "m.camber", *targets, env=env)
    return folder / "m.camber"


@pytest.mark.parametrize("device", ["cpu", "cuda", "opencl"])
def test_a_forked_child_keeps_the_cpu_and_is_refused_its_parents_driver(device, gpu, tmp_path):
    env = gpu if device == "cuda" else PACKAGE_ON_PATH
    done = run_tool(sys.executable, "-c", FORKING, negation(tmp_path, device, env), device, env=env)
    *attempts, spare, parent = done.stdout.splitlines()
    assert (spare, parent) == ("('cpu', [-1.0, 2.0])", "0 [-1.0, 2.0]")
    if device == "cpu":
        assert attempts == ["[-1.0, 2.0]", "[-1.0, 2.0]", "(6, 1, 1)"]
    else:
        assert [line.startswith("DeviceError") and "forked" in line for line in attempts] == [True] * 3


def test_python_exits_cleanly_while_a_daemon_thread_steps(tmp_path):
    artifact = negation(tmp_path, "cpu", {})
    for _ in range(5):
        assert run_tool(sys.executable, "-c", LEAVING, artifact, env=PACKAGE_ON_PATH).stderr == ""
