"""JSON files and literals."""

import json

import numpy as np
import pytest

from command import refusal_of
from echo_model import Echo

LISTS = [[0.5, -1.25, 2], [3.5, 1000, -0.125]]
INDENTED = json.dumps(LISTS, indent=2)

SAVED_AS = {
    "clean": json.dumps(LISTS),
    "under_the_name": json.dumps({"x": LISTS}),
    "byte_order_mark_and_crlf": "\ufeff" + INDENTED.replace("\n", "\r\n"),
    "empty_lines": "\n\n" + INDENTED.replace("\n", "\n\n"),
    "utf16": INDENTED.encode("utf-16"),
    "utf16_big_endian": ("\ufeff" + INDENTED).encode("utf-16-be"),
    "numbers_in_quotes": json.dumps([[str(number) for number in row] for row in LISTS]),
}


@pytest.mark.parametrize("name", ["x.json", "x.txt"])
@pytest.mark.parametrize("content", SAVED_AS.values(), ids=SAVED_AS)
def test_gives_the_clean_result(content, name, tmp_path):
    assert Echo(tmp_path, "float[n,3]").read(name, content).tolist() == LISTS


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (INDENTED[:-4], "not valid JSON"),
        ("Results\n" + INDENTED, "line 1, column 1"),
        ("[[0,5; 1; 2]]", "line 1, column 6"),
        ("[1, 2, 3]\n[4, 5, 6]\n", "line 2"),
        ('[["0,5", 1, 2]]', 'element [0, 0] is "0,5", not a number'),
        ("[[1, 2, 3], [4, 5]]", "item [1] is not a list of 3"),
        ("[[1, 2, [3]]]", "element [0, 2] is a list"),
        ("[[1, null, 3]]", "element [0, 1] is null"),
        ("[[1, 2], [3, 4]]", "2 rows of 2 values"),
        ('[{"a": 1}]', "an object inside"),
        ('{"x": [[1, 2, 3]], "x": [[4, 5, 6]]}', '"x" appears twice'),
        ('{"X": [[1, 2, 3]]}', 'did you mean "x"?'),
        ("{}", "no members"),
        pytest.param("[" * 100_000 + "]" * 100_000, "nested", id="deep"),
        pytest.param("[" * 1_000_000, "nested", id="deep_and_open"),
    ],
)
def test_fault_is_named(content, words, tmp_path):
    assert words in Echo(tmp_path, "float[n,3]").refusal("x.json", content)


def test_nan_and_infinity_as_python_and_sardonyx_write_them(tmp_path):
    values = [np.nan, np.inf, -np.inf]
    for content in (json.dumps(values), '["nan", "inf", "-inf"]'):
        np.testing.assert_array_equal(Echo(tmp_path, "float[n]").read("x.json", content), values)
    strings = ['say "NaN"', "\\", "NaN", '"' + "[" * 100]
    assert Echo(tmp_path, "string[n]").read("x.json", json.dumps(strings)).tolist() == strings


@pytest.mark.parametrize(
    ("declared", "argument", "expected"),
    [
        ("float[n]", "x=[1,2.5]", [1, 2.5]),
        ("float[n]", "[1,2.5]", [1, 2.5]),
        ("float[n,m]", "[[11]]", [[11]]),
        ("float[n]", "x=[]", []),
        ("float[n,2]", "x=[1,2]", [[1, 2]]),
        ("float", "x=-.5", -0.5),
        ("int64[1]", "x=5", [5]),
        ("uint64", f"x={2**64 - 1}", 2**64 - 1),
        ("bool", "x=true", True),
        ("string[n]", 'x=["a=b", "é"]', ["a=b", "é"]),
        ("string", 'x="hello"', "hello"),
    ],
)
def test_literal(declared, argument, expected, tmp_path):
    assert Echo(tmp_path, declared).result(argument).tolist() == expected


@pytest.mark.parametrize(
    ("declared", "argument", "words"),
    [
        ("float[n]", "x=[1,2", "the literal [1,2: this is not valid JSON"),
        ("int32", "x=2.5", "does not fit int32"),
        ("float[n,m]", "x=[1,2,3]", "could mean [1, 3] or [3, 1]"),
        ("string[n]", "x=[1]", "not a string"),
        ("seq(float[n])", "x=[1]", "only a .pb file"),
    ],
)
def test_wrong_literal(declared, argument, words, tmp_path):
    assert words in refusal_of("run", Echo(tmp_path, declared).model, argument)
