"""The other implementations. Each runs in a process of its own, since some inputs crash or hang them."""

import multiprocessing
import warnings
from collections.abc import Callable
from multiprocessing.connection import Connection
from typing import Any

import numpy as np
import onnx
import onnx.reference
import onnxruntime

from differential.case import REFERENCE, RUNTIME, Array
from differential.in_place import run_session

TIMEOUT_SECONDS = 20

Runner = Callable[[onnx.ModelProto, dict[str, Array]], Any]


def run_onnxruntime(model: onnx.ModelProto, feeds: dict[str, Array], rewrites: bool = True) -> Any:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.log_severity_level = 4
    if not rewrites:
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    return run_session(onnxruntime.InferenceSession(model.SerializeToString(), options), model, feeds)


def run_reference(model: onnx.ModelProto, feeds: dict[str, Array]) -> Any:
    return onnx.reference.ReferenceEvaluator(model).run(None, feeds)


PEERS: dict[str, Runner] = {RUNTIME: run_onnxruntime, REFERENCE: run_reference}


def serve(run: Runner, connection: Connection) -> None:
    warnings.simplefilter("ignore")
    onnxruntime.set_default_logger_severity(4)
    while True:
        model, feeds = connection.recv()
        try:
            connection.send([np.asarray(output) for output in run(model, feeds)])
        except Exception as error:
            connection.send(f"refused: {error}")


class Peer:
    def __init__(self, name: str, runner: Runner | None = None) -> None:
        self.name = name
        self._runner = runner or PEERS[name]
        self._start()

    def _start(self) -> None:
        self._connection, theirs = multiprocessing.Pipe()
        self._process = multiprocessing.Process(target=serve, args=(self._runner, theirs), daemon=True)
        self._process.start()
        theirs.close()

    def run(self, model: onnx.ModelProto, feeds: dict[str, Array]) -> list[Array] | str:
        """The outputs, or why there are none."""
        try:
            self._connection.send((model, feeds))
            if self._connection.poll(TIMEOUT_SECONDS):
                answer: list[Array] | str = self._connection.recv()
                return answer
        except (EOFError, OSError):
            pass
        self._process.kill()
        self._start()
        return "crashed or hung"
