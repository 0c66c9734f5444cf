"""Runs ONNX models, with the interface of ONNX Runtime.

>>> session = sardonyx.InferenceSession("model.onnx")
>>> (logits,) = session.run(None, {"image": pixels})
"""

from sardonyx import _native
from sardonyx._devices import (
    OrtAllocatorType,
    OrtArenaCfg,
    OrtDevice,
    OrtMemoryInfo,
    OrtMemType,
    get_all_providers,
    get_available_providers,
    get_device,
)
from sardonyx._errors import Error, Fail, InvalidArgument, InvalidGraph, InvalidProtobuf, NoSuchFile
from sardonyx._errors import (
    NotImplemented as NotImplemented,  # Not in __all__, where it would hide the builtin.
)
from sardonyx._io_binding import IOBinding
from sardonyx._metadata import ModelMetadata, NodeArg
from sardonyx._options import (
    ExecutionMode,
    ExecutionOrder,
    GraphOptimizationLevel,
    OrtExecutionProviderDevicePolicy,
    RunOptions,
    SessionOptions,
)
from sardonyx._process import (
    create_and_register_allocator,
    create_and_register_allocator_v2,
    disable_telemetry_events,
    enable_telemetry_events,
    get_build_info,
    get_version_string,
    preload_dlls,
    print_debug_info,
    set_default_logger_callback,
    set_default_logger_severity,
    set_default_logger_verbosity,
    set_global_thread_pool_sizes,
    set_seed,
)
from sardonyx._profile import Step
from sardonyx._replace import replace_onnxruntime
from sardonyx._session import InferenceSession
from sardonyx._shapes import ShapeReport, infer_shapes
from sardonyx._state import State
from sardonyx._values import OrtValue, copy_tensors

__version__ = _native.version
__all__ = [
    "Error",
    "ExecutionMode",
    "ExecutionOrder",
    "Fail",
    "GraphOptimizationLevel",
    "IOBinding",
    "InferenceSession",
    "InvalidArgument",
    "InvalidGraph",
    "InvalidProtobuf",
    "ModelMetadata",
    "NoSuchFile",
    "NodeArg",
    "OrtAllocatorType",
    "OrtArenaCfg",
    "OrtDevice",
    "OrtExecutionProviderDevicePolicy",
    "OrtMemType",
    "OrtMemoryInfo",
    "OrtValue",
    "RunOptions",
    "SessionOptions",
    "ShapeReport",
    "State",
    "Step",
    "copy_tensors",
    "create_and_register_allocator",
    "create_and_register_allocator_v2",
    "disable_telemetry_events",
    "enable_telemetry_events",
    "get_all_providers",
    "get_available_providers",
    "get_build_info",
    "get_device",
    "get_version_string",
    "infer_shapes",
    "preload_dlls",
    "print_debug_info",
    "replace_onnxruntime",
    "set_default_logger_callback",
    "set_default_logger_severity",
    "set_default_logger_verbosity",
    "set_global_thread_pool_sizes",
    "set_seed",
]
