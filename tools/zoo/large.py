"""A model beyond Protobuf's 2 GiB, and the memory that it takes."""

from pathlib import Path

import numpy as np
import onnx
from onnx import TensorProto, helper

from . import inputs, report
from .catalog import MODELS, Model
from .command import CommandError, Sardonyx

LARGE = MODELS["large"]
LAYERS = 48
DATA = "weights.bin"
MEMORY_LIMIT = 1.25


def layers(_model: Model, file: Path) -> None:
    width, rng = inputs.LARGE_WIDTH, np.random.default_rng(0)
    base = rng.standard_normal((width, width), np.float32) / width**0.5
    names = ["x", *(f"layer_{index}" for index in range(LAYERS))]
    nodes, weights = [], []
    with file.with_name(DATA).open("wb") as data:
        for index in range(LAYERS):
            tensor = TensorProto(
                name=f"weights_{index}",
                data_type=TensorProto.FLOAT,
                dims=base.shape,
                data_location=TensorProto.EXTERNAL,
            )
            for key, value in (("location", DATA), ("offset", data.tell()), ("length", base.nbytes)):
                tensor.external_data.add(key=key, value=str(value))
            base[rng.permutation(width)].tofile(data)
            weights.append(tensor)
            nodes.append(helper.make_node("MatMul", [names[index], tensor.name], [names[index + 1]]))
    x, y = (helper.make_tensor_value_info(names[end], TensorProto.FLOAT, ["batch", width]) for end in (0, -1))
    graph = helper.make_graph(nodes, "large", [x], [y], weights)
    onnx.save(helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8), file)


def check(sardonyx: Sardonyx, backend: str) -> list[str]:
    size = (LARGE.directory / DATA).stat().st_size / 2**20
    try:
        peak = sardonyx.query("bench", LARGE.file, {}, "--backend", backend, "--runs", "1")["peak_rss_mb"]
    except CommandError as error:
        return [f"{LARGE.name}: {error}"]
    row = [LARGE.name, backend, f"{size:,.0f}", f"{peak:,.0f}", f"{peak / size:.2f}"]
    report.table(
        "Peak memory", ["Model", "Backend", "Size, MiB", "Peak, MiB", f"Ratio (limit {MEMORY_LIMIT})"], [row]
    )
    return [] if peak < MEMORY_LIMIT * size else [f"{LARGE.name} takes {peak / size:.2f} times its size"]
