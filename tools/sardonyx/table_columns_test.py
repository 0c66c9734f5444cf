"""A table feeds inputs by the names of its columns."""

import json
import unicodedata

import numpy as np
import pytest

from command import call, json_of, refusal_of
from echo_model import write, write_model

PIPELINE = """(float[n,1] age, string[n,1] plan) => (float[n,1] a, string[n,1] p) {
    a = Identity(age) p = Identity(plan) }"""
CLEAN = "id,plan,age\nC1,Köln 007,31.5\nC2,NA,\nC3,,45\n"
AGES, PLANS = [31.5, "nan", 45], ["Köln 007", "NA", ""]
EUROPEAN = CLEAN.replace(",", ";").replace(".", ",")

SAVED_AS = {
    "clean": CLEAN,
    "other_order": "age,plan\n31.5,Köln 007\nNA,NA\n45,\n",
    "letter_case": CLEAN.replace("id,plan,age", "ID,Plan,AGE"),
    "spaces_in_header": CLEAN.replace("id,plan,age", "id , plan,\u00a0age "),
    "spaces_everywhere": CLEAN.replace(",", ", "),
    "exact_name_wins": "Age,plan,age\n1,Köln 007,31.5\n2,NA,\n3,,45\n",
    "repeated_spare_column": "x,x,plan,age\n,,Köln 007,31.5\n,,NA,\n1,,,45\n",
    "index": CLEAN.replace("id,", ","),
    "title": "Customers by age, 2024\n" + CLEAN,
    "title_that_is_a_name": "Age;;\n;;\n" + EUROPEAN,
    "title_with_open_quote": '"Customers\n\n' + CLEAN,
    "decimal_commas": EUROPEAN,
    "separator_line": "sep=;\n" + EUROPEAN,
    "excel_unicode_text": ("\ufeff" + EUROPEAN.replace(";", "\t").replace("\n", "\r\n")).encode("utf-16-le"),
    "byte_order_mark": "\ufeffplan,age\nKöln 007,31.5\nNA,\n,45\n",
    "from_r": '"plan" "age"\n"1" "Köln 007" 31.5\n"2" "NA" NA\n"3" "" 45\n',
    "from_r_with_empty_column": '"plan","age","note"\n"1","Köln 007",31.5,\n"2","NA",NA,\n"3","",45,\n',
    "from_numpy": "# plan,age\nKöln 007,31.5\nNA,nan\n,45\n",
    "bars": CLEAN.replace(",", "|"),
    "empty_rows": "\n" + CLEAN.replace("\n", "\n,,\n\n"),
    "margins": "".join(f",{line},\n" for line in CLEAN.splitlines()),
    "other_separators_in_spare_cells": CLEAN.replace("C1", '"a;b\tc|d,\ne"').replace("C2", "a;b;c;d"),
}


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def values(graph, *arguments):
    return [output["values"] for output in json_of("run", write_model(graph), *arguments)["outputs"]]


def difference(a, b, declared="float[n,1]"):
    return f'({declared} "{a}", {declared} "{b}") => ({declared} y) {{ y = Sub("{a}", "{b}") }}'


@pytest.mark.parametrize("content", SAVED_AS.values(), ids=SAVED_AS)
def test_gives_the_clean_result(content):
    assert values(PIPELINE, write("t.csv", content)) == [AGES, PLANS]


@pytest.mark.parametrize(
    ("content", "skipped"),
    [
        ("Export,2024,\n" + CLEAN, 1),
        ("Export,2024,\n" + CLEAN, 2),
        (CLEAN.replace("age\n", "age\n,,years\n"), 2),
    ],
)
def test_header_is_among_the_skipped_lines_or_right_after_them(content, skipped):
    assert "line" in refusal_of("run", write_model(PIPELINE), write("t.csv", content))
    assert values(PIPELINE, "t.csv", "--skip-rows", skipped) == [AGES, PLANS]


@pytest.mark.parametrize(
    ("content", "words"),
    [
        ("age,plna\n1,x\n", 'no column is named "plan" (did you mean "plna"?); line 1 has "age", "plna"'),
        ("Title\nyears,tariff\n1,x\n", 'line 2 has "years", "tariff"'),
        ("31,basic\n", 'no column is named "plan"'),
        ("Age,AGE,plan\n1,2,x\n", 'line 1 has the name "age" twice'),
        ("age,plan\n", "the table has no rows"),
        ("age,plan,city\n1,x\n", "line 2 has 2 values, but line 1 has 3"),
        ("age,plan\n1,5,x\n", "line 2 has 3 values, but line 1 has 2"),
        ("age,plan\n1,x\nN/A,y\n", 'line 3, column 1 (age): "N/A" is not a number'),
        ("30,x\nage,plan\n1,x\n", "line 1 can be a title or data"),
    ],
)
def test_fault_is_named(content, words):
    message = refusal_of("run", write_model(PIPELINE), write("t.csv", content))
    assert message.startswith("t.csv: ")
    assert words in message


@pytest.mark.parametrize(
    ("name", "column"),
    [
        ("_2nd_loan____", "2nd loan (€)"),
        ("größe", "GRÖSSE"),
        ("café", unicodedata.normalize("NFD", "Café")),
        ("a b", " A B "),
    ],
)
def test_spellings_of_a_name(name, column):
    assert values(difference(name, "k"), write("t.csv", f"k,{column}\n2,5\n")) == [[3]]


def test_one_column_does_not_feed_two_inputs():
    assert "the other has none" in refusal_of(
        "run", write_model(difference("k", "K")), write("t.csv", "k\n2\n")
    )
    assert values(difference("k", "K"), write("t.csv", "K,k\n2,5\n")) == [[3]]


@pytest.mark.parametrize("declared", ["float[n]", "float[n,m]", "float[]", "int64[n,1]"])
def test_input_of_any_narrow_shape_takes_a_column(declared):
    assert values(difference("a", "b", declared), write("t.csv", "b,a\n2,5\n1,7\n")) == [[3, 6]]


def test_other_inputs_come_from_other_arguments():
    graph = difference("a", "b")
    assert values(graph, write("t.csv", "b,a\n2,5\n"), "b=1") == [[4]]
    assert values(graph, "a=t.csv", "b=t.csv") == [[3]]
    assert values(graph, write("one.csv", "id,b\nx,2\n"), write("two.csv", "id,a\nx,5\n")) == [[3]]


def test_chosen_columns_go_to_the_input_that_has_none():
    graph = "(float[n,1] k, float[n,2] x) => (float[n,2] y) { y = Mul(x, k) }"
    assert values(graph, write("t.csv", 'a,k,"b, c"\n1,10,2\n'), "--columns", '"b, c",A') == [[20, 10]]


def test_chosen_columns_may_be_numbered():
    graph = "(float[n,2] x) => (float[n,2] y) { y = Identity(x) }"
    assert values(graph, write("t.csv", ",0,1\n0,5.5,6.5\n1,0,1\n"), "--columns", "1,0") == [[6.5, 5.5, 1, 0]]


def test_columns_need_a_table():
    np.save("x.npy", np.ones((1, 1)))
    model = write_model(difference("a", "b"))
    assert "--columns is for a table" in refusal_of("run", model, "x.npy", "x.npy", "--columns", "a")


def test_two_tables_must_have_their_empty_rows_alike():
    model = write_model(difference("a", "b", "float[n,2]"))
    first, second = write("1.csv", "1,2\n,\n3,4\n"), write("2.csv", "p,q\n,\n1,2\n3,4\n")
    assert "1.csv and 2.csv" in refusal_of("run", model, first, second)
    first, second = write("1.csv", "1\n\n3\n4\n"), write("2.csv", "10\n20\n\n40\n")
    assert "1.csv and 2.csv" in refusal_of("run", write_model(difference("a", "b")), first, second)


@pytest.mark.parametrize("typed", ["Köln", "Oslo", " Köln", "KÖLN", unicodedata.normalize("NFD", "Köln")])
def test_near_miss_of_a_category_is_kept_and_pointed_out(typed):
    model = write_model("""(string[n,1] city) => (y) {
        flat = Flatten(city) y = ai.onnx.ml.OneHotEncoder<cats_strings = ["Köln"]>(flat) }""")
    result = call("run", model, write("t.csv", f"id,city\n1,{typed}\n2,{typed}\n"), "--json")
    assert json.loads(result.stdout)["outputs"][0]["values"] == [typed == "Köln"] * 2
    assert result.stderr.count('it knows "Köln"') == (typed not in ("Köln", "Oslo"))


def test_null_character_is_named():
    message = refusal_of("run", write_model(PIPELINE), write("t.csv", "age,plan\n1,x\0\n"))
    assert "line 2 has a null character" in message
    assert "--encoding" in refusal_of("run", "model.onnxtxt", write("t.csv", CLEAN.encode("utf-16le")))
