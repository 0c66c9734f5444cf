"""Lists whatever the installed ONNX defines and Sardonyx lacks: operators, versions, attributes and types.

retyping_test.py goes on to run each operator in each type that it allows.
"""

import re
from collections import defaultdict

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper

from case_files import write_case
from command import call, conformance, failures_in, json_of, refusal_of
from retyping.samples import all_samples_of, newest_schemas, written

SCHEMAS = defaultdict(dict)
for found in onnx.defs.get_all_schemas_with_history():
    SCHEMAS[f"{found.domain}.{found.name}".lstrip(".")][found.since_version] = found

# ONNX Runtime runs these before the standard has them.
EARLY = {"LayerNormalization", "MeanVarianceNormalization", "ThresholdedRelu"}

# These cannot change a result: hints, a precision below the kernel's, and an order that is always allowed.
WITHOUT_EFFECT = {
    ("GroupNormalization", "stash_type"),
    ("LinearAttention", "chunk_size"),
    ("LinearClassifier", "multi_class"),
    ("Range", "stash_type"),
    ("TopK", "sorted"),
    ("TreeEnsemble", "nodes_hitrates"),
    *(
        (f"TreeEnsemble{kind}", f"nodes_hitrates{form}")
        for kind in ("Classifier", "Regressor")
        for form in ("", "_as_tensor")
    ),
}

# For the operators on maps, and for attributes that matter only beside others.
MORE_NODES = [
    'ai.onnx.ml.CastMap<map_form="SPARSE">(x)',
    'ai.onnx.ml.CategoryMapper<cats_int64s=[1], cats_strings=["a"]>(x)',
    "ai.onnx.ml.DictVectorizer(x)",
    "ai.onnx.ml.LabelEncoder<keys_int64s=[1], values_floats=[1.0]>(x)",
    'ai.onnx.ml.LabelEncoder<keys_int64s=[1], values_strings=["a"]>(x)',
    "Optional()",
    """ai.onnx.ml.SVMClassifier<classlabels_ints=[4,5], vectors_per_class=[1,1], rho=[0.5], prob_a=[1.0],
        support_vectors=[1.0,0.0], coefficients=[1.0,-1.0]>(x)""",
    "ai.onnx.ml.SVMRegressor<n_supports=1, support_vectors=[1.0], coefficients=[0.5], rho=[1.0]>(x)",
    "ai.onnx.ml.ZipMap(x)",
]
MORE_SAMPLES = [written(("y, z = " if "Classifier" in node else "y = ") + node) for node in MORE_NODES]


def model_of(node, opset, inputs=()):
    declared = [helper.make_empty_tensor_value_info(name) for name in inputs]
    outputs = [helper.make_empty_tensor_value_info(name) for name in node.output if name]
    graph = helper.make_graph([node], "g", declared, outputs)
    return helper.make_model(graph, opset_imports=[helper.make_opsetid(node.domain, opset)])


def load_errors(models, folder):
    """Why each model fails. None of them has the data to pass."""
    for name, model in models.items():
        write_case(folder / name, model, {}, {})
    errors = failures_in(conformance(folder))
    assert errors.keys() == models.keys()
    return errors


def test_every_version_of_every_operator_is_defined():
    ours = json_of("operators")["operators"]
    expected = {
        name: sorted({*versions, *([1] if name in EARLY else [])}) for name, versions in SCHEMAS.items()
    }
    assert {name: ours.get(name) for name in SCHEMAS} == expected


def test_each_version_takes_its_own_attributes_and_no_others(tmp_path):
    models, lacking = {}, {}
    for name, versions in SCHEMAS.items():
        tried = {"no_such", *(attribute for schema in versions.values() for attribute in schema.attributes)}
        for version, schema in versions.items():
            node = helper.make_node(schema.name, [], ["y"], domain=schema.domain)
            node.attribute.extend(helper.make_attribute(attribute, 0) for attribute in tried)
            models[f"{name}-{version}"] = model_of(node, version)
            lacking[f"{name}-{version}"] = tried - schema.attributes.keys()
    refused = {
        case: set(re.findall(r'"(\w+)"', error.partition("has no attribute")[2]))
        for case, error in load_errors(models, tmp_path).items()
    }
    assert refused == lacking


def test_every_attribute_is_read(tmp_path):
    """A parser that reads an attribute notices when it is of the wrong kind."""
    models = {}
    for operator, schema in newest_schemas().items():
        more = [sample for sample in MORE_SAMPLES if sample.nodes[0].op_type == operator]
        for index, sample in enumerate(all_samples_of(operator)[:12] + more):
            original = next(node for node in sample.nodes if node.op_type == operator)
            for name, attribute in schema.attributes.items():
                wrong = 0 if attribute.type == attribute.type.TYPE_PROTO else onnx.TypeProto()
                kept = [given for given in original.attribute if given.name != name]
                node = helper.make_node(operator, original.input, original.output, domain=schema.domain)
                node.attribute.extend([*kept, helper.make_attribute(name, wrong)])
                read = {x for x in [*node.input, *sample.inputs, "u", "v"] if x and x not in node.output}
                models[f"{operator}-{name}-{index}"] = model_of(node, schema.since_version, read)
    noticed = {
        tuple(case.split("-")[:2])
        for case, error in load_errors(models, tmp_path).items()
        if re.search(f'attribute "{case.split("-")[1]}" must .*, but is (a type|an integer)', error)
    }
    everything = {
        (operator, name) for operator, schema in newest_schemas().items() for name in schema.attributes
    }
    assert everything - noticed == WITHOUT_EFFECT


@pytest.mark.parametrize("name", [name for name, code in TensorProto.DataType.items() if code])
def test_every_element_type_is_read_and_written(name, tmp_path):
    """Five elements, so that the narrow types end inside a byte. They come as numbers, and go as bytes."""
    code = TensorProto.DataType.Value(name)
    values = np.array(list("abcde") if code == TensorProto.STRING else [1, 0, 1, 1, 1])
    given = helper.make_tensor("x", code, [5], values.astype(helper.tensor_dtype_to_np_dtype(code)))
    model = model_of(helper.make_node("Constant", [], ["y"], value=given), onnx.defs.onnx_opset_version())
    onnx.save(model, tmp_path / "model.onnx")
    assert call("run", tmp_path / "model.onnx", "-o", tmp_path, "--format", "pb").returncode == 0
    found = onnx.numpy_helper.to_array(onnx.load_tensor(tmp_path / "output_0.pb"))
    expected = onnx.numpy_helper.to_array(given)
    assert (found.dtype, str(found.tolist())) == (expected.dtype, str(expected.tolist()))


@pytest.mark.parametrize("domain", sorted({found.domain for found in onnx.defs.get_all_schemas()}))
def test_the_newest_opset_is_known_and_the_next_is_refused(domain, tmp_path):
    newest = onnx.defs.C.schema_version_map()[domain][1]
    node = helper.make_node("NoSuchOperator", [], ["y"], domain=domain)
    for opset, words in ((newest, "unsupported operator"), (newest + 1, f"knows it up to {newest}")):
        onnx.save(model_of(node, opset), tmp_path / "model.onnx")
        assert words in refusal_of("run", tmp_path / "model.onnx")
