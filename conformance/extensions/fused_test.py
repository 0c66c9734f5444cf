"""What ONNX Runtime's optimisers fuse into one node."""

import itertools
import math

import numpy as np
import pytest

from differential.case import Case
from differential.extension import DOMAIN, extension
from extensions import assert_agrees, assert_passes, assert_refused, given, plus, write

erf = np.vectorize(math.erf)

ACTIVATIONS = {
    None: lambda x: x,
    "Celu": lambda x, alpha: np.where(x > 0, x, alpha * np.expm1(x / alpha)),
    "Clip": np.clip,
    "Elu": lambda x, alpha: np.where(x > 0, x, alpha * np.expm1(x)),
    "HardSigmoid": lambda x, alpha, beta: np.clip(alpha * x + beta, 0, 1),
    "HardSwish": lambda x: x * np.clip(x / 6 + 0.5, 0, 1),
    "LeakyRelu": lambda x, alpha: np.where(x > 0, x, alpha * x),
    "ParametricSoftplus": lambda x, alpha, beta: alpha * np.log1p(np.exp(beta * x)),
    "Relu": lambda x: np.maximum(x, 0),
    "ScaledTanh": lambda x, alpha, beta: alpha * np.tanh(beta * x),
    "Selu": lambda x, alpha, gamma: gamma * np.where(x > 0, x, alpha * np.expm1(x)),
    "Sigmoid": lambda x: 1 / (1 + np.exp(-x)),
    "Softplus": lambda x: np.log1p(np.exp(x)),
    "Softsign": lambda x: x / (1 + abs(x)),
    "Tanh": np.tanh,
    "ThresholdedRelu": lambda x, alpha: np.where(x > alpha, x, 0),
}


def taps(case, x, padding, overhang=None):
    """For each tap of the kernel, what it covers at every position. `overhang` is beyond the padding."""
    sizes, kernel = np.array(x.shape[2:]), np.array(case.attribute("kernel_shape"))
    strides, dilations = np.array(case.attribute("strides")), np.array(case.attribute("dilations", 1))
    if case.attribute("auto_pad"):
        total = (-(-sizes // strides) - 1) * strides + kernel - sizes
        before = (total + (case.attribute("auto_pad") == "SAME_LOWER")) // 2
        after = total - before
    else:
        before, after = np.reshape(case.attribute("pads"), (2, -1))
    room = sizes + before + after - (kernel - 1) * dilations - 1
    output = room // strides + 1
    if case.attribute("ceil_mode"):
        output += (room % strides > 0) & (output * strides < sizes + before)
    x = np.pad(plus(x), [(0, 0), (0, 0), *zip(before, after, strict=True)], constant_values=padding)
    x = np.pad(x, [(0, 0), (0, 0), *((0, stride) for stride in strides)], constant_values=overhang or padding)
    for tap in itertools.product(*map(range, kernel)):
        cells = (
            first + stride * np.arange(n)
            for first, stride, n in zip(tap * dilations, strides, output, strict=True)
        )
        yield tap, x[:, :, *np.ix_(*cells)]


def convolve(case, x, weights, bias, residual):
    group = case.attribute("group")
    y = 0
    for tap, cells in taps(case, x, 0):
        filters = weights[:, :, *tap].reshape(group, -1, weights.shape[1])
        y += np.einsum("gfc,ngc...->ngf...", filters, cells.reshape(len(x), group, -1, *cells.shape[2:]))
    y = y.reshape(len(x), -1, *y.shape[3:])
    y = plus(y, None if bias is None else bias.reshape(-1, *[1] * (x.ndim - 2)), residual)
    return ACTIVATIONS[case.attribute("activation")](y, *case.attribute("activation_params", []))


def fused_conv(case):
    return [convolve(case, *case.inputs).astype(case.input(0).dtype)]


def product(case):
    operands = []
    for side, x in zip("AB", case.inputs, strict=False):
        matrices = np.moveaxis(x, 0, -2) if case.attribute(f"transBatch{side}") else x
        flips = case.attribute(f"trans{side}") and x.ndim > 1
        operands.append(plus(matrices.swapaxes(-1, -2) if flips else matrices))
    return np.asarray(case.attribute("alpha", 1) * np.matmul(*operands))


def fused_matmul(case):
    return [product(case).astype(case.input(0).dtype)]


def fused_gemm(case):
    y = product(case) + (case.attribute("beta", 1) * plus(case.input(2)) if case.has_input(2) else 0)
    parameters = [value for name, value in case.attributes.items() if name.startswith("activation_")]
    return [ACTIVATIONS[case.attribute("activation")](y, *parameters).astype(case.input(0).dtype)]


def gelu(case):
    x = plus(*case.inputs)
    return [(x * (1 + erf(x / math.sqrt(2))) / 2).astype(case.input(0).dtype)]


def fast_gelu(case):
    x = plus(*case.inputs)
    return [
        (x * (1 + np.tanh(math.sqrt(2 / math.pi) * (x + 0.044715 * x**3))) / 2).astype(case.input(0).dtype)
    ]


def quick_gelu(case):
    x = plus(case.input(0))
    return [(x / (1 + np.exp(-case.attribute("alpha", 1.702) * x))).astype(case.input(0).dtype)]


def inverse_root(case, x, axis=-1):
    mean = np.mean(x**2, tuple(range(axis % x.ndim, x.ndim)), keepdims=True)
    return 1 / np.sqrt(mean + case.attribute("epsilon", 1e-5))


def simplified_norm(case):
    x, scale = case.inputs
    factor = inverse_root(case, plus(x), case.attribute("axis"))
    return [(x * factor * scale).astype(scale.dtype), factor]


def normalized(case, total, mean, scale, bias):
    """The four outputs of a skip normalisation."""
    factor = inverse_root(case, total - mean)
    y = plus((total - mean) * factor * scale, bias)
    return [y.astype(scale.dtype), mean, factor, total.astype(scale.dtype)]


def wanted(case, results):
    return [y for i, y in enumerate(results[: case.outputs]) if i not in case.absent_outputs]


def skip_norm(case):
    x, skip, scale, beta, bias = case.inputs
    total = plus(x, skip, bias)
    return wanted(case, normalized(case, total, total.mean(-1, keepdims=True), scale, beta))


def skip_simplified_norm(case):
    x, skip, scale, bias = case.inputs
    total = plus(x, skip, bias)
    return wanted(case, normalized(case, total, np.zeros_like(total[..., :1]), scale, None))


def embed_norm(case):
    ids, segment_ids, words, positions, segments, scale, bias, mask, position_ids = given(case, 9)
    position_ids = np.arange(ids.shape[1]) if position_ids is None else position_ids
    total = plus(words[ids], positions[position_ids], None if segments is None else segments[segment_ids])
    y, _, _, total = normalized(case, total, total.mean(-1, keepdims=True), scale, bias)
    return [y, (0 * ids if mask is None else mask).sum(1, dtype=np.int32), total]


DEFINITIONS = {
    "SimplifiedLayerNormalization": simplified_norm,
    f"{DOMAIN}.BiasGelu": gelu,
    f"{DOMAIN}.EmbedLayerNormalization": embed_norm,
    f"{DOMAIN}.FastGelu": fast_gelu,
    f"{DOMAIN}.FusedConv": fused_conv,
    f"{DOMAIN}.FusedGemm": fused_gemm,
    f"{DOMAIN}.FusedMatMul": fused_matmul,
    f"{DOMAIN}.Gelu": gelu,
    f"{DOMAIN}.QuickGelu": quick_gelu,
    f"{DOMAIN}.SkipLayerNormalization": skip_norm,
    f"{DOMAIN}.SkipSimplifiedLayerNormalization": skip_simplified_norm,
    f"{DOMAIN}.TransposeMatMul": fused_matmul,
}


@pytest.mark.parametrize("operator", DEFINITIONS)
def test_agrees_with_its_definition(operator, tmp_path):
    assert_agrees(operator, DEFINITIONS[operator], tmp_path)


def test_the_inverse_root_has_the_stash_type(tmp_path):
    case = Case([np.float64([[3e30, 4e30]]), np.float64([1, 2])], {"stash_type": 11, "axis": -1}, outputs=2)
    write(tmp_path / "double", "SimplifiedLayerNormalization", case, simplified_norm(case))
    assert_passes(tmp_path)


IMAGE, MATRIX = np.ones((1, 1, 2, 2), np.float32), np.ones((2, 3), np.float32)


@pytest.mark.parametrize(
    ("operator", "case", "words"),
    [
        ("FusedConv", extension([IMAGE, IMAGE], activation="Softmax"), '"Softmax" is not supported'),
        ("FusedConv", extension([IMAGE, IMAGE], activation="Clip", activation_params=[0.0]), "takes 2"),
        ("FusedGemm", extension([MATRIX, MATRIX.T], activation="Clip"), "bounds"),
        ("FusedGemm", extension([MATRIX, MATRIX.T], activation="ScaledTanh"), '"alpha" is missing'),
        ("FusedGemm", extension([MATRIX, MATRIX.T], activation="Relu", activation_axis=1), "activation_axis"),
        ("FusedMatMul", extension([MATRIX, MATRIX], transC=1), "transC"),
    ],
)
def test_bad_input_is_refused(operator, case, words, tmp_path):
    assert_refused(f"{DOMAIN}.{operator}", case, words, tmp_path)
