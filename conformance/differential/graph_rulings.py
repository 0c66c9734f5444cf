"""Where ONNX Runtime disagrees with us on a node of a random graph, and what the specification says."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import onnx
from onnx import helper


@dataclass(frozen=True)
class Dispute:
    inputs: list[Any]
    """None where one is left out."""
    attributes: dict[str, Any]


@dataclass(frozen=True)
class Ruling:
    operators: str
    specification: str
    applies: Callable[[Dispute], bool]


def strides_past_a_same_window(node: Dispute) -> bool:
    sizes = zip(node.attributes["strides"], node.attributes["kernel_shape"], strict=True)
    return node.attributes.get("auto_pad", b"").startswith(b"SAME") and any(s > k for s, k in sizes)


RULINGS = [
    Ruling(
        "ConvInteger MatMulInteger",
        "products of uint8 by int8 are exact",
        lambda node: node.inputs[0].dtype != node.inputs[1].dtype,
    ),
    Ruling("MaxPool", "SAME is defined for a stride beyond the kernel too", strides_past_a_same_window),
]


def ruling_on(node: onnx.NodeProto, values: dict[str, Any]) -> str | None:
    attributes = {attribute.name: helper.get_attribute_value(attribute) for attribute in node.attribute}
    dispute = Dispute([values.get(name) for name in node.input], attributes)
    for ruling in RULINGS:
        if node.op_type in ruling.operators.split() and ruling.applies(dispute):
            return f"{ruling.operators}: {ruling.specification}"
    return None
