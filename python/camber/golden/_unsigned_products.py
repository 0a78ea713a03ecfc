"""Giving every integer product unsigned operands.

On x86 without VNNI, ONNX Runtime's sums of uint8 times int8 saturate, while those of uint8 times uint8 are exact.
Adding 128 to both a signed tensor and its zero point changes no result. Types are not always declared, so the added
nodes find them out as they run.
"""

import itertools
from typing import Any

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

# The places among a node's inputs of each quantised operand and its zero point.
OPERANDS = {
    "ConvInteger": ((0, 2), (1, 3)),
    "DynamicQuantizeMatMul": ((1, 3),),
    "MatMulInteger": ((0, 2), (1, 3)),
    "MatMulIntegerToFloat": ((0, 4), (1, 5)),
    "QGemm": ((0, 2), (3, 5)),
    "QLinearConv": ((0, 2), (3, 5)),
    "QLinearMatMul": ((0, 2), (3, 5)),
}
RESULT_ZERO_POINTS = {"QGemm": 8, "QLinearConv": 7, "QLinearMatMul": 7}

numbers = itertools.count()


def new_name() -> str:
    return f"camber.golden/{next(numbers)}"


class Rewrite:
    """The nodes that replace those of one graph or function."""

    def __init__(self) -> None:
        self.nodes: list[onnx.NodeProto] = []

    def add(self, operator: str, *inputs: str, **attributes: Any) -> str:
        self.nodes.append(helper.make_node(operator, inputs, [result := new_name()], **attributes))
        return result

    def constant(self, value: Any, dtype: type) -> str:
        return self.add("Constant", value=numpy_helper.from_array(np.asarray(value, dtype)))

    def distance_to_unsigned(self, tensor: str) -> str:
        """128 for int8 and 0 for uint8, as an int32. Quantising a very low number gives the lowest of the type."""
        flat = self.add("Reshape", tensor, self.constant([-1], np.int64))
        sample = self.add("Gather", flat, self.constant(0, np.int64))
        lowest = self.add("QuantizeLinear", self.constant(-1000, np.float32), self.constant(1, np.float32), sample)
        return self.add("Neg", self.add("Cast", lowest, to=TensorProto.INT32))

    def unsigned(self, tensor: str, distance: str) -> str:
        """A zero point that is left out is zero."""
        moved = self.add("Add", self.add("Cast", tensor, to=TensorProto.INT32), distance) if tensor else distance
        return self.add("Cast", moved, to=TensorProto.UINT8)

    def add_product(self, node: onnx.NodeProto) -> None:
        inputs = node.input
        for operand, zero_point in OPERANDS[node.op_type]:
            inputs.extend([""] * (zero_point + 1 - len(inputs)))
            distance = self.distance_to_unsigned(inputs[zero_point] or inputs[operand])
            for place in (operand, zero_point):
                inputs[place] = self.unsigned(inputs[place], distance)
        place = RESULT_ZERO_POINTS.get(node.op_type, len(inputs))
        if place >= len(inputs) or not inputs[place]:
            self.nodes.append(node)
            return
        result, result_zero_point = node.output[0], inputs[place]
        inputs[place] = self.unsigned(result_zero_point, self.distance_to_unsigned(result_zero_point))
        node.output[0] = new_name()
        self.nodes.append(node)
        one = self.constant(1, np.float32)
        steps = self.add("DequantizeLinear", node.output[0], one, inputs[place])
        self.nodes.append(helper.make_node("QuantizeLinear", [steps, one, result_zero_point], [result]))


def rewrite_body(body: onnx.GraphProto | onnx.FunctionProto) -> None:
    rewrite = Rewrite()
    for node in body.node:
        for attribute in node.attribute:
            if attribute.HasField("g"):
                rewrite_body(attribute.g)
        if node.op_type in OPERANDS and node.domain in ("", "ai.onnx", "com.microsoft"):
            rewrite.add_product(node)
        else:
            rewrite.nodes.append(node)
    if len(rewrite.nodes) > len(body.node):
        old_count = len(body.node)
        body.node.extend(rewrite.nodes)
        del body.node[:old_count]


def make_products_unsigned(model: onnx.ModelProto) -> None:
    rewrite_body(model.graph)
    for function in model.functions:
        rewrite_body(function)
        imported = {entry.domain for entry in function.opset_import}
        function.opset_import.extend(entry for entry in model.opset_import if entry.domain not in imported)
