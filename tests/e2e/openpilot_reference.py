"""openpilot's pipeline as its host code runs it, in NumPy and ONNX Runtime. It shares nothing with camber."""

import base64
import functools
import pickle

import numpy as np
from helpers import oracle, run_oracle

f32 = np.float32
NARROW_VIEW, WIDE_VIEW, CABIN_VIEW = (910, 256, 47.6), (455, 256, 151.8), (567, 720, 356)
PLAN_TIMES = 10 * (np.arange(33) / 32) ** 2
ELEMENT_TYPES = {"tensor(uint8)": np.uint8, "tensor(float16)": np.float16, "tensor(float)": f32}
GAUSSIANS = {
    "plan": (33, 15),
    "planplus": (33, 15),
    "lane_lines": (4, 33, 2),
    "road_edges": (2, 33, 2),
    "lead": (3, 6, 4),
    "pose": (6,),
    "sim_pose": (6,),
    "road_transform": (6,),
    "wide_from_device_euler": (3,),
    "desired_curvature": (1,),
}


def pinhole(focal, x, y):
    return np.array([[focal, 0, x], [0, focal, y], [0, 0, 1]], float)


def warp_matrix(luma, focal, view, calib=(0, 0, 0)):
    angles = np.array(calib, f32).astype(float)
    (cr, cp, cy), (sr, sp, sy) = np.cos(angles), np.sin(angles)
    rotation = (
        np.array([[cy, -sy, 0], [sy, cy, 0], [0, 0, 1]])
        @ np.array([[cp, 0, sp], [0, 1, 0], [-sp, 0, cp]])
        @ np.array([[1, 0, 0], [0, cr, -sr], [0, sr, cr]])
    )
    axes = np.array([[0, 1, 0], [0, 0, 1], [1, 0, 0]])
    camera = pinhole(focal, luma.shape[1] / 2, luma.shape[0] / 2)
    scale, x, y = view
    return (camera @ axes @ rotation @ axes.T @ pinhole(1 / scale, -x / scale, -y / scale)).astype(f32)


def sample(plane, matrix, width, height, fill=None):
    x, y = np.arange(width, dtype=f32), np.arange(height, dtype=f32)[:, None]
    u, v, w = ((row[0] * x + row[1] * y) + row[2] for row in matrix)
    u, v = np.rint(u / w), np.rint(v / w)
    column, row = np.clip(u, 0, plane.shape[1] - 1), np.clip(v, 0, plane.shape[0] - 1)
    pixels = plane[row.astype(int), column.astype(int)]
    return pixels if fill is None else np.where((column == u) & (row == v), pixels, np.uint8(fill))


def sample_bilinear(plane, matrix, width, height, border="edge"):
    x, y = np.arange(width, dtype=f32), np.arange(height, dtype=f32)[:, None]
    u, v, w = ((row[0] * x + row[1] * y) + row[2] for row in matrix)
    (column, a), (row, b) = (np.divmod(np.rint(each * (32 / w)).astype(int), 32) for each in (u, v))
    framed, total = np.pad(plane, 1, "edge" if border == "edge" else "constant").astype(int), 16384
    for down, across in np.ndindex(2, 2):
        weight = np.minimum((b if down else 32 - b) * (a if across else 32 - a) * 32, 32767)
        tap = np.clip(row + down, -1, plane.shape[0]) + 1, np.clip(column + across, -1, plane.shape[1]) + 1
        total = total + weight * framed[tap]
    return (total >> 15).astype(np.uint8)


def product_in_f32(a, b):
    """Summed in order, with no fused multiply-add."""
    return sum(np.array(a, f32)[:, k, None] * np.array(b, f32)[k] for k in range(3))


def six_planes(frame, focal, view, calib, warp="nearest", border="edge"):
    """`frame` is its Y, U and V planes."""
    matrix, sampler = warp_matrix(frame[0], focal, view, calib), sample
    halved = matrix * np.array([[1, 1, 0.5], [1, 1, 0.5], [2, 2, 1]], f32)
    if warp == "bilinear":
        halved = product_in_f32(pinhole(0.5, -0.25, -0.25), product_in_f32(matrix, pinhole(2, 0.5, 0.5)))
        sampler = functools.partial(sample_bilinear, border=border)
    luma = sampler(frame[0], matrix, 512, 256)
    chroma = [sampler(plane, halved, 256, 128) for plane in frame[1:]]
    return np.stack([luma[::2, ::2], luma[1::2, ::2], luma[::2, 1::2], luma[1::2, 1::2], *chroma])


def capped_exp(x):
    return np.exp(np.minimum(x, 11))


def sigmoid(x):
    return 1 / (1 + capped_exp(-x))


def softmax(x, axis=-1):
    weights = np.exp(x - x.max(axis, keepdims=True))
    return weights / weights.sum(axis, keepdims=True)


def parse_mixture(name, values):
    count, selections, shape = (5, 1, (33, 15)) if name == "plan" else (2, 3, (6, 4))
    blocks = values.reshape(count, -1)
    weights = softmax(blocks[:, -selections:], axis=0)
    if selections == 1:
        order = np.argsort(-weights[:, 0])
        blocks, weights = blocks[order], weights[order]
    means, logs = (half.reshape(count, *shape) for half in np.split(blocks[:, :-selections], 2, axis=1))
    best = weights.argmax(0) if selections > 1 else 0
    parts = {"": means[best], "_stds": capped_exp(logs[best]), "_weights": weights}
    parts |= {"_hypotheses": means, "_stds_hypotheses": capped_exp(logs)}
    return {name + suffix: part for suffix, part in parts.items()}


def parse_head(name, values):
    if name.startswith("off_policy_"):
        return {name: values}
    if name in GAUSSIANS:
        if values.size != 2 * np.prod(GAUSSIANS[name]):
            return parse_mixture(name, values)
        means, logs = values.reshape(2, *GAUSSIANS[name])
        return {name: means, f"{name}_stds": capped_exp(logs)}
    if name.startswith("face_descs"):
        return {name: values[:6], f"{name}_std": capped_exp(values[6:])}
    if name in ("desire_state", "desire_pred"):
        return {name: softmax(values.reshape(4, 8) if name == "desire_pred" else values)}
    return {name: sigmoid(values) if "_prob" in name or name in ("meta", "wheel_on_right") else values}


def parse(heads):
    return {key: value for name, values in heads.items() for key, value in parse_head(name, values).items()}


def pushed(queue, row):
    return np.concatenate([queue[1:], np.reshape(row, (1, *queue.shape[1:])).astype(queue.dtype)])


def old_driver_slices(length):
    seat = {"face_descs": (0, 12), "face_prob": (12, 1), "left_eye_prob": (21, 1), "right_eye_prob": (30, 1)}
    seat |= {"left_blink_prob": (31, 1), "right_blink_prob": (32, 1), "sunglasses_prob": (33, 1)}
    seat |= {"occluded_prob": (34, 1), "ready_prob": (35, 4), "not_ready_prob": (39, 2)}
    slices = {"poor_vision_prob": slice(82, 83), "wheel_on_right": slice(83, 84)}
    if length == 595:
        del seat["occluded_prob"], seat["ready_prob"]
        slices = {"wheel_on_right": slice(82, 83)}
    for side, first in (("lhd", 0), ("rhd", 41)):
        slices |= {f"{name}_{side}": slice(first + at, first + at + size) for name, (at, size) in seat.items()}
    return slices | ({"features": slice(-512, None)} if length > 84 else {})


class Network:
    """One ONNX file. It feeds its own states back."""

    def __init__(self, path):
        self.session = oracle(path)
        self.ports = {port.name: port for port in self.session.get_inputs()}
        encoded = self.session.get_modelmeta().custom_metadata_map.get("output_slices")
        length = self.session.get_outputs()[0].shape[-1]
        self.slices = pickle.loads(base64.b64decode(encoded)) if encoded else old_driver_slices(length)
        self.states = {}

    def run(self, available):
        feeds = {}
        for name, port in self.ports.items():
            value = (available | self.states).get(name, np.zeros(port.shape))
            feeds[name] = np.reshape(value, port.shape).astype(ELEMENT_TYPES[port.type])
        outputs = run_oracle(self.session, feeds)
        raw = outputs.pop("outputs")[0]
        self.states = {name.removeprefix("next_"): value for name, value in outputs.items()}
        return raw, {name: raw[part] for name, part in self.slices.items() if name != "pad"}


class Driving:
    """`paths` is one model, or vision, policy and perhaps the off-policy model."""

    def __init__(self, paths, focal, wide_focal=None, action=None, feed_curvature=True, border="edge", lat_smooth=0):
        self.networks = [Network(path) for path in paths]
        names = {name for network in self.networks for name in network.ports}
        self.warp = "bilinear" if names & {"input_imgs", "lateral_control_params"} else "nearest", border
        self.latency, self.lat_smooth, self.estimate = 0.075 if "action_t" in names else 0.05, lat_smooth, 0.0
        self.focals, self.action_unit, self.feed_curvature = (focal, wide_focal or focal), action, feed_curvature
        shapes = {name: port.shape for name, port in self.networks[-1].ports.items()}
        _, rows, *width = shapes.get("features_buffer", (1, 1, 1))
        self.skip = 1 if rows >= 99 else 4
        self.split = len(paths) > 1
        self.features = np.zeros((self.skip * (rows - 1) + 1 if self.split else self.skip * rows, *width), f32)
        self.queues_inside = "new_img" in shapes or "warped" in shapes
        desire_rows = 1 if self.queues_inside else (shapes.get("desire_pulse") or shapes["desire"])[1]
        self.pulses = np.zeros((self.skip * desire_rows, 8), f32)
        self.images = np.zeros((self.skip + 1, 2, 6, 128, 256), np.uint8)
        self.curvatures = np.zeros(self.skip * (desire_rows - 1) + 1, f32)
        self.desire, self.frame = np.zeros(8), 0
        self.curvature = self.acceleration = 0.0
        self.braking, self.takeovers = np.zeros((5, 2), f32), np.zeros((5, 5), f32)

    def step(self, road, wide=None, calib=(0, 0, 0), desire=0, right_hand_drive=False, speed=None):
        cameras = zip((road, wide or road), self.focals, (NARROW_VIEW, WIDE_VIEW), strict=True)
        self.images = pushed(self.images, [six_planes(*camera, calib, *self.warp) for camera in cameras])
        wanted = np.eye(8)[desire] * (np.arange(8) > 0)
        self.pulses = pushed(self.pulses, np.where(wanted - self.desire > 0.99, wanted, 0))
        self.desire = wanted
        times = (0.2 + self.lat_smooth + self.latency, 0.15 + 0.3 + self.latency)
        known_speed = self.estimate if speed is None else speed
        controls = known_speed, 0.2 + self.lat_smooth + (0.2 if self.skip == 1 else 0)

        pulses = self.pulses[-1] if self.queues_inside else self.pulses.reshape(-1, self.skip, 8).max(1)
        inputs = {"new_img": self.images[-1], "desire": pulses, "desire_pulse": pulses, "action_t": times}
        inputs |= dict.fromkeys(("img", "input_imgs"), self.images[:: self.skip, 0])
        inputs |= dict.fromkeys(("big_img", "big_input_imgs"), self.images[:: self.skip, 1])
        inputs |= {"traffic_convention": np.eye(2)[int(right_hand_drive)], "lateral_control_params": controls}
        inputs |= {"warped": self.images[-1], "prev_desired_curv": self.curvatures[:: self.skip]}
        inputs |= {"prev_desired_curvs": inputs["prev_desired_curv"]}
        inputs |= {"prev_action": (self.curvature * max(known_speed, 1) ** 2, self.acceleration)}
        vectors, heads = [], {}
        for network in self.networks:
            raw, new_heads = network.run(inputs | {"features_buffer": self.features[:: self.skip]})
            if "hidden_state" in new_heads and not self.queues_inside:
                self.features = pushed(self.features, new_heads["hidden_state"])
            vectors.append(raw)
            heads |= {f"off_policy_{name}" if name in heads else name: head for name, head in new_heads.items()}

        result = parse(heads) | {"raw": np.concatenate(vectors), "dropped_frames": np.int64(0)}
        if "planplus" in result:
            result["plan"] = result["plan"] + result["planplus"]
        self.estimate = max(float(result["plan"][0, 3]), 0.0)
        speed = self.estimate if speed is None else speed
        result["speed"] = f32(speed)
        if "desired_curvature" in result and self.feed_curvature:
            self.curvatures = pushed(self.curvatures, result["desired_curvature"])
        if "action" not in result or self.action_unit:
            result |= self.act(result, speed, *times)
        result |= self.warn(result["meta"])
        self.frame += 1
        return result

    def act(self, result, speed, lateral_time, longitudinal_time):
        plan, at_least_one = result["plan"].astype(float), max(speed, 1)
        speed_then = np.interp(longitudinal_time, PLAN_TIMES, plan[:, 3])
        acceleration = 2 * (speed_then - plan[0, 3]) / longitudinal_time - plan[0, 6]
        yaw_then = lateral_time / 0.3 * np.interp(0.3, PLAN_TIMES, plan[:, 11])
        curvature = 2 * yaw_then / (at_least_one * lateral_time) - plan[0, 14] / at_least_one
        if "action" in result:
            curvature = result["action"][0] / (100 if self.action_unit == "curvature-x100" else at_least_one**2)
            acceleration = result["action"][1]
        elif "desired_curvature" in result:
            curvature = result["desired_curvature"][0]
        self.acceleration += 0.153518275 * (acceleration - self.acceleration)
        if speed > 0.3:
            self.curvature += (1 - np.exp(-0.05 / self.lat_smooth) if self.lat_smooth else 1) * (
                curvature - self.curvature
            )
        return {
            "desired_curvature_smoothed": f32(self.curvature),
            "desired_acceleration": f32(self.acceleration),
            "should_stop": np.bool_(speed < 0.3 and acceleration < 0.1),
        }

    def warn(self, meta):
        width = {55: 6, 53: 8, 48: 7}[meta.size]
        events = meta[1 : 1 + 5 * width].reshape(5, width)
        self.braking = pushed(self.braking, events[0, [3, 5]])
        if self.frame % 40 == 0:
            chance = 1 - (1 - events[:, :3]).prod(1)
            self.takeovers = pushed(self.takeovers, [chance[0], *(np.diff(chance) / (1 - chance[:-1]))])
        score = np.fliplr(self.takeovers).diagonal().mean()
        hard = (self.braking[:, 1] > (0.05, 0.05, 0.15, 0.15, 0.15)).all() & (self.braking[-2:, 0] > 0.7).all()
        return {"hard_brake": hard, "confidence": np.uint8(2 if score < 0.01165 else 1 if score < 0.06157 else 0)}


class DriverMonitor:
    def __init__(self, path, focal, warp="nearest", luma="0-255"):
        self.network, self.focal, self.warp, self.divisor = Network(path), focal, warp, 255 if luma == "0-1" else 1

    def step(self, frame, calib=(0, 0, 0)):
        view = frame[0], warp_matrix(frame[0], self.focal, CABIN_VIEW), 1440, 960
        image = sample_bilinear(*view) if self.warp == "bilinear" else sample(*view, fill=16)
        raw, heads = self.network.run({"input_img": image / f32(self.divisor), "calib": calib})
        return parse(heads) | {"raw": raw}


def stacked(results):
    return {key: np.stack([result[key] for result in results]) for key in results[0]}
