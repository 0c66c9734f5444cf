"""The list of cases, and the data that they are made of."""

import math
import zlib
from collections.abc import Callable
from typing import TypeAlias

import numpy as np
import onnx
from numpy.typing import ArrayLike

from case_files import Array

# A model, its inputs by name, and its expected outputs in order.
Case: TypeAlias = tuple[onnx.ModelProto, dict[str, Array], list[Array]]

CASES: dict[str, Callable[[], Case]] = {}

rng = np.random.default_rng()


def case(function: Callable[[], Case]) -> Callable[[], Case]:
    CASES[function.__name__] = function
    return function


def build(name: str) -> Case:
    """Seeds `rng` from the name, so that no case's data depends on another's."""
    rng.bit_generator.state = np.random.PCG64(zlib.crc32(name.encode())).state
    return CASES[name]()


def f32(values: ArrayLike) -> Array:
    return np.array(values, np.float32)


def i64(values: ArrayLike) -> Array:
    return np.array(values, np.int64)


def rand(*shape: int) -> Array:
    """Quarters, so that sums of products are exact in float32 and their order cannot matter."""
    return f32(rng.integers(-8, 9, shape) / 4)


def pow2(*shape: int) -> Array:
    """Exact divisors."""
    return f32(rng.choice([-2, -0.5, 0.5, 2, 4], shape))


def ramp(*shape: int) -> Array:
    return f32(np.arange(1, math.prod(shape) + 1).reshape(shape))
