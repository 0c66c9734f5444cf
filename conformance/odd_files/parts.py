"""The small models and arrays that the cases are made from."""

import io
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from onnx import ModelProto, NodeProto, TensorProto, ValueInfoProto, helper, numpy_helper

from case_files import Array

Arrays = Mapping[str, Array]

FLOAT, INT64 = TensorProto.FLOAT, TensorProto.INT64
# No symmetry in X or W, so reading either in the wrong order changes the result.
X = np.array([[0.1, -1.25, 2.0], [3.5, 4.75, -6.3]], np.float32)
W = np.array([[2.0, 3.0, -4.0], [0.5, 7.0, 1.5]], np.float32)
FEED: Arrays = {"features": X}
SCALED: Arrays = {"result": X * W}


def i64(*values: int) -> Array:
    return np.array(values, np.int64)


def npy(array: Array, version: tuple[int, int] | None = None) -> bytes:
    buffer = io.BytesIO()
    np.lib.format.write_array(buffer, array, version)
    return buffer.getvalue()


def node(op: str, name: str, inputs: Sequence[str], output: str = "result", **attrs: Any) -> NodeProto:
    return helper.make_node(op, inputs, [output], name, **attrs)


def info(name: str, shape: Sequence[int | str | None] | None = (2, 3), kind: int = FLOAT) -> ValueInfoProto:
    return helper.make_tensor_value_info(name, kind, shape)


def infos(arrays: Arrays) -> list[ValueInfoProto]:
    return [info(name, a.shape, helper.np_dtype_to_tensor_dtype(a.dtype)) for name, a in arrays.items()]


def tensors(**arrays: Array) -> list[TensorProto]:
    return [numpy_helper.from_array(a, name) for name, a in arrays.items()]


def model(
    nodes: Sequence[NodeProto],
    inits: Sequence[TensorProto] = (),
    inputs: Sequence[ValueInfoProto] = (info("features"),),
    outputs: Sequence[ValueInfoProto] = (info("result"),),
    opsets: Mapping[str, int] = {"": 17},
    ir: int = 8,
    **graph_fields: Any,
) -> ModelProto:
    graph = helper.make_graph(nodes, "main", inputs, outputs, inits, **graph_fields)
    imports = [helper.make_opsetid(domain, version) for domain, version in opsets.items()]
    return helper.make_model(graph, opset_imports=imports, ir_version=ir)


def scale(gain: TensorProto | None = None, **options: Any) -> ModelProto:
    """The healthy model most cases start from: result = features * channel_gain."""
    inits = tensors(channel_gain=W) if gain is None else [gain]
    return model([node("Mul", "apply_gain", ["features", "channel_gain"])], inits, **options)


def external(name: str, location: str, offset: int = 0) -> TensorProto:
    """A tensor shaped like W whose bytes live in another file."""
    tensor = TensorProto(name=name, data_type=FLOAT, dims=W.shape, data_location=TensorProto.EXTERNAL)
    for key, value in {"location": location, "offset": offset, "length": W.nbytes}.items():
        tensor.external_data.add(key=key, value=str(value))
    return tensor


def scale_external(location: str, offset: int = 0) -> ModelProto:
    return scale(external("channel_gain", location, offset))


def negate_ids() -> ModelProto:
    return model(
        [node("Neg", "negate", ["token_ids"])],
        (),
        [info("token_ids", [3], INT64)],
        [info("result", [3], INT64)],
    )
