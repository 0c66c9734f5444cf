"""CSV and its relatives give the clean file's result, or a message with the cause."""

import numpy as np
import pandas as pd
import pytest

from echo_model import Echo

TABLE = np.array([[0.5, -1.25, 2], [3.5, 1000, -0.125]], np.float32)
CLEAN = "0.5,-1.25,2\n3.5,1000,-0.125\n"
EUROPEAN = CLEAN.replace(",", ";").replace(".", ",")

SAVED_AS = {
    "clean": CLEAN,
    "tabs": CLEAN.replace(",", "\t"),
    "semicolons": CLEAN.replace(",", ";"),
    "bars": CLEAN.replace(",", "|"),
    "aligned_with_spaces": "  0.5  -1.25   2\n  3.5   1000  -0.125 \n",
    "spaces_after_commas": CLEAN.replace(",", ", "),
    "decimal_commas": EUROPEAN,
    "decimal_commas_and_tabs": EUROPEAN.replace(";", "\t"),
    "decimal_commas_in_quotes": '"0,5","-1,25",2\n"3,5",1000,"-0,125"\n',
    "all_in_quotes": '"0.5","-1.25","2"\n"3.5","1000","-0.125"\n',
    "exponents_and_signs": "5E-01,\u22121.25,+2\n3.5,1.00E+03,-.125\n",
    "byte_order_mark": "\ufeff" + CLEAN,
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "no_last_line_break": CLEAN.strip(),
    "utf16": ("\ufeff" + CLEAN.replace(",", "\t").replace("\n", "\r\n")).encode("utf-16-le"),
    "utf16_big_endian": ("\ufeff" + CLEAN).encode("utf-16-be"),
    "utf32": CLEAN.encode("utf-32"),
    "title_with_commas": "Sizes, in cm, of March\nx1,x2,x3\n" + CLEAN,
    "header": "x1,x2,x3\n" + CLEAN,
    "header_in_quotes": '"width, cm","height\n(cm)","""depth"""\n' + CLEAN,
    "title": "Measurements of March 2024\n" + CLEAN,
    "title_in_brackets": "[mm]\n" + CLEAN,
    "title_and_header": "Messung, erste;;\n;;\na;b;c\n" + EUROPEAN,
    "numpy_comment": "# 2 rows\n# a,b,c\n" + CLEAN,
    "excel_separator_line": "sep=;\n" + EUROPEAN,
    "empty_rows": "\n" + CLEAN.replace("\n", "\n\n,,\n"),
    "separator_after_each_row": CLEAN.replace("\n", ",\n"),
    "starts_in_second_column": ",a,b,c\n,0.5,-1.25,2\n,3.5,1000,-0.125\n",
}


@pytest.mark.parametrize("content", SAVED_AS.values(), ids=SAVED_AS)
def test_gives_the_clean_result(content, tmp_path):
    np.testing.assert_array_equal(Echo(tmp_path, "float[n,m]").read("t.csv", content), TABLE, strict=True)


@pytest.mark.parametrize(
    ("content", "words"),
    [
        ("", "empty"),
        ("a,b,c\n", "no line of it is a row of numbers"),
        ("1,2,3\n4,5\n", "line 2 has 2 values, but line 1 has 3"),
        ("1,2\n3,4,5\n", "line 1 has 2 values, but line 2 has 3"),
        ("a,b\nlow,high\n1,2\n", 'line 2: "high" is not a number'),
        ("age\nunknown\n31\n", 'line 2: "unknown" is not a number'),
        ("id,a\nC1,2\n", "choose the columns with --columns"),
        (b"1,2\n3,4\xff\n", "line 2 is not text in UTF-8"),
        ("1,2\n".encode("utf-16") + b"\0\xd8", "line 2 is not valid UTF-16"),
        ("a,b,c\n1,2,3\n4,five,6\n", 'line 3, column 2 (b): "five" is not a number'),
        ("N/A,N/A,N/A\n4,5,6\n", '"N/A" is not a number'),
        ("5%,6%,7%\n4,5,6\n", '"5%" is not a number'),
        ("1,2,3\ntotal,2,3\n", '"total" is not a number'),
        ('"1,234.5",2,3\n', "thousands"),
        ("1.234,5;2;3\n", "thousands"),
        ("0,5;1.5;2\n", "decimal mark"),
        (",a,b,c\n0,1.5,2,3\n1,4,5,6\n", "number the rows"),
        (",a\n0,1.5\n1,4\n", "number the rows"),
        (",0,1,2\n0,1.5,2,3\n", "number the rows"),
        ("a,b\n7,2,3\n", "the header names 2 columns"),
        ('"a","b"\n"1",1,2\n"2",3,4\n', "number the rows"),
        (",400,410\n0,1.5,2\n1,3,4\n", "number the rows"),
        ("Unnamed: 0,a\n0,1.5\n", "number the rows"),
        ("1e39,2,3\n", "does not fit float32"),
        ("[\n1,\n2,\n3", "not valid JSON"),
    ],
)
def test_fault_is_named(content, words, tmp_path):
    assert words in Echo(tmp_path, "float[n,m]").refusal("t.csv", content)


@pytest.mark.parametrize(
    ("content", "option", "expected"),
    [
        ("1,5\n2,25\n", "--decimal ,", [[1.5], [2.25]]),
        ("1,5\n2,25\n", "--separator ,", [[1, 5], [2, 25]]),
        ("1.125;2\n", "--decimal .", [[1.125, 2]]),
        ("1,125\t2\n", "--decimal ,", [[1.125, 2]]),
        ("0,1,2\n0.5,1.5,2.5\n", "--skip-rows 1", [[0.5, 1.5, 2.5]]),
        ("0,1,2\n0.5,1.5,2.5\n", "--skip-rows 0", [[0, 1, 2], [0.5, 1.5, 2.5]]),
        ("2019,2020\n0.5,1.5\n2.5,3.5\n", "--skip-rows 1", [[0.5, 1.5], [2.5, 3.5]]),
        ("Report,2024\na,b\n1,2\n", "--skip-rows 2", [[1, 2]]),
        ("name,2023,2024\n1,2,3\n", "--skip-rows 1", [[1, 2, 3]]),
    ],
)
def test_ambiguity_is_refused_with_the_option_that_settles_it(content, option, expected, tmp_path):
    echo = Echo(tmp_path, "float[n,m]")
    message = echo.refusal("t.csv", content)
    assert "line 1" in message
    assert option.split()[0] in message
    assert echo.read("t.csv", content, *option.split()).tolist() == expected


@pytest.mark.parametrize(
    ("declared", "rows", "columns", "shape"),
    [
        ("float[n,1,4,4]", 4, 4, (1, 1, 4, 4)),
        ("float[n,1,4,4]", 5, 16, (5, 1, 4, 4)),
        ("float[n,2]", 3, 2, (3, 2)),
        ("float[n]", 5, 1, (5,)),
        ("float[n]", 1, 5, (5,)),
        ("float", 1, 1, ()),
    ],
)
def test_rows_and_columns_take_the_shape_of_the_input(declared, rows, columns, shape, tmp_path):
    table = np.arange(rows * columns, dtype=np.float32).reshape(rows, columns) + 1
    content = "\n".join(",".join(f"{number:g}" for number in row) for row in table)
    read = Echo(tmp_path, declared).read("t.csv", content)
    np.testing.assert_array_equal(read, table.reshape(shape), strict=True)


def test_transposed_table_is_not_reshaped(tmp_path):
    message = Echo(tmp_path, "float[3,2]").refusal("t.csv", CLEAN)
    assert '2 rows of 3 values, and input "x" takes [3, 2]' in message


def test_integers_are_exact(tmp_path):
    echo = Echo(tmp_path, "int64[n]")
    assert echo.read("t.csv", f"{2**63 - 1},{-(2**63)},7.0").tolist() == [2**63 - 1, -(2**63), 7]
    assert "line 1, column 2: 2.5 does not fit int64" in echo.refusal("t.csv", "1,2.5,3")
    assert "does not fit int64" in echo.refusal("t.csv", f"{2**63}")


def test_booleans_and_missing_values(tmp_path):
    assert Echo(tmp_path, "bool[n]").read("t.csv", "TRUE,false,1").tolist() == [True, False, True]
    read = Echo(tmp_path, "float[n]").read("t.csv", "NaN,-inf,1")
    np.testing.assert_array_equal(read, [np.nan, -np.inf, 1])


def test_strings_need_to_be_told_of_a_header(tmp_path):
    echo, content = Echo(tmp_path, "string[n,2]"), 'city;note\nKöln;"a;b ""c"""\n'
    assert "--skip-rows" in echo.refusal("t.csv", content)
    assert echo.read("t.csv", content, "--skip-rows", "1").tolist() == [["Köln", 'a;b "c"']]


@pytest.mark.parametrize(
    ("content", "encoding"),
    [
        (CLEAN, "utf-16le"),
        (CLEAN, "utf-16be"),
        ("Größe;Höhe;°C\n" + EUROPEAN, "cp1252"),
        ("幅,高,奥\n" + CLEAN, "shift_jis"),
    ],
)
def test_other_encodings_must_be_named(content, encoding, tmp_path):
    echo = Echo(tmp_path, "float[n,m]")
    assert "--encoding" in echo.refusal("t.csv", content.encode(encoding))
    np.testing.assert_array_equal(echo.read("t.csv", content.encode(encoding), "--encoding", encoding), TABLE)


def test_byte_order_mark_overrules_the_option(tmp_path):
    read = Echo(tmp_path, "string[n]").read("t.csv", "\ufeffx\nKöln\n", "--encoding", "cp1252")
    assert read.tolist() == ["Köln"]


@pytest.mark.parametrize(
    "content", ["C1,2\nC2,3\n", "id,a\nC1,2\nC2,3\n", "a,b\n<0.5,2\n1,3\n", "5%,2\n1,3\n"]
)
def test_skipping_a_row_of_data_is_never_advised(content, tmp_path):
    assert "--skip-rows" not in Echo(tmp_path, "float[n,2]").refusal("t.csv", content)


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        (",2\n3,4\n", [[np.nan, 2], [3, 4]]),
        ("NA;NA\n1,5;4\n", [[np.nan, np.nan], [1.5, 4]]),
        ("a\tb\n\t2\n\t4\n", [[np.nan, 2], [np.nan, 4]]),
        ('""\n2.5\n', [[np.nan], [2.5]]),
    ],
)
def test_missing_values_keep_their_places(content, expected, tmp_path):
    np.testing.assert_array_equal(Echo(tmp_path, "float[n,m]").read("t.csv", content), expected)


def test_column_does_not_become_a_row(tmp_path):
    echo = Echo(tmp_path, "float[n,2]")
    assert "beside an empty column" in echo.refusal("t.csv", "1.5,\n3.0,\n")
    assert "2 rows of 1 value" in echo.refusal("t.csv", "a\n1.5\n3.0\n")


LONG = 100_000


@pytest.mark.parametrize(
    ("row", "last", "words"),
    [
        (",1,2", "7,1,2", "column 1 is filled"),
        ("1,2,", "1,2,7", "has 3 values"),
        ("1;2", "1.125;2", "decimals or thousands"),
        ("1;2,5", "1.5;2", "decimal mark"),
    ],
)
def test_rows_beyond_the_sample_are_held_to_its_layout(row, last, words, tmp_path):
    message = Echo(tmp_path, "float[n,m]").refusal(
        "t.csv", f"{row}\n" * LONG + last, "--separator", row.strip("12")[0]
    )
    assert f"line {LONG + 1}" in message
    assert words in message


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_cells_may_cross_the_blocks_of_a_file(encoding, tmp_path):
    cells = [[f"é{i}\n𝄞" * (i % 7), f'"{i}", {"x" * (i % 23)}'] for i in range(20_000)]
    content = (
        pd.DataFrame(cells, columns=["a", "b"]).to_csv(index=False, lineterminator="\r\n").encode(encoding)
    )
    assert Echo(tmp_path, "string[n,2]").read("t.csv", content, "--skip-rows", "1").tolist() == cells


@pytest.mark.parametrize(
    ("content", "options", "expected"),
    [
        ("good, really\nbad, truly\n", "--skip-rows 0", ["good, really", "bad, truly"]),
        ("review\ngood,really\nbad,truly\n", "--skip-rows 1", ["good,really", "bad,truly"]),
        ('x\n"a, ""b"""\nNA\n 007 \n', "", ['a, "b"', "NA", " 007 "]),
        ("Reviews\nid,X\n1,good\n2,\n", "", ["good", ""]),
        ('"a\nb"\nx\n', "--skip-rows 0 --separator none", ['"a', 'b"', "x"]),
        ('"a\nb"\nx\n', "--skip-rows 0 --separator ,", ["a\nb", "x"]),
        ("a,b\n", "--skip-rows 0 --separator ,", ["a", "b"]),
    ],
)
def test_one_string_on_each_line(content, options, expected, tmp_path):
    assert Echo(tmp_path, "string[n]").read("t.csv", content, *options.split()).tolist() == expected


@pytest.mark.parametrize(
    ("declared", "content", "options", "words"),
    [
        ("string[n]", "id,text\n1,good\n", "--skip-rows 1", "--columns"),
        ("string[n]", "1\tgood\n2\tbad\n", "--skip-rows 0", "--separator tab"),
        ("string[n]", '"It was late.\nWe left."\n', "--skip-rows 0", "lines 1 to 2"),
        ("string[n]", "good\nx\nbad\n", "", "line 1 can be a header or data"),
        ("string[n]", "good\n\nx\nbad\n", "", "--skip-rows"),
        ("string[n]", "Good\nX, or y\nFine, thanks\n", "", "--skip-rows"),
        ("string[n]", "A, x, b\nFine, thanks, bye\n", "", "--skip-rows"),
        ("string[n]", "id,text\n1,good\n2,bad, very\n", "--skip-rows 1", "--columns"),
        ("float[n,2]", ",a\n0,1\n", "--skip-rows 1", "number the rows"),
        ("float[n,2]", "id,a,b\n1,1,2\n2,3,4\n", "", "--columns"),
        ("string[n,2]", "x;y,z\nu;v,w\n", "--skip-rows 0", "--separator"),
    ],
)
def test_doubtful_table_is_refused(declared, content, options, words, tmp_path):
    assert words in Echo(tmp_path, declared).refusal("t.csv", content, *options.split())
