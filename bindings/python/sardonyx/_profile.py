"""The steps of a run, and a profile of them in the trace format of Chrome and Perfetto."""

import json
import os
import threading
import time
from pathlib import Path
from typing import Any, NamedTuple

from sardonyx import _native


class Step(NamedTuple):
    """One call of a kernel, which computes one node or several fused ones."""

    backend: str
    kernel: str
    nodes: list[str]
    """Empty for a step that only changes a tensor's layout."""
    operators: list[str]
    note: str
    """Why the step is on the reference backend, or why its chain of fused nodes ends."""
    start: float
    """As `time.monotonic` counts."""
    milliseconds: float


def last_steps() -> list[Step]:
    """Those of this thread's last run, if that was traced."""
    return [Step(*fields) for fields in _native.take_trace()]


class Profile:
    def __init__(self, prefix: str) -> None:
        self.start_time_ns = time.time_ns()
        self._path = f"{prefix}_{time.strftime('%Y-%m-%d_%H-%M-%S')}_{self.start_time_ns % 10**9:09}.json"
        self._start = time.monotonic()
        self._events: list[dict[str, Any]] = []

    def add_run(self, start: float) -> None:
        """Call it on the thread that ran, at once."""
        seconds = time.monotonic() - start
        for step in last_steps():
            details = {"op_name": " + ".join(step.operators) or step.kernel, "provider": step.backend}
            name = f"{step.nodes[0] if step.nodes else step.kernel}_kernel_time"
            self._add("Node", name, step.start, step.milliseconds / 1000, details)
        self._add("Session", "model_run", start, seconds, {})

    def write(self) -> str:
        Path(self._path).write_text(json.dumps(self._events))
        return self._path

    def _add(self, category: str, name: str, start: float, seconds: float, details: dict[str, str]) -> None:
        times = {"ts": round((start - self._start) * 1e6), "dur": round(seconds * 1e6)}
        place = {"pid": os.getpid(), "tid": threading.get_native_id()}
        self._events.append({"cat": category, "name": name, "ph": "X", "args": details, **times, **place})
