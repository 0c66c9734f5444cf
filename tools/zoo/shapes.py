"""Measures how many shapes Sardonyx and its peers infer, and holds Sardonyx's against real runs."""

import contextlib
import tempfile
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path

import onnx

from . import dims, oracle, report
from .catalog import Model
from .command import CommandError, Sardonyx
from .dims import Dim, Shape
from .inputs import Feeds

Shapes = Mapping[str, Shape]


def _dim(proto: onnx.TensorShapeProto.Dimension) -> Dim:
    return proto.dim_value if proto.HasField("dim_value") else proto.dim_param or None


def _declared(graph: onnx.GraphProto) -> Shapes:
    return {
        value.name: [_dim(dim) for dim in value.type.tensor_type.shape.dim]
        for value in (*graph.value_info, *graph.output)
        if value.type.tensor_type.HasField("shape")
    }


def _by_onnx(proto: onnx.ModelProto) -> Shapes:
    return _declared(onnx.shape_inference.infer_shapes(proto, data_prop=True).graph)


def _by_onnxruntime(proto: onnx.ModelProto) -> Shapes | None:
    """None if it fails outright."""
    from onnxruntime.tools.symbolic_shape_infer import SymbolicShapeInference  # SymPy is slow to import.

    # When it gives up, it raises a bare Exception and leaves what it found in the working directory.
    with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(scratch):
        try:
            return _declared(SymbolicShapeInference.infer_shapes(proto, auto_merge=True).graph)
        except Exception:
            partial = next(Path(scratch).glob("*.onnx"), None)
            return _declared(onnx.load(partial, load_external_data=False).graph) if partial else None


def _bind(graph: onnx.GraphProto, feeds: Feeds) -> dict[str, int]:
    """The input symbols' sizes, under the file's own names."""
    return {
        dim.dim_param: size
        for value in graph.input
        for dim, size in zip(value.type.tensor_type.shape.dim, feeds[value.name].shape, strict=True)
        if dim.dim_param
    }


def _unresolved(names: Sequence[str], shapes: Shapes, symbols: Collection[str]) -> list[str]:
    return [
        name
        for name in names
        if (shape := shapes.get(name)) is None or not all(dims.is_resolved(dim, symbols) for dim in shape)
    ]


def _agrees(shape: list[Dim], real: tuple[int, ...], symbols: Mapping[str, int]) -> bool:
    try:
        return len(shape) == len(real) and all(
            dims.evaluate(dim, symbols) == size
            for dim, size in zip(shape, real, strict=True)
            if dim is not None and dims.is_resolved(dim, symbols)
        )
    except dims.DimError:
        return False


def _wrong(model: Model, graph: onnx.GraphProto, shapes: Shapes) -> list[str]:
    """One message for each value whose inferred shape a real run contradicts."""
    runs = [model.feeds(sizes) for sizes in model.sizes]
    wrong: dict[str, str] = {}
    for feeds, real_shapes in zip(runs, oracle.real_shapes(model.file, runs), strict=True):
        symbols = _bind(graph, feeds)
        for name, real in real_shapes.items():
            if (shape := shapes.get(name)) is not None and not _agrees(shape, real, symbols):
                wrong.setdefault(name, f"{name} is {list(real)} at {report.describe(symbols)}, not {shape}")
    return list(wrong.values())


def _share(names: Sequence[str], shapes: Shapes | None, symbols: Collection[str]) -> str:
    if shapes is None:
        return "error"
    resolved = len(names) - len(_unresolved(names, shapes, symbols))
    # Rounded down, so that 100% means every value.
    return f"{1000 * resolved // len(names) / 10:.1f}%"


def _check_model(sardonyx: Sardonyx, model: Model) -> tuple[list[str], list[str]]:
    """Returns the model's row and its failures."""
    proto = onnx.load(model.file)
    # Inputs and weights are declared in the file, and would only flatter every share.
    names = [name for node in proto.graph.node for name in node.output if name]
    symbols = _bind(proto.graph, model.feeds(model.sizes[0]))
    peers = [_share(names, infer(proto), symbols) for infer in (_by_onnx, _by_onnxruntime)]
    try:
        values = sardonyx.query("inspect", model.file, {})["values"]
    except CommandError as error:
        return [model.name, str(len(names)), "FAILED", "", *peers], [f"inspect {model.name}: {error}"]
    ours = {name: value["shape"] for name, value in values.items()}
    failures = []
    if unresolved := [f"{name} is {ours.get(name)}" for name in _unresolved(names, ours, symbols)]:
        failures.append(f"{model.name}: unresolved shapes: {report.some(unresolved)}")
    if wrong := _wrong(model, proto.graph, ours):
        failures.append(f"{model.name}: wrong shapes: {report.some(wrong)}")
    return [model.name, str(len(names)), _share(names, ours, symbols), str(len(wrong)), *peers], failures


def check(sardonyx: Sardonyx, models: Sequence[Model]) -> list[str]:
    """Prints the table and returns the failures."""
    rows, failures = [], []
    for model in models:
        report.progress(f"inferring the shapes of {model.name}")
        row, found = _check_model(sardonyx, model)
        rows.append(row)
        failures += found
    report.table(
        "Share of node outputs whose every dim is an integer or an expression of the input symbols",
        ["Model", "Values", "Sardonyx", "Wrong in 3 runs", "onnx.shape_inference", "symbolic_shape_infer"],
        rows,
    )
    return failures
