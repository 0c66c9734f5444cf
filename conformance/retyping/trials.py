"""From an operator's samples to pairs of graphs that should agree."""

import copy
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import onnx
from onnx import helper, numpy_helper

from case_files import Array
from retyping.elements import common_values, name_of, retype, type_of, types_in
from retyping.samples import Sample, newest_schemas, samples_of

# The attributes that name an output's type.
TYPE_ATTRIBUTES = ("dtype", "output_datatype", "output_dtype", "to")

# What else must change with a constraint: attributes, and inputs of a written sample.
FOLLOWERS = {
    ("BitCast", "T1"): ["to"],
    ("BitCast", "T2"): ["x"],
    ("Constant", "T"): ["value"],
    ("ConstantOfShape", "T2"): ["value"],
    ("LabelEncoder", "T1"): ["keys_tensor"],
    ("LabelEncoder", "T2"): ["values_tensor", "default_tensor"],
    ("LayerNormalization", "U"): ["stash_type"],
    ("SequenceEmpty", "S"): ["x"],
    ("TreeEnsemble", "T"): ["nodes_splits", "leaf_weights", "membership_values"],
}

# These are maps, or need other attributes for each type.
NOT_RETYPED = {
    "CastMap": ["T1", "T2"],
    "CategoryMapper": ["T1", "T2"],
    "DictVectorizer": ["T1", "T2"],
    "Gradient": ["T1"],
    "LinearClassifier": ["T2"],
    "Pack": ["TStorage"],
    "SVMClassifier": ["T2"],
    "TreeEnsembleClassifier": ["T2"],
    "Unpack": ["TStorage"],
    "ZipMap": ["T"],
}


@dataclass
class Trial:
    name: str
    kind: int
    original: Sample
    retyped: Sample
    # The outputs whose element type must be `kind`.
    typed_outputs: list[str]


def _bound_to(
    constraint: str, formals: Sequence[onnx.defs.OpSchema.FormalParameter], names: Iterable[str]
) -> list[str]:
    """The last formal parameter may be variadic."""
    return [
        name
        for i, name in enumerate(names)
        if name and formals[min(i, len(formals) - 1)].type_str == constraint
    ]


def _node_of(sample: Sample, operator: str) -> onnx.NodeProto:
    return next(node for node in sample.nodes if node.op_type == operator)


def _slots(sample: Sample, schema: onnx.defs.OpSchema, constraint: str, kinds: list[int]) -> list[str]:
    """The inputs and attributes that carry the constraint's type. Empty if the sample does not use it."""
    node = _node_of(sample, schema.name)
    slots = [name for name in _bound_to(constraint, schema.inputs, node.input) if name in sample.inputs]
    slots += FOLLOWERS.get((schema.name, constraint), [])
    if any(formal.type_str == constraint for formal in schema.outputs):
        slots += [name for name in TYPE_ATTRIBUTES if name in schema.attributes]
    is_for_output = not any(formal.type_str == constraint for formal in schema.inputs)
    if onnx.TensorProto.FLOAT in kinds and (len(sample.nodes) > 1 or (is_for_output and not slots)):
        # The type comes by way of other nodes, or of another constraint.
        slots += [name for name, array in sample.inputs.items() if array.dtype == np.float32]
    return list(dict.fromkeys(slots))


def _both(array: Array, kind: int) -> tuple[Array, Array]:
    if type_of(array) == kind:
        return array, array
    values = common_values(array, kind)
    return retype(values, type_of(array)), retype(values, kind)


def _set(node: onnx.NodeProto, name: str, value: object) -> None:
    others = [attribute for attribute in node.attribute if attribute.name != name]
    del node.attribute[:]
    node.attribute.extend([*others, helper.make_attribute(name, value)])


def _pair(sample: Sample, schema: onnx.defs.OpSchema, slots: list[str], kind: int) -> tuple[Sample, Sample]:
    original, retyped = copy.deepcopy(sample), copy.deepcopy(sample)
    attributes = {attribute.name: attribute for attribute in _node_of(sample, schema.name).attribute}
    for slot in slots:
        if slot in sample.inputs:
            original.inputs[slot], retyped.inputs[slot] = _both(sample.inputs[slot], kind)
        elif schema.attributes[slot].type == onnx.defs.OpSchema.AttrType.INT:
            _set(_node_of(retyped, schema.name), slot, kind)
        elif slot in attributes:
            arrays = _both(numpy_helper.to_array(attributes[slot].t), kind)
            for side, array in zip((original, retyped), arrays, strict=True):
                _set(_node_of(side, schema.name), slot, numpy_helper.from_array(array))
    return original, retyped


def constraints_of(operator: str) -> dict[str, list[int]]:
    """Those that leave a choice, with the element types that each allows."""
    allowed = {
        c.type_param_str: types_in(c.allowed_type_strs) for c in newest_schemas()[operator].type_constraints
    }
    if operator == "Col2Im":
        # It adds its elements up, which means nothing for strings.
        allowed["T"].remove(onnx.TensorProto.STRING)
    return {
        name: kinds
        for name, kinds in allowed.items()
        if len(kinds) > 1 and name not in NOT_RETYPED.get(operator, [])
    }


def trials_of(operator: str, constraint: str) -> Iterator[Trial]:
    schema, kinds = newest_schemas()[operator], constraints_of(operator)[constraint]
    for sample in samples_of(operator):
        slots = _slots(sample, schema, constraint, kinds)
        outputs = _bound_to(constraint, schema.outputs, _node_of(sample, operator).output)
        for kind in kinds:
            if slots and name_of(kind) not in sample.unsuited:
                name = f"{sample.name} with {constraint}={name_of(kind)}"
                yield Trial(name, kind, *_pair(sample, schema, slots, kind), outputs)
