"""What ONNX Runtime's quantiser writes."""

from typing import Any

import numpy as np

from case_files import Array, model
from pitfalls.case import ROUNDED, Case, Tolerance, case, case_with, f32, i32, ints, rand, s7, s8, u8
from pitfalls.oracles import attend, conv, from_heads, log_softmax, quantized, real, relu, sigmoid, to_heads


def levels(**pairs: tuple[Any, Any]) -> dict[str, Any]:
    """x=(scale, zero point) becomes the initializers xs and xz."""
    return {
        key + suffix: value
        for key, (scale, zero) in pairs.items()
        for suffix, value in (("s", f32(scale)), ("z", zero))
    }


U, S = np.uint8, np.int8


@case
def qlinearadd() -> Case:
    """A residual sum, some of which saturates."""
    a, b, qa, qb, qy = u8(1, 4, 3, 3), u8(1, 4, 3, 3), (0.031, U(120)), (0.047, U(7)), (0.043, U(30))
    m = model(
        """(uint8[1,4,3,3] a, uint8[1,4,3,3] b) => (uint8[1,4,3,3] y) {
        y = com.microsoft.QLinearAdd(a, as, az, b, bs, bz, ys, yz) }""",
        **levels(a=qa, b=qb, y=qy),
    )
    return m, {"a": a, "b": b}, [quantized(real(a, *qa) + real(b, *qb), *qy)]


@case
def qlinearglobalaveragepool() -> Case:
    """The pooling before a classifier."""
    x, qx, qy = u8(2, 6, 5, 5), (0.053, U(11)), (0.037, U(3))
    m = model(
        """(uint8[2,6,5,5] x) => (uint8[2,6,1,1] y) {
        y = com.microsoft.QLinearGlobalAveragePool<channels_last=0>(x, xs, xz, ys, yz) }""",
        **levels(x=qx, y=qy),
    )
    return m, {"x": x}, [quantized(real(x, *qx).mean((2, 3), keepdims=True), *qy)]


@case
def qlinearconcat() -> Case:
    """Each part has its own scale and zero point, and one has the result's."""
    a, b, qa, qy = u8(1, 2, 3, 3), u8(1, 3, 3, 3), (0.019, U(200)), (0.041, U(100))
    m = model(
        """(uint8[1,2,3,3] a, uint8[1,3,3,3] b) => (uint8[1,5,3,3] y) {
        y = com.microsoft.QLinearConcat<axis=1>(ys, yz, a, as, az, b, ys, yz) }""",
        **levels(a=qa, y=qy),
    )
    return m, {"a": a, "b": b}, [np.concatenate([quantized(real(a, *qa), *qy), b], 1)]


@case
def qlinearsoftmax() -> Case:
    """With opset=13 it runs along one axis."""
    x, qx, qy = u8(2, 5, 3), (0.021, U(90)), (1 / 256, U(0))
    m = model(
        """(uint8[2,5,3] x) => (uint8[2,5,3] y) {
        y = com.microsoft.QLinearSoftmax<axis=1, opset=13>(x, xs, xz, ys, yz) }""",
        **levels(x=qx, y=qy),
    )
    return m, {"x": x}, [quantized(np.exp(log_softmax(real(x, *qx), 1)), *qy)]


@case
def qgemm() -> Case:
    """A classifier's last layer: transposed weights with a scale for each class, and an int32 bias."""
    a, b, c = u8(3, 32), s7(10, 32), i32(ints(-9000, 9000, 10))
    qa, qb, qy = (0.023, U(114)), (f32(ints(20, 60, 10) / 9001), np.zeros(10, S)), (0.057, U(125))
    m = model(
        """(uint8[3,32] a) => (uint8[3,10] y) {
        y = com.microsoft.QGemm<transB=1>(a, as, az, b, bs, bz, c, ys, yz) }""",
        b=b,
        c=c,
        **levels(a=qa, b=qb, y=qy),
    )
    return m, {"a": a}, [quantized(real(a, *qa) @ real(b.T, *qb) + c * qa[0] * qb[0], *qy)]


def exactly_quantizable(*shape: int) -> Array:
    """Values that DynamicQuantizeLinear holds without loss: 255 steps of 1/64, with both ends present."""
    x = ints(-100, 156, *shape)
    x.flat[:2] = -100, 155
    return f32(x / 64)


@case_with(ROUNDED)
def dynamicquantizematmul() -> Case:
    """DynamicQuantizeLinear, MatMulInteger, the scales and a bias in one node."""
    a, b, bias, qb = (
        exactly_quantizable(2, 3, 32),
        s7(32, 8),
        rand(8),
        (f32(ints(1, 9, 8) / 512), np.zeros(8, S)),
    )
    m = model(
        """(float[2,3,32] a) => (float[2,3,8] y) {
        y = com.microsoft.DynamicQuantizeMatMul(a, b, bs, bz, bias) }""",
        b=b,
        bias=bias,
        **levels(b=qb),
    )
    return m, {"a": a}, [f32(a @ real(b, *qb) + bias)]


def lstm(x: Array, w: Array, r: Array, bias: Array) -> tuple[Array, Array]:
    """One direction. The weights are [inputs, 4 * hidden], with the gates in the order i, o, f, c."""
    h = c = np.zeros((x.shape[1], r.shape[0]))
    states = []
    for frame in x:
        i, o, f, g = np.split(frame @ w + h @ r + bias.reshape(2, -1).sum(0), 4, 1)
        c = sigmoid(f) * c + sigmoid(i) * np.tanh(g)
        h = sigmoid(o) * np.tanh(c)
        states.append(h)
    return f32(states), f32(c)


@case_with(Tolerance(0, 0.01))
def dynamicquantizelstm() -> Case:
    """An LSTM with int8 weights, stored transposed. The tolerance allows the state to be quantised or not."""
    x, w, r, bias = exactly_quantizable(5, 2, 8), s7(1, 8, 24), s7(1, 6, 24), rand(1, 48) / 4
    qw, qr = ([0.008], np.zeros(1, S)), ([0.011], np.zeros(1, S))
    m = model(
        """(float[5,2,8] x) => (float[5,1,2,6] y, float[1,2,6] h, float[1,2,6] c) {
        y, h, c = com.microsoft.DynamicQuantizeLSTM<hidden_size=6>(
            x, w, r, bias, "", "", "", "", ws, wz, rs, rz) }""",
        w=w,
        r=r,
        bias=bias,
        **levels(w=qw, r=qr),
    )
    states, cell = lstm(x, real(w[0], *qw), real(r[0], *qr), bias)
    return m, {"x": x}, [states[:, None], states[-1:], cell[None]]


@case_with(ROUNDED)
def qattention() -> Case:
    """A quantised BERT's projection and attention, with the length of each sequence as its mask."""
    x, w, bias, qx, qw = u8(2, 5, 16), s7(16, 48), rand(48), (1 / 64, U(120)), (1 / 256, S(0))
    m = model(
        """(uint8[2,5,16] x, int32[2] lengths) => (float[2,5,16] y) {
        y = com.microsoft.QAttention<num_heads=2>(x, w, bias, xs, ws, lengths, xz, wz) }""",
        w=w,
        bias=bias,
        **levels(x=qx, w=qw),
    )
    q, k, v = (to_heads(t, 2) for t in np.split(real(x, *qx) @ real(w, *qw) + bias, 3, 2))
    lengths = i32([5, 3])
    return (
        m,
        {"x": x, "lengths": lengths},
        [from_heads(attend(q, k, v, np.arange(5) < lengths.reshape(2, 1, 1, 1)))],
    )


@case_with(ROUNDED)
def qdq_conv_bias_on_its_own_scale() -> Case:
    """The int32 bias need not have the scale of the input times that of the weights."""
    x, w, b = u8(1, 16, 4, 4), s7(32, 16, 3, 3), i32(ints(-900, 900, 32))
    qx, qy, ws, bs = (1 / 64, U(120)), (0.083, U(128)), f32(ints(1, 5, 32) / 512), f32(ints(1, 9, 32) / 256)
    m = model(
        """(uint8[1,16,4,4] x) => (float[1,32,4,4] y) {
        xf = DequantizeLinear(x, xs, xz)  wf = DequantizeLinear<axis=0>(w, ws)
        bf = DequantizeLinear<axis=0>(b, bs)
        t = Conv<pads=[1,1,1,1]>(xf, wf, bf)  q = QuantizeLinear(t, ys, yz)
        y = DequantizeLinear(q, ys, yz) }""",
        w=w,
        ws=ws,
        b=b,
        bs=bs,
        **levels(x=qx, y=qy),
    )
    t = conv(real(x, *qx), w * ws.reshape(32, 1, 1, 1)) + (b * bs).reshape(32, 1, 1)
    return m, {"x": x}, [f32(real(quantized(t, *qy), *qy))]


@case
def qdq_relu_before_symmetric_levels() -> Case:
    """With the zero point in the middle, QuantizeLinear does not do the Relu's work.

    The input's DequantizeLinear is shared.
    """
    x, w, qx, qw, qy = s8(2, 72), s7(72, 72), (1 / 64, S(-5)), (1 / 256, S(0)), (0.029, S(0))
    m = model(
        """(int8[2,72] x) => (int8[2,72] y, float[2,72] z) {
        xf = DequantizeLinear(x, xs, xz)  wf = DequantizeLinear(w, ws, wz)  t = MatMul(xf, wf)  r = Relu(t)
        y = QuantizeLinear(r, ys, yz)  yf = DequantizeLinear(y, ys, yz)  z = Mul(yf, xf) }""",
        w=w,
        **levels(x=qx, w=qw, y=qy),
    )
    y = quantized(relu(real(x, *qx) @ real(w, *qw)), *qy)
    return m, {"x": x}, [y, f32(real(y, *qy) * real(x, *qx))]
