"""Runs many samples as one model, since starting the command costs more than any of them."""

import copy
from collections.abc import Iterable
from pathlib import Path

import onnx
from onnx import helper, numpy_helper

from case_files import Array
from command import json_of
from retyping.elements import type_of
from retyping.samples import Sample


def _add_prefix(prefix: str, nodes: Iterable[onnx.NodeProto]) -> None:
    for node in nodes:
        node.name = prefix + node.op_type
        for names in (node.input, node.output):
            names[:] = [name and prefix + name for name in names]
        for attribute in node.attribute:
            _add_prefix(prefix, attribute.g.node)
            for info in (*attribute.g.input, *attribute.g.output):
                info.name = prefix + info.name
            # Gradient refers to values in its attributes.
            if attribute.name == "xs":
                attribute.strings[:] = [prefix.encode() + name for name in attribute.strings]
            if attribute.name == "y":
                attribute.s = prefix.encode() + attribute.s


def _read(file: str, type_name: str) -> list[Array]:
    if type_name.startswith("sequence"):
        return numpy_helper.to_list(onnx.SequenceProto.FromString(Path(file).read_bytes()))
    return [numpy_helper.to_array(onnx.load_tensor(file))]


def run_all(
    samples: dict[str, Sample], opsets: dict[str, int], folder: Path
) -> dict[str, dict[str, list[Array]]]:
    """The tensors of each output of each sample. An error's message holds the sample's key."""
    graph = onnx.GraphProto(name="samples")
    files = []
    for key, sample in samples.items():
        nodes = copy.deepcopy(sample.nodes)
        _add_prefix(f"{key}:", nodes)
        graph.node.extend(nodes)
        graph.output.extend(onnx.ValueInfoProto(name=f"{key}:{name}") for name in sample.outputs)
        for name, array in sample.inputs.items():
            graph.input.append(helper.make_tensor_value_info(f"{key}:{name}", type_of(array), array.shape))
            files.append(folder / f"{len(graph.input)}.pb")
            onnx.save_tensor(numpy_helper.from_array(array), files[-1])
    imports = [helper.make_opsetid(domain, version) for domain, version in opsets.items()]
    onnx.save(helper.make_model(graph, opset_imports=imports), folder / "model.onnx")

    results: dict[str, dict[str, list[Array]]] = {key: {} for key in samples}
    for output in json_of("run", folder / "model.onnx", *files, "-o", folder, "--format", "pb")["outputs"]:
        key, name = output["name"].rsplit(":", 1)
        results[key][name] = _read(output["file"], output["type"])
    return results
