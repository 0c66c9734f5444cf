"""Every case that ONNX ships, on every backend of the build."""

import json

import numpy as np
import onnx
import pytest
from onnx import numpy_helper
from onnx.backend.test.runner import Runner

from case_files import EXCEPTIONS, SUITE, write_case
from command import backends, conformance, failures_in, has_image_codecs, json_of

LIGHT_MODELS = [
    "bvlc_alexnet",
    "densenet121",
    "inception_v1",
    "inception_v2",
    "resnet50",
    "shufflenet",
    "squeezenet",
    "vgg19",
    "zfnet512",
]


@pytest.mark.parametrize("options", [[], ["--freeze"]], ids=["plain", "frozen"])
@pytest.mark.parametrize("backend", backends())
def test_whole_suite(backend, options):
    report = conformance(SUITE, "--backend", backend, "--exceptions", EXCEPTIONS, *options)
    failures = failures_in(report)
    if not has_image_codecs():
        for name in [case["name"] for case in report["cases"] if "image_decoder" in case["name"]]:
            assert "ImageDecoder" in failures.pop(name)
    assert failures == {}
    assert len(report["cases"]) == 2228 + 140
    assert report["excepted"] == 28
    assert (report["onednn_nodes"] > 0) == (backend == "onednn")


@pytest.mark.parametrize("name", LIGHT_MODELS)
@pytest.mark.parametrize("backend", backends())
def test_light_model(backend, name, tmp_path):
    """These are whole networks with constant weights. Their input is the ramp that ONNX's runner makes."""
    model = onnx.load(SUITE / f"light/light_{name}.onnx")
    weights = {tensor.name for tensor in model.graph.initializer}
    inputs = {x.name: Runner.generate_dummy_data(x) for x in model.graph.input if x.name not in weights}
    expected = numpy_helper.to_array(onnx.load_tensor(SUITE / f"light/light_{name}_output_0.pb"))
    stated = json.loads((SUITE / f"real/test_{name}/data.json").read_text())
    outputs = {model.graph.output[0].name: expected}
    write_case(tmp_path, model, inputs, outputs, rtol=stated["rtol"], atol=stated["atol"])

    report = conformance(tmp_path, "--backend", backend)
    assert failures_in(report) == {}
    assert (report["onednn_nodes"] > 0) == (backend == "onednn")


def seed_weights(model):
    """Each weight is a ConstantOfShape. These replace them, at a scale that keeps the layers' variance."""
    random = np.random.default_rng(0)
    shapes = {tensor.name: numpy_helper.to_array(tensor) for tensor in model.graph.initializer}
    for node in [node for node in model.graph.node if node.op_type == "ConstantOfShape"]:
        shape = shapes[node.input[0]]
        weights = random.random(shape, np.float32)
        weights = (
            (weights - 0.5) * np.float32(np.sqrt(12 / shape[1:].prod()))
            if len(shape) > 1
            else weights / 2 + 0.5
        )
        model.graph.node.remove(node)
        model.graph.initializer.append(numpy_helper.from_array(weights, node.output[0]))


@pytest.mark.skipif("onednn" not in backends(), reason="it holds one backend to the other")
@pytest.mark.parametrize("name", ["inception_v1", "inception_v2", "resnet50", "shufflenet", "squeezenet"])
def test_light_model_with_seeded_weights(name, tmp_path):
    """With equal weights every class has one score, whatever a kernel does with the channels."""
    model = onnx.load(SUITE / f"light/light_{name}.onnx")
    seed_weights(model)
    onnx.save(model, tmp_path / "model.onnx")
    last = model.graph.node[-1]
    scores = ("--output", last.input[0] if last.op_type == "Softmax" else last.output[0])
    results = [
        json_of("run", tmp_path / "model.onnx", "--random", *scores, "--backend", backend)["outputs"][0][
            "values"
        ]
        for backend in ("reference", "onednn")
    ]
    assert len(set(results[0])) > 800
    np.testing.assert_allclose(results[1], results[0], atol=1e-4 * np.abs(results[0]).max())
