"""What the tank's tests share: small models, keys, and a client with a cache of its own."""

import hashlib
import json
import os
import subprocess
from pathlib import Path

import numpy as np
from helpers import PROGRAM, camber, make_model, run_tool, save_model
from onnx import helper

import camber as package

MIB = 1 << 20
NO_CLANG = {"CAMBER_CLANG": "/nowhere/clang"}


def scaling_model(path, factor, ballast=0):
    """y = factor * x. `ballast` bytes of unused weights make the file large, and cost the compiler nothing."""
    port = (np.float32, [4])
    weights = {"w": np.float32([factor, factor, factor, -1])}
    if ballast:
        weights["ballast"] = np.random.default_rng(factor).integers(0, 256, ballast, np.uint8)
    return save_model(make_model([helper.make_node("Mul", ["x", "w"], ["y"])], {"x": port}, {"y": port}, weights), path)


def factor_of(artifact):
    return package.load(artifact).run({"x": np.ones(4, np.float32)})["y"][0]


def make_keys(folder, name="key"):
    private, public = folder / f"{name}.pem", folder / f"{name}.pub"
    run_tool("openssl", "genpkey", "-algorithm", "ed25519", "-out", private)
    run_tool("openssl", "pkey", "-in", private, "-pubout", "-out", public)
    return private, public


def as_a_user():
    """Words to put before a command, so that even root is bound by a file's mode."""
    return ["setpriv", "--bounding-set", "-dac_override"] if os.geteuid() == 0 else []


def readable_secrets(folder, secret):
    """The files that hold it, and that another user may read."""
    files = (path for path in folder.rglob("*") if path.is_file() and path.stat().st_mode & 0o077)
    return [path for path in files if secret.encode() in path.read_bytes()]


class Tank:
    """A folder to push to."""

    def __init__(self, folder):
        self.folder, self.root = folder, folder / "tree"
        self.index = self.root / "index.json"

    def push(self, name, factor, *flags, ballast=0, **options):
        model = scaling_model(self.folder / "model.onnx", factor, ballast)
        return camber("tank", "push", name, model, "--to", self.root, *flags, **options)

    def push_precompiled(self, name, factor, *flags, targets=("host",), ballast=0, env=None):
        """With an artifact for each target. The ballast goes into them too."""
        model = scaling_model(self.folder / "model.onnx", factor, ballast)
        for number, target in enumerate(targets):
            artifact = self.folder / f"{number}.camber"
            camber("compile", model, "-o", artifact, "--target", target, "--retargetable", env=env)
            flags += ("--artifact", artifact)
        return self.push(name, factor, *flags, ballast=ballast, env=env)

    def manifests(self):
        return json.loads(self.index.read_text())["entries"]

    def edit(self, change):
        """Apply `change` to the last manifest."""
        index = json.loads(self.index.read_text())
        change(index["entries"][-1])
        self.index.write_text(json.dumps(index))

    def swap_golden(self, file):
        """Give the last entry outputs that no push would take."""
        content = file.read_bytes()
        sha256 = hashlib.sha256(content).hexdigest()
        (self.root / "objects" / sha256).write_bytes(content)
        self.edit(lambda manifest: manifest["goldens"]["outputs"].update(size=len(content), sha256=sha256))


class Client:
    def __init__(self, cache):
        self.cache = cache

    def __call__(self, command, *words, **options):
        return camber("tank", command, *words, "--cache", self.cache, **options)

    def pull(self, name, source, *flags, **options):
        return Path(self("pull", name, "--from", source, *flags, **options).stdout.removesuffix("\n"))

    def refusal(self, name, source, *flags, status=3, **options):
        done = self("pull", name, "--from", source, *flags, status=status, **options)
        assert done.stdout == ""
        return done.stderr

    def start(self, name, source, *flags, env=None):
        words = [PROGRAM, "tank", "pull", name, "--from", source, "--cache", self.cache, *flags]
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        return subprocess.Popen([str(word) for word in words], text=True, env=os.environ | (env or {}), **pipes)

    def rows(self, *flags, **options):
        return json.loads(self("list", "--json", *flags, **options).stdout)

    def states(self, source, *flags):
        return {(row["name"], row["version"]): row["state"] for row in self.rows("--from", source, *flags)}

    def whole_factor(self, name, source):
        """Which model the cache gives without the network, once all its files have been checked."""
        self("verify")
        return factor_of(self.pull(name, source, "--offline"))
