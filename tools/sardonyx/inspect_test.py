import numpy as np
import onnx
import pytest

from case_files import model
from command import DIGITS, call, json_of, output_of, refusal_of

WEIGHTS = np.arange(96 * 10, dtype=np.float32).reshape(96, 10)
DENSE = "(float[batch, width] x) => (float[?, ?] y) { h = MatMul(x, w) y = Relu(h) }"


@pytest.fixture
def dense(tmp_path):
    onnx.save(model(DENSE, w=WEIGHTS), tmp_path / "dense.onnx")
    return tmp_path / "dense.onnx"


def test_json_has_shapes_conditions_and_counts(dense):
    report = json_of("inspect", dense)
    assert report["values"]["x"] == {"type": "float32", "shape": ["batch", 96]}
    assert report["values"]["h"] == {"type": "float32", "shape": ["batch", 10]}
    assert report["conditions"] == ["width == 96"]
    assert (report["inputs"], report["outputs"]) == (["x"], ["y"])
    assert report["opsets"] == {"ai.onnx": 18}
    assert report["operators"] == {"MatMul": 1, "Relu": 1}
    assert (report["parameters"], report["flops"]) == (960, "1920*batch")


def test_pins_on_outputs_reach_the_inputs(dense):
    report = json_of("inspect", dense, "--shape", "y=5,?")
    assert report["values"]["x"]["shape"] == [5, 96]
    assert report["flops"] == 9600


def test_text_states_its_assumption_only_when_there_are_symbols():
    assert "at least 1" in output_of("inspect", DIGITS)
    assert "at least 1" not in output_of("inspect", DIGITS, "--dim", "batch=2")


def test_a_contradiction_names_the_file_and_the_node(dense):
    message = refusal_of("inspect", dense, "--dim", "width=95")
    assert message.startswith(f'{dense}: node "h" (MatMul, opset 18): ')
    assert '95 from input "x" and 96 from constant "w"' in message


def test_unsupported_operators_are_listed_and_explain_the_gaps(tmp_path):
    proto = model("(float[n] x) => (float[?] y) { h = Unheard(x) y = Relu(h) }")
    onnx.save(proto, tmp_path / "m.onnx")
    report = json_of("inspect", tmp_path / "m.onnx")
    assert report["unsupported_operators"] == ["Unheard"]
    assert report["values"]["y"]["shape"] == [None]
    assert "is not supported" in report["values"]["y"]["unknown_because"]


def test_a_stale_declaration_is_a_warning(tmp_path):
    onnx.save(model("(float[n, 4] x) => (float[n, 5] y) { y = Relu(x) }"), tmp_path / "m.onnx")
    result = call("inspect", tmp_path / "m.onnx")
    assert result.returncode == 0
    assert result.stderr == 'warning: output "y" is declared as float32 [n, 5], but is float32 [n, 4]\n'


def test_a_saved_model_has_its_shapes_and_passes_the_checker(dense):
    output_of("inspect", dense, "--save", dense)
    saved = onnx.load(dense)
    onnx.checker.check_model(saved, full_check=True)
    (hidden,) = saved.graph.value_info
    assert [size.dim_param or size.dim_value for size in hidden.type.tensor_type.shape.dim] == ["batch", 10]


@pytest.mark.parametrize(("folder", "is_copied"), [("source", False), ("elsewhere", True)])
def test_a_saved_model_finds_its_external_data(tmp_path, folder, is_copied):
    for name in ("source", "elsewhere"):
        (tmp_path / name).mkdir()
    source, target = tmp_path / "source/m.onnx", tmp_path / folder / "saved.onnx"
    proto = model("(float[96, 10] x) => (float[?, ?] y) { y = Sum(x, v, w) }", v=WEIGHTS, w=-WEIGHTS)
    onnx.save(proto, source, save_as_external_data=True, all_tensors_to_one_file=False)
    output_of("inspect", source, "--save", target)
    assert target.with_suffix(".onnx.data").exists() == is_copied
    v, w = (onnx.numpy_helper.to_array(tensor) for tensor in onnx.load(target).graph.initializer)
    np.testing.assert_array_equal([v, w], [WEIGHTS, -WEIGHTS])
    output_of("run", target, "--random")


def test_nothing_is_saved_after_an_error(dense, tmp_path):
    refusal_of("inspect", dense, "--dim", "width=95", "--save", tmp_path / "saved.onnx")
    assert "missing" in refusal_of("inspect", dense, "--save", tmp_path / "missing/saved.onnx")
    assert list(tmp_path.iterdir()) == [dense]
