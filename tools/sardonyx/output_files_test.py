"""What `run` shows and saves."""

import json
from pathlib import Path

import numpy as np
import onnx
import pytest

from case_files import model
from command import json_of, output_of, refusal_of
from echo_model import Echo, write, write_model

SCORES = "x=[0.25, 2, -1, 2]"


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def classifier(tmp_path):
    return Echo(tmp_path, "float[n,4]").model


@pytest.fixture
def two_outputs():
    proto = model("(float[n] x) => (int64[1] size, float[n] y) { size = Shape(x) y = Neg(x) }")
    proto.graph.output[1].name = proto.graph.node[1].output[0] = "../y"
    onnx.save(proto, "model.onnx")
    return "model.onnx"


def labels(content):
    Path("labels.txt").write_bytes(content.encode() if isinstance(content, str) else content)
    return "--labels", "labels.txt"


def test_top_keeps_ties_in_order_and_puts_nan_last(classifier):
    assert output_of("run", classifier, SCORES, "--top", "2") == "y: float32 [1, 4]\n  1  2\n  3  2\n"
    (best,) = json_of("run", classifier, "x=[NaN, -1, 3, 0]", "--top", "9")["outputs"][0]["top"]
    assert [entry["index"] for entry in best] == [2, 3, 1, 0]


@pytest.mark.parametrize(
    "content",
    [
        "ant\nhoney bee\n\ndog\n\n",
        "\ufeffant\r\nhoney bee\r\n\r\ndog",
        "ant\nhoney bee\n\ndog\n".encode("utf-16"),
        '[\n "ant", "honey bee", "", "dog"]',
        '{"3": "dog", "0": "ant", "1": "honey bee", "2": ""}',
        '{"label2id": {}, "id2label": {"3": "dog", "0": "ant", "1": "honey bee", "2": ""}}'.encode("utf-16"),
        '"ant"\n"honey bee"\n\ndog\n',
    ],
)
def test_labels(classifier, content):
    lines = output_of("run", classifier, SCORES, *labels(content)).splitlines()
    assert lines[1:] == ["  1  2     honey bee", "  3  2     dog", "  0  0.25  ant", "  2  -1"]


def test_each_row_is_ranked(classifier):
    arguments = ("run", classifier, "x=[[1,0,0,0],[0,0,2,0]]", "--top", "1", *labels("[PAD]\nb\nc\n[SEP]"))
    assert output_of(*arguments).endswith("\n  row 0\n    0  1  [PAD]\n  row 1\n    2  2  c\n")
    assert json_of(*arguments)["outputs"][0]["top"][1] == [{"index": 2, "score": 2, "label": "c"}]


@pytest.mark.parametrize(
    ("content", "words"),
    [
        ("background\na\nb\nc\nd\n", '5 labels, from "background" on, and no output has that many scores'),
        ("a\n\nb\nc\nd\n", "counting 1 empty line"),
        ('{"0": "a", "2": "b"}', "labels.txt: class 1 has no label"),
        ('{"model_type": "bert"}', "id2label"),
        ('["a", ["b"], "c", "d"]', "label 1 is"),
        ('["a", "b",', "not valid JSON"),
        ("{0: 'a',\n 1: 'b',\n 2: 'c',\n 3: 'd'}", "not valid JSON"),
        ("Köln\n".encode("cp1252"), "--encoding"),
        ("\n", "labels.txt: it has no labels"),
        (b"\1\2\3", "labels.txt: labels must be text"),
    ],
)
def test_wrong_labels_are_refused_before_anything_is_saved(classifier, content, words):
    assert words in refusal_of("run", classifier, SCORES, *labels(content), "-o", "out")
    assert not Path("out").exists()


def test_top_needs_scores(tmp_path):
    assert '"y": int64 [2]' in refusal_of("run", Echo(tmp_path, "int64[n]").model, "x=[1,2]", "--top", "1")


def test_long_and_hostile_text_fits_the_terminal(classifier, tmp_path):
    ranked = output_of("run", classifier, SCORES, *labels("a\n\x7f\x9b" + "long label, " * 20 + "\nc\nd"))
    strings = output_of("run", Echo(tmp_path, "string[n]").model, f'x=["{"word " * 99}", "\\u001b[2J"]')
    numbers = output_of("run", Echo(tmp_path, "double[n]").model, f"x={[-1.23456789e-100] * 99}")
    for line in (ranked + strings + numbers).splitlines():
        assert len(line) <= 80
        assert line.isprintable()


def test_summary_counts_nan(classifier):
    assert output_of("run", classifier, 'x=[1, "-nan", 3, NaN]').splitlines()[1:] == [
        "  range    1 to 3, mean 2, and 2 NaN",
        "  values   1 nan 3 nan",
        "  largest  index 2 (3)",
    ]


def test_summary_and_top_see_every_block_of_a_large_output(tmp_path):
    scores = np.ones((2, 5000), np.float32)
    scores[0, 4999], scores[1, 4100], scores[1, 7], scores[1, 4500] = 3, 5, 2, -7
    np.save("x.npy", scores)
    arguments = ("run", Echo(tmp_path, "float[n,m]").model, "x.npy")
    assert "range    -7 to 5," in output_of(*arguments)
    assert "index in each row: 4999 4100" in output_of(*arguments)
    rows = json_of(*arguments, "--top", 3)["outputs"][0]["top"]
    assert [[entry["index"] for entry in row] for row in rows] == [[4999, 0, 1], [4100, 7, 0]]


def test_npz_has_numbered_members(two_outputs):
    output_of("run", two_outputs, "x=[1,2]", "-o", "out", "--format", "npz")
    with np.load("out/outputs.npz") as saved:
        assert {name: saved[name].tolist() for name in saved} == {"output_0": [2], "output_1": [-1, -2]}


def test_json_file_is_what_json_prints(two_outputs):
    output_of("run", two_outputs, "x=[1,2]", "-o", "out", "--format", "json")
    assert json.loads(Path("out/outputs.json").read_text()) == json_of("run", two_outputs, "x=[1,2]")


@pytest.mark.parametrize("file", ["output_0.npy", "output_0.pb", "outputs.npz"])
def test_saved_output_can_be_fed_back(file, tmp_path):
    echo = Echo(tmp_path, "int16[n]")
    output_of("run", echo.model, "x=[1,-2]", "-o", "first", "--format", file.partition(".")[2])
    assert echo.result(f"x=first/{file}").tolist() == [1, -2]


def test_no_output_is_saved_if_one_is_blocked(two_outputs):
    Path("out/output_1.npy").mkdir(parents=True)
    assert "output_1.npy" in refusal_of("run", two_outputs, "x=[1,2]", "-o", "out")
    assert [path.name for path in Path("out").iterdir()] == ["output_1.npy"]


ZIPPED = "(float[n,2] x) => (z) {{ z = ai.onnx.ml.ZipMap<classlabels_{}>(x) }}"


@pytest.mark.parametrize(
    ("keys", "names", "best"),
    [
        ('strings = ["no", "yes"]', None, "yes"),
        ("int64s = [3, 7]", None, "7"),
        ("int64s = [3, 7]", "ant\nbee\n", "bee"),
        ("int64s = [1, 0]", "ant\nbee\n", "ant"),
    ],
)
def test_zipmap_is_ranked_and_saved(keys, names, best):
    arguments = ("x=[[0.25, 0.75], [1, 0]]", "--top", "1", "-o", "out", *(labels(names) if names else ()))
    (output,) = json_of("run", write_model(ZIPPED.format(keys)), *arguments)["outputs"]
    assert output["top"][0] == [{"index": 1, "score": 0.75, "label": best}]
    assert np.load(output["file"]).tolist() == [[0.25, 0.75], [1, 0]]


@pytest.mark.parametrize("mode", [0o600, 0o640, 0o666])
@pytest.mark.parametrize(("form", "name"), [("npy", "output_0.npy"), ("csv", "outputs.csv")])
def test_replaced_file_keeps_its_permissions(classifier, form, name, mode):
    file = Path(write(f"out/{name}", "old"))
    file.chmod(mode)
    output_of("run", classifier, SCORES, "-o", "out", "--format", form)
    assert file.read_bytes() != b"old"
    assert file.stat().st_mode & 0o777 == mode
