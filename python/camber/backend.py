"""camber as an onnx.backend. A model is compiled when it is first run, since its inputs decide its shapes."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from onnx.backend.base import Backend, BackendRep, namedtupledict

import camber
from camber import _native
from camber._files import temporary_folder

Arrays = dict[str, np.ndarray[Any, Any]]


class PreparedModel(BackendRep):
    """Compiles again whenever the inputs' shapes change, or the value of one that decides a shape."""

    def __init__(self, model: onnx.ModelProto, device: str = "cpu") -> None:
        weights = {tensor.name for tensor in model.graph.initializer}
        self._model = model
        self._device = device
        self._inputs = [port.name for port in model.graph.input if port.name not in weights]
        self._shapes: dict[str, tuple[int, ...]] | None = None
        self._compiled: Any = None
        self.bound: Arrays = {}  # the inputs that the compiler had to know

    def run(self, inputs: Any, **_: Any) -> tuple[Any, ...]:
        """Take a sequence or a mapping of arrays, and give the outputs in the types that the model declares."""
        arrays = self._named(inputs)
        shapes = {name: array.shape for name, array in arrays.items()}
        if shapes != self._shapes or not all(np.array_equal(arrays[name], x) for name, x in self.bound.items()):
            self._compile(arrays)
            self._shapes = shapes
        results = self._compiled.run({name: x for name, x in arrays.items() if name not in self.bound})
        ports = self._model.graph.output
        outputs = namedtupledict("Outputs", [port.name for port in ports])
        return tuple.__new__(outputs, [_as_declared(results[port.name], port) for port in ports])

    def _named(self, inputs: Any) -> Arrays:
        if not isinstance(inputs, Mapping):
            values = inputs if isinstance(inputs, Sequence) else [inputs]
            if len(values) != len(self._inputs):
                raise camber.Error(f"the model takes {len(self._inputs)} input(s), but {len(values)} were given")
            inputs = dict(zip(self._inputs, values, strict=True))
        if set(inputs) != set(self._inputs):
            raise camber.Error(f"the model takes the inputs {self._inputs}, not {list(inputs)}")
        for name, value in inputs.items():
            if not isinstance(value, np.ndarray | np.generic | int | float):
                raise camber.Error(f"input {name!r} must be an array, not {type(value).__name__}")
        return {name: _widened(np.asarray(value)) for name, value in inputs.items()}

    def _compile(self, arrays: Arrays) -> None:
        shapes = {name: array.shape for name, array in arrays.items() if array.ndim > 0}
        bound: Arrays = {}
        target = "host" if self._device == "cpu" else self._device.partition(":")[0]
        with temporary_folder() as folder:
            source, artifact = Path(folder, "model.onnx"), Path(folder, "model.camber")
            source.write_bytes(self._model.SerializeToString())
            while not artifact.exists():
                try:
                    camber.compile(source, artifact, targets=[target], shapes=shapes, bind=bound)
                except camber.Error as error:
                    asked = {name for name in arrays if f"--bind {name}=" in str(error)} - set(bound)
                    if not asked:
                        raise
                    bound |= {name: arrays[name].copy() for name in asked}
            self._compiled, self.bound = camber.load(artifact, device=self._device), bound


def _widened(array: np.ndarray[Any, Any]) -> np.ndarray[Any, Any]:
    """An array of one of ml_dtypes' narrow types, in the type that holds it in camber."""
    if array.dtype.type.__module__ != "ml_dtypes":
        return array
    name = array.dtype.name
    return array.astype(np.float32 if "float" in name else np.uint8 if name.startswith("u") else np.int8)


def _as_declared(array: np.ndarray[Any, Any], port: onnx.ValueInfoProto) -> np.ndarray[Any, Any]:
    declared = port.type.tensor_type.elem_type
    if declared == onnx.TensorProto.UNDEFINED:
        return array
    with np.errstate(over="ignore"):
        return array.astype(onnx.helper.tensor_dtype_to_np_dtype(declared), copy=False)


class CamberBackend(Backend):
    @classmethod
    def prepare(cls, model: onnx.ModelProto, device: str = "CPU", **_: Any) -> PreparedModel:
        if not cls.supports_device(device):
            raise camber.Error(f"the backend runs on 'CPU', and on 'CUDA' where there is such a GPU; not {device!r}")
        return PreparedModel(model, device.lower())

    @classmethod
    def run_node(
        cls, node: onnx.NodeProto, inputs: Any, device: str = "CPU", outputs_info: Any = None, **options: Any
    ) -> tuple[Any, ...]:
        names = [name for name in node.input if name]
        arrays = {name: np.asarray(value) for name, value in zip(names, inputs, strict=True)}
        given = [
            onnx.helper.make_tensor_value_info(name, onnx.helper.np_dtype_to_tensor_dtype(x.dtype), x.shape)
            for name, x in arrays.items()
        ]
        taken = [onnx.helper.make_empty_tensor_value_info(name) for name in node.output if name]
        opset = onnx.helper.make_opsetid("", options.get("opset_version", onnx.defs.onnx_opset_version()))
        model = onnx.helper.make_model(onnx.helper.make_graph([node], "node", given, taken), opset_imports=[opset])
        return cls.prepare(onnx.shape_inference.infer_shapes(model), device).run(arrays)

    @classmethod
    def supports_device(cls, device: str) -> bool:
        if device.upper() == "CPU":
            return True
        family = device.lower().partition(":")[0]
        names = _native.device_names(family) if family in ("cuda", "opencl") else []
        return any(device.lower() in (name, family) for name in names)


is_compatible = CamberBackend.is_compatible
prepare = CamberBackend.prepare
run_model = CamberBackend.run_model
run_node = CamberBackend.run_node
supports_device = CamberBackend.supports_device
