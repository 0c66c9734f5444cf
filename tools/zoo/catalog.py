"""The table of models."""

import os
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from . import inputs
from .inputs import Feeds, Sizes

HELD_OUT = "held_out.npz"
"""Beside a scikit-learn model: rows that it was not fitted on, and scikit-learn's answers for them."""


@dataclass(frozen=True)
class Model:
    name: str
    exporter: str
    """The `module.function` that writes the file. Named, not imported, because PyTorch is slow to load."""
    source: str
    """A Hugging Face repository, an architecture or a data set, as the exporter needs."""
    trained: bool
    sizes: tuple[Sizes, Sizes, Sizes]
    """The first is the size of the sample and of the benchmark."""
    generator: Callable[[Sizes], Feeds] | None
    """None for a model that is fed its held-out rows."""
    runs: int = 0
    """About a second's worth at batch 1 on two threads. A round times half as many, or this many tokens."""
    core: bool = False
    """One of the six that are benchmarked by default and must be wholly on fast kernels."""
    extra: bool = False
    """One of four architectures unlike those six, which show that the speed carries over."""
    fuses_residuals: bool = False
    published: bool = False
    """In a form that people download, and timed beside ONNX Runtime alone."""
    checks_shapes: bool = True
    source_file: str | None = None
    """Its path in the repository, for a model that is downloaded as it is."""
    original: str | None = None
    """The float32 model that this is another form of."""
    is_rounded: bool = False
    """It has fewer bits than its original, so it is judged by its distance from that."""
    limits: Mapping[str, float] = field(default_factory=dict)
    """By backend, in place of the usual limit on its difference or, if it is rounded, on its distance."""

    @property
    def neural(self) -> bool:
        return self.generator is not None

    @property
    def weights(self) -> str:
        return f"trained ({self.source})" if self.trained else f"seeded, not trained ({self.source})"

    @property
    def directory(self) -> Path:
        cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
        return cache / "sardonyx" / "zoo" / self.name

    @property
    def file(self) -> Path:
        return self.directory / "model.onnx"

    def feeds(self, sizes: Sizes) -> Feeds:
        if self.generator is not None:
            return self.generator(sizes)
        return {"features": self.held_out("features", sizes["batch"])}

    def held_out(self, column: str, rows: int) -> inputs.Array:
        with np.load(self.directory / HELD_OUT) as table:
            return np.asarray(table[column].take(range(rows), axis=0, mode="wrap"))


_IMAGES = ({"batch": 1}, {"batch": 3}, {"batch": 2})
_SENTENCES = ({"batch": 1, "seq": 128}, {"batch": 3, "seq": 37}, {"batch": 2, "seq": 9})
_STEPS = (
    {"batch": 1, "seq": 128, "past": 16},
    {"batch": 3, "seq": 5, "past": 37},
    {"batch": 2, "seq": 1, "past": 9},
)
_PICTURES = (
    {"batch": 1, "height": 224, "width": 224},
    {"batch": 3, "height": 97, "width": 161},
    {"batch": 2, "height": 150, "width": 76},
)
_SCENES = (
    {"batch": 1, "height": 416, "width": 416},
    {"batch": 3, "height": 96, "width": 160},
    {"batch": 2, "height": 128, "width": 64},
)
_SCANS = ({"batch": 1, "height": 256, "width": 256}, *_SCENES[1:])
_CLIPS = ({"batch": 1, "frames": 1000}, {"batch": 3, "frames": 75}, {"batch": 2, "frames": 200})
_ROWS = ({"batch": 1}, {"batch": 72}, {"batch": 7})
_PHRASES = ({"batch": 1, "seq": 64}, {"batch": 1, "seq": 21}, {"batch": 1, "seq": 9})
_TRANSCRIPTS = ({"batch": 1, "seq": 32}, {"batch": 3, "seq": 5}, {"batch": 2, "seq": 9})
_TOKENS = (
    {"batch": 1, "seq": 1, "past": 32},
    {"batch": 2, "seq": 12, "past": 0},
    {"batch": 1, "seq": 4, "past": 9},
)


def _form(
    name: str,
    exporter: str,
    source: str,
    sizes: tuple[Sizes, Sizes, Sizes],
    generator: Callable[[Sizes], Feeds],
    runs: int,
    **rest: Any,
) -> Model:
    return Model(
        name, exporter, source, True, sizes, generator, runs, published=True, checks_shapes=False, **rest
    )


# fmt: off
MODELS = {model.name: model for model in (
    Model("resnet50", "neural.trained_timm", "timm/resnet50.a1_in1k", trained=True,
          sizes=_IMAGES, generator=inputs.image, runs=20, core=True, fuses_residuals=True),
    Model("mobilenetv2", "neural.seeded_timm", "mobilenetv2_100", trained=False,
          sizes=_IMAGES, generator=inputs.image, runs=150, core=True),
    Model("efficientnet-b0", "neural.seeded_timm", "efficientnet_b0", trained=False,
          sizes=_IMAGES, generator=inputs.image, runs=100, core=True),
    Model("vit-b16", "neural.vit", "google/vit-base-patch16-224", trained=True,
          sizes=_IMAGES, generator=inputs.image, runs=7, core=True),
    Model("minilm-l6", "converted.download", "Xenova/all-MiniLM-L6-v2", trained=True,
          sizes=_SENTENCES, generator=inputs.sentences, runs=50, core=True, published=True,
          source_file="onnx/model.onnx"),
    Model("bert-base", "neural.bert", "google-bert/bert-base-uncased", trained=True,
          sizes=_SENTENCES, generator=inputs.sentences, runs=9, core=True),
    Model("distilgpt2", "neural.gpt2", "distilbert/distilgpt2", trained=True,
          sizes=_STEPS, generator=inputs.continuation, runs=9),
    Model("lraspp", "neural.segmentation", "lraspp_mobilenet_v3_large", trained=False,
          sizes=_PICTURES, generator=inputs.image, runs=100),
    Model("detector", "architectures.detector", "in the manner of YOLO", trained=False,
          sizes=_SCENES, generator=inputs.image, runs=40, extra=True),
    Model("unet", "architectures.unet", "U-Net", trained=False,
          sizes=_SCANS, generator=inputs.image, runs=30, extra=True),
    Model("tagger", "architectures.tagger", "bidirectional LSTM and GRU", trained=False,
          sizes=_SENTENCES, generator=inputs.words, runs=80, extra=True),
    Model("whisper-tiny", "architectures.whisper", "openai/whisper-tiny", trained=True,
          sizes=_CLIPS, generator=inputs.spectrogram, runs=15, extra=True, published=True),
    # The reference backend rounds after each node, as the model says. ONNX Runtime computes in float32.
    _form("minilm-fp16", "converted.half_precision", "made from minilm-l6", _SENTENCES, inputs.sentences, 50,
          original="minilm-l6", is_rounded=True, limits={"reference": 1e-2}),
    _form("minilm-int8", "converted.download", "Xenova/all-MiniLM-L6-v2", _SENTENCES, inputs.sentences, 70,
          source_file="onnx/model_quantized.onnx", original="minilm-l6", is_rounded=True),
    _form("minilm-4bit", "converted.four_bits", "made from minilm-l6", _SENTENCES, inputs.sentences, 50,
          original="minilm-l6", is_rounded=True),
    _form("resnet50-int8", "converted.static_int8", "made from resnet50", _IMAGES, inputs.image, 30,
          original="resnet50", is_rounded=True),
    # ONNX Runtime's own results with and without its optimisations are 2e-4 apart.
    _form("piper", "converted.download", "rhasspy/piper-voices", _PHRASES, inputs.phonemes, 8,
          source_file="en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx", limits={"reference": 1e-3}),
    _form("whisper-decoder", "architectures.whisper_decoder", "openai/whisper-tiny", _TRANSCRIPTS,
          inputs.transcript, 15),
    _form("smollm2", "llama.decoder", "HuggingFaceTB/SmolLM2-135M-Instruct", _TOKENS,
          inputs.masked_continuation, 64),
    _form("smollm2-4bit", "converted.four_bits", "made from smollm2", _TOKENS, inputs.masked_continuation, 64,
          original="smollm2", is_rounded=True),
    _form("dynamo-resnet18", "neural.dynamo_timm", "timm/resnet18.a1_in1k", _IMAGES, inputs.image, 40),
    _form("dynamo-dinov2", "neural.dynamo_dinov2", "facebook/dinov2-small", _IMAGES, inputs.image, 10),
    _form("dynamo-distilbert", "neural.dynamo_distilbert", "distilbert/distilbert-base-uncased", _SENTENCES,
          inputs.unpaired_sentences, 15),
    _form("bert-optimised", "converted.fused_bert", "made from bert-base", _SENTENCES, inputs.sentences, 9,
          original="bert-base"),
    Model("large", "large.layers", "3 GiB of products", trained=False,
          sizes=_IMAGES, generator=inputs.vectors, checks_shapes=False),
    Model("sklearn-pipeline", "classical.pipeline", "scikit-learn's wine data", trained=True,
          sizes=_ROWS, generator=None),
    Model("sklearn-forest", "classical.forest", "scikit-learn's digits data", trained=True,
          sizes=_ROWS, generator=None),
)}
# fmt: on
