"""Engram's n-gram hashes."""

import numpy as np

from differential import Array, Case, Rng, chance, generator, integer, integers, pick, shape
from differential.extension import DOMAIN, extension, maybe


def hashing(rng: Rng, batch: int, tokens: list[int]) -> tuple[list[Array | None], dict[str, int]]:
    """The inputs and attributes of NGramHashMapping."""
    dtype, longest, heads = pick(rng, np.int32, np.int64), integer(rng, 2, 4), integer(rng, 1, 3)
    highest = 2 ** (31 if dtype == np.int32 else 63) - 100
    # Only the packed form says that the sum wraps.
    highest_offset = pick(rng, 100, highest) if len(tokens) == 1 else 100
    inputs = [
        integers(rng, tokens, 0, 4, dtype),
        integers(rng, [longest + integer(rng, 0, 1)], -highest, highest, dtype),
        integers(rng, [(longest - 1) * heads], 1, pick(rng, 100, highest), dtype),
        maybe(rng, integers(rng, [batch, longest - 1], 0, 4, dtype)),
        maybe(rng, integers(rng, [(longest - 1) * heads], 0, highest_offset, dtype)),
        maybe(rng, integers(rng, [], 0, 4, dtype)),
        maybe(rng, integers(rng, tokens, 0, 3, np.int32) // 3),
    ]
    attributes = {
        "max_ngram_size": longest,
        "n_head_per_ngram": heads,
        "pad_id": integer(rng, -1, 4),
        "reset_on_eos": integer(rng, 0, 1),
    }
    return inputs, attributes


@generator("com.microsoft.NGramHashMapping")
def ngram_hash_mapping(rng: Rng) -> Case:
    tokens = shape(rng, 2, high=6)
    inputs, attributes = hashing(rng, tokens[0], tokens)
    return extension(inputs, pick(rng, 1, 2), **attributes)


@generator("com.microsoft.VarlenNGramHashMapping")
def varlen_ngram_hash_mapping(rng: Rng) -> Case:
    batch, capacity = integer(rng, 1, 3), pick(rng, 0, 1, 3)
    lengths = np.cumsum([0, *shape(rng, batch, empty=0)]).astype(np.int32)
    inputs, attributes = hashing(rng, batch, [lengths[-1]])
    has_segments = inputs[-1] is not None
    past_segments = integers(rng, [batch, attributes["max_ngram_size"] - 1], 0, 3, np.int32) // 3
    inputs.insert(3, lengths)
    inputs.append(past_segments if has_segments and chance(rng) else None)
    inputs.append(integers(rng, [batch], -1, 5, np.int32) if capacity else None)
    return Case(
        inputs,
        {**attributes, "state_update_capacity": capacity},
        opset=1,
        outputs=4 if capacity else integer(rng, 1, 2 + has_segments),
        domain=DOMAIN,
        absent_outputs=() if has_segments else (2,),
    )
