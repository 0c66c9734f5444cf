"""ONNX Runtime's attention with one head of keys for each head of queries, and its rotary embeddings."""

from dataclasses import dataclass

import numpy as np
import onnx

from differential.case import RUNTIME, Array, Case, Fault, Rng, generator
from differential.draw import chance, floats, integer, integers, pick, shape
from differential.extension import DOMAIN, extension, maybe


@dataclass(frozen=True)
class ScoredCase(Case):
    """ONNX Runtime does not infer the type of the output `qk`, so the model declares it."""

    def model(self, operator: str) -> onnx.ModelProto:
        model = super().model(operator)
        if self.outputs == 4:
            code = onnx.helper.np_dtype_to_tensor_dtype(self.input(0).dtype)
            model.graph.output[-1].type.tensor_type.elem_type = code
        return model


def in_random_precision(rng: Rng, inputs: list[Array | None]) -> list[Array | None]:
    dtype = pick(rng, np.float32, np.float32, np.float16)
    return [x.astype(dtype) if x is not None and x.dtype == np.float32 else x for x in inputs]


def key_mask(rng: Rng, batch: int, length: int, keys: int) -> Array:
    """The first key is never masked, or rounding beside the mask's -10000 would decide the result."""
    ends = integers(rng, [batch], 1, keys, np.int32)
    with_offsets = np.concatenate([ends, length * np.arange(batch + 1), keys * np.arange(batch + 1)])
    flags = integers(rng, pick(rng, [batch, keys], [batch, length, keys]), 0, 1, np.int32)
    flags[..., 0] = 1
    return pick(rng, ends, with_offsets.astype(np.int32), flags, flags)


def score_bias(rng: Rng, batch: int, heads: int, length: int, keys: int) -> Array | None:
    return maybe(rng, floats(rng, [pick(rng, 1, batch), pick(rng, 1, heads), length, keys]))


def score_attributes(rng: Rng) -> dict[str, object]:
    return {"scale": pick(rng, None, 0.0, 0.7), "mask_filter_value": pick(rng, None, -2.0)}


def projecting_mask(rng: Rng, batch: int, length: int, keys: int, causal: int) -> Array | None:
    if causal or chance(rng, 0.7):
        return maybe(rng, key_mask(rng, batch, length, keys))
    ends = integers(rng, [batch], 1, keys, np.int32)
    return np.concatenate([ends, rng.integers(ends, dtype=np.int32)])


@generator(f"{DOMAIN}.Attention")
def projecting_attention(rng: Rng) -> Case:
    """ONNX Runtime's CPU kernel runs neither do_rotary nor a shared buffer, so few cases have them."""
    batch, length, heads, size, width = shape(rng, 5, 1, 5, empty=0)
    past, causal, rotates = pick(rng, None, None, 0, 3), integer(rng, 0, 1), chance(rng, 0.1)
    size, shares = 2 * size if rotates else size, past is not None and chance(rng, 0.2)
    sizes = [heads * size] * 2 + [heads * (integer(rng, 1, 5) if past is None else size)]
    keys = (past or 0) + length
    inputs = [floats(rng, [batch, length, width]), floats(rng, [width, sum(sizes)])]
    cache = None if past is None else floats(rng, [2, batch, heads, keys + 1 if shares else past, size])
    optional = [
        maybe(rng, floats(rng, [sum(sizes)])),
        projecting_mask(rng, batch, length, keys, causal),
        cache,
    ]
    optional.append(score_bias(rng, batch, heads, length, keys) if past is None else None)
    optional.append(np.array([past], np.int32) if shares else None)
    return extension(
        in_random_precision(rng, [*inputs, *optional]),
        1 if past is None else 2,
        num_heads=heads,
        qkv_hidden_sizes=sizes if sizes[1] != sizes[2] or chance(rng) else None,
        unidirectional=causal,
        do_rotary=int(rotates),
        rotary_embedding_dim=pick(rng, None, 0, 2),
        past_present_share_buffer=int(shares),
        **score_attributes(rng),
    )


UNROTATED = Fault(
    RUNTIME, "do_rotary rotates the queries and keys.", lambda case: case.attribute("do_rotary")
)


@generator(f"{DOMAIN}.QAttention", UNROTATED)
def quantized_attention(rng: Rng) -> Case:
    """The weights have 7 bits, as the quantiser's do, so that ONNX Runtime's sums do not saturate."""
    batch, length, heads, pairs, width = shape(rng, 5, 1, 5, empty=0)
    past, causal, columns = pick(rng, None, 0, 3), integer(rng, 0, 1), 3 * heads * 2 * pairs
    dtype, low = pick(rng, (np.int8, -64), (np.uint8, 0))
    single, per_column = pick(rng, [], [1]), pick(rng, [], [1], [columns])
    inputs = [
        integers(rng, [batch, length, width], 0, 255, np.uint8),
        integers(rng, [width, columns], low, low + 127, dtype),
        floats(rng, [columns]),
        floats(rng, single, 0.002, 0.005),
        floats(rng, per_column, 0.002, 0.008),
        projecting_mask(rng, batch, length, (past or 0) + length, causal),
        maybe(rng, integers(rng, single, 0, 255, np.uint8)),
        maybe(rng, integers(rng, per_column, low + 50, low + 70, dtype)),
        None if past is None else floats(rng, [2, batch, heads, past, 2 * pairs]),
    ]
    attributes = {"num_heads": heads, "unidirectional": causal, "do_rotary": int(chance(rng, 0.1))}
    outputs, constants = 1 if past is None else 2, pick(rng, (), (1, 2, 4, 7))
    return Case(
        in_random_precision(rng, inputs),
        attributes | score_attributes(rng),
        1,
        outputs,
        DOMAIN,
        (),
        constants,
    )


def random_beams(rng: Rng, batch: int, capacity: int) -> Array:
    beams = pick(rng, *(n for n in range(1, batch + 1) if batch % n == 0))
    return integers(rng, [batch // beams, beams, capacity], 0, beams - 1, np.int32)


def bias_in_beams(bias: int) -> Fault:
    return Fault(
        RUNTIME,
        "With cache_indirection too, each beam has its own entry on the first axis of the attention bias.",
        lambda case: case.has_input(9) and case.has_input(bias) and len(case.input(bias)) > 1,
    )


BEAMS_IGNORED = Fault(
    RUNTIME,
    "cache_indirection holds for any number of queries and any form of mask.",
    lambda case: (
        case.has_input(9) and (case.input(0).shape[1] > 1 or (case.has_input(4) and case.input(4).ndim != 2))
    ),
)


@generator(f"{DOMAIN}.MultiHeadAttention", bias_in_beams(5), BEAMS_IGNORED)
def multi_head_attention(rng: Rng) -> Case:
    batch, length, heads, size, fresh = shape(rng, 5, 1, 5, empty=0)
    form = pick(rng, "plain", "past", "heads", "shared", "beams")
    has_past, shares = form not in ("plain", "heads"), form in ("shared", "beams")
    length = 1 if form == "beams" and chance(rng, 0.8) else length
    fresh, past = (length, integer(rng, 0, 4)) if has_past else (fresh, 0)
    value_size, keys = integer(rng, 1, 5) if form == "plain" else size, past + fresh
    capacity = keys + integer(rng, 0, 2) if shares else past
    inputs: list[Array | None] = [floats(rng, [batch, length, heads * size])]
    for n in (size, value_size):
        inputs.append(floats(rng, [batch, heads, fresh, n] if form == "heads" else [batch, fresh, heads * n]))
    inputs.append(maybe(rng, floats(rng, [heads * (2 * size + value_size)])))
    mask = key_mask(rng, batch, length, keys)
    inputs.append(maybe(rng, mask) if form != "beams" or mask.ndim == 2 or chance(rng, 0.3) else None)
    inputs.append(score_bias(rng, batch, heads, length, keys))
    inputs += [floats(rng, [batch, heads, capacity, size]) if has_past else None for _ in range(2)]
    inputs.append(np.array([past], np.int32) if shares else None)
    inputs.append(random_beams(rng, batch, capacity) if form == "beams" else None)
    attributes = {"num_heads": heads, "unidirectional": integer(rng, 0, 1), **score_attributes(rng)}
    outputs = pick(rng, 3, 4) if has_past else pick(rng, 1, 3, 4)
    absent = (1, 2) if outputs == 4 and not has_past else ()
    return ScoredCase(in_random_precision(rng, inputs), attributes, 1, outputs, DOMAIN, absent)


@generator(f"{DOMAIN}.DecoderMaskedMultiHeadAttention", bias_in_beams(4))
def decoder_attention(rng: Rng) -> Case:
    batch, heads, size, keys = shape(rng, 4, 1, 6, empty=0)
    is_cross, capacity = chance(rng, 0.3), keys + integer(rng, 0, 2)
    inputs: list[Array | None] = [floats(rng, [batch, 1, heads * size])]
    inputs += [
        floats(rng, [batch, heads, keys, size] if is_cross else [batch, 1, heads * size]) for _ in range(2)
    ]
    if not is_cross and chance(rng, 0.1):
        inputs = [floats(rng, [batch, 1, 3 * heads * size]), None, None]
    flags = integers(rng, [batch, keys], 0, 1, np.int32)
    flags[:, 0] = 1
    inputs += [maybe(rng, flags), None if is_cross else score_bias(rng, batch, heads, 1, keys)]
    inputs += [None if is_cross else floats(rng, [batch, heads, capacity, size]) for _ in range(2)]
    inputs.append(None if is_cross else np.array([keys - 1], np.int32))
    beams = random_beams(rng, batch, capacity)
    inputs += [np.array([beams.shape[1]], np.int32), beams] if chance(rng) else [None, None]
    inputs.append(maybe(rng, floats(rng, [3 * heads * size])))
    scored = integer(rng, 0, 1)
    attributes = {"num_heads": heads, "output_qk": scored, "past_present_share_buffer": int(not is_cross)}
    outputs, absent = (1 + 3 * scored, (1, 2)) if is_cross else (3 + scored, ())
    return ScoredCase(
        in_random_precision(rng, inputs), attributes | score_attributes(rng), 1, outputs, DOMAIN, absent
    )


def rotation(rng: Rng) -> tuple[list[Array], dict[str, object]]:
    """The input, a position for each token, the cosines and the sines."""
    batch, length, heads, pairs = shape(rng, 4, 1, 6, empty=0)
    size = 2 * pairs + pick(rng, 0, 4)
    x = floats(rng, pick(rng, [batch, length, heads * size], [batch, heads, length, size]))
    angles, is_partial = floats(rng, [12, pairs], -3, 3), size != 2 * pairs
    return [x, integers(rng, [batch, length], 0, 6), np.cos(angles), np.sin(angles)], {
        "interleaved": integer(rng, 0, 1),
        "rotary_embedding_dim": 2 * pairs if is_partial else pick(rng, None, 0),
        "num_heads": heads if is_partial or chance(rng, 0.8) else 0,
        "is_packed_batching": pick(rng, None, 1),
    }


WIDE_TABLES = Fault(
    RUNTIME,
    "A position selects a row of the caches, also where fewer pairs rotate than they have columns.",
    lambda case: 0 < case.attribute("rotary_embedding_dim", 0) < 2 * case.input(2).shape[1],
)


@generator(f"{DOMAIN}.RotaryEmbedding", WIDE_TABLES)
def rotary_embedding(rng: Rng) -> Case:
    (x, positions, cosines, sines), attributes = rotation(rng)
    if attributes["rotary_embedding_dim"] and chance(rng, 0.2):
        cosines, sines = (np.pad(table, [(0, 0), (0, 2)]) for table in (cosines, sines))
    inputs = in_random_precision(rng, [x, pick(rng, positions, positions[0, :1]), cosines, sines])
    return Case(inputs, attributes | {"scale": pick(rng, None, 1.0)}, 1, 1, DOMAIN)


@generator(f"{DOMAIN}.MRotaryEmbedding")
def multimodal_rotary_embedding(rng: Rng) -> Case:
    (x, positions, cosines, sines), attributes = rotation(rng)
    attributes["mrope_section"] = rng.multinomial(cosines.shape[1], [1 / 3] * 3).tolist()
    attributes |= {"mrope_layout": pick(rng, None, 1), "scale": pick(rng, None, 1.5)}
    inputs = in_random_precision(rng, [x, integers(rng, [3, *positions.shape], 0, 11), cosines, sines])
    return Case(inputs, attributes, 1, 1, DOMAIN)
