"""Makes `import onnxruntime` give Sardonyx."""

import functools
import importlib
import importlib.abc
import importlib.machinery
import importlib.metadata
import importlib.util
import os
import sys
import warnings
from collections.abc import Iterator, Sequence
from importlib.machinery import ModuleSpec
from pathlib import Path
from types import ModuleType
from typing import Any

import sardonyx
from sardonyx import _errors
from sardonyx._process import ONNXRUNTIME_VERSION

_TOP = "onnxruntime"
_EXTENSION = "onnxruntime.capi.onnxruntime_pybind11_state"
_STAND_INS = {
    _TOP: "sardonyx",
    "onnxruntime.backend": "sardonyx.backend",
    "onnxruntime.capi": "sardonyx",
    "onnxruntime.capi._pybind_state": "sardonyx",
    "onnxruntime.capi.onnxruntime_inference_collection": "sardonyx",
    _EXTENSION: "sardonyx",
}
"""The module of ours whose names each of ONNX Runtime's gets."""
_STAND_INS_IF_ABSENT = {
    "onnxruntime.transformers": "sardonyx._type_helper",
    "onnxruntime.transformers.io_binding_helper": "sardonyx._type_helper",
}


def replace_onnxruntime() -> None:
    """Makes later imports of `onnxruntime` in this process get Sardonyx, whether or not it is installed.

    If it is, its tools, such as `onnxruntime.quantization`, can still be imported, and use Sardonyx.
    """
    if any(isinstance(finder, _Finder) for finder in sys.meta_path):
        return
    loaded = {name: sys.modules.pop(name) for name in list(sys.modules) if name.partition(".")[0] == _TOP}
    if loaded:
        message = (
            "onnxruntime was imported before replace_onnxruntime(), and the modules that imported it keep it"
        )
        warnings.warn(message, stacklevel=2)
    real = importlib.util.find_spec(_TOP)
    folder = Path(real.origin).parent if real and real.origin else None
    sys.meta_path.insert(0, _Finder(folder, loaded.get(_EXTENSION)))


class _Finder(importlib.abc.MetaPathFinder, importlib.abc.Loader):
    def __init__(self, real_folder: Path | None, real_extension: ModuleType | None) -> None:
        self._real_folder = real_folder
        self._real_extension = real_extension
        self._stand_ins = _STAND_INS if real_folder else _STAND_INS | _STAND_INS_IF_ABSENT

    def find_spec(self, name: str, path: Sequence[str] | None, target: object = None) -> ModuleSpec | None:
        if name not in self._stand_ins:
            return None
        spec = ModuleSpec(name, self, origin=sardonyx.__file__, is_package=True)
        spec.has_location = True
        if self._real_folder:
            spec.submodule_search_locations = [str(self._real_folder.joinpath(*name.split(".")[1:]))]
        return spec

    def exec_module(self, module: ModuleType) -> None:
        ours = importlib.import_module(self._stand_ins[module.__name__])
        vars(module).update({name: getattr(ours, name) for name in ours.__all__}, __all__=ours.__all__)
        if ours is not sardonyx:
            return
        vars(module).update(_errors.NEVER_RAISED, NotImplemented=_errors.NotImplemented)
        vars(module).update(
            __version__=ONNXRUNTIME_VERSION, __getattr__=functools.partial(self._missing, module)
        )
        if module.__name__ == _TOP:
            # Programs reach its exceptions as attributes, without importing their module.
            for name in _STAND_INS.keys() - {_TOP, "onnxruntime.backend"}:
                importlib.import_module(name)

    def _missing(self, module: ModuleType, name: str) -> Any:
        # The quantisers pack weights with functions of the real extension, which run no model.
        if name.startswith("quantize_") and self._real_folder:
            self._real_extension = self._real_extension or _load_extension(self._real_folder / "capi")
            return getattr(self._real_extension, name)
        raise AttributeError(f"Sardonyx stands in for {module.__name__}, and has no {name!r}")

    def find_distributions(
        self, context: importlib.metadata.DistributionFinder.Context
    ) -> Iterator[importlib.metadata.Distribution]:
        """Packages ask the metadata, too, whether ONNX Runtime is there."""
        if context.name == _TOP:
            yield _Distribution()


class _Distribution(importlib.metadata.Distribution):
    def read_text(self, filename: str) -> str | None:
        metadata = f"Metadata-Version: 2.1\nName: {_TOP}\nVersion: {ONNXRUNTIME_VERSION}\n"
        return metadata if filename == "METADATA" else None

    def locate_file(self, path: str | os.PathLike[str]) -> Path:
        return Path(sardonyx.__file__).parent.parent / path


def _load_extension(folder: Path) -> ModuleType:
    spec = importlib.machinery.PathFinder.find_spec(_EXTENSION, [str(folder)])
    if spec is None or spec.loader is None:
        raise ImportError(f"{folder} does not have ONNX Runtime's extension")
    ours = sys.modules.pop(_EXTENSION)
    try:
        extension = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(extension)
        return extension
    finally:
        sys.modules[_EXTENSION] = ours
