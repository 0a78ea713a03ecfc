"""Small models whose sizes each step chooses, or whose data does."""

import numpy as np
from helpers import make_model
from onnx import helper

node = helper.make_node
BOUNDS = "1..4x3x8x4..64"


def skip_model():
    """A convolution, plus itself halved and doubled in width: so the width must be even."""
    weights = {
        "w": np.random.default_rng(0).standard_normal((5, 3, 3, 3), np.float32),
        "scales": np.float32([1, 1, 1, 2]),
    }
    nodes = [
        node("Conv", ["x", "w"], ["features"], pads=[1, 1, 1, 1]),
        node("MaxPool", ["features"], ["halved"], kernel_shape=[1, 2], strides=[1, 2]),
        node("Resize", ["halved", "", "scales"], ["doubled"], mode="nearest"),
        node("Add", ["features", "doubled"], ["y"]),
    ]
    return make_model(nodes, {"x": (np.float32, ["batch", 3, 8, "width"])}, ["y"], weights)


def filter_model():
    """sum = a + b, for any number of rows of three, and kept is what is positive in that."""
    nodes = [
        node("Add", ["a", "b"], ["sum"]),
        node("Reshape", ["sum", "flat_shape"], ["flat"]),
        node("Greater", ["flat", "zero"], ["positive"]),
        node("Compress", ["flat", "positive"], ["kept"], axis=0),
    ]
    rows = (np.float32, ["rows", 3])
    weights = {"flat_shape": np.int64([-1]), "zero": np.float32(0)}
    return make_model(nodes, {"a": rows, "b": rows}, ["sum", "kept"], weights)


def picture(batch, width):
    return {"x": np.random.default_rng(width).standard_normal((batch, 3, 8, width), np.float32)}
