"""Integers and casts."""

import numpy as np

from case_files import model
from pitfalls.case import Case, case, f32, i64, rng


def int64_binary(op: str, a: list[int], b: list[int], want: list[int]) -> Case:
    m = model(f"(int64[N] a, int64[N] b) => (int64[N] y) {{ y = {op}(a, b) }}")
    return m, {"a": i64(a), "b": i64(b)}, [i64(want)]


@case
def int_div_truncates() -> Case:
    """Integer Div floors instead of truncating."""
    return int64_binary("Div", [11, -11, 11, -11, -1], [4, 4, -4, -4, 9], [2, -2, -2, 2, 0])


@case
def int64_div_folded_exactly() -> Case:
    """Constant folding of int64 Div goes through double."""
    big = 2**60 + 7
    m = model("(int64[2] x) => (int64[2] y) { q = Div(a, b)  y = Add(x, q) }", a=i64([big, -big]), b=i64(3))
    return m, {"x": i64([0, 0])}, [i64([big // 3, -(big // 3)])]


@case
def int64_pow_exact() -> Case:
    """int64 Pow goes through floating point (here also above 2^53)."""
    a, b = [11, 3, -7, 5], [9, 39, 21, 0]
    return int64_binary("Pow", a, b, [p**q for p, q in zip(a, b, strict=True)])


@case
def int64_sums_exact() -> Case:
    """int64 sums are narrowed."""
    x = i64([2**55, 1, 2**36, 2])
    m = model(
        """(int64[4] x) => (int64[4] c, int64 s) {
        c = CumSum(x, zero)  s = ReduceSum<keepdims=0>(x) }""",
        zero=i64(0),
    )
    return m, {"x": x}, [x.cumsum(), i64(x.sum())]


@case
def cast_float_int_bool() -> Case:
    """float -> int -> bool is shortened to float -> bool."""
    x = f32([0.75, -0.5, 0, 1.5, -3])
    m = model("(float[5] x) => (bool[5] y) { t = Cast<to=6>(x)  y = Cast<to=9>(t) }")
    return m, {"x": x}, [np.trunc(x) != 0]


@case
def cast_through_float16() -> Case:
    """float -> float16 -> float is removed, so nothing is rounded."""
    m = model("(float[3] x) => (float[3] y) { t = Cast<to=10>(x)  y = Cast<to=1>(t) }")
    return m, {"x": f32([3e-10, 9e4, 2049.5])}, [f32([0, np.inf, 2050])]


@case
def matmulinteger_no_saturation() -> Case:
    """Pairs of uint8 x int8 products saturate at 16 bits on AVX2 without VNNI."""
    a, b = rng.integers(200, 256, (16, 32), np.uint8), rng.integers(100, 128, (32, 16), np.int8)
    m = model("(uint8[16,32] a) => (int32[16,16] y) { y = MatMulInteger(a, b) }", b=b)
    return m, {"a": a}, [a.astype(np.int32) @ b.astype(np.int32)]
