#!/usr/bin/env python3
"""Write a small stand-in for each of openpilot's generations: its inputs, heads and states, around a random projection.

    make_generations.py OUT_DIR [GENERATION ...]

Every element of every input moves the outputs, so a fault in any queue shows. The outputs say nothing about driving.
make_standins.py writes models with the real layers instead.
"""

import argparse
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

import numpy as np
import onnx
from make_standins import DRIVER_HEADS, Net
from onnx import TensorProto, helper

Port = tuple[type, tuple[int, ...]]
MIXED = 16  # values between the inputs and the heads


class File(NamedTuple):
    inputs: Mapping[str, Port]
    heads: Mapping[str, int] | int  # a bare length has no output_slices
    queues: Mapping[str, tuple[str, int]] = {}  # state -> what it appends, and along which axis


def floats(*shape: int) -> Port:
    return (np.float32, shape)


def project(n: Net, x: str, rows: int, columns: int, fan_in: int = 0) -> str:
    return n.op("MatMul", n.op("Reshape", x, n.ints(-1, rows)), n.random((rows, columns), (fan_in or rows) ** -0.5))


def summarise(n: Net, name: str, port: Port) -> str:
    x, size, width = n.op("Cast", name, to=TensorProto.FLOAT), int(np.prod(port[1])), port[1][-1]
    if (size % (128 * 256) == 0 and width == 256) or name == "input_img":
        x, width = n.op("Div", n.op("Sub", x, n.floats(128)), n.floats(128)), 1440 if name == "input_img" else 128 * 256
    if width > 64:
        x, size = project(n, x, width, 2), size // width * 2
    return project(n, x, size, MIXED, fan_in=4 if "desire" in name and "curv" not in name else 4 * size)


def build(file: File) -> onnx.ModelProto:
    n = Net(np.float32, seed=7, width=1, spell_gelu=False)
    for name, (dtype, shape) in file.inputs.items():
        n.input(name, shape, helper.np_dtype_to_tensor_dtype(np.dtype(dtype)))
    total = n.op("Sum", *(summarise(n, name, port) for name, port in file.inputs.items()))
    mixed = n.op("Tanh", n.op("Mul", total, n.floats(0.5)))
    for state in n.inputs:
        if state.name in file.queues:
            source, axis = file.queues[state.name]
            row = [1 if i == axis else size for i, size in enumerate(file.inputs[state.name][1])]
            if source in ("narrow", "wide"):
                source = n.op("Gather", "warped", n.ints(source == "wide"))
            elif source == "features":
                source = project(n, mixed, MIXED, row[-1])
            n.push(state, n.op("Reshape", source, n.ints(*row)), axis)
    heads = {"all": file.heads} if isinstance(file.heads, int) else file.heads
    model = n.finish("generation", {name: (project(n, mixed, MIXED, size), size) for name, size in heads.items()})
    if isinstance(file.heads, int):
        del model.metadata_props[:]
    return model


IMAGES, NEW_IMAGES = (np.uint8, (1, 12, 128, 256)), (np.uint8, (2, 6, 128, 256))
CAMERAS = {"img": IMAGES, "big_img": IMAGES}
OLD_CAMERAS = {"input_imgs": IMAGES, "big_input_imgs": IMAGES}
TRAFFIC, ACTION_T = {"traffic_convention": floats(1, 2)}, {"action_t": floats(1, 2)}
G2_POLICY_INPUTS = {"desire_pulse": floats(1, 25, 8), **TRAFFIC, "features_buffer": floats(1, 25, 512)}
G4_INPUTS = CAMERAS | G2_POLICY_INPUTS | ACTION_T | {"features_buffer": floats(1, 24, 512)}
G4_BIG_INPUTS = G4_INPUTS | {"desire_pulse": floats(1, 33, 8), "features_buffer": floats(1, 32, 32, 512)}

QUEUED = {
    "desire": floats(8),
    **TRAFFIC,
    **ACTION_T,
    "state_desire_q": floats(100, 1, 8),
    "state_feat_q": floats(96, 1, 512),
}
QUEUES = {"state_desire_q": ("desire", 0), "state_feat_q": ("features", 0)}
G5_INPUTS = {"new_img": NEW_IMAGES, "state_img_q": (np.uint8, (2, 5, 6, 128, 256)), **QUEUED}
G5_QUEUES = QUEUES | {"state_img_q": ("new_img", 1)}
G5_BIG_INPUTS = G5_INPUTS | {"state_desire_q": floats(132, 1, 8), "state_feat_q": floats(128, 1, 16384)}
WARPED_INPUTS = {"warped": NEW_IMAGES, **QUEUED, "state_prev_feat": floats(1, 512)}
WARPED_INPUTS |= dict.fromkeys(("state_img_q", "state_big_img_q"), (np.uint8, (5, 6, 128, 256)))
WARPED_QUEUES = QUEUES | {
    "state_img_q": ("narrow", 0),
    "state_big_img_q": ("wide", 0),
    "state_prev_feat": ("features", 0),
}
NAV_STATES = ("state_map_features_q", "state_navigation_features_q")
NAV_INPUTS = G5_BIG_INPUTS | {"nav_map": floats(1, 1, 256, 256), "navigation": floats(1, 47)}
NAV_INPUTS |= dict.fromkeys(NAV_STATES, floats(128, 1, 64))
CABIN_INPUTS: dict[str, Port] = {"input_img": (np.uint8, (1, 1440 * 960)), "calib": floats(1, 3)}

MOTION = {"meta": 55, "desire_pred": 32, "pose": 12, "wide_from_device_euler": 6, "road_transform": 12}
LINES = {"lane_lines": 528, "lane_lines_prob": 8, "road_edges": 264}
LEADS, MIXED_LEADS = {"lead": 144, "lead_prob": 3}, {"lead": 102, "lead_prob": 3}
HIDDEN, CURVATURE = {"hidden_state": 512}, {"desired_curvature": 2}
VISION_HEADS = MOTION | LINES | LEADS | HIDDEN
POLICY_HEADS = {"plan": 990, "desire_state": 8, "pad": 2}
HEADS = VISION_HEADS | POLICY_HEADS
OLD_POLICY_HEADS = {"plan": 4955, **LINES, **MIXED_LEADS, "desire_state": 8}
BIG_HEADS = LINES | MOTION | {"plan": 990, **LEADS, "desire_state": 8, "action": 4, "hidden_state": 16384}
SEATS = {f"{name}_{side}": size for side in ("lhd", "rhd") for name, size in DRIVER_HEADS.items()}


def old_controls(rows: int, feature_rows: int) -> dict[str, Port]:
    histories = {"desire": floats(1, rows, 8), "prev_desired_curv": floats(1, rows, 1)}
    return (
        histories | TRAFFIC | {"lateral_control_params": floats(1, 2), "features_buffer": floats(1, feature_rows, 512)}
    )


def supercombo(inputs: Mapping[str, Port], meta: int, more: Mapping[str, int]) -> dict[str, File]:
    return {"supercombo": File(inputs, {**OLD_POLICY_HEADS, **MOTION, "meta": meta, **more})}


def float_cameras(dtype: type) -> dict[str, Port]:
    return dict.fromkeys(OLD_CAMERAS, (dtype, IMAGES[1]))


G1_NAVIGATION = {"nav_features": floats(1, 256), "nav_instructions": floats(1, 150)}
G1B_INPUTS = {**OLD_CAMERAS, "desire": floats(1, 25, 8), **TRAFFIC, "features_buffer": floats(1, 24, 512)}
G2A_POLICY = File(old_controls(25, 25), OLD_POLICY_HEADS | CURVATURE)

# Each generation's files by name, in the order in which their outputs are joined.
GENERATIONS: dict[str, dict[str, File]] = {
    "G1": supercombo(float_cameras(np.float16) | old_controls(100, 99), 53, CURVATURE | HIDDEN | {"pad": 3}),
    "G1-nav": supercombo(
        float_cameras(np.float32) | old_controls(100, 99) | G1_NAVIGATION, 48, {"sim_pose": 12} | CURVATURE | HIDDEN
    ),
    "G1b": supercombo(G1B_INPUTS, 55, HIDDEN),
    "G2a": {"driving_vision": File(OLD_CAMERAS, MOTION | HIDDEN | {"pad": 3}), "driving_policy": G2A_POLICY},
    "G2a-img": {
        "driving_vision": File(CAMERAS, VISION_HEADS | MIXED_LEADS | {"pad": 2}),
        "driving_policy": File(
            old_controls(25, 25) | ACTION_T, {"plan": 4955, "desire_state": 8, **CURVATURE, "pad": 3}
        ),
    },
    "G2": {"driving_vision": File(CAMERAS, VISION_HEADS), "driving_policy": File(G2_POLICY_INPUTS, POLICY_HEADS)},
    "G3": {
        "driving_vision": File(CAMERAS, MOTION | HIDDEN | {"pad": 3}),
        "driving_on_policy": File(G2_POLICY_INPUTS | ACTION_T, {"planplus": 990} | POLICY_HEADS),
        "driving_off_policy": File(
            G2_POLICY_INPUTS | ACTION_T, LINES | LEADS | {"plan": 990, "planplus": 990, "pad": 1}
        ),
    },
    "G4": {"driving_supercombo": File(G4_INPUTS, HEADS)},
    "G4-big": {"big_driving_supercombo": File(G4_BIG_INPUTS, BIG_HEADS | {"pad": 2})},
    "warped": {"driving_supercombo": File(WARPED_INPUTS, HEADS, WARPED_QUEUES)},
    "G5": {"driving_supercombo": File(G5_INPUTS, HEADS, G5_QUEUES)},
    "G5-big": {"big_driving_supercombo": File(G5_BIG_INPUTS, BIG_HEADS | {"pad": 2}, G5_QUEUES)},
    "G5-nav": {
        "big_driving_supercombo": File(
            NAV_INPUTS,
            BIG_HEADS | {"map_features": 64, "navigation_features": 64, "pad": 2},
            G5_QUEUES | dict.fromkeys(NAV_STATES, ("features", 0)),
        )
    },
    "DM": {"dmonitoring_model": File(CABIN_INPUTS, SEATS | {"wheel_on_right": 1, "features": 512})},
    "DM-0.9": {"dmonitoring_model": File(CABIN_INPUTS | {"input_img": floats(1, 1440 * 960)}, 84)},
    "DM-0.9-features": {"dmonitoring_model": File(CABIN_INPUTS, 596)},
    "DM-0.10": {"dmonitoring_model": File(CABIN_INPUTS, 595)},
}


def write(files: Mapping[str, File], folder: Path) -> list[Path]:
    folder.mkdir(parents=True, exist_ok=True)
    for name, file in files.items():
        onnx.save(build(file), folder / f"{name}.onnx")
    return [folder / f"{name}.onnx" for name in files]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("out", type=Path, help="each generation gets a folder under it")
    parser.add_argument("names", nargs="*", default=list(GENERATIONS), help=", ".join(GENERATIONS))
    args = parser.parse_args()
    if unknown := set(args.names) - GENERATIONS.keys():
        parser.error(f"there is no generation {min(unknown)}; there are {', '.join(GENERATIONS)}")
    for name in args.names:
        write(GENERATIONS[name], args.out / name)


if __name__ == "__main__":
    main()
