"""timm's image classifiers, quantised or in float16."""

import tempfile
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import timm
from onnxruntime import quantization
from onnxruntime.quantization import QuantFormat, QuantType
from PIL import ImageOps

from ..catalog import ORIGINAL, Model
from ..inputs import Feeds
from . import sources, tools


def _photo(name: str = sources.PHOTOS[0]) -> Feeds:
    """Prepared as for ImageNet."""
    mean, deviation = np.array([[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]], np.float32)[..., None, None]
    cropped = ImageOps.fit(sources.picture(name), (224, 224), bleed=0.0625)
    return {"image": (sources.planes(cropped) - mean) / deviation}


def _export_original(model: Model, file: Path) -> Path:
    network = timm.create_model(model.source.removeprefix("timm/"), pretrained=True, exportable=True)
    original = file.with_name(ORIGINAL)
    tools.trace(network, _photo(), original, ["logits"], {"image": {0: "batch"}, "logits": {0: "batch"}})
    return original


def _quantise(model: Model, file: Path, form: QuantFormat, activations: QuantType) -> Feeds:
    photos = map(_photo, sources.PHOTOS)
    with tempfile.TemporaryDirectory() as scratch:
        prepared = Path(scratch, file.name)
        quantization.quant_pre_process(_export_original(model, file), prepared, skip_symbolic_shape=True)
        quantization.quantize_static(
            prepared,
            file,
            SimpleNamespace(get_next=lambda: next(photos, None)),
            quant_format=form,
            per_channel=True,
            activation_type=activations,
            weight_type=QuantType.QInt8,
        )
    return _photo()


def qoperator(model: Model, file: Path) -> Feeds:
    return _quantise(model, file, QuantFormat.QOperator, QuantType.QUInt8)


def unsigned_qdq(model: Model, file: Path) -> Feeds:
    return _quantise(model, file, QuantFormat.QDQ, QuantType.QUInt8)


def signed_qdq(model: Model, file: Path) -> Feeds:
    return _quantise(model, file, QuantFormat.QDQ, QuantType.QInt8)


def float16(model: Model, file: Path) -> Feeds:
    tools.to_float16(_export_original(model, file), file)
    return _photo()
