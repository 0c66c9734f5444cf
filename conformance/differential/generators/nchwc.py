"""ONNX Runtime's operators on images in blocks of channels."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from differential import RUNTIME, Array, Case, Fault, Rng, chance, floats, generator, integer, pick, shape
from differential.generators.fused import convolution, sliding_window

DOMAIN = "com.microsoft.nchwc"
CPU_FLAGS = Path("/proc/cpuinfo").read_text().split()
BLOCK = 8 if "sse2" in CPU_FLAGS and "avx512f" not in CPU_FLAGS else 16


def blocked(x: Array, **attributes: Any) -> Case:
    return Case([x], attributes, opset=1, domain=DOMAIN)


def image(rng: Rng, sizes: list[int] | None = None) -> Array:
    return floats(rng, [integer(rng, 1, 2), BLOCK * integer(rng, 1, 3), *(sizes or shape(rng, 2, empty=0))])


@generator(f"{DOMAIN}.ReorderInput")
def reorder_input(rng: Rng) -> Case:
    sizes, last = shape(rng, 3), integer(rng, 0, 1)
    sizes.insert(3 if last else 1, 4 * integer(rng, 1, 9))
    return blocked(floats(rng, sizes), channels_last=last)


@generator(f"{DOMAIN}.ReorderOutput")
def reorder_output(rng: Rng) -> Case:
    x = image(rng)
    return blocked(x, channels=x.shape[1] - integer(rng, 0, BLOCK - 1), channels_last=pick(rng, None, 0, 1))


@generator(f"{DOMAIN}.Conv")
def conv(rng: Rng) -> Case:
    some, more = BLOCK * integer(rng, 1, 2), BLOCK * integer(rng, 1, 3)
    plain_input, depthwise, dense, grouped = (
        (1, integer(rng, 1, BLOCK - 1), more),
        (more, 1, 1),
        (1, some, more),
        (2, some, some),
    )
    return replace(convolution(rng, 2, *pick(rng, plain_input, depthwise, dense, grouped)), domain=DOMAIN)


@generator(f"{DOMAIN}.MaxPool")
def max_pool(rng: Rng) -> Case:
    window, sizes, _ = sliding_window(rng, 2)
    ceil_mode = None if "auto_pad" in window else integer(rng, 0, 1)
    return blocked(image(rng, sizes), **window, ceil_mode=ceil_mode, storage_order=pick(rng, None, 0))


@generator(
    f"{DOMAIN}.AveragePool",
    Fault(
        RUNTIME,
        "As in the AveragePool that it replaces, cells beyond the padding are never counted.",
        lambda case: case.attribute("ceil_mode") and case.attribute("count_include_pad"),
    ),
)
def average_pool(rng: Rng) -> Case:
    case = max_pool(rng)
    return replace(
        case, attributes=case.attributes | {"storage_order": None, "count_include_pad": integer(rng, 0, 1)}
    )


@generator(f"{DOMAIN}.GlobalMaxPool")
@generator(f"{DOMAIN}.GlobalAveragePool")
def global_pool(rng: Rng) -> Case:
    return blocked(image(rng))


@generator(f"{DOMAIN}.Upsample")
def upsample(rng: Rng) -> Case:
    x, scales = image(rng), [1, 1, *shape(rng, 2, 1, 3, empty=0)]
    if chance(rng, 0.3):
        return blocked(x, scales=scales, mode=pick(rng, None, "nearest"))
    transform = pick(rng, None, "asymmetric", "align_corners", "half_pixel")
    return blocked(x, scales=scales, mode="linear", coordinate_transformation_mode=transform)
