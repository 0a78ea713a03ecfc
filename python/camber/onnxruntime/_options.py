"""Options of a session and of a run. Most say how ONNX Runtime should get its results, and have no effect here."""

import enum
from dataclasses import dataclass, field
from typing import NoReturn

from camber.onnxruntime.capi import onnxruntime_pybind11_state as errors

# Entries about threads, memory and optimisations that keep the model's meaning.
HARMLESS_ENTRIES = (
    "memory.",
    "session.allow_released_opsets_only",
    "session.disable_double_qdq_remover",
    "session.disable_prepacking",
    "session.disable_quant_qdq",
    "session.dynamic_block_base",
    "session.force_spinning_stop",
    "session.inter_op",
    "session.intra_op",
    "session.use_device_allocator_for_initializers",
    "session.use_env_allocators",
    "session.x64quantprecision",
)
# And those whose value asks for what camber does anyway.
HARMLESS_VALUES = {
    "session.load_model_format": "ONNX",
    "session.set_denormal_as_zero": "0",
    "optimization.enable_gelu_approximation": "0",
}


class GraphOptimizationLevel(enum.IntEnum):
    ORT_DISABLE_ALL = 0
    ORT_ENABLE_BASIC = 1
    ORT_ENABLE_EXTENDED = 2
    ORT_ENABLE_LAYOUT = 3
    ORT_ENABLE_ALL = 99


class ExecutionMode(enum.IntEnum):
    ORT_SEQUENTIAL = 0
    ORT_PARALLEL = 1


class ExecutionOrder(enum.IntEnum):
    DEFAULT = 0
    PRIORITY_BASED = 1
    MEMORY_EFFICIENT = 2


def unsupported(what: str) -> NoReturn:
    raise errors.NotImplemented(f"camber.onnxruntime does not support {what}")


@dataclass(slots=True, eq=False)
class SessionOptions:
    intra_op_num_threads: int = 0
    """How many threads share each run on the CPU; 0 is one for each usable core."""
    inter_op_num_threads: int = 0
    execution_mode: ExecutionMode = ExecutionMode.ORT_SEQUENTIAL
    execution_order: ExecutionOrder = ExecutionOrder.DEFAULT
    graph_optimization_level: GraphOptimizationLevel = GraphOptimizationLevel.ORT_ENABLE_ALL
    enable_cpu_mem_arena: bool = True
    enable_mem_pattern: bool = True
    enable_mem_reuse: bool = True
    enable_profiling: bool = False
    profile_file_prefix: str = "onnxruntime_profile_"
    optimized_model_filepath: str = ""
    log_severity_level: int = -1
    log_verbosity_level: int = 0
    logid: str = ""
    use_deterministic_compute: bool = False
    use_per_session_threads: bool = True
    _entries: dict[str, str] = field(default_factory=dict, repr=False)
    _named_sizes: dict[str, int] = field(default_factory=dict, repr=False)

    def add_session_config_entry(self, key: str, value: str, /) -> None:
        if not key.startswith(HARMLESS_ENTRIES) and HARMLESS_VALUES.get(key) != value:
            unsupported(f"the session's entry {key}={value}, which may change its results")
        self._entries[key] = value

    def get_session_config_entry(self, key: str, /) -> str:
        if key not in self._entries:
            raise RuntimeError(f"SessionOptions does not have configuration with key: {key}")
        return self._entries[key]

    def add_free_dimension_override_by_name(self, name: str, size: int, /) -> None:
        self._named_sizes[name] = size

    def add_free_dimension_override_by_denotation(self, *_: object) -> NoReturn:
        unsupported("denotations; use add_free_dimension_override_by_name")

    def add_initializer(self, *_: object) -> NoReturn:
        unsupported("add_initializer; put the weights into the model")

    def add_external_initializers(self, *_: object) -> NoReturn:
        unsupported("add_external_initializers; put the weights into the model, or into files beside it")

    def register_custom_ops_library(self, *_: object) -> NoReturn:
        unsupported("libraries of custom operators")


@dataclass(slots=True, eq=False)
class RunOptions:
    terminate: bool = False
    """Fails the runs that start while it is set."""
    only_execute_path_to_fetches: bool = False
    log_severity_level: int = -1
    log_verbosity_level: int = 0
    logid: str = ""
    _entries: dict[str, str] = field(default_factory=dict, repr=False)

    def add_run_config_entry(self, key: str, value: str, /) -> None:
        if not key.startswith("memory."):
            unsupported(f"the run's entry {key}={value}")
        self._entries[key] = value

    def get_run_config_entry(self, key: str, /) -> str:
        if key not in self._entries:
            raise RuntimeError(f"RunOptions does not have configuration with key: {key}")
        return self._entries[key]
