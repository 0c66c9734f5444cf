"""Each extension operator on seeded cases, against its definition in NumPy."""

import math

import numpy as np
import onnx
import pytest

from case_files import write_case
from command import backends, conformance, failures_in, json_of, refusal_of
from differential.case import GENERATORS, Case
from differential.generators.extensions import DOMAIN, extension

erf = np.vectorize(math.erf)


def given(case, count):
    """The inputs, with None for those that are left out."""
    return [*case.inputs, *[None] * count][:count]


def plus(x, *terms):
    return sum((term for term in terms if term is not None), x.astype(np.float64))


def gelu(case):
    x = plus(*case.inputs)
    return [x * (1 + erf(x / math.sqrt(2))) / 2]


def fast_gelu(case):
    x = plus(*case.inputs)
    return [x * (1 + np.tanh(math.sqrt(2 / math.pi) * (x + 0.044715 * x**3))) / 2]


def quick_gelu(case):
    return [case.input(0) / (1 + np.exp(-case.attribute("alpha", 1.702) * case.input(0)))]


def inverse_root(case, x, axis=-1):
    mean = np.mean(x**2, tuple(range(axis % x.ndim, x.ndim)), keepdims=True)
    return 1 / np.sqrt(mean + case.attribute("epsilon", 1e-5))


def layer_norm(case, x, scale, bias):
    centred = x - x.mean(-1, keepdims=True)
    return plus(centred * inverse_root(case, centred) * scale, bias)


def simplified_norm(case):
    x, scale = case.inputs
    factor = inverse_root(case, x, case.attribute("axis"))
    return [x * factor * scale, factor]


def skip_norm(case):
    x, skip, scale, beta, bias = case.inputs
    return [layer_norm(case, total := plus(x, skip, bias), scale, beta), total]


def skip_simplified_norm(case):
    x, skip, scale, bias = case.inputs
    total = plus(x, skip, bias)
    return [total * inverse_root(case, total) * scale, total]


def embed_norm(case):
    ids, segment_ids, words, positions, segments, scale, bias, mask, position_ids = case.inputs
    position_ids = np.arange(ids.shape[1]) if position_ids is None else position_ids
    total = plus(words[ids], positions[position_ids], None if segments is None else segments[segment_ids])
    lengths = (0 * ids if mask is None else mask).sum(1, dtype=np.int32)
    return [layer_norm(case, total, scale, bias), lengths, total]


def in_heads(x, heads):
    return x if x.ndim == 4 else x.reshape(*x.shape[:2], heads, -1).swapaxes(1, 2)


def side_by_side(x):
    return x.swapaxes(1, 2).reshape(x.shape[0], x.shape[2], -1)


def scores_of(case, queries, keys):
    return queries @ keys.swapaxes(2, 3) * case.attribute("scale", queries.shape[-1] ** -0.5)


def weigh(scores, visible, values, sink=0.0):
    weights = np.exp(scores) * visible
    return side_by_side(weights / (weights.sum(-1, keepdims=True) + sink) @ values)


def attend(case, operands, mask, bias, past):
    queries, keys, values = (in_heads(x.astype(np.float64), case.attribute("num_heads")) for x in operands)
    seen = 0 if past[0] is None else past[0].shape[2]
    if seen:
        keys, values = np.concatenate([past[0], keys], 2), np.concatenate([past[1], values], 2)
    columns, rows = np.arange(keys.shape[2]), np.arange(queries.shape[2])[:, None]
    visible = (columns <= seen + rows) | (not case.attribute("unidirectional"))
    if mask is not None:
        flags = columns < mask[:, None] if mask.ndim == 1 else mask
        visible = visible * flags.reshape(len(mask), 1, -1, len(columns))
    return [weigh(plus(scores_of(case, queries, keys), bias), visible, values), keys, values]


def projecting_attention(case):
    x, weights, bias, mask, past, score_bias = case.inputs
    sizes = case.attribute("qkv_hidden_sizes", [len(bias) // 3] * 3)
    operands = np.split(plus(x @ weights, bias), np.cumsum(sizes[:2]), 2)
    y, *present = attend(case, operands, mask, score_bias, [None] if past is None else past)
    return [y] if past is None else [y, np.stack(present)]


def multi_head_attention(case):
    *operands, bias, mask, score_bias, past_key, past_value = given(case, 8)
    if bias is not None:
        parts = np.split(bias, operands[0].shape[2] * np.array([1, 2]))
        operands = [x if x.ndim == 4 else x + part for x, part in zip(operands, parts, strict=True)]
    return attend(case, operands, mask, score_bias, [past_key, past_value])


def rotate(x, cosines, sines, interleaved):
    pairs = cosines.shape[-1]
    first, second = (
        (np.s_[0 : 2 * pairs : 2], np.s_[1 : 2 * pairs : 2])
        if interleaved
        else (np.s_[:pairs], np.s_[pairs : 2 * pairs])
    )
    turned = (x[..., first] + 1j * x[..., second]) * (cosines + 1j * sines)[:, None]
    y = x.copy()
    y[..., first], y[..., second] = turned.real, turned.imag
    return y


def rotary_embedding(case):
    x, positions, cosines, sines = case.inputs
    heads = in_heads(x, case.attribute("num_heads", x.shape[-1] // (2 * cosines.shape[1])))
    positions = positions if positions.ndim == 2 else positions + np.arange(heads.shape[2])[None]
    y = rotate(heads, cosines[positions], sines[positions], case.attribute("interleaved"))
    return [y if x.ndim == 4 else side_by_side(y)]


def group_query_attention(case):
    *operands, past_key, past_value, last, total, cosines, sines, positions, bias, sinks = case.inputs
    heads, key_heads = case.attribute("num_heads"), case.attribute("kv_num_heads")
    joined = in_heads(np.concatenate([x for x in operands if x is not None], 2), heads + 2 * key_heads)
    queries, *fresh = np.split(joined, [heads, heads + key_heads], 1)
    places = last[:, None] + np.arange(1 - queries.shape[2], 1)
    if cosines is not None:
        positions = (
            places if positions is None else positions if past_key is not None else places + positions[0, 0]
        )
        angles = cosines[positions], sines[positions], case.attribute("rotary_interleaved")
        queries, fresh[0] = rotate(queries, *angles), rotate(fresh[0], *angles)
    present = np.zeros((2, len(last), key_heads, total, queries.shape[3]))
    for cache, past, rows in zip(present, (past_key, past_value), fresh, strict=True):
        for sequence, start in enumerate(places[:, 0]):
            if start:
                cache[sequence, :, :start] = past[sequence, :, :start]
            cache[sequence, :, start : last[sequence] + 1] = rows[sequence]
    keys, values = present.repeat(heads // key_heads, 2)
    scores = scores_of(case, queries, keys)
    if cap := case.attribute("softcap"):
        scores = cap * np.tanh(scores / cap)
    distance = places[:, None, :, None] - np.arange(total)
    visible = (distance >= 0) & (distance < case.attribute("local_window_size", total))
    sink = case.attribute("smooth_softmax", 0) if sinks is None else np.exp(sinks)[:, None, None]
    return [weigh(plus(scores, bias), visible, values, sink), *present]


def levels(packed, bits):
    if packed.dtype != np.uint8:
        return packed.astype(np.float64)
    digits = np.unpackbits(packed.reshape(len(packed), -1), 1, bitorder="little")
    return digits.reshape(len(packed), -1, bits) @ 2.0 ** np.arange(bits)


def dequantize(case, data, scales, zero_points, axis):
    bits = case.attribute("bits")
    middle = np.full(scales.shape, 2 ** (bits - 1) if data.dtype == np.uint8 else 0)
    zero_points = middle if zero_points is None else levels(zero_points, bits)[:, : scales.shape[1]]
    data = levels(data, bits)
    blocks = np.arange(data.shape[axis]) // case.attribute("block_size")
    return (data - zero_points.take(blocks, axis)) * scales.take(blocks, axis)


def matmul_n_bits(case):
    x, data, scales, zero_points, _, bias = case.inputs
    return [plus(x @ dequantize(case, data, scales, zero_points, 1)[:, : x.shape[-1]].T, bias)]


def gather_block_quantized(case):
    data, indices, scales, zero_points = case.inputs
    table = dequantize(case, data, scales, zero_points, case.attribute("quantize_axis"))
    return [table.take(indices, case.attribute("gather_axis"))]


DEFINITIONS = {
    "SimplifiedLayerNormalization": simplified_norm,
    f"{DOMAIN}.Attention": projecting_attention,
    f"{DOMAIN}.BiasGelu": gelu,
    f"{DOMAIN}.EmbedLayerNormalization": embed_norm,
    f"{DOMAIN}.FastGelu": fast_gelu,
    f"{DOMAIN}.GatherBlockQuantized": gather_block_quantized,
    f"{DOMAIN}.Gelu": gelu,
    f"{DOMAIN}.GroupQueryAttention": group_query_attention,
    f"{DOMAIN}.MatMulNBits": matmul_n_bits,
    f"{DOMAIN}.MultiHeadAttention": multi_head_attention,
    f"{DOMAIN}.QuickGelu": quick_gelu,
    f"{DOMAIN}.RotaryEmbedding": rotary_embedding,
    f"{DOMAIN}.SkipLayerNormalization": skip_norm,
    f"{DOMAIN}.SkipSimplifiedLayerNormalization": skip_simplified_norm,
}


def write(folder, operator, case, results):
    model = case.model(operator)
    arrays = (y.astype(np.float32) if y.dtype.kind == "f" else y for y in results)
    outputs = dict(zip((output.name for output in model.graph.output), arrays, strict=False))
    write_case(folder, model, case.feeds(), outputs, rtol=1e-4, atol=1e-5)


def assert_passes(folder):
    for backend in backends():
        for options in ([], ["--freeze"]):
            assert failures_in(conformance(folder, "--backend", backend, *options)) == {}, (backend, options)


def test_every_extension_has_a_definition_here():
    ours = json_of("operators")["operators"]
    assert {name for name in ours if not onnx.defs.has(*name.rpartition(".")[::-2])} <= DEFINITIONS.keys()


@pytest.mark.parametrize("operator", DEFINITIONS)
def test_agrees_with_its_definition(operator, tmp_path):
    for seed in range(40):
        case = GENERATORS[operator].make(np.random.default_rng(seed))
        write(tmp_path / f"seed_{seed}", operator, case, DEFINITIONS[operator](case))
    assert_passes(tmp_path)


def test_attention_takes_packed_operands_and_left_padding(tmp_path):
    packed = np.random.default_rng(0).uniform(-1, 1, (2, 5, 3, 3, 4)).astype(np.float32)
    parts = [packed[:, :, :, part].reshape(2, 5, 12) for part in range(3)]
    flags = np.int32([[0, 1, 1, 1, 0], [0, 0, 1, 1, 1]])
    expected = multi_head_attention(extension([*parts, None, flags], num_heads=3))
    for name, operands in {"all": [packed, None], "keys": [parts[0], packed[:, :, :, 1:]]}.items():
        case = extension([*operands, None, None, np.int32([4, 5, 1, 2])], num_heads=3)
        write(tmp_path / name, f"{DOMAIN}.MultiHeadAttention", case, expected)
    assert_passes(tmp_path)


def test_skip_normalizations_give_their_statistics(tmp_path):
    x, scale = np.float32([[[1, 2, 6]]]), np.float32([1, 1, 1])
    for name, mean, factor in (("Skip", 6, (56 / 3) ** -0.5), ("SkipSimplified", 0, (164 / 3) ** -0.5)):
        expected = [(2 * x - mean) * factor, np.float32([[[mean]]]), np.float32([[[factor]]])]
        write(tmp_path / name, f"{DOMAIN}.{name}LayerNormalization", extension([x, x, scale], 3), expected)
    assert_passes(tmp_path)


def ones(*shape, dtype=np.float32):
    return np.ones(shape, dtype)


def decoding_step(last, total):
    inputs = [ones(1, 1, 4)] * 3 + [ones(1, 1, 2, 4)] * 2 + [np.int32([last]), np.array(total, np.int32)]
    return extension(inputs, 3, num_heads=1, kv_num_heads=1)


def biased_prompt(bias):
    inputs = [*[ones(1, 3, 4)] * 3, None, None, np.int32([2]), np.array(3, np.int32), None, None, None, bias]
    return extension(inputs, num_heads=1, kv_num_heads=1)


def few_bits(*inputs):
    return extension([ones(1, 16), *inputs], K=16, N=2, block_size=16)


@pytest.mark.parametrize(
    ("operator", "case", "words"),
    [
        ("GroupQueryAttention", decoding_step(3, 4), "seqlens_k has 3"),
        ("GroupQueryAttention", decoding_step(-1, 3), "seqlens_k has -1"),
        ("GroupQueryAttention", biased_prompt(ones(1, 1, 2, 3)), "attention bias"),
        ("GroupQueryAttention", biased_prompt(ones(1, 1, 3, 2)), "attention bias"),
        ("GroupQueryAttention", biased_prompt(ones(3, 3)), "attention bias"),
        (
            "RotaryEmbedding",
            extension([ones(1, 2, 4), np.int64([[1]]), ones(3, 2), ones(3, 2)]),
            "each token",
        ),
        ("GroupQueryAttention", decoding_step(0, 0), "total_sequence_length"),
        ("MatMulNBits", few_bits(ones(2, 1, 4, dtype=np.uint8), ones(2)), "whole blocks"),
        ("MatMulNBits", few_bits(ones(2, 1, 8, dtype=np.uint8), ones(1)), "each block has a scale"),
        (
            "MatMulNBits",
            few_bits(ones(2, 1, 8, dtype=np.uint8), ones(2), None, ones(16, dtype=np.int32)),
            "g_idx has 1",
        ),
        ("RotaryEmbedding", extension([ones(1, 2, 4), np.int64([2]), ones(3, 2), ones(3, 2)]), "position 3"),
        (
            "MultiHeadAttention",
            extension([ones(2, 1, 4)] * 3 + [None, np.int32([1])], num_heads=2),
            "batch of 2",
        ),
        ("GatherBlockQuantized", extension([ones(2, 64, dtype=np.uint8), np.int64([2]), ones(2, 1)]), "2"),
        ("Attention", extension([ones(1, 1, 2), ones(2, 6)], num_heads=1, do_rotary=1), "do_rotary"),
    ],
)
def test_bad_input_is_refused(operator, case: Case, words, tmp_path):
    onnx.save(case.model(f"{DOMAIN}.{operator}"), tmp_path / "model.onnx")
    np.savez(tmp_path / "inputs.npz", **case.feeds())
    for backend in backends():
        message = refusal_of("run", tmp_path / "model.onnx", tmp_path / "inputs.npz", "--backend", backend)
        assert words in message.partition(f"({operator}")[2] or words in message.partition(f".{operator}")[2]
