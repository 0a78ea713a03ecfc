"""A URL's query is sent, and used again, but never shown or left where another user can read it."""

import hashlib
import json
import shutil

import pytest
from helpers import PROGRAM, run_tool
from tanks import as_a_user, factor_of, readable_secrets

SECRET = "s3cr3t"
QUERY = f"?token={SECRET}"


def guarded(reply):
    if reply.query.get("token") != SECRET:
        reply.instead(403)


@pytest.fixture
def source(tank, server):
    tank.push("m", 2)
    server.reset(guarded)
    return server.url + QUERY


def test_a_token_is_used_again_and_never_shown(tank, client, server, source):
    runs = [client("pull", "m", "--from", source, "--json"), client("list"), client("list", "--from", source, "--json")]
    runs += [client("verify"), client("verify", "--json"), client("pull", "absent", "--from", source, status=2)]
    runs += [
        client("pull", "m", "--from", f"{url}{QUERY}", status=n) for url, n in ((f"{server.url}/no", 3), ("s3://b", 2))
    ]
    runs.append(client("push", "m", tank.folder / "model.onnx", "--to", source, status=2))
    for fault in (
        lambda reply: reply.instead(500),
        lambda reply: reply.instead(302, location=f"ftp://no.invalid/{QUERY}"),
    ):
        server.reset(fault)
        runs.append(client("pull", "m", "--force", "--retries", 1, status=3))
    assert [run.args for run in runs if SECRET in run.stdout + run.stderr] == []
    assert readable_secrets(client.cache, SECRET) == []

    server.reset(guarded)
    client("gc")
    for factor, flags in ((3, []), (4, ["--from", client.rows()[0]["source"]])):
        tank.push("m", factor)
        assert factor_of(client("pull", "m", "--update", *flags).stdout.strip()) == factor
    client("remove", "m")
    assert not any(SECRET.encode() in path.read_bytes() for path in client.cache.rglob("*") if path.is_file())


def test_sources_that_differ_in_their_query_stay_apart(tank, client, server):
    for factor in (2, 3):
        tank.push("m", factor)
        client.pull("m", f"{server.url}?shelf={factor}/")
        assert server.replies[-1].query == {"shelf": f"{factor}/"}
    assert sorted(factor_of(client.pull("m", row["source"], "--offline")) for row in client.rows()) == [2, 3]


def test_a_user_who_cannot_read_the_token_still_gets_hits(client, source):
    artifact = client.pull("m", source)
    shutil.rmtree(client.cache / "tank" / "secrets")
    assert client("pull", "m").stdout == f"{artifact}\n"
    assert "give --from the whole URL" in client("pull", "m", "--force", status=3).stderr
    assert client.pull("m", source, "--force") == artifact


def test_a_record_that_holds_a_token_still_serves_and_loses_it(tank, client, source):
    def sha256(text):
        return hashlib.sha256(text.encode()).hexdigest()

    artifact = client.pull("m", source)
    shutil.rmtree(client.cache / "tank" / "secrets")
    [path] = (client.cache / "tank" / "entries").iterdir()
    record = json.loads(path.read_text()) | {"source": source}
    del record["checksum"]
    record["checksum"] = sha256(json.dumps(record, sort_keys=True, separators=(",", ":")))
    path.rename(path.with_stem(sha256(f"camber\0{source}\0m\0\0\0"))).write_text(json.dumps(record))

    run_tool("chmod", "-R", "a-w", client.cache)
    for flags in ([], ["--from", source]):
        done = run_tool(*as_a_user(), PROGRAM, "tank", "pull", "m", *flags, "--json", "--cache", client.cache)
        assert (json.loads(done.stdout)["path"], SECRET in done.stdout) == (str(artifact), False)
    run_tool("chmod", "-R", "u+w", client.cache)

    assert client.states(source, "--offline") == {("m", "1"): "ready"}
    assert readable_secrets(client.cache, SECRET) == []
    tank.push("m", 3)
    assert factor_of(client("pull", "m", "--update").stdout.strip()) == 3
    assert len(client.rows()) == 1


def test_a_catalogues_signed_links_are_secret_too(tank, client, server):
    tank.root.mkdir()
    (tank.root / "m.pkl").write_bytes(b"pickle")
    link = {"url": f"{server.url}/m.pkl{QUERY}", "sha256": hashlib.sha256(b"pickle").hexdigest()}
    bundle = {"index": 0, "short_name": "A", "display_name": "A", "generation": 12, "minimum_selector_version": 1}
    bundle["models"] = [{"type": "supercombo", "artifact": {"file_name": "m.pkl", "download_uri": link}}]
    (catalogue := tank.root / "catalogue.json").write_text(json.dumps({"bundles": [bundle]}))
    server.reset(guarded)
    file = client.pull("A", catalogue, "--layout", "sunnypilot") / "m.pkl"
    client("gc")
    assert readable_secrets(client.cache, SECRET) == []

    file.write_bytes(b"")
    client("pull", "A", "--layout", "sunnypilot")
    assert file.read_bytes() == b"pickle"
    (tank.root / "m.pkl").unlink()
    assert SECRET not in client.refusal("A", catalogue, "--layout", "sunnypilot", "--force")
