"""What `exact` leaves uncomputed on a CPU, with fixed and free sizes, against ONNX Runtime."""

from graphs import normal

SIDES = [(1, 1), (2, 3), (9, 14), (20, 33)]


def pointwise(graph, x, outputs, inputs):
    return graph.Conv(x, normal(outputs, inputs, 1, 1, fan_in=inputs), normal(outputs))


def enlarged(graph, x, mode):
    return graph.Resize(x, "", [1.0, 1.0, 2.0, 2.0], mode=mode)


def multiply_adds(graph, folder, outputs):
    return 0
