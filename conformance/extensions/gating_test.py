"""The gates and norms around linear attention, and hyper-connections."""

import numpy as np
import pytest

from differential.extension import extension
from extensions import assert_agrees, assert_refused, given, plus


def sigmoid(x):
    return 1 / (1 + np.exp(-plus(x)))


def rms_norm(case, x):
    squares = (plus(x) ** 2).sum(-1, keepdims=True) / max(x.shape[-1], 1)
    return x / np.sqrt(squares + case.attribute("epsilon", 1e-5))


def rounded(case, x):
    return np.asarray(x, case.input(0).dtype)


def linear_attention_gate(case):
    a, bias, scale, b = given(case, 4)
    return [
        rounded(case, scale * np.logaddexp(0, plus(a, bias))),
        *([] if b is None else [rounded(case, sigmoid(b))]),
    ]


def gated_norm(case):
    x, scale, gate = case.inputs
    y = (rms_norm(case, x.reshape(-1, len(scale))) * scale).reshape(x.shape) * sigmoid(gate)
    return [rounded(case, y if case.attribute("activation") == "sigmoid" else y * gate)]


def gated_add(case):
    x, y, gate = case.inputs
    return [x + y * gate]


def scaled_silu(case):
    x, scale = case.inputs
    z = rounded(case, plus(x) * (case.attribute("alpha", 1) if scale is None else scale))
    return [rounded(case, z * rounded(case, sigmoid(z)))]


def engram_gate(case):
    key, query, value, key_scale, query_scale, output_scale = given(case, 6)
    products = rms_norm(case, key) * key_scale * rms_norm(case, query) * query_scale
    score = products.sum(-1, keepdims=True) / np.sqrt(max(key.shape[-1], 1))
    y = sigmoid(np.sign(score) * np.sqrt(np.maximum(abs(score), 1e-6))) * value[:, :, None]
    return [
        rounded(case, y),
        *([] if output_scale is None else [rounded(case, rms_norm(case, y) * output_scale)]),
    ]


def streams(case):
    x, branches = plus(case.input(0)), case.attribute("num_branches")
    return x.reshape(*x.shape[:-1], branches, x.shape[-1] // branches) if branches else x


def branch_gates(gates, x):
    return gates.reshape(*x.shape[:-1], x.shape[-1] if gates.size == x.size else 1)


def branchwise_norm(case):
    x = streams(case)
    scale = case.input(1).reshape(-1, x.shape[-1]) if case.has_input(1) else 1
    return [rounded(case, rms_norm(case, x) * scale).reshape(case.input(0).shape)]


def pre_mix(case):
    x = streams(case)
    return [
        rounded(case, (x * branch_gates(case.input(1), x)).sum(-2) * case.attribute("reduction_scale", 1))
    ]


def post_mix(case):
    x, (_, block, gates, mix) = streams(case), case.inputs
    mixed = x if mix is None else np.einsum("...ck,...ch->...kh", mix, x)
    return [
        rounded(case, mixed + branch_gates(gates, x) * plus(block)[..., None, :]).reshape(case.input(0).shape)
    ]


DEFINITIONS = {
    "com.microsoft.BranchwiseRMSNorm": branchwise_norm,
    "com.microsoft.EngramGate": engram_gate,
    "com.microsoft.GatedAdd": gated_add,
    "com.microsoft.GatedRMSNorm": gated_norm,
    "com.microsoft.HyperConnectionPostMix": post_mix,
    "com.microsoft.HyperConnectionPreMix": pre_mix,
    "com.microsoft.LinearAttentionGate": linear_attention_gate,
    "com.microsoft.ScaledSiLU": scaled_silu,
}


def of_shapes(*shapes, **attributes):
    return extension([np.ones(sizes, np.float32) for sizes in shapes], **attributes)


REFUSALS = [
    ("BranchwiseRMSNorm", of_shapes([2, 5], num_branches=2), "divides among the branches"),
    ("BranchwiseRMSNorm", of_shapes([2, 4], [2]), "one branch or all"),
    (
        "EngramGate",
        of_shapes([1, 1, 2, 3], [1, 1, 2, 3], [1, 1, 3], [2, 3], [2, 3], outputs=2),
        "conv_norm_scale",
    ),
    ("EngramGate", of_shapes([1, 1, 2, 3], [1, 1, 2, 3], [1, 1, 3], [2, 3], [1, 3]), "a row for each branch"),
    ("GatedAdd", of_shapes([2, 3], [2, 3], [2, 3], [3, 1]), "gate_weight"),
    ("GatedAdd", of_shapes([2, 3], [2, 3], [1, 1]), "a number for each row"),
    ("GatedRMSNorm", of_shapes([2, 3], [2], [2, 3]), "a multiple of the scale"),
    ("GatedRMSNorm", of_shapes([2, 3], [0], [2, 3]), "must not be empty"),
    ("HyperConnectionPostMix", of_shapes([2, 3], [3], [2], [2, 3]), "each pair"),
    ("HyperConnectionPreMix", of_shapes([2, 3], [3]), "a gate for each branch"),
    ("LinearAttentionGate", of_shapes([2, 3], [3], [3], outputs=2), "needs the input b"),
    ("LinearAttentionGate", of_shapes([2, 3], [3], [1]), "a number for each head"),
    ("ScaledSiLU", of_shapes([2], [2]), "one number"),
]


@pytest.mark.parametrize("operator", DEFINITIONS)
def test_agrees_with_its_definition(operator, tmp_path):
    assert_agrees(operator, DEFINITIONS[operator], tmp_path)


@pytest.mark.parametrize(("operator", "case", "words"), REFUSALS, ids=[words for *_, words in REFUSALS])
def test_refuses(operator, case, words, tmp_path):
    assert_refused(f"com.microsoft.{operator}", case, words, tmp_path)
