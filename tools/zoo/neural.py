"""Exports the neural networks.

PyTorch and its libraries take seconds to import, so only the process that exports imports this module.
"""

import warnings
from pathlib import Path
from typing import Any

import timm
import torch
import torchvision
import transformers

from . import inputs, oracle
from .catalog import Model
from .outputs import Output, difference

OPSET = 17
EXPORT_LIMIT = 1e-4

Axes = dict[str, dict[int, str]]
TOKENS = {0: "batch", 1: "seq"}
PIXELS = {0: "batch", 2: "height", 3: "width"}


def _causal_mask(key_row: Any, query_column: Any) -> Any:
    """From positions. The library builds its own with vmap, whose sizes a trace turns into constants."""
    return torch.where(key_row <= query_column, 0.0, torch.finfo(torch.float32).min)[None, None]


class _Encoder(torch.nn.Module):
    def __init__(self, network: Any) -> None:
        super().__init__()
        self.bert = network

    def forward(self, input_ids: Any, attention_mask: Any, token_type_ids: Any) -> Any:
        result = self.bert(input_ids=input_ids, attention_mask=attention_mask, token_type_ids=token_type_ids)
        return result.last_hidden_state, result.pooler_output


class _UnpairedEncoder(torch.nn.Module):
    def __init__(self, network: Any) -> None:
        super().__init__()
        self.network = network

    def forward(self, input_ids: Any, attention_mask: Any) -> Any:
        return self.network(input_ids=input_ids, attention_mask=attention_mask).last_hidden_state


class _Decoder(torch.nn.Module):
    """Takes and returns the cache as flat tensors, which is all that an ONNX graph can do."""

    def __init__(self, network: Any) -> None:
        super().__init__()
        self.gpt2 = network

    def forward(self, input_ids: Any, *past: Any) -> Any:
        cache = transformers.DynamicCache.from_legacy_cache(tuple(zip(past[::2], past[1::2], strict=True)))
        seen = past[0].shape[2]
        total = seen + input_ids.shape[1]
        mask = _causal_mask(torch.arange(total)[None, :], torch.arange(seen, total)[:, None])
        result = self.gpt2(input_ids=input_ids, attention_mask=mask, past_key_values=cache, use_cache=True)
        present = [tensor for pair in result.past_key_values.to_legacy_cache() for tensor in pair]
        return result.logits, *present


class _OneOutput(torch.nn.Module):
    def __init__(self, network: Any, key: str) -> None:
        super().__init__()
        self.network = network
        self.key = key

    def forward(self, image: Any) -> Any:
        return self.network(image)[self.key]


def _tensors(feeds: inputs.Feeds) -> tuple[Any, ...]:
    return tuple(torch.from_numpy(array) for array in feeds.values())


def _exporter_options(input_axes: Axes, output_axes: Axes, *, dynamo: bool) -> dict[str, Any]:
    if dynamo:
        return {"dynamic_shapes": list(input_axes.values()), "verbose": False}
    return {"opset_version": OPSET, "dynamic_axes": input_axes | output_axes}


def _verify(exported: list[Output], by_pytorch: tuple[Any, ...]) -> None:
    if (share := difference(exported, [tensor.detach().numpy() for tensor in by_pytorch])) > EXPORT_LIMIT:
        raise RuntimeError(f"the export differs from PyTorch by {share:.1e}")


def export(
    model: Model, network: Any, file: Path, input_axes: Axes, output_axes: Axes, *, dynamo: bool = False
) -> None:
    """Traces at one size and verifies at another, because tracing can bake a size in without a word."""
    network.eval()
    with torch.no_grad(), warnings.catch_warnings():
        warnings.simplefilter("ignore")
        torch.onnx.export(
            network,
            _tensors(model.feeds(model.sizes[1])),
            str(file),
            dynamo=dynamo,
            input_names=list(input_axes),
            output_names=list(output_axes),
            **_exporter_options(input_axes, output_axes, dynamo=dynamo),
        )
        feeds = model.feeds(model.sizes[2])
        expected = network(*_tensors(feeds))
    _verify(oracle.run(file, feeds), expected if isinstance(expected, tuple) else (expected,))


def _export_classifier(model: Model, network: Any, file: Path) -> None:
    export(model, network, file, {"image": {0: "batch"}}, {"logits": {0: "batch"}})


def calibrate(network: Any) -> None:
    """Fresh networks have zero biases and unit BatchNorm statistics, which would hide wrong results."""
    with torch.no_grad():
        for layer in network.modules():
            if isinstance(layer, torch.nn.BatchNorm2d):
                layer.weight.uniform_(0.5, 1.0)
                # Mostly active units keep an untrained network from amplifying rounding errors.
                layer.bias.normal_(0.5, 0.3)
                layer.momentum = 1.0
            elif isinstance(layer, torch.nn.Conv2d | torch.nn.Linear) and layer.bias is not None:
                layer.bias.normal_(0.0, 0.1)
        network.train()(*_tensors(inputs.image({"batch": 8})))


def trained_timm(model: Model, file: Path) -> None:
    _export_classifier(model, timm.create_model(f"hf-hub:{model.source}", pretrained=True), file)


def seeded_timm(model: Model, file: Path) -> None:
    torch.manual_seed(0)
    network = timm.create_model(model.source, pretrained=False)
    torch.nn.init.normal_(network.get_classifier().weight, std=0.05)
    calibrate(network)
    _export_classifier(model, network, file)


def vit(model: Model, file: Path) -> None:
    network = transformers.ViTForImageClassification.from_pretrained(model.source)
    _export_classifier(model, _OneOutput(network, "logits"), file)


def bert(model: Model, file: Path) -> None:
    export(
        model,
        _Encoder(transformers.BertModel.from_pretrained(model.source)),
        file,
        dict.fromkeys(("input_ids", "attention_mask", "token_type_ids"), TOKENS),
        {"last_hidden_state": TOKENS, "pooler_output": {0: "batch"}},
    )


def gpt2(model: Model, file: Path) -> None:
    # The other attention routines decide in Python whether to mask, and a trace would freeze that choice.
    network = transformers.GPT2LMHeadModel.from_pretrained(model.source, attn_implementation="eager")
    export(
        model,
        _Decoder(network),
        file,
        {"input_ids": TOKENS} | {name: {0: "batch", 2: "past"} for name in inputs.cache_names("past")},
        {"logits": TOKENS} | {name: {0: "batch", 2: "past+seq"} for name in inputs.cache_names("present")},
    )


def segmentation(model: Model, file: Path) -> None:
    torch.manual_seed(0)
    network = torchvision.models.get_model(model.source, weights=None, weights_backbone=None)
    calibrate(network)
    export(model, _OneOutput(network, "out"), file, {"image": PIXELS}, {"scores": PIXELS})


def dynamo_timm(model: Model, file: Path) -> None:
    network = timm.create_model(f"hf-hub:{model.source}", pretrained=True)
    export(model, network, file, {"image": {0: "batch"}}, {"logits": {}}, dynamo=True)


def dynamo_dinov2(model: Model, file: Path) -> None:
    network = _OneOutput(transformers.Dinov2Model.from_pretrained(model.source), "pooler_output")
    export(model, network, file, {"image": {0: "batch"}}, {"features": {}}, dynamo=True)


def dynamo_distilbert(model: Model, file: Path) -> None:
    network = _UnpairedEncoder(transformers.DistilBertModel.from_pretrained(model.source))
    axes = {name: {0: "batch", 1: "seq"} for name in ("input_ids", "attention_mask")}
    export(model, network, file, axes, {"last_hidden_state": {}}, dynamo=True)
