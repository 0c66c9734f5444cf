"""Models that are saved as text, and files that are mistaken for models."""

import pickle

import onnx
import pytest

from command import DIGITS, json_of, output_of, refusal_of
from echo_model import HEADER

SAMPLE = DIGITS.with_name("sample.npy")
NEGATE = HEADER + "g (float x) => (float y) { y = Neg(x) }"


@pytest.mark.parametrize("form", ["textproto", "json"])
def test_text_form_gives_the_same_result_whatever_its_name(form, tmp_path):
    text = onnx.serialization.registry.get(form).serialize_proto(onnx.load(DIGITS))
    (tmp_path / "model").write_bytes(b"\xef\xbb\xbf" + text.replace(b"\n", b"\r\n"))
    assert json_of("run", tmp_path / "model", SAMPLE) == json_of("run", DIGITS, SAMPLE)


def test_text_syntax_with_comments_is_saved_as_binary(tmp_path):
    (tmp_path / "model").write_text(f"# Not an <html> page.\n{NEGATE}\n# The end.\n")
    output_of("inspect", tmp_path / "model", "--save", tmp_path / "saved.onnx")
    assert onnx.load(tmp_path / "saved.onnx").graph.node[0].op_type == "Neg"


NOT_MODELS = {
    "line: 2": NEGATE.replace("Neg(x)", "Neg(x"),
    "out of range": NEGATE.replace("Neg(x)", f"Softmax<axis={10**30}>(x)"),
    "nested more than": HEADER + "g (" + "seq(" * 100_000 + " => ",
    "text format: line 2": "ir_version: 8\ngraf { }",
    "describes no graph": "ir_version: 8\n",
    "model in JSON": '{"architectures": ["BertModel"]}',
    "text, but not an ONNX model": "import torch\n",
    "UTF-16": NEGATE.encode("utf-16"),
    "HTML page": "\ufeff\n<!doctype html><script>load(() => 1)</script>",
    "OpenVINO": '<?xml version="1.0"?>\n<net name="model"/>',
    "PyTorch checkpoint": pickle.dumps({}, protocol=2),
    "Python pickle": pickle.dumps({}, protocol=3),
    "name the model first": SAMPLE.read_bytes(),
}


@pytest.mark.parametrize("words", NOT_MODELS)
def test_fault_is_named(words, tmp_path):
    file, content = tmp_path / "model.onnx", NOT_MODELS[words]
    file.write_bytes(content.encode() if isinstance(content, str) else content)
    assert words in refusal_of("inspect", file).partition(f"{file}: ")[2]
