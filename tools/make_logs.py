"""Messages of openpilot's logs, for tests and benchmarks, laid out by hand so that they owe nothing to camber's schema.

Each function gives one framed message, and a log is those joined. Times are in nanoseconds.
"""

import bz2
import struct
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeAlias

import numpy as np
import pyarrow
from numpy.typing import NDArray

START, FRAME = 1000 * 10**9, 50 * 10**6
ROAD, CABIN, WIDE, PREVIEW = 15, 76, 77, 90  # the ordinals of the cameras' indices

Floats: TypeAlias = NDArray[Any]


@dataclass
class Struct:
    data: bytes = b""
    pointers: Mapping[int, "Struct | list[Struct] | Floats"] = field(default_factory=dict)

    @property
    def sizes(self) -> tuple[int, int]:
        return -(-len(self.data) // 8), max(self.pointers, default=-1) + 1


def append(words: bytearray, pointer: int, value: Struct | list[Struct] | Floats) -> None:
    """Adds the value, and points to it from the byte `pointer`."""
    offset = (len(words) - pointer - 8) // 8 << 2
    if isinstance(value, np.ndarray):
        struct.pack_into("<II", words, pointer, offset | 1, value.size << 3 | 4)
        words += value.astype("<f4").tobytes() + bytes(value.size % 2 * 4)
        return
    members = [value] if isinstance(value, Struct) else value
    data, pointers = members[0].sizes
    if isinstance(value, Struct):
        struct.pack_into("<IHH", words, pointer, offset, data, pointers)
    else:
        struct.pack_into("<II", words, pointer, offset | 1, len(members) * (data + pointers) << 3 | 7)
        words += struct.pack("<IHH", len(members) << 2, data, pointers)
    start = len(words)
    for member in members:
        words += member.data.ljust(8 * (data + pointers), b"\0")
    for i, member in enumerate(members):
        for place, child in member.pointers.items():
            append(words, start + 8 * (i * (data + pointers) + data + place), child)


def event(time: int, ordinal: int, body: Struct | Floats) -> bytes:
    words = bytearray(8)
    append(words, 0, Struct(struct.pack("<QH", time, ordinal - 1 - (ordinal > 67)), {0: body}))
    return struct.pack("<II", 0, len(words) // 8) + words


def index(camera: int, time: int, frame_id: int, segment: int, place: int) -> bytes:
    """Of a frame whose exposure starts at `time`, and takes 10 ms."""
    fields = struct.pack("<I8xiI4xQQ", frame_id, segment, place, time, time + 10**7)
    return event(time + 7 * 10**7, camera, Struct(fields))


def sensor(time: int, number: int) -> bytes:
    return event(time, 2, Struct(struct.pack("<80xH", number)))


def speed(time: int, value: float) -> bytes:
    return event(time, 22, Struct(struct.pack("<f", value)))


def calibration(time: int, angles: Sequence[float], height: float = 1.22) -> bytes:
    return event(time, 19, Struct(pointers={4: np.array(angles), 7: np.array([height])}))


def car(time: int, steering_delay: float, longitudinal_delay: float) -> bytes:
    return event(time, 69, Struct(struct.pack("<64xf32xf", steering_delay, longitudinal_delay)))


def lateral_delay(time: int, seconds: float) -> bytes:
    return event(time, 146, Struct(struct.pack("<f", seconds)))


def driver(time: int, right_hand_drive: bool) -> bytes:
    return event(time, 71, Struct(bytes([right_hand_drive << 2])))


def lane_change(desire: int) -> bytes:
    return struct.pack("<HH", *{0: (0, 0), 3: (2, 1), 4: (3, 2)}[desire])


def action(heads: Mapping[str, Floats]) -> Struct:
    names = ("desired_curvature_smoothed", "desired_acceleration", "should_stop")
    return Struct(struct.pack("<ff?", *(heads[name].item() if name in heads else 0 for name in names)))


def model(time: int, frame_id: int, next_desire: int = 0, seconds: float = 0, **heads: Floats) -> bytes:
    """`heads` are one step's, by the names of camber's results. A `plan` may have only its first columns."""
    pointers: dict[int, Struct | list[Struct] | Floats] = {8: Struct(bytes(18) + lane_change(next_desire))}
    for place, first in {0: 0, 2: 3, 13: 6, 1: 9, 3: 12}.items():
        if "plan" in heads and first < heads["plan"].shape[1]:
            pointers[place] = Struct(pointers=dict(enumerate(heads["plan"].T[first : first + 3])))
    for place, name in {4: "lane_lines", 6: "road_edges"}.items():
        if name in heads:
            pointers[place] = [Struct(pointers={1: line[:, 0], 2: line[:, 1]}) for line in heads[name]]
    if "lead_prob" in heads:
        leads = zip(heads["lead_prob"], heads.get("lead", np.zeros((3, 6, 4))), strict=True)
        pointers[12] = [Struct(struct.pack("<f", p), dict(zip((1, 3, 5, 7), x.T, strict=True))) for p, x in leads]
    if "desired_curvature_smoothed" in heads:
        pointers[16] = action(heads)
    return event(time, 75, Struct(struct.pack("<I8xf", frame_id, seconds), pointers))


def summary(time: int, frame_id: int, next_desire: int = 0, **heads: Floats) -> bytes:
    """drivingModelData, which is all that a qlog has of the model."""
    return event(
        time, 128, Struct(struct.pack("<I", frame_id), {0: action(heads), 2: Struct(lane_change(next_desire))})
    )


def packed(log: bytes, name: str) -> bytes:
    """As a file of that name holds it."""
    if name.endswith(".zst"):
        return bytes(pyarrow.compress(log, "zstd", asbytes=True))
    return bz2.compress(log) if name.endswith(".bz2") else log
