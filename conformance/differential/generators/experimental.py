"""Operators of the default domain that ONNX Runtime runs and the standard does not have."""

from typing import Any

import numpy as np

from differential import Array, Case, Rng, chance, floats, generator, integer, integers, pick, shape
from differential.generators.fused import in_any_float


def early(rng: Rng, x: Array, **attributes: object) -> Case:
    return in_any_float(rng, Case([x], attributes, opset=integer(rng, 7, 9)))


def numbers(rng: Rng) -> Array:
    return floats(rng, shape(rng, integer(rng, 0, 4)), -3, 3)


def factor(rng: Rng) -> float:
    return pick(rng, -1.5, 0.25, 2.0)


@generator("Affine")
def affine(rng: Rng) -> Case:
    return early(rng, numbers(rng), alpha=pick(rng, None, factor(rng)), beta=pick(rng, None, factor(rng)))


@generator("Scale")
def scale(rng: Rng) -> Case:
    return early(rng, numbers(rng), scale=pick(rng, None, factor(rng)))


@generator("ParametricSoftplus")
@generator("ScaledTanh")
def scaled_activation(rng: Rng) -> Case:
    return early(rng, numbers(rng), alpha=factor(rng), beta=factor(rng))


@generator("ImageScaler")
def image_scaler(rng: Rng) -> Case:
    x = floats(rng, shape(rng, 4, empty=0))
    return early(rng, x, scale=pick(rng, None, factor(rng)), bias=[factor(rng) for _ in range(x.shape[1])])


@generator("Crop")
def crop(rng: Rng) -> Case:
    x = floats(rng, [*shape(rng, 2, 1, 3), *shape(rng, 2, 4, 7, empty=0)])
    size = shape(rng, 2, 1, 2, empty=0) if chance(rng) else None
    return early(rng, x, border=shape(rng, 4, 0, 2), scale=size)


def of_any_type(rng: Rng, rank: int) -> Array:
    dtype: Any = pick(rng, np.float16, np.float32, np.float64, np.uint8, np.int32, np.int64, np.bool_)
    return integers(rng, shape(rng, rank), 0, 9, np.int64).astype(dtype)


@generator("DynamicSlice")
def dynamic_slice(rng: Rng) -> Case:
    rank = integer(rng, 1, 4)
    count = integer(rng, 1, rank)
    dtype: Any = pick(rng, np.int32, np.int64)
    axes = (rng.permutation(rank)[:count] - pick(rng, 0, rank)).astype(dtype) if chance(rng) else None
    starts, ends = integers(rng, [count], -6, 2, dtype), integers(rng, [count], -2, 7, dtype)
    return Case([of_any_type(rng, rank), starts, ends, axes], opset=9)


@generator("MemcpyFromHost")
@generator("MemcpyToHost")
def memcpy(rng: Rng) -> Case:
    return Case([of_any_type(rng, integer(rng, 0, 3))], opset=pick(rng, 9, 17))
