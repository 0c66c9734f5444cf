"""Puts each model in the cache, once, with a sample input beside it."""

import importlib
import logging
import multiprocessing
import os
import shutil
import tempfile
import warnings
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import onnx

from . import inputs
from .catalog import INPUT_NAMES, MODELS, Model
from .report import progress


class PreparationError(Exception):
    """A model could not be fetched or exported."""


def _input_names(file: Path) -> list[str]:
    graph = onnx.load(file, load_external_data=False).graph
    constants = {tensor.name for tensor in graph.initializer}
    return [value.name for value in graph.input if value.name not in constants]


def _write(model: Model, file: Path) -> None:
    module, function = model.exporter.rsplit(".", 1)
    feeds = getattr(importlib.import_module(f".{module}", __package__), function)(model, file)
    if model.generator is not None:
        feeds = model.generator(model.sizes[0])
    names = _input_names(file)
    inputs.save({name: feeds[name] for name in names}, file.parent)
    file.with_name(INPUT_NAMES).write_text("\n".join(names) + "\n")


def _build(model: Model) -> None:
    os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"
    os.dup2(2, 1)  # The tools chatter, and standard output is for the report.
    logging.disable(logging.WARNING)
    warnings.simplefilter("ignore")
    model.directory.parent.mkdir(parents=True, exist_ok=True)
    # Beside its final place, where relative links hold too. Whoever finds the folder finds all of it.
    with tempfile.TemporaryDirectory(dir=model.directory.parent) as staging:
        _write(model, Path(staging, model.file.name))
        shutil.rmtree(model.directory, ignore_errors=True)
        Path(staging).rename(model.directory)


def ensure(model: Model) -> None:
    for name in filter(None, (*model.needs, model.original)):
        ensure(MODELS[name])
    if (model.directory / INPUT_NAMES).exists():
        return
    progress(f"preparing {model.name}: {model.weights}")
    # In a process of its own, so that PyTorch's memory and threads are gone before anything is timed.
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        if error := pool.submit(_build, model).exception():
            raise PreparationError(f"preparing {model.name}: {type(error).__name__}: {error}") from error
