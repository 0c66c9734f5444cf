"""Language models with a KV cache, from Optimum and from ONNX Runtime's genai builder."""

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import huggingface_hub

from .. import generation, oracle
from ..catalog import MODELS, Model
from ..inputs import Feeds
from . import sources, tools

MODEL_FILES = "model.onnx*"
"""With any external data."""

BUILDER_TRANSFORMERS = "transformers==5.27.1"
"""The builder imports classes of version 5, and Optimum holds the peers' environment to version 4."""
# PyTorch goes first: conda's build needs a newer libstdc++ than the builder's package would load.
RUN_BUILDER = "import runpy, torch; runpy.run_module('onnxruntime_genai.models.builder', run_name='__main__')"


def _take_model(folder: Path, file: Path) -> None:
    for part in list(folder.glob(MODEL_FILES)):
        shutil.move(part, file.with_name(part.name))


def _prose(model: Model, count: int) -> list[int]:
    return list(sources.tokens(model.source, count)["input_ids"][0])


def _prompt(model: Model, file: Path) -> Feeds:
    text = generation.text_inputs(_prose(model, model.sizes[0]["seq"]), past=0)
    return text | generation.empty_cache(oracle.session(file))


def from_optimum(model: Model, file: Path) -> Feeds:
    with tools.optimum(model.source, "text-generation-with-past") as folder:
        _take_model(folder, file)
    return _prompt(model, file)


def from_builder(model: Model, file: Path) -> Feeds:
    patterns = ["*.json", "*.txt", "model.safetensors"]
    weights = huggingface_hub.snapshot_download(model.source, allow_patterns=patterns)
    with tempfile.TemporaryDirectory() as folder, tempfile.TemporaryDirectory() as scratch:
        options = ("-i", weights, "-o", folder, "-c", scratch, "-p", "int4", "-e", "cpu")
        environment = os.environ | {"PYTHONPATH": str(sources.installed(BUILDER_TRANSFORMERS))}
        subprocess.run([sys.executable, "-c", RUN_BUILDER, *options], env=environment, check=True)
        _take_model(Path(folder), file)
        shutil.move(Path(folder, "genai_config.json"), file.parent)
    return _prompt(model, file)


def step(model: Model, file: Path) -> Feeds:
    """Links to the prompt's model. Its input is one token, and the cache that those before it left."""
    for part in MODELS[model.needs[0]].directory.glob(MODEL_FILES):
        file.with_name(part.name).symlink_to(os.path.relpath(part, file.parent))
    past = model.sizes[0]["past"]
    ids, session = _prose(model, past + 1), oracle.session(file)
    results = oracle.by_name(session, generation.text_inputs(ids[:past], 0) | generation.empty_cache(session))
    return generation.text_inputs(ids[past:], past) | generation.next_cache(results)
