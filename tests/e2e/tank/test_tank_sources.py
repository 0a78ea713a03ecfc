"""What other stores need of a source: listings, and downloads whose size and hash are not known beforehand."""

import base64
import hashlib
import itertools
import json
import random
from pathlib import Path

import pytest
from helpers import ROOT, run_tool
from servers import PORTAL, storage_emulator
from tanks import MIB

FIRST, SECOND = (random.Random(seed).randbytes(9 * MIB) for seed in (1, 2))
VERSIONS = (b"%08d" % number for number in itertools.count())


@pytest.fixture
def probe(tank, tmp_path):
    """probe(source, path) is the fetched files by name, or with a status what the failure says."""
    (tank.root / "a b").mkdir(parents=True)
    (tank.root / "a b" / "big").write_bytes(FIRST)

    def fetch(source, path, **options):
        done = run_tool(ROOT / "build/tests/probe/tank_probe", tmp_path / "cache", source, path, **options)
        files = filter(Path.is_file, Path(done.stdout).rglob("*"))
        return done.stderr or {str(file.relative_to(done.stdout)): file.read_bytes() for file in files}

    return fetch


@pytest.mark.parametrize("kind", ["folder", "bucket"])
def test_a_listing_keeps_to_its_folder(probe, tank, kind):
    for path in ("a b/in/deep%", "a b_BS4/big"):
        (tank.root / path).parent.mkdir()
        (tank.root / path).write_bytes(b"small")
    if kind == "folder":
        fetched = probe(tank.root, "a b/")
    else:
        with storage_emulator("bucket", tank.root, "top/") as host:
            fetched = probe("gs://bucket/top", "a b/", env={"STORAGE_EMULATOR_HOST": host})
            assert "no bucket" in probe("gs://absent", "a b/", env={"STORAGE_EMULATOR_HOST": host}, status=3)
    assert fetched == {"big": FIRST, "in/deep%": b"small"}


def as_bucket(server, item, then=lambda reply: None):
    """A listing of three pages, the first of them empty, with `item` and names that must be passed over."""
    strays = [{"name": name} for name in ("a b/../../escaped", "a b/", "/etc/escaped", "elsewhere")]
    pages = {None: {"nextPageToken": "1 &+"}, "1 &+": {"items": strays, "nextPageToken": "2"}, "2": {"items": [item]}}

    def fault(reply):
        if reply.path == "/storage/v1/b/bucket/o":
            reply.instead(200, json.dumps(pages[reply.query.get("pageToken")]).encode())
        else:
            then(reply)

    server.reset(fault)
    return {"STORAGE_EMULATOR_HOST": server.url}


def test_paging_generations_and_md5(probe, server):
    md5 = base64.b64encode(hashlib.md5(FIRST).digest()).decode()
    item = {"name": "a b/big", "size": str(len(FIRST)), "generation": "5", "md5Hash": md5}
    assert probe("gs://bucket", "a b/", env=as_bucket(server, item)) == {"big": FIRST}
    downloads = {(reply.path, reply.query.get("generation")) for reply in server.replies[3:]}
    assert downloads == {("/download/storage/v1/b/bucket/o/a%20b%2Fbig", "5")}

    for change, said in ((lambda reply: reply.serve(SECOND), "MD5"), (lambda reply: reply.instead(404), "replaced")):
        assert said in probe("gs://bucket", "a b/", env=as_bucket(server, item, change), status=3)

    packed = item | {"size": "100", "md5Hash": "A" * 22 + "==", "contentEncoding": "gzip"}
    unpacked = as_bucket(server, packed, lambda reply: reply.instead(200, FIRST, content_length=None))
    assert probe("gs://bucket", "a b/", env=unpacked) == {"big": FIRST}


@pytest.mark.parametrize("has_validator", [True, False])
def test_an_object_that_changes_midway_is_never_spliced(probe, server, has_validator):
    count = itertools.count()

    def change(reply):
        reply.serve(SECOND if next(count) else FIRST)
        if not has_validator:
            del reply.headers["ETag"]

    server.reset(change)
    assert probe(server.url, "a b/big") == {"file": SECOND}


@pytest.mark.parametrize("content", [FIRST, SECOND], ids=["same", "changed"])
def test_a_download_is_resumed_only_if_the_object_is_the_same(probe, server, content):
    server.reset(lambda reply: reply.asked[0] and reply.instead(403))
    assert "403" in probe(server.url, "a b/big", status=3)
    server.reset(lambda reply: reply.serve(content))
    assert probe(server.url, "a b/big") == {"file": content}
    assert (sum(len(reply.body) for reply in server.replies) < len(content)) == (content is FIRST)


@pytest.mark.parametrize(
    ("fault", "said"),
    [
        (lambda reply: reply.serve(b""), "empty"),
        (lambda reply: reply.serve(PORTAL), "HTML page"),
        (lambda reply: reply.instead(200, PORTAL), "HTML page"),
        (lambda reply: reply.serve(next(VERSIONS) + FIRST), "keeps changing"),
    ],
)
def test_what_a_failing_server_sends_is_not_kept(probe, server, fault, said):
    server.reset(fault)
    assert said in probe(server.url, "a b/big", status=3)
