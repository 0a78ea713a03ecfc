"""`camber.load`, of an artifact or of an ONNX model."""

import os
from collections.abc import Mapping
from typing import Any

from camber import _native
from camber._arguments import Array, ArrayLike, as_array, by_name, listed, path_text
from camber._bounds import Sizes, has_free_size, is_declared
from camber._compile import CompileOptions
from camber._errors import Error
from camber._keywords import bound_keywords, keywords
from camber._model import LoadOptions, Model, native_options
from camber._on_demand import CacheRequest, Programs
from camber._onnx_source import ModelSource, OnnxSource, Port, as_files, content_of
from camber._typing import Unpack

GPU_TARGETS = ("auto", "amd", "cuda", "opencl")


class WideningModel(Model):
    """An ONNX model with free sizes, which is compiled again for an input outside their bounds."""

    def __init__(self, programs: Programs, ports: list[Port]) -> None:
        self._programs = programs
        self._ports = ports
        self._become(programs.first().model)

    def run(self, inputs: Mapping[str, ArrayLike], out: Mapping[str, Any] | None = None) -> dict[str, Array]:
        if sizes := self._declared_sizes(by_name(inputs, "inputs")):
            self._become(model := self._programs.fitting(sizes, {}).model)
            return model.run(inputs, out)
        return super().run(inputs, out)

    def _declared_sizes(self, inputs: Mapping[str, Any]) -> Sizes | None:
        """None for inputs that no bounds would take, which the step then refuses."""
        sizes = {
            name: tuple((value if hasattr(value, "shape") else as_array(value, f"the input {name!r}")).shape)
            for name, value in inputs.items()
        }
        fits = sizes.keys() == self.inputs.keys() and all(is_declared(sizes[port.name], port) for port in self._ports)
        return sizes if fits else None

    def _become(self, model: Model) -> None:
        vars(self).update(vars(model))


def load_onnx(model: ModelSource, options: _native.LoadOptions, given: CompileOptions, device: str) -> Model:
    def load_compiled(artifact: _native.ArtifactInMemory) -> Model:
        return Model(_native.load(artifact, options))

    chosen = {name: value for name, value in given.items() if name not in ("bind", "progress", "cancel")}
    if "targets" in given:
        chosen["targets"] = listed(given["targets"])
        if not chosen["targets"]:
            raise Error("targets is empty")
    elif options.target:
        chosen["targets"] = options.target
    bind = by_name(given.get("bind"), "bind")
    request = CacheRequest(
        keywords(device=device, **chosen) | bound_keywords(bind), given.get("progress"), given.get("cancel")
    )
    if not (given.get("shapes") or given.get("states") or given.get("openpilot")):
        source = OnnxSource(model)
        ports = [port for port in source.inputs if port.name not in bind]
        if any(map(has_free_size, ports)) and all(port.shape is not None for port in ports):
            targets = listed(chosen.get("targets", "host"))
            on_cpu = device in ("auto", "cpu") and not any(str(each).startswith(GPU_TARGETS) for each in targets)
            return WideningModel(Programs(source, ports, request, load_compiled, on_cpu), ports)
    with as_files([model]) as files:
        return load_compiled(request.artifact(files, {}))


def load(
    path: ModelSource,
    device: str = "auto",
    threads: int = 1,
    load_timeout: float | None = None,
    step_timeout: float | None = None,
    *,
    target: str | None = None,
    tinygrad_dev: str | None = None,
    opencl_form: str | None = None,
    opencl_queue: Any = None,
    streaming: bool = False,
    **compile_options: Unpack[CompileOptions],
) -> Model:
    """Verify and load an artifact, whose file may then change or go. An ONNX model is compiled into the cache first.

    An artifact holds native code, so load only what you would also execute.

    Args:
        path: An artifact or an .onnx file, the bytes of either, or a ModelProto.
        device: "auto", "cpu", "cuda[:N]" or "opencl[:N]"; "tinygrad:AMD", "tinygrad:QCOM" or "tinygrad:CL" for that
            device of the tinygrad that is importable; or the name of a driver that was plugged in.
        threads: How many share each step on a CPU, the caller's included.
        load_timeout: Seconds after which the load raises DeadlineError.
        step_timeout: Seconds after which a step raises DeadlineError and is discarded.
        target: Runs this variant of the artifact instead of the best one.
        tinygrad_dev: In place of `device`, a value of tinygrad's DEV such as "CPU:LLVM".
        opencl_form: "buffers" or "images", instead of the one that suits the OpenCL device.
        opencl_queue: Your in-order OpenCL queue, as an object with `int_ptr` or that number. The model runs there, and
            takes buffers of its context.
        streaming: Leaves none of the file in the page cache.
        compile_options: Those of `compile`, for an ONNX model. Without `shapes`, `states` or `openpilot`, its free
            sizes get generous bounds, which a larger input widens.
    """
    if unknown := compile_options.keys() - CompileOptions.__optional_keys__:
        raise TypeError(f"load() got an unexpected keyword argument {min(unknown)!r}")
    options = native_options(
        LoadOptions(
            device=device,
            threads=threads,
            load_timeout=load_timeout,
            step_timeout=step_timeout,
            target=target,
            tinygrad_dev=tinygrad_dev,
            opencl_form=opencl_form,
            opencl_queue=opencl_queue,
            streaming=streaming,
        )
    )
    content = content_of(path)
    file = file_name(path) if content is None else b""
    if content is None:
        is_onnx = file.endswith(b".onnx") and not _native.is_artifact(file)
    else:
        is_onnx = not _native.has_artifact_magic(content)
    if streaming and (is_onnx or content is not None):
        raise Error("streaming is for an artifact's file, not for bytes or an ONNX model")
    if is_onnx:
        compiled_for = "opencl" if opencl_queue is not None and options.device == "auto" else options.device
        return load_onnx(content or path, options, compile_options, compiled_for)
    if compile_options:
        raise Error(f"{min(compile_options)} is for an ONNX model, and an artifact is compiled already")
    return Model(_native.load(file if content is None else _native.copy_artifact(content, "the bytes"), options))


def file_name(path: Any) -> bytes:
    return os.fsencode(path_text(path, "the artifact"))
