"""From a caller's keywords to what the compiler's extension module takes: bytes for all text and paths."""

import io
import os
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from camber._arguments import as_array, by_name, integer, listed, number, path_text
from camber._errors import Error
from camber._jobs import Keywords

Conversion = Callable[[Any, str], object]


def path(value: Any, name: str) -> bytes:
    return os.fsencode(path_text(value, name))


def label(value: Any, name: str) -> bytes:
    """Text, or a number that stands for its digits."""
    try:
        encoded = value if isinstance(value, bytes) else str(value).encode(errors="surrogateescape")
        if b"\0" not in encoded:
            return encoded
    except UnicodeEncodeError:
        pass
    raise Error(f"{name} must be text, not {value!r:.80}")


def switch(value: Any, _: str) -> bool:
    return bool(value)


def count(value: Any, name: str) -> int:
    return integer(value, name, -(2**31), 2**31 - 1)


def seconds(value: Any, name: str) -> float:
    try:
        return number(value, name)
    except Error:
        raise Error(f"{name} takes a number of seconds, not {value!r:.80}") from None


def axis(value: Any, name: str) -> str:
    """A size, its bounds as a pair, or either as text."""
    if isinstance(value, str):
        return value
    if not isinstance(value, tuple | list):
        return str(integer(value, name, 0))
    if len(value) != 2:
        raise Error(f"{name} must be a number or a pair (least, most), not {value!r:.80}")
    return "..".join(str(integer(bound, name, 0)) for bound in value)


def shape(value: Any, name: str) -> bytes:
    if not isinstance(value, str):
        value = "x".join(axis(size, f"a size of {name}") for size in listed(value))
    return label(value, name)


def npy(value: Any, name: str) -> bytes:
    array = as_array(value, f"the value bound to {name}")
    if array.dtype.kind not in "biuf":
        raise Error(f"the value bound to {name} must be numbers, not {array.dtype}")
    np.save(file := io.BytesIO(), array)
    return file.getvalue()


def several(convert: Conversion) -> Conversion:
    return lambda values, name: [convert(value, name) for value in listed(values)]


def named(convert: Conversion) -> Conversion:
    return lambda values, name: {
        label(key, f"a name in {name}"): convert(value, repr(key)) for key, value in by_name(values, name).items()
    }


def trusted_keys(values: object, name: str) -> object:
    """A search for keys that found none must not turn the check off."""
    keys = several(path)(values, name)
    if not keys:
        raise Error(f"{name} names no key; pass None to take unsigned entries")
    return keys


CONVERSIONS: dict[str, Conversion] = {
    **dict.fromkeys(("cache", "depfile", "dump", "folder", "meta_from", "out", "sign", "source", "to"), path),
    **dict.fromkeys(("artifacts", "golden", "models"), several(path)),
    "trust": trusted_keys,
    **dict.fromkeys(("bundle", "device", "frontend", "layout", "name", "precision", "selector_version"), label),
    **dict.fromkeys(("sha256", "target", "tuned", "variant", "version"), label),
    **dict.fromkeys(("allow_host", "extract", "keep_exact", "targets"), several(label)),
    **dict.fromkeys(("meta", "settings", "states"), named(label)),
    **dict.fromkeys(("all", "dynamic", "force", "offline", "openpilot", "replace", "retargetable"), switch),
    **dict.fromkeys(("late_fallback", "tune", "undo", "update"), switch),
    **dict.fromkeys(("batch_size", "chunks", "connections", "jobs", "retries"), count),
    "timeout": seconds,
    "shapes": named(shape),
    "bound_files": named(path),
    "bound_arrays": named(npy),
}


def keywords(**options: object) -> Keywords:
    """None leaves an option at its default."""
    return {name: CONVERSIONS[name](value, name) for name, value in options.items() if value is not None}


def bound_keywords(bind: Mapping[str, object] | None) -> Keywords:
    values = by_name(bind, "bind")
    files = {name: value for name, value in values.items() if isinstance(value, str | bytes | os.PathLike)}
    return keywords(bound_files=files, bound_arrays={name: values[name] for name in values.keys() - files})
