"""Headless Chromium, driven through a pipe by its DevTools protocol. It listens on no port and resolves no name."""

import base64
import itertools
import json
import os
import shutil
import subprocess

import pytest

CHROMIUM = shutil.which("chromium")
needs_chromium = pytest.mark.skipif(CHROMIUM is None, reason="no chromium")

FLAGS = (
    "--headless",
    "--remote-debugging-pipe",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--disable-breakpad",
    "--no-first-run",
    "--no-proxy-server",
    "--host-resolver-rules=MAP * ~NOTFOUND",
    "--disable-gpu",
    "--hide-scrollbars",
    "--disable-dev-shm-usage",
    "--no-sandbox",  # it does not start as root or in a container otherwise, and it opens only the test's own page
)


class Browser:
    def __init__(self, home):
        # Chromium reads the protocol from descriptor 3, and writes it to 4.
        command = ["sh", "-c", 'exec "$@" 3<&0 4>&1 </dev/null >&2', "sh", CHROMIUM, *FLAGS, f"--user-data-dir={home}"]
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        no_bus = {f"DBUS_{bus}_BUS_ADDRESS": "disabled:" for bus in ("SESSION", "SYSTEM")}
        self.process = subprocess.Popen(command, env=os.environ | no_bus | {"HOME": str(home)}, **pipes)
        self.numbers, self.unread, self.events, self.session = itertools.count(), b"", [], {}

    def __enter__(self):
        target = self.call("Target.createTarget", url="about:blank")
        self.session = self.call("Target.attachToTarget", flatten=True, **target)
        for domain in ("Page", "Network", "Log"):
            self.call(f"{domain}.enable")
        return self

    def __exit__(self, *_):
        self.process.communicate()  # it ends with its pipe

    def receive(self):
        while b"\0" not in self.unread:
            block = self.process.stdout.read1(1 << 20)
            assert block, "chromium has ended"
            self.unread += block
        text, _, self.unread = self.unread.partition(b"\0")
        if "method" in (message := json.loads(text)):
            self.events.append(message)
        return message

    def call(self, method, **params):
        request = {"id": next(self.numbers), "method": method, "params": params} | self.session
        self.process.stdin.write(json.dumps(request).encode() + b"\0")
        self.process.stdin.flush()
        while (message := self.receive()).get("id") != request["id"]:
            pass
        assert "result" in message, message
        return message["result"]

    def seen(self, event):
        return [message["params"] for message in self.events if message["method"] == event]

    def open(self, page, width, scheme="light"):
        self.call("Emulation.setDeviceMetricsOverride", width=width, height=900, deviceScaleFactor=1, mobile=False)
        self.call("Emulation.setEmulatedMedia", features=[{"name": "prefers-color-scheme", "value": scheme}])
        self.call("Page.setLifecycleEventsEnabled", enabled=True)
        self.events.clear()
        loaded = ("load", self.call("Page.navigate", url=page.as_uri())["loaderId"])
        while loaded not in [(event["name"], event["loaderId"]) for event in self.seen("Page.lifecycleEvent")]:
            self.receive()

    def evaluate(self, expression):
        reply = self.call("Runtime.evaluate", expression=expression, returnByValue=True)
        assert "exceptionDetails" not in reply, reply
        return reply["result"].get("value")

    def screenshot(self, element):
        """A PNG file's bytes, of what a CSS selector finds first."""
        box = self.evaluate(f"document.querySelector({element!r}).getBoundingClientRect().toJSON()")
        clip = {key: box[key] for key in ("x", "y", "width", "height")} | {"scale": 1}
        return base64.b64decode(self.call("Page.captureScreenshot", clip=clip, captureBeyondViewport=True)["data"])
