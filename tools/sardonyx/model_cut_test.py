"""`--output`, which cuts a model down to the values that are asked for."""

from pathlib import Path

import numpy as np
import onnx
import pytest
from onnx import numpy_helper

from case_files import model
from command import DIGITS, json_of, output_of, refusal_of

SAMPLE = DIGITS.with_name("sample.npy")


@pytest.fixture
def branches(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    text = """(float[2] a, float[2] b) => (float[2] y) {
        left = Neg(a)  right = Add(b, w)  y = NoSuchOperator(left, right) }"""
    onnx.save(model(text, w=np.float32([10, 20])), "model.onnx")
    return "model.onnx"


def fetched(*arguments):
    return [(output["name"], output["values"]) for output in json_of("run", *arguments)["outputs"]]


def test_a_value_inside_a_fused_step_can_be_fetched():
    names = ["/1/Relu_output_0", "/0/Conv_output_0"]
    (first, relu), (second, conv) = fetched(DIGITS, SAMPLE, *(f"--output={name}" for name in names))
    assert [first, second] == names
    assert min(conv) < 0
    np.testing.assert_array_equal(relu, np.maximum(conv, 0))


def test_only_what_is_needed_runs(branches):
    assert "NoSuchOperator" in refusal_of("run", branches, "--random")
    assert fetched(branches, "b=[1,2]", "--output", "right") == [("right", [11, 22])]
    steps = json_of("explain", branches, "--output", "right")["steps"]
    assert [step["operators"] for step in steps] == [["Add"]]


@pytest.mark.parametrize("unneeded", ["a.npy", "a.csv", "a.json", "a.pb", "a=[5,6]"])
def test_files_fill_the_same_inputs_as_without_it(branches, unneeded):
    np.save("a.npy", np.float32([5, 6]))
    Path("a.csv").write_text("5,6\n")
    Path("a.json").write_text("[5,6]")
    onnx.save_tensor(numpy_helper.from_array(np.float32([5, 6])), "a.pb")
    np.save("b.npy", np.float32([1, 2]))
    assert fetched(branches, unneeded, "b.npy", "--output", "right") == [("right", [11, 22])]


def test_inputs_weights_and_repeats_can_be_fetched(branches):
    options = [f"--output={name}" for name in ("a", "w", "left", "left")]
    assert (
        fetched(branches, "a=[1,2]", *options) == [("a", [1, 2]), ("w", [10, 20])] + [("left", [-1, -2])] * 2
    )


def test_a_fetched_value_can_be_saved(branches):
    output_of("run", branches, "a=[1,2]", "--output", "left", "-o", "out", "--format", "pb")
    np.testing.assert_array_equal(numpy_helper.to_array(onnx.load_tensor("out/output_0.pb")), [-1, -2])


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("/1/Rleu_output_0", 'did you mean "/1/Relu_output_0"'),
        ("/1/Relu", 'is a node, not a value; its result is "/1/Relu_output_0"'),
        ("out.npy", "`sardonyx inspect` lists them"),
        ("", "name"),
    ],
)
def test_a_wrong_name_gets_a_hint(name, words):
    assert words in refusal_of("run", DIGITS, SAMPLE, "--output", name)
