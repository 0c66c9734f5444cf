"""The inputs of a decoder with a KV cache, under the names that Optimum and the genai builder give them."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from .inputs import Feeds

PAST, PRESENT = "past_key_values", "present"
HEAD_SIZE = 64
"""Of every decoder here. Some files leave it a symbol."""


def text_inputs(tokens: Sequence[int], past: int) -> Feeds:
    return {
        "input_ids": np.array([tokens], np.int64),
        "attention_mask": np.ones((1, past + len(tokens)), np.int64),
        "position_ids": np.arange(past, past + len(tokens), dtype=np.int64)[None],
    }


def empty_cache(session: Any) -> Feeds:
    return {
        value.name: np.zeros((1, value.shape[1], 0, HEAD_SIZE), np.float32)
        for value in session.get_inputs()
        if value.name.startswith(PAST)
    }


def next_cache(results: Feeds) -> Feeds:
    """Without the empty tensors that a merged decoder returns for the parts that do not change."""
    return {
        name.replace(PRESENT, PAST): value
        for name, value in results.items()
        if name.startswith(PRESENT) and value.size
    }
