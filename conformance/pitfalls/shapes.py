"""Operators that change shapes."""

import numpy as np

from case_files import model
from pitfalls.case import Case, case, f32, i64, ramp, rand

I64_MAX, I64_MIN = 2**63 - 1, -(2**63)


@case
def reshape_allowzero_with_minus_one() -> Case:
    """allowzero=1 with a -1 and no 0 is valid but refused."""
    x = ramp(2, 3, 2)
    m = model("(float[N,3,2] x) => (float[?,4] y) { y = Reshape<allowzero=1>(x, s) }", s=i64([-1, 4]))
    return m, {"x": x}, [x.reshape(3, 4)]


@case
def reshape_zero_and_expand_one_on_dynamic_dims() -> Case:
    """Reshape's 0 and Expand's 1 are taken literally when the dimension is dynamic."""
    x = ramp(3, 2, 2)
    m = model(
        """(float[N,M,2] x) => (float[?,?,?] y) { t = Reshape(x, s)  y = Expand(t, e) }""",
        s=i64([0, -1, 1]),
        e=i64([1, 2]),
    )
    return m, {"x": x}, [np.broadcast_to(x.reshape(3, 4, 1), (3, 4, 2))]


@case
def squeeze_no_axes_dynamic() -> Case:
    """Squeeze without axes gets a rank before the dynamic dimensions are known."""
    x = ramp(1, 3, 1, 2)
    m = model(
        """(float[1,3,A,B] x) => (float[?] y, int64[?] s) {
        t = Squeeze(x)  s = Shape(t)  y = Reshape(t, flat) }""",
        12,
        flat=i64([-1]),
    )
    return m, {"x": x}, [x.ravel(), i64([3, 2])]


@case
def expand_only_adds_rank() -> Case:
    """Expand is dropped as a no-op although it adds leading dimensions."""
    x = ramp(2, 3)
    m = model("(float[2,3] x) => (float[?,?,?,?] y) { t = Expand(x, s)  y = Neg(t) }", s=i64([1, 1, 2, 3]))
    return m, {"x": x}, [-x[None, None]]


@case
def where_broadcast_to_empty() -> Case:
    """Broadcasting 1 against 0 must give 0, not the larger of the two."""
    c, a, b = np.array([[[True]], [[False]]]), rand(0, 1), rand(3)
    m = model("(bool[2,1,1] c, float[N,1] a, float[3] b) => (float[?,?,?] y) { y = Where(c, a, b) }")
    return m, {"c": c, "a": a, "b": b}, [np.where(c, a, b)]


@case
def where_keeps_negative_zero() -> Case:
    """Where turns a selected -0.0 into +0.0 (made visible by a division)."""
    c, a, b = np.array([True, False, True]), f32([-0.0, 4, 0.0]), f32([2, -0.0, 2])
    m = model("""(bool[3] c, float[3] a, float[3] b) => (float[3] y) {
        t = Where(c, a, b)  y = Reciprocal(t) }""")
    return m, {"c": c, "a": a, "b": b}, [f32([-np.inf, -np.inf, np.inf])]


def slice_of_five(start: int, end: int, step: int, picked: list[int]) -> Case:
    m = model(
        "(float[N] x) => (float[?] y) { y = Slice(x, start, end, axis, step) }",
        start=i64([start]),
        end=i64([end]),
        axis=i64([0]),
        step=i64([step]),
    )
    return m, {"x": ramp(5)}, [ramp(5)[picked]]


@case
def slice_backward_to_int64_max() -> Case:
    """A backward Slice ending at INT64_MAX is empty, because the end clamps to the last index."""
    return slice_of_five(-1, I64_MAX, -1, [])


@case
def slice_backward_to_int64_min() -> Case:
    """A backward Slice ending at INT64_MIN must reach index 0."""
    return slice_of_five(I64_MAX, I64_MIN, -2, [4, 2, 0])


@case
def slice_backward_start_below_range() -> Case:
    """A backward Slice clamps its start into [0, n-1]; numpy would give nothing here."""
    return slice_of_five(-40, I64_MIN, -1, [0])
