"""Small graphs to try each operator in: a few of the suite's cases, or else ones written here."""

import functools
from collections import defaultdict
from dataclasses import dataclass

import numpy as np
import onnx
from onnx import numpy_helper

from case_files import SUITE, Array

CASES_PER_OPERATOR = 3


@dataclass
class Sample:
    name: str
    nodes: list[onnx.NodeProto]
    inputs: dict[str, Array]
    outputs: list[str]
    # The element types that the attributes do not suit.
    unsuited: tuple[str, ...] = ()


INPUTS: dict[str, Array] = {
    "x": np.array([[1, 0], [2, 3]], np.float32),
    "w": np.array([[0, 4], [1, 2]], np.float32),
    "image": np.arange(16, dtype=np.float32).reshape(1, 1, 4, 4) % 7,
    "rois": np.array([[0, 0, 1, 3, 3]], np.float32),
    "grid": np.array([[[[-1, 0.5], [0.25, 1]]]], np.float32),
    "signal": np.array([[[1], [3], [0], [2]]], np.float32),
    "bytes": np.array([[1, 0], [2, 3]], np.uint8),
    "zero": np.array(0, np.uint8),
    "scale": np.array(0.5, np.float32),
    "right": np.array([[2, 4], [0, 2]], np.uint8),
    "right_zero": np.array(0, np.uint8),
    "result_zero": np.array(1, np.uint8),
    "sizes": np.array([3, 4]),
    "region": np.array([0, 0.25, 1, 0.75], np.float32),
    "indices": np.array([[1], [0]]),
    "corners": np.array([[1, 0], [0, 1]]),
    "four": np.array(4),
    "words": np.array(["1", "3"], object),
    "at": np.array(1),
    "yes": np.array(True),
}


def written(text: str, *unsuited: str) -> Sample:
    """The nodes read `INPUTS` and write y."""
    nodes = list(onnx.parser.parse_graph(f"g () => () {{ {text} }}").node)
    read = {name for node in nodes for name in node.input}
    return Sample("written", nodes, {name: x for name, x in INPUTS.items() if name in read}, ["y"], unsuited)


PAIR = "s = SequenceConstruct(x, w)"
TREE = """nodes_treeids=[0,0,0], nodes_nodeids=[0,1,2], nodes_featureids=[0,0,0], nodes_values=[1.5,0.0,0.0],
    nodes_modes=["BRANCH_LEQ","LEAF","LEAF"], nodes_truenodeids=[1,0,0], nodes_falsenodeids=[2,0,0]"""
WORD_COUNTS = """mode="TF", min_gram_length=1, max_gram_length=1, max_skip_count=0, ngram_counts=[0],
    ngram_indexes=[0,1]"""
LINE = "coefficients=[0.5,-2.0,1.0,0.25], intercepts=[1.0,0.0]"

WRITTEN = {
    "Bernoulli": [written("y = Bernoulli<dtype=1, seed=1.0>(scale)")],
    "BitCast": [written("y = BitCast<to=1>(x)")],
    "Cast": [written("y = Cast<to=1>(x)")],
    "CastLike": [written("y = CastLike(x, w)")],
    "ConcatFromSequence": [written(f"{PAIR} y = ConcatFromSequence<axis=1>(s)")],
    "DFT": [written("y = DFT(signal, four)")],
    "DequantizeLinear": [written("y = DequantizeLinear<output_dtype=1>(bytes, scale)")],
    "GlobalLpPool": [written("y = GlobalLpPool<p=3>(image)")],
    "Gradient": [written('t = Mul(x, x) y = ai.onnx.preview.training.Gradient<xs=["x"], y="t">(x)')],
    "GridSample": [
        written('y = GridSample<mode="nearest">(image, grid)'),
        written("y = GridSample(image, grid)", "string"),
    ],
    "If": [
        written("""u = Identity(x) v = Identity(w) y = If(yes)
            <then_branch = t () => (a) { a = Identity(u) }, else_branch = e () => (b) { b = Identity(v) }>""")
    ],
    "Loop": [
        written("""last, y = Loop(at, yes, x) <body = b (i, go, v) => (more, next, item) {
            more = Identity(go) next = Transpose(v) item = Identity(next) }>""")
    ],
    "MaxRoiPool": [written("y = MaxRoiPool<pooled_shape=[2,2]>(image, rois)")],
    "Multinomial": [written("y = Multinomial<sample_size=8, seed=1.0>(x)")],
    "NonZero": [written("y = NonZero(x)", "string"), written("y = NonZero(words)")],
    "Optional": [written("o = Optional(x) y = OptionalGetElement(o)")],
    "OptionalHasElement": [written("o = Optional(x) y = OptionalHasElement(o)")],
    "QLinearMatMul": [
        written("y = QLinearMatMul(bytes, scale, zero, right, scale, right_zero, scale, result_zero)")
    ],
    "QuantizeLinear": [written("y = QuantizeLinear(x, scale, zero)")],
    "RandomNormal": [written("y = RandomNormal<shape=[2,3], seed=1.0>()")],
    "RandomNormalLike": [written("y = RandomNormalLike<dtype=1, seed=1.0>(x)")],
    "RandomUniform": [written("y = RandomUniform<shape=[2,3], seed=1.0>()")],
    "RandomUniformLike": [written("y = RandomUniformLike<dtype=1, seed=1.0>(x)")],
    "Scan": [
        written("""last, y = Scan(x, w) <num_scan_inputs=1, scan_input_axes=[1],
            body = b (v, e) => (next, item) { next = Transpose(v) item = Identity(e) }>""")
    ],
    "Resize": [
        written('y = Resize(x, "", "", sizes)'),
        written(
            """y = Resize<mode="linear", coordinate_transformation_mode="tf_crop_and_resize">
            (x, region, "", sizes)""",
            "string",
        ),
    ],
    "ScatterElements": [
        written("y = ScatterElements(x, corners, w)"),
        written('y = ScatterElements<reduction="add">(x, corners, w)', "string"),
    ],
    "ScatterND": [
        written("y = ScatterND(x, indices, w)"),
        written('y = ScatterND<reduction="add">(x, indices, w)', "string"),
    ],
    "SequenceAt": [written(f"{PAIR} y = SequenceAt(s, at)")],
    "SequenceConstruct": [written("y = SequenceConstruct(x, w)")],
    "SequenceEmpty": [written("s = SequenceEmpty() y = SequenceInsert(s, x)")],
    "SequenceErase": [written(f"{PAIR} y = SequenceErase(s, at)")],
    "SequenceInsert": [written(f"{PAIR} y = SequenceInsert(s, x, at)")],
    "SequenceLength": [written(f"{PAIR} y = SequenceLength(s)")],
    "SequenceMap": [
        written(
            f"{PAIR} y = SequenceMap(s, x) <body = b (e, extra) => (r) {{ r = Concat<axis=0>(e, extra) }}>"
        )
    ],
    "FeatureVectorizer": [written("y = ai.onnx.ml.FeatureVectorizer<inputdimensions=[2,2]>(x, w)")],
    "Imputer": [
        written(
            "y = ai.onnx.ml.Imputer<imputed_value_floats=[7.0], replaced_value_float=2.0>(x)",
            "int32",
            "int64",
        ),
        written(
            "y = ai.onnx.ml.Imputer<imputed_value_int64s=[7], replaced_value_int64=1>(at)", "float", "double"
        ),
    ],
    "LabelEncoder": [
        written("""y = ai.onnx.ml.LabelEncoder<keys_tensor = float[2] {1,2}, values_tensor = float[2] {5,6},
            default_tensor = float[1] {9}>(x)""")
    ],
    "LinearClassifier": [written(f"y, z = ai.onnx.ml.LinearClassifier<classlabels_ints=[4,5], {LINE}>(x)")],
    "LinearRegressor": [written(f"y = ai.onnx.ml.LinearRegressor<targets=2, {LINE}>(x)")],
    "Normalizer": [written('y = ai.onnx.ml.Normalizer<norm="L2">(x)')],
    "OneHotEncoder": [
        written("y = ai.onnx.ml.OneHotEncoder<cats_int64s=[1,3]>(x)", "string"),
        written(
            'y = ai.onnx.ml.OneHotEncoder<cats_strings=["1","3"]>(words)', "float", "double", "int32", "int64"
        ),
    ],
    "SVMClassifier": [
        written("""y, z = ai.onnx.ml.SVMClassifier<classlabels_ints=[4,5], vectors_per_class=[1,1], rho=[0.5],
            support_vectors=[1.0,0.0,0.0,1.0], coefficients=[1.0,-1.0]>(x)""")
    ],
    "SVMRegressor": [written("y = ai.onnx.ml.SVMRegressor<coefficients=[0.5,-2.0], rho=[1.0]>(x)")],
    "Scaler": [written("y = ai.onnx.ml.Scaler<offset=[1.0], scale=[0.5]>(x)")],
    "TfIdfVectorizer": [
        written(f"y = TfIdfVectorizer<{WORD_COUNTS}, pool_int64s=[1,0]>(corners)", "string"),
        written(f'y = TfIdfVectorizer<{WORD_COUNTS}, pool_strings=["1","0"]>(words)', "int32", "int64"),
    ],
    "TreeEnsembleClassifier": [
        written(f"""y, z = ai.onnx.ml.TreeEnsembleClassifier<{TREE}, classlabels_int64s=[4,5],
            class_treeids=[0,0], class_nodeids=[1,2], class_ids=[0,1], class_weights=[1.0,1.0]>(x)""")
    ],
    "TreeEnsembleRegressor": [
        written(f"""y = ai.onnx.ml.TreeEnsembleRegressor<{TREE}, n_targets=1,
            target_treeids=[0,0], target_nodeids=[1,2], target_ids=[0,0], target_weights=[3.0,4.0]>(x)""")
    ],
}


@functools.cache
def newest_schemas() -> dict[str, onnx.defs.OpSchema]:
    """Of each operator, the last version that is not deprecated."""
    schemas = sorted(onnx.defs.get_all_schemas_with_history(), key=lambda schema: schema.since_version)
    return {schema.name: schema for schema in schemas if not schema.deprecated}


@functools.cache
def _suite_samples() -> dict[str, list[Sample]]:
    samples = defaultdict(list)
    for path in sorted(SUITE.glob("node/*/model.onnx")):
        model = onnx.load(path)
        graph, node = model.graph, model.graph.node[0]
        opset = next(entry.version for entry in model.opset_import if entry.domain == node.domain)
        if len(graph.node) > 1 or "expanded" in path.parent.name:
            continue
        if opset < newest_schemas()[node.op_type].since_version or any(
            a.HasField("g") for a in node.attribute
        ):
            continue
        if not all(info.type.HasField("tensor_type") for info in graph.input):
            continue
        files = (path.parent / f"test_data_set_0/input_{index}.pb" for index in range(len(graph.input)))
        arrays = (numpy_helper.to_array(onnx.load_tensor(file)) for file in files)
        inputs = {info.name: array for info, array in zip(graph.input, arrays, strict=True)}
        samples[node.op_type].append(
            Sample(path.parent.name, [node], inputs, [info.name for info in graph.output])
        )
    return samples


def _preference(sample: Sample) -> tuple[bool, bool, int]:
    """Small float32 data first, and with many optional inputs and outputs, since those have types too."""
    arrays = list(sample.inputs.values())
    is_small = all(0 < array.size < 5000 for array in arrays)
    has_floats = bool(arrays) and arrays[0].dtype == np.float32
    return not is_small, not has_floats, -len(arrays) - len(sample.outputs)


def all_samples_of(operator: str) -> list[Sample]:
    return WRITTEN.get(operator, []) + _suite_samples()[operator]


def samples_of(operator: str) -> list[Sample]:
    # What a reduction makes of no elements depends on their type.
    filled = [sample for sample in _suite_samples()[operator] if "empty_set" not in sample.name]
    return WRITTEN.get(operator) or sorted(filled, key=_preference)[:CASES_PER_OPERATOR]
