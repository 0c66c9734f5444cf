"""A case is a few files, and what `sardonyx run` must make of them."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from onnx import ModelProto

from case_files import Array
from odd_files.parts import FEED, SCALED, Arrays, npy

# A `Path` stands for a symbolic link to it.
Content = ModelProto | bytes | Path


@dataclass
class Case:
    name: str
    why: str
    model: Content | None
    path: str = "model.onnx"
    # Each is an array, or a file's name and content.
    inputs: Mapping[str, Array | tuple[str, bytes]] = field(default_factory=lambda: FEED)
    files: Mapping[str, Content] = field(default_factory=dict)

    def write(self, folder: Path) -> list[str]:
        """Returns the arguments for `sardonyx run`."""
        files = dict(self.files)
        if self.model is not None:
            files[self.path] = self.model
        arguments = [str(folder / self.path)]
        for index, (name, value) in enumerate(self.inputs.items()):
            file, data = value if isinstance(value, tuple) else (f"input_{index}.npy", npy(value))
            files[file] = data
            arguments.append(f"{name}={folder / file}")
        for file, content in files.items():
            _put(folder / file, content)
        return arguments


def _put(path: Path, content: Content) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    if isinstance(content, Path):
        path.symlink_to(content)
    else:
        path.write_bytes(content if isinstance(content, bytes) else content.SerializeToString())


@dataclass
class Catalog:
    results: list[tuple[Case, Arrays]] = field(default_factory=list)
    refusals: list[tuple[Case, tuple[str, ...]]] = field(default_factory=list)

    def runs(self, name: str, why: str, model: Content, expected: Arrays = SCALED, **options: Any) -> None:
        self.results.append((Case(name, why, model, **options), expected))

    def refused(self, name: str, why: str, model: Content | None, *mentions: str, **options: Any) -> None:
        """`mentions` are in lower case."""
        self.refusals.append((Case(name, why, model, **options), mentions))
