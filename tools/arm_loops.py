#!/usr/bin/env python3
"""Estimate the inner loops of AArch64 code with llvm-mca: of some typical layers and the warp, or of the given files.

The loops are disassembled from the finished artifacts, so they are what a device runs. llvm-mca takes every load to hit
the first-level cache. Its `cortex-a76` is the Cortex-A57's model under another name, with half the vector width, so the
default is the model of the Neoverse N1, which has the A76's pipelines. A loop's rate counts each lane of a
multiplication, so those of `exact` and `fast` can be compared.
"""

import argparse
import json
import re
import subprocess
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import onnx
from onnx import helper, numpy_helper

ROOT = Path(__file__).resolve().parents[1]
WARP = ROOT / "build-aarch64/src/camera/CMakeFiles/camber_camera.dir/warp.cpp.o"
DECODE_WIDTH = 4  # which llvm-mca leaves out
ITERATIONS = 200


@dataclass(frozen=True)
class Layer:
    """A convolution with a bias, over a channels-last image."""

    image: tuple[int, int, int]
    outputs: int
    window: int = 1
    stride: int = 1
    groups: int = 1
    weights: str = "float16"
    gelu: bool = False

    def model(self) -> onnx.ModelProto:
        rng = np.random.default_rng(0)
        shapes = {"w": (self.outputs, self.image[2] // self.groups, self.window, self.window), "b": (self.outputs,)}
        constants = [numpy_helper.from_array(rng.random(s).astype(self.weights), name) for name, s in shapes.items()]
        pads, strides = [self.window // 2] * 4, [self.stride] * 2
        nodes = [
            helper.make_node("Transpose", ["x"], ["planes"], perm=[0, 3, 1, 2]),
            helper.make_node("Conv", ["planes", "w", "b"], ["sums"], group=self.groups, pads=pads, strides=strides),
            helper.make_node("Gelu", ["sums"], ["results"], approximate="tanh")
            if self.gelu
            else helper.make_node("Identity", ["sums"], ["results"]),
            helper.make_node("Transpose", ["results"], ["y"], perm=[0, 2, 3, 1]),
        ]
        x = helper.make_tensor_value_info("x", constants[0].data_type, [1, *self.image])
        graph = helper.make_graph(nodes, "layer", [x], [helper.make_empty_tensor_value_info("y")], constants)
        return helper.make_model(graph, opset_imports=[helper.make_opsetid("", 20)], ir_version=10)


LAYERS = {
    "product, float32": Layer((8, 16, 256), 768, weights="float32"),
    "product, float16, GELU": Layer((8, 16, 256), 768, gelu=True),
    "product of 9 rows, float16": Layer((1, 9, 512), 2048),
    "matrix-vector, float32": Layer((1, 1, 1024), 512, weights="float32"),
    "matrix-vector, float16": Layer((1, 1, 1024), 512),
    "dense 3x3": Layer((32, 64, 32), 64, 3),
    "dense 3x3, stride 2": Layer((32, 64, 32), 64, 3, stride=2),
    "depthwise 3x3": Layer((32, 64, 64), 64, 3, groups=64),
    "depthwise 7x7": Layer((32, 64, 64), 64, 7, groups=64),
}


@dataclass(frozen=True)
class Loop:
    symbol: str
    instructions: list[str]

    def count(self, pattern: str) -> int:
        return sum(re.match(pattern, instruction) is not None for instruction in self.instructions)

    @property
    def multiply_adds(self) -> int:
        return self.count(r"fml[as] v")

    @property
    def products(self) -> int:
        return 4 * self.count(r"f(ml[as]|mul) v\d+\.4s") + 8 * self.count(r"f(ml[as]|mul) v\d+\.8h")

    @property
    def divisions(self) -> int:
        return self.count(r"fdiv v")

    @property
    def spills(self) -> int:
        """Vector registers that go to the stack or come back."""
        return self.count(r"(ld|st)(u?r|p) [qds]\d.*\[sp")

    def cycles(self, cpu: str) -> float:
        source = "\n".join(["top:", *self.instructions])
        report = llvm("mca", "-mtriple=aarch64", f"-mcpu={cpu}", f"-iterations={ITERATIONS}", "--json", source=source)
        simulated: int = json.loads(report)["CodeRegions"][0]["SummaryView"]["TotalCycles"]
        return max(simulated / ITERATIONS, len(self.instructions) / DECODE_WIDTH)


def output_of(*command: str | Path, source: str = "") -> str:
    done = subprocess.run(command, input=source, capture_output=True, text=True, check=False)
    if done.returncode != 0:
        raise SystemExit(f"{command[0]} failed:\n{done.stderr}")
    return done.stdout


def llvm(tool: str, *arguments: str | Path, source: str = "") -> str:
    suffix = output_of(ROOT / "tools/setup.sh", "llvm-suffix").strip()
    return output_of(f"llvm-{tool}{suffix}", *arguments, source=source)


def disassemble(file: Path) -> str:
    """The AArch64 code of an artifact or an object file."""
    content = file.read_bytes()
    start = re.search(rb"\x7fELF.{14}\xb7\x00", content, re.DOTALL)
    if start is None:
        raise SystemExit(f"{file} holds no AArch64 code")
    with tempfile.NamedTemporaryFile() as code:
        Path(code.name).write_bytes(content[start.start() :])
        return llvm("objdump", "--disassemble", "--demangle", "--no-show-raw-insn", code.name)


def loops_in(file: Path) -> Iterator[Loop]:
    """Each stretch that ends with a branch back to its start, and has vector arithmetic but no smaller such stretch."""
    symbol = ""
    since_last_loop: dict[int, str] = {}
    for line in disassemble(file).splitlines():
        if label := re.fullmatch(r"\w+ <(.*)>:", line):
            symbol, since_last_loop = label[1], {}
        elif found := re.match(r"\s*(\w+):\s+(\S+)\s*(.*?)\s*(//.*)?$", line):
            operands, _, destination = re.sub(r"0x(\w+) <.*", r"top@\1", found[3]).partition("@")
            since_last_loop[int(found[1], 16)] = f"{found[2]} {operands}"
            if re.fullmatch(r"b|b\...|[ct]bn?z", found[2]) and (top := int(destination, 16)) in since_last_loop:
                loop = Loop(symbol, [text for address, text in since_last_loop.items() if address >= top])
                if loop.multiply_adds or loop.divisions:
                    yield loop
                    since_last_loop = {}


def hot_loops(file: Path) -> list[Loop]:
    """Without the repeats that differ only in their registers."""
    return list({(loop.symbol, loop.multiply_adds, len(loop.instructions)): loop for loop in loops_in(file)}.values())


def compile_layer(layer: Layer, target: str, folder: Path) -> Path:
    model, artifact = folder / "layer.onnx", folder / "layer.camber"
    onnx.save(layer.model(), model)
    output_of(ROOT / "build/camber", "compile", model, "--target", target, "-o", artifact)
    return artifact


def typical_loops() -> Iterator[tuple[str, Loop]]:
    with tempfile.TemporaryDirectory() as folder:
        for name, layer in LAYERS.items():
            for precision, target in ("exact", "aarch64"), ("fast", "aarch64+fp16=fast"):
                loops = hot_loops(compile_layer(layer, target, Path(folder)))
                yield from ((f"{name}, {precision}", loop) for loop in loops)
    if WARP.exists():
        yield from (("warp", loop) for loop in hot_loops(WARP))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("files", nargs="*", type=Path, help="artifacts or object files")
    parser.add_argument("--cpu", default="neoverse-n1", help="llvm-mca's name for the core (default: %(default)s)")
    parser.add_argument("--listing", action="store_true", help="also print each loop")
    args = parser.parse_args()
    given = [(loop.symbol, loop) for file in args.files for loop in hot_loops(file)]
    row = "{:<34.34}{:>13}{:>6}{:>7}{:>6}{:>8}{:>8}{:>18}"
    print(row.format("loop", "instructions", "fmla", "fcvtl", "fdiv", "spills", "cycles", "products a cycle"))
    for name, loop in given if args.files else typical_loops():
        cycles = loop.cycles(args.cpu)
        counts = len(loop.instructions), loop.multiply_adds, loop.count("fcvtl"), loop.divisions, loop.spills
        print(row.format(name, *counts, f"{cycles:.1f}", f"{loop.products / cycles:.1f}"))
        if args.listing:
            print("".join(f"    {instruction}\n" for instruction in loop.instructions))


if __name__ == "__main__":
    main()
