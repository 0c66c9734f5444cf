"""OrtValue, which here is a thin cover around what `run` takes and gives."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import DTypeLike

from sardonyx._devices import OrtMemoryInfo, require_cpu
from sardonyx._errors import InvalidArgument
from sardonyx._types import Array, dtype_of_memory, element_type_of, name_of


class OrtValue:
    def __init__(self, content: Any, declared_type: str = "") -> None:
        self._content = content
        self._declared_type = declared_type

    @classmethod
    def ortvalue_from_numpy(
        cls, numpy_obj: Array, /, device_type: str = "cpu", device_id: int = 0, vendor_id: int = -1
    ) -> Self:
        """Shares the array's memory, if that is dense."""
        require_cpu(device_type)
        if not isinstance(numpy_obj, np.ndarray):
            raise TypeError(f"expected a NumPy array, not {type(numpy_obj).__name__}")
        element_type_of(numpy_obj.dtype)
        return cls(np.require(numpy_obj, requirements=["C", "A", "E"]))

    @classmethod
    def ortvalue_from_numpy_with_onnx_type(cls, data: Array, /, onnx_element_type: int) -> Self:
        """Takes the array's bits for elements of that type."""
        dtype = dtype_of_memory(onnx_element_type)
        if dtype.itemsize != data.itemsize:
            raise InvalidArgument(f"{data.dtype} is not of the size of {name_of(onnx_element_type)}")
        return cls.ortvalue_from_numpy(data.view(dtype))

    @classmethod
    def ortvalue_from_shape_and_type(
        cls,
        shape: Sequence[int],
        element_type: int | DTypeLike,
        device_type: str = "cpu",
        device_id: int = 0,
        vendor_id: int = -1,
        memory_info: OrtMemoryInfo | None = None,
    ) -> Self:
        return cls.ortvalue_from_numpy(np.zeros(shape, dtype_of_memory(element_type)), device_type)

    @classmethod
    def from_dlpack(cls, data: Any, /) -> Self:
        return cls.ortvalue_from_numpy(np.from_dlpack(data))

    def numpy(self) -> Array:
        """Shares the value's memory."""
        if not isinstance(self._content, np.ndarray):
            raise InvalidArgument("this OrtValue holds no tensor")
        return self._content

    def update_inplace(self, data: "Array | OrtValue") -> None:
        source, target = np.asarray(data), self.numpy()
        if source.dtype != target.dtype or source.size != target.size:
            raise InvalidArgument(
                f"{source.dtype} {list(source.shape)} cannot replace {target.dtype} {list(target.shape)}"
            )
        target[...] = source.reshape(target.shape)

    def data_ptr(self) -> int:
        return self.numpy().ctypes.data

    def device_name(self) -> str:
        return "cpu"

    def shape(self) -> list[int]:
        return list(self.numpy().shape)

    def data_type(self) -> str:
        return f"tensor({name_of(self.element_type())})" if self.is_tensor() else self._declared_type

    def element_type(self) -> int:
        return element_type_of(self.numpy().dtype)

    def tensor_size_in_bytes(self) -> int:
        return self.numpy().nbytes

    def has_value(self) -> bool:
        return self._content is not None

    def is_tensor(self) -> bool:
        return isinstance(self._content, np.ndarray)

    def is_sparse_tensor(self) -> bool:
        return False

    def is_tensor_sequence(self) -> bool:
        return isinstance(self._content, list) and "map(" not in self._declared_type

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> Array:
        if copy is None:  # NumPy 1 knows no such value.
            return np.asarray(self.numpy(), dtype)
        return np.array(self.numpy(), dtype, copy=copy)

    def __dlpack__(self, **options: Any) -> Any:
        return self.numpy().__dlpack__(**options)

    def __dlpack_device__(self) -> tuple[int, int]:
        return self.numpy().__dlpack_device__()


def copy_tensors(src: Sequence[OrtValue], dst: Sequence[OrtValue], stream: None = None) -> None:
    for source, target in zip(src, dst, strict=True):
        target.update_inplace(source)
