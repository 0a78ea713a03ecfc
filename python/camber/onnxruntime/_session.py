"""InferenceSession."""

import contextlib
import dataclasses
import logging
import os
import threading
import warnings
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np

from camber import _native
from camber._arguments import Array
from camber._bounds import assumed_sizes, has_free_size
from camber._errors import Error
from camber._keywords import keywords
from camber._model import Model, native_options
from camber._on_demand import CacheRequest, Program, Programs
from camber._onnx_source import OnnxSource, Port
from camber._os import usable_cores
from camber.onnxruntime._binding import IOBinding
from camber.onnxruntime._options import RunOptions, SessionOptions, unsupported
from camber.onnxruntime._ports import NodeArg, input_array, node_arg, require_numpy_type, with_named_sizes
from camber.onnxruntime._providers import ProviderOptions, Providers, choose
from camber.onnxruntime._values import OrtValue
from camber.onnxruntime.capi.onnxruntime_pybind11_state import Fail, InvalidArgument, InvalidProtobuf, NoSuchFile


@dataclasses.dataclass(frozen=True)
class ModelMetadata:
    producer_name: str
    graph_name: str
    graph_description: str
    domain: str
    description: str
    custom_metadata_map: dict[str, str]
    version: int = 2**63 - 1


def source_of(model: object) -> OnnxSource:
    if not isinstance(model, str | bytes | os.PathLike):
        raise TypeError(f"Unable to load from type '{type(model)}'")
    try:
        return OnnxSource(memoryview(model) if isinstance(model, bytes) else model)
    except Error as error:
        if type(error) is not Error:
            raise Fail(str(error)) from error
        is_missing = not isinstance(model, bytes) and not Path(model).exists()
        raise (NoSuchFile if is_missing else InvalidProtobuf)(str(error)) from None


def as_declared(array: Array, dtype: np.dtype[Any]) -> Array:
    if array.dtype == dtype:
        return array
    with np.errstate(over="ignore"):
        return array.astype(dtype)


class InferenceSession:
    """A model that any number of threads may run at once.

    It is compiled into the cache now if its inputs have fixed shapes, and otherwise by the first run.
    """

    def __init__(
        self,
        path_or_bytes: str | bytes | os.PathLike[str],
        sess_options: SessionOptions | None = None,
        providers: Providers | None = None,
        provider_options: ProviderOptions | None = None,
        **kwargs: object,
    ) -> None:
        if kwargs.get("read_config_from_model"):
            unsupported("read_config_from_model")
        self._options = sess_options or SessionOptions()
        if self._options.enable_profiling or self._options.optimized_model_filepath:
            warnings.warn("camber.onnxruntime writes neither a profile nor an optimised model", stacklevel=2)
        self._source = source_of(path_or_bytes)
        self._inputs = {port.name: with_named_sizes(port, self._options._named_sizes) for port in self._source.inputs}
        self._outputs = [with_named_sizes(port, self._options._named_sizes) for port in self._source.outputs]
        self._output_names = [port.name for port in self._outputs]
        for port in (*self._inputs.values(), *self._outputs):
            require_numpy_type(port)
        self._background = ThreadPoolExecutor(1, "camber.onnxruntime")  # whose thread starts with the first job
        self.set_providers(providers, provider_options)

    def set_providers(
        self, providers: Providers | None = None, provider_options: ProviderOptions | None = None
    ) -> None:
        choice = choose(providers, provider_options)
        threads = self._options.intra_op_num_threads
        options = native_options({"device": choice.device, "threads": threads if threads > 0 else usable_cores()})
        on_cpu = choice.device == "cpu"
        programs = Programs(
            self._source,
            self._inputs.values(),
            CacheRequest(keywords(device=choice.device)),
            lambda artifact: Model(_native.load(artifact, options)),
            on_cpu,
        )
        if not any(map(has_free_size, self._inputs.values())):
            self._compile_now(programs)
        self._choice, self._programs = choice, programs
        # A second model on a GPU would hold a second copy of the weights.
        self._turn = contextlib.nullcontext() if on_cpu else threading.Lock()

    def _compile_now(self, programs: Programs) -> None:
        try:
            specs = programs.fitting(assumed_sizes(self._inputs.values(), 0), {}).model.outputs
        except Error as error:
            if "--bind " in str(error):  # the first run brings the value
                return
            raise Fail(str(error)) from error
        self._outputs = [
            Port(spec.name, spec.declared_dtype.name, spec.shape if spec.least_shape is None else port.shape)
            for port in self._outputs
            for spec in [specs[port.name]]
        ]

    def run(
        self, output_names: Sequence[str] | None, input_feed: Mapping[str, Any], run_options: RunOptions | None = None
    ) -> list[Array]:
        """The named outputs, or all of them, as new arrays of the types that the model declares."""
        arrays = self._arrays_of(input_feed)
        names = self._names_of(output_names)
        if run_options is not None and run_options.terminate:
            raise Fail("Exiting due to terminate flag being set to true.")
        try:
            program = self._programs.fitting({name: array.shape for name, array in arrays.items()}, arrays)
            with self._turn:
                results = step(program, arrays)
        except Error as error:
            raise Fail(str(error)) from error
        return [as_declared(results[name], program.model.outputs[name].declared_dtype) for name in names]

    def run_with_ort_values(
        self,
        output_names: Sequence[str] | None,
        input_dict_ort_values: Mapping[str, OrtValue],
        run_options: RunOptions | None = None,
    ) -> list[OrtValue]:
        return [OrtValue(array) for array in self.run(output_names, input_dict_ort_values, run_options)]

    def run_async(
        self,
        output_names: Sequence[str] | None,
        input_feed: Mapping[str, Any],
        callback: Callable[[list[Array], Any, str], object],
        user_data: Any,
        run_options: RunOptions | None = None,
    ) -> None:
        """Runs take turns on another thread, where `callback` gets the outputs, `user_data`, and an error or ""."""
        self._require_inputs(input_feed)
        feed = dict(input_feed)

        def run_and_report() -> None:
            try:
                outputs, failure = self.run(output_names, feed, run_options), ""
            except Exception as error:
                outputs, failure = [], str(error) or repr(error)
            try:
                callback(outputs, user_data, failure)
            except Exception:
                logging.getLogger("camber").exception("the callback of run_async failed")

        self._background.submit(run_and_report)

    def io_binding(self) -> IOBinding:
        return IOBinding(self)

    def run_with_iobinding(self, iobinding: IOBinding, run_options: RunOptions | None = None) -> None:
        if not iobinding._buffers:
            raise RuntimeError("At least one output should be requested.")
        iobinding._receive(self.run(list(iobinding._buffers), iobinding._inputs, run_options))

    def _arrays_of(self, feed: Mapping[str, Any]) -> dict[str, Array]:
        if feed.keys() != self._inputs.keys():
            self._require_inputs(feed)
            extra = next(name for name in feed if name not in self._inputs)
            raise InvalidArgument(f"Invalid input name: {extra}; the inputs are {list(self._inputs)}")
        return {name: input_array(feed[name], port) for name, port in self._inputs.items()}

    def _require_inputs(self, feed: Mapping[str, Any]) -> None:
        if missing := [name for name in self._inputs if name not in feed]:
            raise ValueError(f"Required inputs ({missing}) are missing from input feed ({list(feed)}).")

    def _names_of(self, names: Sequence[str] | None) -> Sequence[str]:
        if isinstance(names, str):
            raise TypeError(f"output_names is a list of names or None, not {names!r}")
        for name in names or ():
            if name not in self._output_names:
                raise InvalidArgument(f"Invalid output name:{name}; the outputs are {self._output_names}")
        return names or self._output_names

    def get_inputs(self) -> list[NodeArg]:
        return [node_arg(port) for port in self._inputs.values()]

    def get_outputs(self) -> list[NodeArg]:
        return [node_arg(port) for port in self._outputs]

    def get_overridable_initializers(self) -> list[NodeArg]:
        """None: weights are compiled in, even those that the file lists as inputs."""
        return []

    def get_modelmeta(self) -> ModelMetadata:
        return ModelMetadata(**self._source.about)

    def get_providers(self) -> list[str]:
        return list(self._choice.options)

    def get_provider_options(self) -> dict[str, dict[str, str]]:
        return {name: dict(options) for name, options in self._choice.options.items()}

    def get_session_options(self) -> SessionOptions:
        return self._options

    def disable_fallback(self) -> None:
        """A run that fails is never tried again on another provider."""

    def end_profiling(self) -> str:
        """The profile's file, of which there is none."""
        return ""


def step(program: Program, arrays: dict[str, Array]) -> dict[str, Array]:
    """Each thread takes a model of its own, which has its own working memory and shares the weights."""
    try:
        model = program.idle.pop()
    except IndexError:
        model = program.load_another()
    try:
        return model.run({name: array for name, array in arrays.items() if name not in program.bound})
    finally:
        program.idle.append(model)
