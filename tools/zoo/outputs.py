"""Reads and compares a model's outputs."""

from pathlib import Path
from typing import Any

import numpy as np
import onnx
from onnx import numpy_helper

from .inputs import Array

Maps = list[dict[str, Any]]
Output = Array | Maps


class MismatchError(Exception):
    """Two results differ in a way that no tolerance covers."""


def _holds_strings(array: Array) -> bool:
    return array.dtype.kind in "OU"


def file_format(outputs: list[Output]) -> str:
    """`npy` where it can hold every output, else `pb`."""
    plain = all(isinstance(output, np.ndarray) and not _holds_strings(output) for output in outputs)
    return "npy" if plain else "pb"


def _from_proto(proto: onnx.MapProto) -> dict[str, Any]:
    keys = [key.decode() for key in proto.string_keys]
    if len(keys) != len(proto.values.tensor_values):
        raise MismatchError("a map does not have one string key for each tensor")
    return dict(zip(keys, map(numpy_helper.to_array, proto.values.tensor_values), strict=True))


def load(directory: Path, stem: str, like: list[Output]) -> list[Output]:
    """A .pb file does not say which message it holds, so `like` does."""
    suffix = file_format(like)
    outputs: list[Output] = []
    for index, template in enumerate(like):
        file = directory / f"{stem}_{index}.{suffix}"
        if not file.exists():
            raise MismatchError(f"{file.name} was not written")
        if suffix == "npy":
            outputs.append(np.load(file))
        elif isinstance(template, list):
            sequence = onnx.SequenceProto.FromString(file.read_bytes())
            outputs.append([_from_proto(row) for row in sequence.map_values])
        else:
            outputs.append(numpy_helper.to_array(onnx.TensorProto.FromString(file.read_bytes())))
    return outputs


def _keys(maps: Maps) -> list[list[str]]:
    return [sorted(row) for row in maps]


def _values(maps: Maps) -> Array:
    return np.array([[np.asarray(row[key]).item() for key in sorted(row)] for row in maps])


def _difference(actual: Output, expected: Output) -> float:
    if isinstance(actual, list) or isinstance(expected, list):
        if not (isinstance(actual, list) and isinstance(expected, list) and _keys(actual) == _keys(expected)):
            raise MismatchError("the maps have other keys")
        return _difference(_values(actual), _values(expected))
    if actual.shape != expected.shape:
        raise MismatchError(f"shape {list(actual.shape)}, expected {list(expected.shape)}")
    if actual.dtype != expected.dtype and not (_holds_strings(actual) and _holds_strings(expected)):
        raise MismatchError(f"type {actual.dtype}, expected {expected.dtype}")
    if expected.dtype.kind != "f":
        if wrong := np.count_nonzero(actual != expected):
            raise MismatchError(f"{wrong} of {expected.size} elements differ")
        return 0.0
    if not (np.isfinite(actual).all() and np.isfinite(expected).all()):
        raise MismatchError("NaN or infinity")
    largest = float(np.abs(expected).max(initial=0.0))
    return float(np.abs(actual - expected).max(initial=0.0)) / (largest or 1.0)


def difference(actual: list[Output], expected: list[Output]) -> float:
    """The largest difference in any output, as a share of that output's largest magnitude."""
    shares = []
    for index, pair in enumerate(zip(actual, expected, strict=True)):
        try:
            shares.append(_difference(*pair))
        except MismatchError as error:
            raise MismatchError(f"output {index}: {error}") from None
    return max(shares)
