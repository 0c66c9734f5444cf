"""What later releases of the standard corrected or added in older operators."""

import numpy as np

from case_files import Array, model
from pitfalls.case import ROUNDED, Case, case, case_with, f32, i64, ramp, rand
from pitfalls.oracles import attend, distance


def corners(length: int, scale: float) -> Array:
    """Where align_corners samples: the first and the last sample lie on the first and the last element."""
    return np.linspace(0, length - 1, int(length * scale))


@case_with(ROUNDED)
def resize_align_corners_fractional_length() -> Case:
    """align_corners divides by the output's whole length less one, not by length * scale - 1."""
    x = rand(1, 2, 6, 5)
    m = model(
        """(float[1,2,6,5] x) => (float[1,2,4,7] y) {
        y = Resize<mode="linear", coordinate_transformation_mode="align_corners">(x, "", s) }""",
        s=f32([1, 1, 0.75, 1.5]),
    )
    y = np.apply_along_axis(lambda v: np.interp(corners(6, 0.75), range(6), v), 2, x)
    return m, {"x": x}, [f32(np.apply_along_axis(lambda v: np.interp(corners(5, 1.5), range(5), v), 3, y))]


@case
def maxunpool_output_shape_odd_size() -> Case:
    """The indices count in the tensor of output_shape, so each maximum returns to where it came from."""
    x = np.ones((1, 1, 5, 5), np.float32)
    x[0, 0, [0, 1, 2, 2], [1, 2, 0, 3]] = 2, 3, 4, 5
    m = model("""(float[1,1,5,5] x) => (float[1,1,5,5] y) {
        p, i = MaxPool<kernel_shape=[2,2], strides=[2,2]>(x)  s = Shape(x)
        y = MaxUnpool<kernel_shape=[2,2], strides=[2,2]>(p, i, s) }""")
    return m, {"x": x}, [x * (x > 1)]


@case_with(ROUNDED)
def attention_causal_static_cache() -> Case:
    """With nonpad_kv_seqlen the queries are the last of the valid tokens, not the first."""
    q, k, v = rand(1, 2, 2, 8), rand(1, 2, 8, 8), rand(1, 2, 8, 8)
    m = model(
        """(float[1,2,2,8] q, float[1,2,8,8] k, float[1,2,8,8] v, int64[1] n) => (float[1,2,2,8] y) {
        y = Attention<is_causal=1>(q, k, v, "", "", "", n) }""",
        24,
    )
    return m, {"q": q, "k": k, "v": v, "n": i64([5])}, [attend(q, k, v, distance(2, 8, first=3) >= 0)]


@case_with(ROUNDED, is_valid=False)
def attention_window_both_sides() -> Case:
    """Attention-25 has left_window_size and right_window_size."""
    q, k, v = (rand(1, 2, 7, 8) for _ in "qkv")
    m = model(
        """(float[1,2,7,8] q, float[1,2,7,8] k, float[1,2,7,8] v) => (float[1,2,7,8] y) {
        y = Attention<left_window_size=3, right_window_size=1>(q, k, v) }""",
        25,
    )
    return m, {"q": q, "k": k, "v": v}, [attend(q, k, v, (distance(7, 7) <= 3) & (distance(7, 7) >= -1))]


@case_with(is_valid=False)
def unknown_attribute_reducemean_axes() -> Case:
    """From opset 18 the axes are an input. Ignoring the attribute would average everything."""
    m = model("(float[2,3] x) => (float[?,?] y) { y = ReduceMean<axes=[1]>(x) }")
    return m, {"x": ramp(2, 3)}, "axes"


@case_with(ROUNDED)
def gridsample_cubic_just_outside_the_border() -> Case:
    """With border padding each of the four taps is clamped, not the point, so a point just outside still sees
    the inside.
    """
    x, points = (
        rand(1, 2, 5, 5),
        np.array([[-0.75, 2], [4.75, 1.5], [2.25, -0.875], [-0.625, 4.875], [1.5, 2.5], [-4, 9]]),
    )
    m = model(
        """(float[1,2,5,5] x, float[1,1,6,2] grid) => (float[1,2,1,6] y) {
        y = GridSample<mode="cubic", padding_mode="border">(x, grid) }""",
        20,
    )
    d, a = np.abs(points[..., None] - np.arange(-8, 13)), -0.75
    taps = np.where(d <= 1, (a + 2) * d**3 - (a + 3) * d**2 + 1, a * (d**3 - 5 * d**2 + 8 * d - 4) * (d < 2))
    y = np.einsum(
        "nchw,ph,pw->ncp", np.pad(x, [(0, 0), (0, 0), (8, 8), (8, 8)], "edge"), taps[:, 1], taps[:, 0]
    )
    return m, {"x": x, "grid": f32((2 * points + 1) / 5 - 1)[None, None]}, [f32(y[:, :, None])]


@case_with(ROUNDED)
def attention_window_after_a_past() -> Case:
    """A window is around the query's place among all the keys, and is_causal still hides later ones."""
    q, k, v = rand(2, 4, 3, 8), rand(2, 2, 9, 8), rand(2, 2, 9, 8)
    m = model(
        """(float[2,4,3,8] q, float[2,2,3,8] k, float[2,2,3,8] v, float[2,2,6,8] pk, float[2,2,6,8] pv)
        => (float[2,4,3,8] y) {
        y = Attention<is_causal=1, left_window_size=2, right_window_size=1>(q, k, v, "", pk, pv) }""",
        25,
    )
    feeds = {"q": q, "k": k[:, :, 6:], "v": v[:, :, 6:], "pk": k[:, :, :6], "pv": v[:, :, :6]}
    return m, feeds, [attend(q, k, v, np.isin(distance(3, 9, first=6), [0, 1, 2]))]


@case_with(ROUNDED)
def attention_window_in_a_static_cache() -> Case:
    """Each sequence has its own count of keys, and so its own place for the window."""
    q, k, v = rand(2, 2, 2, 8), rand(2, 2, 8, 8), rand(2, 2, 8, 8)
    m = model(
        """(float[2,2,2,8] q, float[2,2,8,8] k, float[2,2,8,8] v, int64[2] n) => (float[2,2,2,8] y) {
        y = Attention<left_window_size=1>(q, k, v, "", "", "", n) }""",
        25,
    )
    visible = np.stack([(distance(2, 8, n - 2) <= 1) & (np.arange(8) < n) for n in (7, 3)])
    return m, {"q": q, "k": k, "v": v, "n": i64([7, 3])}, [attend(q, k, v, visible[:, None])]


@case
def scatter_mean_of_integers_rounds_down() -> Case:
    """The element's own value counts once, and no sum overflows."""
    x, big = i64([-1, 2**62, 5]), 2**62 + 3
    m = model(
        """(int64[3] x, int64[4] u) => (int64[3] y) { y = ScatterElements<reduction="mean">(x, at, u) }""",
        29,
        at=i64([0, 1, -2, 1]),
    )
    return m, {"x": x, "u": i64([-2, big, big, big])}, [i64([-2, 2**62 + 2, 5])]


@case
def gemm_of_rank_3_with_weights() -> Case:
    """From opset 29 A may have leading axes, and transA swaps its last two."""
    a, w, c = rand(2, 16, 16), rand(24, 16), rand(16, 1)
    m = model(
        """(float[2,16,16] a) => (float[2,16,24] y, float[2,16,24] z) {
        y = Gemm<transB=1, alpha=0.5>(a, w, c)  z = Gemm<transA=1, transB=1>(a, w) }""",
        29,
        w=w,
        c=c,
    )
    return m, {"a": a}, [a @ w.T / 2 + c, a.swapaxes(1, 2) @ w.T]
