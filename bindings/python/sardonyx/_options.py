"""ONNX Runtime's options. Those that only tune it are kept and have no effect."""

import copy
import enum
import os
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, NoReturn, Self

from sardonyx import _errors, _native
from sardonyx._types import Array
from sardonyx._values import OrtValue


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


class OrtExecutionProviderDevicePolicy(enum.IntEnum):
    DEFAULT = 0
    PREFER_CPU = 1
    PREFER_NPU = 2
    PREFER_GPU = 3
    MAX_PERFORMANCE = 4
    MAX_EFFICIENCY = 5
    MIN_OVERALL_POWER = 6


def _refuse(what: str, advice: str = "") -> NoReturn:
    raise _errors.NotImplemented(f"Sardonyx does not support {what}{advice and '; '}{advice}")


def _entry(entries: dict[str, str], key: str) -> str:
    if key not in entries:
        raise _errors.InvalidArgument(f"no configuration entry has the key {key!r}")
    return entries[key]


_REFUSED_ENTRIES = {
    ("session.load_model_format", "ORT"): "loading the ORT format",
    ("session.save_model_format", "ORT"): "saving the ORT format",
    ("ep.context_enable", "1"): "saving a provider's context",
}


# With slots, a misspelt option is an error.
@dataclass(kw_only=True, eq=False, slots=True)
class SessionOptions:
    intra_op_num_threads: int = 0
    """The threads of one run. 0 means one for each physical core."""
    enable_profiling: bool = False
    profile_file_prefix: str = "onnxruntime_profile_"
    optimized_model_filepath: str | os.PathLike[str] = ""
    """Gets a copy of the model as it is."""

    precision: Literal["full", "fast"] = "full"
    """Sardonyx's own, as are the next ones. "fast" lets products round their operands."""
    backend: Literal["auto", "reference", "onednn"] = "auto"
    max_memory: int = 0
    """The most bytes of tensors that a run may hold, weights aside. 0 means no limit but the machine's."""
    state: dict[str, str] | Literal["auto"] | None = None
    """The input that each of these outputs feeds on the next run. "auto" finds a KV cache by its names."""

    enable_cpu_mem_arena: bool = True
    enable_mem_pattern: bool = True
    enable_mem_reuse: bool = True
    execution_mode: ExecutionMode = ExecutionMode.ORT_SEQUENTIAL
    execution_order: ExecutionOrder = ExecutionOrder.DEFAULT
    graph_optimization_level: GraphOptimizationLevel = GraphOptimizationLevel.ORT_ENABLE_ALL
    inter_op_num_threads: int = 0
    log_severity_level: int = -1
    log_verbosity_level: int = 0
    logid: str = ""
    use_deterministic_compute: bool = False
    use_per_session_threads: bool = True

    _entries: dict[str, str] = field(default_factory=dict, init=False, repr=False)
    _dims: dict[str, int] = field(default_factory=dict, init=False, repr=False)
    _external_data: dict[str, bytes] = field(default_factory=dict, init=False, repr=False)
    _initializers: dict[str, Array] = field(default_factory=dict, init=False, repr=False)
    _providers: list[str] = field(default_factory=list, init=False, repr=False)

    def add_session_config_entry(self, key: str, value: str, /) -> None:
        if (key, value) in _REFUSED_ENTRIES:
            _refuse(_REFUSED_ENTRIES[key, value])
        self._entries[key] = value

    def get_session_config_entry(self, key: str, /) -> str:
        return _entry(self._entries, key)

    def add_free_dimension_override_by_name(self, name: str, size: int, /) -> None:
        """`get_inputs` and `get_outputs` then show the size. Other sizes still run."""
        self._dims[name] = int(size)

    def add_free_dimension_override_by_denotation(self, denotation: str, size: int, /) -> None:
        """Has no effect: each run is planned for its own sizes."""

    def add_external_initializers_from_files_in_memory(
        self, names: Sequence[str], buffers: Sequence[Any], lengths: Sequence[int], /
    ) -> None:
        for name, buffer, length in zip(names, buffers, lengths, strict=True):
            self._external_data[name] = bytes(memoryview(buffer).cast("B")[:length])

    def add_provider(self, name: str, options: dict[str, str], /) -> None:
        self._providers.append(name)

    def has_providers(self) -> bool:
        return bool(self._providers)

    def set_provider_selection_policy(self, policy: OrtExecutionProviderDevicePolicy, /) -> None:
        """Has no effect: every policy comes to the CPU."""

    def add_initializer(self, name: str, value: OrtValue, /) -> None:
        """A session copies it in place of the initializer of that name, if its model has one."""
        if not isinstance(value, OrtValue):
            raise TypeError(f"initializer {name!r} must be an OrtValue, not {type(value).__name__}")
        if name in self._initializers:
            raise _errors.InvalidArgument(f"initializer {name!r} is given twice")
        self._initializers[name] = value.numpy()

    def add_external_initializers(self, names: Sequence[str], values: Sequence[OrtValue], /) -> None:
        if len(names) != len(values):
            raise _errors.InvalidArgument(f"there are {len(names)} names for {len(values)} initializers")
        for name, value in zip(names, values, strict=True):
            self.add_initializer(name, value)

    def register_custom_ops_library(self, path: str, /) -> None:
        _refuse("ONNX Runtime's libraries of custom operators")

    def _copy(self) -> Self:
        """Shares the initializers, which may be most of a model."""
        return copy.deepcopy(self, {id(array): array for array in self._initializers.values()})


class RunOptions:
    __slots__ = (
        "_entries",
        "_stop",
        "log_severity_level",
        "log_verbosity_level",
        "logid",
        "only_execute_path_to_fetches",
    )

    def __init__(self) -> None:
        self.log_severity_level = -1
        self.log_verbosity_level = 0
        self.logid = ""
        self.only_execute_path_to_fetches = False
        self._entries: dict[str, str] = {}
        self._stop = _native.StopSource()

    @property
    def terminate(self) -> bool:
        """Set it, from any thread, to make the runs with these options raise `Fail`."""
        return self._stop.stop_requested()

    @terminate.setter
    def terminate(self, value: bool) -> None:
        if value:
            self._stop.request_stop()
        elif self.terminate:
            self._stop = _native.StopSource()

    def add_run_config_entry(self, key: str, value: str, /) -> None:
        self._entries[key] = value

    def get_run_config_entry(self, key: str, /) -> str:
        return _entry(self._entries, key)

    def add_active_adapter(self, adapter: object, /) -> None:
        _refuse("LoRA adapters", "feed their weights as inputs")
