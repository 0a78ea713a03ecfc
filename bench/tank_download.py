#!/usr/bin/env python3
"""A whole `camber tank pull` of a 1 GB artifact from nginx on loopback, against curl piped to `openssl sha256`.

The pull also writes the file, syncs it and checks the goldens, so a plain copy to the same disk is timed too. It needs
tools/ on PYTHONPATH, and four times the size in free space.
"""

import argparse
import json
import os
import resource
import shlex
import shutil
import statistics
import subprocess
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

import measured
import numpy as np
import onnx
from common import PROGRAM
from loopback import nginx
from onnx import helper, numpy_helper


class Cost(NamedTuple):
    seconds: float
    processor_seconds: float


def run(*words: object) -> None:
    subprocess.run([str(word) for word in words], check=True, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE)


def publish(folder: Path, size: int) -> str:
    """A tiny model whose artifact embeds `size` bytes of unused weights, so that the download is all that costs."""
    rng = np.random.default_rng(0)
    with (folder / "ballast").open("wb") as ballast:
        ballast.writelines(rng.bytes(min(1 << 24, size - start)) for start in range(0, size, 1 << 24))
    unused = numpy_helper.from_array(np.zeros(0, np.uint8), "unused")
    unused.ClearField("raw_data")
    unused.dims[0], unused.data_location = size, onnx.TensorProto.EXTERNAL
    unused.external_data.add(key="location", value="ballast")
    x, y = (helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, [4]) for name in "xy")
    graph = helper.make_graph([helper.make_node("Neg", ["x"], ["y"])], "tiny", [x], [y], [unused])
    model, artifact, key = folder / "m.onnx", folder / "m.camber", folder / "key.pem"
    model.write_bytes(helper.make_model(graph, opset_imports=[helper.make_opsetid("", 20)]).SerializeToString())
    run("openssl", "genpkey", "-algorithm", "ed25519", "-out", key)
    run("openssl", "pkey", "-in", key, "-pubout", "-out", folder / "key.pub")
    run(PROGRAM, "compile", model, "-o", artifact, "--retargetable")
    run(PROGRAM, "tank", "push", "m", model, "--to", folder / "tree", "--artifact", artifact, "--sign", key)
    artifact.unlink()
    (folder / "ballast").unlink()
    [manifest] = json.loads((folder / "tree" / "index.json").read_text())["entries"]
    return f"objects/{manifest['artifacts'][0]['sha256']}"


def cost_of(command: str) -> Cost:
    def processor_seconds() -> float:
        return float(sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]))

    os.sync()
    started, used = time.monotonic(), processor_seconds()
    run("bash", "-o", "pipefail", "-c", command)
    return Cost(time.monotonic() - started, processor_seconds() - used)


def peak_mib(command: str) -> float:
    """From the kernel's high-water mark. A child's ru_maxrss would start from this process's own."""
    peak = 0
    with subprocess.Popen(shlex.split(command), stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        while process.poll() is None:
            lines = Path(f"/proc/{process.pid}/status").read_text().splitlines()
            peak = max([peak, *(int(line.split()[1]) for line in lines if line.startswith("VmHWM"))])
            time.sleep(0.001)
    return peak / 1024


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--bytes", type=int, default=10**9)
    parser.add_argument("--runs", type=int, default=5)
    measured.add_flags(parser)
    arguments = parser.parse_args()
    os.environ["no_proxy"] = "*"
    with tempfile.TemporaryDirectory() as name:
        folder, output = Path(name), Path(name, "output")
        path = publish(folder, arguments.bytes)
        with nginx(folder / "tree", folder) as url:
            pull = [PROGRAM, "tank", "pull", "m", "--from", url, "--trust", folder / "key.pub", "--cache", output]
            copy = shlex.quote(str(output / "copy"))
            commands = {
                "curl | openssl sha256": f"curl -fsS {url}/{path} | openssl sha256",
                "curl to disk, then sync": f"curl -fsS {url}/{path} --create-dirs -o {copy} && sync {copy}",
                "camber tank pull": shlex.join(map(str, pull)),
            }
            costs: dict[str, list[Cost]] = {label: [] for label in commands}
            for _ in range(arguments.runs):
                for label, command in commands.items():
                    costs[label].append(cost_of(command))
                    shutil.rmtree(output, ignore_errors=True)
            peak = peak_mib(commands["camber tank pull"])

    medians = {label: Cost(*map(statistics.median, zip(*runs, strict=True))) for label, runs in costs.items()}
    rows = []
    for label, cost in medians.items():
        ratio, shown = cost.seconds / medians["curl | openssl sha256"].seconds, label.replace("|", "\\|")
        rows.append([shown, f"{cost.seconds:.2f} s", f"{ratio:.2f}", f"{cost.processor_seconds:.2f} s"])
    table = measured.table((f"Median of {arguments.runs}", "Time", "Ratio", "Processor time"), rows)
    memory = f"The pull's peak resident memory is {peak:.0f} MiB."
    measured.publish(arguments, "tank", measured.origin(arguments), table, memory)


if __name__ == "__main__":
    main()
