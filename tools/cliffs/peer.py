"""ONNX Runtime's side."""

import statistics
import time
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnxruntime
from onnx import helper, numpy_helper
from onnxruntime.capi import _pybind_state as registry

from zoo.inputs import Array, Feeds

from .budget import THREADS, runs_for

VERSION: str = onnxruntime.__version__


class PeerError(Exception):
    """ONNX Runtime refused a case."""


def operators() -> set[str]:
    """Those with a CPU kernel, and those that it knows and can expand into their function bodies."""
    kernels = {
        (kernel.domain, kernel.op_name)
        for kernel in registry.get_all_opkernel_def()
        if kernel.provider == "CPUExecutionProvider"
    }
    newest = next(opset for opset in range(onnx.defs.onnx_opset_version(), 0, -1) if _loads(opset))
    known = {(s.domain, s.name) for s in registry.get_all_operator_schema() if s.since_version <= newest}
    functions = {
        (schema.domain, schema.name)
        for schema in onnx.defs.get_all_schemas()
        if schema.has_function or schema.has_context_dependent_function  # type: ignore[attr-defined]
    }
    return {f"{domain}.{name}".lstrip(".") for domain, name in kernels | (known & functions)}


def _session(model: Path | bytes) -> Any:
    options = onnxruntime.SessionOptions()
    options.log_severity_level = 4
    options.intra_op_num_threads = THREADS
    return onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])


def _constant(array: Array, opset: int) -> Any:
    """A session that gives the array."""
    node = helper.make_node("Constant", [], ["y"], value=numpy_helper.from_array(array))
    graph = helper.make_graph([node], "constant", [], [onnx.ValueInfoProto(name="y")])
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", opset)], ir_version=10)
    return _session(model.SerializeToString())


def _loads(opset: int) -> bool:
    """It has the schemas of an unreleased opset, and refuses its models."""
    try:
        _constant(np.zeros(1), opset)
    except registry.Fail:
        return False
    return True


def _value(array: Array) -> Any:
    if array.dtype != object:
        return onnxruntime.OrtValue.ortvalue_from_numpy(array)
    # Only a model can make an OrtValue of strings.
    return _constant(array, 21).run_with_ort_values(None, {})[0]


class _Runner:
    """Inputs and outputs stay OrtValues, so that no conversion from or to Python is timed."""

    def __init__(self, model: Path, feeds: Feeds, in_place: Mapping[str, str]) -> None:
        values = {name: _value(array.copy()) for name, array in feeds.items()}
        self.values, self.in_place = values, in_place
        self.session = _session(model)
        self.binding = self.session.io_binding()
        for name, value in values.items():
            self.binding.bind_ortvalue_input(name, value)

    def run_ms(self) -> float:
        # Bound afresh, each output is allocated by the run, as ours are.
        self.binding.clear_binding_outputs()
        for output in self.session.get_outputs():
            if output.name in self.in_place:
                self.binding.bind_ortvalue_output(output.name, self.values[self.in_place[output.name]])
            else:
                self.binding.bind_output(output.name)
        start = time.perf_counter()
        self.session.run_with_iobinding(self.binding)
        return 1000 * (time.perf_counter() - start)


def median_ms(model: Path, feeds: Feeds, in_place: Mapping[str, str]) -> float:
    """The session ends with the call, so its threads do not spin while ours are timed."""
    try:
        runner = _Runner(model, feeds, in_place)
        runner.run_ms()
        warmup, runs = runs_for(runner.run_ms())
        return statistics.median([runner.run_ms() for _ in range(warmup + runs)][warmup:])
    except Exception as error:  # Its exceptions have no other common base.
        raise PeerError(f"ONNX Runtime: {error}") from None


def outputs(model: Path, feeds: Feeds, in_place: Mapping[str, str]) -> list[Any]:
    if not in_place:
        return list(_session(model).run(None, feeds))
    runner = _Runner(model, feeds, in_place)
    runner.run_ms()
    return list(runner.binding.copy_outputs_to_cpu())
