"""How near decoding comes to the speed at which two threads can read memory."""

import math
import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import onnx

from ..generation import HEAD_SIZE, PAST
from .timing import Result

_WORDS_FOR_EACH_THREAD, _TRIES = 1 << 25, 10


@dataclass(frozen=True)
class Share:
    case: str
    megabytes: float
    token_ms: float
    share: float


def measure(threads: int = 2) -> float:
    """In GB/s. NumPy's maximum is vectorised, and lets other threads run."""
    parts = [np.ones(_WORDS_FOR_EACH_THREAD, np.int64) for _ in range(threads)]
    times = []
    with ThreadPoolExecutor(threads) as pool:
        for _ in range(_TRIES):
            start = time.perf_counter()
            list(pool.map(np.max, parts))
            times.append(time.perf_counter() - start)
    return sum(part.nbytes for part in parts) / min(times) / 1e9


def _bytes_for_a_token(file: Path, cached_tokens: float) -> float:
    graph = onnx.load(file, load_external_data=False).graph
    sources = {node.output[0]: node.input[0] for node in graph.node if node.op_type == "Transpose"}
    products = (node for node in graph.node if node.op_type in ("MatMul", "MatMulNBits", "Gemm"))
    multiplied = {sources.get(name, name) for node in products for name in node.input}
    weights = sum(
        math.prod(tensor.dims) * onnx.helper.tensor_dtype_to_np_dtype(tensor.data_type).itemsize
        for tensor in graph.initializer
        if tensor.name in multiplied
    )
    heads = sum(
        value.type.tensor_type.shape.dim[1].dim_value for value in graph.input if value.name.startswith(PAST)
    )
    return float(weights + heads * HEAD_SIZE * np.float32().itemsize * cached_tokens)


def shares(results: Sequence[Result], bandwidth: float) -> list[Share]:
    rows = []
    for result in results:
        case, token_ms = result.case, result.best()[0]
        megabytes = _bytes_for_a_token(case.file, case.sets[0]["input_ids"].size + case.runs / 2) / 1e6
        rows.append(Share(case.name, megabytes, token_ms, megabytes / token_ms / bandwidth))
    return rows
