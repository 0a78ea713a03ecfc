"""Compiling an ONNX model into the cache for the inputs that come."""

import mmap
import os
import threading
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field

import numpy as np

from camber import _native
from camber._arguments import Array, PathLike
from camber._bounds import Bounds, Sizes, assumed_sizes, bounds_around, covers, exactly, generous, snug, widened
from camber._errors import Cancelled, DeadlineError, Error
from camber._jobs import Flag, Keywords, Progress, compiler, run_job
from camber._keywords import keywords
from camber._model import Model
from camber._onnx_source import OnnxSource, Port

MOST_PROGRAMS = 8  # of one model in memory
MOST_BOUND_ELEMENTS = 64  # a larger input is data, which would compile the model again at every step


@dataclass(frozen=True)
class CacheRequest:
    options: Keywords
    progress: Callable[[Progress], object] | None = None
    cancel: Flag | None = None

    def artifact(self, files: list[PathLike], more: Keywords) -> _native.ArtifactInMemory:
        options = self.options | keywords(models=files) | more
        descriptor = run_job(compiler.open_cached, options, self.progress, self.cancel)
        with os.fdopen(descriptor, "rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
            return _native.copy_artifact(content, "the compiled model")


@dataclass(eq=False)
class Program:
    """One compilation of a model."""

    bounds: Bounds
    bound: dict[str, Array]
    """The inputs whose values the compiler had to know."""
    model: Model
    load_another: Callable[[], Model]
    idle: list[Model] = field(default_factory=list)
    """Those of its models that no thread is running."""
    last_taken: Sizes | None = None

    def takes(self, sizes: Sizes, values: Mapping[str, Array]) -> bool:
        if not self.is_for(values):
            return False
        if sizes != self.last_taken:
            try:
                self.model.output_shapes({name: sizes[name] for name in sizes if name not in self.bound})
            except Error:
                return False
            self.last_taken = sizes
        return True

    def is_for(self, values: Mapping[str, Array]) -> bool:
        return all(np.array_equal(values[name], value, equal_nan=True) for name, value in self.bound.items())


class Programs:
    """The compilations of one model. Any thread may ask for one."""

    def __init__(
        self,
        source: OnnxSource,
        inputs: Iterable[Port],
        request: CacheRequest,
        load: Callable[[_native.ArtifactInMemory], Model],
        on_cpu: bool,
    ) -> None:
        self._source = source
        self._inputs = list(inputs)
        self._request = request
        self._load = load
        self._ceilings = (generous, snug) if on_cpu else (snug,)  # a GPU allocates all that the bounds need
        self._programs: list[Program] = []  # the newest first; replaced whole, so that a reader needs no lock
        self._failed: list[Bounds] = []
        self._compiling = threading.Lock()

    def first(self) -> Program:
        """For a caller that has no inputs yet."""
        sizes = (4096, 1024, 64) if generous in self._ceilings else (1024, 64)
        *wider, narrowest = (
            bounds_around(assumed_sizes(self._inputs, size), self._inputs, self._ceilings[0]) for size in sizes
        )
        try:
            return self._keep(self._first_that_compiles(wider, {}) or self._compile(narrowest, {}))
        except Error as error:
            error.args = (f"{error}\ncamber chose bounds for the model's free sizes; load's `shapes` gives your own",)
            raise

    def fitting(self, sizes: Sizes, values: Mapping[str, Array]) -> Program:
        """One that takes inputs of these sizes. It may have to know some of `values`."""
        if program := self._find(sizes, values):
            return program
        with self._compiling:
            return self._find(sizes, values) or self._keep(self._compile_for(sizes, values))

    def _find(self, sizes: Sizes, values: Mapping[str, Array]) -> Program | None:
        for program in self._programs:
            if program.takes(sizes, values):
                return program
        return None

    def _compile_for(self, sizes: Sizes, values: Mapping[str, Array]) -> Program:
        """Exact sizes come last: they need no free size to compile, and their error is about these inputs."""
        exact = exactly(sizes)
        earlier = [program.bounds for program in self._programs if program.is_for(values)]
        if not any(covers(bounds, exact) for bounds in earlier):
            candidates = [bounds_around(sizes, self._inputs, ceiling) for ceiling in self._ceilings]
            candidates[:0] = [widened(candidates[0], bounds) for bounds in earlier[:1]]
            if program := self._first_that_compiles(candidates, values):
                if program.takes(sizes, values):
                    return program
                self._keep(program)
        return self._compile(exact, values)

    def _first_that_compiles(self, candidates: list[Bounds], values: Mapping[str, Array]) -> Program | None:
        for bounds in candidates:
            if bounds in self._failed:
                continue
            try:
                return self._compile(bounds, values)
            except (Cancelled, DeadlineError):
                raise
            except Error:
                self._failed.append(bounds)
        return None

    def _compile(self, bounds: Bounds, values: Mapping[str, Array]) -> Program:
        bound: dict[str, Array] = {}
        with self._source.file() as path:
            while True:
                shapes = {name: axes for name, axes in bounds.items() if axes and name not in bound}
                try:
                    artifact = self._request.artifact([path], keywords(shapes=shapes, bound_arrays=bound or None))
                    break
                except Error as error:
                    asked = [name for name in values if f"--bind {name}=" in str(error) and name not in bound]
                    if not asked or any(values[name].size > MOST_BOUND_ELEMENTS for name in asked):
                        raise
                    bound |= {name: values[name].copy() for name in asked}
        model = self._load(artifact)
        load = self._load  # not `self`, whose cycle would keep the memory until a collection
        return Program(bounds, bound, model, lambda: load(artifact), [model])

    def _keep(self, program: Program) -> Program:
        """One with free sizes may refuse what one with exact sizes takes, so only the former is superseded."""

        def is_superseded(other: Program) -> bool:
            has_range = any(least != most for axes in other.bounds.values() for least, most in axes)
            return has_range and not program.bound and covers(program.bounds, other.bounds)

        self._programs = [program, *(each for each in self._programs if not is_superseded(each))][:MOST_PROGRAMS]
        return program
