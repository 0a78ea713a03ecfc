"""The program's commands and flags, from its help, and the keys of what it prints for the released fixtures."""

import json
import re
import shutil
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from interface.facts import requires

USERS_KEYS = {"files", "meta", "metadata", "output_slices", "settings"}  # objects whose keys are data
JSON_TYPES = {dict: "object", list: "list", str: "text", bool: "bool", int: "number", float: "number"}


def printed(program: Path, *arguments: object) -> str:
    done = subprocess.run([program, *map(str, arguments)], capture_output=True, text=True, check=False)
    if done.returncode != 0:
        raise RuntimeError(f"camber {' '.join(map(str, arguments))} failed: {done.stderr}")
    return done.stdout


def help_entries(text: str, section: str) -> list[list[str]]:
    """The words in the first column. From version 2.5, CLI11 has capital headings and a column for long flags."""
    body = re.search(rf"^{section}:\n(.*?)(?=^\S|\Z)", text, re.MULTILINE | re.DOTALL | re.IGNORECASE)
    lines = re.findall(r"^ {1,12}(\S.*)", body[1] if body else "", re.MULTILINE)
    return [re.split(r"  | (?=[A-Z][a-z]|A [a-z])", re.sub(r"^(-\w), +", r"\1,", line))[0].split() for line in lines]


def command_facts(program: Path, *command: str) -> Iterator[str]:
    subject, text = " ".join(("command camber", *command)), printed(program, *command, "--help")
    positionals = help_entries(text, "positionals")
    needed = [f"argument {place}" for place, words in enumerate(positionals) if "REQUIRED" in words]
    yield from (f"{subject} takes argument {place}" for place in range(len(positionals)))
    for names, *rest in help_entries(text, "options"):
        takes_value = any(word != "REQUIRED" for word in rest)
        yield from (f"{subject} {flag}{' VALUE' if takes_value else ''}" for flag in names.split(","))
        needed += names.split(",")[-1:] if "REQUIRED" in rest else []
    yield requires(subject, needed)
    for name, *_ in help_entries(text, "subcommands"):
        yield from command_facts(program, *command, name)


def key_facts(subject: str, value: Any, path: str = "") -> Iterator[str]:
    if isinstance(value, list):
        for item in value:
            yield from key_facts(subject, item, f"{path}[]")
    elif isinstance(value, dict):
        for key, member in value.items():
            yield f"json {subject}: {path}.{key}" + ("" if member is None else f" is {JSON_TYPES[type(member)]}")
            if key not in USERS_KEYS:
                yield from key_facts(subject, member, f"{path}.{key}")


def json_facts(program: Path, fixtures: Path) -> Iterator[str]:
    released, tank = fixtures / "release-0.1", fixtures / "tank1"
    [entry] = json.loads((tank / "tree" / "index.json").read_text())["entries"]
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        onnx = shutil.copy(tank / "tree" / "objects" / entry["models"][0]["sha256"], folder / "model.onnx")
        cache, source = ("--cache", folder), ("--from", tank / "tree", "--trust", tank / "key.pub")
        commands: dict[str, tuple[object, ...]] = {
            "inspect ONNX": ("inspect", onnx),
            "inspect ARTIFACT": ("inspect", released / "general.camber"),
            "bench": ("bench", released / "general.camber", "--runs=1", "--profile"),
            "devices": ("devices",),
            "diff": ("diff", released / "driving.out.npz", released / "driving.out.npz"),
            "tank pull": ("tank", "pull", entry["name"], *source, *cache),
            "tank list": ("tank", "list", *source, *cache),
            "tank verify": ("tank", "verify", *cache),
            "tank rollback": ("tank", "rollback", "twice", "--cache", folder / "updated"),
        }
        for version in ("1", "2"):
            printed(program, "tank", "push", "twice", onnx, "--version", version, "--to", folder / "own")
            printed(
                program, "tank", "pull", "twice", "--from", folder / "own", "--update", "--cache", folder / "updated"
            )
        for subject, arguments in commands.items():
            yield from key_facts(subject, json.loads(printed(program, *arguments, "--json")))

        video, results = folder / "black.y4m", folder / "results.jsonl"
        video.write_bytes(b"YUV4MPEG2 W2 H2 F20:1\nFRAME\n" + bytes(6))
        for model in ("driving", "monitor"):
            printed(program, "replay", released / f"{model}.camber", video, "--focal=1", "--device=cpu", "-o", results)
            yield from key_facts(f"replay {model}", json.loads(results.read_text()))
