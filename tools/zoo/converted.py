"""Fetches the forms in which models are published, or makes their like with ONNX Runtime's own tools."""

import logging
import shutil
from pathlib import Path
from types import SimpleNamespace

import huggingface_hub
import onnx
from onnxruntime import quantization
from onnxruntime.quantization.matmul_nbits_quantizer import MatMulNBitsQuantizer
from onnxruntime.transformers import optimizer
from onnxruntime.transformers.onnx_model_bert import BertOnnxModel

from . import inputs
from .catalog import MODELS, Model


def _original(model: Model) -> str:
    assert model.original is not None
    logging.disable(logging.WARNING)  # The tools log a line for each node.
    return str(MODELS[model.original].file)


def download(model: Model, file: Path) -> None:
    assert model.source_file is not None
    shutil.copyfile(huggingface_hub.hf_hub_download(model.source, model.source_file), file)


def half_precision(model: Model, file: Path) -> None:
    """LayerNorm is fused first, since ONNX Runtime fails to load it spelt out in float16."""
    network = BertOnnxModel(onnx.load(_original(model)))
    network.fuse_layer_norm()
    network.convert_float_to_float16(use_symbolic_shape_infer=False, keep_io_types=True)
    network.save_model_to_file(str(file))


def four_bits(model: Model, file: Path) -> None:
    proto = onnx.load(_original(model))
    # A table of int4 needs opset 21, which the tool declares without converting the other nodes.
    operators = ("MatMul", "Gather") if proto.opset_import[0].version >= 21 else ("MatMul",)
    quantizer = MatMulNBitsQuantizer(proto, block_size=32, is_symmetric=True, op_types_to_quantize=operators)
    quantizer.process()
    quantizer.model.save_model_to_file(str(file))


def static_int8(model: Model, file: Path) -> None:
    batches = iter([inputs.image({"batch": size}) for size in (1, 2, 3)])
    quantization.quantize_static(
        _original(model),
        file,
        SimpleNamespace(get_next=lambda: next(batches, None)),
        per_channel=True,
        activation_type=quantization.QuantType.QUInt8,
    )


def fused_bert(model: Model, file: Path) -> None:
    optimizer.optimize_model(_original(model), "bert", opt_level=0).save_model_to_file(str(file))
