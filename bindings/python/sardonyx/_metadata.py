"""What a session says about its model."""

import contextlib
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from sardonyx import _errors, _native
from sardonyx._native import ValueKind
from sardonyx._types import name_of

Size = int | str | None
"""A number, a symbol or an expression over symbols, or unknown."""


@dataclass(frozen=True)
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


def describe_outputs(model: _native.Model, dims: Mapping[str, int]) -> list[NodeArg]:
    """As declared, with what inference adds: programs read the number of classes, say, from here."""
    symbols = {size for info in model.inputs() for size in info.shape or [] if isinstance(size, str)}
    outputs = model.outputs()

    def is_settled(size: Size) -> bool:
        return isinstance(size, int) or size in symbols

    inferred = {}
    if not all(info.shape is not None and all(map(is_settled, info.shape)) for info in outputs):
        with contextlib.suppress(_errors.Error):
            known = {symbol: size for symbol, size in dims.items() if symbol in symbols}
            inferred = {info.name: info for info in model.infer_shapes({}, known).values}

    def better(declared: Size, found: Size) -> Size:
        is_news = isinstance(found, int) or (declared is None and found in symbols)
        return found if is_news and not isinstance(declared, int) else declared

    def completed(info: _native.ValueInfo) -> NodeArg:
        declared, found = describe(info, dims), describe(inferred.get(info.name, info), dims)
        shape = [None] * len(found.shape) if info.shape is None else declared.shape
        sizes = map(better, shape, found.shape) if len(shape) == len(found.shape) else shape
        return NodeArg(info.name, declared.type if info.element else found.type, sizes)

    return [completed(info) for info in outputs]
