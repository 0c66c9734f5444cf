"""The runner itself: above all, that it fails what it should."""

import json
from xml.etree import ElementTree

import numpy as np
import onnx
import pytest
from onnx import numpy_helper

from case_files import model, write_case, write_data_set
from command import call, conformance, failures_in, refusal_of

SUBTRACT = model("(float[n] a, float[n] b) => (float[n] y) { y = Sub(a, b) }")
INPUTS = {"a": np.float32([5, 1001]), "b": np.float32([4, 1])}
RIGHT = {"y": np.float32([1, 1000])}
WRONG = {"y": np.float32([1, 1002])}


def failure_of(folder, *options):
    (case,) = conformance(folder, *options)["cases"]
    return case.get("message")


@pytest.fixture
def tree(tmp_path):
    write_case(tmp_path / "good", SUBTRACT, INPUTS, RIGHT)
    write_case(tmp_path / "deep/er/bad<&>", SUBTRACT, INPUTS, WRONG)
    (tmp_path / "deep/loop").symlink_to(tmp_path)
    return tmp_path


def test_text_report_names_the_first_difference(tree):
    result = call("conformance", tree)
    assert result.returncode == 1
    assert result.stdout.splitlines()[:2] == [
        'FAILED bad<&>: output "y": element [1] is 1000, expected 1002',
        "1 of 2 cases passed (0 by a rule of the exceptions file), 1 failed",
    ]


def test_junit_report(tree):
    conformance(tree, "--junit", tree / "report.xml")
    suite = ElementTree.parse(tree / "report.xml").getroot()
    assert (suite.get("tests"), suite.get("failures")) == ("2", "1")
    assert [case.get("name") for case in suite.findall("testcase[failure]")] == ["bad<&>"]


def test_filter(tree):
    assert [case["name"] for case in conformance(tree, "--filter", r"^g\w+d$")["cases"]] == ["good"]
    assert "no cases match" in refusal_of("conformance", tree, "--filter", "ugly")
    assert "regular expression" in refusal_of("conformance", tree, "--filter", "(")


def test_folder_with_many_ways_to_it_is_searched_once(tmp_path):
    write_case(tmp_path / "30/good", SUBTRACT, INPUTS, RIGHT)
    for level in range(30):
        (tmp_path / str(level)).mkdir()
        for name in "ab":
            (tmp_path / str(level) / name).symlink_to(f"../{level + 1}")
    assert conformance(tmp_path / "0")["passed"] == 1


def test_deeply_nested_rules_are_refused(tree):
    (tree / "rules.json").write_text("[" * 1_000_000)
    assert "nested" in refusal_of("conformance", tree, "--exceptions", tree / "rules.json")


def test_no_cases_is_an_error(tmp_path):
    assert "no cases found" in refusal_of("conformance", tmp_path)
    assert "no such folder" in refusal_of("conformance", tmp_path / "absent")


@pytest.mark.parametrize(
    ("outputs", "words"),
    [
        ({"y": np.float64([1, 1000])}, "the type is float32, expected float64"),
        ({"y": np.float32([[1, 1000]])}, "the shape is [2], expected [1, 2]"),
        ({"y": np.float32([np.nan, 1000])}, "element [0] is 1, expected nan"),
        ({"y": np.float32([1, np.inf])}, "element [1] is 1000, expected inf"),
        ({}, "0 of the model's 1 outputs"),
        (RIGHT | {"z": RIGHT["y"]}, "no output left"),
    ],
)
def test_difference_is_found(outputs, words, tmp_path):
    assert words in failure_of(write_case(tmp_path, SUBTRACT, INPUTS, outputs))


def test_integers_have_no_tolerance(tmp_path):
    negate = model("(int64 x) => (int64 y) { y = Neg(x) }")
    write_case(tmp_path, negate, {"x": np.array(-(2**60))}, {"y": np.array(2**60 + 1)})
    assert f"is {2**60}, expected {2**60 + 1}" in failure_of(tmp_path)


def test_case_states_its_own_tolerance(tmp_path):
    assert failure_of(write_case(tmp_path / "loose", SUBTRACT, INPUTS, WRONG, rtol=0.01)) is None
    near = {"y": np.float32([1, 1000.5])}
    assert failure_of(write_case(tmp_path / "usual", SUBTRACT, INPUTS, near)) is None
    assert failure_of(write_case(tmp_path / "tight", SUBTRACT, INPUTS, near, rtol=1e-5))


def test_every_data_set_runs(tmp_path):
    write_case(tmp_path, SUBTRACT, INPUTS, RIGHT)
    write_data_set(tmp_path / "test_data_set_1", INPUTS, WRONG)
    assert failure_of(tmp_path).startswith("test_data_set_1: ")


def test_case_without_data_fails(tmp_path):
    onnx.save(SUBTRACT, tmp_path / "model.onnx")
    assert "no test_data_set" in failure_of(tmp_path)


def test_inputs_bind_by_name_and_else_by_position(tmp_path):
    write_case(tmp_path, SUBTRACT, dict(reversed(INPUTS.items())), RIGHT)
    assert failure_of(tmp_path) is None
    onnx.save_tensor(numpy_helper.from_array(INPUTS["b"], "stale"), tmp_path / "test_data_set_0/input_0.pb")
    assert failure_of(tmp_path) is None


def test_freezing_lets_nodes_fold(tmp_path):
    graph = model("(float[n] a, float[n] b) => (float[n] y) { c = Abs(b)  y = Sub(a, c) }")
    write_case(tmp_path, graph, INPUTS, RIGHT)
    for options, nodes in (([], 2), (["--freeze"], 1)):
        report = conformance(tmp_path, *options)
        assert (report["passed"], report["nodes"]) == (1, nodes)


@pytest.mark.parametrize(
    ("rule", "passes"),
    [({"atol": 2}, True), ({"atol": 0.5}, False), ({"one_of": [1, 1000]}, True), ({"one_of": [0, 1]}, False)],
)
def test_exception_is_applied_and_counted(rule, passes, tree):
    (tree / "rules.json").write_text(json.dumps({"rules": [{"cases": ["bad<&>"], "reason": "why", **rule}]}))
    report = conformance(tree, "--exceptions", tree / "rules.json")
    assert (report["passed"], report["excepted"]) == (1 + passes, passes)
    assert list(failures_in(report)) == ([] if passes else ["bad<&>"])


@pytest.mark.parametrize("text", ["{", "[]", '{"rules": [{"cases": ["good"], "reason": "just because"}]}'])
def test_malformed_exceptions_are_refused(text, tree):
    (tree / "rules.json").write_text(text)
    assert "rules.json: " in refusal_of("conformance", tree, "--exceptions", tree / "rules.json")
