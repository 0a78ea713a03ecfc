"""Frames of each pixel format, and what they should look like, worked out in NumPy."""

from dataclasses import dataclass

import numpy as np

import camber

FORMATS = ["nv12", "nv21", "i420", "yuyv", "uyvy", "rgb", "bgr", "gray"]
BT601 = np.array([[1.164384, 0, 1.596027], [1.164384, -0.391762, -0.812968], [1.164384, 2.017232, 0]])


@dataclass
class Scene:
    """Noise. `components` are Y, U and V at the format's resolutions, or R, G and B."""

    format: str
    components: list

    @classmethod
    def of(cls, format, width=70, height=38, seed=0):
        halved = {"nv12": (2, 2), "nv21": (2, 2), "i420": (2, 2), "yuyv": (2, 1), "uyvy": (2, 1)}.get(format, (1, 1))
        shapes = [(height, width), *[(height // halved[1], width // halved[0])] * 2]
        components = [np.random.default_rng([seed, i]).integers(0, 256, shapes[i], np.uint8) for i in range(3)]
        return cls(format, components[:1] * 3 if format == "gray" else components)

    def planes(self):
        a, b, c = self.components
        woven = {
            "nv12": [[a], [b, c]],
            "nv21": [[a], [c, b]],
            "i420": [[a], [b], [c]],
            "yuyv": [[a[:, ::2], b, a[:, 1::2], c]],
            "uyvy": [[b, a[:, ::2], c, a[:, 1::2]]],
            "rgb": [[a, b, c]],
            "bgr": [[c, b, a]],
            "gray": [[a]],
        }[self.format]
        return [np.stack(parts, -1).reshape(len(parts[0]), -1) for parts in woven]

    def layout(self, **padding):
        return camber.FrameLayout(*self.components[0].shape[::-1], self.format, **padding)

    def packed(self):
        return np.concatenate([plane.ravel() for plane in self.planes()]), self.layout()

    def scattered(self):
        """Padded rows, and the planes in reverse with gaps between them."""
        planes = [np.pad(plane, ((0, 0), (0, 5))) for plane in self.planes()]
        frame = np.concatenate([np.pad(plane.ravel(), (3, 0)) for plane in reversed(planes)])
        offsets = frame.size - np.cumsum([plane.size + 3 for plane in planes]) + 3
        return frame[:-5], self.layout(stride=[plane.shape[1] for plane in planes], offsets=offsets)

    def separate(self):
        return tuple(self.planes()), self.layout()

    def arrangements(self):
        return [self.packed(), self.scattered(), self.separate()]

    def as_nv12(self):
        a, b, c = (each.astype(int) for each in self.components)
        if self.format in ("rgb", "bgr"):
            red, green, blue = (x[::2, ::2] + x[1::2, ::2] + x[::2, 1::2] + x[1::2, 1::2] for x in (a, b, c))
            a = np.floor(16.5 + (16829 * a + 33039 * b + 6416 * c) / 2**16)
            b = np.floor(128.5 + (28784 * blue - 19070 * green - 9714 * red) / 2**18)
            c = np.floor(128.5 + (28784 * red - 24103 * green - 4681 * blue) / 2**18)
        elif self.format == "gray":
            b = c = np.full_like(a[::2, ::2], 128)
        elif len(a) == len(b):
            b, c = ((x[::2] + x[1::2] + 1) // 2 for x in (b, c))
        return Scene("nv12", [each.astype(np.uint8) for each in (a, b, c)])

    def levels_at(self, xs, ys):
        """Red, green and blue at those positions in pixels, with the edge repeated."""
        height, width = self.components[0].shape

        def sampled(plane):
            x, y = (
                np.clip((at + 0.5) * samples / pixels - 0.5, 0, samples - 1)
                for at, samples, pixels in ((xs, plane.shape[1], width), (ys, plane.shape[0], height))
            )
            left, top = x.astype(int), y.astype(int)
            padded = np.pad(plane.astype(float), (0, 1))
            above, below = (padded[row, left] * (1 - x % 1) + padded[row, left + 1] * (x % 1) for row in (top, top + 1))
            return above * (1 - y % 1) + below * (y % 1)

        values = np.stack([sampled(plane) for plane in self.components], -1)
        return values if self.format in ("rgb", "bgr", "gray") else np.clip((values - (16, 128, 128)) @ BT601.T, 0, 255)

    def resized(self, width, height):
        rows, columns = self.components[0].shape
        centres = (
            (np.arange(count) + 0.5) * extent / count - 0.5 for count, extent in ((width, columns), (height, rows))
        )
        return self.levels_at(*np.meshgrid(*centres))

    def cropped(self, left, top, width, height):
        def part(plane):
            down, across = (whole // own for whole, own in zip(self.components[0].shape, plane.shape, strict=True))
            return plane[top // down : (top + height) // down, left // across : (left + width) // across]

        return Scene(self.format, [part(plane) for plane in self.components])
