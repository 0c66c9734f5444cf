"""Small models that ship inside Python packages."""

import shutil
from pathlib import Path

import numpy as np

from ..catalog import Model
from ..inputs import Feeds
from . import sources


def magika(model: Model, file: Path) -> Feeds:
    """The first and last 1,024 bytes of a Python file."""
    shutil.copyfile(sources.from_package(model.source, "magika/models/standard_v3_3/model.onnx"), file)
    content = sources.from_package(model.source, "magika/magika.py").read_bytes().strip()
    return {"bytes": np.array([list(content[:1024] + content[-1024:])], np.int32)}


def _rapidocr(model: Model, file: Path, stage: str, box: tuple[int, int, int, int] | None) -> Feeds:
    path = f"rapidocr_onnxruntime/models/ch_PP-OCRv4_{stage}_infer.onnx"
    shutil.copyfile(sources.from_package(model.source, path), file)
    size = (model.sizes[0]["width"], model.sizes[0]["height"])
    return {"x": sources.planes(sources.picture("page.png").crop(box).resize(size)) * 2 - 1}


def text_detector(model: Model, file: Path) -> Feeds:
    return _rapidocr(model, file, "det", box=None)


def text_recogniser(model: Model, file: Path) -> Feeds:
    """It reads the page's heading."""
    return _rapidocr(model, file, "rec", box=(0, 8, 300, 38))
