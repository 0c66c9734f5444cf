"""Checks in `sardonyx explain` that the heavy nodes run on fast kernels."""

import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import onnx

from . import inputs, report
from .catalog import Model
from .command import CommandError, Sardonyx

Steps = list[dict[str, Any]]


def _products(graph: onnx.GraphProto) -> list[str]:
    """The Conv, MatMul and Gemm nodes that cannot be folded, because they depend on an input."""
    varying = {value.name for value in graph.input} - {tensor.name for tensor in graph.initializer}
    names = []
    for node in graph.node:
        if varying.intersection(node.input):
            varying.update(filter(None, node.output))
            if node.op_type in ("Conv", "MatMul", "Gemm"):
                names.append(node.name)
    return names


def _heavy_on_reference(steps: Steps) -> list[str]:
    """Under any of their quantised names, too."""
    words = ("Conv", "MatMul", "Gemm", "Add", "Pool")
    return [
        name
        for step in steps
        if step["backend"] != "onednn"
        for name, operator in zip(step["nodes"], step["operators"], strict=True)
        if any(word in operator for word in words)
    ]


def _residuals(graph: onnx.GraphProto) -> list[str]:
    """Every Add, and the Relu after it."""
    sums = {node.output[0] for node in graph.node if node.op_type == "Add"}
    return [
        node.name
        for node in graph.node
        if node.op_type == "Add" or (node.op_type == "Relu" and node.input[0] in sums)
    ]


def _misplaced(names: list[str], acceptable: Steps, steps: Steps) -> list[str]:
    """Says where each node is that is in none of the acceptable steps."""
    placed = {name for step in acceptable for name in step["nodes"]}
    found = {name: f"on {step['backend']} {step['kernel']}" for step in steps for name in step["nodes"]}
    return [f"{name} is {found.get(name, 'in no step')}" for name in names if name not in placed]


def _explain(sardonyx: Sardonyx, model: Model) -> Steps:
    with tempfile.TemporaryDirectory() as scratch:
        files = inputs.save(model.feeds(model.sizes[0]), Path(scratch))
        return list(sardonyx.query("explain", model.file, files, "--backend", "onednn")["steps"])


def check(sardonyx: Sardonyx, models: Sequence[Model]) -> list[str]:
    """Prints the table and returns the failures."""
    rows, failures = [], []
    for model in models:
        try:
            steps = _explain(sardonyx, model)
        except CommandError as error:
            rows.append([model.name, "FAILED", "", ""])
            failures.append(f"explain {model.name}: {error}")
            continue
        graph = onnx.load(model.file).graph
        convolutions = {node.name for node in graph.node if node.op_type == "Conv"}
        fast = [s for s in steps if s["backend"] == "onednn" and not s["kernel"].startswith("ref")]
        convolving = [s for s in steps if convolutions.intersection(s["nodes"])]
        cells = []
        for rule, names, acceptable in (
            ("not on a fast kernel", _products(graph), fast),
            ("not inside a Conv", _residuals(graph) if model.fuses_residuals else [], convolving),
        ):
            misplaced = _misplaced(names, acceptable, steps)
            cells.append(f"{len(names) - len(misplaced)} of {len(names)}" if names else "")
            if misplaced:
                failures.append(f"{model.name}: {rule}: {report.some(misplaced)}")
        if slow := _heavy_on_reference(steps):
            failures.append(f"{model.name}: on the reference backend: {report.some(slow)}")
        rows.append([model.name, str(len(steps)), *cells])
    header = ["Model", "Steps", "Conv, MatMul, Gemm on a fast kernel", "Residual Add, Relu inside a Conv"]
    report.table("Placement on the onednn backend", header, rows)
    return failures
