"""`camber tank pull` over real servers and a faulty one. After each fault the cache has the old entry or the new."""

import gzip
import itertools
import os
import random
import resource
import shutil
import subprocess
import time

import pytest
from helpers import PROGRAM, run_tool
from loopback import LOOPBACK, nginx
from servers import PORTAL, FaultyServer, storage_emulator
from tanks import MIB, NO_CLANG, Client, Tank, factor_of

BALLAST = 17 * MIB  # three ranges
OLD, NEW = 2, 3


@pytest.fixture(scope="module")
def updated(tmp_path_factory):
    """A server whose entry "m" has a large new version, and a cache that has the small old one."""
    tank = Tank(tmp_path_factory.mktemp("updated"))
    tank.push("m", OLD)
    with FaultyServer(tank.root) as server:
        Client(tank.folder / "cache").pull("m", server.url)
        tank.push("m", NEW, ballast=BALLAST)
        yield tank, server


class Update:
    def __init__(self, updated, folder):
        tank, self.server = updated
        self.url, self.model = self.server.url, tank.manifests()[-1]["models"][0]
        self.client = Client(shutil.copytree(tank.folder / "cache", folder, symlinks=True))
        self.server.reset()

    def harm_model(self, fault, times=None, *, after=0):
        """Apply `fault` to replies for the new model that start at `after` or later, only so many times."""
        count = itertools.count()

        def harm(reply):
            is_target = reply.path.endswith(self.model["sha256"]) and (reply.asked or [0])[0] >= after
            if is_target and (times is None or next(count) < times):
                fault(reply)

        self.server.reset(harm)

    def model_bytes_sent(self):
        replies = [reply for reply in self.server.replies if reply.path.endswith(self.model["sha256"])]
        return sum(len(reply.body[: reply.cut_after]) for reply in replies)

    def succeeds(self, *flags):
        assert factor_of(self.client.pull("m", self.url, "--update", *flags)) == NEW
        assert self.client.whole_factor("m", self.url) == NEW

    def fails(self, *flags, **options):
        said = self.client.refusal("m", self.url, "--update", "--retries", "1", *flags, **options)
        assert self.client.whole_factor("m", self.url) == OLD
        return said


@pytest.fixture
def update(updated, tmp_path):
    yield Update(updated, tmp_path / "cache")
    shutil.rmtree(tmp_path / "cache")


def cut(after, *, stalls=False):
    return lambda reply: vars(reply).update(
        cut_after=after if after is None or after < len(reply.body) else None, stalls=stalls
    )


def status(code, **headers):
    return lambda reply: reply.instead(code, b"an error page", **headers)


def ignore_ranges(reply):
    reply.serve(reply.content, ranges=False)


def alter(reply):
    reply.serve(reply.content[:-1000] + bytes(1000))


def both(*faults):
    return lambda reply: [fault(reply) for fault in faults]


def without_length(reply):
    reply.headers["Content-Length"] = None


def misplace(reply):
    if reply.asked:
        reply.asked = (0, 999)
        reply.serve(reply.content)


def test_nginx_serves_ranges(updated, client, tmp_path):
    with nginx(updated[0].root, tmp_path) as url:
        assert factor_of(client.pull("m", url)) == NEW
    sizes = [int(line.split()[1]) for line in (tmp_path / "access.log").read_text().splitlines() if line[:3] == "206"]
    assert sizes.count(8 * MIB) == 2
    assert factor_of(client.pull("m", url + "/")) == NEW


def test_tls_is_checked(tank, client, tls, tmp_path):
    tank.push("m", OLD)
    certificate, key = tls
    trusting = {"CURL_CA_BUNDLE": str(certificate)}
    with nginx(tank.root, tmp_path, certificate, key) as url:
        assert "certificate" in client.refusal("m", url)
        assert "certificate" in client.refusal("m", url.replace(LOOPBACK, "localhost"), env=trusting)
        assert factor_of(client.pull("m", url, env=trusting)) == OLD


def test_the_storage_emulator(updated, client):
    with storage_emulator("models", updated[0].root, "my tank/+é/") as host:
        env = {"STORAGE_EMULATOR_HOST": host}
        assert factor_of(client.pull("m", "gs://models/my tank/+é", env=env)) == NEW
        env = {"STORAGE_EMULATOR_HOST": host.removeprefix("http://")}
        assert [row["state"] for row in client.rows("--from", "gs://models/my tank/+é/", env=env)] == [
            "absent",
            "ready",
        ]
        assert "was not found" in client.refusal("m", "gs://models/elsewhere", env=env)


def test_a_bucket_download_keeps_to_one_generation(update):
    update.harm_model(lambda reply: reply.headers.update({"x-goog-generation": "77"}))
    update.client.pull("m", "gs://bucket", env={"STORAGE_EMULATOR_HOST": update.url})
    replies = [reply for reply in update.server.replies if reply.path.endswith("objects%2F" + update.model["sha256"])]
    assert [reply.query.get("generation") for reply in replies] == [None, "77", "77"]


def test_proxies_are_honoured(tank, client, server):
    tank.push("m", OLD)
    with FaultyServer(tank.root) as proxy:
        client.pull("m", server.url, env={"http_proxy": proxy.url})
        assert (server.connections, proxy.replies[0].path) == (0, f"{server.url}/index.json")
        proxy.reset()
        client.pull("m", server.url, "--update", env={"http_proxy": proxy.url, "no_proxy": LOOPBACK})
        assert (server.connections, proxy.connections) == (1, 0)


def test_a_password_is_sent_but_never_kept(tank, client, server):
    tank.push("m", OLD)
    source = server.url.replace("//", "//user:secret@")
    said = client("pull", "m", "--from", source, "--json").stdout + client.refusal("m", source + "/absent")
    assert "secret" not in said
    assert not any(b"secret" in path.read_bytes() for path in client.cache.rglob("*") if path.is_file())


def test_a_hit_makes_no_connection_and_needs_no_libcurl(update):
    update.server.reset(cut(None, stalls=True))
    done = update.client("pull", "m", "--from", update.url, env={"LD_DEBUG": "files"})
    assert (factor_of(done.stdout.strip()), update.server.connections) == (OLD, 0)
    assert "libcurl" not in done.stderr


def test_an_update_that_finds_nothing_new_fetches_only_the_index(update):
    update.succeeds()
    update.server.reset()
    update.client.pull("m", update.url, "--update", env=NO_CLANG)
    assert [reply.path for reply in update.server.replies] == ["/index.json"]
    update.client.pull("m", update.url, "--force")
    assert update.model_bytes_sent() == update.model["size"]


@pytest.mark.parametrize(
    "fault",
    [status(503), status(404), cut(None, stalls=True), cut(10), lambda reply: reply.instead(200, PORTAL)],
    ids=["503", "404", "stall", "cut", "portal"],
)
def test_with_the_network_down_the_cache_is_used(update, fault):
    update.server.reset(fault)
    flags = ["--from", update.url, "--timeout", "0.2", "--retries", "0"]
    done = update.client("pull", "m", "--update", *flags)
    assert (factor_of(done.stdout.strip()), "using the cached 'm'" in done.stderr) == (OLD, True)
    done = update.client("list", *flags)
    assert ("ready" in done.stdout, "may be out of date" in done.stderr) == (True, True)
    update.client("pull", "m", "--force", *flags, status=3)


@pytest.mark.parametrize(
    ("code", "headers", "wait"),
    [
        (429, {"retry_after": "40"}, 40),
        (503, {"retry_after": "Wed, 21 Oct 2015 07:28:41 GMT", "date": "Wed, 21 Oct 2015 07:28:00 GMT"}, 41),
        (429, {"ratelimit": '"pages";r=7;t=200, "resolvers";r=0;t=142'}, 142),
        (429, {"ratelimit": "limit=100, remaining=0, reset=43"}, 43),
        (429, {"ratelimit_reset": "44"}, 44),
        (403, {"retry_after": "45"}, 45),
    ],
)
def test_a_server_says_how_long_to_wait(server, client, code, headers, wait):
    server.reset(status(code, **headers))
    with client.start("m", server.url) as pull:
        said = pull.stderr.readline()
        pull.terminate()
    assert f"trying again in {wait}.0 s" in said


def test_a_wait_is_not_sat_out_if_it_is_too_long_or_the_cache_will_do(update):
    update.server.reset(status(429, retry_after="Fri, 31 Dec 2100 23:59:59 GMT"))
    assert "asks for a wait" in update.client.refusal("m", update.url, "--force")
    update.server.reset(status(429, retry_after="200"))
    assert (factor_of(update.client.pull("m", update.url, "--update")), len(update.server.replies)) == (OLD, 1)


@pytest.mark.parametrize(("encoding", "pack"), [("gzip", gzip.compress), ("aws-chunked", bytes)])
def test_an_encoded_index(tank, client, server, encoding, pack):
    tank.push("m", OLD)
    server.reset(
        lambda reply: reply.path == "/index.json" and reply.instead(200, pack(reply.content), content_encoding=encoding)
    )
    assert factor_of(client.pull("m", server.url)) == OLD


def test_an_index_that_unpacks_to_too_much(client, server):
    bomb = gzip.compress(bytes(40 * MIB), 1)
    server.reset(lambda reply: reply.instead(200, bomb, content_encoding="gzip"))
    assert "too large" in client.refusal("m", server.url)


def test_a_server_that_is_gone_is_tried_only_twice(tank, client):
    tank.push("m", OLD)
    with FaultyServer(tank.root) as server:
        client.pull("m", server.url)
    said = client("pull", "m", "--from", server.url, "--update").stderr
    assert (said.count("trying again"), "using the cached" in said) == (1, True)


@pytest.mark.parametrize(
    ("fault", "times"),
    [
        pytest.param(cut(MIB + 12345), None, id="every body cut"),
        pytest.param(cut(0), 2, id="cut before any byte"),
        pytest.param(both(without_length, cut(3 * MIB)), 2, id="cut unannounced"),
        pytest.param(status(503), 2, id="503"),
        pytest.param(status(522), 1, id="522"),
        pytest.param(status(429, retry_after="1"), 1, id="429"),
        pytest.param(ignore_ranges, None, id="ranges ignored"),
        pytest.param(both(ignore_ranges, without_length), None, id="ranges ignored, no length"),
    ],
)
def test_a_fault_is_outlasted_and_nothing_is_fetched_twice(update, fault, times):
    update.harm_model(fault, times)
    update.succeeds()
    assert update.model_bytes_sent() < update.model["size"] + 100


@pytest.mark.parametrize(
    ("fault", "times", "after"),
    [
        pytest.param(ignore_ranges, None, 1, id="ranges ignored midway"),
        pytest.param(both(ignore_ranges, cut(MIB)), 1, 0, id="ranges ignored, then cut"),
        pytest.param(misplace, None, 1, id="wrong ranges"),
        pytest.param(alter, 2, 1, id="changed midway"),
    ],
)
def test_a_fault_is_outlasted_by_starting_again(update, fault, times, after):
    update.harm_model(fault, times, after=after)
    update.succeeds()


@pytest.mark.parametrize(
    ("fault", "said"),
    [
        pytest.param(status(503), "status 503 (tried 2 times)", id="503"),
        pytest.param(status(404), "status 404", id="404"),
        pytest.param(status(403), "status 403", id="403"),
        pytest.param(both(ignore_ranges, cut(MIB)), "tried 2 times", id="never whole"),
        pytest.param(alter, "SHA-256", id="changed"),
        pytest.param(lambda reply: reply.serve(reply.content + b"more"), "were expected", id="longer"),
        pytest.param(lambda reply: reply.instead(200), "has 0 bytes", id="empty"),
        pytest.param(lambda reply: reply.instead(200, PORTAL), "HTML page", id="portal"),
        pytest.param(
            lambda reply: reply.instead(200, reply.content * 2, content_length=None), "more bytes", id="endless"
        ),
    ],
)
def test_a_lasting_fault_leaves_the_old_version(update, fault, said):
    update.harm_model(fault)
    assert said in update.fails()
    assert update.client.states(update.url) == {("m", "1"): "outdated", ("m", "2"): "outdated"}
    update.server.reset()
    update.succeeds()


@pytest.mark.parametrize("after", [None, 70_000])
def test_a_stall_is_outlasted(update, after):
    update.harm_model(cut(after, stalls=True), 1)
    update.succeeds("--timeout", "1")


def test_a_lasting_stall_leaves_the_old_version(update):
    update.harm_model(cut(0, stalls=True))
    assert "silent for 0.5 s" in update.fails("--timeout", "0.5")


@pytest.mark.parametrize("fault", [status(503), lambda reply: reply.instead(200, PORTAL)], ids=["503", "portal"])
def test_a_later_pull_fetches_only_what_is_missing(update, fault):
    update.harm_model(fault, after=16 * MIB)
    update.fails("--connections", "1")
    update.server.reset()
    update.succeeds()
    assert update.model_bytes_sent() == update.model["size"] - 16 * MIB


@pytest.mark.parametrize("limit", [0, 100, 9 * MIB])
def test_a_limit_on_file_sizes(update, limit):
    said = update.fails(preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (limit, limit)))
    assert "File too large" in said
    update.succeeds()


@pytest.mark.parametrize("room", [64 << 10, 9 * MIB])
def test_a_full_disk(update, tmp_path, room):
    """The cache is moved to a small file system, which only the pull's own namespace sees."""
    private = ["unshare", "--map-root-user", "--mount"]
    disk, cache = tmp_path / "disk", update.client.cache
    disk.mkdir()
    if subprocess.run([*private, "mount", "-t", "tmpfs", "none", disk], capture_output=True, check=False).returncode:
        pytest.skip("this machine gives a test no file system of its own")
    script = f"""mount -t tmpfs -o size={room} none "$1" && cp -a "$2"/. "$1" || exit
        "$0" tank pull m --from {update.url} --update --cache "$1"; status=$?
        rm -r "$2" && cp -a "$1" "$2" && exit $status"""
    assert "o space" in run_tool(*private, "sh", "-c", script, PROGRAM, disk, cache, status=3).stderr
    assert update.client.whole_factor("m", update.url) == OLD
    update.succeeds()


def test_eight_pulls_at_once_download_once(update):
    pulls = [update.client.start("m", update.url, "--update") for _ in range(8)]
    paths = {pull.communicate()[0] for pull in pulls}
    assert ([pull.returncode for pull in pulls], len(paths)) == ([0] * 8, 1)
    assert update.model_bytes_sent() == update.model["size"]
    assert update.client.whole_factor("m", update.url) == NEW


def test_a_hit_does_not_wait_for_a_download(update):
    update.harm_model(cut(MIB, stalls=True))
    with update.client.start("m", update.url, "--update", "--timeout", "600") as pull:
        update.server.stalling.wait()
        try:
            for flags in ([], ["--offline", "--version", "1"]):
                assert factor_of(update.client.pull("m", update.url, *flags, timeout=300)) == OLD
        finally:
            pull.terminate()


def test_gc_waits_for_a_pull(update):
    update.client("pin", "m")
    update.harm_model(cut(MIB, stalls=True), 1)
    with update.client.start("m", update.url, "--update", "--timeout", "1") as pull:
        update.server.stalling.wait()
        update.client("gc")
    assert (pull.returncode, update.client.whole_factor("m", update.url)) == (0, NEW)


@pytest.mark.parametrize("seeds", [range(10), pytest.param(range(10, 100), marks=pytest.mark.slow)], ids=["10", "90"])
def test_kills_at_seeded_moments(updated, tmp_path, seeds):
    """Each moment is a seeded share of the time that a whole update takes. Two kills in a row share a cache."""
    scratch = {"TMPDIR": str(tmp_path)}
    update, started = Update(updated, tmp_path / "whole"), time.monotonic()
    update.client.pull("m", update.url, "--update")
    duration = time.monotonic() - started
    for seed in seeds:
        if seed % 2 == 0:
            shutil.rmtree(update.client.cache)
            update = Update(updated, tmp_path / str(seed))
        with update.client.start("m", update.url, "--update", env=scratch) as pull:
            time.sleep(random.Random(seed).uniform(0, duration))
            pull.kill()
        assert update.client.whole_factor("m", update.url) in (OLD, NEW), seed
        if seed % 2 == 1:
            update.succeeds()


def test_a_kill_before_each_change_to_a_folder(tank, client, keys, killer, tmp_path):
    tank.push_precompiled("m", OLD, "--sign", keys[0])
    client.pull("m", tank.root, "--trust", keys[1])
    tank.push_precompiled("m", NEW, "--sign", keys[0])
    words = ["pull", "m", "--from", tank.root, "--update", "--trust", keys[1]]
    seen = set()
    for moment in itertools.count(1):
        victim = Client(shutil.copytree(client.cache, tmp_path / str(moment), symlinks=True))
        env = os.environ | {"LD_PRELOAD": str(killer), "DIE_AT": str(moment)}
        done = subprocess.run(
            [PROGRAM, "tank", *words, "--cache", victim.cache], env=env, capture_output=True, check=False
        )
        assert done.returncode in (0, 137)
        seen.add(victim.whole_factor("m", tank.root))
        if done.returncode == 0:
            break
    assert (seen, moment > 5) == ({OLD, NEW}, True)
