"""ONNX's backend interface, as `onnx.backend.test` takes it. This module needs the `onnx` package."""

from collections.abc import Mapping, Sequence
from typing import Any

import onnx
from onnx.backend import base

from sardonyx import _errors
from sardonyx._files import Source
from sardonyx._options import SessionOptions
from sardonyx._session import InferenceSession

__all__ = ["is_compatible", "prepare", "run", "run_model", "run_node", "supports_device"]


class PreparedModel(base.BackendRep):
    def __init__(self, session: InferenceSession) -> None:
        self.session = session

    def run(self, inputs: Any, **kwargs: Any) -> tuple[Any, ...]:
        """Takes the inputs by name, or in the graph's order, or the only one alone."""
        if not isinstance(inputs, Mapping):
            values = inputs if isinstance(inputs, list | tuple) else [inputs]
            names = [info.name for info in self.session.get_inputs()]
            if len(values) != len(names):
                raise _errors.InvalidArgument(f"the inputs are {names}, but {len(values)} values are given")
            inputs = dict(zip(names, values, strict=True))
        return tuple(self.session.run(None, inputs))


def supports_device(device: str) -> bool:
    return device.partition(":")[0] == "CPU"


def is_compatible(model: onnx.ModelProto, device: str = "CPU", **kwargs: Any) -> bool:
    """Says nothing of the model, so that ONNX's runner fails a case that we lack, and does not skip it."""
    return supports_device(device)


def prepare(model: onnx.ModelProto | Source, device: str = "CPU", **kwargs: Any) -> PreparedModel:
    """Keywords that name attributes of `SessionOptions` set them. ONNX's runner passes others too."""
    if not supports_device(device):
        raise _errors.NotImplemented(f"Sardonyx has no device {device!r}, only 'CPU'")
    options = SessionOptions(
        **{name: value for name, value in kwargs.items() if hasattr(SessionOptions, name)}
    )
    source = model.SerializeToString() if isinstance(model, onnx.ModelProto) else model
    return PreparedModel(InferenceSession(source, options))


def run_model(
    model: onnx.ModelProto | Source, inputs: Any, device: str = "CPU", **kwargs: Any
) -> tuple[Any, ...]:
    return prepare(model, device, **kwargs).run(inputs)


run = run_model


def run_node(
    node: onnx.NodeProto,
    inputs: Sequence[Any],
    device: str = "CPU",
    outputs_info: object = None,
    **kwargs: Any,
) -> tuple[Any, ...]:
    """Runs one node on arrays, at `opset_version` or else the newest opset of its domain."""
    feed = dict(zip(filter(None, node.input), inputs, strict=True))
    declared = [
        onnx.helper.make_tensor_value_info(
            name, onnx.helper.np_dtype_to_tensor_dtype(array.dtype), array.shape
        )
        for name, array in feed.items()
    ]
    outputs = [onnx.helper.make_empty_tensor_value_info(name) for name in node.output if name]
    newest = {"": onnx.defs.onnx_opset_version(), "ai.onnx.ml": onnx.defs.onnx_ml_opset_version()}
    opset = onnx.helper.make_opsetid(node.domain, kwargs.get("opset_version", newest.get(node.domain, 1)))
    graph = onnx.helper.make_graph([node], node.op_type, declared, outputs)
    return run_model(onnx.helper.make_model(graph, opset_imports=[opset]), feed, device, **kwargs)
