"""ONNX's own runner, as a second opinion that shares no code with `sardonyx conformance`."""

import numpy as np
import pytest
from onnx import helper
from onnx.backend.test import BackendTest

import sardonyx.backend
from case_files import excepted_cases, model

# "Real" is left out: its cases write to the home folder and may download. suite_test.py runs those models.
CATEGORIES = ["Node", "Simple"]


class ItemwiseRunner(BackendTest):
    """ONNX's runner compares the items of a sequence row by row, so a scalar item makes it raise."""

    @classmethod
    def assert_similar_outputs(cls, ref_outputs, outputs, *arguments, **options):
        for expected, actual in zip(ref_outputs, outputs, strict=True):
            BackendTest.assert_similar_outputs(expected, actual, *arguments, **options)


def runner_tests(runner):
    classes = runner(sardonyx.backend, __name__).test_cases
    for category in CATEGORIES:
        test_class = classes[f"OnnxBackend{category}ModelTest"]
        for method in dir(test_class):
            if method.startswith("test_") and method.endswith("_cpu"):
                yield method.removesuffix("_cpu"), getattr(test_class(method), method)


RUNNER_TESTS = dict(runner_tests(BackendTest))
SCALAR_IN_SEQUENCE = "test_loop16_seq_none"
EXCEPTED = set(excepted_cases())


def test_runner_has_every_case():
    assert len(RUNNER_TESTS) == 2228 + 23
    assert RUNNER_TESTS.keys() >= EXCEPTED


@pytest.mark.parametrize("name", sorted(RUNNER_TESTS.keys() - EXCEPTED - {SCALAR_IN_SEQUENCE}))
def test_runner_agrees(name):
    RUNNER_TESTS[name]()


def test_runner_agrees_item_by_item_where_it_cannot_compare():
    outputs = [[np.array(0.0)]]
    with pytest.raises(TypeError):
        BackendTest.assert_similar_outputs(outputs, outputs, rtol=0, atol=0)
    dict(runner_tests(ItemwiseRunner))[SCALAR_IN_SEQUENCE]()


def test_inputs_come_by_name_in_order_or_alone():
    prepared = sardonyx.backend.prepare(model("(float[2] x) => (float[2] y) { y = Neg(x) }"))
    x = np.float32([1, -2])
    for inputs in ({"x": x}, [x], x):
        assert prepared.run(inputs)[0].tolist() == [-1, 2]
    with pytest.raises(sardonyx.InvalidArgument, match="2 values"):
        prepared.run([x, x])


def test_one_node_runs_without_a_model():
    clip = helper.make_node("Clip", ["x", "", "most"], ["y"])
    (y,) = sardonyx.backend.run_node(clip, [np.float32([1, 5]), np.float32(3)])
    assert y.tolist() == [1, 3]
