import numpy as np
import onnx
import pytest

from case_files import write_case
from command import backends, conformance, failures_in, refusal_of
from pitfalls import CASES, build


@pytest.mark.parametrize("name", CASES)
@pytest.mark.parametrize("backend", backends())
def test_pitfall(backend, name, tmp_path):
    pitfall = CASES[name]
    model, inputs, expected = build(name)
    if pitfall.is_valid:
        onnx.checker.check_model(model, full_check=True)
    if isinstance(expected, str):
        onnx.save(model, tmp_path / "model.onnx")
        np.savez(tmp_path / "inputs.npz", **inputs)
        assert expected in refusal_of(
            "run", tmp_path / "model.onnx", tmp_path / "inputs.npz", "--backend", backend
        )
        return
    outputs = {info.name: array for info, array in zip(model.graph.output, expected, strict=True)}
    write_case(tmp_path, model, inputs, outputs, **pitfall.tolerance._asdict())
    assert failures_in(conformance(tmp_path, "--backend", backend)) == {}, pitfall.make.__doc__
