"""Linear attention and its causal convolution."""

import itertools

import numpy as np
import pytest

from differential.extension import extension
from extensions import assert_agrees, assert_refused, given, plus


def sigmoid(x):
    return 1 / (1 + np.exp(-x))


def recur(query, key, value, decay, beta, state):
    """Operands are [length, heads, size]. Returns the unscaled output, and each token's state and delta."""
    heads = value.shape[1]
    readers = max(heads, query.shape[1])
    query, key = query.repeat(readers // query.shape[1], 1), key.repeat(heads // key.shape[1], 1)
    y, states, deltas = np.zeros([len(query), readers, value.shape[2]]), [state], []
    for t in range(len(query)):
        state = state * np.exp(decay[t])[:, :, None]
        deltas.append(
            value[t]
            if beta is None
            else beta[t, :, None] * (value[t] - np.einsum("hk,hkv->hv", key[t], state))
        )
        state = state + key[t, :, :, None] * deltas[-1][:, None]
        y[t] = np.einsum("hk,hkv->hv", query[t], state.repeat(readers // heads, 0))
        states.append(state)
    return y, states, deltas


def windowed(states, window):
    """`states` starts with the one before the first token."""
    if not window:
        return states[-1]
    return np.stack([*[np.zeros_like(states[0])] * window, *(states[1:] or states)][-window:])


def widened(case, count):
    return [None if x is None else plus(x) for x in given(case, count)]


def linear_attention(case):
    query, key, value, past, decay, beta = widened(case, 6)
    (batch, length, _), window = query.shape, case.attribute("state_window")
    queries, heads = case.attribute("q_num_heads"), case.attribute("kv_num_heads")
    size, value_size = query.shape[2] // queries, value.shape[2] // heads
    decay = np.zeros([batch, length, heads]) if decay is None else decay
    y, states = (
        np.zeros([batch, length, max(queries, heads), value_size]),
        np.zeros([length + 1, batch, heads, size, value_size]),
    )
    if past is not None:
        states[0] = past[-1] if window else past
    for b in range(batch):
        operands = zip((query, key, value, decay), (queries, key.shape[2] // size, heads, heads), strict=True)
        split = [x[b].reshape(length, count, x.shape[2] // count) for x, count in operands]
        y[b], states[:, b], _ = recur(*split, None if beta is None else beta[b], states[0, b])
    y = y.reshape(batch, length, y.shape[2] * value_size) * (case.attribute("scale") or size**-0.5)
    return [x.astype(case.input(0).dtype) for x in (y, windowed(list(states), window))]


def activated_decay(case, decay, log_rate, bias):
    if log_rate is None:
        return decay
    rate, x = np.exp(log_rate)[:, None], decay + bias.reshape(len(log_rate), -1)
    if case.attribute("gate_activation") in ("softplus", "qwen"):
        return -rate * np.logaddexp(0, x)
    return case.attribute("gate_lower_bound", -5) * sigmoid(rate * x)


def gated_delta_net(case):
    query, key, value, _, decay, beta, past, log_rate, bias, _, active = widened(case, 11)
    if key is None:
        _, heads, value_size, size = past.shape
        width = (query.shape[-1] - heads * value_size) // 2
        parts = zip(np.split(query, [width, 2 * width], -1), (size, size, value_size), strict=True)
        query, key, value = (x.reshape(*x.shape[:-1], x.shape[-1] // last, last) for x, last in parts)
    y, (keys, size), (heads, value_size) = np.zeros(value.shape), key.shape[-2:], value.shape[-2:]
    decay = np.zeros(value.shape[:-1]) if decay is None else decay
    decay = activated_decay(case, decay if decay.ndim == value.ndim else decay[..., None], log_rate, bias)
    if case.attribute("qk_l2_norm"):
        epsilon = 1e-6 if case.attribute("gate_activation") in ("sigmoid", "kda") else 1e-12
        query, key = (x / np.sqrt((x * x).sum(-1, keepdims=True) + epsilon) for x in (query, key))
    if beta is not None:
        beta = (sigmoid(beta) if case.attribute("beta_activation") else beta).reshape(-1, heads)
    query, key, value, decay, rows = (x.reshape(-1, *x.shape[-2:]) for x in (query, key, value, decay, y))
    bounds = (
        case.input(3)
        if case.has_input(3)
        else np.linspace(0, len(rows), len(y if y.ndim == 4 else past) + 1, dtype=int)
    )
    batch, capacity = len(bounds) - 1, case.attribute("state_update_capacity")
    state = np.zeros([batch, heads, value_size, size]) if past is None else past
    factors = [
        np.zeros([batch, capacity, *sizes]) for sizes in (decay.shape[1:], (keys, size), (heads, value_size))
    ]
    for b, own in enumerate(itertools.starmap(slice, itertools.pairwise(bounds))):
        own_beta = None if beta is None else beta[own]
        rows[own], states, deltas = recur(
            query[own], key[own], value[own], decay[own], own_beta, state[b].swapaxes(1, 2)
        )
        state[b] = states[-1].swapaxes(1, 2)
        if capacity and (active is None or active[0]):
            for t in range(min(case.input(9)[b], capacity, len(deltas))):
                for factor, captured in zip(factors, (np.exp(decay[own]), key[own], deltas), strict=True):
                    factor[b, t] = captured[t]
    y = (y * case.attribute("scale", size**-0.5)).astype(case.input(0).dtype)
    return [y, state, np.concatenate([factor.reshape(batch, -1) for factor in factors], 1)]


def convolve(case, x, weights, bias, past):
    """Of [..., channels, positions]. Also returns the state before the first position and after each."""
    dilation, length = case.attribute("dilation"), x.shape[-1]
    reach = (weights.shape[2] - 1) * dilation
    history = np.concatenate([np.zeros([*x.shape[:-1], reach]) if past is None else past, x], -1)
    y = sum(weights[:, :, k] * history[..., k * dilation :][..., :length] for k in range(weights.shape[2]))
    y = y if bias is None else y + bias[:, None]
    y = y * sigmoid(y) if case.attribute("activation", "none") != "none" else y
    return y, [history[..., t : t + reach] for t in range(length + 1)]


def causal_conv(case):
    x, weights, bias, past = widened(case, 4)
    window, channel_axes = case.attribute("state_window"), x.shape[2:]
    past = past[-1] if window and past is not None else past
    if case.attribute("channels_last"):
        x, past = (
            a if a is None else a.reshape(*a.shape[:2], len(weights)).swapaxes(1, 2) for a in (x, past)
        )
    y, states = convolve(case, x, weights, bias, past)
    if case.attribute("channels_last"):
        y, *states = (a.swapaxes(1, 2).reshape(len(a), a.shape[2], *channel_axes) for a in (y, *states))
    return [a.astype(case.input(0).dtype) for a in (y, windowed(states, window))]


def varlen_causal_conv(case):
    x, weights, _, bias, state = widened(case, 5)
    y, update = np.zeros_like(x), np.zeros([len(state), case.attribute("state_update_capacity"), x.shape[1]])
    for b, (start, end) in enumerate(itertools.pairwise(case.input(2))):
        y.T[:, start:end], states = convolve(case, x[start:end].T, weights, bias, state[b])
        state[b] = states[-1]
        count = np.clip(case.input(5)[b], 0, min(update.shape[1], end - start)) if update.size else 0
        update[b, :count] = x[start : start + count]
    return [a.astype(case.input(0).dtype) for a in (y, state, update)]


DEFINITIONS = {
    "com.microsoft.CausalConvWithState": causal_conv,
    "com.microsoft.GatedDeltaNet": gated_delta_net,
    "com.microsoft.LinearAttention": linear_attention,
    "com.microsoft.VarlenCausalConvWithState": varlen_causal_conv,
}


def ones(*sizes):
    return np.ones(sizes, np.float32)


def linear(inputs, queries=1, values=1, **attributes):
    return extension(inputs, 2, q_num_heads=queries, kv_num_heads=values, update_rule="linear", **attributes)


def delta_net(inputs, **attributes):
    return extension(inputs, update_rule="linear", **attributes)


def varlen(lengths, *more, **attributes):
    return extension(
        [ones(3, 2), ones(2, 1, 2), np.int32(lengths), None, ones(2, 2, 1), *more], 2, **attributes
    )


X = ones(1, 2, 4)
CONV = [X, ones(2, 1, 2)]
REFUSALS = [
    ("LinearAttention", linear([X] * 3, 2, 3), "a multiple of the other"),
    ("LinearAttention", linear([X, ones(1, 2, 8), X]), "divide among the key heads"),
    ("LinearAttention", linear([X, ones(1, 3, 4), X]), "each query has a key"),
    ("LinearAttention", linear([ones(1, 2, 0), ones(1, 2, 0), X]), "must not be empty"),
    ("LinearAttention", linear([X] * 3, state_window=9), "state_window must be from 0 to 8"),
    ("LinearAttention", linear([X] * 3, v_num_heads=1), "v_num_heads"),
    ("CausalConvWithState", extension(CONV, 2, ndim=2), "ndim is 2"),
    ("CausalConvWithState", extension(CONV, 2, input_channels=1), "input_channels is 1"),
    ("CausalConvWithState", extension(CONV, 3), "state_update"),
    ("CausalConvWithState", extension([*CONV, None, ones(1, 2, 1)], 2, dilation=2), "dilated kernel"),
    ("VarlenCausalConvWithState", varlen([0, 4, 3]), "must rise from 0"),
    ("VarlenCausalConvWithState", varlen([0, 1, 2]), "tokens, which is 3"),
    ("VarlenCausalConvWithState", varlen([0, 3]), "each sequence has a state"),
    ("VarlenCausalConvWithState", varlen([0, 1, 3], state_update_capacity=1), "capture_count"),
    ("VarlenCausalConvWithState", varlen([0, 1, 3], None, ones(3, 2, 2), ones(3, 1)), "kernel_delta"),
    ("GatedDeltaNet", delta_net([X] * 3), "needs cu_seqlens or initial_state"),
    ("GatedDeltaNet", delta_net([X]), "need initial_state"),
    ("GatedDeltaNet", delta_net([X, *[None] * 5, ones(1, 1, 1, 2)]), "whole heads"),
    ("GatedDeltaNet", delta_net([X, X, X, *[None] * 3, ones(2, 2, 4, 4)]), "have one length"),
    ("GatedDeltaNet", delta_net([X[None]] * 3, gate_activation="softplus"), "a_log"),
]


@pytest.mark.parametrize("operator", DEFINITIONS)
def test_agrees_with_its_definition(operator, tmp_path):
    assert_agrees(operator, DEFINITIONS[operator], tmp_path)


@pytest.mark.parametrize(("operator", "case", "words"), REFUSALS, ids=[words for *_, words in REFUSALS])
def test_refuses(operator, case, words, tmp_path):
    assert_refused(f"com.microsoft.{operator}", case, words, tmp_path)
