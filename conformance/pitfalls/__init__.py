"""Small models for faults that runtimes are prone to and ONNX's suite does not catch.

Each case's docstring names the mistake. Its expected values come from the specification, by plain NumPy.
"""

import importlib
import pkgutil

from pitfalls.case import CASES, build

for module in pkgutil.iter_modules(__path__):
    importlib.import_module(f"{__name__}.{module.name}")

__all__ = ["CASES", "build"]
