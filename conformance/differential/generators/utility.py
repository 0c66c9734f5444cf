"""What exporters write in ONNX Runtime's domain where the standard has, or once had, no operator."""

from typing import Any

import numpy as np

from differential import (
    Array,
    Case,
    Rng,
    chance,
    floats,
    generator,
    integer,
    integers,
    pick,
    shape,
)
from differential.extension import extension, maybe


def any_tensor(rng: Rng, sizes: list[int]) -> Array:
    dtype: Any = pick(rng, *[np.float32, np.float64, np.int64, np.int32] * 3, np.float16, np.uint8, np.bool_)
    return integers(rng, sizes, 0, 9, dtype)


@generator("com.microsoft.Inverse")
def inverse(rng: Rng) -> Case:
    n = integer(rng, 1, 5)
    # Well conditioned, but with its large elements off the diagonal.
    x = floats(rng, [*shape(rng, integer(rng, 0, 2), high=3), n, n]) + (n + 1) * rng.permutation(np.eye(n))
    return extension([x.astype(pick(rng, np.float32, np.float64, np.float16))])


@generator("com.microsoft.Trilu")
def trilu(rng: Rng) -> Case:
    x = integers(rng, shape(rng, integer(rng, 2, 4)), 1, 9, pick(rng, np.float32, np.float64, np.int64))
    return extension([x, maybe(rng, integers(rng, pick(rng, [], [1]), -5, 5))], upper=pick(rng, None, 0, 1))


@generator("com.microsoft.GridSample")
def grid_sample(rng: Rng) -> Case:
    x = floats(rng, shape(rng, 4, low=2, empty=0))
    return extension(
        [x, floats(rng, [len(x), *shape(rng, 2, empty=0), 2], -1.5, 1.5)],
        mode=pick(rng, None, "bilinear", "nearest", "bicubic"),
        padding_mode=pick(rng, None, "zeros", "border", "reflection"),
        align_corners=pick(rng, None, 0, 1),
    )


@generator("com.microsoft.DynamicTimeWarping")
def dynamic_time_warping(rng: Rng) -> Case:
    return extension([floats(rng, [*pick(rng, [], [1]), *shape(rng, 2, high=6)])])


@generator("com.microsoft.UnfoldTensor")
def unfold_tensor(rng: Rng) -> Case:
    x = any_tensor(rng, shape(rng, integer(rng, 1, 4), high=6, empty=0))
    axis = pick(rng, None, integer(rng, -x.ndim, x.ndim - 1))
    size = integer(rng, 1, x.shape[-1 if axis is None else axis])
    return extension([x], dim=axis, size=size, step=pick(rng, None, 1, 2, 7))


@generator("com.microsoft.Range")
def number_range(rng: Rng) -> Case:
    dtype: Any = pick(rng, np.float32, np.float64, np.int16, np.int32, np.int64)
    numbers = (integer(rng, -9, 9), integer(rng, -9, 9), pick(rng, -3, -1, 1, 2.5))
    start, limit, delta = (np.full(pick(rng, [], [1]), number).astype(dtype) for number in numbers)
    return extension([start, limit, maybe(rng, delta)])


@generator("com.microsoft.Unique")
def unique(rng: Rng) -> Case:
    return extension([integers(rng, shape(rng, 1, high=12), -3, 3, np.float32)], outputs=3)


@generator("com.microsoft.ExpandDims")
def expand_dims(rng: Rng) -> Case:
    x = any_tensor(rng, shape(rng, integer(rng, 0, 3)))
    return extension([x, integers(rng, [], -x.ndim - 1, x.ndim, np.int32)])


@generator("com.microsoft.GatherND")
def gather_nd(rng: Rng) -> Case:
    x = any_tensor(rng, shape(rng, integer(rng, 1, 4), empty=0))
    outer, dtype = shape(rng, integer(rng, 0, 2)), pick(rng, np.int32, np.int64)
    coordinates = [integers(rng, outer, -n, n - 1, dtype) for n in x.shape[: integer(rng, 1, x.ndim)]]
    return extension([x, np.stack(coordinates, -1)])


@generator("com.microsoft.Pad")
def pad(rng: Rng) -> Case:
    x = floats(rng, shape(rng, integer(rng, 1, 3), low=3, empty=0))
    mode = pick(rng, None, "constant", "reflect", "edge")
    pads = integers(rng, [*pick(rng, [], [1]), 2 * x.ndim], -1 if mode == "constant" else 0, 2)
    return extension([x, pads, maybe(rng, floats(rng, pick(rng, [], [1])))], mode=mode)


@generator("com.microsoft.ConvTransposeWithDynamicPads")
def conv_transpose_with_dynamic_pads(rng: Rng) -> Case:
    rank, group, each = integer(rng, 1, 3), integer(rng, 1, 2), integer(rng, 1, 2)
    x = floats(rng, [integer(rng, 1, 2), group * integer(rng, 1, 2), *shape(rng, rank, 2, 4, empty=0)])
    kernel, strides = shape(rng, rank, 2, 3, empty=0), shape(rng, rank, 1, 2, empty=0)
    auto_pad = pick(rng, None, None, "NOTSET", "VALID", "SAME_UPPER", "SAME_LOWER")
    pads = integers(rng, [2 * rank], 0, 0 if auto_pad == "VALID" else 1)
    return extension(
        [x, floats(rng, [x.shape[1], each, *kernel]), pads, maybe(rng, floats(rng, [group * each]))],
        auto_pad=auto_pad,
        group=group,
        kernel_shape=pick(rng, None, kernel),
        strides=strides,
        dilations=pick(rng, None, shape(rng, rank, 1, 2, empty=0)),
        output_padding=pick(rng, None, [integer(rng, 0, stride - 1) for stride in strides]),
    )


@generator("com.microsoft.CropAndResize")
def crop_and_resize(rng: Rng) -> Case:
    x, count = floats(rng, shape(rng, 4, empty=0)), integer(rng, 0, 4)
    boxes = (
        floats(rng, [count, 4], -0.2, 1.2) if chance(rng) else integers(rng, [count, 4], 0, 4, np.float32) / 4
    )
    return extension(
        [x, boxes, integers(rng, [count], 0, len(x) - 1, np.int32), integers(rng, [2], 1, 5, np.int32)],
        mode=pick(rng, None, "bilinear", "nearest"),
        extrapolation_value=pick(rng, None, -2.5),
    )
