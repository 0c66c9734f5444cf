"""Pack, Unpack, and the operators that read GGUF's blocks."""

import math
from typing import Any, NamedTuple

import numpy as np
from onnx import TensorProto

from differential import Array, Case, Rng, chance, generator, integer, integers, pick, shape
from differential.extension import extension

OPSET = 29
FLOATS = [TensorProto.FLOAT, TensorProto.FLOAT16, TensorProto.BFLOAT16, TensorProto.DOUBLE]


class Format(NamedTuple):
    number: int
    elements: int
    bytes: int


FORMATS = {
    "gguf:q4_0": Format(2, 32, 18),
    "gguf:q4_1": Format(3, 32, 20),
    "gguf:q5_0": Format(6, 32, 22),
    "gguf:q5_1": Format(7, 32, 24),
    "gguf:q8_0": Format(8, 32, 34),
    "gguf:q8_1": Format(9, 32, 36),
    "gguf:q2_k": Format(10, 256, 84),
    "gguf:q3_k": Format(11, 256, 110),
    "gguf:q4_k": Format(12, 256, 144),
    "gguf:q5_k": Format(13, 256, 176),
    "gguf:q6_k": Format(14, 256, 210),
    "gguf:q8_k": Format(15, 256, 292),
    "gguf:iq2_xxs": Format(16, 256, 66),
    "gguf:iq2_xs": Format(17, 256, 74),
    "gguf:iq3_xxs": Format(18, 256, 98),
    "gguf:iq1_s": Format(19, 256, 50),
    "gguf:iq4_nl": Format(20, 32, 18),
    "gguf:iq3_s": Format(21, 256, 110),
    "gguf:iq2_s": Format(22, 256, 82),
    "gguf:iq4_xs": Format(23, 256, 136),
    "gguf:iq1_m": Format(29, 256, 56),
    "gguf:tq1_0": Format(34, 256, 54),
    "gguf:tq2_0": Format(35, 256, 66),
    "gguf:mxfp4": Format(39, 32, 17),
    "gguf:nvfp4": Format(40, 64, 36),
    "gguf:q1_0": Format(41, 128, 18),
    "gguf:q2_0": Format(42, 64, 18),
}
PLAIN_FORMATS = {"f32": Format(0, 1, 4), "f16": Format(1, 1, 2), "bf16": Format(30, 1, 2)}
GATHERED_FORMATS = PLAIN_FORMATS | {
    name: layout
    for name, layout in FORMATS.items()
    if layout.number in (2, 6, 8, 13, 14, 16, 17, 18, 20, 22, 23, 42)
}


def random_bytes(rng: Rng, *sizes: int) -> Array:
    return integers(rng, sizes, 0, 255, np.uint8)


def packing(rng: Rng, rank: int) -> tuple[dict[str, Any], int, int]:
    """The attributes, with the radix and the group size that they stand for."""
    axis = pick(rng, None, integer(rng, -rank, rank - 1))
    if chance(rng):
        bits = integer(rng, 1, 8)
        return {"axis": axis, "bits": bits}, 2**bits, 1
    radix = pick(rng, 2, 3, 256, integer(rng, 2, 256))
    largest = max(size for size in range(1, 63) if radix**size < 2**63)
    group_size = pick(rng, largest, integer(rng, 1, largest))
    return {"axis": axis, "radix": radix, "group_size": group_size}, radix, group_size


@generator("Pack")
def pack(rng: Rng) -> Case:
    sizes = shape(rng, integer(rng, 1, 3), high=3)
    attributes, radix, _ = packing(rng, len(sizes))
    sizes[-1 if attributes["axis"] is None else attributes["axis"]] = pick(rng, integer(rng, 0, 9), 130)
    attributes["output_type"] = pick(rng, None, TensorProto.UINT8, TensorProto.UINT32, TensorProto.UINT32)
    return Case([integers(rng, sizes, 0, radix - 1, np.uint8)], attributes, OPSET)


@generator("Unpack")
def unpack(rng: Rng) -> Case:
    """The digits and bits that pad a row are random too."""
    others = shape(rng, integer(rng, 0, 2), high=3)
    attributes, radix, group_size = packing(rng, len(others) + 1)
    count, word = pick(rng, integer(rng, 0, 9), 130), np.dtype(pick(rng, "u1", "<u4"))
    groups, width = math.ceil(count / group_size), (radix**group_size - 1).bit_length()
    numbers = integers(rng, [*others, groups, 1], 0, radix**group_size - 1)
    bits = (numbers >> np.arange(width) & 1).reshape(*others, groups * width)
    padding = integers(rng, [*others, -groups * width % (8 * word.itemsize)], 0, 1)
    words = np.packbits(np.concatenate([bits, padding], -1), -1, bitorder="little").view(word)
    x = np.moveaxis(words, -1, -1 if attributes["axis"] is None else attributes["axis"])
    return Case([x.copy(), np.array(count, np.int64)], attributes, OPSET, constants=pick(rng, (), (1,)))


def blocks_case(rng: Rng, name: str, sizes: list[int], output_type: int | None) -> Case:
    """`sizes` counts blocks. Random bytes also make scales that are subnormal, infinite and NaN."""
    layout = FORMATS[name]
    x = random_bytes(rng, math.prod(sizes) * layout.bytes)
    logical = [*sizes[:-1], sizes[-1] * layout.elements]
    return Case([x], {"format": name, "shape": logical, "output_dtype": output_type}, OPSET)


@generator("DequantizePacked")
def dequantize_packed(rng: Rng) -> Case:
    sizes = shape(rng, integer(rng, 1, 3), high=3)
    return blocks_case(rng, pick(rng, *FORMATS), sizes, pick(rng, None, *FLOATS))


@generator("com.microsoft.GatherPacked")
def gather_packed(rng: Rng) -> Case:
    layout = pick(rng, *GATHERED_FORMATS.values())
    rows, blocks = integer(rng, 1, 5), integer(rng, 1, 3)
    sizes = shape(rng, integer(rng, 0, 3), high=3)
    indices = integers(rng, sizes, -2, rows + 1, pick(rng, np.int32, np.int64))
    # ONNX Runtime cannot hand bfloat16, the default, to Python.
    output_type = pick(rng, None, TensorProto.BFLOAT16) if chance(rng, 0.2) else pick(rng, *FLOATS[:2])
    return extension(
        [random_bytes(rng, rows, blocks * layout.bytes), indices],
        packed_type=layout.number,
        K=blocks * layout.elements,
        output_dtype=output_type,
    )
