"""Reading a model from a file or from bytes, and writing a copy of it."""

import os
from pathlib import Path

from sardonyx import _errors, _native
from sardonyx._options import SessionOptions

Source = str | bytes | os.PathLike[str]

_FOLDER_KEY = "session.model_external_initializers_file_folder_path"


def path_or_bytes_of(source: Source) -> str | bytes:
    if isinstance(source, bytes):
        return source
    if isinstance(source, str | os.PathLike):
        return str(Path(os.fsdecode(source)).absolute())
    raise TypeError(f"a model must be a path or bytes, not {type(source).__name__}")


def load(source: str | bytes, options: SessionOptions) -> _native.Model:
    if isinstance(source, str) and not Path(source).exists():
        raise _errors.NoSuchFile(f"{source}: there is no such file")
    try:
        return _native.Model.load(
            source, options._external_data, options._entries.get(_FOLDER_KEY, ""), options._initializers
        )
    except _errors.InvalidGraph as error:
        if "not an ONNX model" in str(error) or "the file is empty" in str(error):
            raise _errors.InvalidProtobuf(*error.args) from None
        raise


def save_copy(source: str | bytes, target: Path) -> None:
    if target.suffix == ".ort":
        raise _errors.NotImplemented("Sardonyx does not support saving the ORT format")
    if isinstance(source, bytes):
        target.write_bytes(source)
    elif not (target.exists() and target.samefile(source)):
        model, data_path, data = _native.copy_for(source, str(target))
        target.write_bytes(model)
        if data_path:
            Path(data_path).write_bytes(data)
