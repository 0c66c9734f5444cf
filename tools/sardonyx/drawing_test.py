"""`sardonyx explain --graph`. A script stands in for Graphviz's `dot`."""

import os
import re
import signal
import subprocess
from pathlib import Path
from xml.etree import ElementTree

import onnx
import pytest
from onnx import TensorProto, helper

from case_files import model
from command import BINARY, DIGITS, json_of, output_of, refusal_of


@pytest.fixture(autouse=True)
def without_graphviz(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("bin").mkdir()
    monkeypatch.setenv("PATH", str(tmp_path / "bin"))


def install_dot(script):
    Path("bin/dot").write_text(f"#!/bin/sh\nPATH={os.defpath}\n{script}\n")
    Path("bin/dot").chmod(0o755)


def drawn(*arguments):
    """The text in each box and on each edge."""
    output_of("explain", *arguments, "--graph", "graph.dot")
    labels = re.findall(r"^  (\w+(?: -> \w+)?) \[label=<(.*)>[^<>]*\];$", Path("graph.dot").read_text(), re.M)
    return {
        key: "|".join(ElementTree.fromstring(f"<p>{html}</p>").itertext()).strip() for key, html in labels
    }


def test_each_step_is_a_box_and_edges_have_shapes():
    labels = drawn(DIGITS, "--dim", "batch=3")
    for number, step in enumerate(json_of("explain", DIGITS, "--dim", "batch=3")["steps"], 1):
        if step["nodes"] and not step["view"]:
            assert labels[f"step{number}"].endswith("|".join(step["nodes"]))
    edges = [text for key, text in labels.items() if "->" in key]
    assert (edges[0], edges[-1]) == ("[3, 1, 8, 8]", "[3, 10]")
    assert all(re.fullmatch(r"\[3(, \d+)+\]", text) for text in edges)


def test_stale_and_data_dependent_shapes_are_no_obstacle():
    text = "(float[4] x) => (int64[9,9] y) <float[7] t> { t = Sin(x)  i = NonZero(t)  y = Neg(i) }"
    onnx.save(model(text), "model.onnx")
    edges = [text for key, text in drawn("model.onnx", "x=[1,0,2,3]").items() if "->" in key]
    assert edges[:2] == ["[4]", "[4]"]
    assert edges[2].startswith("int64 [1, ?")
    assert edges[3] == "int64 [1, 3]"


def test_names_stay_plain_text():
    name = '</b>"];&amp;\\N\x1b[2J\n<img src="a"/>'
    x, y = (helper.make_tensor_value_info(side + name, TensorProto.FLOAT, [2]) for side in "xy")
    graph = helper.make_graph([helper.make_node("Sin", [x.name], [y.name], name)], "g", [x], [y])
    onnx.save(helper.make_model(graph), "model.onnx")
    # Graphviz shows two backslashes as one.
    shown = r'</b>"];&amp;\\N\\x1b[2J\\n<img src="a"/>'
    labels = drawn("model.onnx")
    assert (labels["input0"], labels["output0"]) == ("x" + shown, "y" + shown)
    assert labels["step1"].endswith(shown)
    assert "\x1b" not in output_of("explain", "model.onnx")
    assert json_of("explain", "model.onnx")["steps"][0]["nodes"] == [name]


def test_svg_is_what_dot_makes_of_the_graph():
    install_dot('echo "$@"; cat')
    for file in ("graph.dot", "graph.svg"):
        output_of("explain", DIGITS, "--graph", file)
    assert Path("graph.svg").read_text() == "-Tsvg\n" + Path("graph.dot").read_text()


@pytest.mark.parametrize(
    ("script", "options", "words"),
    [
        (None, [], "SVG needs Graphviz's `dot` on the PATH"),
        ("echo '<svg'; exit 1", [], "could not draw"),
        ("exit 0", [], "could not draw"),
        ("exec sleep 1000", ["--timeout", 0.3], "timeout"),
    ],
)
def test_when_dot_fails_the_old_picture_stays(script, options, words):
    if script:
        install_dot(script)
    Path("graph.svg").write_text("old")
    assert words in refusal_of("explain", DIGITS, "--graph", "graph.svg", *options)
    assert Path("graph.svg").read_text() == "old"


@pytest.mark.parametrize("closing", ["", "exec >&-"], ids=["writing", "silent"])
def test_ctrl_c_stops_dot(closing):
    install_dot(f"{closing}\necho $$ >&2; exec sleep 1000")
    arguments = [BINARY, "explain", DIGITS, "--graph", "graph.svg"]
    with subprocess.Popen(arguments, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True) as command:
        dot = next(int(line) for line in command.stderr if line.strip().isdigit())
        command.send_signal(signal.SIGINT)
        assert "interrupted" in command.communicate(timeout=60)[1]
    assert not Path(f"/proc/{dot}").exists()
    assert not Path("graph.svg").exists()


@pytest.mark.parametrize(("file", "words"), [("g.png", ".dot or .svg"), ("absent/g.dot", "absent/g.dot")])
def test_refusals(file, words):
    assert words in refusal_of("explain", DIGITS, "--graph", file)
