"""Text encoders: as published, or through ONNX Runtime's quantisers and its transformer optimiser."""

import shutil
from pathlib import Path

import onnx
from onnxruntime.quantization import quantize_dynamic
from onnxruntime.quantization.matmul_bnb4_quantizer import MatMulBnb4Quantizer
from onnxruntime.quantization.matmul_nbits_quantizer import MatMulNBitsQuantizer

from ..catalog import Model
from ..inputs import Feeds
from . import sources, tools


def _text(model: Model) -> Feeds:
    return sources.tokens(model.source, model.sizes[0]["seq"])


def published(model: Model, file: Path) -> Feeds:
    assert model.source_file is not None
    shutil.copyfile(sources.from_hub(model.source, model.source_file), file)
    return _text(model)


def four_bits(model: Model, file: Path) -> Feeds:
    quantiser = MatMulNBitsQuantizer(onnx.load(model.original_file), block_size=32, is_symmetric=True)
    quantiser.process()
    quantiser.model.save_model_to_file(str(file))
    return _text(model)


def bnb4(model: Model, file: Path) -> Feeds:
    quantiser = MatMulBnb4Quantizer(onnx.load(model.original_file), MatMulBnb4Quantizer.NF4, block_size=64)
    quantiser.process()
    quantiser.model.save_model_to_file(str(file))
    return _text(model)


def float16(model: Model, file: Path) -> Feeds:
    tools.to_float16(model.original_file, file)
    return _text(model)


def optimised_bert(model: Model, file: Path) -> Feeds:
    from onnxruntime.transformers.optimizer import optimize_model  # It imports PyTorch.

    with tools.optimum(model.source, "feature-extraction") as folder:
        optimised = optimize_model(str(folder / "model.onnx"), "bert", num_heads=12, hidden_size=768)
        optimised.save_model_to_file(str(file))
    return _text(model)


def dynamic_int8(model: Model, file: Path) -> Feeds:
    # ONNX's inference cannot tell the types that the optimiser's operators return.
    quantize_dynamic(model.original_file, file, extra_options={"DefaultTensorType": onnx.TensorProto.FLOAT})
    return _text(model)
