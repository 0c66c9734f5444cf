"""`sardonyx compare --against`, on one small network in the forms that ONNX Runtime's quantisers write."""

from xml.etree import ElementTree

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper, numpy_helper

from command import call, json_of, output_of, refusal_of

WIDTH, LAYERS = 32, 4
RANDOM = np.random.default_rng(0)
WEIGHTS = RANDOM.uniform(-0.4, 0.4, (LAYERS, WIDTH, WIDTH)).astype(np.float32)
X = RANDOM.uniform(0, 1, (50, WIDTH)).astype(np.float32)


@pytest.fixture(autouse=True)
def in_folder_with_float_model(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    np.save("x.npy", X)
    save("float.onnx", in_float32)


def in_float32(i, x, weights, node):
    node("MatMul", [x, weights], f"product{i}", f"layer{i}")
    return node("Relu", [f"product{i}"], f"relu{i}")


SCALE, ZERO, WEIGHT_SCALE = np.float32(0.012), np.uint8(0), np.float32(0.4 / 127)


def in_qdq(i, x, weights, node):
    """The Relu is dropped, and the product gets its name."""

    def rounded(name):
        quantized = node("QuantizeLinear", [name, SCALE, ZERO], f"{name}_QuantizeLinear_Output")
        return node("DequantizeLinear", [quantized, SCALE, ZERO], f"{name}_DequantizeLinear_Output")

    stored = node(
        "DequantizeLinear", [np.round(weights / WEIGHT_SCALE).astype(np.int8), WEIGHT_SCALE], f"w{i}"
    )
    return rounded(node("MatMul", [rounded(x) if i == 0 else x, stored], f"relu{i}", f"layer{i}"))


def in_qoperator(i, x, weights, node):
    """The product's value holds its Relu."""
    x = node("QuantizeLinear", [x, SCALE, ZERO], "x_quantized") if i == 0 else x
    stored = np.round(weights / WEIGHT_SCALE).astype(np.int8)
    operands = [x, SCALE, ZERO, stored, WEIGHT_SCALE, np.int8(0), SCALE, ZERO]
    y = node("QLinearMatMul", operands, f"product{i}_quantized", f"layer{i}")
    return node("DequantizeLinear", [y, SCALE, ZERO], f"relu{i}") if i == LAYERS - 1 else y


def in_four_bits(i, x, weights, node):
    codes = (np.round(weights.T / (0.4 / 7)) + 8).astype(np.uint8)
    operands = [x, (codes[:, ::2] | codes[:, 1::2] << 4)[:, None], np.full((WIDTH, 1), 0.4 / 7, np.float32)]
    node(
        "MatMulNBits",
        operands,
        f"product{i}",
        f"layer{i}",
        domain="com.microsoft",
        K=WIDTH,
        N=WIDTH,
        block_size=WIDTH,
    )
    return node("Relu", [f"product{i}"], f"relu{i}")


def with_other_names(i, x, weights, node):
    return node("Relu", [node("MatMul", [x, weights.round(2)], f"a{i}", f"layer{i}")], f"b{i}")


def save(file, layer, spoiled=None, input_name="x"):
    nodes, constants = [], []

    def node(op, operands, output, name="", **attributes):
        inputs = []
        for operand in operands:
            if not isinstance(operand, str):
                constants.append(numpy_helper.from_array(np.asarray(operand), f"c{len(constants)}"))
            inputs.append(operand if isinstance(operand, str) else constants[-1].name)
        nodes.append(helper.make_node(op, inputs, [output], name, **attributes))
        return output

    x = input_name
    for i, weights in enumerate(WEIGHTS):
        x = layer(i, x, (weights / 0.4).round() * np.float32(0.4) if i == spoiled else weights, node)
    ports = [
        [helper.make_tensor_value_info(name, TensorProto.FLOAT, ["n", WIDTH])] for name in (input_name, x)
    ]
    opsets = [helper.make_opsetid("", 21), helper.make_opsetid("com.microsoft", 1)]
    onnx.save(helper.make_model(helper.make_graph(nodes, "g", *ports, constants), opset_imports=opsets), file)
    return file


@pytest.mark.parametrize("spoiled", range(LAYERS))
@pytest.mark.parametrize("form", [in_qdq, in_qoperator, in_four_bits, with_other_names])
def test_the_spoiled_layer_is_named_from_either_side(form, spoiled):
    files = [save("other.onnx", form, spoiled), "float.onnx"]
    for model, other in (files, files[::-1]):
        report = json_of("compare", model, "x.npy", "--against", other)
        assert report["node"] == f"layer{spoiled}"


@pytest.mark.parametrize("form", [in_qdq, in_qoperator])
def test_a_dropped_relu_is_not_taken_for_noise(form):
    values = json_of("compare", save("other.onnx", form), "x.npy", "--against", "float.onnx")["values"]
    assert {value["counterpart"] for value in values} == {f"relu{i}" for i in range(LAYERS)}
    assert min(value["snr_db"] for value in values) > 30


def test_the_ratio_is_in_decibels_and_null_for_equal_values():
    values = json_of("compare", save("other.onnx", in_float32, 1), "x.npy", "--against", "float.onnx")[
        "values"
    ]
    hidden = np.maximum(X @ WEIGHTS[0], 0).astype(np.float64)
    signal, noise = hidden @ WEIGHTS[1], hidden @ ((WEIGHTS[1] / 0.4).round() * 0.4 - WEIGHTS[1])
    assert [(value["name"], value["snr_db"]) for value in values[:3]] == [
        ("product0", None),
        ("relu0", None),
        ("product1", pytest.approx(10 * np.log10((signal**2).sum() / (noise**2).sum()), abs=1e-3)),
    ]
    assert output_of("compare", "float.onnx", "--against", "float.onnx").endswith("falls nowhere.\n")


def test_the_chart_has_each_value_and_keeps_names_as_text():
    save("<a&b>.onnx", in_four_bits, 2)
    assert 'node "layer2"' in output_of(
        "compare", "<a&b>.onnx", "x.npy", "--against", "float.onnx", "--chart", "c.svg"
    )
    chart = ElementTree.parse("c.svg").getroot()
    assert len(chart.findall("{*}circle")) == 2 * LAYERS
    texts = [text.text for text in chart.findall("{*}text")]
    assert texts[0] == "<a&b>.onnx against float.onnx"
    assert texts[-1].startswith("It falls most at layer2")


def test_refusals():
    save("other.onnx", in_float32, input_name="image")
    assert 'has an input "image"' in refusal_of("compare", "float.onnx", "x.npy", "--against", "other.onnx")
    assert "absent.onnx" in refusal_of("compare", "float.onnx", "x.npy", "--against", "absent.onnx")
    assert ".svg" in refusal_of("compare", "float.onnx", "--against", "float.onnx", "--chart", "c.png")
    assert call("compare", "float.onnx", "--chart", "c.svg").returncode == 2
