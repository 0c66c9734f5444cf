"""Inputs and outputs that are given once, for many runs."""

import copy
import ctypes
import itertools
import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import DTypeLike

from sardonyx._devices import require_cpu
from sardonyx._errors import InvalidArgument
from sardonyx._options import RunOptions
from sardonyx._types import Array, dtype_of_memory
from sardonyx._values import OrtValue

if TYPE_CHECKING:
    from sardonyx._session import InferenceSession


class IOBinding:
    def __init__(self, session: "InferenceSession") -> None:
        self._session = session
        self._inputs: dict[str, Any] = {}
        self._outputs: dict[str, OrtValue] = {}
        self._callers_memory: dict[str, Array] = {}

    def bind_cpu_input(self, name: str, arr_on_cpu: Array) -> None:
        if name not in self._session._declared:
            raise InvalidArgument(f'there is no input "{name}"')
        self._inputs[name] = arr_on_cpu

    def bind_ortvalue_input(self, name: str, ortvalue: OrtValue) -> None:
        self.bind_cpu_input(name, ortvalue._content)

    def bind_input(
        self,
        name: str,
        device_type: str,
        device_id: int,
        element_type: int | DTypeLike,
        shape: Sequence[int],
        buffer_ptr: int,
    ) -> None:
        require_cpu(device_type)
        self.bind_cpu_input(name, _array_at(buffer_ptr, element_type, shape))

    def bind_output(
        self,
        name: str,
        device_type: str = "cpu",
        device_id: int = 0,
        element_type: int | DTypeLike | None = None,
        shape: Sequence[int] | None = None,
        buffer_ptr: int | None = None,
    ) -> None:
        """Without `buffer_ptr`, each run gives the output new memory."""
        require_cpu(device_type)
        if buffer_ptr is None:
            self.bind_ortvalue_output(name, OrtValue(None))
        elif element_type is None or shape is None:
            raise ValueError("a buffer needs its element_type and its shape")
        else:
            self.bind_ortvalue_output(name, OrtValue(_array_at(buffer_ptr, element_type, shape)))

    def bind_ortvalue_output(self, name: str, ortvalue: OrtValue) -> None:
        if name not in self._session._output_types:
            raise InvalidArgument(f'there is no output "{name}"')
        self._outputs[name] = ortvalue
        self._callers_memory.pop(name, None)
        if ortvalue.is_tensor():
            self._callers_memory[name] = ortvalue.numpy()

    def get_outputs(self) -> list[OrtValue]:
        """In the order in which they were bound."""
        return list(self._outputs.values())

    def get_outputs_as_ortvaluevector(self) -> list[OrtValue]:
        return self.get_outputs()

    def copy_outputs_to_cpu(self) -> list[Any]:
        return [copy.deepcopy(value._content) for value in self.get_outputs()]

    def clear_binding_inputs(self) -> None:
        self._inputs.clear()

    def clear_binding_outputs(self) -> None:
        self._outputs.clear()
        self._callers_memory.clear()

    def synchronize_inputs(self) -> None:
        """The CPU has nothing to wait for."""

    def synchronize_outputs(self) -> None:
        """The CPU has nothing to wait for."""

    def _run(self, session: "InferenceSession", run_options: RunOptions | None) -> None:
        if not self._outputs:
            raise InvalidArgument("no output is bound")
        # The other types, which NumPy lacks or which are strings, are copied afterwards.
        buffers = {name: array for name, array in self._callers_memory.items() if array.dtype.kind in "biufc"}
        try:
            results = session._run(list(self._outputs), self._inputs, run_options, buffers)
        except InvalidArgument:
            # A run writes over an input only where that is a cache, but ONNX Runtime lets any be shared.
            if not self._shares_memory_with_inputs():
                raise
            buffers = {}
            results = session._run(list(self._outputs), self._inputs, run_options, buffers)
        for name, result in zip(self._outputs, results, strict=True):
            target = self._callers_memory.get(name)
            if target is None:
                self._outputs[name] = OrtValue(result, session._output_types[name])
                continue
            if _form_of(result) != _form_of(target):
                raise InvalidArgument(
                    f'output "{name}" is {_form_of(result)}, but is bound to {_form_of(target)}'
                )
            if name not in buffers:
                target[...] = result

    def _shares_memory_with_inputs(self) -> bool:
        inputs = [value for value in self._inputs.values() if isinstance(value, np.ndarray)]
        return any(
            np.may_share_memory(*pair) for pair in itertools.product(self._callers_memory.values(), inputs)
        )


def _form_of(value: Any) -> str:
    return f"{value.dtype} {list(value.shape)}" if isinstance(value, np.ndarray) else "no tensor"


def _array_at(address: int, element_type: int | DTypeLike, shape: Sequence[int]) -> Array:
    dtype, sizes = dtype_of_memory(element_type), [int(size) for size in shape]
    if min(sizes, default=0) < 0:
        raise InvalidArgument(f"{sizes} is not a shape")
    if 0 in sizes:
        return np.empty(sizes, dtype)
    if address <= 0:
        raise InvalidArgument("a buffer's address is null")
    memory = (ctypes.c_char * (math.prod(sizes) * dtype.itemsize)).from_address(address)
    return np.frombuffer(memoryview(memory), dtype).reshape(sizes)
