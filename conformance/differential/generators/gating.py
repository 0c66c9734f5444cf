"""The gates and norms around linear attention, and hyper-connections."""

import numpy as np

from differential import Array, Case, Rng, chance, floats, generator, integer, pick, shape
from differential.extension import extension, maybe

TYPES = (np.float32, np.float16)


def token_axes(rng: Rng) -> list[int]:
    return shape(rng, integer(rng, 0, 2), high=3)


@generator("com.microsoft.LinearAttentionGate")
def linear_attention_gate(rng: Rng) -> Case:
    dtype, heads = pick(rng, *TYPES), integer(rng, 1, 4)
    sizes = [*token_axes(rng), heads]
    b = maybe(rng, floats(rng, sizes, -5, 5, dtype))
    inputs = [floats(rng, sizes, -30, 30, dtype), floats(rng, [heads]), floats(rng, [heads], -2, 0), b]
    return extension(inputs, outputs=1 if b is None else pick(rng, 1, 2, 2))


@generator("com.microsoft.GatedRMSNorm")
def gated_norm(rng: Rng) -> Case:
    dtype, size = pick(rng, *TYPES), integer(rng, 1, 5)
    sizes = [*token_axes(rng), size * integer(rng, 1, 3)]
    return extension(
        [
            floats(rng, sizes, dtype=dtype) * pick(rng, 1, 1000),
            floats(rng, [size], dtype=dtype),
            floats(rng, sizes, -4, 4, dtype),
        ],
        epsilon=pick(rng, None, 0.1),
        activation=pick(rng, None, "silu", "swish", "sigmoid"),
    )


@generator("com.microsoft.GatedAdd")
def gated_add(rng: Rng) -> Case:
    dtype, tokens, size = pick(rng, *TYPES), token_axes(rng), integer(rng, 1, 5)
    return extension([floats(rng, [*tokens, last], dtype=dtype) for last in (size, size, 1)])


@generator("com.microsoft.ScaledSiLU")
def scaled_silu(rng: Rng) -> Case:
    x = floats(rng, token_axes(rng), -5, 5, pick(rng, *TYPES))
    return extension([x, maybe(rng, floats(rng, [], -2, 2, pick(rng, *TYPES)))], alpha=pick(rng, None, 0.3))


@generator("com.microsoft.EngramGate")
def engram_gate(rng: Rng) -> Case:
    dtype, sizes, outputs = pick(rng, *TYPES), shape(rng, 4, high=4), pick(rng, 1, 2)
    shapes = [sizes, sizes, [*sizes[:2], sizes[3]], *[sizes[2:]] * (3 if outputs == 2 or chance(rng) else 2)]
    return extension(
        [floats(rng, each, dtype=dtype) for each in shapes], outputs, epsilon=pick(rng, None, 0.1)
    )


def streams(rng: Rng, tokens: list[int], branches: int, size: int) -> tuple[Array, int | None]:
    """With `num_branches`."""
    if chance(rng):
        return floats(rng, [*tokens, branches * size], dtype=pick(rng, *TYPES)), branches
    return floats(rng, [*tokens, branches, size], dtype=pick(rng, *TYPES)), pick(rng, None, 0)


@generator("com.microsoft.BranchwiseRMSNorm")
def branchwise_norm(rng: Rng) -> Case:
    branches, size = shape(rng, 2, high=4, empty=0)
    x, count = streams(rng, token_axes(rng), branches, size)
    scale = floats(rng, pick(rng, [size], [branches, size], [branches * size]), dtype=pick(rng, *TYPES))
    return extension([x, maybe(rng, scale)], num_branches=count, epsilon=pick(rng, None, 0.1))


@generator("com.microsoft.HyperConnectionPreMix")
def pre_mix(rng: Rng) -> Case:
    tokens, (branches, size) = token_axes(rng), shape(rng, 2, high=4, empty=0)
    x, count = streams(rng, tokens, branches, size)
    gates = pick(rng, [branches], [branches, 1], [branches, size], list(x.shape[len(tokens) :]))
    return extension(
        [x, floats(rng, tokens + gates, dtype=pick(rng, *TYPES))],
        num_branches=count,
        reduction_scale=pick(rng, None, 0.25),
    )


@generator("com.microsoft.HyperConnectionPostMix")
def post_mix(rng: Rng) -> Case:
    tokens, (branches, size), gate_type = token_axes(rng), shape(rng, 2, high=4, empty=0), pick(rng, *TYPES)
    x, count = streams(rng, tokens, branches, size)
    inputs = [
        x,
        floats(rng, [*tokens, size], dtype=x.dtype),
        floats(rng, tokens + pick(rng, [branches], [branches, 1], [branches, size]), dtype=gate_type),
        maybe(rng, floats(rng, [*tokens, branches, branches], dtype=gate_type)),
    ]
    return extension(inputs, num_branches=count)
