"""Turns what a caller may feed into what the extension takes: arrays, lists, pairs of arrays and None."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from sardonyx._errors import InvalidArgument
from sardonyx._native import ValueInfo, ValueKind
from sardonyx._types import Array, dtype_of
from sardonyx._values import OrtValue


def to_input(value: Any, declared: ValueInfo | None) -> Any:
    if isinstance(value, OrtValue):
        value = value._content
    if declared is None or value is None:  # The run says that there is no such input.
        return None
    try:
        if declared.kind is ValueKind.sequence and isinstance(value, list | tuple):
            return [_to_item(item, declared) for item in value]
        if declared.kind is ValueKind.map and isinstance(value, list) and len(value) == 1:
            return _to_item(value[0], declared)
        return _to_item(value, declared)
    except (TypeError, ValueError, OverflowError) as error:
        raise InvalidArgument(f'input "{declared.name}": {error}') from None


def _to_item(value: Any, declared: ValueInfo) -> Any:
    if isinstance(value, Mapping):
        return _to_array(list(value), declared.key), _to_array(list(value.values()), declared.element)
    if isinstance(value, list | tuple | int | float | str) and not isinstance(value, np.generic):
        return _to_array(value, declared.element)
    # What has an element type of its own keeps it, so that a wrong one is refused.
    return np.asarray(value) if hasattr(value, "__array__") else value


def _to_array(values: Any, element_type: int) -> Array:
    return np.array(values, dtype_of(element_type) if element_type else None)
