"""Times one peer on one model, and prints the same JSON as `sardonyx bench --json`.

It runs in a process of its own and imports only NumPy and that peer, so the memory it reports is the peer's.
Each function below does its imports, which are not timed, and returns the loader, which is.
"""

import argparse
import json
import statistics
import sys
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

Feeds = dict[str, Any]
Runner = Callable[[Feeds], Any]
Loader = Callable[[], Runner]


def _onnxruntime(model: str, _sets: list[Feeds], threads: int) -> Loader:
    import onnxruntime

    onnxruntime.disable_telemetry_events()

    def load() -> Runner:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = threads
        options.log_severity_level = 3
        session = onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])
        return lambda feeds: session.run(None, feeds)

    return load


def _common_shape(arrays: list[Any]) -> list[int]:
    """With -1 where they differ."""
    axes = zip(*(array.shape for array in arrays), strict=True)
    return [sizes[0] if len(set(sizes)) == 1 else -1 for sizes in axes]


def openvino_loader(model: str, sets: list[Feeds], threads: int, *, in_float32: bool = True) -> Loader:
    # `import openvino` also imports its model converter, which reports the import to an analytics service.
    # A None entry makes an import fail, and the runtime works without either of these.
    blocked: dict[str, Any] = dict.fromkeys(("openvino.tools", "openvino_telemetry"))
    sys.modules.update(blocked)
    import openvino

    core = openvino.Core()
    core.get_versions("CPU")  # Loads the CPU plug-in's library, which is part of importing.
    settings = {
        "PERFORMANCE_HINT": "LATENCY",
        "INFERENCE_NUM_THREADS": threads,
        "ENABLE_HYPER_THREADING": True,  # Or it may use fewer threads than the others.
    }
    if in_float32:
        settings["INFERENCE_PRECISION_HINT"] = "f32"  # It would choose bfloat16 on a CPU that has it.
        settings["DYNAMIC_QUANTIZATION_GROUP_SIZE"] = 0  # And round what 4-bit weights multiply to int8.

    def load() -> Runner:
        network = core.read_model(model)
        # It optimises less for dynamic shapes, so it is told every size that does not change.
        network.reshape({name: _common_shape([feeds[name] for feeds in sets]) for name in sets[0]})
        request = core.compile_model(network, "CPU", settings).create_infer_request()
        return lambda feeds: request.infer(feeds, share_inputs=True, share_outputs=True)

    return load


def _onnx_reference(model: str, _sets: list[Feeds], _threads: int) -> Loader:
    """Its threads are those of NumPy's BLAS, which the caller sets through the environment."""
    import onnx.reference
    import onnx.reference.ops

    def load() -> Runner:
        evaluator = onnx.reference.ReferenceEvaluator(model)
        return lambda feeds: evaluator.run(None, feeds)

    return load


PEERS: dict[str, Callable[[str, list[Feeds], int], Loader]] = {
    "onnxruntime": _onnxruntime,
    "openvino": openvino_loader,
    "openvino-default": partial(openvino_loader, in_float32=False),
    "onnx.reference": _onnx_reference,
}


def _peak_rss_mb() -> float:
    """Not getrusage, whose peak survives exec and so can be the parent's."""
    fields = dict(line.split(":", 1) for line in Path("/proc/self/status").read_text().splitlines())
    return int(fields["VmHWM"].split()[0]) / 1024


def _milliseconds(run: Runner, feeds: Feeds) -> float:
    start = time.perf_counter()
    run(feeds)
    return 1000 * (time.perf_counter() - start)


def _read_sets(folder: Path, names: list[str]) -> list[Feeds]:
    return [
        {name: np.load(files / f"input_{index}.npy") for index, name in enumerate(names)}
        for files in sorted(folder.iterdir(), key=lambda files: int(files.name))
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("peer", choices=PEERS)
    parser.add_argument("model")
    parser.add_argument("folder", type=Path, help="holds 0/input_0.npy and so on; several sets are a stream")
    parser.add_argument("names", nargs="+", help="of the inputs, in order")
    parser.add_argument("--runs", type=int, required=True, help="unless it is a stream")
    parser.add_argument("--threads", type=int, required=True)
    arguments = parser.parse_args()

    figures = {"interpreter_mb": _peak_rss_mb()}
    sets = _read_sets(arguments.folder, arguments.names)
    load = PEERS[arguments.peer](arguments.model, sets, arguments.threads)
    start = time.perf_counter()
    run = load()
    figures["load_ms"] = 1000 * (time.perf_counter() - start)
    figures["first_run_ms"] = _milliseconds(run, sets[0])
    times = [_milliseconds(run, feeds) for feeds in sets[1:] or sets * arguments.runs]
    figures |= {"median_ms": statistics.median(times), "min_ms": min(times), "total_ms": sum(times)}
    figures["peak_rss_mb"] = _peak_rss_mb()
    print(json.dumps(figures))


if __name__ == "__main__":
    main()
