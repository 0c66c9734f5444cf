"""Operators with quantised weights and results that are not quantised, against their definitions in NumPy."""

import numpy as np
import pytest

from differential.extension import DOMAIN, extension
from differential.generators.recurrent import WITH_ALPHA, WITH_BETA
from extensions import assert_agrees, assert_passes, assert_refused, plus, write
from extensions.qlinear_test import centred, real

ACTIVATIONS = {
    "Affine": lambda x, a, b: a * x + b,
    "Elu": lambda x, a, _: np.where(x < 0, a * np.expm1(np.minimum(x, 0)), x),
    "HardSigmoid": lambda x, a, b: np.clip(a * x + b, 0, 1),
    "LeakyRelu": lambda x, a, _: np.where(x < 0, a * x, x),
    "Relu": lambda x, *_: np.maximum(x, 0),
    "ScaledTanh": lambda x, a, b: a * np.tanh(b * x),
    "Sigmoid": lambda x, *_: 1 / (1 + np.exp(-x)),
    "Softplus": lambda x, *_: np.logaddexp(x, 0),
    "Softsign": lambda x, *_: x / (1 + abs(x)),
    "Tanh": lambda x, *_: np.tanh(x),
    "ThresholdedRelu": lambda x, a, _: np.where(x < a, 0, x),
}


def dynamic_matmul(case):
    a, *b, bias = case.inputs
    step = (max(a.max(), 0) - min(a.min(), 0)) / 255
    return [plus(np.rint(a / step) * step @ real(*b), bias)]


def matmul_to_float(case):
    a, b, a_scale, b_scale, a_zero, b_zero, bias = case.inputs
    return [plus(real(a, a_scale, a_zero) @ real(b, b_scale, b_zero), bias).astype(a_scale.dtype)]


def activations(case):
    alphas, betas = (iter(case.attribute(f"activation_{name}", [])) for name in ("alpha", "beta"))
    clip = case.attribute("clip", np.inf)

    def bound(name):
        alpha, beta = next(alphas) if name in WITH_ALPHA else 0, next(betas) if name in WITH_BETA else 0
        return lambda x: ACTIVATIONS[name](np.clip(x, -clip, clip), alpha, beta)

    return [bound(name) for name in case.attribute("activations", ["Sigmoid", "Tanh", "Tanh"] * 2)]


def lstm(case):
    x, w, r, bias, lengths, first_h, first_c, peepholes, w_scale, w_zero, r_scale, r_zero = case.inputs
    (steps, batch, _), (directions, hidden, _) = x.shape, r.shape
    y = np.zeros((steps, directions, batch, hidden))
    hs, cs = plus(y[0], first_h), plus(y[0], first_c)
    bias, peepholes = (
        plus(np.zeros((directions, 8 * hidden)), bias),
        plus(np.zeros((directions, 3 * hidden)), peepholes),
    )
    for d, b in np.ndindex(directions, batch):
        (f, g, last), (pi, po, pf) = activations(case)[3 * d : 3 * d + 3], np.split(peepholes[d], 3)
        h, c, times = hs[d, b], cs[d, b], range(steps if lengths is None else lengths[b])
        for t in reversed(times) if d or case.attribute("direction") == "reverse" else times:
            sums = x[t, b] @ real(w[d], w_scale[d], w_zero[d]) + h @ real(r[d], r_scale[d], r_zero[d])
            i, o, forget, cell = np.split(sums + bias[d].reshape(2, -1).sum(0), 4)
            i = f(i + pi * c)
            c[:] = (1 - i if case.attribute("input_forget") else f(forget + pf * c)) * c + i * g(cell)
            y[t, d, b] = h[:] = f(o + po * c) * last(c)
    return [y, hs, cs]


def embed_norm(case):
    ids, segment_ids, mask = (case.inputs[i] for i in (0, 1, 7))
    stored = zip(case.inputs[2:7], case.inputs[8:13], case.inputs[13:], strict=True)
    words, positions, segments, gamma, beta = (None if x[0] is None else real(*x) for x in stored)
    x = plus(words[ids], positions[: ids.shape[1]], None if segments is None else segments[segment_ids])
    deviation = np.sqrt(x.var(-1, keepdims=True) + case.attribute("epsilon", 1e-12))
    lengths = (0 * ids if mask is None else mask).sum(1, dtype=np.int32)
    return [centred(x, x.mean(-1, keepdims=True)) / deviation * gamma + beta, lengths]


DEFINITIONS = {
    f"{DOMAIN}.DynamicQuantizeLSTM": lstm,
    f"{DOMAIN}.DynamicQuantizeMatMul": dynamic_matmul,
    f"{DOMAIN}.MatMulInteger16": lambda case: [np.matmul(*case.inputs, dtype=np.int32)],
    f"{DOMAIN}.MatMulIntegerToFloat": matmul_to_float,
    f"{DOMAIN}.QEmbedLayerNormalization": embed_norm,
}


@pytest.mark.parametrize("operator", DEFINITIONS)
def test_agrees_with_its_definition(operator, tmp_path):
    assert_agrees(operator, DEFINITIONS[operator], tmp_path)


X, ONE, ZERO = np.uint8([[1, 2], [3, 4]]), np.float32(1), np.uint8(0)


def embedding(ids, segment_ids=None):
    parameters = [value for kind in (ONE, ZERO) for value in (kind, kind, None, kind, kind)]
    return extension([np.int32(ids), segment_ids, X, X, None, X[0], X[0], None, *parameters])


@pytest.mark.parametrize(
    ("operator", "case", "words"),
    [
        ("DynamicQuantizeLSTM", extension([X.astype(np.float32), X, X]), "input 8 is required"),
        ("QEmbedLayerNormalization", embedding([[0]], np.int32([[0]])), "given together"),
    ],
)
def test_a_missing_input_is_refused(operator, case, words, tmp_path):
    assert_refused(f"{DOMAIN}.{operator}", case, words, tmp_path)


@pytest.mark.parametrize(
    ("operator", "case", "words"),
    [
        (
            "DynamicQuantizeMatMul",
            extension([X.astype(np.float32), X[:, :1], np.float32([1, 2])]),
            "2 is not 1",
        ),
        ("MatMulInteger16", extension([X.astype(np.uint16)] * 2), "int16 is not uint16"),
        ("MatMulIntegerToFloat", extension([X, X, ONE, ONE, X[0]]), "2 is not 1"),
        ("QEmbedLayerNormalization", embedding([[7]]), "index 7 is out of range"),
    ],
)
def test_inputs_that_do_not_fit_are_refused(operator, case, words, tmp_path):
    assert_refused(f"{DOMAIN}.{operator}", case, words, tmp_path)


def test_an_input_of_zeros_gives_the_bias(tmp_path):
    bias = np.float32([5, 6])
    case = extension([np.zeros(2, np.float32), X, ONE, None, bias])
    write(tmp_path / "zeros", f"{DOMAIN}.DynamicQuantizeMatMul", case, [bias])
    assert_passes(tmp_path)
