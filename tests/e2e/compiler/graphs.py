"""Builds small models a node at a time, and compares one artifact with ONNX Runtime on inputs of many sizes."""

import itertools

import numpy as np
from helpers import TARGET, assert_matches, compile_model, declare, make_model, oracle, run_oracle
from onnx import helper

import camber

NUMBERS = itertools.count()


class Graph:
    """`graph.Op(inputs..., attributes)` adds a node. An input that is not a name becomes a weight."""

    def __init__(self, **inputs):
        """Each input is a float32 shape such as "1..4x3", or a pair of a type and a shape."""
        self.inputs = {
            name: given if isinstance(given, tuple) else (np.float32, given) for name, given in inputs.items()
        }
        self.nodes, self.weights = [], {}

    def __getattr__(self, operator):
        def add(*inputs, outputs=1, **attributes):
            names = [f"t{next(NUMBERS)}" for _ in range(outputs)]
            self.nodes.append(helper.make_node(operator, map(self.name_of, inputs), names, names[0], **attributes))
            return names[0] if outputs == 1 else names

        return add

    def name_of(self, value):
        if isinstance(value, str):
            return value
        name, array = f"w{next(NUMBERS)}", np.asarray(value)
        is_python_float = array.dtype == np.float64 and not isinstance(value, np.ndarray | np.generic)
        self.weights[name] = array.astype(np.float32) if is_python_float else array
        return name

    def size(self, x, axis):
        """One axis of a shape, as a vector of one element."""
        return self.Gather(self.Shape(x), [axis])

    def declared(self):
        """Axes with the same range in different inputs have the same name."""
        return {
            name: (dtype, [size if ".." in size else int(size) for size in shape.split("x") if size])
            for name, (dtype, shape) in self.inputs.items()
        }

    def model(self, *outputs, opset=20):
        return make_model(self.nodes, self.declared(), list(outputs), self.weights, opset)

    def body(self, *outputs):
        """As a subgraph. Its inputs are given types alone."""
        results = [self.Identity(output) for output in outputs]
        graph = self.model(*results).graph
        del graph.input[:]
        graph.input.extend(declare(name, dtype, None if shape else []) for name, (dtype, shape) in self.inputs.items())
        return graph

    def load(self, folder, *outputs, opset=20, flags=()):
        shapes = [
            word for name, (_, shape) in self.inputs.items() if ".." in shape for word in ("--shape", f"{name}={shape}")
        ]
        artifact = compile_model(self.model(*outputs, opset=opset), folder, *shapes, *flags)
        return camber.load(artifact, device="opencl" if TARGET == "opencl" else "auto")

    def check(self, folder, outputs, steps, tolerance=1e-4, opset=20, flags=()):
        """Each step gives every input an array, or the shape of a random one."""
        outputs = [outputs] if isinstance(outputs, str) else outputs
        model, session = (
            self.load(folder, *outputs, opset=opset, flags=flags),
            oracle(self.model(*outputs, opset=opset)),
        )
        for step in steps:
            inputs = self.arrays(step)
            assert_matches(model.run(inputs), run_oracle(session, inputs), tolerance)
        return model

    def arrays(self, step):
        given = step if isinstance(step, dict) else dict.fromkeys(self.inputs, step)
        return {
            name: normal(*value, seed=seed) if isinstance(value, tuple) else np.asarray(value, self.inputs[name][0])
            for seed, (name, value) in enumerate(given.items())
        }


def normal(*shape, seed=0, fan_in=1):
    return np.asarray(np.random.default_rng([seed, *shape]).standard_normal(shape) / np.sqrt(fan_in), np.float32)
