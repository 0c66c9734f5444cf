"""Symbolic shape inference."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from sardonyx._files import Source, load, path_or_bytes_of
from sardonyx._metadata import Size, type_name
from sardonyx._options import SessionOptions


@dataclass(frozen=True)
class ShapeReport:
    shapes: dict[str, list[Size] | None]
    """Of every named value of the top-level graph. None where even the rank is unknown."""
    types: dict[str, str]
    conditions: list[str]
    """What the inputs must satisfy, such as "seq <= 512"."""
    data_bounds: list[str]
    """The bounds of the sizes that depend on data, such as "?1 <= batch*seq"."""
    unknown_because: dict[str, str]
    warnings: list[str]
    """Where the model declares shapes that its operators contradict."""


def infer_shapes(
    path_or_bytes: Source,
    *,
    shapes: Mapping[str, Sequence[Size]] | None = None,
    dims: Mapping[str, int] | None = None,
) -> ShapeReport:
    """Works out every value's shape without running anything, even if some operators are unsupported.

    `shapes` assumes those of some inputs or outputs, and `dims` the sizes of some symbols.
    """
    model = load(path_or_bytes_of(path_or_bytes), SessionOptions())
    report = model.infer_shapes(dict(shapes or {}), dict(dims or {}))
    return ShapeReport(
        shapes={info.name: info.shape for info in report.values},
        types={info.name: type_name(info) for info in report.values},
        conditions=report.conditions,
        data_bounds=report.data_bounds,
        unknown_because=report.unknown_because,
        warnings=report.warnings,
    )
