"""The list of cases, and the data that they are made of."""

import contextlib
import math
import zlib
from collections.abc import Callable, Sequence
from typing import NamedTuple, TypeAlias

import numpy as np
import onnx
from numpy.typing import ArrayLike

from case_files import Array

# A model, its inputs by name, and its expected outputs in order, or else a word of the error that refuses it.
Case: TypeAlias = tuple[onnx.ModelProto, dict[str, Array], Sequence[Array] | str]
Maker: TypeAlias = Callable[[], Case]


class Tolerance(NamedTuple):
    rtol: float
    atol: float


TIGHT = Tolerance(1e-5, 1e-7)
# For sums that are not exact in float32.
ROUNDED = Tolerance(1e-4, 1e-5)
HALF = Tolerance(4e-3, 4e-3)


class Pitfall(NamedTuple):
    make: Maker
    tolerance: Tolerance
    # False where ONNX's checker rejects the model.
    is_valid: bool


class NearTieError(Exception):
    """The data would let a rounding error decide an integer."""


CASES: dict[str, Pitfall] = {}

rng = np.random.default_rng()


def case_with(tolerance: Tolerance = TIGHT, *, is_valid: bool = True) -> Callable[[Maker], Maker]:
    def register(make: Maker) -> Maker:
        CASES[make.__name__] = Pitfall(make, tolerance, is_valid)
        return make

    return register


case = case_with()


def build(name: str) -> Case:
    """Seeds `rng` from the name, so that no case's data depends on another's."""
    rng.bit_generator.state = np.random.PCG64(zlib.crc32(name.encode())).state
    while True:
        with contextlib.suppress(NearTieError):
            return CASES[name].make()


def f16(values: ArrayLike) -> Array:
    return np.array(values, np.float16)


def f64(values: ArrayLike) -> Array:
    return np.array(values, np.float64)


def i32(values: ArrayLike) -> Array:
    return np.array(values, np.int32)


def f32(values: ArrayLike) -> Array:
    return np.array(values, np.float32)


def i64(values: ArrayLike) -> Array:
    return np.array(values, np.int64)


def rand(*shape: int) -> Array:
    """Quarters, so that sums of products are exact in float32 and their order cannot matter."""
    return f32(rng.integers(-8, 9, shape) / 4)


def ints(low: int, high: int, *shape: int) -> Array:
    return rng.integers(low, high, shape)


def u8(*shape: int) -> Array:
    return ints(0, 256, *shape).astype(np.uint8)


def s8(*shape: int) -> Array:
    return ints(-128, 128, *shape).astype(np.int8)


def s7(*shape: int) -> Array:
    """So small that no runtime's sums saturate."""
    return ints(-63, 64, *shape).astype(np.int8)


def pow2(*shape: int) -> Array:
    """Exact divisors."""
    return f32(rng.choice([-2, -0.5, 0.5, 2, 4], shape))


def ramp(*shape: int) -> Array:
    return f32(np.arange(1, math.prod(shape) + 1).reshape(shape))
