"""Sardonyx behind ONNX's Python backend interface, so that ONNX's own test runner can judge it.

Each run calls the command, and values travel both ways as .pb files.
"""

import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import onnx
from onnx import numpy_helper
from onnx.backend.base import Backend, BackendRep

from command import output_of


def _to_message(
    value: Any, declared: onnx.TypeProto
) -> onnx.SequenceProto | onnx.OptionalProto | onnx.TensorProto:
    if declared.HasField("sequence_type"):
        return numpy_helper.from_list(value)
    if declared.HasField("optional_type"):
        return numpy_helper.from_optional(value)
    return numpy_helper.from_array(value)


def _parse(data: bytes, declared: onnx.TypeProto) -> Any:
    if declared.HasField("sequence_type"):
        return numpy_helper.to_list(onnx.SequenceProto.FromString(data))
    if declared.HasField("optional_type"):
        return numpy_helper.to_optional(onnx.OptionalProto.FromString(data))
    return numpy_helper.to_array(onnx.TensorProto.FromString(data))


class PreparedModel(BackendRep):
    def __init__(self, model: onnx.ModelProto) -> None:
        self._model = model

    def run(self, inputs: Sequence[Any], **kwargs: Any) -> tuple[Any, ...]:
        """`inputs` are for the graph's inputs that have no initializer, in order."""
        graph = self._model.graph
        weights = {tensor.name for tensor in graph.initializer}
        declared = [info.type for info in graph.input if info.name not in weights]
        with tempfile.TemporaryDirectory() as name:
            folder = Path(name)
            onnx.save(self._model, folder / "model.onnx")
            files = [folder / f"input_{index}.pb" for index in range(len(inputs))]
            for file, value, kind in zip(files, inputs, declared, strict=True):
                file.write_bytes(_to_message(value, kind).SerializeToString())
            output_of("run", folder / "model.onnx", *files, "-o", folder, "--format", "pb")
            return tuple(
                _parse((folder / f"output_{index}.pb").read_bytes(), info.type)
                for index, info in enumerate(graph.output)
            )


class SardonyxBackend(Backend):
    @classmethod
    def prepare(cls, model: onnx.ModelProto, device: str = "CPU", **kwargs: Any) -> PreparedModel:
        return PreparedModel(model)

    @classmethod
    def supports_device(cls, device: str) -> bool:
        return device == "CPU"
