"""Tables, text and pictures from everyday jobs, each with its right result.

The tables are spelt as pandas' to_csv writes them. Where a file can be read in two ways, the right result is
status 2 and a message with the given words.
"""

import csv
import io
import json
import subprocess
import wave
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from math import nan
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import pytest
from PIL import Image

from command import BINARY, has_image_codecs


@dataclass(frozen=True)
class Result:
    status: int
    stdout: str
    stderr: str
    folder: Path

    def output(self) -> Any:
        return json.loads(self.stdout)["outputs"][0]


Check = Callable[[Result], bool]
Files = Mapping[str, str | bytes]


@dataclass(frozen=True)
class Case:
    graph: str
    files: Files
    arguments: str
    is_right: Check


# Right results


def gives(expected: Any) -> Check:
    want = np.asarray(expected)

    def check(result: Result) -> bool:
        if result.status != 0 or result.output()["shape"] != list(want.shape):
            return False
        values = result.output()["values"]
        if want.dtype.kind == "U":
            return bool(values == want.ravel().tolist())
        return bool(np.allclose([float(value) for value in values], want.ravel(), equal_nan=True))

    return check


def says(words: str) -> Check:
    """A note, a warning or an error will do."""
    return lambda result: result.status in (0, 2) and words.lower() in result.stderr.lower()


def refuses(words: str) -> Check:
    return lambda result: result.status == 2 and says(words)(result)


def labels_best(label: str) -> Check:
    return lambda result: result.status == 0 and result.output()["top"][0][0]["label"] == label


def is_cell(cell: str, want: str | float) -> bool:
    if isinstance(want, str):
        return cell == want
    try:
        return bool(np.isclose(float(cell or "nan"), want, equal_nan=True))
    except ValueError:
        return False


def writes(*expected: list[str | float], status: int = 0) -> Check:
    """out/outputs.csv has a header, and then rows that start with these cells, in any order.

    Further rows are allowed only where something failed, since a file that cannot be run may get one.
    """

    def check(result: Result) -> bool:
        path = result.folder / "out/outputs.csv"
        if result.status != status or not path.exists():
            return False
        with path.open(encoding="utf-8", newline="") as file:
            rows = list(csv.reader(file))[1:]
        return (status != 0 or len(rows) == len(expected)) and all(
            any(len(row) >= len(want) and all(map(is_cell, row, want)) for row in rows) for want in expected
        )

    return check


# Models and files


def echo(declared: str) -> str:
    return f"g ({declared} x) => ({declared} y) {{ y = Identity(x) }}"


def difference(a: str, b: str) -> str:
    return f"g (float[n,1] {a}, float[n,1] {b}) => (float[n,1] y) {{ y = Sub({a}, {b}) }}"


# As skl2onnx makes it: one input for each column. y is age, or -1 if that is missing, plus the plan's code.
PIPELINE = """g (float[n,1] age, string[n,1] plan) => (float[n,1] y) {
    filled = ai.onnx.ml.Imputer<imputed_value_floats = [-1.0], replaced_value_float = nan>(age)
    code = ai.onnx.ml.LabelEncoder<keys_strings = ["007", "NA", "", "a, b"],
        values_floats = [100.0, 200.0, 300.0, 400.0], default_float = 0.0>(plan)
    y = Add(filled, code) }"""
CUSTOMERS = 'id,plan,age\nC1,007,31.0\nC2,NA,\nC3,,45.0\nC4,"a, b",52.0\n'
# Converted classifiers end in ZipMap by default.
ZIPPED = 'g (float[n,2] x) => (z) { z = ai.onnx.ml.ZipMap<classlabels_strings = ["no", "yes"]>(x) }'
BRIGHTNESS = """g (uint8[n,1,2,2] x) => (uint8[n,1] y) <int64[2] axes = {2, 3}> {
    y = ReduceMax<keepdims = 0>(x, axes) }"""
PIXELS = np.arange(72, dtype=np.uint8).reshape(4, 6, 3) * 3
DEEP = np.array([[0, 1000], [1001, 4095]], np.uint16)
AS_CSV = "-o out --format csv"


def picture(pixels: Any, form: str, **options: Any) -> bytes:
    buffer = io.BytesIO()
    Image.fromarray(pixels).save(buffer, form, **options)
    return buffer.getvalue()


def turned(form: str) -> bytes:
    exif = Image.Exif()
    exif[0x0112] = 6
    return picture(PIXELS, form, exif=exif, lossless=True)


def grey(level: int, form: str = "PNG") -> bytes:
    return picture(np.full((2, 2), level, np.uint8), form)


def silence() -> bytes:
    buffer = io.BytesIO()
    with wave.open(buffer, "wb") as file:
        file.setparams((1, 2, 16_000, 0, "NONE", ""))
        file.writeframes(bytes(8))
    return buffer.getvalue()


def one(declared: str, content: str | bytes, is_right: Check, options: str = "") -> Case:
    """One file, through a model that returns its input."""
    return Case(echo(declared), {"data": content}, f"data {options}", is_right)


def labelled(name: str, content: str | bytes, is_right: Check, options: str = "") -> Case:
    return Case(echo("float[1,2]"), {name: content}, f"x=[[2,1]] --labels {name} {options}", is_right)


UPRIGHT = gives([np.rot90(PIXELS, -1)])
TREE: Files = {"in/a.png": grey(10), "in/cats/a.png": grey(20), "in/cats/old/a.png": grey(30)}
TREE_ROWS: list[list[str | float]] = [["in/a.png", 10], ["in/cats/a.png", 20], ["in/cats/old/a.png", 30]]
WINDOWS_CITY = "city\nKöln\n".encode("cp1252")
WINDOWS_LABELS = "Köln\nParis\n".encode("cp1252")

CASES: dict[str, Case] = {
    # In a table of one column, pandas writes a missing value as "".
    "missing_value_in_one_column": one("float[n,1]", 'age\n66.0\n""\n29.0\n', gives([[66], [nan], [29]])),
    "rows_of_two_files_shift": Case(
        difference("a", "b"),
        {"a.csv": 'a\n10.0\n""\n30.0\n', "b.csv": 'b\n""\n2.0\n3.0\n'},
        "a=a.csv b=b.csv",
        gives([[nan], [nan], [27]]),
    ),
    "empty_string": one("string[n]", 'text\ngood\n""\nbad\n', gives(["good", "", "bad"]), "--skip-rows 1"),
    "empty_column_merges_rows": one(
        "float[n,2]", "a,b\n1.5,\n3.0,\n", gives([[1.5, nan], [3, nan]]), "--skip-rows 1"
    ),
    "numbered_header_over_integers": one("float[n,3]", "0,1,2\n5,6,7\n8,9,10\n", refuses("--skip-rows")),
    "numbered_header_over_mixed": one("float[n,3]", "0,1,2\n5.5,6,7.5\n8.5,9,10.5\n", refuses("--skip-rows")),
    "first_row_taken_for_header": one("float[n,1]", "dose\n<0.5\n31\n45\n", refuses("line 2")),
    "named_columns_become_rows": one("float[n,1]", "age,income\n31,4000\n", refuses("takes")),
    "semicolon_in_first_row": one(
        "string[n,2]", "a,b\nx;y,z\nu;v,w\n", gives([["x;y", "z"], ["u;v", "w"]]), "--skip-rows 1"
    ),
    "sentence_split_at_comma": one(
        "string[n]", "good film, loved it\n", gives(["good film, loved it"]), "--skip-rows 0"
    ),
    "space_lost_after_quote": one(
        "string[n]", '"Jaws" is great\n', gives(['"Jaws" is great']), "--skip-rows 0"
    ),
    "strings_not_unicode": one("string[n]", WINDOWS_CITY, refuses("--encoding"), "--skip-rows 1"),
    "labels_not_unicode": labelled("labels.txt", WINDOWS_LABELS, refuses("--encoding")),
    "files_named_for_other_inputs": Case(
        difference("left", "right"),
        {"left.csv": "5\n", "right.csv": "2\n"},
        "right.csv left.csv",
        gives([[3]]),
    ),
    "subfolders_passed_over": Case(BRIGHTNESS, TREE, "in", says("--recursive")),
    "webp_orientation": one("uint8[1,h,w,3]", turned("WEBP"), UPRIGHT),
    "tiff_orientation": one("uint8[1,h,w,3]", turned("TIFF"), UPRIGHT),
    "tiff_pages": one(
        "uint8[1,h,w,3]",
        picture(PIXELS, "TIFF", save_all=True, append_images=[Image.new("RGB", (6, 4))]),
        refuses("page"),
    ),
    "16_bits_for_uint16": one("uint16[1,1,h,w]", picture(DEEP, "PNG"), gives([[DEEP]])),
    "empty_cell": one("float[n,2]", "a,b\n1.5,2.0\n,4.0\n", gives([[1.5, 2], [nan, 4]])),
    "empty_last_cell": one("float[n,2]", "a,b\n1.5,2.0\n3.0,\n", gives([[1.5, 2], [3, nan]])),
    "empty_column": one("float[n,2]", "a,b\n1.5,\n3.0,\n", gives([[1.5, nan], [3, nan]])),
    "missing_value_from_r": one("float[n,2]", '"a","b"\n1.5,NA\n3,4\n', gives([[1.5, nan], [3, 4]])),
    "sentences_on_lines": one(
        "string[n]", "good film, loved it\nawful\n", gives(["good film, loved it", "awful"]), "--skip-rows 0"
    ),
    "labels_in_config": labelled(
        "config.json", '{"model_type": "resnet", "id2label": {"1": "dog", "0": "cat"}}', labels_best("cat")
    ),
    # Pillow reads this file, and no pixel is damaged.
    "jpeg_with_padding": one(
        "uint8[1,1,h,w]",
        grey(128, "JPEG").replace(b"\xff\xdb", b"\0\0\xff\xdb", 1),
        gives(np.full((1, 1, 2, 2), 128)),
    ),
    "ppm_header_on_one_line": one("uint8[1,h,w,3]", b"P6 6 4 255\n" + PIXELS.tobytes(), gives([PIXELS])),
    "big_tiff": one("uint8[1,h,w,3]", picture(PIXELS, "TIFF", big_tiff=True), gives([PIXELS])),
    "gif": one("uint8[1,1,h,w]", grey(9, "GIF"), refuses("GIF")),
    "wav_called_an_image": one("float[1,n]", silence(), refuses("WAV")),
    "input_for_each_column": Case(
        PIPELINE, {"t.csv": CUSTOMERS}, "t.csv", gives([[131], [199], [345], [452]])
    ),
    # skl2onnx replaces the spaces and hyphens in a column's name by "_".
    "names_as_converted": Case(
        difference("monthly_income", "loan_rate"),
        {"t.csv": "loan-rate,monthly income\n2.0,5.0\n"},
        "t.csv",
        gives([[3]]),
    ),
    "absent_column_is_named": Case(PIPELINE, {"t.csv": "age,plna\n31.0,007\n"}, "t.csv", refuses("plna")),
    "repeated_column": Case(
        difference("age", "debt"), {"t.csv": "age,debt,age\n1,2,3\n"}, "t.csv", refuses("twice")
    ),
    "columns": one(
        "float[n,2]", "id,b,a\nC1,2.0,1.5\nC2,,\n", gives([[1.5, 2], [nan, nan]]), "--columns a,b"
    ),
    "columns_beside_index": one(
        "float[n,2]", ",a,b\n0,1.5,2.0\n1,3.0,4.0\n", gives([[1.5, 2], [3, 4]]), "--columns a,b"
    ),
    "columns_skip_no_row": one("float[n,1]", "age\nunknown\n31\n", refuses("line 2"), "--columns age"),
    "csv_to_join": Case(
        PIPELINE,
        {"t.csv": CUSTOMERS},
        f"t.csv {AS_CSV} --keep id",
        writes(["C1", 131], ["C2", 199], ["C3", 345], ["C4", 452]),
    ),
    "kept_cells_stay_as_typed": one(
        "float[n,1]",
        "id,a\n007,1.5\n12345678901234567891,2.5\n",
        writes(["007", 1.5], ["12345678901234567891", 2.5]),
        f"--columns a {AS_CSV} --keep id",
    ),
    "empty_row_keeps_its_place": one(
        "float[n,2]", "a,b\n1.5,2.0\n,\n3.0,4.0\n", writes([1.5, 2], [nan, nan], [3, 4]), AS_CSV
    ),
    "csv_from_zipmap": Case(
        ZIPPED,
        {"t.csv": "id,a,b\nC1,0.25,0.75\n"},
        f"t.csv --columns a,b {AS_CSV} --keep id",
        writes(["C1", 0.25, 0.75]),
    ),
    "encoding": one("string[n]", WINDOWS_CITY, gives(["Köln"]), "--skip-rows 1 --encoding cp1252"),
    "encoding_of_labels": labelled("labels.txt", WINDOWS_LABELS, labels_best("Köln"), "--encoding cp1252"),
    "tree": Case(BRIGHTNESS, TREE, f"in --recursive {AS_CSV}", writes(*TREE_ROWS)),
    "broken_file_in_batch": Case(
        BRIGHTNESS,
        {**TREE, "in/b.png": grey(40)[:40]},
        f"in --recursive --batch 4 {AS_CSV}",
        writes(*TREE_ROWS, status=2),
    ),
    "positions_are_no_header": one("int64[n,3]", "0,1,2\n0,1,2\n", gives([[0, 1, 2]] * 2)),
    "blank_line_is_no_row": one("float[n,1]", "age\n66.0\n\n29.0\n\n", gives([[66], [29]])),
    "empty_row_is_no_row": one("float[n,2]", "a;b\n1,5;2\n;\n3;4\n", gives([[1.5, 2], [3, 4]])),
    "integer_cannot_be_missing": one("int64[n,2]", "a,b\n1,2\n,4\n", refuses("line 3")),
    "png_orientation": one("uint8[1,h,w,3]", turned("PNG"), UPRIGHT),
}


@pytest.mark.parametrize("case", CASES.values(), ids=CASES)
def test_job(case, tmp_path):
    if "uint" in case.graph and not has_image_codecs():
        pytest.skip("the build has no image codecs")
    header = '<ir_version: 10, opset_import: ["" : 21, "ai.onnx.ml" : 3]>\n'
    onnx.save(onnx.parser.parse_model(header + case.graph), tmp_path / "model.onnx")
    for name, content in case.files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
    arguments = [BINARY, "run", "model.onnx", *case.arguments.split(), "--json"]
    done = subprocess.run(arguments, cwd=tmp_path, capture_output=True, encoding="utf-8", check=False)
    assert case.is_right(Result(done.returncode, done.stdout, done.stderr, tmp_path)), done
