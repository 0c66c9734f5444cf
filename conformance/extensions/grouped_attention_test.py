"""GroupQueryAttention and SparseAttention."""

import math

import ml_dtypes
import numpy as np
import pytest

from differential.extension import DOMAIN, extension
from extensions import assert_agrees, assert_passes, assert_refused, given, plus, write
from extensions.attention_test import in_heads, ones, rotate, scores_of, side_by_side, softmax, uniform


def split_operands(case):
    heads, key_heads = case.attribute("num_heads"), case.attribute("kv_num_heads")
    if case.has_input(1):
        return [in_heads(x, n) for x, n in zip(case.inputs, (heads, key_heads, key_heads), strict=False)]
    return np.split(in_heads(case.input(0), heads + 2 * key_heads), [heads, heads + key_heads], 1)


def levels_of(cache):
    if cache.dtype != np.uint8:
        return cache.astype(np.float64)
    return np.stack([cache & 15, cache >> 4], -1).reshape(*cache.shape[:-1], 2 * cache.shape[-1]) - 8.0


def stored(levels, dtype):
    if dtype != np.uint8:
        return levels.astype(dtype)
    return (levels[..., ::2] + 8 + 16 * (levels[..., 1::2] + 8)).astype(dtype)


def quantize(x, dtype):
    if dtype == ml_dtypes.float8_e4m3fn:
        return x.clip(-448, 448).astype(dtype).astype(np.float64)
    return np.rint(x).clip(*((-8, 7) if dtype == np.uint8 else (-128, 127)))


def resident(case, tokens):
    """How many of a sequence's last tokens the cache holds."""
    if not case.attribute("sliding_window_cache") or tokens <= (capacity := case.input(3).shape[2]):
        return tokens
    gap = capacity - case.attribute("local_window_size") + 1
    return tokens - gap * math.ceil((tokens - capacity) / gap)


def extend_cache(case, past, fresh, scales, present, before):
    """For one sequence: fills `present`, and returns a row for each position, of zeros if it was evicted."""
    if scales is not None:
        scales = scales.reshape(-1, 1, 1 if scales.size == 1 else fresh.shape[2])
        fresh = quantize(fresh / scales, past.dtype)
    rows = np.concatenate([np.zeros((len(fresh), before, fresh.shape[2])), fresh], 1)
    if kept := resident(case, before):
        rows[:, before - kept : before] = levels_of(past)[:, :kept]
    kept = resident(case, rows.shape[1])
    present[:, :kept] = stored(rows[:, -kept:], present.dtype)
    return rows if scales is None else rows * scales


def normalize(case, x, weights, epsilon):
    epsilon = case.attribute(epsilon, case.attribute("qk_norm_epsilon", 1e-6))
    return x if weights is None else x / np.sqrt(np.mean(x**2, -1, keepdims=True) + epsilon) * weights


def group_query_attention(case):
    x, _, _, *past, last, total, cosines, sines, positions, bias, sinks = given(case, 12)
    *scales, query_norm, key_norm, counts = given(case, 17)[12:]
    queries, *fresh = split_operands(case)
    queries = normalize(case, queries, query_norm, "q_norm_epsilon")
    fresh[0] = normalize(case, fresh[0], key_norm, "k_norm_epsilon")
    (batch, heads, length, size), total, tokens = queries.shape, total.item(), last + 1
    starts = tokens - (np.minimum(length, tokens) if counts is None else counts)
    places, borrows = starts[:, None] + np.arange(length), fresh[0].shape[2] == 0
    if cosines is not None:
        is_first = length == total and counts is None
        positions = places if positions is None else places + positions[0, 0] if is_first else positions
        angles = cosines[positions], sines[positions], case.attribute("rotary_interleaved")
        queries, fresh[0] = rotate(queries, *angles), fresh[0] if borrows else rotate(fresh[0], *angles)

    past = [rows[:, :, :0].astype(x.dtype) for rows in fresh] if past[0] is None else past
    capacity = past[0].shape[2] if case.attribute("sliding_window_cache") else max(past[0].shape[2], total)
    present = np.zeros((2, *past[0].shape[:2], capacity, past[0].shape[3]), past[0].dtype)
    whole = np.zeros((2, *past[0].shape[:2], total, size))
    for part, i in np.ndindex(2, batch):
        new, before = (
            fresh[part][i, :, : length if counts is None else counts[i]],
            (tokens if borrows else starts)[i],
        )
        rows = extend_cache(case, past[part][i], new, scales[part], present[part, i], before)
        whole[part, i, :, : rows.shape[1]] = rows
    keys, values = whole.repeat(heads // whole.shape[2], 2)

    scores = scores_of(case, queries, keys)
    if cap := case.attribute("softcap"):
        scores = cap * np.tanh(scores / cap)
    scores = plus(scores, bias)
    distance, window = places[:, None, :, None] - np.arange(total), case.attribute("local_window_size", -1)
    visible = ((distance >= 0) | (not case.attribute("causal", 1))) & ((distance < window) | (window < 0))
    visible &= np.arange(total) < tokens.reshape(-1, 1, 1, 1)
    if counts is not None:
        visible &= (places < tokens[:, None])[:, None, :, None]
    sink = case.attribute("smooth_softmax", 0) if sinks is None else np.exp(plus(sinks))[:, None, None]
    weights = softmax(scores, visible, sink)
    reported = weights if case.attribute("qk_output") == 2 else scores * visible
    return [side_by_side(weights @ values).astype(x.dtype), *present, reported.astype(x.dtype)]


def sparse_attention(case):
    x, _, _, *past, row_starts, columns, _, tokens, cosines, sines = case.inputs
    queries, *fresh = split_operands(case)
    _, heads, length, _ = queries.shape
    places = np.maximum(tokens - length, 0)[:, None] + np.arange(length)
    if cosines is not None:
        angles = cosines[places], sines[places], case.attribute("rotary_interleaved")
        queries, fresh[0] = rotate(queries, *angles), rotate(fresh[0], *angles)
    present = np.array(past, np.float64)
    for i, start in enumerate(places[:, 0]):
        present[:, i, :, start : start + length] = fresh[0][i], fresh[1][i]
    keys, values = present.repeat(heads // present.shape[2], 2)

    blocks, block_size = row_starts.shape[1] - 1, case.attribute("sparse_block_size")
    listed = np.zeros((heads, blocks, blocks), bool)
    for head, row in np.ndindex(heads, blocks):
        layout = head % len(columns)
        listed[head, row, columns[layout, slice(*row_starts[layout, row : row + 2])]] = True
    key_places = np.arange(keys.shape[2])
    visible = listed[:, places // block_size][..., key_places // block_size].swapaxes(0, 1)
    visible &= key_places <= np.minimum(places, tokens[:, None] - 1)[:, None, :, None]
    y = side_by_side(softmax(scores_of(case, queries, keys), visible) @ values)
    return [result.astype(x.dtype) for result in (y, *present)]


GROUP_QUERY, SPARSE = f"{DOMAIN}.GroupQueryAttention", f"{DOMAIN}.SparseAttention"
DEFINITIONS = {GROUP_QUERY: group_query_attention, SPARSE: sparse_attention}


@pytest.mark.parametrize("operator", DEFINITIONS)
def test_agrees_with_its_definition(operator, tmp_path):
    assert_agrees(operator, DEFINITIONS[operator], tmp_path)


def step(last=2, total=3, length=1, others=None, outputs=3, **attributes):
    """With a past of two tokens. `others` has inputs by their index."""
    inputs = [uniform(1, length, 4)] * 3 + [uniform(1, 1, 2, 4)] * 2 + [np.int32([last]), np.int32(total)]
    inputs = dict(enumerate(inputs)) | (others or {})
    return extension([inputs.get(i) for i in range(17)], outputs, num_heads=1, kv_num_heads=1, **attributes)


def quantized_step(cache, scales, bits=8, mode="PER_TENSOR"):
    others = {3: cache, 4: cache, 12: scales, 13: scales}
    return step(others=others, k_quant_type=mode, v_quant_type=mode, kv_cache_bit_width=bits)


def test_a_cache_of_float8_saturates(tmp_path):
    cache = (400 * uniform(1, 1, 2, 4)).astype(ml_dtypes.float8_e4m3fn)
    case = quantized_step(cache, np.float32([1e-5, 0.002, 0.003, 0.004]), mode="PER_CHANNEL")
    write(tmp_path / "step", GROUP_QUERY, case, group_query_attention(case))
    assert_passes(tmp_path)


def test_a_sliding_cache_gives_the_results_of_a_whole_one(tmp_path):
    history = uniform(1, 1, 7, 4)
    whole = step(9, 10, 3, {3: history, 4: history}, 4, local_window_size=3, qk_output=2)
    y, keys, values, weights = group_query_attention(whole)
    held = {3: history[:, :, 3:], 4: history[:, :, 3:]}
    held = {i: np.pad(rows, [(0, 0), (0, 0), (0, 1), (0, 0)]) for i, rows in held.items()}
    sliding = step(9, 10, 3, held, 4, local_window_size=3, qk_output=2, sliding_window_cache=1)
    present = [np.pad(rows[:, :, 6:], [(0, 0), (0, 0), (0, 1), (0, 0)]) for rows in (keys, values)]
    write(tmp_path / "step", GROUP_QUERY, sliding, [y, *present, weights])
    assert_passes(tmp_path)


def sparse_step(row_starts=(0, 1, 3), columns=(0, 0, 1), total=3, tokens=3, block_size=2):
    inputs = [ones(1, 1, 4)] * 3 + [ones(1, 1, 4, 4)] * 2
    inputs += [np.int32([row_starts]), np.int32([columns]), np.int32(total), np.int32([tokens])]
    return extension(inputs, 3, num_heads=1, kv_num_heads=1, sparse_block_size=block_size)


INT8_CACHE = ones(1, 1, 2, 4, dtype=np.int8)


@pytest.mark.parametrize(
    ("operator", "case", "words"),
    [
        (GROUP_QUERY, step(3, 4), "seqlens_k has 3"),
        (GROUP_QUERY, step(-1, 3), "seqlens_k has -1"),
        (GROUP_QUERY, step(0, 4, 2), "seqlens_k has 0"),
        (GROUP_QUERY, step(0, 0), "total_sequence_length"),
        (GROUP_QUERY, step(2, 3, 3, {10: ones(1, 1, 2, 3)}), "attention bias"),
        (GROUP_QUERY, step(2, 3, 3, {10: ones(1, 1, 3, 2)}), "attention bias"),
        (GROUP_QUERY, step(2, 3, 3, {10: ones(3, 3)}), "attention bias"),
        (GROUP_QUERY, step(others={1: ones(1, 2, 4), 2: ones(1, 2, 4)}), "each query comes with a key"),
        (GROUP_QUERY, step(others={1: ones(1, 0, 4), 2: ones(1, 0, 4)}), "seqlens_k has 2"),
        (GROUP_QUERY, step(others={16: np.int32([2])}), "query_seqlens has 2"),
        (GROUP_QUERY, step(others={14: ones(4)}), "k_norm_weight"),
        (GROUP_QUERY, step(others={14: ones(4), 15: ones(2)}), "weights of a norm"),
        (GROUP_QUERY, step(outputs=4), "needs qk_output"),
        (GROUP_QUERY, step(causal=0, local_window_size=2), "needs causal"),
        (GROUP_QUERY, step(sliding_window_cache=1), "positive local_window_size"),
        (GROUP_QUERY, step(sliding_window_cache=1, local_window_size=3), "at least local_window_size"),
        (GROUP_QUERY, quantized_step(INT8_CACHE, None), "k_scale"),
        (GROUP_QUERY, quantized_step(INT8_CACHE, ones(4)), "one number"),
        (GROUP_QUERY, quantized_step(INT8_CACHE, ones(3), mode="PER_CHANNEL"), "k_scale is [3]"),
        (GROUP_QUERY, quantized_step(INT8_CACHE, ones(1), mode="PER_TOKEN"), "PER_TOKEN"),
        (GROUP_QUERY, quantized_step(INT8_CACHE, ones(1), bits=2), "kv_cache_bit_width"),
        (GROUP_QUERY, quantized_step(INT8_CACHE, ones(1), bits=4), "uint8"),
        (SPARSE, sparse_step(row_starts=(0, 1, 4)), "block_row_indices goes from 1 to 4"),
        (SPARSE, sparse_step(columns=(0, 0, 2)), "block_col_indices has 2"),
        (SPARSE, sparse_step(block_size=1), "too short for 3 tokens"),
        (SPARSE, sparse_step(total=5), "a cache of 4"),
        (SPARSE, sparse_step(tokens=4), "key_total_sequence_lengths has 4"),
    ],
)
def test_bad_input_is_refused(operator, case, words, tmp_path):
    assert_refused(operator, case, words, tmp_path)
