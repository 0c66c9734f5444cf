"""Runs what ONNX Runtime refuses unless each present is the very buffer of its past."""

from typing import Any

import onnx
import onnxruntime

from differential.case import Array

# For each such operator, the input that an output overwrites.
SHARED_BUFFERS = {"SparseAttention": {1: 3, 2: 4}}


def run_session(
    session: onnxruntime.InferenceSession, model: onnx.ModelProto, feeds: dict[str, Array]
) -> Any:
    nodes = model.graph.node
    if len(nodes) != 1 or nodes[0].op_type not in SHARED_BUFFERS:
        return session.run(None, feeds)
    shared, binding = SHARED_BUFFERS[nodes[0].op_type], session.io_binding()
    values = {name: onnxruntime.OrtValue.ortvalue_from_numpy(array.copy()) for name, array in feeds.items()}
    for name, value in values.items():
        binding.bind_ortvalue_input(name, value)
    for index, name in enumerate(nodes[0].output):
        if index in shared:
            binding.bind_ortvalue_output(name, values[nodes[0].input[shared[index]]])
        else:
            binding.bind_output(name)
    session.run_with_iobinding(binding)
    return binding.copy_outputs_to_cpu()
