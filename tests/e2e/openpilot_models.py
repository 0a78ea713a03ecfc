"""Compiling and replaying the small models of tools/make_generations.py, and video to give them."""

import base64
import pickle
import shutil
import subprocess

import make_generations
import numpy as np
import pytest
from helpers import camber, make_model, save_model
from make_generations import NEW_IMAGES, File, floats
from onnx import TensorProto, helper

# The files of each generation, in order.
GENERATIONS = {name: list(files.values()) for name, files in make_generations.GENERATIONS.items()}
needs_ffmpeg = pytest.mark.skipif(not shutil.which("ffmpeg"), reason="ffmpeg is not installed")


def slices_property(heads):
    stops = np.cumsum(list(heads.values())).tolist()
    slices = {name: slice(stop - size, stop) for (name, size), stop in zip(heads.items(), stops, strict=True)}
    return {"output_slices": base64.encodebytes(pickle.dumps(slices, protocol=4)).decode()}


def save_models(files, folder):
    """Each file is the arguments of a `File`. The names say nothing about the parts."""
    return make_generations.write({f"part{i}": File(*file) for i, file in enumerate(files)}, folder)


def compile_openpilot(paths, folder, *flags):
    camber("compile", "--openpilot", *paths, "-o", folder / "model.camber", *flags)
    return folder / "model.camber"


def compile_echo(folder):
    """A model that hands back the warped frames as `seen`. Its one head is infinite for a black picture."""
    nodes = [
        helper.make_node("Identity", ["new_img"], ["seen"]),
        helper.make_node("Cast", ["new_img"], ["pixels"], to=TensorProto.FLOAT),
        helper.make_node("Reshape", ["pixels", "row"], ["flat"]),
        helper.make_node("ReduceMean", ["flat", "axis"], ["mean"]),
        helper.make_node("Div", ["one", "mean"], ["outputs"]),
    ]
    weights = {"row": [1, -1], "axis": [1], "one": np.float32(1)}
    outputs = {"outputs": floats(1, 1), "seen": NEW_IMAGES}
    model = make_model(nodes, {"new_img": NEW_IMAGES}, outputs, weights, metadata=slices_property({'a "b"\n': 1}))
    return compile_openpilot([save_model(model, folder / "echo.onnx")], folder)


def recording(artifact, video, output, *flags, **options):
    camber("replay", artifact, video, "-o", output, *flags, **options)
    with np.load(output) as arrays:
        return dict(arrays)


def replay(*arguments, **options):
    """The steps' own results, of footage in which each frame is one step."""
    arrays = recording(*arguments, **options)
    frames = arrays.pop("video_frame", np.arange(0))
    assert np.array_equal(frames, np.arange(len(frames)))
    return arrays


def ffmpeg(*arguments):
    return subprocess.run(["ffmpeg", "-v", "error", *map(str, arguments)], check=True, stdout=subprocess.PIPE).stdout


def noise_frames(count, width, height, seed=0):
    """Each frame is its Y, U and V planes."""
    rng, shapes = np.random.default_rng(seed), [(height, width), *[((height + 1) // 2, (width + 1) // 2)] * 2]
    return [[rng.integers(0, 256, shape, np.uint8) for shape in shapes] for _ in range(count)]


def write_y4m(path, frames, tags="F20:1 Ip A1:1 C420jpeg"):
    height, width = frames[0][0].shape
    body = b"".join(b"FRAME\n" + b"".join(plane.tobytes() for plane in frame) for frame in frames)
    path.write_bytes(f"YUV4MPEG2 W{width} H{height} {tags}\n".encode() + body)
    return path
