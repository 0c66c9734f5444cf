"""ONNX Runtime's operators on images in blocks of channels."""

import numpy as np
import pytest

from differential.case import Case
from differential.generators.nchwc import BLOCK, DOMAIN, blocked
from extensions import assert_agrees, assert_passes, assert_refused, write
from extensions.fused_test import convolve, taps

OTHER_BLOCK = 24 - BLOCK


def to_blocks(x):
    x = np.pad(x, [(0, 0), (0, -x.shape[1] % BLOCK), (0, 0), (0, 0)])
    return np.moveaxis(x.reshape(len(x), x.shape[1] // BLOCK, BLOCK, *x.shape[2:]), 2, 4).reshape(x.shape)


def from_blocks(x):
    return np.moveaxis(x.reshape(len(x), -1, *x.shape[2:], BLOCK), 4, 2).reshape(x.shape)


def reorder_input(case):
    return [to_blocks(np.moveaxis(case.input(0), 3, 1) if case.attribute("channels_last") else case.input(0))]


def reorder_output(case):
    y = from_blocks(case.input(0))[:, : case.attribute("channels")]
    return [np.moveaxis(y, 1, 3) if case.attribute("channels_last") else y]


def conv(case):
    x, weights, bias, residual = case.inputs
    filters, channels, *kernel = weights.shape
    inner = BLOCK if channels >= BLOCK else 1
    weights = weights.reshape(filters // BLOCK, channels // inner, *kernel, inner, BLOCK)
    weights = weights.transpose(0, 5, 1, 4, 2, 3).reshape(filters, channels, *kernel)
    x = from_blocks(x) if x.shape[1] >= BLOCK else x
    return [to_blocks(convolve(case, x, weights, bias, None if residual is None else from_blocks(residual)))]


def in_blocks(definition):
    return lambda case: [to_blocks(definition(case, from_blocks(case.input(0))))]


def max_pool(case, x):
    return np.max([cells for _, cells in taps(case, x, -np.inf)], 0)


def average_pool(case, x):
    padding = 0 if case.attribute("count_include_pad") else np.nan
    return np.nanmean([cells for _, cells in taps(case, x, padding, overhang=np.nan)], 0)


def upsample(case, x):
    for axis in (2, 3):
        size, scale = x.shape[axis], case.attribute("scales")[axis]
        cells = np.arange(size * scale)
        places = {
            "asymmetric": cells / scale if case.attribute("mode") == "linear" else cells // scale,
            "align_corners": np.linspace(0, size - 1, size * scale),
            "half_pixel": (cells + 0.5) / scale - 0.5,
        }[case.attribute("coordinate_transformation_mode", "asymmetric")]
        weights = np.stack([np.interp(places, np.arange(size), unit) for unit in np.eye(size)])
        x = np.moveaxis(np.moveaxis(x, axis, -1) @ weights, -1, axis)
    return x


DEFINITIONS = {
    f"{DOMAIN}.AveragePool": in_blocks(average_pool),
    f"{DOMAIN}.Conv": conv,
    f"{DOMAIN}.GlobalAveragePool": in_blocks(lambda _, x: x.mean((2, 3), keepdims=True)),
    f"{DOMAIN}.GlobalMaxPool": in_blocks(lambda _, x: x.max((2, 3), keepdims=True)),
    f"{DOMAIN}.MaxPool": in_blocks(max_pool),
    f"{DOMAIN}.ReorderInput": reorder_input,
    f"{DOMAIN}.ReorderOutput": reorder_output,
    f"{DOMAIN}.Upsample": in_blocks(upsample),
}


@pytest.mark.parametrize("operator", DEFINITIONS)
def test_agrees_with_its_definition(operator, tmp_path):
    assert_agrees(operator, DEFINITIONS[operator], tmp_path)


def ones(*shape):
    return np.ones(shape, np.float32)


def conv_of(x, weights, group=1):
    window = {"kernel_shape": list(weights.shape[2:]), "strides": [1, 1], "pads": [0] * 4}
    return Case([x, weights, None, None], window | {"group": group}, opset=1, domain=DOMAIN, constants=[1])


def padded_conv(block):
    """12 filters and 4 of padding, in blocks of `block`."""
    weights = ones(16, 3, 3, 3)
    weights[12:] = 0
    return conv_of(ones(1, 3, 4, 4), weights.reshape(-1, block, 27).swapaxes(1, 2).reshape(weights.shape))


def test_padding_and_sparse_weights_are_no_sign_of_another_cpu(tmp_path):
    cases = {"padded": padded_conv(BLOCK)}
    for shift in range(16):
        cases[f"shift_{shift}"] = conv_of(
            ones(1, 16, 1, 1), np.roll(np.eye(16, dtype=np.float32), shift, 0)[..., None, None]
        )
    for name, case in cases.items():
        write(tmp_path / name, f"{DOMAIN}.Conv", case, conv(case))
    assert_passes(tmp_path)


@pytest.mark.parametrize(
    ("operator", "case", "words"),
    [
        ("Conv", padded_conv(OTHER_BLOCK), f"padded with zeros for blocks of {OTHER_BLOCK}"),
        ("Conv", conv_of(ones(1, 3, 1, 1), ones(BLOCK // 2, 3, 1, 1)), "ORT_ENABLE_EXTENDED"),
        ("Conv", conv_of(ones(1, BLOCK, 1, 1), ones(BLOCK, BLOCK // 2, 1, 1), 2), "not whole blocks"),
        ("ReorderOutput", blocked(ones(1, BLOCK // 2, 1, 1), channels=1), "not whole blocks"),
        ("ReorderOutput", blocked(ones(1, 2 * BLOCK, 1, 1), channels=BLOCK), f"padded to {2 * BLOCK}"),
        ("ReorderOutput", blocked(ones(1, BLOCK, 1, 1), channels=BLOCK + 1), "cannot take"),
        ("Upsample", blocked(ones(1, BLOCK, 1, 1), scales=[1, 2, 2, 2]), "scales"),
    ],
)
def test_bad_input_is_refused(operator, case, words, tmp_path):
    assert_refused(f"{DOMAIN}.{operator}", case, words, tmp_path)
