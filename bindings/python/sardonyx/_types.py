"""ONNX's element types, as ONNX Runtime and NumPy name them."""

import functools
import importlib
import importlib.util
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import DTypeLike, NDArray

from sardonyx._errors import InvalidArgument

Array = NDArray[Any]


class ElementType(NamedTuple):
    name: str
    numpy_name: str
    bits: int


STRING = 8
ELEMENT_TYPES = {
    1: ElementType("float", "float32", 32),
    2: ElementType("uint8", "uint8", 8),
    3: ElementType("int8", "int8", 8),
    4: ElementType("uint16", "uint16", 16),
    5: ElementType("int16", "int16", 16),
    6: ElementType("int32", "int32", 32),
    7: ElementType("int64", "int64", 64),
    STRING: ElementType("string", "object", 0),
    9: ElementType("bool", "bool", 8),
    10: ElementType("float16", "float16", 16),
    11: ElementType("double", "float64", 64),
    12: ElementType("uint32", "uint32", 32),
    13: ElementType("uint64", "uint64", 64),
    14: ElementType("complex64", "complex64", 64),
    15: ElementType("complex128", "complex128", 128),
    16: ElementType("bfloat16", "bfloat16", 16),
    17: ElementType("float8e4m3fn", "float8_e4m3fn", 8),
    18: ElementType("float8e4m3fnuz", "float8_e4m3fnuz", 8),
    19: ElementType("float8e5m2", "float8_e5m2", 8),
    20: ElementType("float8e5m2fnuz", "float8_e5m2fnuz", 8),
    21: ElementType("uint4", "uint4", 4),
    22: ElementType("int4", "int4", 4),
    23: ElementType("float4e2m1", "float4_e2m1fn", 4),
    24: ElementType("float8e8m0", "float8_e8m0fnu", 8),
    25: ElementType("uint2", "uint2", 2),
    26: ElementType("int2", "int2", 2),
    27: ElementType("float6e2m3", "float6_e2m3fn", 6),
    28: ElementType("float6e3m2", "float6_e3m2fn", 6),
}
"""By their numbers in TensorProto.DataType."""
FIRST_THAT_NUMPY_LACKS = 16
_NUMBERS = {element.numpy_name: number for number, element in ELEMENT_TYPES.items()}


def name_of(number: int) -> str:
    return ELEMENT_TYPES[number].name if number in ELEMENT_TYPES else "undefined"


@functools.cache
def dtype_of(number: int) -> np.dtype[Any]:
    """A type that NumPy lacks is that of ml_dtypes, or else a record that holds its bits under its name."""
    if number not in ELEMENT_TYPES:
        raise InvalidArgument(f"{number} is not an element type of ONNX")
    _, name, bits = ELEMENT_TYPES[number]
    if number < FIRST_THAT_NUMPY_LACKS:
        return np.dtype(name)
    if importlib.util.find_spec("ml_dtypes") and hasattr(importlib.import_module("ml_dtypes"), name):
        return np.dtype(name)
    return _record_of(name, bits)


def _record_of(name: str, bits: int) -> np.dtype[Any]:
    return np.dtype([(name, np.uint16 if bits > 8 else np.uint8)])


def element_type_of(dtype: np.dtype[Any]) -> int:
    if dtype.kind in "OSTU":
        return STRING
    if dtype.names is None and dtype.name in _NUMBERS:
        return _NUMBERS[dtype.name]
    number = _NUMBERS.get(dtype.names[0], 0) if dtype.names else 0
    if number < FIRST_THAT_NUMPY_LACKS or dtype != _record_of(*ELEMENT_TYPES[number][1:]):
        raise InvalidArgument(f"ONNX has no element type for NumPy's {dtype}")
    return number


def dtype_of_memory(element_type: int | DTypeLike) -> np.dtype[Any]:
    """For memory that the caller lays out, who gives ONNX's number or NumPy's type."""
    is_number = isinstance(element_type, int | np.integer)
    number = int(element_type) if is_number else element_type_of(np.dtype(element_type))  # type: ignore[arg-type]
    dtype = dtype_of(number)
    if ELEMENT_TYPES[number].bits < 8:  # ONNX Runtime packs these, and keeps strings as C++ objects.
        raise InvalidArgument(f"{name_of(number)} cannot be given as raw memory; pass an array of it")
    return dtype
