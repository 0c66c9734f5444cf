"""One run for each file: folders, trees, lists of files and batches."""

import json
import os
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from command import DIGITS, ROOT, call, has_image_codecs, output_of, refusal_of, shown_on_terminal
from echo_model import HEADER, write, write_model

MODEL = "subtract.onnxtxt"
AS_CSV = ("-o", "out", "--format", "csv")


@pytest.fixture(autouse=True)
def in_folder_with_model(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write(
        MODEL, HEADER + "g (float[n] price, float[n] discount) => (float[n] y) { y = Sub(price, discount) }"
    )


def folder_of(**contents):
    Path("many").mkdir()
    for name, content in contents.items():
        Path("many", name).write_text(content)
    return "many"


def test_folder_is_run_file_by_file():
    folder = folder_of(**{"b.csv": "7\n", "a.json": "[5]", ".hidden": "junk"})
    Path(folder, "inner").mkdir()
    os.mkfifo(Path(folder, "pipe"))
    result = call("run", MODEL, "price=[10]", f"discount={folder}", "--json", "-o", "out")
    assert (result.returncode, result.stderr) == (
        0,
        "note: many also has 1 subfolder, which --recursive would take\n",
    )
    assert [json.loads(line)["input"] for line in result.stdout.splitlines()] == ["many/a.json", "many/b.csv"]
    assert [np.load(f"out/{name}/output_0.npy").item() for name in ("a.json", "b.csv")] == [5, 3]


def test_bad_file_does_not_stop_a_folder():
    result = call("run", MODEL, folder_of(a="5", b="oops", c="7"), "discount=2")
    assert result.returncode == 2
    assert (
        result.stdout == "== many/a\ny: float32 [1]\n  values   3\n== many/c\ny: float32 [1]\n  values   5\n"
    )
    assert result.stderr.startswith("error: many/b: ")
    assert result.stderr.endswith("error: 1 of 3 files could not be run\n")


def test_empty_folder_and_two_folders_are_refused():
    assert "many: the folder has no files" in refusal_of("run", MODEL, folder_of(), "discount=2")
    Path("many/a").write_text("5")
    assert "only one input can be a folder" in refusal_of("run", MODEL, "many", "many")


def test_terminal_shows_progress_and_clears_it():
    shown = shown_on_terminal("run", MODEL, folder_of(a="5", b="7"), "discount=2")
    assert b"[###############...............] 1/2 b" in shown
    assert shown.endswith(b"\r\x1b[K")


def lines_of(*arguments, status=0):
    result = call("run", *arguments, *AS_CSV)
    assert result.returncode == status, result.stderr
    return Path("out/outputs.csv").read_text().splitlines()


def test_files_of_one_name_get_folders_of_their_own():
    output_of(
        "run", MODEL, write("in/x/a.json", "[5]"), "discount=2", write("in/y/a.json", "[7]"), "-o", "out"
    )
    assert [np.load(f"out/{name}/a.json/output_0.npy").item() for name in "xy"] == [3, 5]


def test_tree_keeps_its_paths_and_leaves_out_loops_and_results():
    write("in/a", "5")
    write("in/deep/er/a", "7")
    write("in/.git/a", "junk")
    Path("in/deep/back").symlink_to("..")
    Path("in/alias").symlink_to("deep")
    for _ in range(2):
        printed = output_of("run", MODEL, "in/", "discount=2", "--recursive", "-o", "in/out", "--json")
        assert [json.loads(line)["input"] for line in printed.splitlines()] == ["in/a", "in/deep/er/a"]
    assert np.load("in/out/deep/er/a/output_0.npy").item() == 5


def test_table_of_results_is_no_input_the_next_time():
    write("out/a", "5")
    assert (
        lines_of(MODEL, "out", "discount=2") == lines_of(MODEL, "out", "discount=2") == ["file,y", "out/a,3"]
    )


def test_folder_of_only_folders_names_the_option():
    write("in/cats/a", "5")
    assert "--recursive" in refusal_of("run", MODEL, "in", "discount=2")


@pytest.mark.parametrize("shared", [("k.json", "[2]"), ("more.json", '{"k": [2]}')])
def test_file_for_an_optional_input_goes_into_every_run(shared):
    model = write_model("(float[n] x, float[1] k) => (float[n] y) <float[1] k = {1}> { y = Mul(x, k) }")
    files = write("a.json", "[5]"), write(*shared), write("b.json", "[7]")
    assert lines_of(model, *files) == ["file,y", "a.json,10", "b.json,14"]


@pytest.mark.parametrize("batch", [1, 2, 3, 100])
def test_broken_file_costs_only_its_row(batch):
    model = write_model("(int64[n,1] x) => (float[n,1] y) <float[3] t = {10, 20, 30}> { y = Gather(t, x) }")
    folder = folder_of(a="oops", b="1", c="7", d="2\n1\n", e="", f="0")
    expected = ["file,y", "many/a,", "many/b,20", "many/c,", "many/d,30", "many/d,20", "many/e,", "many/f,10"]
    assert lines_of(model, folder, "--batch", batch, status=2) == expected


def test_batch_gives_each_file_its_own_result():
    model = write_model("(float[n,m] x) => (float[n,m] y) { t = Neg(x) y = Neg(t) }")
    folder = folder_of(a="[[1]]", b="[[2]]", c="[[3, 4]]", d="[[5]]")
    result = call("run", model, folder, "--batch", 3, "--json")
    assert result.stderr == ""
    outputs = [json.loads(line)["outputs"][0] for line in result.stdout.splitlines()]
    assert [(y["shape"], y["values"]) for y in outputs] == [
        ([1, 1], [1]),
        ([1, 1], [2]),
        ([1, 2], [3, 4]),
        ([1, 1], [5]),
    ]


def test_files_do_not_share_a_run_that_would_mix_them():
    model = write_model("(float[n,1] x) => (float[n,1] y) { y = Softmax<axis = 0>(x) }")
    result = call("run", model, folder_of(a="5", b="7"), "--batch", 2, *AS_CSV)
    assert "one by one" in result.stderr
    assert Path("out/outputs.csv").read_text() == "file,y\nmany/a,1\nmany/b,1\n"


def test_results_of_another_width_cost_only_their_row():
    model = write_model("(float[1,m] x) => (float[1,m] y) { y = Neg(x) }")
    assert lines_of(model, folder_of(a="[[1]]", b="[[2, 3]]"), status=2) == ["file,y", "many/a,-1", "many/b,"]


@pytest.mark.skipif(not has_image_codecs(), reason="the build has no image codecs")
@pytest.mark.parametrize("batch", [1, 8])
def test_tree_of_pictures_becomes_a_table_of_labels(batch):
    files = ["in/2024/a, b.png", "in/2025/=1.png", "in/Köln.png"]
    for file in files:
        write(file, (ROOT / "examples/digits/sample.png").read_bytes())
    labels = write("labels.txt", "\n".join("abcdefghij"))
    result = call(
        "run", DIGITS, "in", "--recursive", "--batch", batch, "--top", 1, "--labels", labels, *AS_CSV
    )
    assert (result.returncode, result.stderr) == (0, "")
    table = pd.read_csv("out/outputs.csv")
    assert list(table["file"]) == files
    assert list(table["probabilities_label_1"]) == ["h"] * 3
    assert table["probabilities_score_1"].min() > 0.99
