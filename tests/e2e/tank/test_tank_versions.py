"""Moving between an entry's versions: rollbacks, pins, yanks, and what is said of a changed interface."""

import json
import shutil

import numpy as np
import pytest
from helpers import make_model, save_model
from onnx import helper
from tanks import Client, factor_of

import camber


def factor(client, *flags):
    return factor_of(client("pull", "m", *flags).stdout.strip())


def update_through(tank, client, *factors):
    paths = []
    for each in factors:
        tank.push("m", each)
        paths.append(client.pull("m", tank.root, "--update"))
    return paths


def test_a_rollback_needs_no_source_and_stays(tank, client, tmp_path):
    first, second, _ = update_through(tank, client, 2, 3, 4)
    client.pull("m", tank.root, "--update")
    client.pull("m", tank.root, "--force")
    client("gc")
    assert (first.exists(), [row["previous"] for row in client.rows()]) == (False, ["2"])

    away = tank.root.rename(tmp_path / "away")
    assert factor(client, "--version", "2", "--offline") == 3
    assert client("rollback", "m").stdout == f"{second}\n"
    assert "no previous version" in client("rollback", "m", status=2).stderr
    away.rename(tank.root)
    second.write_bytes(b"")
    ways = ([], ["--from", tank.root], ["--variant", "default"], ["--device", "cpu"], ["--force"], [])
    assert [factor(client, *flags) for flags in ways] == [3] * len(ways)

    assert [factor(client, "--update"), factor(client), factor(client, "--variant", "default")] == [4, 4, 4]
    assert factor_of(camber.tank.rollback("m", cache=client.cache)) == 3


def test_a_rollback_to_damaged_files_changes_nothing(tank, client):
    old, _ = update_through(tank, client, 2, 3)
    old.write_bytes(b"")
    assert "damaged or missing: 'model.camber'" in client("rollback", "m", status=3).stderr
    assert factor(client) == 3
    client("remove", "m")
    assert not list((client.cache / "tank" / "objects").iterdir())


def test_a_new_signature_does_not_displace_the_previous_version(tank, client, keys):
    update_through(tank, client, 2, 3)
    tank.push("m", 3, "--sign", keys[0])
    client.pull("m", tank.root, "--update")
    assert json.loads(client("rollback", "m", "--json").stdout)["version"] == "1"


def test_a_pinned_version_holds_pulls(tank, client):
    old, _ = update_through(tank, client, 2, 3)
    client("pin", "m", "--version", "1")
    tank.push("m", 4)
    assert "a pin holds 'm' (version '1'" in client("pull", "m", "--update").stderr
    client("gc", "--all")
    assert client.pull("m", tank.root, "--offline") == old
    ways = ([], ["--update"], ["--force"], ["--variant", "default"], ["--device", "cpu"])
    assert [factor(client, *flags) for flags in ways] == [2] * len(ways)

    assert factor(client, "--from", tank.root, "--version", "2") == 3
    client("pin", "m", "--version", "2")
    assert factor(client, "--update") == 3
    client("pin", "m", "--undo")
    assert factor(client, "--update") == 4


def test_a_pin_refuses_a_rollback(tank, client):
    update_through(tank, client, 2, 3)
    camber.tank.pin("m", version=2, cache=client.cache)
    assert "a pin holds version '2'" in client("rollback", "m", status=2).stderr


def test_only_a_pull_that_names_a_yanked_version_gets_it(tank, client, keys, tmp_path):
    def yank(version, *flags, status=0):
        return client("yank", "m", "--version", version, "--in", tank.root, *flags, status=status).stderr

    for each in (2, 3, 4):
        tank.push("m", each, "--sign", keys[0])
    before = tank.index.read_text()
    assert factor_of(client.pull("m", tank.root)) == 4
    assert "now gets 'm' (version '2'" in yank("3")
    assert tank.manifests()[-1]["version"] == "2"  # which is all that a reader who knows no yanks goes by
    assert factor(client, "--update", "--trust", keys[1]) == 3
    client("rollback", "m", status=2)
    rows = client.rows("--from", tank.root)
    assert [(row["yanked"], row["latest"]) for row in rows] == [(False, False), (False, True), (True, False)]

    other = Client(tmp_path / "other")
    done = other("pull", "m", "--from", tank.root, "--version", "3", "--trust", keys[1])
    assert (factor_of(done.stdout.strip()), "yanked" in done.stderr) == (4, True)
    other.refusal("m", tank.root, "--offline")

    yank("1")
    camber.tank.yank("m", tank.root, version=2)
    assert "every version" in other.refusal("m", tank.root, status=2)
    assert "no version '9'" in yank("9", status=2)
    for version in "213":
        yank(version, "--undo")
    assert tank.index.read_text() == before
    yank("3")
    assert tank.push("m", 4).stdout == "4\n"
    assert "needs --version" in client("yank", "m", "--in", tank.root, status=2).stderr


def test_no_rollback_leads_to_a_yanked_version(tank, client):
    update_through(tank, client, 2, 3)
    client("yank", "m", "--version", "1", "--in", tank.root)
    client.pull("m", tank.root, "--update")
    assert "yanked" in client("rollback", "m", status=2).stderr


@pytest.mark.parametrize("has_objects", [True, False])
def test_a_changed_interface_is_told(tank, client, tmp_path, has_objects):
    update_through(tank, client, 2)
    assert "interface" not in tank.push("m", 3).stderr + client("pull", "m", "--update").stderr
    if not has_objects:
        shutil.rmtree(tank.root / "objects")
    inputs = {"x": (np.float32, [5]), "gain": (np.float32, [1])}
    model = save_model(make_model([helper.make_node("Mul", ["x", "gain"], ["z"])], inputs, ["z"]), tmp_path / "n.onnx")
    changes = (
        "version '2': the input 'x' was float32 [4] and is float32 [5]; the input 'gain' (float32 [1]) is new; "
        "the output 'z' (float32 [5]) is new; the output 'y' is gone"
    )
    assert (changes if has_objects else "cannot tell") in client("push", "m", model, "--to", tank.root).stderr
    assert changes in client("pull", "m", "--update").stderr
