import onnx
import pytest

from case_files import write_case
from command import backends, conformance, failures_in
from pitfalls import CASES, build


@pytest.mark.parametrize("name", CASES)
@pytest.mark.parametrize("backend", backends())
def test_pitfall(backend, name, tmp_path):
    model, inputs, expected = build(name)
    onnx.checker.check_model(model, full_check=True)
    outputs = {info.name: array for info, array in zip(model.graph.output, expected, strict=True)}
    write_case(tmp_path, model, inputs, outputs, rtol=1e-5, atol=1e-7)
    assert failures_in(conformance(tmp_path, "--backend", backend)) == {}, CASES[name].__doc__
