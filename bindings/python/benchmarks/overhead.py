"""What Python costs: a call beside ONNX Runtime's, MiniLM beside C++, and memory over many calls."""

import json
import statistics
import subprocess
import sys
import tempfile
import timeit
from collections.abc import Callable
from pathlib import Path
from typing import Any

import huggingface_hub
import numpy as np
import onnx.parser
import onnxruntime

import sardonyx

ROUNDS = 41
ONE_NODE = onnx.parser.parse_model(
    '<ir_version: 10, opset_import: ["" : 21]> g (float[N] x) => (float[N] y) { y = Relu(x) }'
).SerializeToString()
X = {"x": np.ones(4, np.float32)}


def median_seconds(call: Callable[[], object], count: int, calls_each: int = 1) -> float:
    return statistics.median(timeit.repeat(call, repeat=count, number=calls_each)) / calls_each


def time_one_node() -> None:
    def seconds(session: Any) -> float:
        return median_seconds(lambda: session.run(None, X), 5, 1000)

    sessions = sardonyx.InferenceSession(ONE_NODE), onnxruntime.InferenceSession(ONE_NODE)
    ours, theirs = (
        np.median([[seconds(session) for session in sessions] for _ in range(ROUNDS)], axis=0) * 1e6
    )
    print(f"one node: {ours:.2f} us a call, and {theirs:.2f} us on ONNX Runtime")


def time_minilm(folder: Path) -> None:
    model = huggingface_hub.hf_hub_download("Xenova/all-MiniLM-L6-v2", "onnx/model.onnx")
    ids = np.random.default_rng(0).integers(1000, 20_000, (1, 128))
    feed = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
    for name, array in feed.items():
        np.save(folder / name, array)
    bench = [sys.executable, "-m", "sardonyx", "bench", model, *(f"{name}={name}.npy" for name in feed)]

    session = sardonyx.InferenceSession(model)

    def both() -> tuple[float, float]:
        python = median_seconds(lambda: session.run(None, feed), 30) * 1000
        return python, json.loads(subprocess.check_output([*bench, "--runs", "30", "--json"], cwd=folder))[
            "median_ms"
        ]

    rounds = np.array([both() for _ in range(ROUNDS)])
    python, cpp = np.median(rounds, axis=0)
    ratio = np.median(rounds[:, 0] / rounds[:, 1])
    print(
        f"MiniLM on 128 tokens: {python:.2f} ms, and {cpp:.2f} ms from C++; the median ratio is {ratio:.3f}"
    )


def resident_kib() -> int:
    return int(Path("/proc/self/status").read_text().partition("VmRSS:")[2].split()[0])


def watch_memory() -> None:
    session = sardonyx.InferenceSession(ONE_NODE)
    sizes = []
    for call in range(1, 100_001):
        session.run(None, {"x": np.ones(call % 16, np.float32)})
        if call in (1000, 10_000, 100_000):
            sizes.append(f"{resident_kib()} KiB after {call}")
    print("memory:", ", ".join(sizes), "calls")


if __name__ == "__main__":
    watch_memory()
    time_one_node()
    with tempfile.TemporaryDirectory() as temporary:
        time_minilm(Path(temporary))
