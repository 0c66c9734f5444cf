"""Calls the exporters and converters that several makers share. Each is slow to import, so does so itself."""

import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import onnx

from ..inputs import Feeds


def trace(
    network: Any, feeds: Feeds, file: Path, outputs: Sequence[str], axes: Mapping[str, Mapping[int, str]]
) -> None:
    import torch

    with torch.no_grad():
        torch.onnx.export(
            network.eval(),
            tuple(map(torch.from_numpy, feeds.values())),
            file,
            dynamo=False,
            opset_version=17,
            input_names=list(feeds),
            output_names=outputs,
            dynamic_axes=axes,
        )


@contextmanager
def optimum(repository: str, task: str) -> Iterator[Path]:
    """The folder that `optimum-cli export onnx` writes."""
    from optimum.exporters.onnx import main_export

    with tempfile.TemporaryDirectory() as folder:
        main_export(repository, folder, task=task, do_validation=False)
        yield Path(folder)


def to_float16(original: Path, file: Path) -> None:
    from onnxruntime.transformers.onnx_model import OnnxModel

    network = OnnxModel(onnx.load(original))
    network.convert_float_to_float16(keep_io_types=True, use_symbolic_shape_infer=False)
    network.save_model_to_file(str(file))
