"""Fusions around MatMul, and other rewrites."""

import math

import numpy as np

from case_files import Array, model
from pitfalls.case import Case, case, f32, pow2, rand
from pitfalls.oracles import conv, relu


@case
def fuse_matmul_add_widens() -> Case:
    """MatMul+Add becomes Gemm although the addend is wider than the product."""
    a, b, c = rand(16, 32), rand(32, 1), rand(1, 24)
    m = model(
        """(float[16,32] a, float[1,24] c) => (float[16,24] y) {
        t = MatMul(a, b)  y = Add(t, c) }""",
        b=b,
    )
    return m, {"a": a, "c": c}, [a @ b + c]


@case
def fuse_matmul_is_second_operand() -> Case:
    """Sub or Div is fused as a post-op although the product is its second operand."""
    a, b, c = np.abs(rand(16, 32)) + 1, np.abs(rand(32, 16)) + 1, pow2(16)
    m = model(
        """(float[16,32] a, float[16,32] a2) => (float[16,16] y, float[16,16] z) {
        t = MatMul(a, b)  y = Sub(c, t)  u = MatMul(a2, b)  z = Div(c, u) }""",
        b=b,
        c=c,
    )
    return m, {"a": a, "a2": 2 * a}, [c - a @ b, c / (2 * a @ b)]


@case
def fuse_matmul_clip_upper_bound() -> Case:
    """Clip with lower bound 0 is taken for a Relu after MatMul+Add."""
    x, w, b = rand(16, 32), rand(32, 16), rand(16)
    m = model(
        """(float[16,32] x) => (float[16,16] y) {
        t = MatMul(x, w)  u = Add(t, b)  y = Clip(u, lo, hi) }""",
        w=w,
        b=b,
        lo=f32(0),
        hi=f32(5),
    )
    return m, {"x": x}, [np.clip(x @ w + b, 0, 5)]


@case
def fuse_identity_transpose_gemm() -> Case:
    """A Transpose that permutes nothing flips transA of the Gemm it is folded into."""
    x, w, b = rand(16, 16), rand(16, 24), rand(24)
    m = model(
        """(float[16,16] x) => (float[16,24] y) {
        t = Transpose<perm=[0,1]>(x)  y = Gemm(t, w, b) }""",
        w=w,
        b=b,
    )
    return m, {"x": x}, [x @ w + b]


@case
def fuse_relu_clip_double() -> Case:
    """Relu+Clip fusion refuses a type other than float."""
    x = rand(1, 16, 8, 8).astype(np.float64)
    m = model(
        "(double[1,16,8,8] x) => (double[1,16,8,8] y) { t = Relu(x)  y = Clip(t, lo, hi) }",
        lo=np.array(-0.75),
        hi=np.array(1.25),
    )
    return m, {"x": x}, [np.clip(relu(x), -0.75, 1.25)]


def layer_norm_lookalike(axis: int, keepdims: int, gain: Array) -> Case:
    x = rand(16, 16)
    m = model(
        f"""(float[16,16] x) => (float[16,16] y) {{
        mu = ReduceMean<axes=[{axis}], keepdims={keepdims}>(x)  d = Sub(x, mu)  sq = Pow(d, two)
        v = ReduceMean<axes=[{axis}], keepdims={keepdims}>(sq)  ve = Add(v, eps)  sd = Sqrt(ve)
        n = Div(d, sd)  s = Mul(n, gain)  y = Add(s, shift) }}""",
        17,
        two=f32(2),
        eps=f32(1e-3),
        gain=gain,
        shift=np.full_like(gain, 20),
    )
    d = x - x.mean(axis, keepdims=bool(keepdims))
    return m, {"x": x}, [d / np.sqrt((d * d).mean(axis, keepdims=bool(keepdims)) + 1e-3) * gain + 20]


@case
def fuse_layernorm_keepdims_0() -> Case:
    """With keepdims=0 the statistics broadcast along the other axis, so it is no LayerNorm."""
    return layer_norm_lookalike(-1, 0, pow2(16))


@case
def fuse_layernorm_first_axis() -> Case:
    """LayerNorm is fused although the mean is not over the trailing axis."""
    return layer_norm_lookalike(0, 1, pow2(16))


@case
def fuse_gelu_other_constant() -> Case:
    """A Gelu-shaped graph with 1.5 in place of sqrt(2) is no Gelu."""
    x = rand(16, 16)
    m = model(
        """(float[16,16] x) => (float[16,16] y) {
        d = Div(x, k)  e = Erf(d)  a = Add(e, one)  p = Mul(x, a)  y = Mul(p, half) }""",
        k=f32(1.5),
        one=f32(1),
        half=f32(0.5),
    )
    return m, {"x": x}, [f32(x * (np.vectorize(math.erf)(x / 1.5) + 1) / 2)]


@case
def rewrite_neutral_constant_first() -> Case:
    """0 - x and 1 / x look like removable no-ops."""
    x = pow2(2, 3)
    m = model(
        """(float[2,3] x) => (float[1,2,3] y) {
        a = Sub(zero, x)  b = Div(one, a)  c = Mul(b, one3)  y = Neg(c) }""",
        zero=f32(0),
        one=f32(1),
        one3=f32([[[1]]]),
    )
    return m, {"x": x}, [-(1 / (0 - x))[None]]


@case
def rewrite_initializer_is_input() -> Case:
    """An initializer that is also an input is folded, so the fed value is ignored."""
    x, w = rand(1, 16, 8, 8), rand(16, 16, 3, 3)
    m = model(
        """(float[1,16,8,8] x, float[16,16,3,3] w, float[16,1,1] s) => (float[1,16,8,8] y) {
        t = Conv<pads=[1,1,1,1]>(x, w)  y = Mul(t, s) }""",
        w=np.zeros_like(w),
        s=f32(np.full((16, 1, 1), 2)),
    )
    return m, {"x": x, "w": w}, [conv(x, w) * 2]  # w is overridden, s keeps its default
