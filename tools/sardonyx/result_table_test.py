"""What `--format csv` writes."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from command import call, json_of, output_of, refusal_of
from echo_model import write, write_model

AS_CSV = ("-o", "out", "--format", "csv")
CLASSIFIER = """(float[n,2] x) => (int64[n] label, p) {
    label = ArgMax<axis = 1, keepdims = 0>(x)
    p = ai.onnx.ml.ZipMap<classlabels_strings = ["no", "-yes, really"]>(x) }"""


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def echo(declared):
    return f"({declared} x) => ({declared} y) {{ y = Identity(x) }}"


def table_of(graph, *arguments):
    output_of("run", write_model(graph), *arguments, *AS_CSV)
    return Path("out/outputs.csv").read_text()


@pytest.mark.parametrize(
    ("graph", "options", "expected"),
    [
        (CLASSIFIER, "", 'label,p_no,"p_-yes, really"\n1,0.1,0.9\n'),
        (CLASSIFIER, "--top 1", 'label,p_label_1,p_score_1\n1,"\'-yes, really",0.9\n'),
        (echo("float[n,2]"), "", "y_0,y_1\n0.1,0.9\n"),
        (echo("float[n,2]"), "--labels labels.txt", "y_crane,y_crane.1\n0.1,0.9\n"),
        (echo("float[n,2]"), "--top 5", "y_label_1,y_score_1,y_label_2,y_score_2\n1,0.9,0,0.1\n"),
        (echo("float[n,2]"), "--top 1 --labels labels.txt", "y_label_1,y_score_1\ncrane,0.9\n"),
    ],
)
def test_columns_are_named_after_the_outputs(graph, options, expected):
    write("labels.txt", "crane\ncrane\n")
    assert table_of(graph, "x=[[0.1, 0.9]]", *options.split()) == expected


@pytest.mark.parametrize(
    ("declared", "dtype"), [("float", np.float32), ("double", np.float64), ("int64", np.int64)]
)
def test_numbers_read_back_exactly(declared, dtype):
    array = np.random.default_rng(0).integers(0, 256, (50, 24), np.uint8).view(dtype)
    np.save("x.npy", array)
    table_of(echo(f"{declared}[n,m]"), "x.npy")
    read = pd.read_csv("out/outputs.csv", float_precision="round_trip")
    np.testing.assert_array_equal(read.to_numpy().astype(dtype), array)


def test_text_cannot_become_a_formula():
    table = write("t.csv", 'x;@id\n=1+1;-1,5\n+cmd;-2\n"a""b";-x\n@sum;+49 30\n')
    expected = "'@id,y\n\"-1,5\",'=1+1\n-2,'+cmd\n'-x,\"a\"\"b\"\n'+49 30,'@sum\n"
    assert table_of(echo("string[n]"), table, "--keep", "@id") == expected


def test_empty_result_is_still_a_row():
    assert table_of(echo("string[n]"), 'x=["", "a"]') == 'y\n""\na\n'


def test_empty_rows_keep_their_places():
    table = write("t.csv", "Title,,\n,,\nid,a,b\n,,\nC1,1,2\n\n,,\nC2,,4\n,,\n")
    assert table_of(echo("float[n,2]"), table, "--keep", "ID") == "id,y_0,y_1\n,,\nC1,1,2\n,,\nC2,nan,4\n,,\n"


def test_kept_column_may_be_a_feature_too():
    assert (
        table_of(echo("float[n,2]"), write("t.csv", "a,b\n01.50,2\n"), "--keep", "a")
        == "a,y_0,y_1\n01.50,1.5,2\n"
    )


def test_model_of_one_row_takes_them_in_turn():
    assert table_of(echo("float[1,2]"), write("t.csv", "a,b\n1,2\n3,4\n")) == "y_0,y_1\n1,2\n3,4\n"


def test_rows_of_one_sample_give_one_row():
    assert table_of(echo("float[n,1,2,2]"), write("t.csv", "a,b\n1,2\n3,4\n")) == "y_0,y_1,y_2,y_3\n1,2,3,4\n"


def test_json_names_the_file():
    printed = json_of("run", write_model(echo("bool[n]")), "x=[true, false]", *AS_CSV)
    assert printed == {"file": "out/outputs.csv", "rows": 2}
    assert list(pd.read_csv(printed["file"])["y"]) == [True, False]


@pytest.mark.parametrize(
    ("graph", "options", "words"),
    [
        ("(float[n,1] a) => (y, s) { y = Neg(a) s = ReduceSum(a) }", "", 'output "s" is float32 [1, 1]'),
        ("(float[n,1] a) => (s) { s = ReduceSum(a) }", "--keep id", "--keep needs a row of results"),
        ("(float[n] a) => (y) { y = Neg(a) }", "--top 1", "several scores for each row"),
        ("(float[n,1] a) => (s) { s = SequenceConstruct(a) }", "", "--format json"),
        ("(float[n,1] a) => (y) { y = Neg(a) }", "--keep key", 'no column is named "key"'),
    ],
)
def test_refusal_writes_nothing(graph, options, words):
    table = write("t.csv", "id,a\nC1,1\nC2,2\n")
    assert words in refusal_of("run", write_model(graph), table, *options.split(), *AS_CSV)
    assert not Path("out").exists()


def test_late_fault_leaves_the_old_file():
    write("out/outputs.csv", "old")
    result = call(
        "run", write_model(echo("float[n,1]")), write("t.csv", "1.5\n" * 100_000 + "oops\n"), *AS_CSV
    )
    assert (result.returncode, "line 100001" in result.stderr) == (2, True)
    assert [file.read_text() for file in Path("out").iterdir()] == ["old"]


def test_keep_needs_a_table_on_both_sides():
    model = write_model(echo("float[n,1]"))
    assert "no input is a table" in refusal_of("run", model, "x=1", "--keep", "id", *AS_CSV)
    assert "--format csv" in refusal_of("run", model, "x=1", "--keep", "id", "-o", "out", "--format", "npy")
