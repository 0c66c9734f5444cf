"""ONNX Runtime's statically quantised operators.

No result is near a rounding tie. The scale of an input is a whole number of units, and that of the output an
odd number, so a level before rounding is a fraction with an odd denominator.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import ml_dtypes
import numpy as np

from differential import (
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
from differential.extension import DOMAIN, extension, maybe
from differential.generators.windows import (
    NO_NEGATIVE_PADDING,
    Window,
    convolution_shapes,
    is_dilated,
    pads_to_same,
    window,
)

UNIT = 2.0**-10
BYTES = (np.uint8, np.int8)
# Those of the two operands of a product that ONNX Runtime has kernels for.
PRODUCT_TYPES = ((np.uint8, np.uint8), (np.uint8, np.int8), (np.int8, np.int8))


def levels(rng: Rng, sizes: Sequence[int], dtype: Any) -> Array:
    limits = ml_dtypes.iinfo(dtype)  # type: ignore[no-untyped-call]
    return integers(rng, sizes, limits.min, limits.max, dtype)


def weight_levels(rng: Rng, sizes: Sequence[int], dtype: Any) -> Array:
    """Signed ones have 7 bits: with more, ONNX Runtime's sums saturate on a CPU without VNNI."""
    return integers(rng, sizes, -64, 63, dtype) if dtype == np.int8 else levels(rng, sizes, dtype)


def scale_of(units: float | Array) -> Array:
    return np.asarray(units * UNIT, np.float32)


def operand(rng: Rng, sizes: Sequence[int], dtype: Any, optional: bool = False) -> list[Array | None]:
    """Levels, scale and zero point. The 16 keeps the denominator of a mean odd."""
    zero_point = None if optional and chance(rng, 0.1) else levels(rng, [], dtype)
    return [levels(rng, sizes, dtype), scale_of(16 * integer(rng, 1, 3)), zero_point]


def result(rng: Rng, dtype: Any, optional: bool = False) -> list[Array | None]:
    zero_point = None if optional and chance(rng, 0.1) else levels(rng, [], dtype)
    return [scale_of(2 * integer(rng, 8, 30) + 1), zero_point]


def product_result(rng: Rng, dtype: Any) -> list[Array | None]:
    """For operands whose scales are 16 units, or a few times that."""
    return [scale_of(256 * UNIT * (2 * integer(rng, 100, 700) + 1)), levels(rng, [], dtype)]


def weights(rng: Rng, sizes: Sequence[int], dtype: Any, channels: int) -> list[Array | None]:
    per_channel = pick(rng, [], [channels])
    return [
        weight_levels(rng, sizes, dtype),
        scale_of(16 * integers(rng, per_channel, 1, 3)),
        levels(rng, per_channel, dtype),
    ]


def with_constants(rng: Rng, case: Case, first: int = 1) -> Case:
    """Half of the time the inputs from `first` on are initializers, as in a real model."""
    return replace(case, constants=range(first, len(case.inputs))) if chance(rng) else case


def broadcasting(rng: Rng, count: int) -> list[list[int]]:
    sizes = shape(rng, integer(rng, 0, 4), high=4)
    return [
        [pick(rng, n, n, 1) for n in sizes[pick(rng, 0, integer(rng, 0, len(sizes))) :]] for _ in range(count)
    ]


def granularity(rng: Rng) -> tuple[list[int], list[int], int | None]:
    """The shapes of a tensor and of its parameters, and the axis."""
    sizes = shape(rng, integer(rng, 2, 4))
    axis = pick(rng, None, integer(rng, -len(sizes), len(sizes) - 1))
    return sizes, pick(rng, [], [1], [sizes[1 if axis is None else axis]]), axis


@generator(f"{DOMAIN}.QuantizeLinear")
def quantize_linear(rng: Rng) -> Case:
    sizes, parameters, axis = granularity(rng)
    dtype = pick(rng, *BYTES, np.uint16, np.int16, ml_dtypes.uint4, ml_dtypes.int4)
    reach = int(abs(levels(rng, [], dtype).astype(np.int64))) + 1
    x, scale = (
        scale_of(integers(rng, sizes, -4 * reach, 4 * reach)),
        scale_of(2 * integers(rng, parameters, 1, 4) + 1),
    )
    zero_point = levels(rng, parameters, dtype) if chance(rng, 0.8) else None
    return replace(extension([x, scale, zero_point], axis=axis), constants=[2])


@generator(f"{DOMAIN}.DequantizeLinear")
def dequantize_linear(rng: Rng) -> Case:
    sizes, parameters, axis = granularity(rng)
    dtype = pick(rng, *BYTES, np.uint16, np.int16, np.int32, ml_dtypes.uint4, ml_dtypes.int4)
    zero_point = np.zeros(parameters, dtype) if dtype == np.int32 else levels(rng, parameters, dtype)
    scale_type = np.float16 if dtype in BYTES and chance(rng, 0.3) else np.float32
    inputs = [levels(rng, sizes, dtype), floats(rng, parameters, 0.01, 1, scale_type), maybe(rng, zero_point)]
    return replace(extension(inputs, axis=axis), constants=[0, 2])


@generator(f"{DOMAIN}.QLinearAdd")
def add(rng: Rng) -> Case:
    dtype = pick(rng, *BYTES)
    a, b = (operand(rng, sizes, dtype, optional=True) for sizes in broadcasting(rng, 2))
    return with_constants(rng, extension([*a, *b, *result(rng, dtype, optional=True)]))


@generator(f"{DOMAIN}.QLinearMul")
def mul(rng: Rng) -> Case:
    dtype = pick(rng, *BYTES)
    a, b = (operand(rng, sizes, dtype, optional=True) for sizes in broadcasting(rng, 2))
    return with_constants(rng, extension([*a, *b, *product_result(rng, dtype)]))


@generator(f"{DOMAIN}.QLinearWhere")
def where(rng: Rng) -> Case:
    dtype = pick(rng, *BYTES)
    condition, x, y = broadcasting(rng, 3)
    inputs = [integers(rng, condition, 0, 1, bool), *operand(rng, x, dtype), *operand(rng, y, dtype)]
    return with_constants(rng, extension([*inputs, *result(rng, dtype)]), first=2)


@generator(f"{DOMAIN}.QLinearConcat")
def concat(rng: Rng) -> Case:
    dtype, sizes = pick(rng, *BYTES), shape(rng, integer(rng, 1, 4))
    axis = integer(rng, -len(sizes), len(sizes) - 1)
    inputs = result(rng, dtype)
    for _ in range(integer(rng, 1, 4)):
        sizes[axis] = integer(rng, 0, 4)
        inputs += pick(rng, operand(rng, sizes, dtype), [levels(rng, sizes, dtype), *inputs[:2]])
    return with_constants(rng, extension(inputs, axis=axis), first=3)


def unary(rng: Rng, sizes: Sequence[int], optional: bool = True, **attributes: object) -> Case:
    dtype = pick(rng, *BYTES)
    inputs = [*operand(rng, sizes, dtype, optional), *result(rng, dtype, optional)]
    return with_constants(rng, extension(inputs, 1, **attributes))


@generator(f"{DOMAIN}.QLinearLeakyRelu")
def leaky_relu(rng: Rng) -> Case:
    """ONNX Runtime crashes without the output's zero point."""
    return unary(rng, shape(rng, integer(rng, 0, 3)), optional=False, alpha=pick(rng, None, 0.25, -1.5))


@generator(f"{DOMAIN}.QLinearReduceMean")
def reduce_mean(rng: Rng) -> Case:
    rank = integer(rng, 1, 4)
    axes = [int(axis) - pick(rng, 0, rank) for axis in rng.permutation(rank)[: integer(rng, 1, rank)]]
    return unary(rng, shape(rng, rank, high=3, empty=0), axes=axes, keepdims=integer(rng, 0, 1))


def probabilities(
    rng: Rng, sizes: list[int], function: Callable[[Array], Array], **attributes: object
) -> Case:
    """These are no fractions, so it draws until none is near a tie."""
    dtype, steps = pick(rng, *BYTES), pick(rng, 256, 256, 256, 128, 200.75)
    while True:
        x, scale, zero_point = levels(rng, sizes, dtype), floats(rng, [], 0.005, 0.05), levels(rng, [], dtype)
        if np.all(abs(function((x - np.float64(zero_point)) * scale) * steps % 1 - 0.5) > 2e-3):
            break
    y_zero_point = np.asarray(np.iinfo(dtype).min + pick(rng, 0, integer(rng, 0, 100)), dtype)
    inputs: list[Array | None] = [x, scale, zero_point, np.asarray(1 / steps, np.float32), y_zero_point]
    return with_constants(rng, extension(inputs, 1, **attributes))


@generator(f"{DOMAIN}.QLinearSigmoid")
def sigmoid(rng: Rng) -> Case:
    return probabilities(rng, shape(rng, integer(rng, 0, 3)), lambda x: 1 / (1 + np.exp(-x)))


@generator(
    f"{DOMAIN}.QLinearSoftmax",
    Fault(
        RUNTIME,
        "The result is divided by y_scale, and not multiplied by the whole part of its reciprocal.",
        lambda case: bool(1 / case.input(3) % 1),
    ),
)
def softmax(rng: Rng) -> Case:
    sizes, opset = shape(rng, integer(rng, 1, 3)), pick(rng, 11, 13, 21)
    axis = pick(rng, None, integer(rng, -len(sizes), len(sizes) - 1))
    first = (-1 if axis is None else axis) % len(sizes)
    axes = tuple(range(first, len(sizes) if opset < 13 else first + 1))
    return probabilities(
        rng, sizes, lambda x: np.exp(x) / np.exp(x).sum(axes, keepdims=True), axis=axis, opset=opset
    )


def image(rng: Rng, spatial: list[int], channels_last: int) -> list[int]:
    batch, channels = integer(rng, 1, 2), pick(rng, 1, 3, 18)
    return [batch, *spatial, channels] if channels_last else [batch, channels, *spatial]


@generator(f"{DOMAIN}.QLinearGlobalAveragePool")
def global_average_pool(rng: Rng) -> Case:
    channels_last = integer(rng, 0, 1)
    sizes = image(rng, [pick(rng, 1, 2, 3, 5) for _ in range(integer(rng, 1, 3))], channels_last)
    return unary(rng, sizes, optional=False, channels_last=channels_last)


NEGATIVE_PADDING = Fault(
    RUNTIME,
    NO_NEGATIVE_PADDING,
    lambda case: (
        pads_to_same(case) and any(np.greater(case.attribute("strides"), case.attribute("kernel_shape")))
    ),
)


def pool_attributes(rng: Rng, drawn: Window) -> dict[str, Any]:
    ceil_mode = integer(rng, 0, 1) if "pads" in drawn.attributes else None
    return {**drawn.attributes, "kernel_shape": drawn.kernel, "ceil_mode": ceil_mode}


@generator(
    f"{DOMAIN}.QLinearAveragePool",
    NEGATIVE_PADDING,
    Fault(
        RUNTIME,
        "The cells that ceil_mode adds are no padding, and are never counted.",
        lambda case: case.attribute("ceil_mode") and case.attribute("count_include_pad"),
    ),
)
def average_pool(rng: Rng) -> Case:
    drawn, channels_last = window(rng), integer(rng, 0, 1)
    attributes = pool_attributes(rng, drawn) | {"dilations": None, "count_include_pad": integer(rng, 0, 1)}
    return unary(rng, image(rng, drawn.sizes, channels_last), channels_last=channels_last, **attributes)


@generator(
    f"{DOMAIN}.NhwcMaxPool",
    NEGATIVE_PADDING,
    Fault(RUNTIME, "SAME pads for the dilated window.", lambda case: pads_to_same(case) and is_dilated(case)),
)
def max_pool(rng: Rng) -> Case:
    drawn = window(rng)
    return extension(
        [levels(rng, image(rng, drawn.sizes, 1), pick(rng, *BYTES))], **pool_attributes(rng, drawn)
    )


@generator(f"{DOMAIN}.QLinearConv")
def conv(rng: Rng) -> Case:
    x, w, attributes = convolution_shapes(rng, window(rng))
    (x_type, w_type), channels_last = pick(rng, *PRODUCT_TYPES), integer(rng, 0, 1)
    inputs = [
        *operand(rng, [x[0], *x[2:], x[1]] if channels_last else x, x_type),
        *weights(rng, w, w_type, w[0]),
        *product_result(rng, x_type),
        maybe(rng, integers(rng, w[:1], -5000, 5000, np.int32)),
    ]
    return with_constants(rng, extension(inputs, channels_last=channels_last, **attributes))


@generator(f"{DOMAIN}.QGemm")
def gemm(rng: Rng) -> Case:
    (rows, depth, columns), (a_type, b_type) = shape(rng, 3, high=9, empty=0), pick(rng, *PRODUCT_TYPES)
    trans_a, trans_b = integer(rng, 0, 1), integer(rng, 0, 1)
    c = pick(rng, [], [columns], [1, columns], [rows, 1], [rows, columns])
    inputs = [
        *operand(rng, [depth, rows] if trans_a else [rows, depth], a_type),
        *weights(rng, [columns, depth] if trans_b else [depth, columns], b_type, columns),
        maybe(rng, integers(rng, c, -5000, 5000, np.int32)),
        *pick(rng, [], product_result(rng, a_type)),
    ]
    return with_constants(
        rng, extension(inputs, alpha=pick(rng, None, 2.0, 3.0), transA=trans_a, transB=trans_b)
    )
