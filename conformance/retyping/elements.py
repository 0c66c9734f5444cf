"""Moving values between element types. A type is ONNX's number for it."""

import re
from collections.abc import Sequence

import ml_dtypes
import numpy as np
from onnx import TensorProto, helper

from case_files import Array

STRING, BOOL = TensorProto.STRING, TensorProto.BOOL


def type_of(array: Array) -> int:
    return int(helper.np_dtype_to_tensor_dtype(array.dtype))


def name_of(kind: int) -> str:
    return str(TensorProto.DataType.Name(kind)).lower()


def types_in(allowed: Sequence[str]) -> list[int]:
    """The element types in a schema's list, such as ["tensor(float)", "seq(tensor(int8))"]."""
    names = {name for text in allowed for name in re.findall(r"tensor\((\w+)\)", text)}
    return sorted(TensorProto.DataType.Value(name.upper()) for name in names)


def _is_integer(kind: int) -> bool:
    return "int" in name_of(kind)


def _dtype(kind: int) -> np.dtype[np.generic]:
    return np.dtype(helper.tensor_dtype_to_np_dtype(kind))


def numbers(array: Array) -> Array:
    """Undoes `retype`, to float64. Strings are padded with "", which stands for 0."""
    if type_of(array) == STRING:
        return np.array([float(text or 0) for text in array.flat]).reshape(array.shape)
    if np.iscomplexobj(array):
        np.testing.assert_array_equal(array.imag, -array.real)
        return np.array(array.real, np.float64)
    return array.astype(np.float64)


def retype(values: Array, kind: int) -> Array:
    """x becomes the complex number x - xi, so that both parts are seen to arrive."""
    if kind == STRING:
        return np.array([f"{value:.0f}" for value in values.flat], object).reshape(values.shape)
    if "complex" in name_of(kind):
        return np.array(values * (1 - 1j), _dtype(kind))
    with np.errstate(all="ignore"):
        return values.astype(_dtype(kind))


def _holds(kind: int, values: Array) -> bool:
    return np.array_equal(numbers(retype(values, kind)), values, equal_nan=True)


def common_values(array: Array, kind: int) -> Array:
    """Values like those of `array`, as float64, that both its own type and `kind` hold exactly."""
    values = numbers(array)
    finite = np.nan_to_num(values, posinf=2, neginf=-2)
    # The later ones avoid 0, which may be a divisor.
    candidates = [
        values,
        numbers(retype(values, kind)) if not _is_integer(kind) and kind != STRING else values,
        1 + np.ceil(np.abs(finite) * 3) % 5,
        2 ** (np.ceil(np.abs(finite) * 3) % 2),
        np.ceil(np.abs(finite) * 3) % 2,
        np.ones_like(values),
    ]
    for candidate in map(np.asarray, candidates):
        is_sound = np.isfinite(candidate[np.isfinite(values)]).all()
        if is_sound and _holds(kind, candidate) and _holds(type_of(array), candidate):
            return candidate
    raise AssertionError(f"{name_of(kind)} and {array.dtype} have no value in common")


def _precision(kind: int) -> float:
    if _is_integer(kind) or kind in (STRING, BOOL):
        return 0
    return float(ml_dtypes.finfo(_dtype(kind)).eps)  # type: ignore[no-untyped-call]


def _range(kind: int) -> tuple[float, float]:
    if kind == STRING:
        return -np.inf, np.inf
    if kind == BOOL:
        return 0, 1
    info = (ml_dtypes.iinfo if _is_integer(kind) else ml_dtypes.finfo)(_dtype(kind))
    return float(info.min), float(info.max)


def assert_agree(actual: Array, original: Array) -> None:
    """Compares where the result is in the range of both types. An integer may round a fraction either way."""
    assert actual.shape == original.shape
    kinds = type_of(actual), type_of(original)
    if kinds == (STRING, STRING):
        np.testing.assert_array_equal(actual, original)
        return
    got, wanted = numbers(actual).ravel(), numbers(original).ravel()
    if all(map(_is_integer, kinds)):
        # Integers wrap, so their low bits are right even out of range.
        modulus = min(2.0**32, *(high - low + 1 for low, high in map(_range, kinds)))
        wraps = actual.astype(np.int64).ravel() % int(modulus) == original.astype(np.int64).ravel() % int(
            modulus
        )
        got, wanted = got[~wraps], wanted[~wraps]
    low, high = _range(kinds[0])
    in_range = (wanted >= low) & (wanted <= high) & np.isfinite(wanted)
    got, wanted = got[in_range], wanted[in_range]
    # The floor allows for float32 kernels that sum in their own order.
    precision = max(map(_precision, kinds))
    tolerance = max(precision, 1e-5) * np.abs(wanted).max(initial=1) if precision else 0
    for kind, other in ((kinds[0], wanted), (kinds[1], got)):
        if not _precision(kind):
            tolerance = tolerance + (other != np.round(other))
    assert (np.abs(got - wanted) <= tolerance).all(), f"got {got}, expected {wanted}"
