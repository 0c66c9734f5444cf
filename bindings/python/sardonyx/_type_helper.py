"""The one thing that Optimum takes from ONNX Runtime's tools in order to run a model."""

import importlib
from typing import Any

from sardonyx._types import ELEMENT_TYPES, dtype_of

__all__ = ["TypeHelper"]

_NUMBERS = {f"tensor({element.name})": number for number, element in ELEMENT_TYPES.items()}


class TypeHelper:
    @staticmethod
    def ort_type_to_onnx_type(ort_type: str) -> int:
        if ort_type not in _NUMBERS:
            raise ValueError(f"{ort_type} is not the type of a tensor")
        return _NUMBERS[ort_type]

    @staticmethod
    def ort_type_to_numpy_type(ort_type: str) -> Any:
        return dtype_of(TypeHelper.ort_type_to_onnx_type(ort_type)).type

    @staticmethod
    def ort_type_to_torch_type(ort_type: str) -> Any:
        name = ELEMENT_TYPES[TypeHelper.ort_type_to_onnx_type(ort_type)].numpy_name
        return getattr(importlib.import_module("torch"), name)
