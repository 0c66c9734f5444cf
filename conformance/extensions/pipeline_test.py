"""What the converters of scikit-learn's pipelines write."""

import re

import numpy as np
import pytest

from differential.extension import DOMAIN, extension
from extensions import assert_agrees, assert_passes, assert_refused, plus, write


def cdist(case):
    a, b = plus(case.input(0)), plus(case.input(1))
    metric = case.attribute("metric", "sqeuclidean")
    if metric == "cosine":
        return [1 - a @ b.T / np.outer(np.linalg.norm(a, axis=1), np.linalg.norm(b, axis=1))]
    order = {"cityblock": 1, "chebyshev": np.inf}.get(metric, case.attribute("p", 2))
    return [np.linalg.norm(a[:, None] - b, order, axis=2) ** (2 if metric == "sqeuclidean" else 1)]


def murmur(key, state):
    def rotated(word, bits):
        return ((word % 2**32) * (2**32 + 1) >> 32 - bits) % 2**32

    for first in range(0, len(key), 4):
        state ^= rotated(int.from_bytes(key[first : first + 4], "little") * 0xCC9E2D51, 15) * 0x1B873593
        if first + 4 <= len(key):
            state = rotated(state, 13) * 5 + 0xE6546B64
    state = (state ^ len(key)) % 2**32
    for shift, factor in (16, 0x85EBCA6B), (13, 0xC2B2AE35), (16, 1):
        state = (state ^ state >> shift) * factor % 2**32
    return state


def murmur_hash(case):
    x = case.input(0)
    keys = [key.encode() if isinstance(key, str) else key.tobytes() for key in x.flat]
    hashes = np.uint32([murmur(key, case.attribute("seed", 0) % 2**32) for key in keys]).reshape(x.shape)
    return [hashes if case.attribute("positive", 1) else hashes.view(np.int32)]


def longest_matches(pattern, text, shortest):
    """Python's own search takes the first alternative that matches, not the longest."""
    start = 0
    while start < len(text):
        ends = [
            end for end in range(start + shortest, len(text) + 1) if re.fullmatch(pattern, text[start:end])
        ]
        if ends:
            yield start, max(ends)
        start = max([start + 1, *ends])


def tokens_of(case, text):
    shortest, expression = case.attribute("mincharnum"), case.attribute("tokenexp")
    if expression == "." or case.attribute("separators") == [""]:
        return list(text)
    if expression:
        return [text[start:end] for start, end in longest_matches(expression, text, shortest)]
    tokens = [text]
    for separator in case.attribute("separators"):
        parts = []
        for token in tokens:
            cuts = [0, *(cut for match in longest_matches(separator, token, 0) for cut in match), len(token)]
            parts += [token[start:end] for start, end in zip(cuts[::2], cuts[1::2], strict=True)]
        tokens = [part for part in parts if len(part) >= shortest]
    return tokens


def tokenizer(case):
    x = case.input(0)
    if x.shape[-1] == 0:
        return [x]
    rows = [tokens_of(case, text) for text in x.flat]
    if case.attribute("mark") and any(rows):
        rows = [["\x02", *row, "\x03"] for row in rows]
    width = max(map(len, rows), default=0)
    padded = [row + [case.attribute("pad_value")] * (width - len(row)) for row in rows]
    return [np.array(padded, object).reshape(*x.shape, width)]


DEFINITIONS = {
    f"{DOMAIN}.CDist": cdist,
    f"{DOMAIN}.MurmurHash3": murmur_hash,
    f"{DOMAIN}.Tokenizer": tokenizer,
}


@pytest.mark.parametrize("operator", DEFINITIONS)
def test_agrees_with_its_definition(operator, tmp_path):
    assert_agrees(operator, DEFINITIONS[operator], tmp_path)


def tokenizing(x, **attributes):
    return extension([np.array(x, object)], **{"mark": 1, "mincharnum": 1, "pad_value": "#"} | attributes)


def test_tokenizer_shapes_without_tokens(tmp_path):
    for i, (shape, result) in enumerate([([2], [2, 0]), ([0], [0]), ([2, 0], [2, 0]), ([0, 2], [0, 2, 0])]):
        case = tokenizing(np.full(shape, " "), separators=[" "])
        write(tmp_path / str(i), f"{DOMAIN}.Tokenizer", case, [np.empty(result, object)])
    assert_passes(tmp_path)


MATRIX = np.ones((2, 3), np.float32)


@pytest.mark.parametrize(
    ("operator", "case", "words"),
    [
        ("CDist", extension([MATRIX, MATRIX.T]), "one length"),
        ("CDist", extension([MATRIX, MATRIX], metric="mahalanobis"), "mahalanobis"),
        ("CDist", extension([MATRIX, MATRIX], metric="minkowski", p=0), "positive"),
        ("MurmurHash3", extension([np.int8([1])]), "int8"),
        ("Tokenizer", tokenizing(["a"]), "either separators or tokenexp"),
        ("Tokenizer", tokenizing(["a"], tokenexp="a", separators=[" "]), "not both"),
        ("Tokenizer", tokenizing(["a"], tokenexp="(a"), "not valid RE2"),
        ("Tokenizer", tokenizing(["a"], tokenexp=".", mincharnum=2), "one character"),
        ("Tokenizer", tokenizing([b"\xc3"], tokenexp="a"), "UTF-8"),
        ("Tokenizer", tokenizing([[["a"]]], tokenexp="a"), "rank is 3"),
    ],
)
def test_bad_input_is_refused(operator, case, words, tmp_path):
    assert_refused(f"{DOMAIN}.{operator}", case, words, tmp_path)
