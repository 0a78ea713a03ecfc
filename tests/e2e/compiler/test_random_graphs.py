"""Seeded random graphs against ONNX Runtime. Each step draws an operator and attributes that fit an earlier tensor."""

import numpy as np
import pytest
from helpers import assert_matches, compile_model, make_model, oracle, run_artifact, run_oracle
from onnx.helper import make_node

MOST_ELEMENTS = 6000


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

    def grow(self):
        source, name = self.pick(*list(self.values)[-3:]), f"t{len(self.nodes)}"
        layers = [self.activation, self.arithmetic, self.convolution, self.along_an_axis, self.movement] * 2
        layers += [self.transposed_convolution, self.product, self.pool, self.reduction, self.join]
        op, others, attributes = self.pick(*layers)(self.values[source].shape)
        node = make_node(op, [source, *others], [name, f"{name}.at"][: 1 + (op == "TopK")], **attributes)
        given = {used: self.values[used] for used in node.input if used in self.values}
        value = run_oracle(oracle(make_model([node], given, [name], self.weights)), given)[name]
        if value.size <= MOST_ELEMENTS and np.abs(value).max() < 30:
            self.nodes.append(node)
            self.values[name] = value


@pytest.mark.parametrize("seed", [*range(6), *(pytest.param(seed, marks=pytest.mark.slow) for seed in range(6, 100))])
def test_random_graph(seed, tmp_path):
    grower = Grower(seed)
    while len(grower.nodes) < 24:
        grower.grow()
    used = {name for node in grower.nodes for name in node.input}
    expected = {name: value for name, value in grower.values.items() if name not in used}
    model = make_model(grower.nodes, grower.inputs, list(expected), grower.weights)
    assert_matches(run_artifact(compile_model(model, tmp_path), grower.inputs), expected, 1e-4)
