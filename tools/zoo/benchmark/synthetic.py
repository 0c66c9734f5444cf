"""Graphs that each isolate one cost: that of a node, and that of arithmetic."""

from collections.abc import Mapping, Sequence
from itertools import cycle, islice
from pathlib import Path

import numpy as np
import onnx
from onnx import helper, numpy_helper

from ..inputs import Array, Feeds

CHAIN_NODES = 2000
CHAIN_ELEMENTS = 8

Link = tuple[str, ...]
"""An operator, and the constants that it takes after the result of the link before."""

# No two neighbours are a pair that ONNX Runtime merges or cancels. Tanh and Sigmoid keep the values in range.
ELEMENTWISE: Sequence[Link] = (
    ("Add", "terms"),
    ("Tanh",),
    ("Mul", "factors"),
    ("Abs",),
    ("Sub", "terms"),
    ("Sigmoid",),
    ("Div", "factors"),
    ("Neg",),
)
_BARRIERS: Sequence[Link] = (("Softmax",), ("Gather", "order"), ("CumSum", "axis"), ("Gather", "order"))
ALTERNATING = tuple(link for pair in zip(ELEMENTWISE, cycle(_BARRIERS)) for link in pair)

# The weights, and each core's half of the input and the output, are 256 KiB each.
PRODUCT_ROWS, PRODUCT_WIDTH, PRODUCT_LAYERS = 512, 256, 16


def _write(file: Path, links: Sequence[Link], constants: Mapping[str, Array], x: Array) -> Feeds:
    nodes = [
        helper.make_node(operator, [f"x{index}", *operands], [f"x{index + 1}"])
        for index, (operator, *operands) in enumerate(links)
    ]
    first, last = (
        helper.make_tensor_value_info(f"x{i}", onnx.TensorProto.FLOAT, x.shape) for i in (0, len(links))
    )
    initializers = [numpy_helper.from_array(array, name) for name, array in constants.items()]
    graph = helper.make_graph(nodes, file.stem, [first], [last], initializers)
    onnx.save(helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8), file)
    return {"x0": x}


def chain(file: Path, pattern: Sequence[Link]) -> Feeds:
    """Writes `pattern` over and over, on a vector of a few elements."""
    rng = np.random.default_rng(0)
    x, terms, factors = rng.uniform(0.5, 1.5, (3, CHAIN_ELEMENTS)).astype(np.float32)
    constants = {
        "terms": terms,
        "factors": factors,
        "order": rng.permutation(CHAIN_ELEMENTS),
        "axis": np.array(0),
    }
    return _write(file, list(islice(cycle(pattern), CHAIN_NODES)), constants, x)


def products(file: Path) -> Feeds:
    """Writes a chain of products by one matrix, which is orthogonal so that the values keep their size."""
    rng = np.random.default_rng(0)
    weights = np.linalg.qr(rng.standard_normal((PRODUCT_WIDTH, PRODUCT_WIDTH))).Q.astype(np.float32)
    x = rng.standard_normal((PRODUCT_ROWS, PRODUCT_WIDTH), dtype=np.float32)
    return _write(file, [("MatMul", "weights")] * PRODUCT_LAYERS, {"weights": weights}, x)


def nodes_kept_by_onnxruntime(file: Path) -> int:
    """How many nodes are left once it has optimised the graph as it does for the timed runs."""
    import onnxruntime  # Not above: the tests import this module in an environment that has no peers.

    optimised = file.with_suffix(".optimised.onnx")
    options = onnxruntime.SessionOptions()
    options.log_severity_level = 3
    options.optimized_model_filepath = str(optimised)
    onnxruntime.InferenceSession(str(file), options, providers=["CPUExecutionProvider"])
    return len(onnx.load(optimised).graph.node)
