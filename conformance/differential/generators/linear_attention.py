"""Linear attention and its causal convolution, in the standard's forms and in ONNX Runtime's."""

import numpy as np
import numpy.typing as npt

from differential import Array, Case, Rng, chance, floats, generator, integer, integers, pick, shape
from differential.extension import extension, maybe

RULES = ("linear", "gated", "delta", "gated_delta")
ACTIVATIONS = (None, "none", "silu", "swish")


def cumulative_lengths(rng: Rng, batch: int, shortest: int = 1) -> Array:
    return np.cumsum([0, *shape(rng, batch, low=shortest, empty=0)]).astype(np.int32)


def capture_counts(rng: Rng, batch: int, capacity: int) -> Array | None:
    return integers(rng, [batch], -1, 5, np.int32) if capacity else None


def state_window(rng: Rng) -> int:
    """Mostly 0, since ONNX Runtime runs no other on a CPU."""
    return integer(rng, 1, 4) if chance(rng, 0.2) else 0


def recurrence_inputs(
    rng: Rng, rule: str, heads: tuple[int, int, int], window: int = 0
) -> list[Array | None]:
    """`heads` counts those of the queries, the keys and the values."""
    batch, length = shape(rng, 2, high=4)
    size, value_size = shape(rng, 2, high=3, empty=0)
    queries, keys, values = heads
    return [
        floats(rng, [batch, length, queries * size]),
        floats(rng, [batch, length, keys * size]),
        floats(rng, [batch, length, values * value_size]),
        maybe(rng, floats(rng, [*([window] if window else []), batch, values, size, value_size])),
        floats(rng, [batch, length, values * pick(rng, 1, size)], -1, 0) if "gated" in rule else None,
        floats(rng, [batch, length, pick(rng, 1, values)], 0, 1) if "delta" in rule else None,
    ]


def converted(inputs: list[Array | None], dtype: npt.DTypeLike) -> list[Array | None]:
    return [None if x is None else x.astype(dtype) for x in inputs]


@generator("LinearAttention")
def linear_attention(rng: Rng) -> Case:
    opset, rule = pick(rng, 27, 29), pick(rng, *RULES)
    keys, group = shape(rng, 2, high=3, empty=0)
    has_more_values = opset >= 29 and chance(rng)
    heads = (keys, keys, keys * group) if has_more_values else (keys * group, keys, keys)
    attributes = {
        "q_num_heads": heads[0],
        "kv_num_heads": keys,
        "v_num_heads": heads[2] if has_more_values else None,
        "update_rule": rule,
        "scale": pick(rng, None, 0.3),
        "chunk_size": pick(rng, None, 2),
    }
    outputs = pick(rng, 2, 3) if opset >= 29 else 2
    return Case(recurrence_inputs(rng, rule, heads), attributes, opset, outputs)


@generator("com.microsoft.LinearAttention")
def extended_linear_attention(rng: Rng) -> Case:
    rule, window, values = pick(rng, *RULES), state_window(rng), pick(rng, 1, 2, 4)
    queries, keys = pick(rng, 1, 2, 4), min(pick(rng, 1, 2, 4), values)
    return extension(
        converted(
            recurrence_inputs(rng, rule, (queries, keys, values), window), pick(rng, np.float32, np.float16)
        ),
        outputs=2,
        q_num_heads=queries,
        kv_num_heads=values,
        update_rule=rule,
        scale=pick(rng, None, 0.0, 0.3),
        chunk_size=pick(rng, None, 2),
        state_window=window,
    )


@generator("com.microsoft.GatedDeltaNet")
def gated_delta_net(rng: Rng) -> Case:
    dtype, rule = pick(rng, np.float32, np.float16), pick(rng, *RULES)
    batch, length, keys, group, size, value_size = shape(rng, 6, high=3, empty=0)
    heads, gate_type, capacity = keys * group, pick(rng, np.float32, dtype), pick(rng, 0, 1, 3)
    lengths = cumulative_lengths(rng, batch, shortest=0) if chance(rng, 0.4) else None
    tokens = pick(rng, [batch, length], [batch * length]) if lengths is None else [int(lengths[-1])]
    operands: list[Array | None] = [
        floats(rng, [*tokens, *sizes], dtype=dtype)
        for sizes in ([keys, size], [keys, size], [heads, value_size])
    ]
    if is_packed := chance(rng, 0.3):
        operands = [floats(rng, [*tokens, 2 * keys * size + heads * value_size], dtype=dtype), None, None]
    has_state = is_packed or (lengths is None and len(tokens) == 1) or chance(rng)
    decays = pick(rng, [heads], [heads, size])
    activation = pick(rng, None, "none", "softplus", "qwen", "sigmoid", "kda") if "gated" in rule else None
    is_activated = activation not in (None, "none")
    inputs = [
        *operands,
        lengths,
        floats(rng, [*tokens, *decays], -1, 0, gate_type) if "gated" in rule else None,
        floats(rng, [*tokens, heads], 0, 1, gate_type) if "delta" in rule else None,
        floats(rng, [batch, heads, value_size, size]) if has_state else None,
        floats(rng, [heads]) if is_activated else None,
        floats(rng, pick(rng, [heads], decays, [int(np.prod(decays))])) if is_activated else None,
        capture_counts(rng, batch, capacity),
        maybe(rng, integers(rng, [1], 0, 1, np.int32)),
    ]
    return extension(
        inputs,
        outputs=3 if capacity else integer(rng, 1, 3),
        update_rule=rule,
        gate_activation=activation,
        gate_lower_bound=pick(rng, None, -2.0),
        beta_activation=pick(rng, None, "sigmoid"),
        qk_l2_norm=pick(rng, None, 1),
        scale=pick(rng, None, 0.3),
        chunk_size=pick(rng, None, 16),
        state_update_capacity=capacity,
    )


@generator("CausalConvWithState")
def causal_conv(rng: Rng) -> Case:
    opset, (batch, channels, length), taps = pick(rng, 27, 29), shape(rng, 3), integer(rng, 1, 4)
    dilation = pick(rng, None, 2, 3) if opset >= 29 else None
    inputs = [
        floats(rng, [batch, channels, length]),
        floats(rng, [channels, 1, taps]),
        maybe(rng, floats(rng, [channels])),
        maybe(rng, floats(rng, [batch, channels, (taps - 1) * (dilation or 1)])),
    ]
    return Case(inputs, {"activation": pick(rng, *ACTIVATIONS), "dilation": dilation}, opset, outputs=2)


@generator("com.microsoft.CausalConvWithState")
def extended_causal_conv(rng: Rng) -> Case:
    (batch, length), taps, dilation = shape(rng, 2), integer(rng, 1, 4), integer(rng, 1, 3)
    channels_last, window = chance(rng), state_window(rng)
    channel_axes = shape(rng, pick(rng, 1, 2) if channels_last else 1, high=3, empty=0)
    channels = int(np.prod(channel_axes))

    def layout(positions: int) -> list[int]:
        return [batch, positions, *channel_axes] if channels_last else [batch, channels, positions]

    inputs = [
        floats(rng, layout(length)),
        floats(rng, [channels, 1, taps]),
        maybe(rng, floats(rng, [channels])),
        maybe(rng, floats(rng, ([window] if window else []) + layout((taps - 1) * dilation))),
    ]
    return extension(
        converted(inputs, pick(rng, np.float32, np.float16)),
        outputs=2,
        activation=pick(rng, *ACTIVATIONS),
        ndim=pick(rng, None, 1),
        dilation=dilation,
        channels_last=int(channels_last),
        state_window=window,
    )


@generator("com.microsoft.VarlenCausalConvWithState")
def varlen_causal_conv(rng: Rng) -> Case:
    dtype, capacity = pick(rng, np.float32, np.float16), pick(rng, 0, 1, 3)
    batch, channels, taps, dilation = shape(rng, 4, high=4, empty=0)
    lengths = cumulative_lengths(rng, batch)
    inputs = [
        floats(rng, [lengths[-1], channels], dtype=dtype),
        floats(rng, [channels, 1, taps], dtype=dtype),
        lengths,
        maybe(rng, floats(rng, [channels], dtype=dtype)),
        floats(rng, [batch, channels, (taps - 1) * dilation], dtype=dtype),
        capture_counts(rng, batch, capacity),
    ]
    return extension(
        inputs,
        outputs=3 if capacity else pick(rng, 2, 3),
        activation=pick(rng, *ACTIVATIONS),
        dilation=dilation,
        state_update_capacity=capacity,
    )
