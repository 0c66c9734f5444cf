"""Results that need all of float32's precision, or more range than float16 has."""

import numpy as np

from case_files import model
from pitfalls.case import HALF, ROUNDED, Case, Tolerance, case, case_with, f16, f32, f64, rand
from pitfalls.oracles import log_softmax, normalized


@case_with(HALF)
def skiplayernorm_float16_sum_overflows() -> Case:
    """The sum inside the operator is beyond float16, but its inputs and its result are not."""
    x, gain, shift = f16(rand(1, 3, 16) * 4096), f16(rand(16)), f16(rand(16))
    x[..., 5] = 40960
    skip = f16(x * 0.75)
    m = model(
        """(float16[1,3,16] x, float16[1,3,16] skip) => (float16[1,3,16] y) {
        y = com.microsoft.SkipLayerNormalization<epsilon=1e-5>(x, skip, gain, shift) }""",
        gain=gain,
        shift=shift,
    )
    return m, {"x": x, "skip": skip}, [f16(normalized(f64(x) + skip, 1e-5) * gain + shift)]


@case_with(Tolerance(1e-5, 3e-7))
def logsoftmax_confident_class() -> Case:
    """The winner's logarithm is near 0, and needs float32's precision there: errors of 2e-6 are a large part
    of it.
    """
    x = f32([[0, -12, -13, -30], [9, 4, 2, 0], [-20, 3, -5, -25], [-3, 0, -30, -30]])
    return model("(float[4,4] x) => (float[4,4] y) { y = LogSoftmax(x) }"), {"x": x}, [f32(log_softmax(x))]


@case_with(ROUNDED)
def logsoftmax_wide_range() -> Case:
    """The logarithm of the sum must survive beside huge scores, and a tiny probability has a finite
    logarithm.
    """
    x = f32(
        [[0.0, -120, -900, -3], [3e8, 3e8, 3e8, 0], [-1e30, -1e30, -1e30, -1e30], [5000, 5001, 4999.5, 5000]]
    )
    return model("(float[4,4] x) => (float[4,4] y) { y = LogSoftmax(x) }"), {"x": x}, [f32(log_softmax(x))]


@case
def isinf_float16_through_cast() -> Case:
    """Before opset 20 IsInf needs a Cast from float16. The overflow that it looks for must still be there."""
    m = model("(float16[4] x) => (bool[4] y) { t = Mul(x, x)  c = Cast<to=1>(t)  y = IsInf(c) }", 17)
    return m, {"x": f16([3, 300, -255, -1000])}, [np.array([False, True, False, True])]


@case_with(Tolerance(1e-5, 0))
def logsoftmax_near_zero_along_any_axis() -> Case:
    """The winner's logarithm is minus the others' share, however small that is."""
    x = rand(2, 19, 11) * 3 - 40
    x[:, 7] = 0
    m = model("""(float[2,19,11] x) => (float[2,19,11] y, float[2,11,19] z) {
        y = LogSoftmax<axis=1>(x)  t = Transpose<perm=[0,2,1]>(x)  z = LogSoftmax(t) }""")
    y = f32(x - np.log1p(np.delete(np.exp(f64(x)), 7, 1).sum(1, keepdims=True)))
    return m, {"x": x}, [y, y.swapaxes(1, 2)]


@case_with(HALF)
def skipsimplifiedlayernorm_float16_sum_is_also_an_output() -> Case:
    """The output that holds the sum overflows, and the normalised one does not."""
    x, gain = f16(rand(1, 3, 16) * 4096), f16(rand(16))
    x[..., 5] = 40960
    m = model(
        """(float16[1,3,16] x) => (float16[1,3,16] y, float16[1,3,16] total) {
        y, "", "", total = com.microsoft.SkipSimplifiedLayerNormalization<epsilon=1e-5>(x, x, gain) }""",
        gain=gain,
    )
    total = 2 * f64(x)
    return (
        m,
        {"x": x},
        [f16(normalized(total, 1e-5, centre=False) * gain), f16(np.where(total > 65504, np.inf, total))],
    )


@case
def overflow_looked_for_after_more_arithmetic() -> Case:
    """An infinity stays one when it is scaled down, and less itself it is NaN."""
    m = model(
        """(float16[4] x) => (bool[4] infinite, bool[4] undefined) {
        t = Mul(x, x)  small = Mul(t, share)  infinite = IsInf(small)  d = Sub(t, t)
        undefined = IsNaN(d) }""",
        20,
        share=f16(0.001),
    )
    return m, {"x": f16([3, 300, -255, -1000])}, [np.array([False, True, False, True])] * 2


@case
def overflow_looked_for_by_comparison() -> Case:
    """Exporters spell IsInf as a comparison with infinity."""
    m = model(
        """(float16[4] x) => (bool[4] y) {
        t = Mul(x, x)  c = Cast<to=1>(t)  size = Abs(c)  y = Equal(size, infinity) }""",
        infinity=f32(np.inf),
    )
    return m, {"x": f16([3, 300, -255, -1000])}, [np.array([False, True, False, True])]


@case
def overflow_in_a_branch_looked_for_outside() -> Case:
    m = model(
        """(float16[2] x, bool c) => (bool[2] y) {
        t = If(c) <then_branch = a () => (float16[2] q) { square = Mul(x, x)  q = Div(square, x) },
                   else_branch = b () => (float16[2] n) { n = Neg(x) }>
        y = IsInf(t) }""",
        20,
    )
    return m, {"x": f16([3, 300]), "c": np.array(True)}, [np.array([False, True])]
