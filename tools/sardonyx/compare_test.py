"""`sardonyx compare`. compare_test.cpp has the tests that need a faulty backend."""

import json
from pathlib import Path

import numpy as np
import onnx
import pytest
from onnx import numpy_helper

from case_files import model
from command import DIGITS, backends, call, conformance, json_of, output_of, refusal_of

SAMPLE = DIGITS.with_name("sample.npy")
PAIR = "(float[3] x) => (float[3] twice, int64[1] size) { t = Neg(x)  twice = Add(t, t)  size = Shape(x) }"
X = "x=[1,2,300]"
TWICE = np.float32([-2, -4, -600])
needs_onednn = pytest.mark.skipif("onednn" not in backends(), reason="the build has one backend")


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def saved(text, **options):
    onnx.save(model(text, **options), "model.onnx")
    return "model.onnx"


def difference_of(*arguments):
    result = call("compare", *arguments, "--json")
    assert result.returncode == 1, result.stderr
    report = json.loads(result.stdout)
    assert not report["agrees"]
    return report


@needs_onednn
def test_every_step_of_the_example_agrees():
    steps = json_of("explain", DIGITS, SAMPLE)["steps"]
    fast = [step for step in steps if step["backend"] == "onednn" and step["nodes"]]
    report = json_of("compare", DIGITS, SAMPLE)
    assert (report["agrees"], report["step"], report["steps_agreeing"]) == (True, None, len(fast))
    assert [(output["name"], output["agrees"]) for output in report["outputs"]] == [("probabilities", True)]


@needs_onednn
def test_without_tolerance_rounding_is_a_fault_and_its_case_is_valid_onnx():
    report = difference_of(DIGITS, SAMPLE, "--tolerance", 0, "--save-case", "new/bug/")
    step = report["step"]
    assert json_of("explain", DIGITS, SAMPLE)["steps"][step["number"] - 1]["nodes"] == step["nodes"]
    case = onnx.load("new/bug/model.onnx")
    onnx.checker.check_model(case, full_check=True)
    assert [node.name for node in case.graph.node] == step["nodes"]
    assert conformance("new/bug", "--backend", "reference")["passed"] == 1
    assert conformance("new/bug")["failed"] == 1
    assert [path.name for path in Path("new").iterdir()] == ["bug"]


@needs_onednn
def test_text_fits_the_terminal():
    for options in ([], ["--tolerance", 0]):
        lines = call("compare", DIGITS, SAMPLE, *options).stdout.splitlines()
        assert 0 < max(len(line) for line in lines) <= 80


@needs_onednn
@pytest.mark.parametrize(
    "nodes",
    [
        "r = RandomUniformLike(x)  y = Add(x, r)",
        "r = Bernoulli(x)  y = ReduceMax(r)",
        "s = Shape(x)  c = ConstantOfShape(s)  e = Exp(c)  y = Mul(x, e)",
        "i = NonZero(x)  f = Cast<to = 1>(i)  y = Tanh(f)",
        "s = SequenceConstruct(x, x)  j = ConcatFromSequence<axis = 0>(s)  y = Softmax(j)",
        "z = Sub(x, x)  n = Div(z, z)  i = Log(z)  y = Concat<axis = 0>(n, i)",
        """n = Constant<value = int64 {3}>()
        y = Loop(n, "", x) <body = b (int64 i, bool go, float[1] v) => (bool go, float[1] w) {
            t = Mul(v, x)  w = Tanh(t) }>""",
    ],
)
def test_no_false_difference(nodes):
    assert json_of("compare", saved(f"(float[1] x) => (y) {{ {nodes} }}"), "x=[0.5]")["agrees"]


@needs_onednn
def test_many_random_outputs_share_their_further_runs():
    names = [f"r{i}" for i in range(2000)]
    nodes = " ".join(f"{name} = RandomUniformLike(x)" for name in names)
    report = json_of("compare", saved(f"(float[4] x) => (y, {', '.join(names)}) {{ y = Neg(x) {nodes} }}"))
    assert (report["agrees"], [output["name"] for output in report["outputs"]]) == (True, ["y"])


@needs_onednn
def test_nodes_may_share_a_name():
    proto = model("(float[4] x) => (float[4] y) { a = Softmax(x)  b = Softmax(a)  y = Softmax(b) }")
    for node in proto.graph.node:
        node.name = "same"
    onnx.save(proto, "model.onnx")
    assert json_of("compare", "model.onnx")["steps_agreeing"] == 3


def test_expected_outputs_come_in_many_forms():
    saved(PAIR)
    np.save("twice.npy", TWICE.astype(np.float64))
    Path("twice.csv").write_text("-2,-4,-600\n")
    onnx.save_tensor(numpy_helper.from_array(np.int64([3])), "size.pb")
    np.savez("named.npz", size=[3], twice=TWICE)
    np.savez("ordered.npz", TWICE, [3])
    output_of("run", "model.onnx", X, "-o", "folder")
    output_of("run", "model.onnx", X, "-o", "archive", "--format", "npz")
    for files in (
        ["twice.npy", "size.pb"],
        ["size.pb", "twice=twice.csv"],
        ["named.npz"],
        ["ordered.npz"],
        ["folder"],
        ["archive/outputs.npz"],
    ):
        report = json_of("compare", "model.onnx", X, *(f"--expect={file}" for file in files))
        assert [(entry["name"], entry["error"]) for entry in report["expected"]] == [
            ("twice", 0),
            ("size", 0),
        ]


def test_an_intermediate_can_be_expected():
    np.save("t.npy", np.float64([-1, -2, -300]))
    assert "t is equal" in output_of("compare", saved(PAIR), X, "--output", "t", "--expect", "t.npy")


@pytest.mark.parametrize(
    ("values", "error", "words"),
    [
        ([-2, -4.6, -600], 1e-3, "element [1] is -4, expected -4.6"),
        ([-2, np.nan, -600], "inf", "element [1] is -4, expected nan"),
        ([-2, -4], "inf", "shape"),
    ],
)
def test_a_wrong_output_is_described(values, error, words):
    np.save("wrong.npy", np.float32(values))
    report = difference_of(saved(PAIR), X, "--expect", "wrong.npy", "--save-case", "bug")
    (entry,) = report["expected"]
    assert entry["error"] == (error if error == "inf" else pytest.approx(error, rel=1e-3))
    assert words in entry["message"]
    assert (report["step"], report["case"]) == (None, None)
    assert not Path("bug").exists()


def test_tolerance_is_a_share_of_the_largest_value():
    np.save("near.npy", np.float32([-2.03, -4, -600]))
    assert json_of("compare", saved(PAIR), X, "--expect", "near.npy")["agrees"]
    difference_of("model.onnx", X, "--expect", "near.npy", "--tolerance", "1e-5")


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ([X, "--backend", "reference"], "give --expect"),
        ([X, "--tolerance", "-1"], "--tolerance takes"),
        ([X, "--tolerance", "nan"], "--tolerance takes"),
        (["--expect", "a.npy"], 'input "x" is missing'),
        ([X, "--expect", "absent.npy"], "absent.npy"),
        ([X, "--expect", "twcie=a.npy"], 'did you mean "twice"'),
        ([X, "--expect", "stray.npz"], 'stray.npz: no output is named "other"'),
        ([X, "--expect", "twice=a.npy", "--expect", "twice=a.npy"], "given twice"),
        ([X, *["--expect", "a.npy"] * 3], "no output is left"),
        ([X, "--expect", "."], "no output_0.npy"),
        ([X, "--expect", "a.npy", "--save-case", "."], "exists already"),
        ([X, "--expect", "a.npy", "--save-case", ""], "no name"),
    ],
)
def test_refusals(arguments, words):
    np.save("a.npy", TWICE)
    np.savez("stray.npz", other=TWICE)
    assert words in refusal_of("compare", saved(PAIR), *arguments)
