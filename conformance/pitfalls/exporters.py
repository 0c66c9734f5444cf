"""What exporters and callers really write."""

import numpy as np

from case_files import Array, model
from pitfalls.case import ROUNDED, Case, case, case_with, f32, f64, i64, rand
from pitfalls.oracles import deconv


def stft(x: Array, step: int, window: Array) -> Array:
    frames = np.lib.stride_tricks.sliding_window_view(f64(x), len(window), 1)[:, ::step]
    spectrum = np.fft.fft(frames * window)
    return f32(np.stack([spectrum.real, spectrum.imag], -1))


@case_with(ROUNDED, is_valid=False)
def stft_signal_of_rank_2() -> Case:
    """PyTorch exports a real signal as [batch, length], without the last axis of 1."""
    x, window = rand(2, 40), f32(np.hanning(17)[:16])
    m = model(
        "(float[2,40] x) => (float[2,7,9,2] y) { y = STFT<onesided=1>(x, step, window, length) }",
        17,
        step=i64(4),
        window=window,
        length=i64(16),
    )
    return m, {"x": x}, [stft(x, 4, window)[:, :, :9]]


@case_with(is_valid=False)
def convtranspose_output_shape_with_batch_and_channels() -> Case:
    """output_shape lists every axis, where the standard wants only the spatial ones."""
    x, w = rand(1, 2, 3, 4), rand(2, 3, 4, 4)
    m = model(
        """(float[1,2,3,4] x) => (float[1,3,6,8] y) {
        y = ConvTranspose<strides=[2,2], output_shape=[1,3,6,8]>(x, w) }""",
        13,
        w=w,
    )
    return m, {"x": x}, [deconv(x, w, 2)[..., 1:-1, 1:-1]]


@case
def scalar_input_given_as_vector() -> Case:
    """Many callers cannot make a tensor of rank 0, and give shape [1] for it."""
    x = rand(2, 3)
    return (
        model("(float[2,3] x, float k) => (float[2,3] y) { y = Mul(x, k) }"),
        {"x": x, "k": f32([1.5])},
        [x * 1.5],
    )


@case
def clip_bounds_of_shape_1() -> Case:
    """A published MobileNet gives Clip its bounds as vectors of one element."""
    x = rand(2, 5)
    m = model("(float[2,5] x) => (float[2,5] y) { y = Clip(x, lo, hi) }", 13, lo=f32([0]), hi=f32([1.25]))
    return m, {"x": x}, [np.clip(x, 0, 1.25)]


@case
def adapter_weights_default_to_empty() -> Case:
    """A low-rank adapter's weights are inputs whose defaults have rank 0, so that it adds nothing."""
    x, w = rand(3, 16), rand(16, 16)
    m = model(
        """(float[3,16] x, float[16,R] down, float[R,16] up) => (float[3,16] y) {
        t = MatMul(x, w)  d = MatMul(x, down)  u = MatMul(d, up)  y = Add(t, u) }""",
        w=w,
        down=rand(16, 0),
        up=rand(0, 16),
    )
    return m, {"x": x}, [x @ w]


@case_with(is_valid=False)
def concat_with_an_empty_part_of_another_shape() -> Case:
    """A list starts as an empty vector, and an absent cache has whatever sizes the caller gave it."""
    x = rand(2, 3, 4)
    m = model(
        """(float[?,?,?] past, float[2,3,4] x) => (float[2,3,4] y, float[4,3,4] z) {
        y = Concat<axis=1>(past, x)  z = Concat<axis=0>(x, nothing, x) }""",
        nothing=rand(0),
    )
    return m, {"past": rand(1, 0, 7), "x": x}, [x, np.concatenate([x, x])]


@case_with(is_valid=False)
def concat_with_an_empty_part_that_has_a_length() -> Case:
    """Nothing could fill the columns that it claims."""
    m = model("(float[0,2] a, float[2,3] b) => (float[?,?] y) { y = Concat<axis=1>(a, b) }")
    return m, {"a": rand(0, 2), "b": rand(2, 3)}, "along one axis only"


@case_with(is_valid=False)
def empty_tensors_for_optional_inputs() -> Case:
    x, boxes, scores = rand(6), f32([[[0, 0, 2, 2], [0, 1, 2, 3], [4, 4, 5, 5]]]), f32([[[-1, 2, -3]]])
    m = model(
        """(float[6] x, float[1,3,4] boxes, float[1,1,3] scores) => (float[3] a, float[3] b, int64[?,3] y) {
        a, b = Split(x, no_sizes)  y = NonMaxSuppression(boxes, scores, most, none, none) }""",
        13,
        no_sizes=i64([]),
        most=i64([3]),
        none=rand(0),
    )
    return m, {"x": x, "boxes": boxes, "scores": scores}, [x[:3], x[3:], i64([[0, 0, 1], [0, 0, 2]])]
