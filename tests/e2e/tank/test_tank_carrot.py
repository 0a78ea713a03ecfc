"""The carrot fork's catalogue, with small models in openpilot's form, served on loopback."""

import base64
import hashlib
import json
import shutil

import pytest
from helpers import camber as program
from helpers import run_tool
from tanks import Client, make_keys

import camber

CARROT = ("--layout", "carrot")


class Catalogue:
    def __init__(self, root, server, key):
        self.root, self.server, self.key = root, server, key
        self.url, self.file, self.models = f"{server.url}/models.json", root / "models.json", {}

    def add(self, name, paths):
        (folder := self.root / name).mkdir(parents=True, exist_ok=True)
        files = {path.name: shutil.copy(path, folder) and path.read_bytes() for path in paths}
        listed = {file: {"size": len(data), "sha256": hashlib.sha256(data).hexdigest()} for file, data in files.items()}
        self.models[name] = {"id": name, "name": f"{name} 모델", "base_url": f"{self.server.url}/{name}"}
        self.models[name] |= {"files": listed, "minimum_selector_version": 1}
        self.publish()

    def publish(self):
        root = {"version": 1, "updated_at": "2026-02-01T00:00:00Z", "models": list(self.models.values())}
        message, signature = self.root / "message", self.root / "signature"
        message.write_text(json.dumps(root, sort_keys=True, separators=(",", ":"), ensure_ascii=False))
        run_tool("openssl", "pkeyutl", "-sign", "-rawin", "-inkey", self.key, "-in", message, "-out", signature)
        root |= {"key_id": "key_1", "signature": base64.b64encode(signature.read_bytes()).decode()}
        self.file.write_text(json.dumps(root, indent=2), encoding="utf-8-sig", newline="\r\n")


@pytest.fixture
def catalogue(tank, server, keys, small_pipeline):
    made = Catalogue(tank.root, server, keys[0])
    made.add("Dark Souls", small_pipeline("G2")[0])
    return made


def test_a_pull_gives_the_artifact_that_compile_would(catalogue, client, server, keys, small_pipeline):
    def described(artifact):
        facts = json.loads(program("inspect", artifact, "--json").stdout)
        return [facts[key] for key in ("pipeline", "settings", "inputs", "outputs")]

    options = {"layout": "carrot", "trust": keys[1], "cache": client.cache}
    [entry] = camber.tank.list(catalogue.url, **options)
    assert (entry.name, entry.meta["name"], entry.state, entry.runs_here) == (
        "Dark Souls",
        "Dark Souls 모델",
        "absent",
        True,
    )
    paths, compiled = small_pipeline("G2")
    assert entry.download_size == sum(path.stat().st_size for path in paths)
    pulled = camber.tank.fetch("Dark Souls 모델", catalogue.url, **options)
    assert (pulled.version, "signer" in pulled.details) == (entry.version, True)
    assert described(pulled.path) == described(compiled)
    program("verify", pulled.path, "--inputs", pulled.files["inputs.npz"], "--golden", pulled.files["golden.npz"])
    server.reset()
    assert client("pull", "Dark Souls 모델", "--trust", keys[1]).stdout == f"{pulled.path}\n"
    assert (server.connections, list(client.states(catalogue.url, *CARROT).values())) == (0, ["ready"])

    catalogue.add("Dark Souls", small_pipeline("G3")[0])
    assert list(client.states(catalogue.url, *CARROT).values()) == ["outdated"]
    assert "interface of 'Dark Souls'" in client("pull", "Dark Souls 모델", "--update").stderr
    assert client("rollback", "Dark Souls").stdout == f"{pulled.path}\n"
    client("remove", "Dark Souls")
    held = client.pull("Dark Souls", catalogue.url, *CARROT)
    client("pin", "Dark Souls", "--version", client.rows()[0]["version"])
    catalogue.add("Dark Souls", paths)
    assert client.pull("Dark Souls 모델", catalogue.url, *CARROT, "--update") == held
    smoothed = client.pull("Dark Souls", catalogue.url, *CARROT, "--set", "lat_smooth=0.25")
    assert described(smoothed)[1]["lat_smooth"] == "0.25"


def test_trust_refuses_a_changed_or_foreign_catalogue(catalogue, client, server, keys, tmp_path):
    def refusal(key):
        [row] = client.rows("--from", catalogue.url, *CARROT, "--trust", key)
        assert not row["runs_here"]
        return client.refusal("Dark Souls", catalogue.url, *CARROT, "--trust", key, status=2)

    assert "not by a trusted key" in refusal(make_keys(tmp_path, "other")[1])
    root = json.loads(catalogue.file.read_text(encoding="utf-8-sig"))
    catalogue.file.write_text(json.dumps(root | {"updated_at": "later"}))
    assert "changed after it was signed" in refusal(keys[1])
    del root["signature"]
    catalogue.file.write_text(json.dumps(root))
    assert "is not signed" in refusal(keys[1])
    assert {reply.path for reply in server.replies} == {"/models.json"}

    client.pull("Dark Souls", catalogue.url, *CARROT)
    assert "is not signed" in refusal(keys[1])


def test_faults_are_named_and_harm_no_other_model(catalogue, client, tank):
    good = catalogue.models["Dark Souls"]
    file = next(iter(good["files"]))
    catalogue.models["out"] = good | {"id": "out", "files": {"../x.onnx": good["files"][file]}}
    catalogue.models["local"] = good | {"id": "local", "base_url": f"file://{tank.root}"}
    catalogue.publish()
    done = client("list", "--from", catalogue.url, *CARROT, "--json")
    assert [row["name"] for row in json.loads(done.stdout)] == ["Dark Souls"]
    assert ("not a plain file name" in done.stderr, "not an http(s) URL" in done.stderr) == (True, True)
    assert "has no model 'out'" in client.refusal("out", catalogue.url, *CARROT, status=2)

    served = tank.root / "Dark Souls" / file
    served.write_bytes(served.read_bytes()[::-1])
    assert "is not the right file" in client.refusal("Dark Souls", catalogue.url, *CARROT)
    for root, said in (({"bundles": []}, "no list of models"), ({"version": 2, "models": []}, "newer camber")):
        catalogue.file.write_text(json.dumps(root))
        assert said in client.refusal("Dark Souls", catalogue.url, *CARROT)


def test_the_real_catalogues_signature(data, tmp_path):
    """It takes models.json and public_key.pem, from the fork's repository, in the folder `carrot` of the test data."""
    real, key = data / "carrot" / "models.json", data / "carrot" / "public_key.pem"
    if not real.exists():
        pytest.skip(f"no {real}")
    client = Client(tmp_path)
    (changed := tmp_path / "models.json").write_bytes(real.read_bytes().replace(b'"size": 1', b'"size": 2', 1))
    for catalogue, is_trusted in ((real, True), (changed, False)):
        assert {row["runs_here"] for row in client.rows("--from", catalogue, *CARROT, "--trust", key)} == {is_trusted}
