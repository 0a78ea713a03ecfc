"""camber.tank, as a model selector uses it."""

import threading

import numpy as np
import pytest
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
    camber.tank.gc(**options)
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
