"""Pooling, ConvTranspose and Resize."""

import numpy as np

from case_files import model
from pitfalls.case import Case, case, f32, i64, ramp, rand
from pitfalls.oracles import conv, deconv


@case
def averagepool_ceil_overhang_not_counted() -> Case:
    """With ceil_mode and count_include_pad, cells beyond the padding enter the divisor."""
    x = ramp(1, 1, 6)
    m = model("""(float[1,1,6] x) => (float[1,1,4] y) {
        y = AveragePool<kernel_shape=[3], strides=[2], pads=[1,1], ceil_mode=1, count_include_pad=1>(x) }""")
    t = np.pad(x.ravel(), 1)
    return m, {"x": x}, [f32([[[t[i : i + 3].mean() for i in (0, 2, 4, 6)]]])]


@case
def maxpool_ceil_window_starts_in_padding() -> Case:
    """ceil_mode adds a last window that holds nothing but padding."""
    x = -ramp(1, 1, 5)
    m = model(
        """(float[1,1,5] x) => (float[1,1,?] y) {
        y = MaxPool<kernel_shape=[2], strides=[2], pads=[1,1], ceil_mode=1>(x) }""",
        22,
    )
    return m, {"x": x}, [f32([[[x[..., :1].max(), x[..., 1:3].max(), x[..., 3:].max()]]])]


@case
def conv_same_upper_dilated() -> Case:
    """A dilated Conv with SAME padding is refused or padded too little."""
    x, w = rand(1, 2, 5, 5), rand(2, 2, 2, 2)
    m = model(
        """(float[1,2,5,5] x) => (float[1,2,5,5] y) {
        y = Conv<dilations=[3,3], auto_pad="SAME_UPPER">(x, w) }""",
        w=w,
    )
    return m, {"x": x}, [conv(x, w, (1, 1, 2, 2), dilation=3)]


@case
def convtranspose_output_shape_odd_padding() -> Case:
    """With output_shape and no auto_pad, the odd unit of padding is cut from the start."""
    x, w = rand(1, 2, 3, 3), rand(2, 1, 3, 3)
    m = model(
        """(float[1,2,3,3] x) => (float[1,1,6,6] y) {
        y = ConvTranspose<strides=[2,2], output_shape=[6,6]>(x, w) }""",
        w=w,
    )
    return m, {"x": x}, [deconv(x, w, 2)[..., 1:, 1:]]


@case
def convtranspose_same_with_output_padding() -> Case:
    """With SAME padding the output is input * stride even when output_padding is set."""
    x, w = rand(1, 2, 2, 4), rand(2, 1, 3, 3)
    m = model(
        """(float[1,2,2,4] x) => (float[1,1,?,?] y) {
        y = ConvTranspose<strides=[2,2], output_padding=[1,1], auto_pad="SAME_UPPER">(x, w) }""",
        w=w,
    )
    return (
        m,
        {"x": x},
        [deconv(x, w, 2)[..., 1:, 1:]],
    )  # total padding 2: one off each end of the longer result


@case
def resize_nearest_exact_tie() -> Case:
    """Rounding error in the scale breaks an exact nearest-neighbour tie the wrong way."""
    x = ramp(1, 1, 1, 14)
    m = model(
        """(float[1,1,1,14] x) => (float[1,1,1,9] y) {
        y = Resize<mode="nearest", nearest_mode="round_prefer_ceil">(x, "", "", sizes) }""",
        sizes=i64([1, 1, 1, 9]),
    )
    return m, {"x": x}, [x[..., (2 * np.arange(9) + 1) * 14 // 18]]  # floor(source + 1/2), in integers


@case
def resize_cubic_pytorch_half_pixel_to_one() -> Case:
    """pytorch_half_pixel samples coordinate 0, not -0.5, when the output length is 1."""
    x = ramp(1, 1, 4, 4) ** 2
    m = model(
        """(float[1,1,4,4] x) => (float[1,1,1,1] y) {
        y = Resize<mode="cubic", coordinate_transformation_mode="pytorch_half_pixel">(x, "", "", sizes) }""",
        sizes=i64([1, 1, 1, 1]),
    )
    return m, {"x": x}, [x[..., :1, :1]]
