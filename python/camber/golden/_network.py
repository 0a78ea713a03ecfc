"""One ONNX file in ONNX Runtime, in the float32 form that camber's precision is promised against."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TypeAlias

import numpy as np
import onnx
import onnxruntime
from onnx import TensorProto, helper, numpy_helper

from camber._arguments import Array
from camber._errors import Error
from camber._files import temporary_folder
from camber._tensors import TensorSpec, check_known, values_as
from camber.golden._onnx_files import load_onnx
from camber.golden._unsigned_products import make_products_unsigned

Arrays: TypeAlias = dict[str, Array]


@dataclass(frozen=True)
class Overrides:
    """What --shape, --bind and --state say."""

    shapes: Mapping[str, tuple[int, ...]]
    bound: Mapping[str, Array]
    states: Mapping[str, str]

    def check_names(self, networks: list["Network"]) -> None:
        inputs = {name: spec for network in networks for name, spec in network.declared.items()}
        check_known([*self.shapes, *self.bound, *self.states], inputs, "input")


def widen(body: onnx.GraphProto | onnx.FunctionProto) -> None:
    """Turn every float16 tensor and `Cast` target into float32, and tinygrad's layout hint into Identity."""
    graph = body if isinstance(body, onnx.GraphProto) else onnx.GraphProto()
    attributes = [attribute for node in body.node for attribute in node.attribute]
    for tensor in (*graph.initializer, *(attribute.t for attribute in attributes)):
        if tensor.data_type == TensorProto.FLOAT16:
            tensor.CopyFrom(numpy_helper.from_array(numpy_helper.to_array(tensor).astype(np.float32), tensor.name))
    for attribute in attributes:
        if attribute.name in ("to", "dtype") and attribute.i == TensorProto.FLOAT16:
            attribute.i = TensorProto.FLOAT
        if attribute.HasField("g"):
            widen(attribute.g)
    for value in (*graph.input, *graph.output, *body.value_info):
        if value.type.tensor_type.elem_type == TensorProto.FLOAT16:
            value.type.tensor_type.elem_type = TensorProto.FLOAT
    for node in body.node:
        if (node.domain, node.op_type) == ("org.tinygrad", "Contiguous"):
            node.domain, node.op_type = "", "Identity"


def start_session(model: onnx.ModelProto) -> onnxruntime.InferenceSession:
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.intra_op_num_threads = 1
    options.log_severity_level = 4
    # Through a file, since a widened model may outgrow the 2 GiB of one message.
    with temporary_folder() as folder:
        path = folder / "model.onnx"
        onnx.save(model, path, save_as_external_data=True, size_threshold=1 << 16)
        return onnxruntime.InferenceSession(path, options, providers=["CPUExecutionProvider"])


def input_specs(values: list[onnx.ValueInfoProto], overrides: Overrides) -> dict[str, TensorSpec]:
    """Free sizes follow from the overrides, then from other inputs with the same symbol. A free batch is 1."""
    declared = {value.name: value.type.tensor_type for value in values}
    given = {name: array.shape for name, array in overrides.bound.items() if array.ndim > 0} | dict(overrides.shapes)
    given = {name: shape for name, shape in given.items() if name in declared and fits(shape, declared[name])}
    if wrong := (overrides.shapes.keys() & declared.keys()) - given.keys():
        raise Error(f"--shape does not fit the input {min(wrong)!r}")
    symbols = {
        dimension.dim_param: size
        for name, shape in given.items()
        for dimension, size in zip(declared[name].shape.dim, shape, strict=False)
        if dimension.dim_param not in ("", "?", "None")
    }

    def size_of(name: str, axis: int, dimension: onnx.TensorShapeProto.Dimension) -> int:
        if not is_free(dimension):
            return dimension.dim_value
        if dimension.dim_param in symbols or axis == 0 or "batch" in dimension.dim_param.lower():
            return symbols.get(dimension.dim_param, 1)
        raise Error(f"the input {name!r} has free sizes; fix them with --shape")

    specs = {}
    for name, tensor in declared.items():
        shape = given.get(name) or tuple(size_of(name, *each) for each in enumerate(tensor.shape.dim))
        dtype = np.dtype(helper.tensor_dtype_to_np_dtype(tensor.elem_type) if tensor.elem_type else object)
        if dtype.kind not in "biuf":
            raise Error(f"the input {name!r} is not a tensor of numbers")
        specs[name] = TensorSpec(name, shape, dtype, dtype)
    return specs


def is_free(dimension: onnx.TensorShapeProto.Dimension) -> bool:
    return not dimension.HasField("dim_value") or dimension.dim_value < 0


def fits(shape: tuple[int, ...], tensor: onnx.TypeProto.Tensor) -> bool:
    if min(shape) < 0 or not tensor.HasField("shape"):
        return min(shape) >= 0
    pairs = zip(shape, tensor.shape.dim, strict=False)
    return len(shape) == len(tensor.shape.dim) and all(is_free(each) or each.dim_value == n for n, each in pairs)


def bound_value(array: Array, spec: TensorSpec) -> Array:
    if array.ndim == 0:
        return np.full(spec.shape, values_as(array, spec))
    if array.shape not in (spec.shape, (math.prod(spec.shape),)):
        raise Error(f"--bind gives {spec.name!r} the shape {list(array.shape)}, but it has {list(spec.shape)}")
    return values_as(array, spec).reshape(spec.shape)


class Network:
    """Its `inputs` and results leave out what is bound and both ends of each state, as an artifact's do."""

    def __init__(self, path: Path, overrides: Overrides) -> None:
        self.path = path
        try:
            model = load_onnx(path)
            widen(model.graph)
            for function in model.functions:
                widen(function)
            make_products_unsigned(model)
            self._session = start_session(model)
        except Exception as error:  # neither library has a base class for its errors
            raise Error(f"ONNX Runtime cannot load {str(path)!r}: {error}") from None
        weights = {tensor.name for tensor in model.graph.initializer}
        self.metadata = {entry.key: entry.value for entry in model.metadata_props}
        self.declared = input_specs([value for value in model.graph.input if value.name not in weights], overrides)
        self.output_names = [value.name for value in model.graph.output]
        self.inputs = {name: spec for name, spec in self.declared.items() if name not in overrides.bound}
        self._fixed = {
            name: bound_value(array, self.declared[name])
            for name, array in overrides.bound.items()
            if name in self.declared
        }
        self._fed_back: set[str] = set()
        for name, output in overrides.states.items():
            if name in self.inputs:
                self.make_state(name, output)

    def make_state(self, name: str, output: str) -> None:
        if output not in self.output_names:
            raise Error(f"--state names {output!r}, which is not an output")
        spec = self.inputs.pop(name)
        self._fixed[name] = np.zeros(spec.shape, spec.dtype)
        self._fed_back.add(output)

    def run(self, inputs: Arrays) -> Arrays:
        try:
            results = self._session.run(self.output_names, self._fixed | inputs)
        except Exception as error:
            raise Error(f"ONNX Runtime cannot run {str(self.path)!r}: {error}") from None
        named = zip(self.output_names, results, strict=True)
        return {name: array for name, array in named if name not in self._fed_back}


def random_array(spec: TensorSpec, generator: np.random.Generator) -> Array:
    """Bytes span their range, and wider integers, which may be indices, are small. Floats lie in (0, 1]."""
    if spec.dtype.kind == "f":
        return np.asarray(1 - generator.random(spec.shape), spec.dtype)
    limit = 2 if spec.dtype.kind == "b" else 256 if spec.dtype.itemsize == 1 else 4
    return np.asarray(generator.integers(0, limit, spec.shape)).astype(spec.dtype)


def plain_step(network: Network, generator: np.random.Generator) -> tuple[Arrays, Arrays]:
    inputs = {name: random_array(spec, generator) for name, spec in network.inputs.items()}
    return inputs, network.run(inputs)
