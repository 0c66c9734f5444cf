"""Fusions around Conv."""

import numpy as np

from case_files import model
from pitfalls.case import Case, case, f32, i64, pow2, rand
from pitfalls.oracles import batch_norm, conv, deconv, relu


@case
def fuse_grouped_conv_add() -> Case:
    """Full-size addend is lost when fused into a grouped Conv."""
    x, w, c = rand(1, 24, 8, 8), rand(24, 6, 1, 1), rand(1, 24, 8, 8)
    m = model(
        """(float[1,24,8,8] x) => (float[1,24,8,8] y) {
        t = Conv<group=4>(x, w)  y = Add(t, c) }""",
        w=w,
        c=c,
    )
    return m, {"x": x}, [conv(x, w, (0, 0, 0, 0), group=4) + c]


@case
def fuse_conv_mul_not_per_channel() -> Case:
    """A multiplier that does not run along channels is folded into Conv weights (here C = W = 16)."""
    x, w, s, b = rand(1, 16, 16, 16), rand(16, 16, 3, 3), pow2(16), rand(16, 1)
    m = model(
        """(float[1,16,16,16] x) => (float[1,16,16,16] y) {
        t = Conv<pads=[1,1,1,1]>(x, w)  u = Mul(t, s)  y = Add(u, b) }""",
        w=w,
        s=s,
        b=b,
    )
    return m, {"x": x}, [conv(x, w) * s + b]


@case
def fuse_conv_residual_batchnorm() -> Case:
    """Conv+Add+BatchNorm fusion forgets to scale the residual."""
    x, w, (p, bn) = rand(1, 16, 8, 8), rand(16, 16, 3, 3), batch_norm()
    m = model(
        """(float[1,16,8,8] x) => (float[1,16,8,8] y) {
        t = Conv<pads=[1,1,1,1]>(x, w)  u = Add(t, x)
        y = BatchNormalization<epsilon=0.25>(u, scale, shift, mean, var) }""",
        w=w,
        opset=18,
        **p,
    )
    return m, {"x": x}, [bn(conv(x, w) + x)]


@case
def fuse_grouped_convtranspose_batchnorm() -> Case:
    """BatchNorm is folded along the input-channel axis of ConvTranspose weights."""
    x, w, (p, bn) = rand(1, 16, 8, 8), rand(16, 8, 2, 2), batch_norm()
    m = model(
        """(float[1,16,8,8] x) => (float[1,16,16,16] y) {
        t = ConvTranspose<group=2, strides=[2,2]>(x, w)
        y = BatchNormalization<epsilon=0.25>(t, scale, shift, mean, var) }""",
        w=w,
        opset=18,
        **p,
    )
    return m, {"x": x}, [bn(deconv(x, w, 2, group=2))]


@case
def fuse_intermediate_is_output() -> Case:
    """A value inside a fused chain is also a graph output."""
    x, w, b = rand(1, 16, 8, 8), rand(16, 16, 3, 3), rand(16, 1, 1)
    m = model(
        """(float[1,16,8,8] x) => (float[1,16,8,8] y, float[1,16,8,8] t, float[1,16,8,8] u) {
        t = Conv<pads=[1,1,1,1]>(x, w)  u = Add(t, b)  y = Relu(u) }""",
        w=w,
        b=b,
    )
    t = conv(x, w)
    return m, {"x": x}, [relu(t + b), t, t + b]


@case
def fuse_long_postop_chain() -> Case:
    """One step of a long post-op chain is skipped when neighbours are merged."""
    x, w = rand(1, 16, 8, 8), rand(16, 16, 3, 3)
    a, k, s, b = rand(16, 1, 1), f32(-0.5), pow2(1, 16, 1, 1), rand(8, 8)
    m = model(
        """(float[1,16,8,8] x) => (float[1,16,8,8] y) {
        t0 = Conv<pads=[1,1,1,1]>(x, w)  t1 = Add(t0, a)  t2 = Mul(t1, k)  t3 = Mul(s, t2)
        t4 = Add(b, t3)  t5 = Relu(t4)  y = Sub(t5, a) }""",
        w=w,
        a=a,
        k=k,
        s=s,
        b=b,
    )
    return m, {"x": x}, [relu(b + s * ((conv(x, w) + a) * k)) - a]


@case
def fuse_zero_pad_maxpool() -> Case:
    """Zero Pad is folded into MaxPool, whose own padding never wins."""
    x = -np.abs(rand(1, 16, 8, 8)) - 1
    m = model(
        """(float[1,16,8,8] x) => (float[1,16,5,5] y) {
        t = Pad(x, p)  y = MaxPool<kernel_shape=[2,2], strides=[2,2]>(t) }""",
        p=i64([0, 0, 1, 1] * 2),
    )
    t = np.pad(x, [(0, 0), (0, 0), (1, 1), (1, 1)])
    return m, {"x": x}, [t.reshape(1, 16, 5, 2, 5, 2).max((3, 5))]
