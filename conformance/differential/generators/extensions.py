"""ONNX Runtime's own operators, which only it can run."""

import numpy as np
from onnx import TensorProto, helper

from differential.case import RUNTIME, Array, Case, Fault, Rng, generator
from differential.draw import chance, floats, integer, integers, pick, shape

DOMAIN = "com.microsoft"


def extension(inputs: list[Array | None], outputs: int = 1, **attributes: object) -> Case:
    return Case(inputs, attributes, opset=1, outputs=outputs, domain=DOMAIN)


def maybe(rng: Rng, array: Array) -> Array | None:
    return array if chance(rng) else None


def tokens(rng: Rng) -> Array:
    return floats(rng, shape(rng, 3, 2, 9, empty=0), -3, 3)


@generator(f"{DOMAIN}.Gelu")
def gelu(rng: Rng) -> Case:
    return extension([tokens(rng)])


@generator(f"{DOMAIN}.QuickGelu")
def quick_gelu(rng: Rng) -> Case:
    return extension([tokens(rng)], alpha=pick(rng, None, 1.0))


@generator(f"{DOMAIN}.BiasGelu")
def bias_gelu(rng: Rng) -> Case:
    x = tokens(rng)
    return extension([x, floats(rng, x.shape[-1:])])


@generator(f"{DOMAIN}.FastGelu")
def fast_gelu(rng: Rng) -> Case:
    x = tokens(rng)
    return extension([x, maybe(rng, floats(rng, x.shape[-1:]))])


@generator("SimplifiedLayerNormalization")
def simplified_norm(rng: Rng) -> Case:
    x, axis = tokens(rng), pick(rng, -1, 1, 2)
    attributes = {"axis": axis, "epsilon": pick(rng, None, 0.5)}
    return Case([x, floats(rng, x.shape[axis:])], attributes, opset=17, outputs=integer(rng, 1, 2))


def skip_norm(rng: Rng, optional_vectors: int) -> Case:
    x = tokens(rng)
    skip = floats(rng, pick(rng, x.shape, (1, *x.shape[1:]), x.shape[1:]))
    vectors = [maybe(rng, floats(rng, x.shape[-1:])) for _ in range(optional_vectors)]
    inputs = [x, skip, floats(rng, x.shape[-1:]), *vectors]
    return Case(inputs, {"epsilon": 0.1}, 1, pick(rng, 1, 4), DOMAIN, absent_outputs=(1, 2))


@generator(f"{DOMAIN}.SkipLayerNormalization")
def skip_layer_norm(rng: Rng) -> Case:
    return skip_norm(rng, 2)


@generator(f"{DOMAIN}.SkipSimplifiedLayerNormalization")
def skip_simplified_norm(rng: Rng) -> Case:
    return skip_norm(rng, 1)


@generator(f"{DOMAIN}.EmbedLayerNormalization")
def embed_norm(rng: Rng) -> Case:
    batch, length, width = shape(rng, 3, 2, 6, empty=0)
    words, segments, positions, mask = (integers(rng, [batch, length], 0, n, np.int32) for n in (6, 1, 6, 1))
    tables = [floats(rng, [rows, width]) for rows in (7, 7, 2)]
    has_segments = chance(rng)
    inputs = [words, segments if has_segments else None, *tables[:2], tables[2] if has_segments else None]
    inputs += [floats(rng, [width]), floats(rng, [width]), maybe(rng, mask), maybe(rng, positions)]
    return extension(inputs, integer(rng, 2, 3), epsilon=0.1)


def key_mask(rng: Rng, batch: int, length: int, keys: int) -> Array:
    """The first key is never masked, or rounding beside the mask's -10000 would decide the result."""
    if chance(rng):
        return integers(rng, [batch], 1, keys, np.int32)
    flags = integers(rng, pick(rng, [batch, keys], [batch, length, keys]), 0, 1, np.int32)
    flags[..., 0] = 1
    return flags


def score_bias(rng: Rng, batch: int, heads: int, length: int, keys: int) -> Array | None:
    return maybe(rng, floats(rng, [pick(rng, 1, batch), pick(rng, 1, heads), length, keys]))


@generator(f"{DOMAIN}.Attention")
def projecting_attention(rng: Rng) -> Case:
    batch, length, heads, size, width = shape(rng, 5, 1, 5, empty=0)
    past = pick(rng, 0, 3)
    sizes = [heads * size] * 2 + [heads * (size if past else integer(rng, 1, 5))]
    keys = past + length
    cache = floats(rng, [2, batch, heads, past, size]) if past else None
    inputs: list[Array | None] = [
        floats(rng, [batch, length, width]),
        floats(rng, [width, sum(sizes)]),
        floats(rng, [sum(sizes)]),
    ]
    inputs += [maybe(rng, key_mask(rng, batch, length, keys)), cache]
    inputs.append(None if past else score_bias(rng, batch, heads, length, keys))
    return extension(
        inputs,
        2 if past else 1,
        num_heads=heads,
        qkv_hidden_sizes=sizes if sizes[1] != sizes[2] else None,
        unidirectional=integer(rng, 0, 1),
        scale=pick(rng, None, 0.7),
    )


@generator(f"{DOMAIN}.MultiHeadAttention")
def multi_head_attention(rng: Rng) -> Case:
    batch, length, heads, size, fresh = shape(rng, 5, 1, 5, empty=0)
    form, causal = pick(rng, "plain", "past", "heads"), integer(rng, 0, 1)
    fresh = length if causal or form == "past" else fresh
    past = integer(rng, 1, 4) if form == "past" else 0
    value_size = integer(rng, 1, 5) if form == "plain" else size
    inputs: list[Array | None] = [floats(rng, [batch, length, heads * size])]
    for n in (size, value_size):
        inputs.append(floats(rng, [batch, heads, fresh, n] if form == "heads" else [batch, fresh, heads * n]))
    inputs.append(maybe(rng, floats(rng, [heads * (2 * size + value_size)])))
    inputs.append(maybe(rng, key_mask(rng, batch, length, past + fresh)))
    inputs.append(score_bias(rng, batch, heads, length, past + fresh))
    inputs += [floats(rng, [batch, heads, past, size]) for _ in range(2 if past else 0)]
    return extension(
        inputs, 3 if past else 1, num_heads=heads, unidirectional=causal, scale=pick(rng, None, 0.7)
    )


@generator(f"{DOMAIN}.GroupQueryAttention")
def group_query_attention(rng: Rng) -> Case:
    key_heads, group, size = integer(rng, 1, 3), integer(rng, 1, 3), pick(rng, 16, 32)
    heads = key_heads * group
    batch, length, past = pick(rng, (2, integer(rng, 2, 60), 0), (3, 1, 7), (1, 4, 5))
    total = past + length
    last = integers(rng, [batch], 2, past, np.int32) if length == 1 else np.full(batch, total - 1, np.int32)
    inputs: list[Array | None] = [
        floats(rng, [batch, length, n * size]) for n in (heads, key_heads, key_heads)
    ]
    if chance(rng):
        inputs = [floats(rng, [batch, length, (heads + 2 * key_heads) * size]), None, None]
    inputs += [floats(rng, [batch, key_heads, past, size]) if past else None for _ in range(2)]
    inputs += [last, np.array(total, np.int32)]
    rotates, angles = chance(rng), floats(rng, [70, pick(rng, 8, size // 2)], -3, 3)
    inputs += [np.cos(angles), np.sin(angles)] if rotates else [None, None]
    inputs.append(maybe(rng, integers(rng, [batch, length], 0, 9)) if rotates else None)
    inputs += [score_bias(rng, batch, heads, length, total), maybe(rng, floats(rng, [heads]))]
    return extension(
        inputs,
        3,
        num_heads=heads,
        kv_num_heads=key_heads,
        do_rotary=int(rotates),
        rotary_interleaved=integer(rng, 0, 1),
        local_window_size=pick(rng, None, 3),
        smooth_softmax=pick(rng, None, 1),
        softcap=pick(rng, None, 0.8),
        scale=pick(rng, None, 0.3),
    )


@generator(f"{DOMAIN}.RotaryEmbedding")
def rotary_embedding(rng: Rng) -> Case:
    batch, length, heads, pairs = shape(rng, 4, 1, 5, empty=0)
    size = 2 * pairs + pick(rng, 0, 4)
    x = floats(rng, pick(rng, [batch, length, heads * size], [batch, heads, length, size]))
    angles = floats(rng, [12, pairs], -3, 3)
    positions = integers(rng, pick(rng, [1], [batch, length]), 0, 6)
    is_partial = size != 2 * pairs
    return extension(
        [x, positions, np.cos(angles), np.sin(angles)],
        interleaved=integer(rng, 0, 1),
        rotary_embedding_dim=2 * pairs if is_partial else None,
        num_heads=heads if is_partial else None,
    )


def random_bytes(rng: Rng, sizes: list[int]) -> Array:
    return integers(rng, sizes, 0, 255, np.uint8)


@generator(f"{DOMAIN}.MatMulNBits")
def matmul_n_bits(rng: Rng) -> Case:
    depth, columns, bits, block_size = (
        integer(rng, 1, 100),
        integer(rng, 1, 40),
        pick(rng, 2, 4, 4, 8),
        pick(rng, 16, 32),
    )
    blocks = -(-depth // block_size)
    zero_points = pick(
        rng, None, random_bytes(rng, [columns, -(-blocks * bits // 8)]), floats(rng, [columns, blocks], 0, 3)
    )
    inputs = [
        floats(rng, [*shape(rng, integer(rng, 1, 2), 1, 3, empty=0), depth]),
        random_bytes(rng, [columns, blocks, block_size * bits // 8]),
        floats(rng, [columns, blocks]) / 2**bits,
        zero_points,
        None,
        maybe(rng, floats(rng, [columns])),
    ]
    return extension(inputs, K=depth, N=columns, bits=bits, block_size=block_size)


PADDED_ROWS = Fault(
    RUNTIME,
    "Each row of packed zero points starts at a byte, as their shape says.",
    lambda case: case.has_input(3) and case.input(3).dtype == np.uint8 and case.input(2).shape[1] % 2 == 1,
)


@generator(f"{DOMAIN}.GatherBlockQuantized", PADDED_ROWS)
def gather_block_quantized(rng: Rng) -> Case:
    sizes, is_packed = [integer(rng, 1, 20), 16 * integer(rng, 1, 3)], chance(rng)
    gather_axis, quantize_axis = (0, 1) if is_packed else (integer(rng, 0, 1), integer(rng, 0, 1))
    blocks = [-(-size // 16) if axis == quantize_axis else size for axis, size in enumerate(sizes)]
    bits = pick(rng, 4, 8) if is_packed else 4
    if is_packed:
        data, zero_points = (
            random_bytes(rng, [rows, -(-count * bits // 8)]) for rows, count in (sizes, blocks)
        )
    else:
        code, low = pick(rng, (TensorProto.INT4, -8), (TensorProto.UINT4, 0))
        data, zero_points = (
            integers(rng, s, low, low + 15, helper.tensor_dtype_to_np_dtype(code)) for s in (sizes, blocks)
        )
    indices = integers(
        rng, shape(rng, integer(rng, 1, 2), empty=0), -sizes[gather_axis], sizes[gather_axis] - 1
    )
    attributes = {"gather_axis": gather_axis, "quantize_axis": quantize_axis, "bits": bits, "block_size": 16}
    return Case(
        [data, indices, floats(rng, blocks), maybe(rng, zero_points)],
        attributes,
        1,
        1,
        DOMAIN,
        constants=(0, 3),
    )
