"""`--layout sunnypilot` and `push --meta-from`, on made-up catalogues whose files are on loopback."""

import hashlib
import json
import urllib.parse

import numpy as np
import pytest
from helpers import camber as program
from servers import PORTAL, FaultyServer
from tanks import scaling_model

import camber

SUNNYPILOT = ("--layout", "sunnypilot")
PIECES = [np.random.default_rng(seed).bytes(size) for seed, size in enumerate((3000, 3000, 500, 0))]
CHUNKED = {f"m.pkl.chunk0{index + 1}of04": piece for index, piece in enumerate(PIECES)} | {"m.pkl.chunkmanifest": b"4"}


def sha256(data):
    return hashlib.sha256(data).hexdigest()


def contents_of(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


class Site:
    """A catalogue and its files, on one server."""

    def __init__(self, server):
        self.server, self.bundles = server, []
        self.file, self.url = server.root / "catalogue.json", f"{server.url}/catalogue.json"

    def artifact(self, name, data):
        """`data` is the file, or a list of its chunks."""
        folder = self.server.root / f"model (May {len(self.bundles)}, 2025)"
        folder.mkdir(exist_ok=True)
        url = f"{self.server.url}/{urllib.parse.quote(folder.name)}/{name}"
        if isinstance(data, bytes):
            (folder / name).write_bytes(data)
            return {"file_name": name, "download_uri": {"url": url, "sha256": sha256(data).upper()}}
        chunks = {f"{name}.chunk{index + 1:02}of{len(data):02}": piece for index, piece in enumerate(data)}
        for chunk, piece in chunks.items():
            (folder / chunk).write_bytes(piece)
        listed = [{"file_name": chunk, "sha256": sha256(piece)} for chunk, piece in chunks.items()]
        return {"file_name": name, "download_uri": {"url": url, "sha256": sha256(b"".join(data))}, "chunks": listed}

    def add(self, short_name, data=b"pickle", **fields):
        index = len(self.bundles)
        bundle = {
            "short_name": short_name,
            "display_name": f"Modèle {index}",
            "is_20hz": True,
            "ref": f"{index:040}",
            "environment": "release",
            "runner": "tinygrad",
            "index": index,
            "minimum_selector_version": "21",
            "generation": "12",
            "overrides": {"folder": "Release Models", "lat": ".1", "long": ".3"},
            "models": [{"type": "chunked", "artifact": self.artifact("m.pkl", data)}],
        }
        self.bundles.append(bundle | fields)
        self.save()
        return self.bundles[-1]

    def save(self):
        catalogue = {"tinygrad_ref": "abc", "bundles": self.bundles}
        self.file.write_text(json.dumps(catalogue, indent=2, ensure_ascii=False), encoding="utf-8")

    def fetched(self):
        return {reply.path.rpartition("/")[2] for reply in self.server.replies}


@pytest.fixture
def site(tmp_path):
    (tmp_path / "site").mkdir()
    with FaultyServer(tmp_path / "site") as server:
        yield Site(server)


def test_bundles_are_stored_as_sunnypilot_stores_them(site, client):
    site.add("CHUNKS", PIECES)
    site.add("WHOLE", b"same name, other bytes")
    metadata = site.artifact("metadata.pkl", b"shapes")
    split = [
        {"type": kind, "artifact": site.artifact(f"{kind}.pkl", kind.encode()), "metadata": metadata}
        for kind in ("vision", "policy")
    ]
    site.add("NLP+FV", models=split)
    assert contents_of(client.pull("CHUNKS", site.url, *SUNNYPILOT)) == CHUNKED
    assert contents_of(client.pull("WHOLE", site.url, *SUNNYPILOT)) == {"m.pkl": b"same name, other bytes"}
    pulled = camber.tank.fetch("NLP+FV", site.url, layout="sunnypilot", cache=client.cache)
    assert contents_of(pulled.path) == {"vision.pkl": b"vision", "policy.pkl": b"policy", "metadata.pkl": b"shapes"}
    assert pulled.details["type:policy.pkl"] == "policy"
    site.server.reset()
    assert (contents_of(client.pull("CHUNKS", site.url, *SUNNYPILOT)), site.server.connections) == (CHUNKED, 0)
    client("pin", "CHUNKS")
    client("gc", "--all")
    assert [(row["name"], row["state"], row["runs_here"]) for row in client.rows()] == [("CHUNKS", "ready", False)]
    client("verify")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_listing_has_what_a_selector_shows(site, client, encoding):
    site.add("A", is_big=True)
    site.file.write_text(site.file.read_text(encoding="utf-8"), encoding=encoding, newline="\r\n")
    (entry,) = camber.tank.list(site.url, layout="sunnypilot", cache=client.cache)
    assert (entry.name, entry.version, entry.variant, entry.state) == ("A", "0" * 40, "big", "absent")
    wanted = {"display_name": "Modèle 0", "folder": "Release Models", "lat": ".1", "is_20hz": "true", "index": "0"}
    assert entry.meta.items() >= (wanted | {"tinygrad_ref": "abc"}).items()
    assert (entry.runs_here, "does not run them" in entry.why_not) == (False, True)
    assert site.fetched() == {"catalogue.json"}
    site.server.reset(lambda reply: reply.instead(200, PORTAL))
    for offline in (True, False):
        assert camber.tank.list(site.url, layout="sunnypilot", cache=client.cache, offline=offline) == [entry]


def test_selector_versions(site, client):
    for name, version in {"V14": "14", "V15": 15, "V21": 21.0}.items():
        site.add(name, minimum_selector_version=version)
    for wanted, names in {None: ["V14", "V15", "V21"], 21: ["V21"], "14..15": ["V14", "V15"], 18: []}.items():
        listed = camber.tank.list(site.url, layout="sunnypilot", selector_version=wanted, cache=client.cache)
        assert [entry.name for entry in listed] == names
    client.pull("V14", site.url, *SUNNYPILOT, "--selector-version", "14..15")
    assert "for selector 14" in client.refusal("V14", site.url, *SUNNYPILOT, "--selector-version", 21, status=2)
    assert "such as 21" in client.refusal("V14", site.url, *SUNNYPILOT, "--selector-version", "15..14", status=2)


def test_a_shared_short_name_is_never_guessed(site, client):
    first, second = site.add("OPM", b"first"), site.add("OPM", b"second")
    site.add("OPM", b"third", ref=second["ref"])
    assert contents_of(client.pull("Modèle 0", site.url, *SUNNYPILOT)) == {"m.pkl": b"first"}
    assert contents_of(client.pull(first["ref"], site.url, *SUNNYPILOT)) == {"m.pkl": b"first"}
    assert contents_of(client.pull("OPM", site.url, *SUNNYPILOT, "--version", 2)) == {"m.pkl": b"third"}
    assert "could mean 'Modèle 0'" in client.refusal("OPM", site.url, *SUNNYPILOT, status=2)
    assert [*client.states(site.url, *SUNNYPILOT).values()] == ["ready", "absent", "ready"]


def test_a_cancel_a_bad_chunk_and_damage_each_cost_one_chunk(site, client):
    site.add("A", PIECES)

    def stall_at_the_second(reply):
        reply.stalls = reply.path.endswith("02of04")

    site.server.reset(stall_at_the_second)
    with pytest.raises(camber.tank.Cancelled):
        camber.tank.pull("A", site.url, layout="sunnypilot", cache=client.cache, cancel=site.server.stalling)
    assert [*client.states(site.url, *SUNNYPILOT).values()] == ["partial"]

    site.server.reset(lambda reply: reply.path.endswith("03of04") and reply.serve(bytes(500)))
    assert "'m.pkl.chunk03of04'" in client.refusal("A", site.url, *SUNNYPILOT)
    assert site.fetched() == {"catalogue.json", "m.pkl.chunk02of04", "m.pkl.chunk03of04"}

    site.server.reset()
    folder = client.pull("A", site.url, *SUNNYPILOT)
    (folder / "m.pkl.chunk02of04").resolve().unlink()
    client.refusal("A", site.url, *SUNNYPILOT, "--offline")
    site.server.reset()
    assert (contents_of(client.pull("A", site.url, *SUNNYPILOT)), site.fetched()) == (CHUNKED, {"m.pkl.chunk02of04"})


def test_an_update_is_seen_and_a_bad_one_leaves_the_old(site, client):
    bundle = site.add("A", b"old")
    client.pull("A", site.url, *SUNNYPILOT)
    artifact = bundle["models"][0]["artifact"] = site.artifact("m.pkl", PIECES)
    artifact["download_uri"]["sha256"] = sha256(b"something else")
    site.save()
    assert [*client.states(site.url, *SUNNYPILOT).values()] == ["outdated"]
    assert "chunks of 'm.pkl' are not the right file" in client.refusal("A", site.url, *SUNNYPILOT, "--update")
    assert contents_of(client.pull("A", site.url, *SUNNYPILOT)) == {"m.pkl": b"old"}
    artifact["download_uri"]["sha256"] = sha256(b"".join(PIECES))
    site.save()
    assert contents_of(client.pull("A", site.url, *SUNNYPILOT, "--update")) == CHUNKED


@pytest.mark.parametrize("missing", [404, 403])
def test_chunks_that_only_the_server_lists(site, client, missing):
    del site.add("A", PIECES)["models"][0]["artifact"]["chunks"]
    site.save()
    site.server.reset(lambda reply: reply.status == 404 and reply.instead(missing))
    assert str(missing) in client.refusal("A", site.url, *SUNNYPILOT)
    next(site.server.root.glob("model*")).joinpath("m.pkl.chunkmanifest").write_text("4\n")
    assert contents_of(client.pull("A", site.url, *SUNNYPILOT)) == CHUNKED


def test_a_catalogue_links_to_other_servers(site, client):
    site.add("A")
    with FaultyServer(site.server.root) as other:
        for source in (f"http://localhost:{other.server_port}/catalogue.json", site.file):
            done = client("pull", "A", "--from", source, *SUNNYPILOT, "--force")
            assert "does not run them" in done.stderr


def test_urls_and_names_as_people_type_them(site, client):
    link = site.add("A")["models"][0]["artifact"]["download_uri"]
    link["url"] = urllib.parse.unquote(link["url"])
    site.save()
    site.file.rename(site.file.with_name("my modèles.json"))
    folder = client.pull("Modèle 0", f"{site.server.url}/my modèles.json", *SUNNYPILOT)
    assert contents_of(folder) == {"m.pkl": b"pickle"}
    assert client("pull", "Modèle 0", *SUNNYPILOT).stdout == f"{folder}\n"
    assert "is a folder" in client.refusal("A", site.server.root, *SUNNYPILOT, status=2)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda bundle, _: bundle.pop("generation"), 'lacks "generation"'),
        (lambda bundle, _: bundle.update(minimum_selector_version="new"), "not a whole number"),
        (lambda bundle, _: bundle.update(overrides=[1]), "wrong type"),
        (lambda bundle, _: bundle.update(models=[3, None]), "lists no files"),
        (lambda _, artifact: artifact.update(file_name="../m.pkl"), "not a plain file name"),
        (lambda _, artifact: artifact.update(chunks=7), "wrong type"),
        (lambda _, artifact: artifact["download_uri"].update(url="m.pkl"), "not an http(s) URL"),
        (lambda _, artifact: artifact["download_uri"].update(sha256="../x"), "not a SHA-256"),
    ],
)
def test_a_faulty_bundle_is_named_and_spares_the_rest(site, client, change, cause):
    bundle = site.add("BAD")
    change(bundle, bundle["models"][0]["artifact"])
    site.add("GOOD")
    assert cause in client.refusal("BAD", site.url, *SUNNYPILOT, status=2)
    listing = client("list", "--from", site.url, *SUNNYPILOT)
    assert ("GOOD" in listing.stdout, cause in listing.stderr) == (True, True)


def test_push_copies_a_bundles_names_and_smoothing(site, client, small_pipeline, tmp_path):
    site.add("WD40", overrides={"folder": "Legacy Models", "lat": ".1"}, models=[])
    site.file.write_text(site.file.read_text(encoding="utf-8"), encoding="utf-8-sig", newline="\r\n")
    models, tree = small_pipeline("G4")[0], tmp_path / "tree"
    program("tank", "push", "driving/WD40", *models, "--openpilot", "--to", tree, "--meta-from", site.file)
    pulled = camber.tank.fetch("driving/WD40", tree, cache=client.cache)
    assert pulled.meta == {"short_name": "WD40", "display_name": "Modèle 0", "folder": "Legacy Models", "lat": ".1"}
    settings = json.loads(program("inspect", "--json", pulled.path).stdout)["settings"]
    assert settings.items() >= {"lat_smooth": ".1", "long_smooth": "0"}.items()

    model = scaling_model(tmp_path / "m.onnx", 2)
    camber.tank.push("mine", model, tree, meta_from=site.url, bundle="Modèle 0", meta={"folder": "Mine"})
    assert camber.tank.list(tree, cache=client.cache)[-1].meta == pulled.meta | {"folder": "Mine"}
    for catalogue, cause in {site.file: "'other'; --bundle", model: "not JSON", tree / "index.json": "no list"}.items():
        assert cause in program("tank", "push", "other", model, "--to", tree, "--meta-from", catalogue, status=2).stderr


@pytest.mark.parametrize(
    ("generation", "settings"),
    [
        ("9", {"lat_smooth": "0"}),
        ("10", {"lat_smooth": ".1"}),
        ("11", {"lat_smooth": ".1", "curvature": "plan", "prev_curvature": "zero"}),
    ],
)
def test_push_follows_a_bundles_generation(site, small_pipeline, tmp_path, generation, settings):
    site.add("M", generation=generation, models=[])
    camber.tank.push("M", small_pipeline("G2")[0], tmp_path / "tree", openpilot=True, meta_from=site.file)
    (manifest,) = json.loads((tmp_path / "tree/index.json").read_text())["entries"]
    assert manifest["options"]["settings"] == settings | {"long_smooth": ".3", "latency": "0.05"}
