import enum
from collections.abc import Mapping, Sequence
from typing import Any, type_check_only

version: str

class ValueKind(enum.Enum):
    unknown = 0
    tensor = 1
    sequence = 2
    map = 3

class Backend(enum.Enum):
    auto = 0
    reference = 1
    onednn = 2

class Precision(enum.Enum):
    full = 0
    fast = 1

class ValueInfo:
    name: str
    kind: ValueKind
    element: int
    key: int
    optional: bool
    shape: list[int | str | None] | None

class ShapeReport:
    values: list[ValueInfo]
    conditions: list[str]
    data_bounds: list[str]
    unknown_because: dict[str, str]
    warnings: list[str]

class StatePair:
    output: str
    input: str
    def __init__(self, output: str, input: str, /) -> None: ...

class Program: ...

class Model:
    @staticmethod
    def load(
        source: str | bytes,
        external_data: Mapping[str, bytes],
        folder: str,
        initializers: Mapping[str, Any],
        /,
    ) -> Model: ...
    def inputs(self) -> list[ValueInfo]: ...
    def optional_inputs(self) -> list[ValueInfo]: ...
    def overridable_inputs(self) -> list[ValueInfo]: ...
    def outputs(self) -> list[ValueInfo]: ...
    def completed_outputs(self, dims: Mapping[str, int], /) -> list[ValueInfo]: ...
    def state_pairs(self) -> list[StatePair]: ...
    def metadata(self) -> dict[str, Any]: ...
    def operators(self) -> dict[str, int]: ...
    def infer_shapes(
        self, shapes: Mapping[str, Sequence[int | str | None]], dims: Mapping[str, int], /
    ) -> ShapeReport: ...
    def compile(self, backend: Backend, threads: int, precision: Precision, /) -> Program: ...

class StopSource:
    def request_stop(self) -> None: ...
    def stop_requested(self) -> bool: ...

@type_check_only
class Runner:
    def run(
        self,
        names: Sequence[str],
        feed: dict[str, Any],
        terminate: StopSource | None,
        buffers: dict[str, Any] | None,
    ) -> list[Any]: ...
    def release_memory(self) -> None: ...

class SessionPool(Runner):
    def __init__(self, program: Program, max_memory: int, traced: bool, /) -> None: ...

class StatefulSession(Runner):
    def __init__(
        self, program: Program, max_memory: int, traced: bool, state: Sequence[StatePair], /
    ) -> None: ...
    def state(self, name: str, /) -> Any: ...
    def set_state(self, name: str, value: Any) -> None: ...
    def shorten_state(self, length: int, /) -> None: ...
    def reset_state(self) -> None: ...

def copy_for(source: str, target: str, /) -> tuple[bytes, str, bytes]: ...
def take_trace() -> list[tuple[str, str, list[str], list[str], str, float, float]]: ...
