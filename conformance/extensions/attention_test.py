"""Attention, QAttention, both kinds of MultiHeadAttention and the rotary embeddings."""

import numpy as np
import onnx
import pytest

from command import refusal_of
from differential.extension import DOMAIN, extension
from extensions import assert_agrees, assert_passes, assert_refused, given, plus, write


def in_heads(x, heads):
    x = x.astype(np.float64)
    return x if x.ndim == 4 else x.reshape(*x.shape[:2], heads, x.shape[2] // heads).swapaxes(1, 2)


def side_by_side(x):
    return x.swapaxes(1, 2).reshape(x.shape[0], x.shape[2], -1)


def scores_of(case, queries, keys):
    return queries @ keys.swapaxes(-1, -2) * (case.attribute("scale") or queries.shape[-1] ** -0.5)


def softmax(scores, visible, sink=0.0):
    weights = np.exp(scores) * visible
    sums = weights.sum(-1, keepdims=True) + sink
    return weights / np.where(sums == 0, 1, sums)


def rotate(x, cosines, sines, interleaved):
    pairs = cosines.shape[-1]
    first, second = (
        (np.s_[0 : 2 * pairs : 2], np.s_[1 : 2 * pairs : 2])
        if interleaved
        else (np.s_[:pairs], np.s_[pairs : 2 * pairs])
    )
    turned = (x[..., first] + 1j * x[..., second]) * (cosines + 1j * sines)[..., None, :, :]
    y = x.copy()
    y[..., first], y[..., second] = turned.real, turned.imag
    return y


def mask_flags(mask, batch, keys):
    if mask.ndim > 1:
        return mask.reshape(batch, 1, -1, keys) > 0
    starts = mask[batch:] if len(mask) == 2 * batch else np.zeros(batch)
    columns = np.arange(keys)
    return ((columns >= starts[:, None]) & (columns < mask[:batch, None]))[:, None, None]


def attend(case, operands, mask, bias, past, past_length=None, indirection=None):
    """The result, the present keys and values, and the scores."""
    queries, *fresh = (in_heads(x, case.attribute("num_heads")) for x in operands)
    past = [x[:, :, :0] for x in fresh] if past[0] is None else past
    seen = past[0].shape[2] if past_length is None else past_length.item()
    batch, total = len(queries), seen + fresh[0].shape[2]
    present = [
        np.concatenate([old[:, :, :seen], new, old[:, :, total:]], 2)
        for old, new in zip(past, fresh, strict=True)
    ]
    keys, values = (x[:, :, :total].copy() for x in present)
    if indirection is not None:
        for group, beam, row in np.ndindex(*indirection.shape[:2], seen):
            first = group * indirection.shape[1]
            for rows, old in zip((keys, values), past, strict=True):
                rows[first + beam, :, row] = old[first + indirection[group, beam, row], :, row]
    scores = plus(scores_of(case, queries, keys), bias)
    if mask is not None:
        scores = scores + ~mask_flags(mask, batch, total) * case.attribute("mask_filter_value", -10000)
    visible = np.tri(queries.shape[2], total, seen, bool) | (not case.attribute("unidirectional"))
    visible[-1] = True
    y = side_by_side(softmax(scores, visible) @ values)
    return [y, *present, np.where(visible, scores, np.finfo(np.float32).min)]


def wanted(case, results, dtype):
    with np.errstate(over="ignore"):
        return [
            y.astype(dtype) for i, y in enumerate(results[: case.outputs]) if i not in case.absent_outputs
        ]


def attend_projections(case, projected, mask, bias, past, past_length=None):
    sizes = case.attribute("qkv_hidden_sizes", [projected.shape[2] // 3] * 3)
    operands = [
        in_heads(x, case.attribute("num_heads")) for x in np.split(projected, np.cumsum(sizes[:2]), 2)
    ]
    if case.attribute("do_rotary"):
        first = 0 if past is None else past.shape[3] if past_length is None else past_length.item()
        size = case.attribute("rotary_embedding_dim") or operands[0].shape[3]
        angles = np.outer(first + np.arange(projected.shape[1]), 10000 ** -(np.arange(0, size, 2) / size))
        operands[:2] = (rotate(x, np.cos(angles), np.sin(angles), False) for x in operands[:2])
    y, keys, values, _ = attend(case, operands, mask, bias, [None] if past is None else past, past_length)
    return [y] if past is None else [y, np.stack([keys, values])]


def projecting_attention(case):
    x, weights, bias, mask, past, score_bias, past_length = given(case, 7)
    results = attend_projections(case, plus(plus(x) @ weights, bias), mask, score_bias, past, past_length)
    return wanted(case, results, x.dtype)


def quantized_attention(case):
    x, weights, bias, x_scale, weight_scale, mask, x_zero, weight_zero, past = case.inputs
    x, weights = (
        plus(y) - (0 if zero is None else zero) for y, zero in ((x, x_zero), (weights, weight_zero))
    )
    projected = (x * x_scale) @ (weights * weight_scale) + bias
    return wanted(case, attend_projections(case, projected, mask, None, past), bias.dtype)


def attend_with_bias(case, operands, bias, *others):
    if bias is not None:
        parts = np.split(bias, operands[0].shape[2] * np.array([1, 2]))
        operands = [x if x.ndim == 4 else plus(x, part) for x, part in zip(operands, parts, strict=True)]
    return wanted(case, attend(case, operands, *others), case.input(0).dtype)


def multi_head_attention(case):
    *operands, bias, mask, score_bias, past_key, past_value, past_length, indirection = given(case, 10)
    return attend_with_bias(
        case, operands, bias, mask, score_bias, [past_key, past_value], past_length, indirection
    )


def decoder_attention(case):
    *operands, mask, score_bias, past_key, past_value, past_length, _, indirection, bias = given(case, 11)
    operands = np.split(operands[0], 3, 2) if operands[1] is None else operands
    return attend_with_bias(
        case, operands, bias, mask, score_bias, [past_key, past_value], past_length, indirection
    )


def rotate_input(case, cosines, sines):
    x = case.input(0)
    heads = in_heads(x, case.attribute("num_heads") or x.shape[-1] // (2 * cosines.shape[-1]))
    y = rotate(heads, cosines, sines, case.attribute("interleaved"))
    return [(y if x.ndim == 4 else side_by_side(y)).astype(x.dtype)]


def rotary_embedding(case):
    x, positions, cosines, sines = case.inputs
    positions = positions if positions.ndim == 2 else positions + np.arange(x.shape[-2])[None]
    pairs = case.attribute("rotary_embedding_dim", 0) // 2 or cosines.shape[1]
    return rotate_input(case, cosines[positions, :pairs], sines[positions, :pairs])


def multimodal_rotary_embedding(case):
    _, positions, *tables = case.inputs
    sections = case.attribute("mrope_section")
    axes = np.repeat([0, 1, 2], sections)
    if case.attribute("mrope_layout"):
        axes[:] = 0
        for axis in (1, 2):
            axes[axis : 3 * sections[axis] : 3] = axis
    rows = np.moveaxis(positions[axes], 0, -1)
    return rotate_input(
        case, *(plus(x[rows, np.arange(len(axes))]) * case.attribute("scale", 1) for x in tables)
    )


DEFINITIONS = {
    f"{DOMAIN}.Attention": projecting_attention,
    f"{DOMAIN}.DecoderMaskedMultiHeadAttention": decoder_attention,
    f"{DOMAIN}.MRotaryEmbedding": multimodal_rotary_embedding,
    f"{DOMAIN}.MultiHeadAttention": multi_head_attention,
    f"{DOMAIN}.QAttention": quantized_attention,
    f"{DOMAIN}.RotaryEmbedding": rotary_embedding,
}


@pytest.mark.parametrize("operator", DEFINITIONS)
def test_agrees_with_its_definition(operator, tmp_path):
    assert_agrees(operator, DEFINITIONS[operator], tmp_path)


def uniform(*shape):
    return np.random.default_rng(shape).uniform(-1, 1, shape).astype(np.float32)


def test_attention_takes_packed_operands_and_left_padding(tmp_path):
    packed = uniform(2, 5, 3, 3, 4)
    parts = [packed[:, :, :, part].reshape(2, 5, 12) for part in range(3)]
    flags = np.int32([[0, 1, 1, 1, 0], [0, 0, 1, 1, 1]])
    expected = multi_head_attention(extension([*parts, None, flags], num_heads=3))
    for name, operands in {"all": [packed, None], "keys": [parts[0], packed[:, :, :, 1:]]}.items():
        case = extension([*operands, None, None, np.int32([4, 5, 1, 2])], num_heads=3)
        write(tmp_path / name, f"{DOMAIN}.MultiHeadAttention", case, expected)
    assert_passes(tmp_path)


def test_a_mask_of_rank_4_has_a_row_for_each_position(tmp_path):
    table = (uniform(2, 1, 7, 7) > -0.3).astype(np.int32) | np.eye(7, dtype=np.int32)

    def step(mask):
        return extension(
            [uniform(2, 2, 3), uniform(3, 12), None, mask, uniform(2, 2, 2, 3, 2)], 2, num_heads=2
        )

    write(
        tmp_path / "step",
        f"{DOMAIN}.Attention",
        step(table),
        projecting_attention(step(table[:, 0, 3:5, :5])),
    )
    assert_passes(tmp_path)


def test_cross_attention_takes_the_inputs_of_a_beam_search(tmp_path):
    operands = [uniform(2, 1, 4), uniform(2, 2, 5, 2), uniform(2, 2, 5, 2) ** 2]
    search = [np.int32([1]), np.int32([2]), np.ones((1, 2, 3), np.int32)]
    case = extension([*operands, *[None] * 4, *search], num_heads=2, past_present_share_buffer=1)
    expected = multi_head_attention(extension(operands, num_heads=2))
    write(tmp_path / "step", f"{DOMAIN}.DecoderMaskedMultiHeadAttention", case, expected)
    assert_passes(tmp_path)


def ones(*shape, dtype=np.float32):
    return np.ones(shape, dtype)


def decoder_step(past_length=2, width=None, indirection=None, mask=None, bias=None, outputs=3):
    numbers = [None if n is None else np.int32([n]) for n in (past_length, width)]
    inputs = [*[ones(2, 1, 4)] * 3, mask, bias, *[ones(2, 1, 4, 4)] * 2, *numbers, indirection]
    return extension(inputs, outputs, num_heads=1, past_present_share_buffer=1)


def rotary(positions, **attributes):
    return extension([ones(1, 2, 4), np.int64(positions), ones(3, 2), ones(3, 2)], **attributes)


def projecting(*optional, **attributes):
    return extension([ones(1, 2, 2), ones(2, 6), None, *optional], num_heads=1, **attributes)


def test_a_past_has_only_keys_and_values(tmp_path):
    onnx.save(projecting(None, ones(3, 1, 1, 2, 2)).model(f"{DOMAIN}.Attention"), tmp_path / "model.onnx")
    assert "3 is not 2" in refusal_of("run", tmp_path / "model.onnx", "--random")


def test_projections_beyond_float16_do_not_overflow(tmp_path):
    """The queries and keys are 80,000, and the values 3."""
    weights, bias = np.int8([[100, 100, 0]] * 4), np.float16([0, 0, 3])
    case = extension([np.full((1, 2, 4), 200, np.uint8), weights, bias, *[np.float16(1)] * 2], num_heads=1)
    write(tmp_path / "levels", f"{DOMAIN}.QAttention", case, [np.float16([[[3], [3]]])])
    case = extension([np.float16(case.input(0)), np.float16(weights), bias], num_heads=1)
    write(tmp_path / "floats", f"{DOMAIN}.Attention", case, [np.float16([[[3], [3]]])])
    assert_passes(tmp_path)


LEVELS = [ones(1, 1, 2, dtype=np.uint8), ones(2, 6, dtype=np.int8), ones(6), ones(), ones()]
DECODER = "DecoderMaskedMultiHeadAttention"


@pytest.mark.parametrize(
    ("operator", "case", "words"),
    [
        (
            "MultiHeadAttention",
            extension([ones(2, 1, 4)] * 3 + [None, np.int32([1])], num_heads=2),
            "batch of 2",
        ),
        (DECODER, decoder_step(4), "past_sequence_length"),
        (DECODER, decoder_step(-1), "past_sequence_length"),
        (DECODER, decoder_step(None), "needs past_sequence_length"),
        (DECODER, decoder_step(outputs=4), "needs output_qk"),
        (DECODER, decoder_step(width=2), "needs cache_indirection"),
        (
            DECODER,
            decoder_step(width=2, indirection=np.full((1, 2, 4), 2, np.int32)),
            "cache_indirection has 2",
        ),
        (DECODER, decoder_step(width=2, indirection=ones(1, 2, 1, dtype=np.int32)), "a past of 2"),
        (DECODER, decoder_step(width=1, indirection=ones(1, 2, 4, dtype=np.int32)), "beams of 1"),
        (DECODER, decoder_step(mask=ones(2, 2, dtype=np.int32)), "[2, 2]"),
        (DECODER, decoder_step(bias=ones(1, 1, 1, 2)), "attention bias"),
        ("Attention", projecting(ones(1, 1, 1, 1, dtype=np.int32)), "the mask is [1, 1, 1, 1]"),
        (
            "Attention",
            projecting(None, ones(2, 1, 1, 4, 2), past_present_share_buffer=1),
            "past_sequence_length",
        ),
        (
            "QAttention",
            extension(
                [*LEVELS, None, None, None, ones(2, 1, 1, 4, 2)], num_heads=1, past_present_share_buffer=1
            ),
            "past_present_share_buffer",
        ),
        ("RotaryEmbedding", rotary([[1]]), "each token"),
        ("RotaryEmbedding", rotary([2]), "position 3"),
        ("RotaryEmbedding", rotary([0], scale=2.0), "scale"),
        ("MRotaryEmbedding", rotary([[[0, 1]]] * 3, mrope_section=[1, 1, 1]), "mrope_section"),
        ("MRotaryEmbedding", rotary([[[0, 1]]] * 3, mrope_section=[3, -1, 0]), "mrope_section"),
        ("MRotaryEmbedding", rotary([[[0, 1]]] * 2, mrope_section=[1, 1, 0]), "three positions"),
        ("MRotaryEmbedding", rotary([[[0, -1]]] * 3, mrope_section=[1, 1, 0]), "position -1"),
    ],
)
def test_bad_input_is_refused(operator, case, words, tmp_path):
    assert_refused(f"{DOMAIN}.{operator}", case, words, tmp_path)
