"""Softmax and reductions."""

import numpy as np

from case_files import model
from pitfalls.case import Case, case, f32, i64, rand


def softmax(opset: int, axes: int | tuple[int, ...]) -> Case:
    x = rand(2, 3, 4)
    m = model("(float[2,3,4] x) => (float[2,3,4] y) { y = Softmax<axis=1>(x) }", opset)
    return m, {"x": x}, [np.exp(x) / np.exp(x).sum(axes, keepdims=True)]


@case
def softmax_opset11_flattens() -> Case:
    """Before opset 13 Softmax covers every axis from `axis` on."""
    return softmax(11, (1, 2))


@case
def softmax_opset13_one_axis() -> Case:
    """From opset 13 the same node covers one axis only."""
    return softmax(13, 1)


@case
def reduce_noop_still_squares() -> Case:
    """noop_with_empty_axes skips the sum but not the square or the absolute value."""
    x = rand(2, 3)
    m = model(
        """(float[2,3] x) => (float[2,3] y, float[2,3] z) {
        y = ReduceSumSquare<noop_with_empty_axes=1>(x, none)
        z = ReduceL1<noop_with_empty_axes=1, keepdims=0>(x) }""",
        none=i64([]),
    )
    return m, {"x": x}, [x * x, np.abs(x)]


@case
def reduce_empty_set() -> Case:
    """Reducing an empty axis yields the operation's identity."""
    m = model(
        """(float[2,N] x, int32[2,N] k) => (float[2] s, float[2] p, float[2] hi, int32[2] lo) {
        s = ReduceSum<keepdims=0>(x, a)  p = ReduceProd<keepdims=0>(x, a)
        hi = ReduceMax<keepdims=0>(x, a)  lo = ReduceMin<keepdims=0>(k, a) }""",
        20,
        a=i64([1]),
    )
    want = [f32([0, 0]), f32([1, 1]), f32([-np.inf] * 2), np.full(2, 2**31 - 1, np.int32)]
    return m, {"x": rand(2, 0), "k": np.zeros((2, 0), np.int32)}, want


@case
def layernorm_large_mean() -> Case:
    """Variance taken as E[x^2] - E[x]^2 cancels to nonsense; the spec's text centres first."""
    d = f32([[-3, -1, 1, 3] * 4])
    m = model(
        "(float[1,16] x) => (float[1,16] y) { y = LayerNormalization<epsilon=4.0>(x, gain) }",
        gain=np.ones(16, np.float32),
    )
    return m, {"x": d + 50000}, [d / np.sqrt((d * d).mean() + 4)]


@case
def maxpool_window_of_minus_infinity() -> Case:
    """MaxPool starts from the lowest finite float."""
    x = rand(1, 16, 8, 8)
    x[..., :2, :] = -np.inf
    m = model(
        "(float[1,16,8,8] x) => (float[1,16,4,4] y) { y = MaxPool<kernel_shape=[2,2], strides=[2,2]>(x) }"
    )
    return m, {"x": x}, [x.reshape(1, 16, 4, 2, 4, 2).max((3, 5))]
