"""Mixtures of experts, and their routers."""

import ml_dtypes
import numpy as np
import pytest

from differential.extension import extension
from extensions import assert_agrees, assert_refused, given, plus


def sigmoid(x):
    return 1 / (1 + np.exp(-x))


def softmax(x):
    return np.exp(x) / np.exp(x).sum()


def gelu(x):
    return x * (1 + np.tanh(np.sqrt(2 / np.pi) * (x + 0.044715 * x**3))) / 2


ACTIVATIONS = {
    "relu": lambda x: np.maximum(x, 0),
    "relu2": lambda x: np.maximum(x, 0) ** 2,
    "gelu": gelu,
    "geglu": gelu,
    "silu": lambda x: x * sigmoid(x),
    "identity": lambda x: x,
}


def activate(case, x, factor):
    if case.attribute("activation_type") != "swiglu":
        return ACTIVATIONS[case.attribute("activation_type", "relu")](x) * factor
    alpha, limit = case.attribute("activation_alpha", 1), case.attribute("swiglu_limit", np.inf)
    if case.attribute("swiglu_limit_after_activation"):
        gate = np.minimum(x * sigmoid(alpha * x), limit)
    else:
        gate = np.minimum(x, limit) * sigmoid(alpha * np.minimum(x, limit))
    return gate * (np.clip(factor, -limit, limit) + case.attribute("activation_beta", 0))


def route(case, logits, mixing):
    """A weight for each expert."""
    chosen, weights = np.argsort(logits, kind="stable")[::-1][: case.attribute("k")], np.zeros_like(logits)
    if case.attribute("use_sparse_mixer"):
        for rank, expert in enumerate(chosen):
            is_far = (logits[expert] - logits) / np.maximum(abs(logits), logits[expert]) > 0.02
            is_far[chosen[:rank]] = True
            weights[expert] = softmax(np.where(is_far, -np.inf, logits))[expert]
        return weights
    weights[chosen] = (softmax(logits) if mixing is None else mixing)[chosen]
    return weights / weights.sum() if case.attribute("normalize_routing_weights") else weights


def mixture(case, weights, biases, mixing=None):
    def project(layer, x):
        matrices = weights[layer].reshape(len(x), -1, x.shape[1])
        return plus(np.einsum("eni,ei->en", matrices, x), biases[layer])

    x, logits = plus(case.input(0)).reshape(-1, case.input(0).shape[-1]), plus(case.input(1))
    y = np.zeros_like(x)
    for t in range(len(x)):
        token = np.tile(x[t], (logits.shape[1], 1))
        inner, factor = project(0, token), 1 if weights[2] is None else project(2, token)
        if case.attribute("swiglu_fusion") == 1:
            inner, factor = inner[:, ::2], inner[:, 1::2]
        elif case.attribute("swiglu_fusion") == 2:
            inner, factor = np.split(inner, 2, 1)
        y[t] = route(case, logits[t], None if mixing is None else mixing[t]) @ project(
            1, activate(case, inner, factor)
        )
    return [y.reshape(case.input(0).shape).astype(case.input(0).dtype)]


def moe(case):
    inputs = given(case, 8)
    return mixture(case, inputs[2::2], inputs[3::2])


def unpack(packed, bits):
    stream = np.unpackbits(packed, axis=-1, bitorder="little")
    count = stream.shape[-1] // bits
    return stream[..., : count * bits].reshape(*packed.shape[:-1], count, bits) @ 2 ** np.arange(bits)


def dequantize(packed, scales, zero_points, bits):
    if packed is None:
        return None
    zeros = (
        np.full(scales.shape, 2 ** (bits - 1))
        if zero_points is None
        else unpack(zero_points, bits)[..., : scales.shape[-1]]
    )
    return (unpack(packed, bits).reshape(*scales.shape, -1) - zeros[..., None]) * plus(scales)[..., None]


def dequantize_fp4(packed, scales, global_scales):
    values = unpack(packed, 4).astype(np.uint8).view(ml_dtypes.float4_e2m1fn).reshape(*scales.shape, -1)
    return plus(values) * plus(scales)[..., None] * global_scales[:, None, None, None]


def quantized_moe(case):
    inputs, bits = given(case, 17), case.attribute("expert_weight_bits")
    if case.attribute("quant_type", "int") != "int":
        return mixture(
            case, [*map(dequantize_fp4, inputs[2:8:3], inputs[3:8:3], inputs[15:]), None], inputs[4:11:3]
        )
    widths = bits, case.attribute("fc2_expert_weight_bits", bits), bits
    weights = list(map(dequantize, inputs[2:11:3], inputs[3:11:3], inputs[11:14], widths))
    return mixture(case, weights, inputs[4:11:3], inputs[14])


def group_router(case):
    x, bias, projection = given(case, 3)
    scores = sigmoid(plus(x) if projection is None else plus(x) @ projection.T).reshape(-1, len(bias))
    if case.absent_outputs:
        return [scores + bias, scores]
    y = np.full(scores.shape, case.attribute("router_sentinel", -10000), x.dtype)
    for row, own in zip(y, scores, strict=True):
        grouped = (own + bias).reshape(case.attribute("n_group"), -1)
        merits = np.sort(grouped)[:, -case.attribute("group_topk", 2) :].sum(1)
        grouped[np.argsort(-merits)[case.attribute("topk_group") :]] = -np.inf
        chosen = np.argsort(-grouped.ravel())[: case.attribute("top_k")]
        row[chosen] = np.log(own[chosen])
    return [y]


DEFINITIONS = {
    "com.microsoft.MoE": moe,
    "com.microsoft.MoEGroupRouter": group_router,
    "com.microsoft.QMoE": quantized_moe,
}


def ones(*sizes, dtype=np.float32):
    return np.ones(sizes, dtype)


def changed(inputs, index, array):
    return [array if i == index else x for i, x in enumerate([*inputs, *[None] * 16])]


FLOAT = [ones(3, 4), ones(3, 2), ones(2, 8, 4), None, ones(2, 4, 8)]
QUANTIZED = [
    *FLOAT[:2],
    ones(2, 8, 2, dtype=np.uint8),
    ones(2, 8),
    None,
    ones(2, 4, 4, dtype=np.uint8),
    ones(2, 4),
]
REFUSALS = [
    ("MoE", extension(FLOAT, k=3), "k is at most"),
    ("MoE", extension(FLOAT, use_sparse_mixer=1), "needs a k of 2"),
    ("MoE", extension(FLOAT, activation_type="swiglu"), "either swiglu_fusion or fc3"),
    ("MoE", extension(FLOAT, activation_type="swiglu", swiglu_fusion=1), "must fit the input"),
    ("MoE", extension(changed(FLOAT, 1, ones(2, 2))), "a row for each token"),
    ("MoE", extension(changed(FLOAT, 1, ones(3, 3))), "a column for each expert"),
    ("MoE", extension(changed(FLOAT, 3, ones(2, 4))), "a bias has"),
    ("QMoE", extension(QUANTIZED, quant_type="fp8"), "quant_type"),
    ("QMoE", extension(QUANTIZED, quant_type="nvfp4"), "weights_prepacked of -1"),
    ("QMoE", extension(QUANTIZED, weights_prepacked=1), "weights_prepacked"),
    ("QMoE", extension(QUANTIZED, expert_weight_bits=5), "expert_weight_bits"),
    ("QMoE", extension(changed(QUANTIZED, 3, None)), "fc1_scales"),
    ("QMoE", extension(changed(QUANTIZED, 6, ones(2, 4, 2))), "a scale for each block_size"),
    ("QMoE", extension(changed(QUANTIZED, 11, ones(2, 8, dtype=np.uint8))), "a zero point for each scale"),
    ("QMoE", extension(changed(QUANTIZED, 15, ones(2))), "fc1_global_scale"),
    ("MoEGroupRouter", extension([ones(1, 4), ones(4)], top_k=3, n_group=2), "top_k is at most"),
    ("MoEGroupRouter", extension([ones(1, 4), ones(4)], top_k=1, n_group=3), "divide evenly"),
    ("MoEGroupRouter", extension([ones(1, 4), ones(4)], 3, top_k=1), "either router_probs"),
]


@pytest.mark.parametrize("operator", DEFINITIONS)
def test_agrees_with_its_definition(operator, tmp_path):
    assert_agrees(operator, DEFINITIONS[operator], tmp_path)


@pytest.mark.parametrize(("operator", "case", "words"), REFUSALS, ids=[words for *_, words in REFUSALS])
def test_refuses(operator, case, words, tmp_path):
    assert_refused(f"com.microsoft.{operator}", case, words, tmp_path)
