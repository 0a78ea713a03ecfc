"""Loading an artifact, and running it on arrays."""

import bisect
import os
from collections.abc import Mapping, Sequence
from typing import Any, NoReturn, TypeAlias, TypedDict

import numpy as np

from camber import _native
from camber._arguments import Array, ArrayLike, PathLike, by_name, integer, listed, optional_number, path_text, text
from camber._errors import Error
from camber._opencl import queue_handle
from camber._opening import device_for_dev, opened
from camber._tensors import TensorSpec, check_known, input_memory, output_memory, spec_of
from camber._typing import Unpack

Memory: TypeAlias = Array | _native.DeviceTensor


class LoadOptions(TypedDict, total=False):
    """The options of `load`, which the pipelines take too."""

    device: str
    threads: int
    load_timeout: float | None
    step_timeout: float | None
    target: str | None
    tinygrad_dev: str | None
    opencl_form: str | None
    opencl_queue: Any
    streaming: bool


def native_options(given: LoadOptions) -> _native.LoadOptions:
    if unknown := given.keys() - LoadOptions.__optional_keys__:
        raise TypeError(f"unexpected keyword argument {min(unknown)!r}")
    options = _native.LoadOptions()
    options.device = text(given.get("device", options.device), "device")
    if (dev := given.get("tinygrad_dev")) is not None:
        if options.device != "auto":
            raise Error("device and tinygrad_dev each name the device; give one of them")
        options.device = device_for_dev(text(dev, "tinygrad_dev"))
    options.threads = integer(given.get("threads", options.threads), "threads", 1, 2**31 - 1)
    options.target = text(given.get("target") or "", "target")
    options.streaming = bool(given.get("streaming"))
    options.load_timeout = optional_number(given.get("load_timeout"), "load_timeout")
    options.step_timeout = optional_number(given.get("step_timeout"), "step_timeout")
    options.opencl_form = text(given.get("opencl_form") or "", "opencl_form")
    options.use_opencl_queue(queue_handle(given.get("opencl_queue")))
    options.device = opened(options.device)
    return options


def open_session(path: PathLike, **given: Unpack[LoadOptions]) -> _native.Session:
    options = native_options(given)
    return _native.load(os.fsencode(path_text(path, "the artifact")), options)


class Loaded:
    """What models and pipelines say about their artifact."""

    inputs: dict[str, TensorSpec]
    """In the model's order, without its states."""
    outputs: dict[str, TensorSpec]
    """Likewise."""
    metadata: dict[str, str]
    """The ONNX file's properties."""
    output_slices: dict[str, slice]
    """The heads of the first output's last axis, if the model names any."""
    device: str
    """Where the model runs, such as "cpu"."""
    device_reason: str
    """Why it runs there: with "auto", what kept it from any better device."""
    target: str
    """The variant that runs, such as "x86-64-v3"."""

    def __init__(self, session: _native.Session) -> None:
        self.inputs = {spec.name: spec for spec in map(spec_of, session.inputs)}
        self.outputs = {spec.name: spec for spec in map(spec_of, session.outputs)}
        self.metadata = session.metadata
        self.output_slices = session.output_slices
        self.device = session.device
        self.device_reason = session.device_reason
        self.target = session.target
        self._queue = session.queue

    def __repr__(self) -> str:
        inputs, outputs = (", ".join(specs) for specs in (self.inputs, self.outputs))
        return f"<camber.{type(self).__name__} ({inputs}) -> ({outputs}) on {self.device}>"

    def __reduce__(self) -> NoReturn:
        raise TypeError("a loaded model cannot be copied or pickled; load its artifact again")


class Model(Loaded):
    """An artifact that is ready to run, with its states. `load` makes one."""

    def __init__(self, session: _native.Session) -> None:
        super().__init__(session)
        self._read = [spec_of(each) for each in session.inputs]
        self._written = [spec_of(each) for each in session.outputs]  # ONNX lets a graph list an output twice
        self._model = _native.Model(session)

    @property
    def step_seconds(self) -> float:
        """How long the last step took in the runtime."""
        return self._model.seconds

    def run(self, inputs: Mapping[str, ArrayLike], out: Mapping[str, Any] | None = None) -> dict[str, Array]:
        """Run one step, with the GIL released, and return each output by name.

        An input is a NumPy array, a DLPack tensor or a buffer, of the model's type and of a shape within its bounds;
        float16 also serves for float32.
        It is read in place unless it is strided or must be widened. A tensor on the model's GPU is used
        there, and must be contiguous and of the exact type.

        `out` holds the caller's own buffers for any of the outputs, on the host or on the model's GPU. The others are
        new NumPy arrays at each call. Every result has its true shape. If that varies, its buffer has the shape that
        `output_shapes` gives or that of the bounds, or is flat and long enough; the result is a view of its front.

        Raises NonFiniteError if the step would put NaN into a state, and DeadlineError if it runs out of time. The
        states are then as they were.
        """
        if type(inputs) is dict and (out is None or type(out) is dict):
            outputs = self._model.try_run(inputs, out or {})
            if outputs is not None:
                return outputs
        read = self._input_arrays(by_name(inputs, "inputs"))
        shapes = [each.shape for each in read]
        written = self._output_arrays(by_name(out, "out"), shapes)
        if out is not None:
            read = apart_from(written, read)
        return self._model.run(read, shapes, written)

    def output_shapes(self, input_shapes: Mapping[str, Sequence[int]]) -> dict[str, tuple[int, ...]]:
        """The shape of each output for inputs of these shapes, with each size that the data decides at its bound.

        An input that is left out has its upper bounds. Shapes that a step would refuse raise the same Error.
        """
        given = by_name(input_shapes, "input_shapes")
        check_known(given, self.inputs, "input")
        shapes = [
            [
                integer(size, f"a size of {spec.name!r}", 0, 2**63 - 1)
                for size in listed(given.get(spec.name, spec.shape))
            ]
            for spec in self._read
        ]
        outputs = zip(self._written, self._model.output_shapes(shapes), strict=True)
        return {spec.name: tuple(shape) for spec, shape in outputs}

    def reset(self) -> None:
        """Zero every state."""
        self._model.reset()

    def _input_arrays(self, given: Mapping[str, ArrayLike]) -> list[Memory]:
        if given.keys() != self.inputs.keys():
            check_known(given, self.inputs, "input")
            missing = ", ".join(f"{name!r} ({spec})" for name, spec in self.inputs.items() if name not in given)
            raise Error(f"missing input: {missing}")
        return [input_memory(given[spec.name], spec, self._queue) for spec in self._read]

    def _output_arrays(self, given: Mapping[str, Any], input_shapes: Sequence[Sequence[int]]) -> list[Memory | None]:
        check_known(given, self.outputs, "output")
        unused = dict(given)
        outputs = list(zip(self._written, self._model.output_shapes(input_shapes), strict=True))
        return [
            output_memory(unused.pop(spec.name), spec, self._queue, shape) if spec.name in unused else None
            for spec, shape in reversed(outputs)  # the result keeps the last of two namesakes
        ][::-1]


def apart_from(outputs: list[Memory | None], inputs: list[Memory]) -> list[Memory]:
    """Copies the inputs that share an output's memory: openpilot binds an output to the input that it feeds."""
    written = sorted(addresses_of(each) for each in outputs if isinstance(each, np.ndarray) and each.size > 0)

    def is_written(array: Array) -> bool:
        start, end = addresses_of(array)
        before_end = bisect.bisect_left(written, (end,))
        return before_end > 0 and written[before_end - 1][1] > start

    return [each.copy() if isinstance(each, np.ndarray) and is_written(each) else each for each in inputs]


def addresses_of(contiguous: Array) -> tuple[int, int]:
    start = contiguous.ctypes.data
    return start, start + contiguous.nbytes
