"""An ONNX model as callers give it: a path, its bytes or a ModelProto."""

import contextlib
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple, Protocol, TypeAlias

from camber import _native
from camber._arguments import PathLike, listed, path_text
from camber._errors import Error
from camber._files import temporary_folder
from camber._jobs import compiler

IR_VERSION_TAG = b"\x08"  # the first byte of an ONNX file


class Message(Protocol):
    """Such as an onnx.ModelProto."""

    def SerializeToString(self) -> bytes: ...


ModelSource: TypeAlias = PathLike | bytearray | memoryview | Message


class Port(NamedTuple):
    name: str
    dtype: str
    """As NumPy spells it; also "string", "bfloat16", "sequence"..."""
    shape: tuple[int | str | None, ...] | None
    """A free size is its name, or None. The shape is None if even its rank is unknown."""


def content_of(model: Any) -> bytes | None:
    """None for a path. That may be bytes too, but holds no NUL and does not start as an ONNX file does."""
    if isinstance(model, bytes):
        return model if b"\0" in model or model.startswith(IR_VERSION_TAG) else None
    if isinstance(model, bytearray | memoryview):
        return bytes(model)
    return bytes(model.SerializeToString()) if hasattr(model, "SerializeToString") else None


def listed_models(one_or_many: Any) -> list[Any]:
    return [one_or_many] if isinstance(one_or_many, bytearray | memoryview) else listed(one_or_many)


@contextlib.contextmanager
def as_file(content: bytes, name: str = "model.onnx") -> Iterator[Path]:
    """A temporary file, which an Error calls by `name`."""
    with temporary_folder() as folder:
        path = folder / Path(name).name
        path.write_bytes(content)
        try:
            yield path
        except Error as error:
            error.args = (str(error).replace(str(path), name).replace(f"{folder}/", ""),)
            raise


@contextlib.contextmanager
def as_files(models: list[Any]) -> Iterator[list[Any]]:
    with contextlib.ExitStack() as stack:
        contents = map(content_of, models)
        yield [
            model if content is None else stack.enter_context(as_file(content))
            for model, content in zip(models, contents, strict=True)
        ]


def signature_of(files: list[bytes]) -> list[tuple[int, int, int]]:
    facts = [Path(os.fsdecode(part)).stat() for file in files for part in _native.files_holding(file)]
    return [(each.st_ino, each.st_size, each.st_mtime_ns) for each in facts]


class OnnxSource:
    """A model as it was when it was given, so that a later compilation is of the same one."""

    def __init__(self, model: ModelSource) -> None:
        self._content = content_of(model)
        self._name = "model.onnx"
        self._files: list[bytes] = []
        self._signature: list[tuple[int, int, int]] = []
        if self._content is None:
            self._take_path(model)
        with self.file() as path:
            declared = compiler.declarations_of(os.fsencode(path))
        self.inputs = [Port(*each) for each in declared["inputs"]]
        self.outputs = [Port(*each) for each in declared["outputs"]]
        self.about: dict[str, Any] = declared["about"]

    def _take_path(self, model: Any) -> None:
        self._name = path_text(model, "the model")
        path = os.fsencode(Path(self._name).absolute())
        if data_files := compiler.declarations_of(path)["data_files"]:  # which may be too large to keep
            self._files = [path, *data_files]
            self._signature = signature_of(self._files)
        else:
            self._content = _native.read_range(path, 0, None)

    @contextlib.contextmanager
    def file(self) -> Iterator[Path]:
        if self._content is not None:
            with as_file(self._content, self._name) as path:
                yield path
        else:
            self._require_unchanged()
            yield Path(os.fsdecode(self._files[0]))
            self._require_unchanged()

    def _require_unchanged(self) -> None:
        if signature_of(self._files) != self._signature:
            raise Error(f"{self._name!r} or its external data has changed since it was loaded; load it again")
