"""Small models for faults that runtimes are prone to and ONNX's suite does not catch.

Each case's docstring names the mistake. Its expected values come from the specification, by plain NumPy.
"""

from pitfalls import control_flow, conv_fusions, integers, reductions, rewrites, shapes, windows
from pitfalls.case import CASES, build

__all__ = [
    "CASES",
    "build",
    "control_flow",
    "conv_fusions",
    "integers",
    "reductions",
    "rewrites",
    "shapes",
    "windows",
]
