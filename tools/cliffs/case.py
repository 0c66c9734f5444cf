"""A case is nodes in ONNX's text syntax, and recipes for the tensors that they read."""

import re
import zlib
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import onnx
from onnx import helper, numpy_helper, parser

from zoo.inputs import Feeds

from .operands import Operand, literal

OPSET = 23
OTHER_DOMAINS = {"ai.onnx.ml": 3, "com.microsoft": 1, "com.microsoft.nchwc": 1}

# Types that several tables use.
FLOATS = "float32 float16"
ALL_FLOATS = "float32 float16 float64"
USUAL = "float32 float16 int64"

Given = Operand | int | float | list[int] | list[float]
# Attributes of the last node that are too long to write as text.
Attributes = Callable[[np.random.Generator], Mapping[str, Any]]


@dataclass(frozen=True)
class Case:
    name: str
    nodes: str
    outputs: list[str]
    operands: Mapping[str, Given]
    dtype: str = "float32"
    opset: int = OPSET
    attributes: Attributes | None = None
    # Outputs that ONNX Runtime only writes over an input, and those inputs.
    in_place: Mapping[str, str] = field(default_factory=dict)

    @property
    def subject(self) -> str:
        """The operator that a case of the sweep times."""
        return self.name.partition("/")[0]

    def parse(self) -> onnx.GraphProto:
        return parser.parse_graph(f"g () => () {{ {self.nodes} }}")

    def build(self) -> tuple[onnx.ModelProto, Feeds]:
        rng = np.random.default_rng(zlib.crc32(self.name.encode()))
        graph, feeds = self.parse(), {}
        for name, given in self.operands.items():
            operand = given if isinstance(given, Operand) else literal(given)
            array = operand.array(rng, self.dtype)
            if operand.is_constant:
                graph.initializer.append(numpy_helper.from_array(array, name))
            else:
                element = helper.np_dtype_to_tensor_dtype(array.dtype)
                graph.input.append(helper.make_tensor_value_info(name, element, array.shape))
                feeds[name] = array
        graph.output.extend(onnx.ValueInfoProto(name=name) for name in self.outputs)
        if self.attributes:
            graph.node[-1].attribute.extend(helper.make_attribute(*a) for a in self.attributes(rng).items())
        versions = {"": self.opset} | {n.domain: OTHER_DOMAINS[n.domain] for n in graph.node if n.domain}
        if self.subject == "ai.onnx.ml.TreeEnsemble":
            # It came with the version that removed the other two ensembles.
            versions["ai.onnx.ml"] = 5
        imports = [helper.make_opsetid(*version) for version in versions.items()]
        return helper.make_model(graph, opset_imports=imports, ir_version=11), feeds


def model(
    name: str, nodes: str, outputs: str = "y", dtype: str = "float32", opset: int = 21, **operands: Given
) -> Case:
    return Case(name, nodes, outputs.split(), operands, dtype, opset)


def op(
    call: str,
    *operands: Given | None,
    types: str = "float32",
    form: str = "",
    outputs: int = 1,
    opset: int = OPSET,
    attributes: Attributes | None = None,
) -> list[Case]:
    """One node, as in `Softmax<axis=1>`, for each of the types. `None` omits an input."""
    inputs = ", ".join('""' if given is None else f"x{i}" for i, given in enumerate(operands))
    named = {f"x{i}": given for i, given in enumerate(operands) if given is not None}
    results = [f"y{i}" for i in range(outputs)]
    node, operator = f"{', '.join(results)} = {call}({inputs})", re.split(r"[<\s]", call)[0]
    return [
        Case("/".join(filter(None, (operator, form, dtype))), node, results, named, dtype, opset, attributes)
        for dtype in types.split()
    ]


def ops(calls: str, *operands: Given | None, prefix: str = "", **options: Any) -> list[Case]:
    """`op` for each word of `calls`."""
    return [case for call in calls.split() for case in op(prefix + call, *operands, **options)]


def ml(call: str, *operands: Given | None, **options: Any) -> list[Case]:
    return op(f"ai.onnx.ml.{call}", *operands, **options)


def ms(call: str, *operands: Given | None, **options: Any) -> list[Case]:
    return op(f"com.microsoft.{call}", *operands, **options)
