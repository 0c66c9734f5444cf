import onnx
import pytest

from case_files import model
from command import DIGITS, backends, call, json_of


@pytest.mark.parametrize("backend", backends())
def test_every_convolution_is_in_one_step_of_the_backend(backend):
    steps = json_of("explain", DIGITS, "--backend", backend)["steps"]
    for node in onnx.load(DIGITS).graph.node:
        if node.op_type == "Conv":
            (step,) = [step for step in steps if (node.name or node.output[0]) in step["nodes"]]
            assert step["backend"] == backend
            assert step["kernel"]
            assert step["operators"][0] == "Conv"


def test_text_fits_the_terminal_and_admits_to_random_inputs():
    result = call("explain", DIGITS, "--dim", "batch=3")
    assert result.stderr == 'note: input "image" is random: float32 [3, 1, 8, 8]\n'
    assert max(len(line) for line in result.stdout.splitlines()) <= 80
    assert "2 Conv" in result.stdout


def test_the_body_of_a_loop_is_listed_once(tmp_path):
    text = """(float[2] x) => (float[2] y) {
        n = Constant<value = int64 {5}>()
        y = Loop(n, "", x) <body = b (int64 i, bool go, float[2] v) => (bool go, float[2] w) {
            w = Sin(v) }> }"""
    onnx.save(model(text), tmp_path / "model.onnx")
    steps = json_of("explain", tmp_path / "model.onnx")["steps"]
    assert [step["calls"] for step in steps if step["operators"] == ["Sin"]] == [5]


def test_every_node_is_accounted_for(tmp_path):
    text = """(float[n] x) => (float[n] y) {
        two = Constant<value = float {2}>()  four = Mul(two, two)
        size = Shape(x)  count = Cast<to = 1>(size)  scale = Div(four, count)
        idle = Cos(x)  y = Mul(x, scale) }"""
    onnx.save(model(text), tmp_path / "model.onnx")
    report = json_of("explain", tmp_path / "model.onnx")
    assert [step["nodes"] for step in report["steps"]] == [["y"]]
    assert report["without_step"] == {
        "constant": ["two", "four"],
        "shape": ["size", "count", "scale"],
        "unused": ["idle"],
    }


@pytest.mark.skipif("onednn" not in backends(), reason="the build has one backend")
@pytest.mark.parametrize(
    ("nodes", "backend", "reason"),
    [
        ("t = Det(x)  y = Neg(t)", "reference", "no fast kernel"),
        ("d = Cast<to = 11>(x)  t = Softmax(d)  y = Neg(t)", "reference", "float64"),
        ("t = NonZero(x)  y = Neg(t)", "reference", "known only at run time"),
        ("t = MatMul(x, x)  a = Relu(t)  b = Softmax(t)  y = MatMul(a, b)", "onednn", "other nodes read"),
        ("t = MatMul(x, x)  y = Det(t)", "onednn", "Det"),
    ],
)
def test_a_node_that_is_slow_or_alone_has_a_reason(tmp_path, nodes, backend, reason):
    onnx.save(model(f"(float[4,4] x) => (y) {{ {nodes} }}"), tmp_path / "model.onnx")
    (step,) = [
        step for step in json_of("explain", tmp_path / "model.onnx")["steps"] if step["nodes"] == ["t"]
    ]
    assert step["backend"] == backend
    assert reason in step["note"]
