"""Compares Sardonyx with ONNX Runtime and ONNX's Python reference on seeded random nodes.

Every module in `generators/` is imported. A generator makes one node, and lists the faults of the peers that
its cases can meet, each with what the specification requires:

    @generator(
        "Softmax",
        Fault(REFERENCE, "Before opset 13 the input is flattened at `axis`.", lambda case: case.opset < 13),
    )
    def softmax(rng: Rng) -> Case:
        x = floats(rng, shape(rng, rank=3))
        return Case([x], {"axis": integer(rng, -3, 2)}, opset=pick(rng, 11, 13))

A case is settled when Sardonyx agrees with each peer that ran it, or has a recorded fault there.
"""

from differential.case import REFERENCE, RUNTIME, Array, Case, Fault, Rng, generator
from differential.draw import chance, floats, integer, integers, pick, shape

__all__ = [
    "REFERENCE",
    "RUNTIME",
    "Array",
    "Case",
    "Fault",
    "Rng",
    "chance",
    "floats",
    "generator",
    "integer",
    "integers",
    "pick",
    "shape",
]
