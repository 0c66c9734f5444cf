"""ONNX Runtime's operators on weights that are quantised in blocks."""

from collections.abc import Sequence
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
from differential.generators.qlinear import levels, with_constants

SMALL_FLOATS = (
    ml_dtypes.float8_e4m3fn,
    ml_dtypes.float8_e4m3fnuz,
    ml_dtypes.float8_e5m2,
    ml_dtypes.float8_e5m2fnuz,
    ml_dtypes.float4_e2m1fn,
)


def random_bytes(rng: Rng, sizes: Sequence[int]) -> Array:
    return levels(rng, sizes, np.uint8)


def ceil_div(a: int, b: int) -> int:
    return -(-a // b)


def rows_of(rng: Rng, depth: int, dtype: Any = np.float32) -> Array:
    return floats(rng, [*shape(rng, integer(rng, 0, 2), high=3), depth], dtype=dtype)


@generator(
    f"{DOMAIN}.MatMulNBits",
    Fault(
        RUNTIME,
        "Packed zero points apply with g_idx as without it.",
        lambda case: case.has_input(4) and case.has_input(3) and case.input(3).dtype == np.uint8,
    ),
)
def matmul_n_bits(rng: Rng) -> Case:
    depth, columns = integer(rng, 1, 100), integer(rng, 1, 40)
    bits, block_size, dtype = (
        pick(rng, 2, 4, 4, 8),
        pick(rng, 16, 32, 128),
        pick(rng, np.float32, np.float32, np.float16),
    )
    blocks = ceil_div(depth, block_size)
    packed_zero_points = random_bytes(rng, [columns, ceil_div(blocks * bits, 8)])
    parameters = [
        floats(rng, [columns, blocks], -(2.0**-bits), 2.0**-bits, dtype),
        pick(rng, None, packed_zero_points, floats(rng, [columns, blocks], 0, 3, dtype)),
    ]
    if chance(rng, 0.3):
        parameters = [None if x is None else x.ravel() for x in parameters]
    sizes = [columns, blocks, block_size * bits // 8]
    if chance(rng, 0.1):
        sizes[integer(rng, 0, 2)] = 0
        parameters = pick(rng, parameters, [floats(rng, [0], dtype=dtype), None])
    inputs = [
        rows_of(rng, depth, dtype),
        random_bytes(rng, sizes),
        *parameters,
        integers(rng, [depth], 0, blocks - 1, np.int32) if bits == 4 and chance(rng, 0.2) else None,
        maybe(rng, floats(rng, [columns], dtype=dtype)),
    ]
    attributes = {"accuracy_level": pick(rng, None, 0, 1), "weight_prepacked": pick(rng, None, 0)}
    return with_constants(
        rng, extension(inputs, 1, K=depth, N=columns, bits=bits, block_size=block_size, **attributes)
    )


@generator(
    f"{DOMAIN}.MatMulBnb4",
    Fault(
        RUNTIME,
        "Without transB the weights are [N, K] as they lie.",
        lambda case: case.attribute("transB") == 0,
    ),
)
def matmul_bnb4(rng: Rng) -> Case:
    k, n, block_size = integer(rng, 1, 50), integer(rng, 1, 20), pick(rng, 16, 32, 64)
    trans_b, dtype = pick(rng, None, None, 1, 1, 0), pick(rng, np.float32, np.float32, np.float32, np.float16)
    inputs: list[Array | None] = [
        rows_of(rng, n if trans_b == 0 else k, dtype),
        random_bytes(rng, [ceil_div(k * n, 2)]),
        floats(rng, [ceil_div(k * n, block_size)], 0, 1, dtype),
    ]
    attributes = {"quant_type": integer(rng, 0, 1), "transB": trans_b, "training_mode": pick(rng, None, 0, 1)}
    return with_constants(rng, extension(inputs, 1, K=k, N=n, block_size=block_size, **attributes))


@generator(
    f"{DOMAIN}.MatMulFpQ4",
    Fault(
        RUNTIME,
        "Type 2 has blocks of 64 and no zero point.",
        lambda case: case.attribute("blk_quant_type") == 2,
    ),
)
def matmul_fp_q4(rng: Rng) -> Case:
    """ONNX Runtime needs AVX-512 for it."""
    depth, columns, kind = integer(rng, 1, 150), integer(rng, 1, 9), pick(rng, None, 0, 1, 2)
    block_size = 64 if kind == 2 else 32
    blocks = columns * ceil_div(depth, block_size)
    fields = [
        floats(rng, [blocks, 1], -0.1, 0.1).view(np.uint8),
        integers(rng, [blocks, int(kind in (None, 1))], 0, 15, np.uint8),
        random_bytes(rng, [blocks, block_size // 2]),
    ]
    inputs: list[Array | None] = [
        rows_of(rng, depth),
        np.hstack(fields).ravel(),
        np.asarray([depth, columns]),
    ]
    return with_constants(rng, extension(inputs, blk_quant_type=kind))


def indices_into(rng: Rng, length: int) -> Array:
    """Some are out of range."""
    return integers(rng, shape(rng, integer(rng, 0, 2)), -length - 1, length, pick(rng, np.int32, np.int64))


@generator(f"{DOMAIN}.GatherBlockQuantized")
def gather_block_quantized(rng: Rng) -> Case:
    dtype = pick(rng, np.uint8, pick(rng, ml_dtypes.int4, ml_dtypes.uint4), pick(rng, *SMALL_FLOATS))
    rank, bits, block_size = integer(rng, 2, 3), 4, pick(rng, 16, 32)
    sizes = shape(rng, rank, empty=0)
    gather_axis, quantize_axis = (
        (0, -1) if dtype == np.uint8 else integers(rng, [2], -rank, rank - 1).tolist()
    )
    sizes[quantize_axis] = 4 * integer(rng, 1, 20)
    blocks = sizes.copy()
    blocks[quantize_axis] = ceil_div(sizes[quantize_axis], block_size)
    zero_points: Array | None = None
    if dtype == np.uint8:
        bits = pick(rng, 2, 4, 8)
        data, zero_points = (random_bytes(rng, [*s[:-1], ceil_div(s[-1] * bits, 8)]) for s in (sizes, blocks))
    elif dtype in SMALL_FLOATS:
        data = floats(rng, sizes, -6, 6, dtype)
        blocks = [n if axis == quantize_axis % rank else pick(rng, n, 1) for axis, n in enumerate(blocks)]
        if chance(rng):
            block_size, blocks[quantize_axis] = 0, 1
    else:
        data, zero_points = levels(rng, sizes, dtype), levels(rng, blocks, dtype)
    scales = floats(rng, blocks, dtype=pick(rng, np.float32, np.float16))
    inputs = [data, indices_into(rng, sizes[gather_axis]), scales, pick(rng, None, zero_points)]
    case = extension(
        inputs, gather_axis=gather_axis, quantize_axis=quantize_axis, bits=bits, block_size=block_size
    )
    return replace(case, constants=[0, 3])
