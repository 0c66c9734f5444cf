"""What ONNX Runtime's optimisers fuse into one node."""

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

CONV_ACTIVATIONS: dict[str | None, list[float] | None] = {
    None: None,
    "Clip": [-0.25, 0.5],
    "HardSigmoid": [0.3, 0.4],
    "HardSwish": None,
    "LeakyRelu": [0.2],
    "Relu": None,
    "Sigmoid": None,
    "Tanh": None,
}
GEMM_ACTIVATIONS = {
    "Celu": ["alpha"],
    "Elu": ["alpha"],
    "HardSigmoid": ["alpha", "beta"],
    "LeakyRelu": ["alpha"],
    "ParametricSoftplus": ["alpha", "beta"],
    "Relu": [],
    "ScaledTanh": ["alpha", "beta"],
    "Selu": ["alpha", "gamma"],
    "Sigmoid": [],
    "Softplus": [],
    "Softsign": [],
    "Tanh": [],
    "ThresholdedRelu": ["alpha"],
}


def in_any_float(rng: Rng, case: Case, *, double: bool = False) -> Case:
    dtype: Any = pick(rng, np.float32, np.float32, np.float16, np.float64 if double else np.float32)
    inputs = [x.astype(dtype) if x is not None and x.dtype.kind == "f" else x for x in case.inputs]
    return replace(case, inputs=inputs)


def sliding_window(rng: Rng, rank: int) -> tuple[dict[str, Any], list[int], list[int]]:
    """The attributes, and the spatial sizes of an input and of its output."""
    kernel, strides, sizes = (np.array(shape(rng, rank, *span, empty=0)) for span in ((1, 3), (1, 2), (5, 8)))
    attributes: dict[str, Any] = {"kernel_shape": kernel.tolist(), "strides": strides.tolist()}
    if chance(rng, 0.25):
        attributes["strides"] = np.minimum(strides, kernel).tolist()
        attributes["auto_pad"] = pick(rng, "SAME_UPPER", "SAME_LOWER")
        return attributes, sizes.tolist(), (-(-sizes // attributes["strides"])).tolist()
    dilations, pads = integers(rng, [rank], 1, 2), integers(rng, [2, rank], 0, 1) * (kernel > 1)
    attributes |= {"dilations": dilations.tolist(), "pads": pads.ravel().tolist()}
    output = (sizes + pads.sum(0) - (kernel - 1) * dilations - 1) // strides + 1
    return attributes, sizes.tolist(), output.tolist()


def convolution(rng: Rng, rank: int, group: int, channels: int, filters: int) -> Case:
    """`channels` and `filters` are those of one group."""
    attributes, sizes, output = sliding_window(rng, rank)
    batch, activation = integer(rng, 1, 2), pick(rng, *CONV_ACTIVATIONS)
    inputs = [
        floats(rng, [batch, group * channels, *sizes]),
        floats(rng, [group * filters, channels, *attributes["kernel_shape"]], -0.5, 0.5),
        maybe(rng, floats(rng, [group * filters])),
        maybe(rng, floats(rng, [batch, group * filters, *output])),
    ]
    attributes |= {
        "group": group,
        "activation": activation,
        "activation_params": CONV_ACTIVATIONS[activation],
    }
    return Case(inputs, attributes, opset=1, domain=DOMAIN, constants=pick(rng, (), (1, 2)))


@generator(f"{DOMAIN}.FusedConv")
def fused_conv(rng: Rng) -> Case:
    return in_any_float(rng, convolution(rng, *shape(rng, 4, 1, 3, empty=0)))


@generator(f"{DOMAIN}.FusedGemm")
def fused_gemm(rng: Rng) -> Case:
    rows, depth, columns = shape(rng, 3, empty=0)
    activation, flip_a, flip_b = pick(rng, *GEMM_ACTIVATIONS), integer(rng, 0, 1), integer(rng, 0, 1)
    inputs = [
        floats(rng, [depth, rows] if flip_a else [rows, depth]),
        floats(rng, [columns, depth] if flip_b else [depth, columns]),
        maybe(rng, floats(rng, pick(rng, [], [columns], [rows, 1], [rows, columns]))),
    ]
    attributes: dict[str, Any] = {"activation": activation, "transA": flip_a, "transB": flip_b}
    attributes |= {"alpha": pick(rng, None, 0.5), "beta": pick(rng, None, -2.0)}
    attributes |= {f"activation_{name}": pick(rng, 0.25, 0.75, 1.5) for name in GEMM_ACTIVATIONS[activation]}
    return in_any_float(
        rng, Case(inputs, attributes, opset=1, domain=DOMAIN, constants=pick(rng, (), (1, 2)))
    )


def transposed_product(rng: Rng, *, moves_batches: bool) -> Case:
    rows, depth, columns = shape(rng, 3)
    batch = shape(rng, integer(rng, int(moves_batches), 2), 1, 3, empty=0)
    inputs: list[Array | None] = []
    attributes: dict[str, Any] = {"alpha": pick(rng, None, 0.125, -3.0)}
    for side, matrix in ("A", [rows, depth]), ("B", [depth, columns]):
        flips = attributes[f"trans{side}"] = integer(rng, 0, 1)
        first, last = matrix[::-1] if flips else matrix
        own = [pick(rng, 1, size, size) for size in batch]
        if moves_batches:
            moves = attributes[f"transBatch{side}"] = integer(rng, 0, 1)
            sizes = [first, *own, last] if moves else [*own, first, last]
        else:
            sizes = [depth] if chance(rng, 0.2) else [*own[integer(rng, 0, 1) :], first, last]
        inputs.append(floats(rng, sizes))
    return Case(inputs, attributes, opset=1, domain=DOMAIN, constants=pick(rng, (), (1,)))


TRANSPOSED_BY_VECTOR = Fault(
    RUNTIME,
    "transA swaps the last two axes of A, also when B is a vector.",
    lambda case: case.attribute("transA") and case.input(0).ndim > 1 and case.input(1).ndim == 1,
)


@generator(f"{DOMAIN}.FusedMatMul", TRANSPOSED_BY_VECTOR)
def fused_matmul(rng: Rng) -> Case:
    return in_any_float(rng, transposed_product(rng, moves_batches=chance(rng)), double=True)


@generator(f"{DOMAIN}.TransposeMatMul", TRANSPOSED_BY_VECTOR)
def transpose_matmul(rng: Rng) -> Case:
    return in_any_float(rng, transposed_product(rng, moves_batches=False))


def tokens(rng: Rng, least_rank: int = 1) -> Array:
    return floats(rng, shape(rng, integer(rng, least_rank, 3), 2, 9, empty=0), -3, 3)


@generator(f"{DOMAIN}.Gelu")
def gelu(rng: Rng) -> Case:
    return in_any_float(rng, extension([tokens(rng)]))


@generator(f"{DOMAIN}.QuickGelu")
def quick_gelu(rng: Rng) -> Case:
    return in_any_float(rng, extension([tokens(rng)], alpha=pick(rng, None, 1.0, -0.5)))


@generator(f"{DOMAIN}.BiasGelu")
def bias_gelu(rng: Rng) -> Case:
    x = tokens(rng)
    return in_any_float(rng, extension([x, floats(rng, x.shape[-1:])]))


@generator(f"{DOMAIN}.FastGelu")
def fast_gelu(rng: Rng) -> Case:
    x = tokens(rng)
    return in_any_float(rng, extension([x, maybe(rng, floats(rng, x.shape[-1:]))]))


@generator("SimplifiedLayerNormalization")
def simplified_norm(rng: Rng) -> Case:
    x = tokens(rng)
    axis = integer(rng, -x.ndim, x.ndim - 1)
    scale = floats(rng, pick(rng, x.shape[axis:], x.shape[-1:]))
    attributes = {"axis": axis, "epsilon": pick(rng, None, 0.5), "stash_type": pick(rng, None, 1)}
    case = Case([x, scale], attributes, opset=pick(rng, 11, 17, 21), outputs=integer(rng, 1, 2))
    if chance(rng, 0.2):
        return replace(case, inputs=pick(rng, [x.astype(np.float16), scale], [x, scale.astype(np.float16)]))
    return in_any_float(rng, case, double=case.outputs == 1)


def skip_norm(rng: Rng, optional_vectors: int) -> Case:
    x = tokens(rng, 2)
    skip = floats(rng, pick(rng, x.shape, (1, *x.shape[1:]), x.shape[1:]) if x.ndim == 3 else x.shape)
    vectors = [maybe(rng, floats(rng, x.shape[-1:])) for _ in range(optional_vectors)]
    inputs = [x, skip, floats(rng, x.shape[-1:]), *vectors]
    outputs, absent = pick(rng, (1, ()), (3, ()), (4, ()), (4, (1, 2)))
    return in_any_float(rng, Case(inputs, {"epsilon": 0.1}, 1, outputs, DOMAIN, absent_outputs=absent))


@generator(f"{DOMAIN}.SkipLayerNormalization")
def skip_layer_norm(rng: Rng) -> Case:
    return skip_norm(rng, 2)


@generator(f"{DOMAIN}.SkipSimplifiedLayerNormalization")
def skip_simplified_norm(rng: Rng) -> Case:
    return skip_norm(rng, 1)


@generator(f"{DOMAIN}.EmbedLayerNormalization")
def embed_norm(rng: Rng) -> Case:
    batch, length, width = shape(rng, 3, 2, 6, empty=0)
    words, segments, mask = (integers(rng, [batch, length], 0, n, np.int32) for n in (6, 1, 1))
    positions = integers(rng, [pick(rng, 1, batch), length], 0, 6, np.int32)
    tables = [floats(rng, [rows, width]) for rows in (7, 7, 2)]
    has_segments = chance(rng)
    inputs = [words, segments if has_segments else None, *tables[:2], tables[2] if has_segments else None]
    inputs += [floats(rng, [width]), floats(rng, [width]), maybe(rng, mask), maybe(rng, positions)]
    case = extension(inputs, integer(rng, 2, 3), epsilon=0.1, mask_index_type=pick(rng, None, 0, 1))
    return in_any_float(rng, case)
