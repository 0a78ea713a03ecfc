"""Bare ONNX files as a source: by URL, on Hugging Face, and the caller's own as a fallback."""

import hashlib
import json

import numpy as np
import onnx
import pytest
from helpers import make_model, save_model
from onnx import helper
from servers import PORTAL
from tanks import factor_of, readable_secrets, scaling_model

import camber


def sha256_of(path):
    return hashlib.sha256(path.read_bytes()).hexdigest()


@pytest.fixture
def served(tank, server):
    tank.root.mkdir()
    return scaling_model(tank.root / "a model.onnx", 2), f"{server.url}/a%20model.onnx"


def test_a_url_is_a_source(client, server, served):
    model, url = served
    pulled = json.loads(client("pull", url, "--json").stdout)
    assert (pulled["name"], pulled["version"], factor_of(pulled["path"])) == ("a model", sha256_of(model)[:12], 2)
    scaling_model(model, 3)
    server.reset()
    assert (client("pull", "a model").stdout, server.connections) == (pulled["path"] + "\n", 0)
    assert factor_of(client("pull", "a model", "--update").stdout.strip()) == 3
    assert factor_of(client("rollback", "a model").stdout.strip()) == 2
    assert [(row["layout"], row["runs_here"]) for row in client.rows()] == [("onnx", True)]
    assert factor_of(client.pull("file", model)) == 3


def test_a_hash_holds_for_the_cache_too(client, served):
    model, url = served
    first = sha256_of(model)
    path = client.pull("m", url, "--sha256", first.upper())
    assert "is not the right file" in client.refusal("m", url, "--sha256", "0" * 64)
    for wrong in ("abc", ""):
        assert "64 hex digits" in client.refusal("m", f"{url}#sha256={wrong}", status=2)
    scaling_model(model, 3)
    assert client("pull", "m", "--update").stdout == f"{path}\n"
    assert "is not the right file" in client("pull", "m", "--force", status=3).stderr
    assert factor_of(client.pull("m", f"{url}#sha256={sha256_of(model)}")) == 3


def test_a_signed_url_is_kept_secret_and_repairs(client, server, served):
    _, url = served
    server.reset(lambda reply: reply.query != {"sig": "s3cr3t"} and reply.instead(403))
    runs = [client("pull", f"{url}?sig=s3cr3t", "--json"), client("list")]
    path = client.pull("a model", client.rows()[0]["source"])
    for file in (path, path.parent / "onnx/1/a model.onnx"):
        file.write_bytes(b"")
    runs += [client("pull", "a model"), client("pull", f"{url}?sig=s3cr3t2", status=3)]
    runs.append(client("pin", f"{url}?sig=s3cr3t", status=2))
    assert factor_of(path) == 2
    assert not any("s3cr3t" in run.stdout + run.stderr for run in runs)
    assert readable_secrets(client.cache, "s3cr3t") == []


def test_what_is_no_model_is_refused(client, server, served, keys):
    model, url = served
    assert "404" in client.refusal("m", f"{server.url}/absent.onnx")
    assert "--trust" in client.refusal("m", url, "--trust", keys[1], status=2)
    model.write_bytes(PORTAL)
    assert "HTML page" in client.refusal("m", url)
    model.write_text("version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 1\n")
    assert "LFS" in client.refusal("m", url, status=2)
    assert "hf://OWNER/REPO/FILE" in client.refusal("m", "hf://m.onnx", status=2)


def test_hugging_face_with_options_and_external_data(tank, client, server):
    nodes = [helper.make_node("Sum", ["x", "w", "bias"], ["y"])]
    model = make_model(nodes, {"x": (np.float32, ["n"]), "bias": (np.float32, [1])}, ["y"], {"w": np.float32([5])})
    (folder := tank.root / "owner/repo/resolve/main/onnx").mkdir(parents=True)
    onnx.save(model, folder / "m.onnx", save_as_external_data=True, location="m.onnx_data", size_threshold=0)
    hub, source = {"HF_ENDPOINT": server.url}, "hf://owner/repo/onnx/m.onnx"

    def sums(*flags, size):
        path = client("pull", *flags, env=hub).stdout.strip()
        return camber.load(path).run({"x": np.ones(size, np.float32)})["y"].tolist()

    assert sums(source, "--shape", "x=2", "--bind", "bias=[10]", size=2) == [16, 16]
    (folder / "m.onnx_data").write_bytes(np.float32([7]).tobytes())
    assert sums("m", "--update", size=2) == [18, 18]

    folder.parent.rename(folder.parents[1] / "v2")
    client("remove", "m")
    for size in (1, 3):
        flags = ("--shape", f"x={size}", "--bind", "bias=[0]")
        assert sums("hf://owner/repo@v2/onnx/m.onnx", *flags, size=size) == [8] * size
    assert "several sets of options" in client("pull", "m", status=2).stderr
    for row in client.rows():
        assert client("pull", "m", "--variant", row["variant"]).stdout == row["path"] + "\n"


def test_a_model_with_an_attention_mask_is_checked_on_a_mask(client, tmp_path):
    """As BERT's exports have it, a mask of 3 would overflow."""
    node = helper.make_node
    nodes = [node("Cast", ["mask"], ["kept"], to=onnx.TensorProto.FLOAT), node("Sub", ["one", "kept"], ["masked"])]
    nodes += [node("Mul", ["masked", "lowest"], ["scores"]), node("Softmax", ["scores"], ["y"])]
    weights = {"one": np.float32([1]), "lowest": np.float32([np.finfo(np.float32).min])}
    model = save_model(make_model(nodes, {"mask": (np.int64, [64])}, ["y"], weights), tmp_path / "m.onnx")
    with np.load(client.pull("m", model).with_name("inputs.npz")) as inputs:
        assert set(inputs["mask"]) == {0, 1}


def test_a_fallback_makes_what_the_source_lacks(tank, client, tmp_path):
    tank.push("other", 9)
    own = scaling_model(tmp_path / "own.onnx", 2)
    done = client("pull", "m", "--from", tank.root, "--json", "--fallback", own)
    made = json.loads(done.stdout)
    assert (factor_of(made["path"]), made["layout"], "no entry 'm'" in done.stderr) == (2, "local", True)
    assert "no entry 'm'" in client.refusal("m", tank.root, status=2)
    scaling_model(own, 3)
    assert factor_of(client.pull("m", tank.root, "--offline", "--fallback", own)) == 3
    assert factor_of(client("pull", "m").stdout.strip()) == 3

    tank.push("m", 4)
    assert [factor_of(client.pull("m", tank.root, *flags, "--fallback", own)) for flags in ([], ["--update"], [])] == [
        3,
        4,
        4,
    ]
    assert "has its own options" in client.refusal("m", tank.root, "--precision", "fast", status=2)


def test_a_fallback_hides_no_fault(tank, client, keys, tmp_path):
    tank.push("m", 4)
    fallback = ("--fallback", scaling_model(tmp_path / "own.onnx", 2))
    assert "--trust refuses" in client.refusal("m", tank.root, "--trust", keys[1], *fallback, status=2)
    assert "no version" in client.refusal("m", tank.root, "--version", "7", *fallback, status=2)
    file = tank.root / "objects" / tank.manifests()[0]["models"][0]["sha256"]
    file.write_bytes(file.read_bytes()[::-1])
    assert "is not the right file" in client.refusal("m", tank.root, *fallback)


def test_a_model_that_fails_its_check_is_not_kept(client, tmp_path):
    """The interpreter computes in float64, where the sine of so large a product has other digits."""
    nodes = [helper.make_node("Mul", ["x", "w"], ["angle"]), helper.make_node("Sin", ["angle"], ["y"])]
    model = make_model(nodes, {"x": (np.float32, [64])}, ["y"], {"w": np.float32([12345677])})
    wrong = save_model(model, tmp_path / "wrong.onnx")
    done = client("pull", "m", "--fallback", wrong, status=1)
    assert ("does not give the interpreter's outputs" in done.stderr, done.stdout) == (True, "")
    assert "not in the cache" in client("pull", "m", status=2).stderr
    with pytest.raises(camber.tank.MismatchError):
        camber.tank.pull("m", cache=client.cache, fallback=lambda: wrong)

    made = client("pull", "m", "--fallback", scaling_model(tmp_path / "own.onnx", 2)).stdout
    client("pull", "m", "--fallback", wrong, status=1)
    assert (client("pull", "m").stdout, factor_of(made.strip())) == (made, 2)


def test_a_function_is_called_only_when_the_model_must_be_made(tank, server, tmp_path):
    calls = []

    def export():
        calls.append(len(calls) + 2)
        return scaling_model(tmp_path / "made.onnx", calls[-1])

    def pull(name, **more):
        options = {"cache": tmp_path / "cache", "retries": 0, "fallback": export} | more
        return camber.tank.pull(name, server.url, **options)

    tank.push("there", 9)
    assert (factor_of(pull("there")), calls) == (9, [])
    server.reset(lambda reply: reply.instead(503))
    assert [factor_of(pull("m", **more)) for more in ({}, {}, {"update": True}, {"force": True})] == [2, 2, 2, 3]
    pull("m").write_bytes(b"")
    assert (factor_of(pull("m")), factor_of(pull("m", precision="fast"))) == (4, 5)
    with pytest.raises(ZeroDivisionError):
        pull("n", fallback=lambda: 1 / 0)
    with pytest.raises(camber.Error, match="must return the path"):
        pull("n", fallback=lambda: None)
