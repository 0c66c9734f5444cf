"""ONNX Runtime's settings for the whole process. Sardonyx logs nothing and sends nothing."""

from sardonyx import _native

ONNXRUNTIME_VERSION = "1.32.0"
"""The release whose Python interface this package follows."""

wants_repeatable_draws = False


def get_version_string() -> str:
    return ONNXRUNTIME_VERSION


def get_build_info() -> str:
    return f"Sardonyx {_native.version}, with the interface of ONNX Runtime {ONNXRUNTIME_VERSION}"


def print_debug_info() -> None:
    print(get_build_info())


def set_seed(seed: int, /) -> None:
    """Later models that draw random numbers are refused, since only a node's `seed` makes them repeat."""
    global wants_repeatable_draws
    wants_repeatable_draws = True


def _ignore(*settings: object, **named_settings: object) -> None:
    """Has no effect."""


create_and_register_allocator = create_and_register_allocator_v2 = _ignore
disable_telemetry_events = enable_telemetry_events = _ignore
set_default_logger_callback = set_default_logger_severity = set_default_logger_verbosity = _ignore
preload_dlls = set_global_thread_pool_sizes = _ignore
