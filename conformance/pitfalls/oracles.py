"""Operators in plain NumPy, written from the specification."""

from collections.abc import Callable
from typing import Any

import numpy as np

from case_files import Array
from pitfalls.case import NearTieError, f32, f64, pow2, rand, rng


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


def sigmoid(x: Array) -> Array:
    return f64(1 / (1 + np.exp(-x)))


def log_softmax(x: Array, axis: int = -1) -> Array:
    shifted = f64(x) - x.max(axis, keepdims=True)
    return f64(shifted - np.log(np.exp(shifted).sum(axis, keepdims=True)))


def normalized(x: Array, epsilon: float, centre: bool = True) -> Array:
    x = x - centre * x.mean(-1, keepdims=True)
    return f64(x / np.sqrt((x * x).mean(-1, keepdims=True) + epsilon))


def real(levels: Array, scale: Any, zero: Any) -> Array:
    return f64((f64(levels) - zero) * scale)


def quantized(x: Array, scale: Any, zero: Any) -> Array:
    """In the zero point's type."""
    steps, limits = x / f64(scale), np.iinfo(zero.dtype)
    if (np.abs(steps % 1 - 0.5) < 2e-3).any():
        raise NearTieError
    return np.array(np.clip(np.rint(steps) + zero, limits.min, limits.max), zero.dtype)


def to_heads(x: Array, heads: int) -> Array:
    return x.reshape(*x.shape[:2], heads, -1).transpose(0, 2, 1, 3)


def from_heads(x: Array) -> Array:
    return x.transpose(0, 2, 1, 3).reshape(x.shape[0], x.shape[2], -1)


def attend(q: Array, k: Array, v: Array, visible: Array | bool = True) -> Array:
    """Operands are [batch, heads, length, size]. `visible` broadcasts to [batch, heads, queries, keys]."""
    k, v = (np.repeat(f64(t), q.shape[1] // t.shape[1], 1) for t in (k, v))
    scores = np.where(visible, q @ k.swapaxes(2, 3) / np.sqrt(q.shape[3]), -np.inf)
    return f32(np.exp(log_softmax(scores)) @ v)


def distance(queries: int, keys: int, first: int = 0) -> Array:
    """How far each key lies before each query, where the first query is at position `first`."""
    return first + np.arange(queries)[:, None] - np.arange(keys)
