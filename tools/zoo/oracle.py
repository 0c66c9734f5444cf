"""The results that Sardonyx is held against."""

from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnxruntime

from .catalog import HELD_OUT, Model
from .inputs import Feeds, Sizes
from .outputs import Output


def session(model: str | bytes, *, optimise: bool) -> Any:
    options = onnxruntime.SessionOptions()
    options.log_severity_level = 3
    if not optimise:
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    return onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])


def run(file: Path, feeds: Feeds) -> list[Output]:
    """ONNX Runtime's outputs, in the graph's order."""
    return list(session(str(file), optimise=True).run(None, feeds))


def expected(model: Model, sizes: Sizes) -> list[Output]:
    """ONNX Runtime's outputs for a neural network, and scikit-learn's own predictions otherwise."""
    if model.neural:
        return run(model.file, model.feeds(sizes))
    labels = model.held_out("labels", sizes["batch"])
    probabilities = model.held_out("probabilities", sizes["batch"])
    if not onnx.load(model.file).graph.output[1].type.HasField("sequence_type"):
        return [labels, probabilities]
    with np.load(model.directory / HELD_OUT) as table:
        classes = table["classes"].tolist()
    return [labels, [dict(zip(classes, row.tolist(), strict=True)) for row in probabilities]]


def real_shapes(file: Path, runs: list[Feeds]) -> list[dict[str, tuple[int, ...]]]:
    """For each run, the shape that every node's outputs really had."""
    proto = onnx.load(file)
    names = [name for node in proto.graph.node for name in node.output if name]
    declared = {output.name for output in proto.graph.output}
    proto.graph.output.extend(onnx.ValueInfoProto(name=name) for name in names if name not in declared)
    loaded = session(proto.SerializeToString(), optimise=False)
    return [
        {name: value.shape for name, value in zip(names, loaded.run(names, feeds), strict=True)}
        for feeds in runs
    ]
