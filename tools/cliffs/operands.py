"""Recipes for tensors. They are drawn only when a case is built, so the tables are quick to import."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.random import Generator

from zoo.inputs import Array


@dataclass(frozen=True)
class Operand:
    draw: Callable[[Generator], Any]
    dtype: str | None = None  # None follows the case's type.
    is_constant: bool = False

    def array(self, rng: Generator, case_type: str) -> Array:
        values, dtype = np.asarray(self.draw(rng)), self.dtype or case_type
        if values.dtype.kind == "f" and "int" in dtype:
            # Most would otherwise round to 0.
            values = (values * 30).astype(np.int64)
        return np.asarray(values.astype(str).astype(object) if dtype == "string" else values.astype(dtype))

    def of(self, dtype: str) -> "Operand":
        return replace(self, dtype=dtype)

    @property
    def fixed(self) -> "Operand":
        """As an initializer."""
        return replace(self, is_constant=True)

    @property
    def fed(self) -> "Operand":
        """As an input, which neither side can fold."""
        return replace(self, is_constant=False)


def literal(value: Any, dtype: str | None = None) -> Operand:
    """A constant. Without `dtype`, integers are int64, and floats have the case's type."""
    return Operand(lambda _: value, dtype or ("int64" if np.asarray(value).dtype.kind == "i" else None), True)


def normal(*shape: int) -> Operand:
    return Operand(lambda rng: rng.standard_normal(shape, np.float32))


def uniform(low: float, high: float, *shape: int) -> Operand:
    return Operand(lambda rng: low + (high - low) * rng.random(shape, np.float32))


def weights(*shape: int) -> Operand:
    return uniform(-0.08, 0.08, *shape).fixed


def scales(*shape: int) -> Operand:
    return uniform(0.002, 0.01, *shape).fixed


def indices(count: int, *shape: int) -> Operand:
    return Operand(lambda rng: rng.integers(0, count, shape), "int64")


def positions(*shape: int) -> Operand:
    return Operand(lambda _: np.arange(np.prod(shape)).reshape(shape), "int64")


def flags(*shape: int) -> Operand:
    return indices(2, *shape).of("bool")


def octets(*shape: int) -> Operand:
    return Operand(lambda rng: rng.integers(0, 256, shape, np.uint8), "uint8")


def small_int8(*shape: int) -> Operand:
    """So small that no runtime's sums saturate."""
    return Operand(lambda rng: rng.integers(-63, 64, shape, np.int8), "int8")


def boxes(extent: float, *shape: int) -> Operand:
    """Pairs of corners inside a square."""

    def draw(rng: Generator) -> Array:
        corner = rng.uniform(0, 0.75 * extent, (*shape, 2))
        return np.concatenate([corner, corner + rng.uniform(extent / 32, extent / 4, corner.shape)], -1)

    return Operand(draw)


def vocabulary(count: int) -> list[str]:
    return [f"Word{index}" for index in range(count)]


def words(count: int, *shape: int) -> Operand:
    return Operand(lambda rng: rng.choice(vocabulary(count), shape), "string")


def sentences(rows: int, length: int) -> Operand:
    return Operand(lambda rng: list(map(" ".join, rng.choice(vocabulary(1000), (rows, length)))), "string")


# The scale and the zero point of a uint8 activation, and of an int8 weight.
UINT8 = (literal(0.02, "float32"), literal(128, "uint8"))
INT8 = (literal(0.004, "float32"), literal(0, "int8"))
