"""The table of models."""

import os
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from enum import Enum, auto
from pathlib import Path
from typing import Any

import numpy as np

from . import inputs
from .inputs import Feeds, Sizes

HELD_OUT = "held_out.npz"
"""Beside a scikit-learn model: rows that it was not fitted on, and scikit-learn's answers for them."""
INPUT_NAMES = "inputs.txt"
"""Beside every model: the names of input_0.npy, input_1.npy and so on."""
ORIGINAL = "original.onnx"
"""Beside a model with fewer bits: its float32 source, unless that is in the table too."""


def cache_directory() -> Path:
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "sardonyx" / "zoo"


class Standard(Enum):
    """What a model's results are held against."""

    ONNXRUNTIME = auto()
    SCIKIT_LEARN = auto()
    LOG_MEL = auto()
    """NumPy's in float64, because ONNX Runtime's STFT is 2e-3 from the exact result."""
    ORIGINAL = auto()
    """The float32 model's. With fewer bits, one rounding that falls the other way changes all the rest."""


@dataclass(frozen=True)
class Model:
    name: str
    exporter: str
    """The `module.function` that writes the file. Named, not imported, because PyTorch is slow to load."""
    source: str
    """A Hugging Face repository, a PyPI package, an architecture or a data set, as the exporter needs."""
    trained: bool
    sizes: tuple[Sizes, ...]
    """The first is the size of the sample and of the benchmark. A generator needs three."""
    generator: Callable[[Sizes], Feeds] | None = None
    """None for a model that is fed the sample that its exporter returns."""
    runs: int = 0
    """About a second's worth at batch 1 on two threads. A round times half as many."""
    core: bool = False
    """One of the six that are benchmarked by default and must be wholly on fast kernels."""
    extra: bool = False
    """One of four architectures unlike those six, which show that the speed carries over."""
    fuses_residuals: bool = False
    published: bool = False
    """In a form that people download, and timed beside ONNX Runtime alone."""
    fewer_bits: bool = False
    """An encoder or a CNN in int8, 4 bits or float16, which is timed beside both peers."""
    openvino_reads: bool = True
    in_field: bool = False
    """Made with the tools that people use for it, and given a real input."""
    checks_shapes: bool = True
    source_file: str | None = None
    """Its path in the repository, for a model that is downloaded as it is."""
    needs: tuple[str, ...] = ()
    """The models that its exporter reads, besides the original."""
    original: str | None = None
    """The float32 model that this is another form of."""
    standard: Standard = Standard.ONNXRUNTIME
    drifts: bool = False
    """Any change of rounding gives another waveform of the same sound, so its spectrum is compared."""
    limits: Mapping[str, float] = field(default_factory=dict)
    """By backend, in place of the usual limit on its difference or distance."""

    @property
    def weights(self) -> str:
        return f"trained ({self.source})" if self.trained else f"seeded, not trained ({self.source})"

    @property
    def directory(self) -> Path:
        return cache_directory() / self.name

    @property
    def file(self) -> Path:
        return self.directory / "model.onnx"

    @property
    def original_file(self) -> Path:
        return MODELS[self.original].file if self.original else self.directory / ORIGINAL

    def feeds(self, sizes: Sizes) -> Feeds:
        if self.generator is not None:
            return self.generator(sizes)
        if self.standard is Standard.SCIKIT_LEARN:
            return {"features": self.held_out("features", sizes["batch"])}
        return inputs.load((self.directory / INPUT_NAMES).read_text().splitlines(), self.directory)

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

_MINILM, _BERT = "Xenova/all-MiniLM-L6-v2", "google-bert/bert-base-uncased"
_SMOLLM2, _DISTILGPT2 = "HuggingFaceTB/SmolLM2-135M-Instruct", "distilbert/distilgpt2"
_MOBILENET, _WHISPER = "timm/mobilenetv2_100.ra_in1k", "openai/whisper-tiny"
_KOKORO, _RAPIDOCR = "onnx-community/Kokoro-82M-v1.0-ONNX", "rapidocr-onnxruntime==1.4.4"
_ONE, _TEXT, _TABLE = {"batch": 1}, {"seq": 128}, {"batch": 1000}
_STEP, _SQUARE = {"seq": 1, "past": 512}, {"height": 320, "width": 320}


def _dynamo(
    name: str,
    exporter: str,
    source: str,
    sizes: tuple[Sizes, ...],
    generator: Callable[[Sizes], Feeds],
    runs: int,
) -> Model:
    return Model(name, exporter, source, True, sizes, generator, runs, published=True, checks_shapes=False)


def _field(name: str, maker: str, source: str, sizes: Sizes, runs: int, **rest: Any) -> Model:
    rest = {"trained": True, "published": True, "in_field": True, "checks_shapes": False} | rest
    return Model(name, f"field.{maker}", source, sizes=(sizes,), runs=runs, **rest)


def _rounded(name: str, maker: str, source: str, sizes: Sizes, runs: int, **rest: Any) -> Model:
    return _field(name, maker, source, sizes, runs, standard=Standard.ORIGINAL, **rest)


def _compact(name: str, maker: str, source: str, sizes: Sizes, runs: int, **rest: Any) -> Model:
    return _rounded(name, maker, source, sizes, runs, fewer_bits=True, **rest)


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
    Model("minilm-l6", "field.encoders.published", _MINILM, trained=True,
          sizes=_SENTENCES, generator=inputs.sentences, runs=50, core=True, published=True,
          source_file="onnx/model.onnx"),
    Model("bert-base", "neural.bert", _BERT, trained=True,
          sizes=_SENTENCES, generator=inputs.sentences, runs=9, core=True),
    Model("distilgpt2", "neural.gpt2", _DISTILGPT2, trained=True,
          sizes=_STEPS, generator=inputs.continuation, runs=9),
    Model("lraspp", "neural.segmentation", "lraspp_mobilenet_v3_large", trained=False,
          sizes=_PICTURES, generator=inputs.image, runs=100),
    Model("detector", "architectures.detector", "in the manner of YOLO", trained=False,
          sizes=_SCENES, generator=inputs.image, runs=40, extra=True),
    Model("unet", "architectures.unet", "U-Net", trained=False,
          sizes=_SCANS, generator=inputs.image, runs=30, extra=True),
    Model("tagger", "architectures.tagger", "bidirectional LSTM and GRU", trained=False,
          sizes=_SENTENCES, generator=inputs.words, runs=80, extra=True),
    Model("whisper-tiny", "architectures.whisper", _WHISPER, trained=True,
          sizes=_CLIPS, generator=inputs.spectrogram, runs=15, extra=True),
    _dynamo("dynamo-resnet18", "neural.dynamo_timm", "timm/resnet18.a1_in1k", _IMAGES, inputs.image, 40),
    _dynamo("dynamo-dinov2", "neural.dynamo_dinov2", "facebook/dinov2-small", _IMAGES, inputs.image, 10),
    _dynamo("dynamo-distilbert", "neural.dynamo_distilbert", "distilbert/distilbert-base-uncased", _SENTENCES,
            inputs.unpaired_sentences, 15),
    Model("large", "large.layers", "3 GiB of products", trained=False,
          sizes=_IMAGES, generator=inputs.vectors, checks_shapes=False),
    Model("sklearn-zipmap", "classical.pipeline", "scikit-learn's wine data", trained=True,
          sizes=_ROWS, standard=Standard.SCIKIT_LEARN, checks_shapes=False),
    Model("sklearn-forest", "classical.forest", "scikit-learn's digits data", trained=True,
          sizes=_ROWS, standard=Standard.SCIKIT_LEARN, checks_shapes=False),

    _compact("resnet18_qoperator", "classifiers.qoperator", "timm/resnet18.a1_in1k", _ONE, 200,
             openvino_reads=False),
    _compact("resnet50_qdq", "classifiers.unsigned_qdq", "timm/resnet50.a1_in1k", _ONE, 80),
    _compact("mobilenetv2_qdq", "classifiers.signed_qdq", _MOBILENET, _ONE, 150),
    _compact("mobilenetv2_qoperator", "classifiers.qoperator", _MOBILENET, _ONE, 300, openvino_reads=False),
    _compact("mobilenetv2_fp16", "classifiers.float16", _MOBILENET, _ONE, 150),
    _compact("minilm_int8", "encoders.published", _MINILM, _TEXT, 50, original="minilm-l6",
             source_file="onnx/model_quantized.onnx"),
    _compact("minilm_q4", "encoders.four_bits", _MINILM, _TEXT, 50, original="minilm-l6"),
    _compact("minilm_bnb4", "encoders.bnb4", _MINILM, _TEXT, 50, original="minilm-l6", openvino_reads=False),
    # The reference backend rounds after each node, and ONNX Runtime does not.
    _compact("minilm_fp16", "encoders.float16", _MINILM, _TEXT, 50, original="minilm-l6",
             limits={"reference": 1e-2}),
    _field("bert_optimised", "encoders.optimised_bert", _BERT, _TEXT, 9),
    _compact("bert_optimised_int8", "encoders.dynamic_int8", _BERT, _TEXT, 30, original="bert_optimised",
             openvino_reads=False),
    _field("lightgbm_500", "tabular.lightgbm", "generated rows", _TABLE, 50),
    _field("xgboost_500", "tabular.xgboost", "generated rows", _TABLE, 50),
    _field("sklearn_pipeline", "tabular.pipeline", "generated rows", _TABLE, 100),
    # ONNX Runtime's own results with and without its optimisations are 1e-4 apart.
    _field("piper", "speech.piper", "rhasspy/piper-voices", _ONE, 4, limits={"reference": 1e-3},
           source_file="en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx"),
    _field("kokoro", "speech.kokoro", _KOKORO, _ONE, 1, source_file="onnx/model.onnx", drifts=True),
    _field("kokoro_int8", "speech.kokoro", _KOKORO, _ONE, 1, source_file="onnx/model_quantized.onnx",
           original="kokoro", drifts=True),
    _field("silero_vad", "speech.silero", "silero-vad==6.3", _ONE, 4000, needs=("piper",)),
    _field("log_mel", "speech.log_mel", "Whisper's filters", {"seconds": 30}, 20, needs=("piper",),
           standard=Standard.LOG_MEL),
    _field("magika", "packaged.magika", "magika==1.0.3", _ONE, 200),
    _field("rapidocr_det", "packaged.text_detector", _RAPIDOCR, {"height": 480, "width": 960}, 15),
    # ONNX Runtime is 1.4e-4 from a run in float64, and the reference backend 1e-5.
    _field("rapidocr_rec", "packaged.text_recogniser", _RAPIDOCR, {"height": 48, "width": 480}, 40,
           limits={"reference": 2e-4}),
    _field("ssdlite", "detectors.ssdlite", "torchvision", _SQUARE, 40, trained=False),
    _field("faster_rcnn", "detectors.faster_rcnn", "torchvision", _SQUARE, 15, trained=False),
    _rounded("smollm2_int4_prompt", "decoders.from_builder", _SMOLLM2, _TEXT, 4, original="smollm2_prompt"),
    _rounded("smollm2_int4_step", "decoders.step", _SMOLLM2, _STEP, 50, original="smollm2_step",
             needs=("smollm2_int4_prompt",)),
    _field("distilgpt2_prompt", "decoders.from_optimum", _DISTILGPT2, _TEXT, 6),
    _field("distilgpt2_step", "decoders.step", _DISTILGPT2, _STEP, 40, needs=("distilgpt2_prompt",)),
    _field("smollm2_prompt", "decoders.from_optimum", _SMOLLM2, _TEXT, 4),
    _field("smollm2_step", "decoders.step", _SMOLLM2, _STEP, 20, needs=("smollm2_prompt",)),
    _field("whisper_tiny_encoder", "seq2seq.whisper_encoder", _WHISPER, {"seconds": 30}, 4, needs=("piper",)),
    _field("whisper_tiny_step", "seq2seq.whisper_step", _WHISPER, {"seq": 1, "past": 13}, 100,
           needs=("whisper_tiny_encoder",)),
    _field("t5_step", "seq2seq.t5_step", "google-t5/t5-small", {"seq": 1, "past": 32}, 100),
)}
# fmt: on

GROUPS = {"field": [model for model in MODELS.values() if model.in_field]}
