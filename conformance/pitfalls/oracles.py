"""Operators in plain NumPy, written from the specification."""

from collections.abc import Callable

import numpy as np

from case_files import Array
from pitfalls.case import f32, pow2, rand, rng


def relu(x: Array) -> Array:
    return np.where(x > 0, x, 0)


def conv(
    x: Array, w: Array, pads: tuple[int, ...] = (1, 1, 1, 1), dilation: int = 1, group: int = 1
) -> Array:
    """2-D convolution with stride 1; pads are (top, left, bottom, right)."""
    x = np.pad(x, [(0, 0), (0, 0), pads[0::2], pads[1::2]])
    span = [(k - 1) * dilation + 1 for k in w.shape[2:]]
    windows = np.lib.stride_tricks.sliding_window_view(x, span, (2, 3))[..., ::dilation, ::dilation]
    parts = zip(np.split(windows, group, 1), np.split(w, group), strict=True)
    return np.concatenate([np.einsum("nchwij,mcij->nmhw", a, b) for a, b in parts], 1)


def deconv(x: Array, w: Array, stride: int, group: int = 1) -> Array:
    """2-D transposed convolution before any padding is cut off."""
    (n, _, h, v), (_, m, kh, kv) = x.shape, w.shape
    y = np.zeros((n, m * group, (h - 1) * stride + kh, (v - 1) * stride + kv), np.float32)
    for xg, wg, yg in zip(np.split(x, group, 1), np.split(w, group), np.split(y, group, 1), strict=True):
        for i, j in np.ndindex(h, v):
            patch = np.einsum("nc,cmij->nmij", xg[:, :, i, j], wg)
            yg[:, :, i * stride : i * stride + kh, j * stride : j * stride + kv] += patch
    return y


def batch_norm() -> tuple[dict[str, Array], Callable[[Array], Array]]:
    """Initializers for a 16-channel BatchNormalization with epsilon 0.25, and its function."""
    p = {"scale": pow2(16), "shift": rand(16), "mean": rand(16), "var": f32(rng.choice([0.75, 3.75], 16))}
    scale, shift, mean, var = (v.reshape(16, 1, 1) for v in p.values())
    return p, lambda x: (x - mean) / np.sqrt(var + 0.25) * scale + shift
