"""`--layout shark`, on tanks laid out as AMD SHARK's importer writes them."""

import hashlib
import shutil

import numpy as np
import pytest
from servers import PORTAL, FaultyServer, storage_emulator

import camber

SHARK = ("--layout", "shark")
INPUTS = tuple(np.full((2, 3), number, np.int64) for number in range(12))  # so that arr_10 is not third
GOLDENS = (np.float32([0.5, 1.5]),)
MODELS = [  # name, variant, flags, and where SHARK looks for it
    ("org/bert", "torch", "", "org_bert_torch/org_bert_torch.mlir"),
    ("org/bert", "torch_BS4", "--batch-size 4", "org_bert_torch_BS4/org_bert_torch.mlir"),
    ("org/bert", "tf", "--frontend tf", "org_bert_tf/org_bert_tf.mlir"),
    ("a_tf_b", "tflite", "--frontend tflite", "a_tf_b_tflite/a_tf_b_tflite.mlir"),
    ("net", "dynamic_torch", "--dynamic", "net_torch/net_dynamic_torch.mlir"),
    (
        "net",
        "dynamic_tf_sm_80_BS2",
        "--dynamic --frontend tf --tuned sm_80 --batch-size 2",
        "net_tf_BS2/net_dynamic_tf_sm_80.mlir",
    ),
    ("unet 64", "torch", "", "unet 64/unet 64_torch.mlir"),
    ("unet 64", "torch_BS2", "--batch-size 2", "unet 64_torch_BS2/unet 64_torch.mlir"),
]


def save(mlir, text, function="forward"):
    mlir.parent.mkdir(parents=True, exist_ok=True)
    mlir.write_text(text)
    np.savez(mlir.with_name("inputs.npz"), *INPUTS)
    np.savez(mlir.with_name("golden_out.npz"), *GOLDENS)
    np.save(mlir.with_name("function_name.npy"), np.array(function))
    np.save(mlir.with_name("hash.npy"), np.array(hashlib.blake2b(text.encode()).hexdigest()))
    return mlir


@pytest.fixture
def root(tmp_path):
    return tmp_path / "shark"


@pytest.fixture
def mlir(root):
    return save(root / "nightly" / "net_torch" / "net_torch.mlir", "nightly")


@pytest.fixture
def server(root):
    with FaultyServer(root) as started:
        yield started


def test_each_naming_is_listed_and_pulled_from_a_bucket(root, client, monkeypatch):
    for *_, path in MODELS:
        save(root / "nightly" / path, path)
    save(root / "nightly" / "half_torch" / "half_torch.mlir", "incomplete").with_name("inputs.npz").unlink()
    save(root / "2023-05-01_abc" / "old_torch" / "old_torch.mlir", "old")
    source, names = "gs://bucket", sorted((name.replace("/", "_"), variant) for name, variant, *_ in MODELS)
    with storage_emulator("bucket", root) as url:
        monkeypatch.setenv("STORAGE_EMULATOR_HOST", url)
        rows = client.rows("--from", source, *SHARK)
        assert [(row["name"], row["variant"]) for row in rows] == names
        assert {(row["version"], row["state"], row["runs_here"]) for row in rows} == {("nightly", "absent", False)}
        assert "does not run it" in rows[0]["why_not"]
        assert rows[0]["download_size"] == sum(path.stat().st_size for path in root.glob("nightly/a_tf_b_tflite/*"))
        for name, _, flags, path in MODELS:
            assert client.pull(name, source, *SHARK, *flags.split()).read_text() == path
        assert client.pull("old", source, *SHARK, "--version", "2023-05").read_text() == "old"
        assert "lacks 'inputs.npz'" in client.refusal("half", source, *SHARK, status=2)
    for name, variant, _, path in MODELS:
        assert client.pull(name, source, *SHARK, "--variant", variant).read_text() == path
    for flags in (["--offline"], ["--retries", 0]):
        assert [row["state"] for row in client.rows("--from", source, *SHARK, *flags)] == ["ready"] * len(MODELS)


def test_python_gives_what_sharks_downloader_does(root, client, caplog):
    save(root / "nightly" / "a_b_tflite_BS2" / "a_b_tflite.mlir", "module {}", "main")
    stages = []
    options = {"frontend": "tflite", "batch_size": 2, "cache": client.cache, "progress": stages.append}
    path, function_name, inputs, goldens = camber.tank.pull_shark("a/b", root, **options)
    assert (path.read_text(), function_name) == ("module {}", "main")
    np.testing.assert_equal((inputs, goldens), (INPUTS, GOLDENS))
    assert [*dict.fromkeys(each.stage for each in stages)] == ["download", "check"]
    assert "does not run it" in caplog.text
    (entry,) = camber.tank.list(root, layout="shark", version="nightly", cache=client.cache)
    assert (entry.name, entry.meta["batch_size"], entry.state, entry.path) == ("a_b", "2", "ready", path)
    camber.tank.pin("a/b", cache=client.cache)
    camber.tank.gc(all=True, cache=client.cache)
    assert camber.tank.verify("a/b", cache=client.cache) == []
    camber.tank.remove("a/b", cache=client.cache)
    assert not path.exists()


@pytest.mark.parametrize("kind", ["folder", "web"])
def test_no_other_version_stands_in_for_a_missing_one(root, mlir, server, client, kind):
    source = root if kind == "folder" else server.url
    for version in ("v1", "v10", "v20", "2023-05-01", "2023-05-02"):
        save(root / version / "net_torch" / "net_torch.mlir", version)
    assert client.pull("net", source, *SHARK, "--version", "v1").read_text() == "v1"
    assert client.pull("net", source, *SHARK).read_text() == "nightly"
    for version in ("v3", "v2", "2023-05"):
        assert f"'{version}'" in client.refusal("net", source, *SHARK, "--version", version, status=2)
    assert client.pull("net", f"{source}/v10", *SHARK).read_text() == "v10"
    assert "has no 'absent'" in client.refusal("absent", source, *SHARK, status=2)


@pytest.mark.parametrize(
    ("name", "contents", "cause"),
    [
        ("net_torch.mlir", b"tampered", "does not have the BLAKE2b hash"),
        ("net_torch.mlir", b"", "BLAKE2b"),
        ("hash.npy", PORTAL, "hash.npy: it is an HTML page"),
        ("function_name.npy", None, "not one string"),
        ("golden_out.npz", b"PK\3\4 cut short", "cannot read its golden_out.npz"),
    ],
    ids=range(5),
)
def test_a_damaged_entry_is_refused_and_the_old_one_stays(root, mlir, client, name, contents, cause):
    old = client.pull("net", root, *SHARK)
    np.save(mlir.with_name(name), [1]) if contents is None else mlir.with_name(name).write_bytes(contents)
    assert cause in client.refusal("net", root, *SHARK, "--update")
    assert [row["state"] for row in client.rows()] == ["ready"]
    assert (client.pull("net", root, *SHARK), old.read_text()) == (old, "nightly")


@pytest.mark.parametrize("kind", ["folder", "web"])
def test_the_hash_may_be_that_of_the_model_saved_last(root, mlir, server, client, kind):
    source = root if kind == "folder" else server.url
    dynamic = save(mlir.with_name("net_dynamic_torch.mlir"), "dynamic")
    assert "hash.npy is that of 'net_dynamic_torch.mlir'" in client("pull", "net", "--from", source, *SHARK).stderr
    assert "hash.npy is" not in client("pull", "net", "--from", source, *SHARK, "--dynamic").stderr
    dynamic.write_text("tampered")
    assert "BLAKE2b" in client.refusal("net", source, *SHARK, "--force")


def test_a_server_that_answers_403_for_what_it_lacks(root, server, client):
    save(root / "net_torch" / "net_torch.mlir", "no versions")
    server.reset(lambda reply: reply.status == 404 and reply.instead(403, b"<Error><Code>AccessDenied</Code></Error>"))
    assert client.pull("net", server.url, *SHARK).read_text() == "no versions"
    assert "has no 'absent'" in client.refusal("absent", server.url, *SHARK, status=2)
    assert "403: either it was not found" in client.refusal("net", server.url)


def test_hits_updates_and_repairs(root, mlir, server, client):
    path = client.pull("net", server.url, *SHARK)
    server.reset()
    assert (client.pull("net", server.url, *SHARK), server.connections) == (path, 0)
    inputs = path.with_name("inputs.npz")
    inputs.resolve().unlink()
    client("verify", "net", status=1)
    assert "--offline" in client.refusal("net", server.url, *SHARK, "--offline")
    assert client.pull("net", server.url, *SHARK) == path
    assert {reply.path for reply in server.replies} == {"/nightly/net_torch/inputs.npz"}

    client.pull("net", root, *SHARK)
    save(mlir, "tomorrow")
    assert client.states(root, *SHARK) == {("net", "nightly"): "outdated"}
    assert client.pull("net", server.url, *SHARK, "--update").read_text() == "tomorrow"
    shutil.rmtree(root)
    assert "using the cached" in client("pull", "net", "--from", root, *SHARK, "--update").stderr


def test_a_repair_never_mixes_old_files_with_new(root, mlir, client):
    client.pull("net", root, *SHARK).with_name("golden_out.npz").resolve().unlink()
    np.savez(mlir.with_name("golden_out.npz"), -GOLDENS[0])
    assert "pull it with --force" in client.refusal("net", root, *SHARK)
    np.testing.assert_equal(camber.tank.pull_shark("net", root, cache=client.cache, force=True).goldens, (-GOLDENS[0],))


def test_a_cancel_keeps_finished_files(mlir, server, client):
    def stall_at_the_goldens(reply):
        reply.stalls = reply.path.endswith("golden_out.npz")

    server.reset(stall_at_the_goldens)
    with pytest.raises(camber.tank.Cancelled):
        camber.tank.pull_shark("net", server.url, cache=client.cache, cancel=server.stalling)
    assert [row["state"] for row in client.rows()] == ["partial"]
    server.reset()
    assert client.pull("net", server.url, *SHARK).read_text() == "nightly"
    assert {reply.path.rpartition("/")[2] for reply in server.replies} == {"hash.npy", "golden_out.npz"}


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("--layout shark --frontend jax", "one of torch, tf, tflite"),
        ("--layout shark --frontend tf", "camber tank list shows"),
        ("--layout shark --batch-size 0", "at least 1"),
        ("--layout shark --variant big", "such as torch_BS4"),
        ("--layout shark --variant tf --dynamic", "cannot be given with"),
        ("--layout shark --tuned ../x", "not the name of a tuning"),
        ("--layout shark --version ../nightly", "not the name of a version"),
        ("--layout shark --trust key.pem", "only with --layout camber"),
        ("--layout shark --selector-version 1", "only with --layout sunnypilot"),
        ("--dynamic", "only with --layout shark"),
    ],
)
def test_usage(root, mlir, client, words, cause):
    assert cause in client.refusal("net", root, *words.split(), status=2)
