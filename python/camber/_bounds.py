"""Bounds for the sizes that a model leaves free. They are coarse, so that other runs find them in the cache."""

from collections.abc import Callable, Iterable, Mapping
from typing import TypeAlias

from camber._onnx_source import Port

Sizes: TypeAlias = Mapping[str, tuple[int, ...]]
Bounds: TypeAlias = dict[str, tuple[tuple[int, int], ...]]
Ceiling: TypeAlias = Callable[[int, int], int]  # from an axis and a size to its upper bound


def generous(axis: int, size: int) -> int:
    """For a CPU, where room that is not used costs only address space."""
    for most in (16, 256) if axis == 0 else (64,):
        if size <= most:
            return most
    most = 4096
    while most < size:
        most *= 4
    return most


def snug(_: int, size: int) -> int:
    return 1 << max(size - 1, 0).bit_length()


def is_free(port: Port, axis: int) -> bool:
    return port.shape is None or not isinstance(port.shape[axis], int)


def has_free_size(port: Port) -> bool:
    return port.shape is None or any(is_free(port, axis) for axis in range(len(port.shape)))


def is_declared(shape: tuple[int, ...], port: Port) -> bool:
    if port.shape is None:
        return True
    return len(shape) == len(port.shape) and all(
        size == declared or not isinstance(declared, int) for size, declared in zip(shape, port.shape, strict=True)
    )


def assumed_sizes(ports: Iterable[Port], free_size: int) -> Sizes:
    """Before any input has been seen, a first axis is taken for a batch of one."""
    return {
        port.name: tuple(
            size if isinstance(size, int) else free_size if axis > 0 else 1
            for axis, size in enumerate(port.shape or ())
        )
        for port in ports
    }


def bounds_around(sizes: Sizes, ports: Iterable[Port], ceiling: Ceiling) -> Bounds:
    return {
        port.name: tuple(
            (min(size, 1), ceiling(axis, size)) if is_free(port, axis) else (size, size)
            for axis, size in enumerate(sizes[port.name])
        )
        for port in ports
    }


def exactly(sizes: Sizes) -> Bounds:
    return {name: tuple((size, size) for size in shape) for name, shape in sizes.items()}


def widened(bounds: Bounds, other: Bounds) -> Bounds:
    """An input whose rank differs keeps its own."""
    return {
        name: tuple((min(a[0], b[0]), max(a[1], b[1])) for a, b in zip(axes, other[name], strict=True))
        if len(axes) == len(other[name])
        else axes
        for name, axes in bounds.items()
    }


def covers(outer: Bounds, inner: Bounds) -> bool:
    return all(len(axes) == len(inner[name]) for name, axes in outer.items()) and widened(outer, inner) == outer
