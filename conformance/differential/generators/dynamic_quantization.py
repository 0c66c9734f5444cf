"""ONNX Runtime's operators with quantised weights and results that are not quantised."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from differential import (
    RUNTIME,
    Array,
    Case,
    Fault,
    Rng,
    chance,
    floats,
    generator,
    integer,
    integers,
    pick,
    shape,
)
from differential.extension import DOMAIN, extension, maybe
from differential.generators.qlinear import BYTES, PRODUCT_TYPES, levels, weight_levels, with_constants
from differential.generators.recurrent import activations


def near_levels(rng: Rng, sizes: Sequence[int], noise: float = 0) -> Array:
    """At least two floats, each within `noise` steps of the level that dynamic quantisation gives it."""
    low = integer(rng, -255, 0)
    steps = integers(rng, sizes, low + 1, low + 254) + rng.uniform(-noise, noise, sizes)
    steps.flat[:2] = low, low + 255
    return np.asarray(steps / 128, np.float32)


def product_shapes(rng: Rng) -> tuple[list[int], list[int], list[int]]:
    """Of the two operands, and of the right one's scale."""
    depth, columns = integer(rng, 2, 20), integer(rng, 1, 20)
    a = [*shape(rng, integer(rng, 0, 3), high=3, empty=0), depth]
    if len(a) > 2 and chance(rng, 0.3):
        return a, [a[-3], depth, columns], pick(rng, [], [a[-3], 1, columns])
    return a, [depth, columns], pick(rng, [], [1], [columns])


def scales(rng: Rng, sizes: Sequence[int]) -> Array:
    return floats(rng, sizes, 0.001, 0.01)


@generator(f"{DOMAIN}.DynamicQuantizeMatMul")
def dynamic_matmul(rng: Rng) -> Case:
    (a, b, parameters), dtype = product_shapes(rng), pick(rng, *BYTES)
    inputs = [
        near_levels(rng, a, noise=0.4),
        weight_levels(rng, b, dtype),
        scales(rng, parameters),
        maybe(rng, levels(rng, parameters, dtype)),
        maybe(rng, floats(rng, b[-1:])),
    ]
    return with_constants(rng, extension(inputs))


@generator(
    f"{DOMAIN}.MatMulIntegerToFloat",
    Fault(
        RUNTIME,
        "The bias is added after both scales, as in the nodes that this one replaces.",
        lambda case: case.has_input(6) and case.input(2).ndim > 1,
    ),
)
def matmul_to_float(rng: Rng) -> Case:
    (a, b, parameters), (a_type, b_type) = product_shapes(rng), pick(rng, *PRODUCT_TYPES)
    dtype = np.float16 if chance(rng, 0.15) else np.float32
    inputs = [
        levels(rng, a, a_type),
        weight_levels(rng, b, b_type),
        scales(rng, pick(rng, [], [1], [*a[:-1], 1])).astype(dtype),
        scales(rng, parameters).astype(dtype),
        maybe(rng, levels(rng, pick(rng, [], [1]), a_type)),
        maybe(rng, levels(rng, parameters, b_type)),
        maybe(rng, floats(rng, b[-1:], dtype=dtype)),
    ]
    return with_constants(rng, extension(inputs))


@generator(f"{DOMAIN}.MatMulInteger16")
def matmul_int16(rng: Rng) -> Case:
    a, b, _ = product_shapes(rng)
    return extension([levels(rng, a, np.int16), levels(rng, b, np.int16)])


def recurs(case: Case) -> bool:
    """Whether a state that the layer has computed is multiplied by weights other than 0."""
    zero_points = case.input(11).reshape(len(case.input(11)), 1, -1)
    return len(case.input(0)) > 1 and bool(np.any(case.input(2) != zero_points))


@generator(
    f"{DOMAIN}.DynamicQuantizeLSTM",
    Fault(RUNTIME, "The schema quantises the weights only, and not the state between steps.", recurs),
    Fault(
        RUNTIME, "clip bounds the input of each activation, h included.", lambda case: case.attribute("clip")
    ),
)
def lstm(rng: Rng) -> Case:
    """ONNX Runtime quantises the input and the state too. In most cases that loses nothing."""
    steps, batch, width, hidden = (
        pick(rng, 1, 1, 2, 4),
        integer(rng, 1, 3),
        integer(rng, 2, 5),
        integer(rng, 2, 5),
    )
    direction = pick(rng, None, "reverse", "bidirectional")
    directions, dtype = 2 if direction == "bidirectional" else 1, pick(rng, *BYTES)
    parameters = pick(rng, [directions], [directions, 4 * hidden])
    # ONNX Runtime takes only equal zero points for the gates, and 0 if they are signed.
    zero_point = np.full(parameters, 0 if dtype == np.int8 else integer(rng, 100, 150), dtype)
    r = weight_levels(rng, [directions, hidden, 4 * hidden], dtype)
    if steps > 1 and chance(rng, 0.7):
        r[...] = zero_point.flat[0]
    inputs = [
        near_levels(rng, [steps, batch, width]),
        weight_levels(rng, [directions, width, 4 * hidden], dtype),
        r,
        maybe(rng, floats(rng, [directions, 8 * hidden])),
        maybe(rng, np.asarray([steps, *integers(rng, [batch - 1], 1, steps)], np.int32)),
        maybe(rng, np.stack([near_levels(rng, [batch, hidden]) for _ in range(directions)])),
        maybe(rng, floats(rng, [directions, batch, hidden])),
        maybe(rng, floats(rng, [directions, 3 * hidden])),
        *[scales(rng, parameters), zero_point, scales(rng, parameters), zero_point],
    ]
    attributes: dict[str, Any] = activations(rng, 3 * directions) if chance(rng, 0.2) else {}
    attributes |= {"clip": 0.7 if chance(rng, 0.1) else None, "input_forget": int(chance(rng, 0.3))}
    case = extension(inputs, integer(rng, 1, 3), hidden_size=hidden, direction=direction, **attributes)
    return replace(case, constants=pick(rng, [], [1, 2, 3, 8, 9, 10, 11]))


@generator(f"{DOMAIN}.QEmbedLayerNormalization")
def embed_norm(rng: Rng) -> Case:
    batch, length, hidden, dtype = (
        integer(rng, 1, 3),
        integer(rng, 1, 6),
        integer(rng, 4, 12),
        pick(rng, *BYTES),
    )
    tables = [[9, hidden], [length + 2, hidden], [2, hidden] if chance(rng) else None, [hidden], [hidden]]
    inputs = [
        integers(rng, [batch, length], 0, 8, np.int32),
        integers(rng, [batch, length], 0, 1, np.int32) if tables[2] else None,
        *(levels(rng, sizes, dtype) if sizes else None for sizes in tables),
        maybe(rng, (np.arange(length) < integers(rng, [batch, 1], 0, length)).astype(np.int32)),
        *(scales(rng, []) if sizes else None for sizes in tables),
        *(levels(rng, [], dtype) if sizes else None for sizes in tables),
    ]
    return with_constants(rng, extension(inputs, 2, epsilon=pick(rng, None, 1e-2)), first=2)
