"""What a session says about its model."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from sardonyx import _native
from sardonyx._native import ValueKind
from sardonyx._types import name_of

Size = int | str | None
"""A number, a symbol or an expression over symbols, or unknown."""


@dataclass
class ModelMetadata:
    producer_name: str
    graph_name: str
    graph_description: str
    domain: str
    description: str
    version: int
    custom_metadata_map: dict[str, str]


class NodeArg:
    """An input or an output. Its shape is empty for a scalar, and where the rank is unknown."""

    def __init__(self, name: str, type: str, shape: Iterable[Size]) -> None:
        self.name = name
        self.type = type
        self._shape = tuple(shape)

    @property
    def shape(self) -> list[Size]:
        return list(self._shape)

    def __repr__(self) -> str:
        return f"NodeArg(name={self.name!r}, type={self.type!r}, shape={self.shape})"


def type_name(info: _native.ValueInfo) -> str:
    """Such as "tensor(float)" or "seq(map(int64,tensor(float)))"."""
    name = f"tensor({name_of(info.element)})"
    if info.key:
        name = f"map({name_of(info.key)},{name})"
    if info.kind is ValueKind.sequence:
        name = f"seq({name})"
    return f"optional({name})" if info.optional else name


def describe(info: _native.ValueInfo, dims: Mapping[str, int]) -> NodeArg:
    shape = info.shape if info.shape and info.kind is ValueKind.tensor else []
    return NodeArg(
        info.name,
        type_name(info),
        (dims.get(size, size) if isinstance(size, str) else size for size in shape),
    )
