"""A random node, and the register of the functions that make them."""

import itertools
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import numpy.typing as npt
import onnx
from onnx import helper, numpy_helper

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
    absent_outputs: Sequence[int] = ()
    constants: Sequence[int] = ()
    """The inputs that are initializers."""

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
        fed = (i for i in range(len(self.inputs)) if self.has_input(i) and i not in self.constants)
        return {f"x{i}": np.asarray(self.input(i)) for i in fed}

    def node(self, operator: str) -> onnx.NodeProto:
        names = [f"x{i}" if self.has_input(i) else "" for i in range(len(self.inputs))]
        while names and not names[-1]:
            names.pop()
        numbers = itertools.count()
        outputs = ["" if i in self.absent_outputs else f"y{next(numbers)}" for i in range(self.outputs)]
        node = helper.make_node(operator.rpartition(".")[2], names, outputs, domain=self.domain)
        is_standard = onnx.defs.has(node.op_type, self.domain)
        schema = onnx.defs.get_schema(node.op_type, self.opset, self.domain) if is_standard else None
        for name, value in self.attributes.items():
            if value is not None:
                # An empty list does not show its type.
                kind: Any = schema and schema.attributes[name].type
                node.attribute.append(helper.make_attribute(name, value, attr_type=kind and int(kind)))
        return node

    def model(self, operator: str) -> onnx.ModelProto:
        node = self.node(operator)
        inputs = [
            helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(array.dtype), array.shape)
            for name, array in self.feeds().items()
        ]
        outputs = [helper.make_empty_tensor_value_info(name) for name in node.output if name]
        weights = [
            numpy_helper.from_array(self.input(i), f"x{i}") for i in self.constants if self.has_input(i)
        ]
        return helper.make_model(
            helper.make_graph([node], operator, inputs, outputs, weights),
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
