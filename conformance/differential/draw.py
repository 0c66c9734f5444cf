"""Random choices as plain Python values, which is what attributes need."""

from collections.abc import Sequence
from typing import TypeVar

import numpy as np
import numpy.typing as npt

from differential.case import Array, Rng

T = TypeVar("T")


def chance(rng: Rng, probability: float = 0.5) -> bool:
    return bool(rng.random() < probability)


def pick(rng: Rng, *choices: T) -> T:
    return choices[rng.integers(len(choices))]


def integer(rng: Rng, low: int, high: int) -> int:
    """Both ends are included."""
    return int(rng.integers(low, high + 1))


def shape(rng: Rng, rank: int, low: int = 1, high: int = 5, empty: float = 0.05) -> list[int]:
    """Sizes from `low` to `high`. With probability `empty`, one of them is 0."""
    sizes = [integer(rng, low, high) for _ in range(rank)]
    if sizes and chance(rng, empty):
        sizes[integer(rng, 0, rank - 1)] = 0
    return sizes


def floats(
    rng: Rng, sizes: Sequence[int], low: float = -1, high: float = 1, dtype: npt.DTypeLike = np.float32
) -> Array:
    return np.asarray(rng.uniform(low, high, sizes), dtype)


def integers(rng: Rng, sizes: Sequence[int], low: int, high: int, dtype: npt.DTypeLike = np.int64) -> Array:
    """Both ends are included."""
    return np.asarray(rng.integers(low, high + 1, sizes), dtype)
