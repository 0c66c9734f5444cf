"""Attention and RotaryEmbedding."""

import numpy as np

from differential import (
    REFERENCE,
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


def heads(rng: Rng, packed: bool, batch: int, count: int, length: int, size: int) -> Array:
    return floats(rng, [batch, length, count * size] if packed else [batch, count, length, size])


def mask(rng: Rng, scores: list[int], may_be_short: bool) -> Array:
    sizes = [size if chance(rng, 0.8) else 1 for size in scores[:-1]][integer(rng, 0, 2) :]
    sizes.append(integer(rng, 1, scores[-1]) if may_be_short and chance(rng, 0.2) else scores[-1])
    return rng.random(sizes) < 0.8 if chance(rng) else floats(rng, sizes)


def visible_keys(case: Case) -> Array:
    """Whether each query sees each key, as [batch, heads or 1, queries, keys]."""
    past = case.input(4).shape[2] if case.has_input(4) else 0
    queries, keys = case.input(0).shape[-2], np.arange(past + case.input(1).shape[-2])
    visible = np.ones([len(case.input(0)), 1, queries, len(keys)], bool)
    if case.has_input(3):
        given = case.input(3) if has_boolean_mask(case) else np.ones_like(case.input(3), bool)
        visible = visible & np.pad(given, [(0, 0)] * (given.ndim - 1) + [(0, len(keys) - given.shape[-1])])
    if case.attribute("is_causal"):
        visible &= keys <= past + np.arange(queries)[:, None]
    if case.has_input(6):
        visible &= keys < case.input(6)[:, None, None, None]
    return visible


def has_boolean_mask(case: Case) -> bool:
    return case.has_input(3) and case.input(3).dtype == bool


def hides_all_keys(case: Case) -> bool:
    return not visible_keys(case).any(axis=-1).all()


def reports_stage(case: Case, stage: int) -> bool:
    return case.outputs == 4 and case.attribute("qk_matmul_output_mode") == stage


NOTHING_VISIBLE = "By ONNX's erratum to opsets 23 and 24, a query whose keys are all masked gives zeros."


@generator(
    "Attention",
    Fault(RUNTIME, NOTHING_VISIBLE, hides_all_keys),
    Fault(REFERENCE, NOTHING_VISIBLE, hides_all_keys),
    Fault(
        REFERENCE,
        "qk_matmul_output_mode 0 is the product before softcap.",
        lambda case: case.attribute("softcap") and reports_stage(case, 0),
    ),
    Fault(
        RUNTIME,
        "softcap comes before the mask.",
        lambda case: case.attribute("softcap") and (case.has_input(3) or not visible_keys(case).all()),
    ),
    Fault(
        RUNTIME,
        "Output mode 1 is after softcap and before the mask; 2 is after both, with -inf where hidden.",
        lambda case: reports_stage(case, 1) or reports_stage(case, 2),
    ),
    Fault(
        RUNTIME,
        "is_causal holds for a single query too.",
        lambda case: case.attribute("is_causal") and case.input(0).shape[-2] == 1,
    ),
    Fault(
        REFERENCE,
        "With is_causal, true in a mask still adds 0, and a mask of one row still broadcasts.",
        lambda case: (
            case.attribute("is_causal")
            and case.has_input(3)
            and (has_boolean_mask(case) or case.input(3).shape[-2] == 1)
        ),
    ),
)
def attention(rng: Rng) -> Case:
    opset, packed = pick(rng, 23, 24), chance(rng)
    batch, queries = shape(rng, 2, high=3)
    key_heads, group, keys, size, value_size = shape(rng, 5, high=3, empty=0)
    past = integer(rng, 0, 3) if chance(rng, 0.4) else None
    counted = opset >= 24 and past is None and chance(rng)
    inputs = [
        heads(rng, packed, batch, key_heads * group, queries, size),
        heads(rng, packed, batch, key_heads, keys, size),
        heads(rng, packed, batch, key_heads, keys, value_size),
        mask(rng, [batch, key_heads * group, queries, keys + (past or 0)], opset >= 24)
        if chance(rng)
        else None,
        None if past is None else floats(rng, [batch, key_heads, past, size]),
        None if past is None else floats(rng, [batch, key_heads, past, value_size]),
        integers(rng, [batch], 1, keys) if counted else None,
    ]
    attributes = {
        "q_num_heads": key_heads * group if packed else None,
        "kv_num_heads": key_heads if packed else None,
        "is_causal": int(chance(rng, 0.3)),
        "scale": pick(rng, None, 0.3, 2.0),
        "softcap": pick(rng, None, None, 0.5),
        "qk_matmul_output_mode": integer(rng, 0, 3),
    }
    return Case(inputs, attributes, opset, outputs=1 if past is None else pick(rng, 3, 4))


@generator("RotaryEmbedding")
def rotary_embedding(rng: Rng) -> Case:
    packed = chance(rng)
    batch, length = shape(rng, 2, high=4)
    count, size = integer(rng, 1, 3), 2 * integer(rng, 1, 4)
    rotated = pick(rng, 0, 2 * integer(rng, 1, size // 2))
    positions = integers(rng, [batch, length], 0, 9) if chance(rng) else None
    table = [*([batch, length] if positions is None else [10]), (rotated or size) // 2]
    inputs = [
        heads(rng, packed, batch, count, length, size),
        floats(rng, table),
        floats(rng, table),
        positions,
    ]
    attributes = {"num_heads": count, "rotary_embedding_dim": rotated, "interleaved": integer(rng, 0, 1)}
    return Case(inputs, attributes, opset=23)
