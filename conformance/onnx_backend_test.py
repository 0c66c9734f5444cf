"""ONNX's own runner, as a second opinion that shares no code with `sardonyx conformance`."""

import onnx.backend.test
import pytest

from case_files import excepted_cases
from command import has_image_codecs
from onnx_backend import SardonyxBackend

# "Real" is left out: its cases write to the home folder and may download. suite_test.py runs those models.
CATEGORIES = ["Node", "Simple", "PyTorchConverted", "PyTorchOperator"]


def runner_tests():
    classes = onnx.backend.test.BackendTest(SardonyxBackend, __name__).test_cases
    for category in CATEGORIES:
        test_class = classes[f"OnnxBackend{category}ModelTest"]
        for method in dir(test_class):
            if method.startswith("test_") and method.endswith("_cpu"):
                yield method.removesuffix("_cpu"), getattr(test_class(method), method)


RUNNER_TESTS = dict(runner_tests())
EXCEPTED = set(excepted_cases())


def test_runner_has_every_case():
    assert len(RUNNER_TESTS) == 1905
    assert RUNNER_TESTS.keys() >= EXCEPTED


@pytest.mark.parametrize("name", sorted(RUNNER_TESTS.keys() - EXCEPTED))
def test_runner_agrees(name):
    if "image_decoder" in name and not has_image_codecs():
        pytest.skip("this build has no image codecs")
    RUNNER_TESTS[name]()
