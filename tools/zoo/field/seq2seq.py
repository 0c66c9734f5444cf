"""Whisper and T5 from Optimum, whose merged decoder has an If that chooses whether to use the KV cache."""

import shutil
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from transformers import WhisperFeatureExtractor

from .. import generation, oracle, spectra
from ..catalog import MODELS, Model
from ..inputs import Array, Feeds
from . import sources, speech, tools

ENCODER, DECODER = "encoder_model.onnx", "decoder_model_merged.onnx"
TRANSCRIBE_ENGLISH = (50258, 50259, 50359, 50363)
T5_START = (0,)


def _decode(model: Model, file: Path, encoded: Array, start: Sequence[int]) -> Feeds:
    """The decoder's input, once greedy decoding has filled its cache to the model's `past`."""
    session = oracle.session(file)
    feeds = generation.empty_cache(session) | {
        "input_ids": np.array([start], np.int64),
        "cache_position": np.arange(len(start), dtype=np.int64),
        "encoder_hidden_states": encoded,
        "encoder_attention_mask": np.ones(encoded.shape[:2], np.int64),
        "use_cache_branch": np.array([False]),
    }
    for position in range(len(start), model.sizes[0]["past"] + 1):
        results = oracle.by_name(session, feeds)
        feeds |= generation.next_cache(results) | {
            "input_ids": results["logits"][:, -1:].argmax(-1),
            "cache_position": np.array([position], np.int64),
            "use_cache_branch": np.array([True]),
        }
    return feeds


def whisper_encoder(model: Model, file: Path) -> Feeds:
    """Leaves the decoder beside it, so that one export serves both."""
    with tools.optimum(model.source, "automatic-speech-recognition-with-past") as folder:
        shutil.move(folder / ENCODER, file)
        shutil.move(folder / DECODER, file.with_name(DECODER))
    return dict(WhisperFeatureExtractor()(speech.sentence(), sampling_rate=spectra.RATE, return_tensors="np"))


def whisper_step(model: Model, file: Path) -> Feeds:
    encoder = MODELS[model.needs[0]]
    shutil.copyfile(encoder.directory / DECODER, file)
    return _decode(model, file, np.asarray(oracle.expected(encoder, encoder.sizes[0])[0]), TRANSCRIBE_ENGLISH)


def t5_step(model: Model, file: Path) -> Feeds:
    text = sources.tokens(model.source, 128, f"translate English to German: {sources.PROSE}")
    with tools.optimum(model.source, "text2text-generation-with-past") as folder:
        shutil.move(folder / DECODER, file)
        encoded = oracle.by_name(oracle.session(folder / ENCODER), text)["last_hidden_state"]
    return _decode(model, file, encoded, T5_START)
