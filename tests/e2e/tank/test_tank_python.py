"""camber.tank, as a model selector uses it."""

import fcntl
import os
import signal
import sys
import threading

import numpy as np
import pytest
from helpers import PACKAGE_ON_PATH, run_tool
from tanks import MIB, factor_of, scaling_model

import camber


@pytest.fixture
def options(tmp_path):
    return {"cache": tmp_path / "cache"}


def test_a_selector(tank, server, tmp_path, options, caplog):
    def states():
        return [entry.state for entry in camber.tank.list(server.url, retries=0, **options)]

    model = scaling_model(tmp_path / "m.onnx", 2)
    assert camber.tank.push("a/b", model, tank.root, variant="big", meta={"folder": "Release = 1"}) == "1"
    [entry] = camber.tank.list(server.url, **options)
    assert (entry.name, entry.version, entry.variant, entry.meta) == ("a/b", "1", "big", {"folder": "Release = 1"})
    assert (entry.runs_here, entry.why_not, entry.state, entry.path) == (True, None, "absent", None)

    steps = []
    path = camber.tank.pull("a/b", server.url, progress=steps.append, **options)
    assert list(dict.fromkeys(step.stage for step in steps)) == ["download", "compile", "check"]
    assert ("download", entry.download_size, entry.download_size) in steps
    assert (factor_of(path), states()) == (2, ["ready"])

    camber.tank.push("a/b", scaling_model(model, 3), tank.root, variant="big")
    assert states() == ["outdated", "outdated"]
    server.reset(lambda reply: reply.instead(503))
    assert states() == ["outdated", "outdated"]
    assert camber.tank.pull("a/b", server.url, update=True, retries=0, **options) == path
    assert "using the cached 'a/b'" in caplog.text

    camber.tank.pin("a/b", **options)
    camber.tank.gc(all=True, **options)
    assert camber.tank.verify(**options) == []
    path.write_bytes(b"")
    assert camber.tank.verify("a/b", version=1, **options) == [path]
    camber.tank.unpin("a/b", **options)
    camber.tank.remove("a/b", **options)
    assert camber.tank.list(**options) == []


@pytest.mark.parametrize("by_raising", [False, True])
def test_a_cancel_keeps_finished_pieces(tank, server, options, by_raising):
    tank.push("m", 2, ballast=3 * MIB)
    server.reset(lambda reply: len(reply.body) > MIB and vars(reply).update(cut_after=2 * MIB, stalls=True))
    cancel = threading.Event()

    def progress(step):
        if step.done >= 2 * MIB:
            if by_raising:
                raise KeyboardInterrupt
            cancel.set()

    with pytest.raises(KeyboardInterrupt if by_raising else camber.tank.Cancelled):
        camber.tank.pull("m", server.url, progress=progress, cancel=cancel, **options)
    server.reset()
    assert [entry.state for entry in camber.tank.list(server.url, **options)] == ["partial"]
    assert factor_of(camber.tank.pull("m", server.url, **options)) == 2
    assert sum(len(reply.body) for reply in server.replies) < 1.1 * MIB


def test_a_signed_push_and_what_is_known_of_it(tank, tmp_path, keys, options):
    model, artifact = scaling_model(tmp_path / "m.onnx", 2), tmp_path / "m.camber"
    golden = tmp_path / "in.npz", tmp_path / "out.npz"
    np.savez(golden[0], np.ones(4))
    np.savez(golden[1], np.float32([2, 2, 2, -1]))
    camber.compile(model, artifact)
    camber.tank.push("m", model, tank.root, version="v1", golden=golden, artifacts=[artifact], sign=keys[0])
    pulled = camber.tank.fetch("m", tank.root, trust=keys[1], **options)
    assert (pulled.version, pulled.details["golden_by"], "signer" in pulled.details) == ("v1", "publisher", True)
    assert pulled.files["model.camber"].read_bytes() == artifact.read_bytes()


def test_errors(tank, options):
    tank.push("m", 2)
    for name, more, said in [
        ("m", {"version": 7}, "no version '7'"),
        ("m", {"verison": 7}, "unknown option 'verison'"),
        ("--help", {}, "not the name"),
        ("m", {"timeout": "soon"}, "takes a number"),
    ]:
        with pytest.raises(camber.Error, match=said):
            camber.tank.pull(name, tank.root, **more, **options)


def test_errors_keep_their_kinds(tank, server, keys, tmp_path, options, monkeypatch):
    def kind_of(function, *arguments, **more):
        with pytest.raises(camber.Error) as raised:
            function(*arguments, **more, **options)
        return raised.type

    tank.push("m", 2)
    golden = tmp_path / "in.npz", tmp_path / "out.npz"
    for path in golden:
        np.savez(path, np.ones(4, np.float32))
    pull, push, model = camber.tank.pull, camber.tank.push, scaling_model(tmp_path / "m.onnx", 3)
    assert kind_of(pull, "absent", tank.root) is camber.Error
    assert kind_of(pull, "m", tank.root, trust=keys[1]) is camber.Error
    assert kind_of(pull, "m", tank.root, trust=iter([])) is camber.Error
    assert kind_of(push, "m", model, tank.root, version=1) is camber.Error
    assert kind_of(push, "m", model, tank.root, golden=golden) is camber.tank.MismatchError
    assert kind_of(pull, "m", tank.root, device="cuda:99") is camber.UnavailableError
    server.reset(lambda reply: reply.instead(503))
    assert kind_of(pull, "m", server.url, retries=0) is camber.UnavailableError
    assert kind_of(camber.tank.list, server.url, retries=0) is camber.UnavailableError
    assert push("m", model, tank.root, version=1, replace=True) == "1"
    tank.swap_golden(golden[1])
    assert kind_of(pull, "m", tank.root) is camber.tank.MismatchError
    monkeypatch.setenv("CAMBER_CLANG", "/nowhere/clang")
    assert kind_of(pull, "m", tank.root) is camber.UnavailableError


def test_gc_keeps_the_models_in_use(tank, options):
    tank.push("m", 2)
    path = camber.tank.pull("m", tank.root, **options)
    camber.tank.gc(**options)
    assert factor_of(path) == 2
    camber.tank.gc(all=True, **options)
    assert not path.exists()


def test_ctrl_c_ends_a_wait_for_a_server(server, options):
    """The server's threads are Python's too, so they run only if the GIL is free."""

    def stall_and_interrupt(reply):
        reply.stalls = True
        os.kill(os.getpid(), signal.SIGINT)

    server.reset(stall_and_interrupt)
    with pytest.raises(KeyboardInterrupt):
        camber.tank.list(server.url, timeout=3600, **options)


def test_a_cancel_ends_a_wait_for_the_cache(tank, options, caplog):
    class OnceWaiting:
        def is_set(self):
            return "waiting for another process" in caplog.text

    tank.push("m", 2)
    camber.tank.pull("m", tank.root, **options)
    with (options["cache"] / "tank/lock").open() as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        with pytest.raises(camber.tank.Cancelled):
            camber.tank.pull("m", tank.root, force=True, cancel=OnceWaiting(), **options)


def test_python_exits_while_a_daemon_thread_pulls(tank, server, options):
    script = """
import sys, threading, camber
begun = threading.Event()
options = {"cache": sys.argv[2], "timeout": 3600, "progress": lambda _: begun.set()}
threading.Thread(target=camber.tank.pull, args=("m", sys.argv[1]), kwargs=options, daemon=True).start()
begun.wait()
"""
    tank.push("m", 2)
    server.reset(lambda reply: vars(reply).update(stalls="objects" in reply.path))
    assert run_tool(sys.executable, "-c", script, server.url, options["cache"], env=PACKAGE_ON_PATH).stderr == ""


def test_a_forked_child_is_refused_the_driver_that_a_pull_opened(tank, options):
    script = """
import os, sys, camber
path = camber.tank.pull("m", sys.argv[1], cache=sys.argv[2], device="opencl")
if os.fork() == 0:
    try:
        camber.load(path, device="opencl", load_timeout=60)
    except camber.DeviceError as error:
        print(error, flush=True)
    os._exit(0)
os.wait()
"""
    tank.push("m", 2)
    assert "forked" in run_tool(sys.executable, "-c", script, tank.root, options["cache"], env=PACKAGE_ON_PATH).stdout
