"""What the converters of scikit-learn's pipelines write."""

import itertools
import re
from collections.abc import Sequence
from typing import Any

import numpy as np

from differential import (
    REFERENCE,
    RUNTIME,
    Array,
    Case,
    Fault,
    Rng,
    chance,
    floats,
    generator,
    integer,
    integers,
    pick,
    shape,
)
from differential.extension import DOMAIN, extension


def texts(rng: Rng, sizes: Sequence[int], alphabet: str = "aabbc  ,;\néя語🙂") -> Array:
    count = int(np.prod(sizes))
    strings = ["".join(pick(rng, *alphabet) for _ in range(integer(rng, 0, 11))) for _ in range(count)]
    return np.array(strings, object).reshape(sizes)


@generator(f"{DOMAIN}.CDist")
def cdist(rng: Rng) -> Case:
    rows, columns, length = shape(rng, 3, 1, 6, empty=0)
    dtype: Any = pick(rng, np.float32, np.float64)
    # ONNX Runtime runs the first two alone.
    metric = pick(
        rng, *[None, "sqeuclidean", "euclidean"] * 4, "cityblock", "chebyshev", "cosine", "minkowski"
    )
    inputs: list[Array | None] = [floats(rng, [count, length], dtype=dtype) for count in (rows, columns)]
    return extension(inputs, metric=metric, p=pick(rng, None, 3, 1.5) if metric == "minkowski" else None)


@generator(f"{DOMAIN}.MurmurHash3")
def murmur_hash(rng: Rng) -> Case:
    sizes = shape(rng, integer(rng, 0, 3))
    dtype: Any = pick(rng, np.int32, np.uint32, np.int64, np.uint64, np.float32, np.float64)
    keys = texts(rng, sizes) if chance(rng) else integers(rng, sizes, -(2**40), 2**40).astype(dtype)
    return extension([keys], seed=pick(rng, None, 42, -1, 2**32 - 5), positive=pick(rng, None, 0, 1))


def has_empty_separator(case: Case) -> bool:
    separators = case.attribute("separators", [])
    return separators != [""] and any(re.fullmatch(separator, "") for separator in separators)


@generator(
    f"{DOMAIN}.Tokenizer",
    Fault(
        RUNTIME,
        "Only what a separator matches is removed, not the character after an empty match.",
        has_empty_separator,
    ),
    Fault(
        RUNTIME, "[N, C] gives [N, C, D], also when N is 0.", lambda case: case.input(0).shape[:-1] == (0,)
    ),
)
def tokenizer(rng: Rng) -> Case:
    x = texts(rng, shape(rng, integer(rng, 1, 2), 1, 3, empty=0.1))
    mode: dict[str, Any]
    if chance(rng, 0.2):
        mode = {"tokenexp": "."} if chance(rng) else {"separators": [""]}
        mode["mincharnum"] = 1
    elif chance(rng):
        mode = {"tokenexp": pick(rng, "[a-c]+", "[^ ,]+", "a|ab|abb", "b*", "..", "a|[ab]c+", "[é語].?")}
    else:
        choices = [" ", ",", "[;\n]+", "a|ab", "語", "b ", "é|я", ",*"]
        mode = {"separators": [pick(rng, *choices) for _ in range(integer(rng, 1, 3))]}
    mode.setdefault("mincharnum", pick(rng, 1, 1, 2, 3))
    return extension([x], mark=integer(rng, 0, 1), pad_value=pick(rng, "#", "", "<pad>"), **mode)


def weighs_moved_columns(case: Case) -> bool:
    columns = case.attribute("ngram_indexes")
    return case.attribute("mode") != "TF" and bool(case.attribute("weights")) and columns != sorted(columns)


@generator(
    "TfIdfVectorizer",
    Fault(REFERENCE, "`weights` follows the n-grams of the pool, not the columns.", weighs_moved_columns),
)
def tf_idf_vectorizer(rng: Rng) -> Case:
    shortest = integer(rng, 1, 3)
    pool: list[int] = []
    starts, count = [], 0
    for length in (1, 2, 3):
        grams = [gram for gram in itertools.product(range(3), repeat=length) if chance(rng) or not any(gram)]
        starts.append(len(pool))
        pool += itertools.chain(*grams)
        count += len(grams)
    attributes: dict[str, Any] = {
        "mode": pick(rng, "TF", "IDF", "TFIDF"),
        "min_gram_length": shortest,
        "max_gram_length": integer(rng, shortest, 3),
        "max_skip_count": integer(rng, 0, 2),
        "ngram_counts": starts,
        "ngram_indexes": rng.permutation(count).tolist() if chance(rng) else list(range(count)),
        "weights": floats(rng, [count], 0.5, 2).tolist() if chance(rng) else None,
    }
    x = integers(rng, [*shape(rng, integer(rng, 0, 1), empty=0), integer(rng, 1, 12)], 0, 3)
    if chance(rng):
        return Case([x], attributes | {"pool_int64s": pool})
    return Case([x.astype(str).astype(object)], attributes | {"pool_strings": [str(token) for token in pool]})
