"""Where ONNX Runtime disagrees with us on a node of a random graph, and what the specification says."""

from typing import Any

import onnx


def ruling_on(node: onnx.NodeProto, values: dict[str, Any], how: str) -> str | None:
    return None
