"""Mixtures of experts, and their routers."""

import math
from typing import Any

import ml_dtypes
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

ROUTER_WEIGHTS, GLOBAL_SCALE = 14, 15

NO_SPARSE_MIXER = Fault(
    RUNTIME,
    "use_sparse_mixer selects SparseMixer's weights. The CPU kernels read it and use a plain softmax.",
    lambda case: case.attribute("use_sparse_mixer"),
)


def mixture(
    rng: Rng, experts: int, hidden: int, inner: int
) -> tuple[list[Array], list[list[int]], dict[str, Any]]:
    """The input and the router's logits, the shapes of two or three layers' weights, and the attributes."""
    dtype, tokens = pick(rng, np.float32, np.float16), shape(rng, pick(rng, 1, 2), high=3)
    activation, fusion, has_third = (
        pick(rng, None, "relu", "gelu", "silu", "identity", *["swiglu"] * 4),
        1,
        False,
    )
    # ONNX Runtime runs few of these on a CPU.
    is_exotic = chance(rng, 0.25)
    if is_exotic:
        activation, fusion = pick(rng, "swiglu", "geglu", "silu", "relu2"), integer(rng, 0, 2)
        has_third = fusion == 0
    is_fused = activation in ("swiglu", "geglu") and fusion > 0
    layers = [[experts, inner * (1 + is_fused), hidden], [experts, hidden, inner], [experts, inner, hidden]]
    is_sparse = experts > 1 and chance(rng, 0.08)
    attributes = {
        "k": 2 if is_sparse else integer(rng, 1, experts),
        "use_sparse_mixer": int(is_sparse),
        "normalize_routing_weights": int(chance(rng, 0.8)),
        "activation_type": activation,
        "activation_alpha": pick(rng, None, 1.702),
        "activation_beta": pick(rng, None, 1.0),
        "swiglu_fusion": fusion if is_fused else pick(rng, None, 0),
        "swiglu_limit": pick(rng, None, 0.5),
        "swiglu_limit_after_activation": int(is_exotic and activation == "swiglu" and chance(rng)),
    }
    # Close logits are rivals for SparseMixer, and equal ones are common in float16.
    logits = floats(rng, [math.prod(tokens), experts], 1.9 if is_sparse else -2, 2)
    logits = logits.round() if chance(rng, 0.2) else logits
    return (
        [floats(rng, [*tokens, hidden], dtype=dtype), logits.astype(dtype)],
        layers[: 2 + has_third],
        attributes,
    )


@generator("com.microsoft.MoE", NO_SPARSE_MIXER)
def moe(rng: Rng) -> Case:
    (x, logits), layers, attributes = mixture(rng, *shape(rng, 3, empty=0))
    inputs: list[Array | None] = [x, logits]
    has_old_shapes = chance(rng, 0.2)
    for experts, rows, columns in layers:
        declared = [experts, columns, rows] if has_old_shapes else [experts, rows, columns]
        inputs += [
            floats(rng, declared, dtype=x.dtype),
            maybe(rng, floats(rng, [experts, rows], dtype=x.dtype)),
        ]
    return extension(inputs, **attributes)


def narrow_format_moe(rng: Rng) -> Case:
    """FP4 and 3 bits, which ONNX Runtime takes only as constants, and with interleaved SwiGLU."""
    quant_type, block_size, bits, scale_type = pick(
        rng,
        ("fp4", 32, 4, ml_dtypes.float8_e8m0fnu),
        ("nvfp4", 16, 4, ml_dtypes.float8_e4m3fn),
        ("int", 32, 3, np.float16),
    )
    is_fp4, (tokens, experts), (hidden, inner) = (
        quant_type != "int",
        shape(rng, 2, empty=0),
        (pick(rng, 32, 64) for _ in range(2)),
    )
    dtype = pick(rng, np.float32, np.float16) if is_fp4 else np.float16
    inputs: list[Array | None] = [floats(rng, [tokens, size], dtype=dtype) for size in (hidden, experts)]
    for rows, columns in ((2 * inner, hidden), (hidden, inner)):
        declared = [experts, columns, rows // 2] if is_fp4 else [experts, rows, columns * bits // 8]
        inputs += [
            integers(rng, declared, 0, 255, np.uint8),
            floats(rng, [experts, rows, columns // block_size], 0.02, 0.06, scale_type),
            maybe(rng, floats(rng, [experts, rows], dtype=dtype)),
        ]
    if is_fp4:
        exponents = floats(rng, [2, experts], -1, 0)
        inputs += [*[None] * 7, *2 ** (exponents.round() if chance(rng) else exponents)]
    attributes = {
        "k": integer(rng, 1, experts),
        "normalize_routing_weights": 1,
        "activation_type": "swiglu",
        "swiglu_fusion": 1,
        "quant_type": quant_type,
        "expert_weight_bits": bits,
        "block_size": block_size,
        "weights_prepacked": int(is_fp4),
    }
    return Case(inputs, attributes, opset=1, domain=DOMAIN, constants=range(2, len(inputs)))


@generator(
    "com.microsoft.QMoE",
    NO_SPARSE_MIXER,
    Fault(
        RUNTIME,
        "A global scale counts in full. With a float32 input the scales are rounded to bfloat16.",
        lambda case: (
            case.has_input(GLOBAL_SCALE)
            and case.input(0).dtype == np.float32
            and bool((np.log2(case.input(GLOBAL_SCALE)) % 1).any())
        ),
    ),
    Fault(
        RUNTIME,
        "The chosen experts' weights sum to 1 only with normalize_routing_weights, as in MoE.",
        lambda case: (
            not case.attribute("normalize_routing_weights")
            and not case.has_input(ROUTER_WEIGHTS)
            and case.attribute("k") < case.input(1).shape[1]
        ),
    ),
)
def quantized_moe(rng: Rng) -> Case:
    if chance(rng, 0.2):
        return narrow_format_moe(rng)
    block_size, bits = pick(rng, None, 16, 32), pick(rng, 2, 4, 4, 8)
    hidden, inner = ((block_size or 8) * integer(rng, 1, 3) for _ in range(2))
    (x, logits), layers, attributes = mixture(rng, integer(rng, 1, 5), hidden, inner)
    second_bits = pick(rng, 2, 3, 8) if chance(rng, 0.1) else None
    inputs: list[Array | None] = [x, logits, *[None] * 13]
    has_zero_points = chance(rng)
    for i, (experts, rows, columns) in enumerate(layers):
        width = second_bits if i == 1 and second_bits else bits
        scales = [experts, rows, columns // block_size] if block_size else [experts, rows]
        step = 2 ** (1 - width) / math.sqrt(columns)
        inputs[2 + 3 * i : 5 + 3 * i] = [
            integers(rng, [experts, rows, columns * width // 8], 0, 255, np.uint8),
            floats(rng, scales, -step, step, x.dtype),
            maybe(rng, floats(rng, [experts, rows], dtype=x.dtype)),
        ]
        if has_zero_points:
            inputs[11 + i] = integers(
                rng, [*scales[:-1], math.ceil(scales[-1] * width / 8)], 0, 255, np.uint8
            )
    if not attributes["use_sparse_mixer"] and chance(rng, 0.3):
        inputs[ROUTER_WEIGHTS] = floats(rng, logits.shape, 0.1, 1, x.dtype)
    return extension(
        inputs,
        **attributes,
        block_size=block_size,
        expert_weight_bits=bits,
        fc2_expert_weight_bits=second_bits,
        weights_prepacked=pick(rng, None, 0),
        accuracy_level=pick(rng, None, 1),
    )


@generator("com.microsoft.MoEGroupRouter")
def group_router(rng: Rng) -> Case:
    dtype, selects = pick(rng, np.float32, np.float16), chance(rng, 0.7)
    groups, size = integer(rng, 1, 4) if selects else 1, integer(rng, 1, 4)
    chosen_groups, experts = integer(rng, 1, groups), groups * size
    inputs = [
        floats(rng, [*shape(rng, pick(rng, 1, 2), high=3), experts], -4, 4, dtype),
        floats(rng, [experts], -0.5, 0.5),
    ]
    if not selects and chance(rng):
        inputs = [
            floats(rng, [3, 256], dtype=dtype),
            inputs[1],
            floats(rng, [experts, 256], -0.2, 0.2, dtype),
        ]
    attributes = {
        "n_group": groups,
        "topk_group": chosen_groups,
        "group_topk": pick(rng, None, 1, 3),
        "top_k": integer(rng, 1, chosen_groups * size),
        "router_sentinel": pick(rng, None, -50.0),
    }
    return Case(
        inputs,
        attributes,
        opset=1,
        outputs=1 if selects else 3,
        domain=DOMAIN,
        absent_outputs=() if selects else (0,),
    )
