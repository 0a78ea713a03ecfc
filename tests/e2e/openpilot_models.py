"""Small models with each generation's interface, in which every element of every input moves the outputs. And video."""

import base64
import pickle

import numpy as np
from helpers import camber, make_model, save_model
from onnx import TensorProto, helper

IMAGES = (np.uint8, (1, 12, 128, 256))
NEW_IMAGES = (np.uint8, (2, 6, 128, 256))
VISION_HEADS = {"meta": 55, "lane_lines": 528, "lead": 144, "desire_pred": 32, "pose": 12, "hidden_state": 24}
POLICY_HEADS = {"plan": 990, "desire_state": 8, "pad": 2}
HEADS = VISION_HEADS | POLICY_HEADS


def floats(*shape):
    return (np.float32, shape)


def slices_property(heads):
    stops = np.cumsum(list(heads.values())).tolist()
    slices = {name: slice(stop - size, stop) for (name, size), stop in zip(heads.items(), stops, strict=True)}
    return {"output_slices": base64.encodebytes(pickle.dumps(slices, protocol=4)).decode()}


class Mixer:
    """Sums a random projection of each input, and projects that onto the heads."""

    def __init__(self):
        self.rng, self.nodes, self.weights = np.random.default_rng(7), [], {}

    def op(self, kind, *inputs, name=None, **attributes):
        names = [x if isinstance(x, str) else self.constant(x) for x in inputs]
        self.nodes.append(helper.make_node(kind, names, [name or f"t{len(self.nodes)}"], **attributes))
        return self.nodes[-1].output[0]

    def constant(self, array):
        self.weights[name := f"w{len(self.weights)}"] = np.asarray(array)
        return name

    def project(self, x, rows, columns, fan_in=None):
        weights = self.rng.standard_normal((rows, columns), np.float32) / np.float32(np.sqrt(fan_in or rows))
        return self.op("MatMul", self.op("Reshape", x, [-1, rows]), weights)

    def summarise(self, name, shape):
        x, size = self.op("Cast", name, to=TensorProto.FLOAT), int(np.prod(shape))
        if "img" in name:
            x = self.project(self.op("Div", self.op("Sub", x, np.float32(128)), np.float32(128)), 128 * 256, 2)
            size = size // (128 * 256) * 2
        return self.project(x, size, 16, fan_in=4 if "desire" in name and "curv" not in name else 4 * size)

    def build(self, inputs, heads, queues):
        total, *others = (self.summarise(name, shape) for name, (_, shape) in inputs.items())
        for other in others:
            total = self.op("Add", total, other)
        mixed = self.op("Tanh", self.op("Mul", total, np.float32(0.5)), name="mixed")
        self.op("Identity", self.project(mixed, 16, sum(heads.values())), name="outputs")
        outputs = {"outputs": floats(1, sum(heads.values()))}
        for state, (newest, axis) in queues.items():
            row = self.op("Reshape", newest, [1 if i == axis else size for i, size in enumerate(inputs[state][1])])
            self.op("Concat", self.op("Slice", state, [1], [10**6], [axis]), row, axis=axis, name=f"next_{state}")
            outputs[f"next_{state}"] = inputs[state]
        return make_model(self.nodes, inputs, outputs, self.weights, metadata=slices_property(heads))


def small_model(inputs, heads, queues=None):
    return Mixer().build(inputs, heads, queues or {})


CAMERAS = {"img": IMAGES, "big_img": IMAGES}
CONTROLS = {"desire_pulse": floats(1, 25, 8), "traffic_convention": floats(1, 2)}
G4_INPUTS = CAMERAS | CONTROLS | {"action_t": floats(1, 2), "features_buffer": floats(1, 24, 24)}
G5_INPUTS = {"new_img": NEW_IMAGES, "desire": floats(8), "traffic_convention": floats(1, 2), "action_t": floats(1, 2)}
G5_INPUTS |= {"state_img_q": (np.uint8, (2, 5, 6, 128, 256)), "state_desire_q": floats(100, 1, 8)}
G5_INPUTS |= {"state_feat_q": floats(96, 1, 16)}
G5_QUEUES = {"state_img_q": ("new_img", 1), "state_desire_q": ("desire", 0), "state_feat_q": ("mixed", 0)}
OLD_CAMERAS = dict.fromkeys(("input_imgs", "big_input_imgs"), floats(1, 12, 128, 256))
OLD_HEADS = {"plan": 4955, "lead": 102, "desired_curvature": 2}


def old_controls(rows, feature_rows):
    pairs = dict.fromkeys(("traffic_convention", "lateral_control_params"), floats(1, 2))
    widths = {"desire": (rows, 8), "prev_desired_curv": (rows, 1), "features_buffer": (feature_rows, 24)}
    return pairs | {name: floats(1, *shape) for name, shape in widths.items()}


# The arguments of small_model() for each file.
GENERATIONS = {
    "G1": [(OLD_CAMERAS | old_controls(100, 99) | {"nav_features": floats(1, 5)}, HEADS | OLD_HEADS | {"meta": 48})],
    "G2a": [(OLD_CAMERAS, {"meta": 53, "hidden_state": 24, "pad": 3}), (old_controls(25, 25), OLD_HEADS)],
    "G2": [(CAMERAS, VISION_HEADS), (CONTROLS | {"features_buffer": floats(1, 25, 24)}, POLICY_HEADS)],
    "G4": [(G4_INPUTS, HEADS | {"mystery": 5})],
    "G4-big": [(G4_INPUTS | {"desire_pulse": floats(1, 27, 8), "features_buffer": floats(1, 26, 3, 8)}, HEADS)],
    "G5": [(G5_INPUTS, HEADS, G5_QUEUES)],
}


def save_models(files, folder):
    return [save_model(small_model(*file), folder / f"part{i}.onnx") for i, file in enumerate(files)]


def compile_openpilot(paths, folder, *flags):
    camber("compile", "--openpilot", *paths, "-o", folder / "model.camber", *flags)
    return folder / "model.camber"


def replay(artifact, video, output, *flags):
    camber("replay", artifact, video, "-o", output, *flags)
    with np.load(output) as arrays:
        return dict(arrays)


def noise_frames(count, width, height, seed=0):
    """Each frame is its Y, U and V planes."""
    rng, shapes = np.random.default_rng(seed), [(height, width), *[(height // 2, width // 2)] * 2]
    return [[rng.integers(0, 256, shape, np.uint8) for shape in shapes] for _ in range(count)]


def write_y4m(path, frames, tags="F20:1 Ip A1:1 C420jpeg"):
    height, width = frames[0][0].shape
    body = b"".join(b"FRAME\n" + b"".join(plane.tobytes() for plane in frame) for frame in frames)
    path.write_bytes(f"YUV4MPEG2 W{width} H{height} {tags}\n".encode() + body)
    return path
