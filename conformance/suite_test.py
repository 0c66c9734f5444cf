"""Every case that ONNX ships, on every backend of the build."""

import json

import onnx
import pytest
from onnx import numpy_helper
from onnx.backend.test.runner import Runner

from case_files import EXCEPTIONS, SUITE, write_case
from command import backends, conformance, failures_in, has_image_codecs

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
