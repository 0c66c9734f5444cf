"""Small models for the Python package's tests."""

from typing import Any

import sardonyx
from case_files import model

RELU = "(float[N, 2] x) => (float[N, 2] y) { y = Relu(x) }"
TWO_OUTPUTS = "(float[N] x) => (float[N] y, float[N] z) { y = Relu(x) z = Neg(x) }"
COUNTER = """(int64 trips) => (float total) {
    zero = Constant <value_float = 0.0> ()
    total = Loop(trips, "", zero) <body = step(int64 i, bool go, float sum) => (bool again, float next) {
        one = Constant <value_float = 1.0> ()
        again = Identity(go)
        next = Add(sum, one)
    }>
}"""
FOREVER = {"trips": 1 << 62}
"""Makes COUNTER run until it is stopped."""


def serialized(text: str, opset: int = 21, **initializers: Any) -> bytes:
    return bytes(model(text, opset, **initializers).SerializeToString())


def session_of(text: str, **options: Any) -> sardonyx.InferenceSession:
    return sardonyx.InferenceSession(serialized(text), sardonyx.SessionOptions(**options))
