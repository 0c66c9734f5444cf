"""`sardonyx run --check-finite`."""

import json
from pathlib import Path

import numpy as np
import onnx
import pytest

from case_files import model
from command import DIGITS, backends, call, output_of

SAMPLE = DIGITS.with_name("sample.npy")


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def saved(nodes):
    onnx.save(model(f"(float[3] x) => (y) {{ {nodes} }}"), "model.onnx")
    return "model.onnx"


def findings(nodes, *arguments):
    result = call("run", saved(nodes), *arguments, "--check-finite", "--json")
    assert result.returncode == 1, result.stderr
    return [tuple(entry.values()) for entry in json.loads(result.stdout)["not_finite"]]


def test_a_finite_run_prints_what_it_would_without_the_check():
    assert output_of("run", DIGITS, SAMPLE, "--check-finite") == output_of("run", DIGITS, SAMPLE)


@pytest.mark.parametrize("backend", backends())
def test_nan_is_found_inside_a_fused_chain_that_hides_it(backend):
    nodes = "n = Neg(x)  root = Sqrt(n)  bad = IsNaN(root)  y = Where(bad, x, root)"
    assert findings(nodes, "x=[-1,4,9]", "--backend", backend) == [("root", "Sqrt", "root", [1], "nan", None)]


def test_after_an_infinity_it_looks_on_for_nan():
    nodes = "log = Log(x)  more = Neg(log)  sum = Add(log, more)  y = Neg(sum)"
    assert findings(nodes, "x=[1,2,0]") == [
        ("log", "Log", "log", [2], "-inf", None),
        ("sum", "Add", "sum", [2], "nan", None),
    ]


def test_an_input_that_has_nan_already_is_named():
    np.save("x.npy", np.float32([np.nan, 1, 2]))
    assert findings("y = Neg(x)", "x.npy") == [("y", "Neg", "y", [0], "nan", "x")]


def test_an_infinite_constant_counts_only_as_an_output():
    nodes = "top = Constant<value = float {inf}>()  y = Min(x, top)"
    assert "1 2 3" in output_of("run", saved(nodes), "x=[1,2,3]", "--check-finite")
    assert findings(nodes, "--output", "top") == [(None, None, "top", [], "inf", None)]


def test_nothing_is_saved_and_the_text_names_the_node():
    result = call("run", saved("y = Sqrt(x)"), "x=[1,-1,1]", "--check-finite", "-o", "out")
    assert result.returncode == 1
    assert result.stdout == 'The first NaN comes from node "y" (Sqrt)\n  element [1] of "y" is NaN\n'
    assert not Path("out").exists()


def test_each_file_of_a_folder_is_checked():
    Path("many").mkdir()
    np.save("many/a.npy", np.float32([-1, 1, 1]))
    np.save("many/b.npy", np.float32([1, 1, 1]))
    result = call("run", saved("y = Sqrt(x)"), "many", "--check-finite", "--json")
    assert result.returncode == 1
    keys = [list(json.loads(line)) for line in result.stdout.splitlines()]
    assert keys == [["input", "not_finite"], ["input", "outputs"]]
