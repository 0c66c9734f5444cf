"""Operators of the default domain that ONNX Runtime runs and the standard does not have."""

import numpy as np
import pytest

from differential.case import Case
from extensions import assert_agrees, assert_refused, plus


def on_floats(formula):
    return lambda case: [np.asarray(formula(plus(case.input(0)), case.attribute), case.input(0).dtype)]


def crop(case):
    x = case.input(0)
    left, top, right, bottom = case.attribute("border")
    height, width = case.attribute("scale", (x.shape[2] - top - bottom, x.shape[3] - left - right))
    return [x[:, :, top : top + height, left : left + width]]


def dynamic_slice(case):
    x, starts, ends, axes = case.inputs
    parts = [slice(None)] * x.ndim
    for axis, start, end in zip(range(len(starts)) if axes is None else axes, starts, ends, strict=True):
        parts[axis] = slice(start, end)
    return [x[*parts]]


DEFINITIONS = {
    "Affine": on_floats(lambda x, get: get("alpha", 1) * x + get("beta", 0)),
    "Crop": crop,
    "DynamicSlice": dynamic_slice,
    "ImageScaler": on_floats(lambda x, get: get("scale", 1) * x + np.reshape(get("bias"), (-1, 1, 1))),
    "MemcpyFromHost": lambda case: case.inputs,
    "MemcpyToHost": lambda case: case.inputs,
    "ParametricSoftplus": on_floats(lambda x, get: get("alpha") * np.log1p(np.exp(get("beta") * x))),
    "Scale": on_floats(lambda x, get: get("scale", 1) * x),
    "ScaledTanh": on_floats(lambda x, get: get("alpha") * np.tanh(get("beta") * x)),
}


@pytest.mark.parametrize("operator", DEFINITIONS)
def test_agrees_with_its_definition(operator, tmp_path):
    assert_agrees(operator, DEFINITIONS[operator], tmp_path)


@pytest.mark.parametrize(
    ("operator", "attributes", "words"),
    [
        ("Crop", {"border": [2, 0, 2, 0]}, "inside the image"),
        ("Crop", {"border": [0, 2, 0, 0], "scale": [2, 1]}, "inside the image"),
        ("Crop", {"border": [-1, 0, 0, 0]}, "not negative"),
        ("Crop", {"border": [1, 1]}, "4 sizes"),
        ("ImageScaler", {"bias": [1.0, 2.0, 3.0]}, "one value per channel"),
        ("ScaledTanh", {"alpha": 1.0}, '"beta" is missing'),
    ],
)
def test_bad_input_is_refused(operator, attributes, words, tmp_path):
    assert_refused(operator, Case([np.ones((1, 1, 3, 3), np.float32)], attributes, opset=9), words, tmp_path)
