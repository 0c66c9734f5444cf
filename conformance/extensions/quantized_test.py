"""Operators on weights that are quantised in blocks, against their definitions in NumPy."""

from statistics import NormalDist

import ml_dtypes
import numpy as np
import pytest

from differential.extension import DOMAIN, extension
from extensions import assert_agrees, assert_refused, plus

FP4 = np.outer([1, -1], [0, 1 / 16, 8, 12, 4, 6, 2, 3]).ravel() / 12
# QLoRA's quantiles: seven below 0 and eight above.
QUANTILES = [
    NormalDist().inv_cdf(p) for p in (*np.linspace(0.0322917, 0.5, 8), *np.linspace(0.5, 0.9677083, 9)[1:])
]
NF4 = np.divide(QUANTILES, QUANTILES[-1])


def unpacked(data, bits, width=1):
    """Along the last axis. Each run of `width` bytes gives its lowest bits first."""
    runs = data.reshape(*data.shape[:-1], -1, 1, width).astype(np.int64)
    return (runs >> np.arange(0, 8, bits)[:, None] & 2**bits - 1).reshape(*data.shape[:-1], -1)


def levels(data, bits):
    return unpacked(data, bits) if data.dtype == np.uint8 else data.astype(np.float64)


def matmul_n_bits(case):
    x, data, scales, zero_points, blocks, bias = case.inputs
    depth, columns, bits = (case.attribute(name) for name in ("K", "N", "bits"))
    weights = np.zeros((columns, depth))
    if data.size:
        blocks = np.arange(depth) // case.attribute("block_size") if blocks is None else blocks
        zeros = (
            2 ** (bits - 1)
            if zero_points is None
            else levels(zero_points.reshape(columns, -1), bits)[:, blocks]
        )
        weights += levels(data.reshape(columns, -1), bits)[:, :depth] - zeros
        weights *= scales.reshape(columns, -1)[:, blocks]
    return [plus(x @ weights.T, bias).astype(x.dtype)]


def matmul_bnb4(case):
    x, data, absmax = case.inputs
    codes, k, n = np.stack([data >> 4, data & 15], 1).ravel(), case.attribute("K"), case.attribute("N")
    values = (FP4, NF4)[case.attribute("quant_type")][codes[: k * n]]
    weights = (values * absmax.repeat(case.attribute("block_size"))[: k * n]).reshape(n, k)
    return [np.asarray(x @ (weights.T if case.attribute("transB", 1) else weights), x.dtype)]


def matmul_fp_q4(case):
    x, data, (depth, columns) = case.inputs
    header, size = {0: (4, 20), 1: (5, 21), 2: (4, 36)}[case.attribute("blk_quant_type", 1)]
    blocks = data.reshape(-1, size)
    centred = unpacked(blocks[:, header:], 4, 16) - (blocks[:, 4:5] if header == 5 else 8)
    return [x @ (centred * blocks[:, :4].view(np.float32)).reshape(columns, -1)[:, :depth].T]


def gather_block_quantized(case):
    data, indices, scales, zero_points = case.inputs
    bits, axis, gather_axis = (case.attribute(name) for name in ("bits", "quantize_axis", "gather_axis"))
    table = levels(data, bits)
    blocks = np.arange(table.shape[axis]) // (case.attribute("block_size") or table.shape[axis])
    middle = 2 ** (bits - 1) if data.dtype == np.uint8 else 0
    table = table - (middle if zero_points is None else levels(zero_points, bits).take(blocks, axis))
    length = table.shape[gather_axis]
    with_zeros = np.insert(table * scales.take(blocks, axis), length, 0, gather_axis)
    chosen = np.where((-length <= indices) & (indices < length), indices % length, length)
    return [with_zeros.take(chosen, gather_axis).astype(scales.dtype)]


DEFINITIONS = {
    f"{DOMAIN}.GatherBlockQuantized": gather_block_quantized,
    f"{DOMAIN}.MatMulBnb4": matmul_bnb4,
    f"{DOMAIN}.MatMulFpQ4": matmul_fp_q4,
    f"{DOMAIN}.MatMulNBits": matmul_n_bits,
}


@pytest.mark.parametrize("operator", DEFINITIONS)
def test_agrees_with_its_definition(operator, tmp_path):
    assert_agrees(operator, DEFINITIONS[operator], tmp_path)


def ones(*shape, dtype=np.float32):
    return np.ones(shape, dtype)


def product(weights, *inputs, **attributes):
    return extension(
        [ones(1, 16), ones(*weights, dtype=np.uint8), *inputs], K=16, N=2, block_size=16, **attributes
    )


def gather(data, *inputs, **attributes):
    return extension([data, np.int64([0]), *inputs], **attributes)


BYTES, FLOAT8 = ones(2, 18, dtype=np.uint8), ones(2, 18, dtype=ml_dtypes.float8_e4m3fn)


@pytest.mark.parametrize(
    ("operator", "case", "words"),
    [
        ("MatMulNBits", product([2, 1, 4], ones(2)), "whole blocks"),
        ("MatMulNBits", product([2, 1, 8], ones(1)), "each block has a scale"),
        ("MatMulNBits", product([2, 1, 8], ones(2), None, ones(16, dtype=np.int32)), "g_idx has 1"),
        ("MatMulNBits", product([0, 2, 8], ones(0)), "an empty B"),
        ("MatMulNBits", product([2, 1, 8], ones(2), weight_prepacked=1), "weight_prepacked"),
        ("MatMulBnb4", product([15], ones(2), quant_type=0), "a byte for two weights"),
        ("MatMulBnb4", product([16], ones(1), quant_type=0), "absmax"),
        ("MatMulBnb4", product([16], ones(2), quant_type=2), "quant_type"),
        ("MatMulFpQ4", extension([ones(1, 32), BYTES[0], np.int64([32, 1])]), "whole blocks"),
        (
            "MatMulFpQ4",
            extension([ones(1, 33), ones(21, dtype=np.uint8), np.int64([32, 1])]),
            "last axis of A",
        ),
        ("GatherBlockQuantized", gather(BYTES, ones(1, 1)), "each block has a scale"),
        ("GatherBlockQuantized", gather(BYTES, ones(2, 1), block_size=0), "block_size of 0"),
        ("GatherBlockQuantized", gather(FLOAT8, ones(2, 1), block_size=16), "each block has a scale"),
        ("GatherBlockQuantized", gather(FLOAT8, ones(2, 1), FLOAT8[:, :1]), "no zero points"),
    ],
)
def test_bad_input_is_refused(operator, case, words, tmp_path):
    assert_refused(f"{DOMAIN}.{operator}", case, words, tmp_path)
