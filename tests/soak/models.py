"""Compile the soak's driving model, as for a machine that has no compiler."""

import argparse
import logging
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

import camber

sys.path.append(str(Path(__file__).resolve().parents[2] / "tools"))
import make_generations
import make_standins

STANDINS = ("driving_supercombo", "driving_stateful")
NAMES = (*STANDINS, *(name for name in make_generations.GENERATIONS if not name.startswith("DM")))


def add_offset_input(model: onnx.ModelProto) -> None:
    """Add a float input to the first matrix product. From there NaN must travel to both the states and the outputs.

    The pipeline fills the published inputs itself, and refuses NaN in their arguments before the model runs.
    """
    nodes = model.graph.node
    place, product = next((i, node) for i, node in enumerate(nodes) if node.op_type in ("Gemm", "MatMul"))
    result, product.output[0] = product.output[0], "before_offset"
    nodes.insert(place + 1, helper.make_node("Add", ["before_offset", "offset"], [result]))
    model.graph.input.append(
        helper.make_tensor_value_info("offset", model.graph.output[0].type.tensor_type.elem_type, [1])
    )


def compile_driving(name: str, width: float, targets: Sequence[str], out: Path) -> Path:
    if name in STANDINS:
        net = make_standins.Net(np.float16, seed=0, width=width, spell_gelu=False)
        models = {name: net.finish(name, make_standins.MODELS[name](net))}
    else:
        models = {part: make_generations.build(file) for part, file in make_generations.GENERATIONS[name].items()}
    add_offset_input(next(iter(models.values())))
    with tempfile.TemporaryDirectory() as folder:
        paths = [Path(folder, f"{part}.onnx") for part in models]
        for model, path in zip(models.values(), paths, strict=True):
            onnx.save(model, path)
        logging.getLogger("camber").setLevel(logging.ERROR)  # it would note that the offset has no role
        camber.compile(paths, out, targets, openpilot=True)
    return out


def compile_numbered(number: int, bits: int, weights: np.ndarray, target: str, out: Path) -> None:
    """total += 2**bits * x + (2 * number + 1 - 2**bits) * one + weights, where the inputs `one` and `two` are 1 and 2.

    The number is spelled only by the operators, an Add or a Sub for each bit, so it is the code that gives it.
    """
    nodes, value = [], "x"
    for bit in reversed(range(bits)):
        nodes.append(helper.make_node("Mul", [value, "two"], [f"doubled{bit}"]))
        value = f"bit{bit}"
        nodes.append(helper.make_node("Add" if number >> bit & 1 else "Sub", [f"doubled{bit}", "one"], [value]))
    nodes.append(helper.make_node("Sum", [value, "weights", "total"], ["next_total"]))
    nodes.append(helper.make_node("Identity", ["next_total"], ["y"]))
    inputs, outputs = (
        [helper.make_tensor_value_info(name, TensorProto.FLOAT, weights.shape) for name in names]
        for names in (("x", "one", "two", "total"), ("y", "next_total"))
    )
    graph = helper.make_graph(nodes, "numbered", inputs, outputs, [numpy_helper.from_array(weights, "weights")])
    source = out.with_suffix(".onnx")
    onnx.save(helper.make_model(graph, opset_imports=[helper.make_opsetid("", 20)], ir_version=10), source)
    camber.compile(source, out, target, states={"total": "next_total"}, jobs=1)
    source.unlink()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("out", type=Path, metavar="OUT.camber")
    parser.add_argument("--model", choices=NAMES, default=STANDINS[0])
    parser.add_argument("--width", type=float, default=1.0, help="of a stand-in; 1 is the real size")
    parser.add_argument("--target", action="append", help="as for camber compile")
    args = parser.parse_args()
    compile_driving(args.model, args.width, args.target or ["host"], args.out)


if __name__ == "__main__":
    main()
