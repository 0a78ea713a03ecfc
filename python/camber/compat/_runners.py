"""Runners shaped like sunnypilot's. The caller warps the images and keeps the history."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from camber import _native
from camber._arguments import Array, ArrayLike, PathLike, as_array, by_name, path_text
from camber._dlpack import device_of
from camber._errors import Error
from camber._model import LoadOptions, Model, open_session
from camber._slices import declared_slices
from camber._tensors import TensorSpec, check_known, values_as
from camber._typing import Unpack
from camber.compat._cl_images import ClBuffer, QueueBeside, buffer_of
from camber.compat._constants import Constants
from camber.compat._metadata import has_cabin_heads

FEATURES = "features_buffer"
ROWS_AT_FULL_RATE = 99  # a model with this many rows of features has one for every step
STEPS_PER_ROW = 4  # in any other


def steps_per_row(shapes: Mapping[str, tuple[int, ...]]) -> int:
    shape = shapes.get(FEATURES, ())
    return STEPS_PER_ROW if len(shape) > 2 and shape[1] < ROWS_AT_FULL_RATE else 1


class Runner:
    """One artifact that was compiled without `openpilot=True`. `load_options` are those of `camber.load`."""

    input_shapes: dict[str, tuple[int, ...]]
    output_slices: dict[str, slice]
    vision_input_names: list[str]
    inputs: dict[str, Any]
    """What `run_model` will read. Each input stays until it is prepared again."""
    constants: Any = Constants
    is_20hz: bool
    """sunnypilot's name for a model that steps at 20 Hz and sees its history at 5 Hz."""
    is_20hz_3d = False
    """Whether it is a vision and a policy model."""

    def __init__(self, path: PathLike, **load_options: Unpack[LoadOptions]) -> None:
        session, name = open_session(path, **load_options), path_text(path, "the artifact")
        if session.pipeline != "none":
            raise Error(f"{name!r} keeps its own history; compile it without --openpilot, or use camber.Driving")
        self.model = Model(session)
        self.input_shapes = {spec.name: spec.shape for spec in self.model.inputs.values()}
        self.output_slices = declared_slices(self.model.metadata, name)
        self.vision_input_names = [key for key in self.input_shapes if "img" in key]
        self.is_20hz = steps_per_row(self.input_shapes) > 1
        self.inputs = {}
        self._path, self._load_options = Path(name).absolute(), load_options

        self._vector = self.model.outputs.get("outputs") or next(iter(self.model.outputs.values()))
        length = self._vector.shape[-1] if self._vector.shape else 0
        if self._vector.dtype != np.float32 or np.prod(self._vector.shape) != length:
            raise Error(f"the heads of {name!r} must be in a float32 [1,N] output, not {self._vector}")
        heads = [(head, *part.indices(length)[:2]) for head, part in self.output_slices.items() if head != "pad"]
        self._parser = _native.HeadParser(heads, has_cabin_heads(self.output_slices))

    def prepare_vision_inputs(self, imgs_cl: Mapping[str, Any] | None, frames: Mapping[str, Any] | None = None) -> None:
        """Take the images of the next run, which are already warped.

        One that is on the model's GPU is read there by `run_model`. Any other is copied: it is
        `frames[name].buffer_from_cl(imgs_cl[name])` if there is such a frame, and otherwise the array `imgs_cl[name]`.
        """
        self.inputs.update(self._images(by_name(imgs_cl, "imgs_cl"), by_name(frames, "frames")))

    def prepare_policy_inputs(self, numpy_inputs: Mapping[str, ArrayLike] | None) -> None:
        """Copy the other inputs of the next run, cast to the model's types."""
        self.inputs.update(fitted(by_name(numpy_inputs, "numpy_inputs"), self.model.inputs))

    def prepare_inputs(
        self,
        imgs_cl: Mapping[str, Any] | None,
        numpy_inputs: Mapping[str, ArrayLike] | None,
        frames: Mapping[str, Any] | None = None,
    ) -> dict[str, Any]:
        """Prepare both kinds of input, and return them all."""
        self.prepare_policy_inputs(numpy_inputs)
        self.prepare_vision_inputs(imgs_cl, frames)
        return self.inputs

    def run_model(self) -> dict[str, Array]:
        """Run the prepared inputs. Returns the parsed heads, `raw` and any further outputs, as new arrays."""
        outputs = self.model.run(self.inputs)
        raw = outputs.pop(self._vector.name).reshape(1, -1)
        return outputs | self._parser.parse(raw) | {"raw": raw}

    def _images(self, given: Mapping[str, Any], frames: Mapping[str, Any]) -> dict[str, Any]:
        check_known(given, self.model.inputs, "input")
        return {name: self._image(image, self.model.inputs[name], frames.get(name)) for name, image in given.items()}

    def _image(self, image: Any, spec: TensorSpec, frame: Any) -> Any:
        if hasattr(image, "mem_address") and self.model.device.startswith("opencl"):
            buffer = buffer_of(image)
            if buffer.size == np.prod(spec.shape) * spec.dtype.itemsize:  # or else its bytes must be widened
                self._join_context_of(buffer)
                return buffer
        if hasattr(frame, "buffer_from_cl"):
            image = frame.buffer_from_cl(image)
        elif device_of(image) is not None:
            return image
        return cast(as_array(image, f"the input {spec.name!r}"), spec)

    def _join_context_of(self, buffer: ClBuffer) -> None:
        """Kernels can read only the buffers of their own context, and the first image is what reveals the caller's."""
        if self._load_options.get("opencl_queue") is not None:
            return
        options = self._load_options | {"device": "auto", "tinygrad_dev": None, "opencl_queue": QueueBeside(buffer)}
        model = Model(open_session(self._path, **options))
        if any(getattr(model, part) != getattr(self.model, part) for part in ("inputs", "outputs", "metadata")):
            raise Error(f"{str(self._path)!r} has changed since it was loaded; make a new runner")
        self.model, self._load_options = model, options


class SplitRunner:
    """A vision and a policy artifact, with the attributes and methods of a `Runner`.

    Args:
        keep_features: The runner keeps the history of `hidden_state` itself, so the policy sees this run's, as in
            openpilot. By default, as in sunnypilot, it sees the `features_buffer` that was prepared, which is older.
    """

    constants: Any = Constants
    is_20hz: bool
    is_20hz_3d = True

    def __init__(
        self, vision: PathLike, policy: PathLike, *, keep_features: bool = False, **load_options: Unpack[LoadOptions]
    ) -> None:
        self.vision_runner = Runner(vision, **load_options)
        self.policy_runner = Runner(policy, **load_options)
        if not self.vision_runner.vision_input_names:
            raise Error(f"{path_text(vision, 'vision')!r} takes no image; give the vision artifact first")
        self.input_shapes = self.policy_runner.input_shapes | self.vision_runner.input_shapes
        self.output_slices = self.policy_runner.output_slices | self.vision_runner.output_slices
        self.vision_input_names = list(self.vision_runner.vision_input_names)
        self.is_20hz = self.policy_runner.is_20hz
        self._features = self._empty_features() if keep_features else None

    @property
    def inputs(self) -> dict[str, Any]:
        """What `run_model` will read."""
        return self.policy_runner.inputs | self.vision_runner.inputs

    def prepare_vision_inputs(self, imgs_cl: Mapping[str, Any] | None, frames: Mapping[str, Any] | None = None) -> None:
        """As `Runner.prepare_vision_inputs`."""
        self.vision_runner.prepare_vision_inputs(imgs_cl, frames)

    def prepare_policy_inputs(self, numpy_inputs: Mapping[str, ArrayLike] | None) -> None:
        """As `Runner.prepare_policy_inputs`. Each input goes to whichever of the models takes it."""
        specs = self.policy_runner.model.inputs | self.vision_runner.model.inputs
        arrays = fitted(by_name(numpy_inputs, "numpy_inputs"), specs)
        for runner in (self.vision_runner, self.policy_runner):
            runner.inputs.update({name: array for name, array in arrays.items() if name in runner.input_shapes})

    def prepare_inputs(
        self,
        imgs_cl: Mapping[str, Any] | None,
        numpy_inputs: Mapping[str, ArrayLike] | None,
        frames: Mapping[str, Any] | None = None,
    ) -> dict[str, Any]:
        """Prepare both kinds of input, and return them all."""
        self.prepare_policy_inputs(numpy_inputs)
        self.prepare_vision_inputs(imgs_cl, frames)
        return self.inputs

    def run_model(self) -> dict[str, Array]:
        """Run both models, and return the heads of both. `raw` joins their vectors, vision first.

        As in sunnypilot, `output_slices` index each file's own vector, so a policy's do not index `raw`.
        """
        vision, features = self.vision_runner.run_model(), None
        if self._features is not None:
            features = np.concatenate([self._features[1:], vision["hidden_state"]])
            rows = features[:: steps_per_row(self.input_shapes)]
            self.policy_runner.prepare_policy_inputs({FEATURES: rows.ravel()})
        policy = self.policy_runner.run_model()
        if features is not None and np.isfinite(features[-1]).all():  # a NaN would spoil the next five seconds
            self._features = features
        return policy | vision | {"raw": np.concatenate([vision["raw"], policy["raw"]], axis=1)}

    def reset(self) -> None:
        """Forget the features that `keep_features` has kept."""
        if self._features is not None:
            self._features.fill(0)

    def _empty_features(self) -> Array:
        """A row for every step, oldest first."""
        shape, head = (
            self.policy_runner.input_shapes.get(FEATURES, ()),
            self.vision_runner.output_slices.get("hidden_state"),
        )
        width = 0 if head is None else len(range(self.vision_runner._vector.shape[-1])[head])
        if len(shape) < 3 or np.prod(shape) != shape[1] * width:
            raise Error(
                f"keep_features needs a policy with a {FEATURES!r} whose rows the vision's 'hidden_state' fills"
            )
        return np.zeros((steps_per_row(self.input_shapes) * (shape[1] - 1) + 1, width), np.float32)


def fitted(given: Mapping[str, Any], specs: Mapping[str, TensorSpec]) -> dict[str, Array]:
    check_known(given, specs, "input")
    return {name: cast(as_array(value, f"the input {name!r}"), specs[name]) for name, value in given.items()}


def cast(array: Array, spec: TensorSpec) -> Array:
    """A copy. openpilot's host code passes flat images, float64 vectors, and arrays without their leading 1."""
    is_flat = array.ndim == 1 and array.size == np.prod(spec.shape)
    if not is_flat and array.squeeze().shape != tuple(size for size in spec.shape if size != 1):
        raise Error(f"the input {spec.name!r} must have the shape {list(spec.shape)}, not {list(array.shape)}")
    return values_as(array, spec).reshape(spec.shape)
