"""`camber tank` with a folder as its source: entries, trust, the cache and its upkeep."""

import hashlib
import json
import os
import shutil

import numpy as np
import onnx
import pytest
from helpers import PROGRAM, ROOT, camber, make_model, run_artifact, run_tool, save_model
from onnx import helper
from tanks import NO_CLANG, Client, as_a_user, factor_of, make_keys, scaling_model

FOREIGN_CPU = "x86-64-v2" if os.uname().machine == "aarch64" else "aarch64"


def inspected(artifact):
    return json.loads(camber("inspect", artifact, "--json").stdout)


def files_under(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_versions_and_variants(tank, client):
    name = "driving/wd 40é"
    assert [tank.push(name, factor).stdout for factor in (2, 3, 3)] == ["1\n", "2\n", "2\n"]
    tank.push(name, 4, "--variant", "big", "--version", "spring")
    tank.push(name, 5, "--version", "1", "--replace")  # mending an old version does not make it the latest
    assert factor_of(client.pull(name, tank.root, "--version", "1")) == 5
    assert factor_of(client.pull(name, tank.root)) == 3
    assert factor_of(client.pull(name, tank.root, "--variant", "big")) == 4
    assert "no version '9'" in client.refusal(name, tank.root, "--version", "9", status=2)
    assert "no version '1'" in client.refusal(name, tank.root, "--version", "1", "--variant", "big", status=2)
    assert "it has 'default', 'big'" in client.refusal(name, tank.root, "--variant", "huge", status=2)
    assert f"no entry 'driving'; it has '{name}'" in client.refusal("driving", tank.root, status=2)


def test_a_version_is_replaced_only_on_request(tank, keys):
    tank.push("m", 2, "--version", "spring")
    before = files_under(tank.root)
    for factor, *flags in ([3], [2, "--meta", "title=Other"], [2, "--precision", "fast"]):
        assert "--replace" in tank.push("m", factor, "--version", "spring", *flags, status=2).stderr
    assert tank.push("m", 2, "--version", "spring").stdout == "spring\n"
    assert files_under(tank.root) == before
    tank.push("m", 2, "--version", "spring", "--sign", keys[0])
    assert ["signatures" in manifest for manifest in tank.manifests()] == [True]
    tank.push("m", 3, "--version", "spring", "--replace")
    assert ["signatures" in manifest for manifest in tank.manifests()] == [False]


def test_an_old_version_does_not_pass_for_the_latest(tank, client):
    tank.push("m", 2)
    tank.push("m", 3)
    client.pull("m", tank.root, "--version", "1")
    assert "using the cached 'm' (version '1'" in client("pull", "m", "--offline").stderr
    assert factor_of(client.pull("m", tank.root)) == 3


def test_a_variant_is_never_guessed(tank, client):
    tank.push("m", 2, "--variant", "small")
    assert factor_of(client.pull("m", tank.root)) == 2
    tank.push("m", 3, "--variant", "big")
    assert "choose one with --variant" in client.refusal("m", tank.root, "--update", status=2)


def test_another_variant_does_not_stand_in_for_the_default(tank, client):
    tank.push("m", 2)
    tank.push("m", 3, "--variant", "big")
    client.pull("m", tank.root, "--variant", "big")
    assert "--offline" in client.refusal("m", tank.root, "--offline")


def test_an_update_reaches_every_way_of_asking(tank, client):
    def factors():
        ways = ([], ["--variant", "default"], ["--version", "1"], ["--variant", "big"])
        return [factor_of(client.pull("m", tank.root, *flags)) for flags in ways]

    tank.push("m", 2)
    tank.push("m", 2, "--variant", "big")
    assert factors() == [2, 2, 2, 2]
    tank.push("m", 3, "--version", "1", "--replace")
    client.pull("m", tank.root, "--update")
    assert factors() == [3, 3, 3, 2]
    tank.push("m", 4)
    client.pull("m", tank.root, "--update")
    assert factors() == [4, 4, 3, 2]


def test_sources_do_not_stand_in_for_each_other(tank, client, tmp_path):
    assert "no default source" in client("pull", "m", status=2).stderr
    tank.push("m", 2)
    other = tank.root.rename(tmp_path / "other")
    tank.push("m", 3)
    assert factor_of(client.pull("m", other)) == 2
    assert factor_of(client("pull", "m").stdout.strip()) == 2
    assert factor_of(client.pull("m", tank.root)) == 3
    assert "choose one with --from" in client("pull", "m", status=2).stderr


def test_an_openpilot_entry_keeps_its_settings(small_pipeline, tank, client):
    paths, _ = small_pipeline("G3")
    client("push", "driving", *paths, "--to", tank.root, "--openpilot", "--set", "lat_smooth=0.25")
    described = inspected(client.pull("driving", tank.root))
    assert (described["pipeline"], described["settings"]) == ("driving", {"lat_smooth": "0.25"})
    assert tank.manifests()[0]["goldens"]["by"] == "interpreter"


def test_compile_options_external_data_and_chunks_travel(tank, client, tmp_path):
    nodes = [helper.make_node("Sum", ["x", "w", "bias", "total"], ["next"]), helper.make_node("Neg", ["next"], ["y"])]
    inputs = {"x": (np.float32, ["n"]), "bias": (np.float32, [1]), "total": (np.float32, [3])}
    model = make_model(nodes, inputs, ["y", "next"], {"w": np.float32([1, 2, 3])})
    path = tmp_path / "m.onnx"
    (tmp_path / "data").mkdir()
    onnx.save(model, path, save_as_external_data=True, location="data/w.bin", size_threshold=0)
    camber("chunk", path, "--size", 100)
    client("push", "m", path, "--to", tank.root, "--shape", "x=3", "--bind", "bias=[10]", "--state", "total=next")
    shutil.rmtree(tmp_path / "data")
    artifact = shutil.copy(client.pull("m", tank.root), tmp_path / "copy.camber")
    assert run_artifact(artifact, {"x": np.ones(3, np.float32)})["y"].tolist() == [-12, -13, -14]


def test_goldens_are_checked_before_publishing(tank, client, tmp_path):
    given, right, wrong, thrice = (tmp_path / f"{name}.npz" for name in ("in", "right", "wrong", "thrice"))
    np.savez(given, x=np.ones(4, np.float32))
    np.savez(right, y=np.float32([2, 2, 2, -1]))
    np.savez(thrice, y=np.float32([3, 3, 3, -1]))
    np.savez(wrong, y=np.float32([3, 3, 3.1, -1]))
    tank.push("m", 2, "--golden", given, right)
    assert tank.manifests()[0]["goldens"]["by"] == "publisher"
    client.pull("m", tank.root)
    before = files_under(tank.root)
    for env in (None, NO_CLANG):
        assert "nothing was pushed" in tank.push("m", 3, "--golden", given, wrong, status=1, env=env).stderr
        assert tank.push("m", 2, "--golden", given, right, env=env).stdout == "1\n"
    assert files_under(tank.root) == before
    tank.push("m", 3, "--golden", given, thrice)
    tank.swap_golden(wrong)
    assert "does not give the publisher's golden outputs" in client.refusal("m", tank.root, "--update", status=1)
    assert client.whole_factor("m", tank.root) == 2
    assert "missing the output 'y'" in tank.push("m", 2, "--golden", given, given, status=2).stderr


def test_a_model_that_float32_cannot_reproduce_is_not_pushed(tank, client, tmp_path):
    """The interpreter computes in float64, where the sine of so large a product has other digits."""
    nodes = [helper.make_node("Mul", ["x", "w"], ["angle"]), helper.make_node("Sin", ["angle"], ["y"])]
    model = make_model(nodes, {"x": (np.float32, [64])}, ["y"], {"w": np.float32([12345677])})
    said = client("push", "m", save_model(model, tmp_path / "m.onnx"), "--to", tank.root, status=1).stderr
    assert "does not give the interpreter's golden outputs" in said
    assert not tank.root.exists()


def test_an_artifact_of_other_weights_is_not_pushed(tank, client, tmp_path):
    """The two ONNX files are the same, and only their external data differs."""
    for factor in (2, 3):
        (folder := tmp_path / str(factor)).mkdir()
        model = onnx.load(scaling_model(folder / "m.onnx", factor))
        onnx.save(model, folder / "m.onnx", save_as_external_data=True, location="w.bin", size_threshold=0)
    camber("compile", tmp_path / "3/m.onnx", "-o", artifact := tmp_path / "m.camber")
    said = client("push", "m", tmp_path / "2/m.onnx", "--artifact", artifact, "--to", tank.root, status=1).stderr
    assert "m.camber' for" in said
    assert not tank.root.exists()


def test_goldens_are_never_all_nan(tank, client, tmp_path):
    def push(*nodes, status):
        model = make_model(nodes, {"x": (np.float32, [64])}, ["y"])
        return client("push", "m", save_model(model, tmp_path / "m.onnx"), "--to", tank.root, status=status).stderr

    node = helper.make_node
    push(node("Log", ["x"], ["l"]), node("ReduceSum", ["l"], ["y"]), status=0)
    assert "--golden" in push(node("Sub", ["x", "x"], ["z"]), node("Div", ["z", "z"], ["y"]), status=2)


def test_a_trusted_artifact_needs_no_compiler(tank, client, keys):
    tank.push_precompiled("m", 2, "--sign", keys[0], targets=(FOREIGN_CPU, "host"))
    (tank.root / "objects" / tank.manifests()[0]["models"][0]["sha256"]).unlink()
    artifact = client.pull("m", tank.root, "--trust", keys[1], env=NO_CLANG)
    assert artifact.read_bytes() == (tank.folder / "1.camber").read_bytes()
    assert client.pull("m", tank.root, "--offline", env=NO_CLANG) == artifact
    [row] = client.rows("--from", tank.root, env=NO_CLANG)
    assert (row["state"], row["runs_here"]) == ("ready", True)


@pytest.mark.parametrize(
    ("case", "reason"),
    [
        ("unsigned", "is not signed"),
        ("other key", "not signed by a trusted key"),
        *((field, "changed after it was signed") for field in ("version", "meta")),
    ],
)
def test_trust_refuses_what_the_key_did_not_sign(tank, client, keys, tmp_path, case, reason):
    trust = ("--trust", keys[1])
    tank.push("m", 2, "--sign", keys[0])
    signed = client.pull("m", tank.root, *trust)
    client("pin", "m")
    key = make_keys(tmp_path, "other")[0] if case == "other key" else keys[0]
    tank.push("m", 3, *([] if case == "unsigned" else ["--sign", key]))
    if case in ("version", "meta"):
        tank.edit(lambda manifest: manifest.update({case: {"a": "b"} if case == "meta" else "other"}))

    for flag in ("--update", "--force"):
        assert reason in client.refusal("m", tank.root, *trust, flag, status=2)
    assert (client.pull("m", tank.root, *trust), factor_of(signed)) == (signed, 2)
    old, new = client.rows("--from", tank.root, *trust)
    assert (old["runs_here"], new["runs_here"], reason in new["why_not"]) == (True, False, True)

    assert factor_of(client.pull("m", tank.root, "--update")) == 3
    for flags in ([], ["--offline"], ["--update"]):
        assert reason in client.refusal("m", tank.root, *trust, *flags, status=2)
    assert [row["runs_here"] for row in client.rows("--from", tank.root, *trust)] == [True, False]
    shutil.rmtree(tank.root)
    assert reason in client.refusal("m", tank.root, *trust, "--update", status=2)


def test_a_signed_entry_replaces_an_unsigned_one_even_if_that_is_damaged(tank, client, keys):
    tank.push("m", 2)
    client.pull("m", tank.root).write_bytes(b"")
    tank.push("m", 3, "--sign", keys[0])
    assert factor_of(client.pull("m", tank.root, "--trust", keys[1])) == 3


@pytest.mark.parametrize("field", ["name", "variant"])
def test_a_signature_does_not_move_to_another_entry(tank, client, keys, field):
    tank.push_precompiled("m", 2, "--sign", keys[0])
    tank.edit(lambda manifest: manifest.update({field: "other"}))
    assert "changed after" in client.refusal(tank.manifests()[0]["name"], tank.root, "--trust", keys[1], status=2)
    assert not (client.cache / "tank" / "objects").exists()


@pytest.mark.parametrize(
    ("case", "reason"),
    [("unsigned", "is not signed"), ("no trust", "no key is trusted"), ("foreign", "no variant for this machine")],
)
def test_any_other_artifact_is_left_alone(tank, client, keys, case, reason):
    signing = [] if case == "unsigned" else ["--sign", keys[0]]
    tank.push_precompiled("m", 2, *signing, targets=[FOREIGN_CPU if case == "foreign" else "host"])
    name, trust = "m", ["--trust", keys[1]] if case == "foreign" else []

    said = client.refusal(name, tank.root, *trust, env=NO_CLANG)
    assert reason in said
    assert "clang" in said
    assert not (client.cache / "tank" / "objects").exists()
    [row] = client.rows("--from", tank.root, *trust, env=NO_CLANG)
    assert (row["runs_here"], reason in row["why_not"]) == (False, True)

    done = client("pull", name, "--from", tank.root, *trust)
    assert reason in done.stderr
    assert factor_of(done.stdout.strip()) == 2
    assert not (client.cache / "tank" / "objects" / tank.manifests()[0]["artifacts"][0]["sha256"]).exists()


def test_keys_can_be_rotated_and_withdrawn(tank, client, keys, tmp_path):
    second, third = make_keys(tmp_path, "second"), make_keys(tmp_path, "third")
    for key in (keys, second):
        assert tank.push_precompiled("m", 2, "--sign", key[0]).stdout == "1\n"
    artifact = client.pull("m", tank.root, "--trust", keys[1], env=NO_CLANG)
    assert client.pull("m", tank.root, "--trust", third[1], "--trust", second[1], env=NO_CLANG) == artifact
    assert "passing over the cached" in client.refusal("m", tank.root, "--trust", third[1], status=2)


def test_a_gpu_user_gets_a_gpu_artifact(tank, client, keys, gpu):
    tank.push_precompiled("m", 2, "--sign", keys[0], targets=("host", "cuda"), env=gpu)

    def is_for_gpu(*flags):
        return [name.startswith("cuda") for name in inspected(client.pull("m", tank.root, *flags, env=gpu))["targets"]]

    assert is_for_gpu("--trust", keys[1]) == [True]
    assert is_for_gpu("--trust", keys[1], "--device", "cpu") == [False]
    assert is_for_gpu("--device", "cuda") == [True]
    assert is_for_gpu("--target", "host") == [False]
    assert "not available" in client.refusal("m", tank.root, "--device", "cuda:99", env=gpu)
    assert f"does not run {FOREIGN_CPU}" in client.refusal("m", tank.root, "--target", FOREIGN_CPU)


def test_an_opencl_artifact_needs_no_clang(tank, client):
    tank.push("m", 2)
    assert "opencl" in inspected(client.pull("m", tank.root, "--device", "opencl", env=NO_CLANG))["targets"]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_an_index_saved_on_windows_keeps_its_signatures(tank, client, keys, encoding):
    tank.push_precompiled("m", 2, "--sign", keys[0], "--meta", "title=Café 🚗")
    text = json.dumps(json.loads(tank.index.read_text()), indent=4, ensure_ascii=False)
    tank.index.write_text(text, encoding=encoding, newline="\r\n")
    assert factor_of(client.pull("m", tank.root, "--trust", keys[1], env=NO_CLANG)) == 2
    assert client.rows()[0]["meta"] == {"title": "Café 🚗"}


def test_push_refuses_and_leaves_the_tank_alone(tank, client, keys, tmp_path):
    tank.push_precompiled("m", 2)
    artifact, before = tank.folder / "0.camber", files_under(tank.root)
    for name, factor, flags, said in [
        ("m", 3, ["--artifact", artifact], "compiled from other ONNX files"),
        ("m", 2, ["--artifact", artifact, "--shape", "x=4"], "differ in --shape"),
        ("m", 2, ["--artifact", tank.index], "index.json"),
        ("m", 2, ["--sign", keys[1]], "not an Ed25519 private key"),
        ("m", 2, ["--golden", artifact], "--golden"),
        ("../m", 2, [], "cannot name an entry"),
        ("/m", 2, [], "cannot name an entry"),
    ]:
        assert said in tank.push(name, factor, *flags, status=2).stderr
    assert files_under(tank.root) == before
    assert "takes a folder" in client("push", "m", tmp_path / "model.onnx", "--to", "gs://b", status=2).stderr
    tank.index.write_text("{ half")
    assert "nothing was pushed" in tank.push("m", 3, status=2).stderr


def test_wrong_usage(tank, client, keys):
    for source, flags, said in [
        (tank.root, [], "does not exist"),
        (tank.folder, [], "index.json' was not found"),
        ("s3://bucket", [], "is not a folder"),
        ("gs://", [], "names no bucket"),
        (tank.root, ["--update", "--offline"], "only one of"),
        (tank.root, ["--trust", keys[0]], "a private key"),
        (tank.root, ["--layout", "zoo"], "unknown layout"),
        (tank.root, ["--connections", "0"], "from 1 to 16"),
    ]:
        assert said in client.refusal("m", source, *flags, status=2)
    assert "unknown command 'pul'" in camber("tank", "pul", status=2).stderr
    assert "pull" in camber("tank", status=2).stderr
    assert all("not in the cache" in client(word, "m", status=2).stderr for word in ("verify", "pin", "remove"))
    assert "--offline" in client.refusal("m", tank.root, "--offline")


@pytest.mark.parametrize("field", ["name", "sha256"])
def test_an_index_cannot_write_outside_the_cache(tank, client, tmp_path, field):
    tank.push("m", 2)
    for escape in ("../" * 5 + "escaped", str(tmp_path / "escaped")):
        tank.edit(lambda manifest, escape=escape: manifest["models"][0].update({field: escape}))
        assert "is not valid" in client.refusal("m", tank.root, status=2)
    assert not list(tmp_path.rglob("escaped"))


def test_an_entry_of_a_newer_format_harms_no_other(tank, client):
    tank.push("new", 2)
    tank.edit(lambda manifest: manifest.update(format=2, models="elsewhere"))
    newer = tank.manifests()[0]
    tank.push("m", 3)
    tank.edit(lambda manifest: manifest.update(later_addition=[1]))
    assert tank.manifests()[0] == newer
    assert [row["why_not"] is None for row in client.rows("--from", tank.root)] == [False, True]
    assert "needs a newer camber" in client.refusal("new", tank.root)
    assert factor_of(client.pull("m", tank.root)) == 3


@pytest.mark.parametrize("precompiled", [False, True])
def test_damage_is_found_and_repaired(tank, client, keys, precompiled):
    tank.push_precompiled("m", 2, "--sign", keys[0])
    artifact = client.pull("m", tank.root, *(["--trust", keys[1]] if precompiled else []))
    tank.push("m", 3)  # a repair is not an update
    root = client.cache / "tank"

    def flip(path):
        content = bytearray(path.read_bytes())
        content[len(content) // 2] ^= 1
        path.write_bytes(content)

    harms = [(harm, path) for path in (root / "objects").iterdir() for harm in (flip, os.unlink)]
    for harm, path in [*harms, (os.unlink, artifact), (shutil.rmtree, artifact.parent)]:
        harm(path)
        assert "DAMAGED" in client("verify", "m", status=1).stdout
        done = client("pull", "m", "--from", tank.root, env=NO_CLANG if precompiled else None)
        assert ("repairing" in done.stderr, done.stdout) == (True, f"{artifact}\n")
        assert client.whole_factor("m", tank.root) == 2

    flip(next((root / "entries").iterdir()))
    client("verify", status=1)
    client.pull("m", tank.root)
    client("verify")


def test_damage_without_the_source(tank, client):
    tank.push("m", 2)
    artifact = client.pull("m", tank.root)
    artifact.write_bytes(b"")
    assert client.pull("m", tank.root, "--offline") == artifact  # compiled again
    (artifact.parent / "onnx/1/model.onnx").write_bytes(b"")
    assert factor_of(client.pull("m", tank.root, "--offline")) == 2  # the artifact itself is whole
    artifact.write_bytes(b"")
    assert "--offline" in client.refusal("m", tank.root, "--offline")


def test_an_artifact_of_a_later_release_is_compiled_again(tank, client):
    def sha256(text):
        return hashlib.sha256(text.encode()).hexdigest()

    tank.push("m", 2)
    artifact = client.pull("m", tank.root)
    later = bytearray(artifact.read_bytes())
    later[8] += 1  # the format version
    artifact.write_bytes(later)
    [path] = (client.cache / "tank" / "entries").iterdir()
    record = json.loads(path.read_text())
    del record["checksum"]
    record["members"][0]["sha256"] = hashlib.sha256(later).hexdigest()
    folder = sha256("\n".join(f"{member['sha256']} {member['name']}" for member in record["members"]))[:32]
    artifact.parent.rename(artifact.parent.with_name(folder))
    checksum = sha256(json.dumps(record, sort_keys=True, separators=(",", ":")))
    path.write_text(json.dumps(record | {"checksum": checksum}))
    client("verify")

    done = client("pull", "m", "--offline")
    assert "has format version" in done.stderr
    assert factor_of(done.stdout.strip()) == 2


def test_a_read_only_cache_serves_hits(tank, client):
    tank.push("m", 2)
    artifact = client.pull("m", tank.root)
    tank.push("m", 3)
    run_tool("chmod", "-R", "a-w", client.cache)

    def read_only(*words, status=0):
        return run_tool(*as_a_user(), PROGRAM, "tank", *words, "--cache", client.cache, status=status)

    try:
        for flags in ([], ["--offline"], ["--version", "1"], ["--update"]):
            assert read_only("pull", "m", "--from", tank.root, *flags).stdout == f"{artifact}\n"
        assert "outdated" in read_only("list", "--from", tank.root).stdout
        read_only("verify")
        assert "cannot write" in read_only("pull", "m", "--from", tank.root, "--version", "2", status=3).stderr
    finally:
        run_tool("chmod", "-R", "u+w", client.cache)


def test_states_pins_and_removal(tank, client):
    for name, factor in (("a", 2), ("b", 3), ("c", 4)):
        tank.push(name, factor)
        client.pull(name, tank.root)
    client("pin", "a")
    tank.push("a", 5)
    assert list(client.states(tank.root).values()) == ["outdated", "ready", "ready", "outdated"]
    old, new = client.pull("a", tank.root), client.pull("a", tank.root, "--update")
    assert (factor_of(old), factor_of(new)) == (2, 5)

    assert client("gc").stdout.startswith("removed 0 entries")
    assert factor_of(old) == 2
    assert [client.whole_factor(name, tank.root) for name in "abc"] == [5, 3, 4]
    client("remove", "b")
    assert list(client.states(tank.root).values()) == ["absent", "absent", "ready", "ready"]
    assert client("gc", "--all").stdout.startswith("removed 1 entry")
    assert [(row["name"], row["pinned"], row["path"]) for row in client.rows()] == [("a", True, str(new))]
    assert client.whole_factor("a", tank.root) == 5

    client("pin", "a", "--undo")
    client("gc", "--all")
    assert {path.parent.name for path in files_under(client.cache)} == {"tank", "listings"}


def test_format_1_still_opens(tmp_path):
    """Add a fixture for each new format; never regenerate one. This entry is y = [2, 2, 2, -1] * x."""
    fixture = ROOT / "tests" / "fixtures" / "tank1"
    cached = Client(shutil.copytree(fixture / "cache", tmp_path / "cache", symlinks=True))
    cached("gc", "--all")
    assert cached("verify").stdout.startswith("ok")
    assert factor_of(cached("pull", "tiny/scale", "--offline", env=NO_CLANG).stdout.strip()) == 2
    [row] = cached.rows("--from", cached.rows()[0]["source"], "--offline")
    assert (row["state"], row["pinned"], row["meta"]) == ("ready", True, {"title": "Tiny é"})

    signed = Client(tmp_path / "signed")
    assert factor_of(signed.pull("tiny/scale", fixture / "tree", "--trust", fixture / "key.pub", env=NO_CLANG)) == 2
    assert factor_of(Client(tmp_path / "compiled").pull("tiny/scale", fixture / "tree")) == 2
