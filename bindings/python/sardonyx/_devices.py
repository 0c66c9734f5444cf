"""Execution providers and devices, of which there is one: the CPU."""

import enum
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from sardonyx import _errors

CPU_PROVIDER = "CPUExecutionProvider"
Providers = Sequence[str | tuple[str, Mapping[Any, Any]]]


def get_available_providers() -> list[str]:
    return [CPU_PROVIDER]


def get_all_providers() -> list[str]:
    return [CPU_PROVIDER]


def get_device() -> str:
    return "CPU"


def missing_providers(providers: Providers | None) -> list[str]:
    """Warns of each provider that the CPU has to stand in for."""
    listed = [providers] if isinstance(providers, str) else providers or []
    names = [provider if isinstance(provider, str) else provider[0] for provider in listed]
    missing = [name for name in names if name != CPU_PROVIDER]
    for name in missing:
        # Programs filter ONNX Runtime's warning by these first words.
        message = f"Specified provider '{name}' is not in available provider names; using {CPU_PROVIDER}"
        warnings.warn(message, UserWarning, stacklevel=4)
    return missing


def require_cpu(device_type: str) -> None:
    if device_type.lower() != "cpu":
        raise _errors.NotImplemented(f"Sardonyx has no device {device_type!r}, only 'cpu'")


class OrtAllocatorType(enum.IntEnum):
    INVALID = -1
    ORT_DEVICE_ALLOCATOR = 0
    ORT_ARENA_ALLOCATOR = 1


class OrtMemType(enum.IntEnum):
    CPU_INPUT = -2
    CPU_OUTPUT = -1
    CPU = -1
    DEFAULT = 0


@dataclass(frozen=True)
class OrtMemoryInfo:
    name: str
    allocator_type: OrtAllocatorType
    device_id: int
    mem_type: OrtMemType

    def __post_init__(self) -> None:
        require_cpu(self.name)


class OrtArenaCfg:
    """Has no effect: a session's arena is as large as its largest run has needed."""

    def __init__(self, *settings: object) -> None: ...


class OrtDevice:
    @staticmethod
    def make(ort_device_name: str, device_id: int, vendor_id: int = -1) -> "OrtDevice":
        require_cpu(ort_device_name)
        return OrtDevice()

    def device_id(self) -> int:
        return 0

    def device_type(self) -> int:
        return 0

    def device_vendor_id(self) -> int:
        return 0
