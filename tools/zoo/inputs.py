"""Seeded inputs for each family of models. Every generator lists them in the graph's order."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Feeds = dict[str, Array]
Sizes = Mapping[str, int]

BERT_VOCABULARY = 30522
GPT2_VOCABULARY = 50257
TAGGER_VOCABULARY = 10000
MEL_BANDS = 80
GPT2_LAYERS, GPT2_HEADS, GPT2_HEAD_SIZE = 6, 12, 64
LARGE_WIDTH = 4096


def _generator(sizes: Sizes) -> np.random.Generator:
    return np.random.default_rng([sizes[name] for name in sorted(sizes)])


def image(sizes: Sizes) -> Feeds:
    """Coloured blocks under noise: pure noise pools to the same features for every item of a batch."""
    rng = _generator(sizes)
    batch, height, width = sizes["batch"], sizes.get("height", 224), sizes.get("width", 224)
    block = 32
    blocks = rng.standard_normal((batch, 3, height // block + 1, width // block + 1))
    blocks = blocks.repeat(block, axis=2).repeat(block, axis=3)[:, :, :height, :width]
    return {"image": (0.8 * blocks + 0.6 * rng.standard_normal(blocks.shape)).astype(np.float32)}


def sentences(sizes: Sizes) -> Feeds:
    """Each row has more padding than the one before, so an ignored mask shows in the result."""
    batch, seq = sizes["batch"], sizes["seq"]
    positions = np.arange(seq)
    lengths = (seq - np.arange(batch) * seq // (2 * batch))[:, None]
    mask = (positions < lengths).astype(np.int64)
    return {
        "input_ids": _generator(sizes).integers(1000, BERT_VOCABULARY, (batch, seq)) * mask,
        "attention_mask": mask,
        "token_type_ids": (positions >= lengths // 2) * mask,
    }


def words(sizes: Sizes) -> Feeds:
    return {"words": _generator(sizes).integers(0, TAGGER_VOCABULARY, (sizes["batch"], sizes["seq"]))}


def spectrogram(sizes: Sizes) -> Feeds:
    """A hundred frames are a second of sound, and Whisper scales the bands to about [-1, 1]."""
    shape = (sizes["batch"], MEL_BANDS, sizes["frames"])
    return {"spectrogram": _generator(sizes).uniform(-1, 1, shape).astype(np.float32)}


def cache_names(prefix: str) -> list[str]:
    """The names of the decoder's key-value tensors."""
    return [f"{prefix}.{layer}.{part}" for layer in range(GPT2_LAYERS) for part in ("key", "value")]


def continuation(sizes: Sizes) -> Feeds:
    """New tokens, and the keys and values of the `past` tokens before them."""
    rng = _generator(sizes)
    feeds: Feeds = {"input_ids": rng.integers(0, GPT2_VOCABULARY, (sizes["batch"], sizes["seq"]))}
    shape = (sizes["batch"], GPT2_HEADS, sizes["past"], GPT2_HEAD_SIZE)
    return feeds | {name: rng.standard_normal(shape, dtype=np.float32) for name in cache_names("past")}


def unpaired_sentences(sizes: Sizes) -> Feeds:
    return {name: array for name, array in sentences(sizes).items() if name != "token_type_ids"}


def vectors(sizes: Sizes) -> Feeds:
    return {"x": _generator(sizes).standard_normal((sizes["batch"], LARGE_WIDTH), np.float32)}


def files(names: Iterable[str], directory: Path) -> dict[str, Path]:
    return {name: directory / f"input_{index}.npy" for index, name in enumerate(names)}


def save(feeds: Feeds, directory: Path) -> dict[str, Path]:
    """Writes input_0.npy, input_1.npy, ... and returns each input's file."""
    written = files(feeds, directory)
    for name, file in written.items():
        np.save(file, np.asarray(feeds[name], order="C"))
    return written


def load(names: Iterable[str], directory: Path) -> Feeds:
    return {name: np.load(file) for name, file in files(names, directory).items()}
