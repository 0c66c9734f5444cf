"""Loads the plugin into a process with other runtimes, and holds every side to ONNX's reference.

usage: in_python.py PLUGIN MODEL before|after MODULE...
"""

import ctypes
import importlib
import sys

import numpy as np
from numpy.typing import NDArray

SIDE = 16
IMAGE = np.random.default_rng(0).standard_normal((1, 3, SIDE, SIDE), np.float32)


def run_plugin(plugin: ctypes.CDLL, model: str) -> NDArray[np.float32] | None:
    output = np.empty(1 << 16, np.float32)
    size = plugin.run_model(model.encode(), IMAGE.ctypes, ctypes.c_int64(SIDE), output.ctypes)
    return output[:size] if size >= 0 else None


def main() -> None:
    path, model, order, *names = sys.argv[1:]
    results = []
    if order == "before":
        results.append(run_plugin(ctypes.CDLL(path, ctypes.RTLD_GLOBAL), model))
    modules = {name: importlib.import_module(name) for name in names}
    if torch := modules.get("torch"):
        assert torch.nn.functional.conv2d(torch.ones(4, 32, 40, 40), torch.ones(32, 32, 3, 3)).eq(288).all()
    if runtime := modules.get("onnxruntime"):
        results.append(runtime.InferenceSession(model).run(None, {"x": IMAGE})[0].ravel())
    plugin = ctypes.CDLL(path)
    results.append(run_plugin(plugin, model))
    assert run_plugin(plugin, "missing.onnx") is None

    [expected] = importlib.import_module("onnx.reference").ReferenceEvaluator(model).run(None, {"x": IMAGE})
    for result in results:
        assert result is not None
        np.testing.assert_allclose(result, expected.ravel(), rtol=1e-4)


if __name__ == "__main__":
    main()
