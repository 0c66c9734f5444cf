"""Compares every value of random graphs with ONNX Runtime's.

Where a whole graph differs, each node runs again by itself on our inputs. That tells a node that
disagrees from rounding that has built up.
"""

import argparse
import functools
import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from onnx import helper, numpy_helper

from command import BINARY
from differential.case import RUNTIME
from differential.graph_rulings import ruling_on
from differential.peers import Peer, run_onnxruntime

BATCH = 500
AGREES = "every value agrees"
AGREES_BY_NODE = "every node agrees by itself"
UNSETTLED = "unsettled"

Values = dict[str, Any]


def read_value(path: Path, declared: onnx.ValueInfoProto) -> Any:
    if declared.type.HasField("sequence_type"):
        return numpy_helper.to_list(onnx.SequenceProto.FromString(path.read_bytes()))
    return numpy_helper.to_array(onnx.load_tensor(path))


def read_values(folder: Path, graph: onnx.GraphProto) -> Values:
    return {
        declared.name: read_value(folder / f"test_data_set_0/{stem}_{i}.pb", declared)
        for stem, listed in (("input", graph.input), ("output", graph.output))
        for i, declared in enumerate(listed)
    }


def difference(theirs: Any, ours: Any) -> str | None:
    theirs, ours = np.asarray(theirs), np.asarray(ours)
    if (theirs.dtype, theirs.shape) != (ours.dtype, ours.shape):
        return f"{theirs.dtype}{list(theirs.shape)}, not {ours.dtype}{list(ours.shape)}"
    share = {"float32": 1e-4, "float16": 1e-2}.get(ours.dtype.name, 0)
    # Where terms cancel, their own size sets the error, and the generator keeps that near 1.
    allowed = share * max(float(np.abs(ours).max(initial=0)), 0.1)
    error = np.abs(theirs.astype(float) - ours).max(initial=0)
    return None if error <= allowed else f"off by {error:.3g} where {allowed:.3g} is allowed"


def disagreement(peer: Peer, model: onnx.ModelProto, values: Values) -> str | None:
    results = peer.run(model, {declared.name: values[declared.name] for declared in model.graph.input})
    if isinstance(results, str):
        return results
    differences = (
        difference(theirs, values[y.name]) for theirs, y in zip(results, model.graph.output, strict=True)
    )
    return next(filter(None, differences), None)


def names_read_by(node: onnx.NodeProto) -> Iterator[str]:
    yield from node.input
    for attribute in node.attribute:
        for inner in attribute.g.node:
            yield from names_read_by(inner)


def alone(node: onnx.NodeProto, model: onnx.ModelProto) -> onnx.ModelProto:
    read, graph = set(names_read_by(node)), model.graph
    inputs = [x for x in (*graph.input, *graph.output) if x.name in read]
    outputs = [y for y in graph.output if y.name in node.output]
    part = helper.make_graph(
        [node], "node", inputs, outputs, [x for x in graph.initializer if x.name in read]
    )
    return helper.make_model(part, opset_imports=model.opset_import, ir_version=model.ir_version)


def declare_scan_shapes(graph: onnx.GraphProto, values: Values) -> None:
    """ONNX Runtime needs them. The generator's Scans have one state and one scan output."""
    for node in (node for node in graph.node if node.op_type == "Scan"):
        shapes = [values[node.output[0]].shape, values[node.output[1]].shape[1:]]
        for declared, shape in zip(helper.get_node_attr_value(node, "body").output, shapes, strict=True):
            declared.type.CopyFrom(helper.make_tensor_type_proto(onnx.TensorProto.FLOAT, shape))


def judge(peer: Peer, folder: Path) -> set[str]:
    model = onnx.load(folder / "model.onnx")
    values = read_values(folder, model.graph)
    declare_scan_shapes(model.graph, values)
    if disagreement(peer, model, values) is None:
        return {AGREES}
    values |= {tensor.name: numpy_helper.to_array(tensor) for tensor in model.graph.initializer}
    rulings = set()
    for node in model.graph.node:
        if how := disagreement(peer, alone(node, model), values):
            ruling = ruling_on(node, values)
            rulings.add(ruling or UNSETTLED)
            if ruling is None:
                shapes = [list(np.shape(values[name])) for name in node.input if name]
                print(f"{folder.name}: {node.op_type} {node.name} on {shapes}: {how[-300:]}", flush=True)
    return rulings or {AGREES_BY_NODE}


def main() -> int:
    parser = argparse.ArgumentParser(prog="./dev graphs-peer", description=__doc__)
    parser.add_argument("--seed", type=int, default=0, help="that of the first graph")
    parser.add_argument("--count", type=int, default=10_000)
    arguments = parser.parse_args()
    # Its own rewrites fail on some of these graphs, and are not what is in question.
    peer = Peer(RUNTIME, functools.partial(run_onnxruntime, rewrites=False))
    tally, end = Counter[str](), arguments.seed + arguments.count
    for first in range(arguments.seed, end, BATCH):
        with tempfile.TemporaryDirectory() as folder:
            seeds = ["--seed", str(first), "--count", str(min(BATCH, end - first))]
            generator = BINARY.with_name("sardonyx_random_graphs")
            subprocess.run([generator, *seeds, "--export", folder], stdout=subprocess.DEVNULL, check=True)
            for case in sorted(Path(folder).iterdir()):
                tally.update(judge(peer, case))
    for outcome, count in tally.most_common():
        print(f"{count:7} {outcome}")
    return 1 if tally[UNSETTLED] else 0


if __name__ == "__main__":
    sys.exit(main())
