#!/usr/bin/env python3
"""Time quantised networks beside ONNX Runtime and OpenVINO, and beside their own float form.

Each network is quantised by ONNX Runtime's tools, in each of the forms named, and timed as `peers.py` does. Without
files of your own, the networks are ResNet-50, MobileNetV2 and the dense layers of ViT-S, with random weights. Those
have a Laplace distribution, whose tails are nearer to those of trained weights than a normal one's.
"""

import argparse
import os
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import measured
import numpy as np
import onnx
from onnx import helper, numpy_helper

os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # or the import alone starts reporting to Microsoft
from common import PEERS
from onnxruntime import quantization
from onnxruntime.quantization import QuantFormat, QuantType
from peers import Feeds, Method, Work, compare, onnxruntime_step

UNSIGNED = {"activation_type": QuantType.QUInt8}
FORMS: dict[str, dict[str, Any] | None] = {
    "qdq": {},
    "qdq-u8-per-channel": {"per_channel": True, **UNSIGNED},
    "operators": {"quant_format": QuantFormat.QOperator, **UNSIGNED},
    "operators-u8-weights": {"quant_format": QuantFormat.QOperator, "weight_type": QuantType.QUInt8, **UNSIGNED},
    "dynamic": None,
}


class Network:
    def __init__(self, *shape: int) -> None:
        self.shape = shape
        self.rng = np.random.default_rng(0)
        self.nodes: list[onnx.NodeProto] = []
        self.constants: list[onnx.TensorProto] = []

    def add(self, operator: str, *inputs: str | np.ndarray, **attributes: Any) -> str:
        names = []
        for value in inputs:
            if isinstance(value, np.ndarray):
                self.constants.append(numpy_helper.from_array(value.astype(np.float32), f"c{len(self.constants)}"))
            names.append(value if isinstance(value, str) else self.constants[-1].name)
        name = f"{operator}{len(self.nodes)}"
        self.nodes.append(helper.make_node(operator, names, [name], name, **attributes))
        return name

    def weights(self, terms: int, *shape: int, gain: float = 1) -> np.ndarray:
        return self.rng.laplace(0, gain / np.sqrt(terms), shape)

    def conv(self, x: str, inputs: int, outputs: int, side: int = 1, stride: int = 1, groups: int = 1) -> str:
        weights = self.weights(inputs // groups * side * side, outputs, inputs // groups, side, side, gain=0.8)
        window = {"kernel_shape": [side] * 2, "strides": [stride] * 2, "pads": [side // 2] * 4}
        return self.add("Conv", x, weights, self.weights(100, outputs), group=groups, **window)

    def dense(self, x: str, inputs: int, outputs: int) -> str:
        product = self.add("MatMul", x, self.weights(inputs, inputs, outputs, gain=0.7))
        return self.add("Add", product, self.weights(100, outputs))

    def classifier(self, x: str, channels: int) -> str:
        features = self.add("Flatten", self.add("GlobalAveragePool", x))
        return self.add("Gemm", features, self.weights(channels, 1000, channels), self.weights(100, 1000), transB=1)

    def model(self, output: str) -> onnx.ModelProto:
        inputs = [helper.make_tensor_value_info("x", onnx.TensorProto.FLOAT, self.shape)]
        graph = helper.make_graph(self.nodes, "network", inputs, [onnx.ValueInfoProto(name=output)], self.constants)
        model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 20)], ir_version=10)
        return onnx.shape_inference.infer_shapes(model)


def resnet50() -> onnx.ModelProto:
    net = Network(1, 3, 224, 224)
    x, channels = net.add("Relu", net.conv("x", 3, 64, 7, 2)), 64
    x = net.add("MaxPool", x, kernel_shape=[3, 3], strides=[2, 2], pads=[1] * 4)
    for width, blocks, first_stride in (64, 3, 1), (128, 4, 2), (256, 6, 2), (512, 3, 2):
        for stride in [first_stride] + [1] * (blocks - 1):
            y = net.add("Relu", net.conv(x, channels, width))
            y = net.conv(net.add("Relu", net.conv(y, width, width, 3, stride)), width, 4 * width)
            shortcut = x if channels == 4 * width else net.conv(x, channels, 4 * width, 1, stride)
            x, channels = net.add("Relu", net.add("Add", y, shortcut)), 4 * width
    return net.model(net.classifier(x, channels))


def mobilenet_v2() -> onnx.ModelProto:
    net = Network(1, 3, 224, 224)

    def relu6(x: str) -> str:
        return net.add("Clip", x, np.array(0), np.array(6))

    x, channels = relu6(net.conv("x", 3, 32, 3, 2)), 32
    stages = (16, 1, 1), (24, 2, 2), (32, 3, 2), (64, 4, 2), (96, 3, 1), (160, 3, 2), (320, 1, 1)
    for width, blocks, first_stride in stages:
        for stride in [first_stride] + [1] * (blocks - 1):
            inner = channels if width == 16 else 6 * channels
            y = x if inner == channels else relu6(net.conv(x, channels, inner))
            y = net.conv(relu6(net.conv(y, inner, inner, 3, stride, inner)), inner, width)
            x, channels = net.add("Add", x, y) if channels == width else y, width
    return net.model(net.classifier(relu6(net.conv(x, channels, 1280)), 1280))


def dense_layers() -> onnx.ModelProto:
    net, x = Network(1, 197, 384), "x"
    for _ in range(12):
        y = net.add("LayerNormalization", x, np.ones(384), np.zeros(384))
        x = net.add("Add", x, net.dense(net.add("Gelu", net.dense(y, 384, 1536)), 1536, 384))
    return net.model(x)


NETWORKS: list[Callable[[], onnx.ModelProto]] = [resnet50, mobilenet_v2, dense_layers]


class Calibration:
    def __init__(self, feeds: Feeds) -> None:
        self.waiting = iter([feeds])

    def get_next(self) -> Feeds | None:
        return next(self.waiting, None)


def quantised(model: Path, form: str, folder: Path) -> Path:
    """It is written once."""
    file, options = folder / f"{model.stem}.{form}.onnx", FORMS[form]
    if file.exists():
        return file
    if options is None:
        quantization.quantize_dynamic(model, file)
    else:
        quantization.quantize_static(model, file, Calibration(onnxruntime_step(Work(model), model, 1)[1]), **options)
    return file


def own_networks(folder: Path) -> Iterator[Path]:
    for network in NETWORKS:
        file = folder / f"{network.__name__}.onnx"
        if not file.exists():
            onnx.save(network(), file)
        yield file


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("models", nargs="*", type=Path, help="float networks")
    parser.add_argument("--forms", nargs="+", choices=FORMS, default=list(FORMS))
    parser.add_argument("--keep", type=Path, help="a folder for the networks, where a later run finds them")
    parser.add_argument("--target", default=Method.target)
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--rounds", type=int, default=Method.rounds)
    parser.add_argument("--no-openvino", action="store_true")
    measured.add_flags(parser)
    arguments = parser.parse_args()
    method = Method(arguments.rounds, arguments.target, PEERS[:1] if arguments.no_openvino else PEERS)

    rows = []
    with tempfile.TemporaryDirectory() as temporary:
        folder = arguments.keep or Path(temporary)
        folder.mkdir(parents=True, exist_ok=True)
        for model in arguments.models or own_networks(folder):
            rows.append([f"`{model.stem}`"])
            for file in [model, *(quantised(model, form, folder) for form in arguments.forms)]:
                times = compare(Work(file), arguments.threads, ["exact"], method)
                ours = times.pop("exact")
                theirs = ", ".join(f"{peer} {milliseconds:.3f}" for peer, milliseconds in times.items())
                print(f"{file.stem}: {ours:.3f} ms, {theirs}: {min(times.values()) / ours:.2f}x", flush=True)
                rows[-1].append(f"{ours:.3g} ({min(times.values()) / ours:.2f}x)")
    origin = measured.origin(arguments, f"target `{method.target}`", f"on {arguments.threads} thread(s)")
    heads = (f"Milliseconds (speed against the faster of {' and '.join(method.peers)})", "float", *arguments.forms)
    measured.publish(arguments, "quantised", origin, measured.table(heads, rows))


if __name__ == "__main__":
    main()
