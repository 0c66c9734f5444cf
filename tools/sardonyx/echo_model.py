"""For tests: a model that returns its input, and so shows what the command made of a file."""

from pathlib import Path

import numpy as np

from case_files import Array
from command import json_of, refusal_of

HEADER = '<ir_version: 10, opset_import: ["" : 21, "ai.onnx.ml" : 3]>\n'


def write(name: str, content: str | bytes) -> str:
    """Saves a file below the current folder."""
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_bytes(content.encode() if isinstance(content, str) else content)
    return name


def write_model(graph: str) -> str:
    return write("model.onnxtxt", f"{HEADER}g {graph}")


class Echo:
    """`declared` is the input's type in ONNX's text syntax, such as "float[n,3]"."""

    def __init__(self, folder: Path, declared: str) -> None:
        self.folder = folder
        self.model = folder / "echo.onnxtxt"
        self.model.write_text(f"{HEADER}echo ({declared} x) => ({declared} y) {{ y = Identity(x) }}")

    def _save(self, name: str, content: str | bytes) -> Path:
        file = self.folder / name
        file.write_bytes(content.encode() if isinstance(content, str) else content)
        return file

    def result(self, *arguments: object) -> Array:
        output = json_of("run", self.model, *arguments, "-o", self.folder / "out")["outputs"][0]
        return np.asarray(np.load(output["file"]))

    def read(self, name: str, content: str | bytes, *options: str) -> Array:
        return self.result(self._save(name, content), *options)

    def refusal(self, name: str, content: str | bytes, *options: str) -> str:
        """The message after the file's path, which it must start with."""
        file = self._save(name, content)
        message = refusal_of("run", self.model, file, *options)
        assert message.startswith(str(file)), message
        return message.removeprefix(str(file))
