"""Reductions, cumulative sums, quantisation and Cast."""

from typing import Any

import numpy as np
from onnx import TensorProto, helper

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

SUMMABLE = (np.float32, np.float32, np.float64, np.int32, np.int64)


def listed_axes(case: Case) -> list[int]:
    if case.has_input(1):
        return [int(axis) for axis in case.input(1)]
    return list(case.attribute("axes", [case.attribute("axis")] if "axis" in case.attributes else []))


def is_empty(case: Case) -> bool:
    return case.input(0).size == 0


NEGATIVE_AXES = Fault(
    RUNTIME,
    "A negative axis counts from the end, for an empty input too.",
    lambda case: is_empty(case) and any(axis < 0 for axis in listed_axes(case)),
)
NO_AXES = Fault(
    RUNTIME,
    "With `noop_with_empty_axes` and no axes the shape stays as it is, for an empty input too.",
    lambda case: is_empty(case) and not listed_axes(case) and case.attribute("noop_with_empty_axes") == 1,
)
INTEGER_IDENTITY = Fault(
    RUNTIME,
    "The minimum of no integers is the largest of their type, and the maximum is the smallest.",
    lambda case: is_empty(case) and case.input(0).dtype.kind == "i",
)
WIDENED_SQUARES = Fault(
    REFERENCE, "The result has the type of the input.", lambda case: case.input(0).dtype == np.int32
)
RAW_FLOAT8 = Fault(
    RUNTIME,
    "The result is float8e4m3fn, which the Python API hands over as uint8.",
    lambda case: case.attribute("to") == TensorProto.FLOAT8E4M3FN,
)


def quarters(rng: Rng, sizes: list[int], dtype: Any, low: int = -2, high: int = 2) -> Array:
    """Few distinct values, so that there are ties, and exact sums, so that their order cannot matter."""
    if np.issubdtype(dtype, np.integer):
        return integers(rng, sizes, max(low, np.iinfo(dtype).min), high, dtype)
    return np.asarray(integers(rng, sizes, 4 * low, 4 * high) / 4, dtype)


def any_axis(rng: Rng, rank: int) -> int:
    return integer(rng, -rank, rank - 1)


def reduction(rng: Rng, x: Array, axes_input_since: int = 18) -> Case:
    opset = pick(rng, 11, 13, 18, 20)
    axes = [int(axis) - pick(rng, 0, x.ndim) for axis in rng.permutation(x.ndim)[: integer(rng, 0, x.ndim)]]
    keepdims = pick(rng, None, 0, 1)
    if opset < axes_input_since:
        return Case([x], {"axes": axes or None, "keepdims": keepdims}, opset)
    listed = np.array(axes, np.int64) if axes or chance(rng) else None
    return Case([x, listed], {"keepdims": keepdims, "noop_with_empty_axes": pick(rng, None, 0, 1)}, opset)


def reducible_shape(rng: Rng, empty: float = 0.1) -> list[int]:
    return shape(rng, integer(rng, 0, 4), high=4, empty=empty)


@generator("ReduceSum", NEGATIVE_AXES, NO_AXES)
def reduce_sum(rng: Rng) -> Case:
    return reduction(rng, quarters(rng, reducible_shape(rng), pick(rng, *SUMMABLE)), axes_input_since=13)


@generator("ReduceL1", NEGATIVE_AXES, NO_AXES)
@generator("ReduceL2", NEGATIVE_AXES, NO_AXES)
@generator("ReduceSumSquare", NEGATIVE_AXES, NO_AXES, WIDENED_SQUARES)
@generator("ReduceMin", NEGATIVE_AXES, NO_AXES, INTEGER_IDENTITY)
@generator("ReduceMax", NEGATIVE_AXES, NO_AXES, INTEGER_IDENTITY)
def reduce_numbers(rng: Rng) -> Case:
    return reduction(rng, quarters(rng, reducible_shape(rng), pick(rng, *SUMMABLE)))


@generator("ReduceMean")
def reduce_mean(rng: Rng) -> Case:
    # The mean of nothing is undefined.
    return reduction(rng, quarters(rng, reducible_shape(rng, empty=0), pick(rng, *SUMMABLE)))


@generator("ReduceProd", NEGATIVE_AXES, NO_AXES)
def reduce_product(rng: Rng) -> Case:
    sizes = shape(rng, integer(rng, 0, 3), high=3, empty=0.1)
    return reduction(rng, quarters(rng, sizes, pick(rng, *SUMMABLE)))


@generator("ReduceLogSum", NEGATIVE_AXES, NO_AXES)
@generator("ReduceLogSumExp", NEGATIVE_AXES, NO_AXES)
def reduce_logarithms(rng: Rng) -> Case:
    return reduction(rng, quarters(rng, reducible_shape(rng), pick(rng, np.float32, np.float64), 1, 50))


@generator("ArgMax", NEGATIVE_AXES)
@generator("ArgMin", NEGATIVE_AXES)
def arg_extreme(rng: Rng) -> Case:
    sizes = shape(rng, integer(rng, 1, 4))
    axis = any_axis(rng, len(sizes))
    sizes[axis] = max(sizes[axis], 1)
    opset = pick(rng, 11, 12, 13)
    attributes = {
        "axis": axis,
        "keepdims": pick(rng, None, 0, 1),
        "select_last_index": pick(rng, None, 0, 1) if opset >= 12 else None,
    }
    return Case([quarters(rng, sizes, pick(rng, *SUMMABLE, np.int8, np.uint8))], attributes, opset)


def cumulative(rng: Rng, opset: int) -> Case:
    x = quarters(rng, shape(rng, integer(rng, 1, 4)), pick(rng, *SUMMABLE))
    axis = np.array(any_axis(rng, x.ndim), pick(rng, np.int32, np.int64))
    return Case([x, axis], {"exclusive": pick(rng, None, 0, 1), "reverse": pick(rng, None, 0, 1)}, opset)


@generator("CumSum")
def cumulative_sum(rng: Rng) -> Case:
    return cumulative(rng, pick(rng, 11, 14))


@generator("CumProd")
def cumulative_product(rng: Rng) -> Case:
    return cumulative(rng, 26)


def linear_quantization(rng: Rng, x: Array, quantized: Any) -> Case:
    """Per tensor, per axis or in blocks. Half of the scales are powers of two, which make ties."""
    axis = any_axis(rng, x.ndim)
    block_size = None
    sizes = pick(rng, [], [x.shape[axis]], list(x.shape))
    if len(sizes) > 1:
        block_size = integer(rng, 1, 4)
        sizes[axis] = -(-sizes[axis] // block_size)
    scale = (
        floats(rng, sizes, 0.01, 2)
        if chance(rng)
        else np.asarray(2.0 ** integers(rng, sizes, -3, 1), np.float32)
    )
    zero_point = (
        quarters(rng, sizes, quantized, -20, 20) if quantized != np.int32 and chance(rng, 0.8) else None
    )
    opset = (
        pick(rng, 21, 23) if block_size or np.dtype(quantized).itemsize == 2 else pick(rng, 13, 19, 21, 23)
    )
    return Case([x, scale, zero_point], {"axis": axis, "block_size": block_size}, opset)


@generator("QuantizeLinear")
def quantize_linear(rng: Rng) -> Case:
    x = quarters(rng, shape(rng, integer(rng, 1, 4), high=6), np.float32, -100, 100)
    return linear_quantization(rng, x, pick(rng, np.int8, np.uint8, np.int16, np.uint16))


@generator("DequantizeLinear")
def dequantize_linear(rng: Rng) -> Case:
    quantized = pick(rng, np.int8, np.uint8, np.int16, np.uint16, np.int32)
    x = quarters(rng, shape(rng, integer(rng, 1, 4), high=6), quantized, -128, 127)
    return linear_quantization(rng, x, quantized)


@generator("DynamicQuantizeLinear")
def dynamic_quantize_linear(rng: Rng) -> Case:
    low, high = pick(rng, (-3, 5), (1, 4), (-4, -1))
    return Case([floats(rng, shape(rng, integer(rng, 0, 3), empty=0), low, high)], opset=11, outputs=3)


FLOATS = (np.float16, np.float32, np.float64)
INTEGERS = (np.int8, np.int16, np.int32, np.int64, np.uint8, np.uint16, np.uint32, np.uint64)
SMALL_FLOATS = ("BFLOAT16", "FLOAT8E4M3FN", "FLOAT8E4M3FNUZ", "FLOAT8E5M2", "FLOAT8E5M2FNUZ", "FLOAT4E2M1")


@generator("Cast", RAW_FLOAT8)
def cast(rng: Rng) -> Case:
    sizes = shape(rng, integer(rng, 0, 3))
    source, target = pick(rng, *FLOATS, *FLOATS, *INTEGERS), pick(rng, *FLOATS, *INTEGERS, np.bool_)
    to = helper.np_dtype_to_tensor_dtype(np.dtype(target))
    if source in INTEGERS:
        x = np.asarray(np.frombuffer(rng.bytes(8 * int(np.prod(sizes))), np.int64) >> integer(rng, 0, 60))
        return Case([x.astype(source).reshape(sizes)], {"to": to}, pick(rng, 9, 13, 21))
    if target in INTEGERS and chance(rng):  # Only what fits is defined.
        return Case([floats(rng, sizes, max(np.iinfo(target).min, -120), 120, source)], {"to": to}, 13)
    with np.errstate(over="ignore"):
        x = np.asarray(floats(rng, sizes) * 2.0 ** integers(rng, sizes, -20, 20), source)
    if target in INTEGERS:
        to = getattr(TensorProto, pick(rng, *SMALL_FLOATS))
    return Case([x], {"to": to, "saturate": pick(rng, None, 0, 1)}, 24)
