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


def has_empty_operand(node: Dispute) -> bool:
    return any(x.size == 0 for x in node.inputs[:2])


def has_negative_axis(node: Dispute) -> bool:
    return bool(min(node.attributes.get("axes") or node.inputs[1]) < 0)


RULINGS = [
    Ruling(
        "Attention",
        "is_causal holds for a single query too",
        lambda node: node.attributes["is_causal"] and node.inputs[0].shape[2] == 1,
    ),
    Ruling(
        "Attention",
        "softcap comes before the mask",
        lambda node: node.attributes["softcap"] and (len(node.inputs) > 3 or node.attributes["is_causal"]),
    ),
    Ruling(
        "ConvInteger MatMulInteger",
        "products of uint8 by int8 are exact",
        lambda node: node.inputs[0].dtype != node.inputs[1].dtype,
    ),
    Ruling("Gemm", "beta scales C even when the product is empty", has_empty_operand),
    Ruling("MatMul", "it is NumPy's matmul, for empty operands too", has_empty_operand),
    Ruling(
        "ReduceL2 ReduceMax ReduceMean ReduceMin ReduceSum",
        "a negative axis counts from the end, for an empty input too",
        lambda node: node.inputs[0].size == 0 and has_negative_axis(node),
    ),
    Ruling("TopK", "only the chosen axis must hold K elements; ONNX Runtime crashes", has_empty_operand),
]


def ruling_on(node: onnx.NodeProto, values: dict[str, Any]) -> str | None:
    attributes = {attribute.name: helper.get_attribute_value(attribute) for attribute in node.attribute}
    dispute = Dispute([values.get(name) for name in node.input], attributes)
    for ruling in RULINGS:
        if node.op_type in ruling.operators.split() and ruling.applies(dispute):
            return f"{ruling.operators}: {ruling.specification}"
    return None
