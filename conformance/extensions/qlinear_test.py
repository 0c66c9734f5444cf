"""ONNX Runtime's statically quantised operators, against their definitions in NumPy."""

import itertools

import ml_dtypes
import numpy as np
import pytest

from differential.extension import DOMAIN, extension
from extensions import assert_agrees, assert_passes, assert_refused, given, plus, write


def centred(levels, zero_point):
    return levels.astype(np.float64) - (0 if zero_point is None else zero_point.astype(np.float64))


def real(levels, scale, zero_point):
    return centred(levels, zero_point) * scale


def quantized(x, scale, zero_point, dtype=None):
    dtype = dtype if zero_point is None else zero_point.dtype
    limits = ml_dtypes.iinfo(dtype)
    offset = 0 if zero_point is None else zero_point.astype(np.float64)
    return [np.asarray(np.clip(np.rint(x / scale) + offset, limits.min, limits.max)).astype(dtype)]


def along_axis(case):
    x, *parameters = case.inputs
    sizes = [1] * x.ndim
    sizes[case.attribute("axis", 1)] = parameters[0].size
    return [x, *(None if p is None else p.reshape(sizes) for p in parameters)]


def binary(function):
    def definition(case):
        x = given(case, 8)
        return quantized(function(real(*x[:3]), real(*x[3:6])), *x[6:], x[0].dtype)

    return definition


def unary(function):
    def definition(case):
        x = given(case, 5)
        return quantized(function(case, real(*x[:3])), *x[3:], x[0].dtype)

    return definition


def where(case):
    condition, *x = case.inputs
    return quantized(np.where(condition, real(*x[:3]), real(*x[3:6])), *x[6:])


def concat(case):
    parts = [real(*case.inputs[i : i + 3]) for i in range(2, len(case.inputs), 3)]
    return quantized(np.concatenate(parts, case.attribute("axis")), *case.inputs[:2])


def softmax(case, x):
    first = case.attribute("axis", -1) % x.ndim
    axes = first if case.attribute("opset") >= 13 else tuple(range(first, x.ndim))
    return np.exp(x) / np.exp(x).sum(axes, keepdims=True)


def reduce_mean(case, x):
    return x.mean(tuple(case.attribute("axes")), keepdims=bool(case.attribute("keepdims")))


def in_layout(function, channels_last=0):
    """`function` takes and gives images with their channels first."""

    def moved(case, x):
        axis = -1 if case.attribute("channels_last", channels_last) else 1
        return np.moveaxis(function(case, np.moveaxis(x, axis, 1)), 1, axis)

    return moved


def taps(case, x, kernel, padding):
    """The cells of each window along a new last axis. Those past the padding are NaN."""
    rank, mode = len(kernel), case.attribute("auto_pad", "")
    pads, strides = case.attribute("pads", [0] * 2 * rank), case.attribute("strides")
    cuts, padded = [], [(0, 0)] * 2
    for i, dilation in enumerate(case.attribute("dilations", [1] * rank)):
        size, stride, reach = x.shape[2 + i], strides[i], (kernel[i] - 1) * dilation + 1
        before, after = pads[i], pads[rank + i]
        if mode.startswith("SAME"):
            total = max((size - 1) // stride * stride + reach - size, 0)
            before = (total + (mode == "SAME_LOWER")) // 2
            after = total - before
        last = size + before + after - reach
        if case.attribute("ceil_mode"):
            last = min(last + stride - 1, size + before - 1)
        padded.append((before, after))
        cuts.append([slice(first, first + last + 1, stride) for first in range(0, reach, dilation)])
    x = np.pad(x, padded, constant_values=padding)
    x = np.pad(x, [(0, stride) for stride in (0, 0, *strides)], constant_values=np.nan)
    return np.stack([x[(..., *cut)] for cut in itertools.product(*cuts)], -1)


def average_pool(case, x):
    padding = 0 if case.attribute("count_include_pad") else np.nan
    return np.nanmean(taps(case, x, case.attribute("kernel_shape"), padding), -1)


def max_pool(case):
    lowest = np.iinfo(case.input(0).dtype).min
    pool = in_layout(lambda case, x: np.nanmax(taps(case, x, case.attribute("kernel_shape"), lowest), -1), 1)
    return [pool(case, case.input(0).astype(np.float64)).astype(case.input(0).dtype)]


def conv(case):
    x, x_scale, x_zero, w, w_scale, w_zero, y_scale, y_zero, bias = case.inputs

    def convolve(case, x):
        filters, groups = centred(w.reshape(len(w), w.shape[1], -1).T, w_zero).T, case.attribute("group")
        pairs = zip(
            np.split(taps(case, x, w.shape[2:], 0), groups, 1), np.split(filters, groups), strict=True
        )
        sums = np.concatenate([np.einsum("nc...t,mct->n...m", *pair) for pair in pairs], -1)
        return np.moveaxis(plus(sums, bias) * x_scale * w_scale, -1, 1)

    return quantized(in_layout(convolve)(case, centred(x, x_zero)), y_scale, y_zero)


def gemm(case):
    a, a_scale, a_zero, b, b_scale, b_zero, c, y_scale, y_zero = given(case, 9)
    a, b = a.T if case.attribute("transA") else a, b.T if case.attribute("transB") else b
    y = plus(centred(a, a_zero) @ centred(b, b_zero), c) * case.attribute("alpha", 1) * a_scale * b_scale
    return [y] if y_scale is None else quantized(y, y_scale, y_zero)


DEFINITIONS = {
    f"{DOMAIN}.DequantizeLinear": lambda case: [real(*along_axis(case)).astype(case.input(1).dtype)],
    f"{DOMAIN}.NhwcMaxPool": max_pool,
    f"{DOMAIN}.QGemm": gemm,
    f"{DOMAIN}.QLinearAdd": binary(np.add),
    f"{DOMAIN}.QLinearAveragePool": unary(in_layout(average_pool)),
    f"{DOMAIN}.QLinearConcat": concat,
    f"{DOMAIN}.QLinearConv": conv,
    f"{DOMAIN}.QLinearGlobalAveragePool": unary(
        in_layout(lambda _, x: x.mean(tuple(range(2, x.ndim)), keepdims=True))
    ),
    f"{DOMAIN}.QLinearLeakyRelu": unary(
        lambda case, x: np.where(x < 0, case.attribute("alpha", 0.01) * x, x)
    ),
    f"{DOMAIN}.QLinearMul": binary(np.multiply),
    f"{DOMAIN}.QLinearReduceMean": unary(reduce_mean),
    f"{DOMAIN}.QLinearSigmoid": unary(lambda _, x: 1 / (1 + np.exp(-x))),
    f"{DOMAIN}.QLinearSoftmax": unary(softmax),
    f"{DOMAIN}.QLinearWhere": where,
    f"{DOMAIN}.QuantizeLinear": lambda case: quantized(*along_axis(case), np.uint8),
}


@pytest.mark.parametrize("operator", DEFINITIONS)
def test_agrees_with_its_definition(operator, tmp_path):
    assert_agrees(operator, DEFINITIONS[operator], tmp_path)


X, ONE, ZERO = np.uint8([[1, 2], [3, 4]]), np.float32(1), np.uint8(0)
OPERAND = [X, ONE, ZERO]


def test_a_vector_of_one_serves_as_a_scalar(tmp_path):
    parameters = [np.float32([0.5]), np.uint8([1])]
    case = extension([np.uint8(3), *parameters, np.uint8(5), *parameters, *parameters])
    write(tmp_path / "add", f"{DOMAIN}.QLinearAdd", case, [np.array(7, np.uint8)])
    assert_passes(tmp_path)


@pytest.mark.parametrize(
    ("operator", "case", "words"),
    [
        ("QLinearAdd", extension([*OPERAND, *OPERAND]), "input 6 is required"),
        ("QLinearSoftmax", extension([*OPERAND, ONE, ZERO]), "opset"),
        ("QLinearConcat", extension([ONE, ZERO, *OPERAND, X], axis=0), "a scale and a zero point"),
        ("NhwcMaxPool", extension([X]), "kernel_shape"),
        ("QGemm", extension([*OPERAND, *OPERAND, None, ONE]), "y_zero_point"),
        ("QGemm", extension([*OPERAND, *OPERAND], beta=2.0), "beta"),
        ("QuantizeLinear", extension([ONE, ONE], block_size=2), "block_size"),
    ],
)
def test_bad_input_is_refused(operator, case, words, tmp_path):
    assert_refused(f"{DOMAIN}.{operator}", case, words, tmp_path)


@pytest.mark.parametrize(
    ("operator", "case", "words"),
    [
        ("QLinearSigmoid", extension([X, np.float32([1, 2]), None, ONE]), "2 is not 1"),
        ("QLinearSigmoid", extension([X, ONE, np.int8(0), ONE]), "int8 is not uint8"),
        ("QGemm", extension([X[:1], ONE, ZERO, *OPERAND, X.astype(np.int32)]), "2 is not 1"),
    ],
)
def test_parameters_that_do_not_fit_are_refused(operator, case, words, tmp_path):
    assert_refused(f"{DOMAIN}.{operator}", case, words, tmp_path)
