"""A random node, and the register of the functions that make them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import numpy.typing as npt
import onnx
from onnx import helper

Array = npt.NDArray[Any]
Rng = np.random.Generator

RUNTIME = "onnxruntime"
REFERENCE = "onnx.reference"


@dataclass(frozen=True)
class Case:
    """One node with its inputs. An input or attribute that is None is left out."""

    inputs: Sequence[Array | None]
    attributes: dict[str, Any] = field(default_factory=dict)
    opset: int = 22
    outputs: int = 1
    domain: str = ""

    def input(self, index: int) -> Array:
        array = self.inputs[index]
        assert array is not None
        return array

    def has_input(self, index: int) -> bool:
        return index < len(self.inputs) and self.inputs[index] is not None

    def attribute(self, name: str, default: Any = None) -> Any:
        value = self.attributes.get(name)
        return default if value is None else value

    def feeds(self) -> dict[str, Array]:
        return {f"x{i}": np.asarray(array) for i, array in enumerate(self.inputs) if array is not None}

    def model(self, operator: str) -> onnx.ModelProto:
        names = [f"x{i}" if self.has_input(i) else "" for i in range(len(self.inputs))]
        while names and not names[-1]:
            names.pop()
        node = helper.make_node(operator, names, [f"y{i}" for i in range(self.outputs)], domain=self.domain)
        schema = onnx.defs.get_schema(operator, self.opset, self.domain)
        for name, value in self.attributes.items():
            if value is not None:
                kind: Any = schema.attributes[name].type  # An empty list does not show its type.
                node.attribute.append(helper.make_attribute(name, value, attr_type=int(kind)))
        inputs = [
            helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(array.dtype), array.shape)
            for name, array in self.feeds().items()
        ]
        outputs = [helper.make_empty_tensor_value_info(name) for name in node.output]
        return helper.make_model(
            helper.make_graph([node], operator, inputs, outputs),
            opset_imports=[helper.make_opsetid(self.domain, self.opset)],
            ir_version=10,
        )


@dataclass(frozen=True)
class Fault:
    """Where `peer` departs from the specification, and what that requires instead."""

    peer: str
    requirement: str
    applies: Callable[[Case], bool]


@dataclass(frozen=True)
class Generator:
    make: Callable[[Rng], Case]
    faults: Sequence[Fault]


GENERATORS: dict[str, Generator] = {}


def generator(operator: str, *faults: Fault) -> Callable[[Callable[[Rng], Case]], Callable[[Rng], Case]]:
    """Registers a function as the source of cases for `operator`. It may be applied more than once."""

    def register(make: Callable[[Rng], Case]) -> Callable[[Rng], Case]:
        assert operator not in GENERATORS, f"{operator} has two generators"
        GENERATORS[operator] = Generator(make, faults)
        return make

    return register
