"""Seeded random graphs against ONNX Runtime. Each step draws an operator and attributes that fit an earlier tensor."""

import numpy as np
import pytest
from helpers import assert_matches, compile_model, make_model, oracle, run_artifact, run_oracle
from onnx.helper import make_node
from onnxruntime.capi import onnxruntime_pybind11_state as errors

MOST_ELEMENTS = 6000
REFUSALS = (errors.Fail, errors.InvalidArgument, errors.RuntimeException)
# ONNX Runtime gives the others shapes or values of its own for a tensor without elements, or crashes.
TAKE_EMPTY = {
    "Add",
    "Sub",
    "Mul",
    "Max",
    "Relu",
    "Sigmoid",
    "Tanh",
    "Neg",
    "Concat",
    "Transpose",
    "MatMul",
    "Softmax",
    "Compress",
    "CumSum",
}


class Grower:
    """Every tensor is float32 of rank 4. The oracle gives each new one's value, and so its shape."""

    def __init__(self, seed):
        self.rng = np.random.default_rng(seed)
        shape = [self.pick(1, 2), self.pick(1, 3, 8, 17), *self.rng.integers(3, 12, 2)]
        self.inputs = {"x": self.rng.standard_normal(shape, np.float32)}
        self.values, self.nodes, self.weights = dict(self.inputs), [], {}

    def pick(self, *choices):
        return choices[self.rng.integers(len(choices))]

    def known(self, array):
        name = f"w{len(self.weights)}"
        self.weights[name] = np.asarray(array)
        return name

    def random(self, *shape, fan_in=1):
        return self.known((self.rng.standard_normal(shape) / np.sqrt(fan_in)).astype(np.float32))

    def activation(self, _shape):
        return self.pick("Relu", "Sigmoid", "Tanh", "Gelu", "HardSwish", "Neg", "Softplus", "Elu"), [], {}

    def arithmetic(self, shape):
        peers = [name for name, value in self.values.items() if value.shape == shape]
        other = self.pick(self.pick(*peers), self.random(*(self.pick(1, size) for size in shape)))
        return self.pick("Add", "Sub", "Mul", "Max"), [other], {}

    def convolution(self, shape):
        groups, kernel = self.pick(1, 1, shape[1]), [self.pick(1, 2, 3), self.pick(1, 3)]
        channels = shape[1] // groups
        outputs = groups * self.pick(1, 2) if groups > 1 else self.pick(2, 16, 19)
        weights = self.random(outputs, channels, *kernel, fan_in=channels * np.prod(kernel))
        attributes = {"group": groups, "strides": [self.pick(1, 2)] * 2, "pads": [size // 2 for size in kernel * 2]}
        return "Conv", [weights, self.random(outputs)], attributes

    def transposed_convolution(self, shape):
        weights = self.random(shape[1], 3, self.pick(2, 3), 2, fan_in=shape[1])
        return "ConvTranspose", [weights], {"strides": [self.pick(1, 2), 2]}

    def product(self, shape):
        return "MatMul", [self.random(shape[3], self.pick(1, 5, 16), fan_in=shape[3])], {}

    def pool(self, _shape):
        attributes = {"kernel_shape": [3, 3], "pads": [1] * 4, "strides": [self.pick(1, 2), self.pick(1, 2)]}
        return self.pick("MaxPool", "AveragePool"), [], attributes

    def reduction(self, _shape):
        return self.pick("ReduceMean", "ReduceMax"), [self.known(self.rng.permutation(4)[: self.pick(1, 2)])], {}

    def along_an_axis(self, shape):
        axis = self.pick(0, 1, 2, 3)
        return self.pick(
            ("Softmax", [], {"axis": axis}),
            ("CumSum", [self.known(axis)], {"reverse": self.pick(0, 1)}),
            ("TopK", [self.known([self.rng.integers(shape[axis]) + 1])], {"axis": axis}),
            ("Gather", [self.known(self.rng.integers(-shape[axis], shape[axis], 4))], {"axis": axis}),
            ("Slice", [self.known([value]) for value in (-1, -99, axis, self.pick(-1, -2))], {}),
            ("LayerNormalization", [self.random(*shape[axis:])], {"axis": axis, "epsilon": 0.1}),
        )

    def join(self, shape):
        peers = [name for name, value in self.values.items() if value.shape == shape]
        return "Concat", [self.pick(*peers)], {"axis": self.pick(1, 2, 3)}

    def movement(self, shape):
        return self.pick(
            ("Transpose", [], {"perm": self.rng.permutation(4).tolist()}),
            ("Reshape", [self.known(self.rng.permutation(shape))], {}),
            (
                "Pad",
                [self.known(self.rng.integers(0, 3, 8) * ([0, 0, 1, 1] * 2))],
                {"mode": self.pick("edge", "constant")},
            ),
            ("Resize", ["", self.known(np.float32([1, 1, 2, 2]))], {"mode": self.pick("nearest", "linear")}),
        )

    def layers(self):
        common = [self.activation, self.arithmetic, self.convolution, self.along_an_axis, self.movement]
        return [*common * 2, self.transposed_convolution, self.product, self.pool, self.reduction, self.join]

    def propose(self):
        source, name = self.pick(*list(self.values)[-3:]), f"t{len(self.nodes)}"
        op, others, attributes = self.pick(*self.layers())(self.values[source].shape)
        return make_node(op, [source, *others], [name, f"{name}.at"][: 1 + (op == "TopK")], **attributes)

    def result(self, node, values):
        given = {used: values[used] for used in node.input if used in values}
        return run_oracle(oracle(make_model([node], given, node.output[:1], self.weights)), given)[node.output[0]]

    def grow(self):
        node = self.propose()
        if is_modest(value := self.result(node, self.values)):
            self.nodes.append(node)
            self.values[node.output[0]] = value

    def grown(self, count):
        """The names of the tensors that nothing reads."""
        while len(self.nodes) < count:
            self.grow()
        used = {name for node in self.nodes for name in node.input}
        return [name for name in self.values if name not in used]


class FreeGrower(Grower):
    """The batch, height and width are free, and a mask picks rows. A node stays if it suits every sample."""

    def __init__(self, seed):
        super().__init__(seed)
        channels = self.inputs["x"].shape[1]
        self.shape = f"0..2x{channels}x3..11x3..11"
        shapes = [(2, channels, 11, 11), (1, channels, 3, 3), (self.pick(0, 1), channels, *self.rng.integers(3, 12, 2))]
        self.samples = [self.values, *({"x": self.rng.standard_normal(shape, np.float32)} for shape in shapes)]
        for sample, share in zip(self.samples, (0.8, 1, self.pick(0, 0.7), 0.5), strict=True):
            sample["mask"] = self.rng.random(11) < share
        self.inputs = [dict(sample) for sample in self.samples]

    def layers(self):
        return [*super().layers(), self.selection, self.relative_reshape]

    def selection(self, _shape):
        return "Compress", ["mask"], {"axis": self.pick(0, 2, 3)}

    def relative_reshape(self, _shape):
        return "Reshape", [self.known(self.pick([0, 0, -1, 1], [0, -1, 1, 1], [1, 1, 1, -1]))], {}

    def propose(self):
        mask = self.values.pop("mask")
        node = super().propose()
        self.values["mask"] = mask
        return node

    def grow(self):
        node = self.propose()
        empty = any(sample[node.input[0]].size == 0 for sample in self.samples)
        if empty and node.op_type not in TAKE_EMPTY:
            return
        try:
            values = [self.result(node, sample) for sample in self.samples]
        except REFUSALS:
            return
        if all(map(is_modest, values)):
            self.nodes.append(node)
            for sample, value in zip(self.samples, values, strict=True):
                sample[node.output[0]] = value


def is_modest(value):
    return value.size <= MOST_ELEMENTS and np.abs(value).max(initial=0) < 30


def seeds(quick, end):
    return [*range(quick), *(pytest.param(seed, marks=pytest.mark.slow) for seed in range(quick, end))]


@pytest.mark.parametrize("seed", seeds(6, 100))
def test_random_graph(seed, tmp_path):
    grower = Grower(seed)
    expected = {name: grower.values[name] for name in grower.grown(24)}
    model = make_model(grower.nodes, grower.inputs, list(expected), grower.weights)
    assert_matches(run_artifact(compile_model(model, tmp_path), grower.inputs), expected, 1e-4)


@pytest.mark.parametrize("seed", seeds(4, 40))
def test_random_graph_of_run_time_sizes(seed, tmp_path):
    grower = FreeGrower(seed)
    outputs = [name for name in grower.grown(14) if name != "mask"]
    declared = {"x": (np.float32, [None] * 4), "mask": (np.bool_, [11])}
    model = make_model(grower.nodes, declared, outputs, grower.weights)
    artifact = compile_model(model, tmp_path, "--shape", f"x={grower.shape}")
    for inputs, sample in zip(grower.inputs, grower.samples, strict=True):
        assert_matches(run_artifact(artifact, inputs), {name: sample[name] for name in outputs}, 1e-4)
