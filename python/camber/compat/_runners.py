"""Runners shaped like sunnypilot's. The caller warps the images and keeps the history."""

from collections.abc import Mapping
from typing import Any, Unpack

import numpy as np

from camber import _native
from camber._arguments import Array, ArrayLike, PathLike, as_array, by_name, path_text
from camber._errors import Error
from camber._model import LoadOptions, Model, open_session
from camber._slices import declared_slices
from camber._tensors import TensorSpec, check_known, values_as
from camber.compat._metadata import has_cabin_heads


class Runner:
    """One artifact that was compiled without `openpilot=True`. `load_options` are those of `camber.load`."""

    input_shapes: dict[str, tuple[int, ...]]
    output_slices: dict[str, slice]
    vision_input_names: list[str]
    inputs: dict[str, Array]
    """What `run_model` will read. Each input stays until it is prepared again."""

    def __init__(self, path: PathLike, **load_options: Unpack[LoadOptions]) -> None:
        session, name = open_session(path, **load_options), path_text(path, "the artifact")
        if session.pipeline != "none":
            raise Error(f"{name!r} keeps its own history; compile it without --openpilot, or use camber.Driving")
        self.model = Model(session)
        self.input_shapes = {spec.name: spec.shape for spec in self.model.inputs.values()}
        self.output_slices = declared_slices(self.model.metadata, name)
        self.vision_input_names = [key for key in self.input_shapes if "img" in key]
        self.inputs = {}

        self._vector = self.model.outputs.get("outputs") or next(iter(self.model.outputs.values()))
        length = self._vector.shape[-1] if self._vector.shape else 0
        if self._vector.dtype != np.float32 or np.prod(self._vector.shape) != length:
            raise Error(f"the heads of {name!r} must be in a float32 [1,N] output, not {self._vector}")
        heads = [(head, *part.indices(length)[:2]) for head, part in self.output_slices.items() if head != "pad"]
        self._parser = _native.HeadParser(heads, has_cabin_heads(self.output_slices))

    def prepare_inputs(
        self,
        imgs_cl: Mapping[str, Any] | None,
        numpy_inputs: Mapping[str, ArrayLike] | None,
        frames: Mapping[str, Any] | None = None,
    ) -> dict[str, Array]:
        """Copy the inputs of the next run, cast to the model's types, and return them all.

        An image is already warped. It is `frames[name].buffer_from_cl(imgs_cl[name])` if there is such a frame, and
        otherwise the array `imgs_cl[name]`.
        """
        self.inputs.update(fitted(gathered(imgs_cl, numpy_inputs, frames), self.model.inputs))
        return self.inputs

    def run_model(self) -> dict[str, Array]:
        """Run the prepared inputs. Returns the parsed heads, `raw` and any further outputs, as new arrays."""
        outputs = self.model.run(self.inputs)
        raw = outputs.pop(self._vector.name).reshape(1, -1)
        return outputs | self._parser.parse(raw) | {"raw": raw}


class SplitRunner:
    """A vision and a policy artifact, with the attributes and methods of a `Runner`.

    As in sunnypilot, the policy sees the `features_buffer` that was prepared, and so not this run's `hidden_state`. To
    give it that, call `vision_runner` and `policy_runner` in turn.
    """

    def __init__(self, vision: PathLike, policy: PathLike, **load_options: Unpack[LoadOptions]) -> None:
        self.vision_runner = Runner(vision, **load_options)
        self.policy_runner = Runner(policy, **load_options)
        if not self.vision_runner.vision_input_names:
            raise Error(f"{path_text(vision, 'vision')!r} takes no image; give the vision artifact first")
        self.input_shapes = self.policy_runner.input_shapes | self.vision_runner.input_shapes
        self.output_slices = self.policy_runner.output_slices | self.vision_runner.output_slices
        self.vision_input_names = list(self.vision_runner.vision_input_names)

    @property
    def inputs(self) -> dict[str, Array]:
        """What `run_model` will read."""
        return self.policy_runner.inputs | self.vision_runner.inputs

    def prepare_inputs(
        self,
        imgs_cl: Mapping[str, Any] | None,
        numpy_inputs: Mapping[str, ArrayLike] | None,
        frames: Mapping[str, Any] | None = None,
    ) -> dict[str, Array]:
        """As `Runner.prepare_inputs`. Each input goes to whichever of the models takes it."""
        specs = self.policy_runner.model.inputs | self.vision_runner.model.inputs
        arrays = fitted(gathered(imgs_cl, numpy_inputs, frames), specs)
        for runner in (self.vision_runner, self.policy_runner):
            runner.inputs.update({name: array for name, array in arrays.items() if name in runner.input_shapes})
        return self.inputs

    def run_model(self) -> dict[str, Array]:
        """Run both models, and return the heads of both. `raw` joins their vectors, vision first.

        As in sunnypilot, `output_slices` index each file's own vector, so a policy's do not index `raw`.
        """
        vision, policy = self.vision_runner.run_model(), self.policy_runner.run_model()
        return policy | vision | {"raw": np.concatenate([vision["raw"], policy["raw"]], axis=1)}


def gathered(
    imgs_cl: Mapping[str, Any] | None, numpy_inputs: Mapping[str, ArrayLike] | None, frames: Mapping[str, Any] | None
) -> dict[str, Any]:
    given: dict[str, Any] = dict(by_name(numpy_inputs, "numpy_inputs"))
    for name, image in by_name(imgs_cl, "imgs_cl").items():
        download = getattr(by_name(frames, "frames").get(name), "buffer_from_cl", None)
        given[name] = image if download is None else download(image)
    return given


def fitted(given: Mapping[str, Any], specs: Mapping[str, TensorSpec]) -> dict[str, Array]:
    check_known(given, specs, "input")
    return {name: cast(as_array(value, f"the input {name!r}"), specs[name]) for name, value in given.items()}


def cast(array: Array, spec: TensorSpec) -> Array:
    """A copy. openpilot's host code passes flat images, float64 vectors, and arrays without their leading 1."""
    is_flat = array.ndim == 1 and array.size == np.prod(spec.shape)
    if not is_flat and array.squeeze().shape != tuple(size for size in spec.shape if size != 1):
        raise Error(f"the input {spec.name!r} must have the shape {list(spec.shape)}, not {list(array.shape)}")
    return values_as(array, spec).reshape(spec.shape)
