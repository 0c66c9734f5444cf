"""Convolutions and poolings."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from differential.case import REFERENCE, RUNTIME, Case, Fault, Rng, generator
from differential.draw import chance, floats, integer, integers, pick, shape
from differential.generators.products import ROUNDS_AFTER_ZERO_POINT, SATURATES, byte_tensor, quantization


@dataclass(frozen=True)
class Window:
    """Attributes, with spatial sizes that they fit."""

    sizes: list[int]
    kernel: list[int]
    attributes: dict[str, Any]

    def positions(self) -> list[int]:
        """The spatial sizes of the output, for explicit padding."""
        rank, pads = len(self.sizes), self.attributes["pads"]
        return [
            (size + pads[i] + pads[rank + i] - (self.kernel[i] - 1) * self.attributes["dilations"][i] - 1)
            // self.attributes["strides"][i]
            + 1
            for i, size in enumerate(self.sizes)
        ]


def window(rng: Rng, rank: int = 0, auto_pad: bool = True) -> Window:
    rank = rank or pick(rng, 1, 2, 2, 3)
    kernel = shape(rng, rank, 1, 3, empty=0)
    dilations = shape(rng, rank, 1, pick(rng, 1, 1, 3), empty=0)
    attributes: dict[str, Any] = {"strides": shape(rng, rank, 1, 3, empty=0), "dilations": dilations}
    if auto_pad and chance(rng, 0.4):
        attributes["auto_pad"] = pick(rng, "SAME_UPPER", "SAME_LOWER", "VALID")
    else:
        attributes["pads"] = [integer(rng, 0, size - 1) for size in kernel * 2]
    sizes = [(k - 1) * d + integer(rng, 1, 5) for k, d in zip(kernel, dilations, strict=True)]
    return Window(sizes, kernel, attributes)


def batch(rng: Rng) -> int:
    return shape(rng, 1, 1, 2)[0]


def pads_to_same(case: Case) -> bool:
    return bool(case.attribute("auto_pad", "").startswith("SAME"))


def is_dilated(case: Case) -> bool:
    return bool(max(case.attribute("dilations", [1])) > 1)


def is_strided(case: Case) -> bool:
    return bool(max(case.attribute("strides")) > 1)


def is_valid(case: Case) -> bool:
    return bool(case.attribute("auto_pad") == "VALID")


def skips_cells(case: Case) -> bool:
    """Whether a stride is longer than the window, so that SAME's formula may ask for negative padding."""
    kernel = case.attribute("kernel_shape") or case.input(1).shape[2:]
    axes = zip(kernel, case.attribute("strides"), case.attribute("dilations"), strict=True)
    return any(stride > (size - 1) * dilation + 1 for size, stride, dilation in axes)


# The formulas can give a negative total, which each peer splits in its own way. We take it as 0, as ONNX's
# shape inference does.
NO_NEGATIVE_PADDING = "SAME never starts a window beyond the first cell"
CONV_AUTO_PAD = Fault(
    REFERENCE,
    "VALID adds no padding, and SAME's follows from the spatial sizes, not from the batch and channels",
    lambda case: is_valid(case) or (pads_to_same(case) and is_strided(case)),
)


def convolution_shapes(rng: Rng, drawn: Window) -> tuple[list[int], list[int], dict[str, Any]]:
    """Of the input and the weights, with the attributes."""
    group, inputs, outputs = shape(rng, 3, 1, 3, empty=0)
    attributes = {**drawn.attributes, "group": group, "kernel_shape": pick(rng, None, drawn.kernel)}
    return [batch(rng), group * inputs, *drawn.sizes], [group * outputs, inputs, *drawn.kernel], attributes


@generator("Conv", CONV_AUTO_PAD)
def conv(rng: Rng) -> Case:
    x, w, attributes = convolution_shapes(rng, window(rng))
    bias = pick(rng, None, floats(rng, w[:1]))
    return Case([floats(rng, x), floats(rng, w), bias], attributes, opset=pick(rng, 10, 11, 22))


@generator(
    "ConvInteger",
    SATURATES,
    CONV_AUTO_PAD,
    Fault(
        REFERENCE,
        "the weights' zero points run along the channels for any number of spatial axes",
        lambda case: case.has_input(3) and case.input(3).ndim == 1 and case.input(0).ndim != 4,
    ),
)
def conv_integer(rng: Rng) -> Case:
    x_shape, w_shape, attributes = convolution_shapes(rng, window(rng))
    x, w = byte_tensor(rng, x_shape), byte_tensor(rng, w_shape)
    x_zero, w_zero = quantization(rng, x, [])[1], quantization(rng, w, pick(rng, [], w_shape[:1]))[1]
    return Case([x, w, pick(rng, None, x_zero), pick(rng, None, w_zero)], attributes)


@generator(
    "QLinearConv",
    SATURATES,
    CONV_AUTO_PAD,
    ROUNDS_AFTER_ZERO_POINT,
    Fault(
        REFERENCE,
        "the weights' scales run along the channels for any number of spatial axes",
        lambda case: case.input(4).ndim == 1 and case.input(0).ndim != 4,
    ),
)
def qlinear_conv(rng: Rng) -> Case:
    x_shape, w_shape, attributes = convolution_shapes(rng, window(rng))
    x, w = byte_tensor(rng, x_shape), byte_tensor(rng, w_shape)
    weights = [w, *quantization(rng, w, pick(rng, [], w_shape[:1]))]
    bias = pick(rng, None, integers(rng, w_shape[:1], -5000, 5000, np.int32))
    return Case([x, *quantization(rng, x, []), *weights, *quantization(rng, x, [], 64), bias], attributes)


@generator(
    "ConvTranspose",
    Fault(
        RUNTIME,
        "with SAME the output is input * stride, even where the kernel cannot fill it",
        lambda case: pads_to_same(case) and skips_cells(case),
    ),
    Fault(REFERENCE, NO_NEGATIVE_PADDING, lambda case: pads_to_same(case) and skips_cells(case)),
    Fault(
        REFERENCE,
        "output_shape decides the padding, with VALID too",
        lambda case: is_valid(case) and case.attribute("output_shape"),
    ),
    Fault(
        REFERENCE,
        "each group has biases of its own",
        lambda case: case.attribute("group") > 1 and case.has_input(2),
    ),
)
def conv_transpose(rng: Rng) -> Case:
    drawn = window(rng)
    x, w, attributes = convolution_shapes(rng, drawn)
    channels = w[0]
    w[:2] = x[1], channels // attributes["group"]
    if chance(rng):
        attributes["output_padding"] = [integer(rng, 0, stride - 1) for stride in attributes["strides"]]
    if chance(rng, 0.25):
        attributes["pads"] = None
        axes = zip(drawn.sizes, drawn.kernel, attributes["strides"], attributes["dilations"], strict=True)
        attributes["output_shape"] = [
            max((n - 1) * s + (k - 1) * d + 1 - integer(rng, 0, 3), 1) for n, k, s, d in axes
        ]
    bias = pick(rng, None, floats(rng, [channels]))
    return Case([floats(rng, x), floats(rng, w), bias], attributes)


@generator("DeformConv")
def deform_conv(rng: Rng) -> Case:
    drawn = window(rng, rank=2, auto_pad=False)
    x, w, attributes = convolution_shapes(rng, drawn)
    attributes["offset_group"] = pick(rng, 1, attributes["group"], x[1])
    taps = attributes["offset_group"] * math.prod(drawn.kernel)
    offsets = floats(rng, [x[0], 2 * taps, *drawn.positions()], -2, 2)
    mask = pick(rng, None, floats(rng, [x[0], taps, *drawn.positions()]))
    return Case([floats(rng, x), floats(rng, w), offsets, floats(rng, w[:1]), mask], attributes)


@generator(
    "Col2Im",
    Fault(RUNTIME, "blocks are laid out alike for any number of axes", lambda case: case.input(1).size > 2),
)
def col2im(rng: Rng) -> Case:
    drawn = window(rng, rank=pick(rng, 2, 3), auto_pad=False)
    x = floats(rng, [batch(rng), integer(rng, 1, 3) * math.prod(drawn.kernel), math.prod(drawn.positions())])
    return Case([x, np.array(drawn.sizes), np.array(drawn.kernel)], drawn.attributes)


def pool(rng: Rng, outputs: int = 1, **more: int) -> Case:
    drawn = window(rng)
    attributes = {**drawn.attributes, "kernel_shape": drawn.kernel, "ceil_mode": pick(rng, 0, 0, 1), **more}
    return Case([floats(rng, [batch(rng), integer(rng, 1, 3), *drawn.sizes])], attributes, outputs=outputs)


POOL_FAULTS = (
    *(
        Fault(peer, NO_NEGATIVE_PADDING, lambda case: pads_to_same(case) and skips_cells(case))
        for peer in (RUNTIME, REFERENCE)
    ),
    Fault(
        RUNTIME,
        "SAME gives ceil(input / stride) positions, with any dilation",
        lambda case: pads_to_same(case) and is_dilated(case),
    ),
    Fault(
        RUNTIME,
        "the formula for VALID gives the same size with ceil_mode as without",
        lambda case: is_valid(case) and case.attribute("ceil_mode"),
    ),
    Fault(
        REFERENCE,
        "SAME_LOWER gives ceil(input / stride) positions, and auto_pad allows for dilation",
        lambda case: (
            case.attribute("auto_pad") == "SAME_LOWER" or (case.attribute("auto_pad") and is_dilated(case))
        ),
    ),
)
CEIL_MODE_SHIFTS = Fault(
    REFERENCE,
    "ceil_mode adds a position at the end, and moves none",
    lambda case: case.attribute("ceil_mode"),
)


@generator(
    "MaxPool",
    *POOL_FAULTS,
    Fault(
        REFERENCE,
        "pads and indices mean the same when all strides and dilations are 1",
        lambda case: not is_strided(case) and not is_dilated(case),
    ),
)
def max_pool(rng: Rng) -> Case:
    return pool(rng, outputs=integer(rng, 1, 2), storage_order=integer(rng, 0, 1))


@generator("AveragePool", *POOL_FAULTS, CEIL_MODE_SHIFTS)
def average_pool(rng: Rng) -> Case:
    return pool(rng, count_include_pad=integer(rng, 0, 1))


@generator("LpPool", *POOL_FAULTS, CEIL_MODE_SHIFTS)
def lp_pool(rng: Rng) -> Case:
    return pool(rng, p=integer(rng, 1, 3))


@generator("GlobalAveragePool")
@generator(
    "GlobalMaxPool",
    Fault(
        REFERENCE,
        "every spatial axis is pooled, however many there are",
        lambda case: case.input(0).ndim != 4,
    ),
)
@generator("GlobalLpPool")
def global_pool(rng: Rng) -> Case:
    return Case([floats(rng, [batch(rng), *shape(rng, integer(rng, 2, 4), empty=0)])], opset=21)
