"""Where redirects and a catalogue's links may lead, and who gets the password.

A public server is played by a proxy on loopback, which answers for a name that exists nowhere.
"""

import base64
import hashlib
import json
from pathlib import Path

import pytest
from helpers import run_tool
from loopback import LOOPBACK
from servers import FaultyServer
from tanks import MIB, factor_of

PUBLIC, PUBLIC_MIRROR = "http://tank.invalid", "http://mirror.invalid"
SUNNYPILOT = ("--layout", "sunnypilot")


@pytest.fixture
def other(tank):
    with FaultyServer(tank.root) as started:
        yield started


def moved_to(base):
    """Redirects whatever is asked for under /moved."""
    return lambda reply: "/moved" in reply.path and reply.instead(302, location=base + reply.path.split("/moved")[1])


def passwords_seen(server):
    return {reply.request_headers.get("Authorization") for reply in server.replies}


def write_catalogue(root, base):
    root.mkdir(exist_ok=True)
    (root / "m.pkl").write_bytes(b"pickle")
    link = {"url": f"{base}/m.pkl", "sha256": hashlib.sha256(b"pickle").hexdigest()}
    bundle = {"index": 0, "short_name": "A", "display_name": "A", "generation": "12", "minimum_selector_version": "1"}
    bundle["models"] = [{"type": "supercombo", "artifact": {"file_name": "m.pkl", "download_uri": link}}]
    (root / "catalogue.json").write_text(json.dumps({"bundles": [bundle]}))
    return root / "catalogue.json"


def test_a_redirect_to_another_server_is_followed_with_its_ranges(tank, client, server, other):
    tank.push("m", 2, ballast=9 * MIB)
    server.reset(moved_to(other.url))
    assert factor_of(client.pull("m", f"{server.url}/moved")) == 2
    assert any(reply.asked and reply.asked[0] == 8 * MIB for reply in other.replies)


def test_a_redirect_leads_to_no_local_file_and_ends(tank, client, server):
    tank.push("m", 2)
    for base, said in ((f"file://{tank.root}", "not an http or https URL"), ("/moved", "redirects without end")):
        server.reset(moved_to(base))
        assert said in client.refusal("m", f"{server.url}/moved")


def test_a_password_goes_only_to_its_own_origin(tank, client, server, other):
    tank.push("m", 2)
    password = "Basic " + base64.b64encode(b"user:se:cr@t").decode()
    source = server.url.replace("//", "//user:se%3Acr%40t@")
    for base in ("", server.url, other.url, other.url.removeprefix("http:")):
        server.reset(moved_to(base))
        client.pull("m", f"{source}/moved", "--force")
        assert passwords_seen(server) == {password}
    assert passwords_seen(other) == {None}

    server.reset()
    for holder in (server, other):
        write_catalogue(tank.root, holder.url)
        client.pull("A", f"{source}/catalogue.json", *SUNNYPILOT, "--force")
        assert holder.replies[-1].path == "/m.pkl"
    assert (passwords_seen(server), passwords_seen(other)) == ({password}, {None})


def test_https_never_leads_to_http(tank, client, server, other, tls):
    tank.push("m", 2)
    env = {"CURL_CA_BUNDLE": str(tls[0])}
    with FaultyServer(tank.root, tls) as secure:
        server.reset(moved_to(secure.url))
        assert factor_of(client.pull("m", f"{server.url}/moved", env=env)) == 2
        write_catalogue(tank.root, other.url)
        for source in (secure.url, f"{server.url}/moved"):
            assert "not encrypted" in client.refusal("A", f"{source}/catalogue.json", *SUNNYPILOT, env=env)
        secure.reset(moved_to(other.url))
        assert "not encrypted" in client.refusal("m", f"{secure.url}/moved", "--allow-host", LOOPBACK, env=env)
    assert other.connections == 0


@pytest.mark.parametrize("host", [LOOPBACK, "localhost", "0x7f.1"])
def test_a_public_server_leads_to_no_private_one(tank, client, server, other, host):
    tank.push("m", 2)
    env = {"http_proxy": server.url, "no_proxy": f"{LOOPBACK},localhost"}
    private = f"http://{host}:{other.server_port}"
    server.reset(moved_to(private))
    write_catalogue(tank.root, private)
    assert "private address" in client.refusal("m", f"{PUBLIC}/moved", env=env)
    assert "private address" in client.refusal("A", f"{PUBLIC}/catalogue.json", *SUNNYPILOT, env=env)
    # A catalogue on this machine may link anywhere, but the server that it links to may not.
    catalogue = write_catalogue(tank.root, f"{PUBLIC}/moved")
    assert "private address" in client.refusal("A", catalogue, *SUNNYPILOT, env=env)
    assert other.connections == 0
    assert all(reply.path.startswith(PUBLIC) for reply in server.replies)


def test_a_name_is_judged_by_the_address_that_it_resolves_to(tank, client, server, other, tmp_path):
    tank.push("m", 2)
    resolver = tmp_path / "resolver.so"
    run_tool(
        "gcc", "-D_GNU_SOURCE", "-shared", "-fPIC", "-o", resolver, Path(__file__).with_name("loopback_resolver.c")
    )
    env = {"http_proxy": server.url, "no_proxy": "inner.invalid", "LD_PRELOAD": str(resolver)}
    inner = f"http://inner.invalid:{other.server_port}"
    server.reset(moved_to(inner))
    assert "private address" in client.refusal("m", f"{PUBLIC}/moved", env=env)
    assert other.connections == 0

    # A source of that name is private itself, so it may lead to another, but not by way of a public one.
    other.reset(moved_to(other.url))
    assert factor_of(client.pull("m", f"{inner}/moved", env=env | {"no_proxy": "*"})) == 2
    other.reset(moved_to(f"{PUBLIC}/moved"))
    assert "private address" in client.refusal("m", f"{inner}/moved", "--force", env=env)
    assert [reply.path for reply in other.replies] == ["/moved/index.json"]


def test_a_public_server_leads_to_another_and_to_a_private_one_that_is_named(tank, client, server, other):
    tank.push("m", 2)
    env = {"http_proxy": server.url, "no_proxy": LOOPBACK}
    server.reset(moved_to(PUBLIC_MIRROR))
    assert factor_of(client.pull("m", f"{PUBLIC}/moved", env=env)) == 2
    write_catalogue(tank.root, PUBLIC_MIRROR)
    assert (client.pull("A", f"{PUBLIC}/catalogue.json", *SUNNYPILOT, env=env) / "m.pkl").read_bytes() == b"pickle"
    server.reset(moved_to(other.url))
    client.pull("m", f"{PUBLIC}/moved", "--force", "--allow-host", f"{LOOPBACK}:{other.server_port}", env=env)
    assert other.connections > 0
