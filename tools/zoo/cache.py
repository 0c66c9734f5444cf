"""Puts each model in the cache, once, with a sample input and its expected outputs beside it."""

import importlib
import multiprocessing
import os
import tempfile
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from . import inputs, oracle, outputs
from .catalog import MODELS, Model
from .report import progress


class PreparationError(Exception):
    """A model could not be fetched or exported."""


def _build(model: Model) -> None:
    os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"
    module, function = model.exporter.split(".")
    export = getattr(importlib.import_module(f".{module}", __package__), function)
    model.directory.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=model.directory) as staging:
        file = Path(staging, model.file.name)
        export(model, file)
        feeds = model.feeds(model.sizes[0])
        inputs.save(feeds, model.directory)
        outputs.save(oracle.run(file, feeds), model.directory, "expected")
        for companion in set(file.parent.iterdir()) - {file}:
            companion.replace(model.directory / companion.name)
        # Last, and by renaming: whoever finds the model finds all of it, and everything beside it.
        file.replace(model.file)


def ensure(model: Model) -> None:
    if model.original:
        ensure(MODELS[model.original])
    if model.file.exists():
        return
    progress(f"preparing {model.name}: {model.weights}")
    # In a process of its own, so that PyTorch's memory and threads are gone before anything is timed.
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        if error := pool.submit(_build, model).exception():
            raise PreparationError(f"preparing {model.name}: {type(error).__name__}: {error}") from error
