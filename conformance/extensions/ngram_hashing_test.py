"""Engram's n-gram hashes."""

import itertools

import numpy as np
import pytest

from differential.extension import extension
from extensions import assert_agrees, assert_refused, given


def hash_sequence(case, ids, past, offsets, eos, segments, past_segments=None):
    """Also returns the ids and the segments, each after its history."""
    longest, multipliers, sizes = case.attribute("max_ngram_size"), case.input(1), case.input(2)
    filler = case.attribute("pad_id") if eos is None else int(eos)
    hashes = np.zeros([len(ids), len(sizes)], ids.dtype)
    segments = [0] * len(ids) if segments is None else list(segments)
    segments = np.int32(
        [*((segments or [0])[:1] * (longest - 1) if past_segments is None else past_segments), *segments]
    )
    ids = np.array([*([filler] * (longest - 1) if past is None else past), *ids], ids.dtype)
    for t in range(len(hashes)):
        ngram, own = ids[t : t + longest][::-1].copy(), segments[t : t + longest][::-1]
        is_boundary = own[1:] != own[0]
        if eos is not None and case.attribute("reset_on_eos"):
            is_boundary |= ngram[1:] == eos
        ngram[1:][np.logical_or.accumulate(is_boundary)] = filler
        mixes = np.bitwise_xor.accumulate(ngram * multipliers[:longest])[1:]
        hashes[t] = mixes.repeat(case.attribute("n_head_per_ngram")) % sizes
    return hashes if offsets is None else hashes + offsets, ids, segments


def part(array, index):
    return None if array is None else array[index]


def ngram_hash_mapping(case):
    ids, _, sizes, past, offsets, eos, segments = given(case, 7)
    history = case.attribute("max_ngram_size") - 1
    hashes, present = np.zeros([*ids.shape, len(sizes)], ids.dtype), np.zeros([len(ids), history], ids.dtype)
    for b in range(len(ids)):
        hashes[b], all_ids, _ = hash_sequence(case, ids[b], part(past, b), offsets, eos, part(segments, b))
        present[b] = all_ids[-history:]
    return [hashes, present]


def varlen_ngram_hash_mapping(case):
    ids, _, _, bounds, past, offsets, eos, segments, past_segments, counts = given(case, 10)
    history, capacity = case.attribute("max_ngram_size") - 1, case.attribute("state_update_capacity")
    update = np.full([len(bounds) - 1, capacity, history], case.attribute("pad_id"), ids.dtype)
    results = []
    for b, own in enumerate(itertools.starmap(slice, itertools.pairwise(bounds))):
        hashes, all_ids, all_segments = hash_sequence(
            case, ids[own], part(past, b), offsets, eos, part(segments, own), part(past_segments, b)
        )
        results.append((hashes, all_ids[None, -history:], all_segments[None, -history:]))
        for t in range(min(counts[b], capacity, len(hashes)) if capacity else 0):
            update[b, t] = all_ids[t + 1 :][:history]
    outputs = [*map(np.concatenate, zip(*results, strict=True)), update]
    return [y for i, y in enumerate(outputs) if i not in case.absent_outputs]


DEFINITIONS = {
    "com.microsoft.NGramHashMapping": ngram_hash_mapping,
    "com.microsoft.VarlenNGramHashMapping": varlen_ngram_hash_mapping,
}


def bigrams(*inputs, **attributes):
    arrays = [None if x is None else np.int32(x) for x in inputs]
    return extension(arrays, **{"max_ngram_size": 2, "n_head_per_ngram": 1, "pad_id": 0, **attributes})


REFUSALS = [
    ("NGramHashMapping", bigrams([[1, 2]], [3, 5], [0]), "vocab_sizes must be positive"),
    ("NGramHashMapping", bigrams([[1, 2]], [3], [7]), "has a multiplier"),
    ("NGramHashMapping", bigrams([[1, 2]], [3, 5], [7, 7]), "a number for each head"),
    ("NGramHashMapping", bigrams([[1, 2]], [3, 5], [7], pad_id=2**40), "does not fit"),
    ("NGramHashMapping", bigrams([[1, 2]], [3, 5], [7], max_ngram_size=1), "at least 2"),
    ("VarlenNGramHashMapping", bigrams([1, 2], [3, 5], [7], [0, 3]), "must rise from 0"),
    ("VarlenNGramHashMapping", bigrams([1, 2], [3, 5], [7], [0, 2], outputs=3), "need segment_ids"),
]


@pytest.mark.parametrize("operator", DEFINITIONS)
def test_agrees_with_its_definition(operator, tmp_path):
    assert_agrees(operator, DEFINITIONS[operator], tmp_path)


@pytest.mark.parametrize(("operator", "case", "words"), REFUSALS, ids=[words for *_, words in REFUSALS])
def test_refuses(operator, case, words, tmp_path):
    assert_refused(f"com.microsoft.{operator}", case, words, tmp_path)
