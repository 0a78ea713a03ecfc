"""Servers for tests and benchmarks. Each listens on loopback alone, and only inside its `with` block."""

import contextlib
import shutil
import socket
import subprocess
import sys
import time
from collections.abc import Iterator, Sequence
from pathlib import Path

LOOPBACK = "127.0.0.1"


def free_port() -> int:
    with socket.create_server((LOOPBACK, 0)) as probe:
        return int(probe.getsockname()[1])


@contextlib.contextmanager
def running(command: Sequence[object], port: int) -> Iterator[None]:
    with subprocess.Popen([str(word) for word in command], stdin=subprocess.DEVNULL) as process:
        try:
            while True:
                assert process.poll() is None, f"{command} ended with {process.returncode}"
                with contextlib.suppress(ConnectionRefusedError), socket.create_connection((LOOPBACK, port)):
                    break
                time.sleep(0.02)
            yield
        finally:
            process.terminate()


@contextlib.contextmanager
def nginx(root: Path, scratch: Path, certificate: Path | None = None, key: Path | None = None) -> Iterator[str]:
    """Serve the folder `root`, and give its URL. scratch/access.log gets each reply's status, size and path."""
    program = shutil.which("nginx", path=f"{Path(sys.executable).parent}:/usr/sbin:/usr/bin")
    assert program, "there is no nginx; run `make setup`"
    port = free_port()
    tls = f"ssl; ssl_certificate {certificate}; ssl_certificate_key {key}" if certificate else ""
    folders = " ".join(f"{kind}_temp_path {scratch};" for kind in ("client_body", "fastcgi", "proxy", "scgi", "uwsgi"))
    (scratch / "nginx.conf").write_text(f"""
        daemon off; master_process off; pid {scratch}/nginx.pid; events {{}}
        http {{
          log_format short '$status $body_bytes_sent $uri'; access_log {scratch}/access.log short;
          sendfile on; {folders}
          server {{ listen {LOOPBACK}:{port} {tls}; root {root}; }}
        }}""")
    with running([program, "-p", scratch, "-c", scratch / "nginx.conf", "-e", scratch / "error.log"], port):
        yield f"{'https' if certificate else 'http'}://{LOOPBACK}:{port}"
