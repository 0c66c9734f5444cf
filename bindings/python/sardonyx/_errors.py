"""ONNX Runtime's exceptions, by its names."""

# ruff: noqa: N818


class Error(RuntimeError):
    """The base of them all. ONNX Runtime raises a plain RuntimeError for some of the same faults."""


class Fail(Error):
    """A run was terminated or passed a limit, or a file could not be read.

    ONNX Runtime also raises it for many faults that have a subclass here, as for sizes that do not fit.
    """


class InvalidArgument(Fail):
    """The inputs, outputs or options do not suit the model."""


class InvalidGraph(Fail):
    """The model contradicts itself or the standard."""


class InvalidProtobuf(Error):
    """The file is not an ONNX model."""


class NoSuchFile(Error):
    """The model's file does not exist."""


class NotImplemented(Fail):
    """An operator or an option that Sardonyx lacks."""


NEVER_RAISED = {
    name: type(name, (Error,), {})
    for name in (
        "DeviceReset",
        "EPFail",
        "EngineError",
        "ModelLoadCanceled",
        "ModelLoaded",
        "ModelRequiresCompilation",
        "NoModel",
        "NotFound",
        "RuntimeException",
    )
}
"""Programs name these in their `except` clauses."""
