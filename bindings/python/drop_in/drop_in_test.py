"""Packages give the same results on Sardonyx as on ONNX Runtime, and the two live in one process."""

import functools
import itertools
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from command import DIGITS, ROOT

PROGRAMS = ["embedding", "causal_generation", "translation", "voice_activity", "file_types"]
ENVIRONMENT = os.environ | {"PYTHONPATH": os.pathsep.join([os.environ["PYTHONPATH"], str(ROOT / "tools")])}


@pytest.fixture(scope="module")
def results_of(tmp_path_factory):
    @functools.cache
    def run(program, runtime):
        file = tmp_path_factory.mktemp(program) / "results.npz"
        command = [sys.executable, Path(__file__).with_name("programs.py"), program, runtime, file]
        subprocess.run(command, env=ENVIRONMENT, check=True)
        return dict(np.load(file))

    return run


@pytest.mark.parametrize(
    ("program", "runtime"), [*itertools.product(PROGRAMS, ["beside", "alone"]), ("calibration", "beside")]
)
def test_a_program_gives_the_same_results(results_of, program, runtime):
    expected, actual = results_of(program, "onnxruntime"), results_of(program, runtime)
    assert expected and actual.keys() == expected.keys()
    for name, array in expected.items():
        if array.dtype.kind == "f":
            print(f"{program} {name}: differs by at most {np.abs(actual[name] - array).max():.1e}")
            np.testing.assert_allclose(actual[name], array, rtol=0, atol=1e-4, strict=True)
        else:
            np.testing.assert_array_equal(actual[name], array, strict=True)


@pytest.mark.parametrize(
    "order", list(itertools.permutations(["sardonyx", "torch", "onnx", "onnxruntime"])), ids="-".join
)
def test_any_order_of_import(order):
    script = f"""if True:
        import {", ".join(order)}, numpy
        model = onnx.load("digits.onnx")
        onnx.checker.check_model(model, full_check=True)
        feed = {{model.graph.input[0].name: numpy.load("sample.npy")}}
        assert torch.nn.functional.conv2d(torch.ones(2, 8, 32, 32), torch.ones(8, 8, 3, 3)).max() == 72
        for runtime in (sardonyx, onnxruntime):
            session = runtime.InferenceSession("digits.onnx")
            assert session.run(None, feed)[0].argmax() == 7
            try:
                session.run(["absent"], feed)
            except Exception as error:
                assert type(error).__name__ == "InvalidArgument"
    """
    # With or without us, conda's PyTorch fails on the system's libstdc++, which ONNX Runtime brings in.
    libraries = {"LD_LIBRARY_PATH": f"{sys.base_prefix}/lib"} if order[0] == "onnxruntime" else {}
    subprocess.run([sys.executable, "-c", script], cwd=DIGITS.parent, env=os.environ | libraries, check=True)
