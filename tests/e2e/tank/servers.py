"""The servers that the tank's tests fetch from. Each listens on loopback, and only inside its `with` block."""

import contextlib
import hashlib
import re
import ssl
import sys
import threading
import urllib.parse
import urllib.request
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from loopback import LOOPBACK, free_port, running

PORTAL = b"<!DOCTYPE html><html><body>Please log in to use this network</body></html>"


@contextlib.contextmanager
def storage_emulator(bucket, root, prefix=""):
    """gcp-storage-emulator, with the files under `root` in one bucket. Gives the value for STORAGE_EMULATOR_HOST."""
    port = free_port()
    flags = ["--host", LOOPBACK, "--port", port, "--in-memory", "--quiet", "--default-bucket", bucket]
    with running([sys.executable, "-m", "gcp_storage_emulator", "start", *flags], port):
        url = f"http://{LOOPBACK}:{port}"
        direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        for path in filter(Path.is_file, root.rglob("*")):
            query = urllib.parse.urlencode({"uploadType": "media", "name": f"{prefix}{path.relative_to(root)}"})
            headers = {"Content-Type": "application/octet-stream"}
            request = urllib.request.Request(
                f"{url}/upload/storage/v1/b/{bucket}/o?{query}", path.read_bytes(), headers
            )
            direct.open(request).close()
        yield url


@dataclass
class Reply:
    """What is about to be sent. A fault is a function that changes it."""

    path: str
    query: dict
    asked: tuple | None  # the range's first and last byte
    content: bytes | None  # the whole file
    request_headers: dict
    status: int = 200
    headers: dict = field(default_factory=dict)
    body: bytes = b""
    cut_after: int | None = None
    stalls: bool = False  # at the cut, instead of closing; before the headers if there is no cut

    def serve(self, content, *, ranges=True):
        self.status, self.body = (404, b"") if content is None else (200, content)
        self.headers = {"ETag": f'"{hashlib.sha1(self.body[:4096]).hexdigest()}"'}
        if content is not None and ranges and self.asked:
            first, last = self.asked[0], min(self.asked[1], len(content) - 1)
            self.status, self.body = 206 if first <= last else 416, memoryview(content)[first : last + 1]
            self.headers["Content-Range"] = f"bytes {first}-{last}/{len(content)}"

    def instead(self, status, body=b"", **headers):
        self.status, self.body = status, body
        self.headers = {name.replace("_", "-").title(): value for name, value in headers.items()}


class FaultyHandler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self):
        self.server.connections += 1
        with contextlib.suppress(ConnectionError, ssl.SSLError):
            super().handle()

    def do_GET(self):
        url = urllib.parse.urlsplit(self.path)
        asked = re.fullmatch(r"bytes=(\d+)-(\d+)", self.headers.get("Range", ""))
        file = self.server.file_for(url.path)
        content = file.read_bytes() if file.is_file() else None
        query = dict(urllib.parse.parse_qsl(url.query))
        span = asked and tuple(map(int, asked.groups()))
        reply = Reply(self.path.partition("?")[0], query, span, content, dict(self.headers))
        reply.serve(content)
        with self.server.lock:
            self.server.fault(reply)
            self.server.replies.append(reply)
        if not reply.stalls or reply.cut_after is not None:
            self.send_response_only(reply.status)
            for name, value in ({"Content-Length": len(reply.body)} | reply.headers).items():
                if value is not None:
                    self.send_header(name, value)
            self.end_headers()
            self.wfile.write(reply.body[: reply.cut_after])
        if reply.stalls:
            self.server.stalling.set()
            self.rfile.read()  # until the client gives up
        self.close_connection = reply.stalls or reply.cut_after is not None or None in reply.headers.values()

    def log_message(self, *_):
        pass


class FaultyServer(ThreadingHTTPServer):
    """Serves `root` with ranges, as a web server, a proxy or any bucket, after `fault` has changed each Reply."""

    def __init__(self, root, tls=None):
        """`tls` is a certificate and its key."""
        super().__init__((LOOPBACK, 0), FaultyHandler)
        if tls:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(*tls)
            self.socket = context.wrap_socket(self.socket, server_side=True)
        self.root, self.url = root, f"{'https' if tls else 'http'}://{LOOPBACK}:{self.server_port}"
        self.lock, self.stalling = threading.Lock(), threading.Event()
        self.reset()

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.01,)).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def reset(self, fault=lambda reply: None):
        self.fault, self.replies, self.connections = fault, [], 0
        self.stalling.clear()

    def file_for(self, path):
        return self.root / urllib.parse.unquote(re.sub("^/(download/storage/v1/b/[^/]+/o/)?", "", path))
