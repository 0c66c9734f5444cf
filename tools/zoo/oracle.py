"""The results that Sardonyx is held against."""

import os
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnxruntime

from . import spectra
from .catalog import HELD_OUT, MODELS, Model, Standard
from .inputs import Feeds, Sizes
from .outputs import Output


def session(model: Path | bytes, *, optimise: bool = True) -> Any:
    options = onnxruntime.SessionOptions()
    options.log_severity_level = 3
    options.intra_op_num_threads = int(os.environ.get("OMP_NUM_THREADS", 0))  # As Sardonyx and PyTorch do.
    if not optimise:
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    # It refuses external data that a link leads out of the model's folder.
    source = model.resolve() if isinstance(model, Path) else model
    return onnxruntime.InferenceSession(source, options, providers=["CPUExecutionProvider"])


def by_name(loaded: Any, feeds: Feeds) -> Feeds:
    """Runs a session on those of the feeds that it takes."""
    results = loaded.run(None, {value.name: feeds[value.name] for value in loaded.get_inputs()})
    return {value.name: result for value, result in zip(loaded.get_outputs(), results, strict=True)}


def run(file: Path, feeds: Feeds) -> list[Output]:
    """ONNX Runtime's outputs, in the graph's order."""
    return list(by_name(session(file), feeds).values())


def _run_once(model: Model, file: Path, feeds: Feeds, stem: str) -> list[Output]:
    """For a model's sample. The results stay beside it, under the version that gave them."""
    kept = model.directory / f"{stem}-onnxruntime-{onnxruntime.__version__}.npz"
    if not kept.exists():
        partial = kept.with_suffix(".partial.npz")
        np.savez(partial, *map(np.asarray, run(file, feeds)))
        partial.replace(kept)
    with np.load(kept) as arrays:
        return list(arrays.values())


def _by_scikit_learn(model: Model, sizes: Sizes) -> list[Output]:
    labels = model.held_out("labels", sizes["batch"])
    probabilities = model.held_out("probabilities", sizes["batch"])
    if not onnx.load(model.file).graph.output[1].type.HasField("sequence_type"):
        return [labels, probabilities]
    with np.load(model.directory / HELD_OUT) as table:
        classes = table["classes"].tolist()
    return [labels, [dict(zip(classes, row.tolist(), strict=True)) for row in probabilities]]


def expected(model: Model, sizes: Sizes) -> list[Output]:
    """What the model itself should give."""
    if model.standard is Standard.SCIKIT_LEARN:
        return _by_scikit_learn(model, sizes)
    feeds = model.feeds(sizes)
    if model.standard is Standard.LOG_MEL:
        return [spectra.log_mel(feeds["audio"]).astype(np.float32)]
    return run(model.file, feeds) if model.generator else _run_once(model, model.file, feeds, "outputs")


def of_original(model: Model, sizes: Sizes) -> list[Output]:
    """What its float32 source gives for the same input."""
    feeds = model.feeds(sizes)
    if (
        model.original
    ):  # It may take more, such as the positions that the genai builder's graph counts itself.
        feeds = MODELS[model.original].feeds(MODELS[model.original].sizes[0]) | feeds
    return _run_once(model, model.original_file, feeds, "original")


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
