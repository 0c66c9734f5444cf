"""What the benchmark times: its sections, and the cases of each."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np

from .. import inputs, report
from ..catalog import MODELS, Model
from ..command import CommandError, Sardonyx
from ..field import sources
from . import llama, synthetic
from .timing import (
    FAST,
    GENAI,
    LLAMA_CPP,
    ONEDNN,
    ONNXRUNTIME,
    OPENVINO_DEFAULT,
    PYTHON_REFERENCE,
    REFERENCE,
    Case,
)

STREAM_CALLS, SHORTEST, LONGEST = 200, 8, 256
ONE_ROW_CALLS = 2000
PROMPT_LENGTHS, DECODED_TOKENS = (128, 512, 2048), 64


@dataclass(frozen=True)
class Workshop:
    """What it takes to make a section's cases."""

    sardonyx: Sardonyx
    models: Sequence[Model]
    scratch: Path


@dataclass(frozen=True)
class Section:
    name: str
    title: str
    cases: Callable[[Workshop], Iterator[Case]]
    takes: Callable[[Model], bool] = lambda _: False

    @property
    def models(self) -> list[Model]:
        return [model for model in MODELS.values() if self.takes(model)]


def _model_cases(workshop: Workshop, *, threads: int = 2, batch: int = 1) -> Iterator[Case]:
    for model in workshop.models:
        sizes = {**model.sizes[0], "batch": batch} if model.generator else model.sizes[0]
        runs = max(2, model.runs * threads // (4 * batch))  # About equally long for every setting.
        note = f"{report.describe(sizes)}; {model.weights}"
        yield Case(model.name, model.file, [model.feeds(sizes)], runs, threads, note=note)


def _stream_lengths() -> list[int]:
    """Uniform over the range, except that no length follows itself."""
    span = LONGEST - SHORTEST + 1
    steps = np.random.default_rng(0).integers(1, span, 1 + STREAM_CALLS)
    return [SHORTEST + int(position) % span for position in steps.cumsum()]


def _stream_cases(workshop: Workshop) -> Iterator[Case]:
    lengths = _stream_lengths()
    for model in workshop.models:
        sets = [model.feeds({"batch": 1, "seq": length}) for length in lengths]
        note = f"{len(set(lengths))} different lengths from {min(lengths)} to {max(lengths)} tokens"
        yield Case(model.name, model.file, sets, STREAM_CALLS, note=note)


def _published_cases(workshop: Workshop) -> Iterator[Case]:
    for case in _model_cases(workshop):
        yield replace(case, sides=(ONEDNN, ONNXRUNTIME))


def _one_row_cases(workshop: Workshop) -> Iterator[Case]:
    for model in workshop.models:
        row = {name: column[:1] for name, column in model.feeds(model.sizes[0]).items()}
        yield Case(model.name, model.file, [row], ONE_ROW_CALLS, sides=(ONEDNN, ONNXRUNTIME))


def _fewer_bits_cases(workshop: Workshop) -> Iterator[Case]:
    for model, case in zip(workshop.models, _model_cases(workshop), strict=True):
        yield case if model.openvino_reads else replace(case, sides=(ONEDNN, ONNXRUNTIME))


def _fast_cases(workshop: Workshop) -> Iterator[Case]:
    for case in _model_cases(workshop):
        yield replace(case, sides=(FAST, OPENVINO_DEFAULT))


def _decoding_case(model: Model, length: int, sides: tuple[str, ...]) -> Case:
    prompt = np.resize(sources.tokens(model.source, length)["input_ids"], (1, length))
    name = f"{model.name.removesuffix('_prompt')} after {length}"
    return Case(
        name,
        model.file,
        [{"input_ids": prompt}],
        DECODED_TOKENS,
        sides=sides,
        note=model.weights,
        decodes=True,
    )


def _four_bit_decoding_cases(workshop: Workshop) -> Iterator[Case]:
    for model in workshop.models:
        for length in PROMPT_LENGTHS:
            yield replace(
                _decoding_case(model, length, (FAST, GENAI, LLAMA_CPP)), gguf=llama.converted(model)
            )


def _float_decoding_cases(workshop: Workshop) -> Iterator[Case]:
    for model in workshop.models:
        yield _decoding_case(model, 512, (ONEDNN, ONNXRUNTIME))


def _step_cases(workshop: Workshop) -> Iterator[Case]:
    """The 4-bit files let ONNX Runtime round its activations, so we may too."""
    for model, case in zip(workshop.models, _model_cases(workshop), strict=True):
        yield replace(case, sides=(FAST if model.original else ONEDNN, ONNXRUNTIME))


def _is_decoder(model: Model) -> bool:
    return model.name.endswith(("_prompt", "_step"))


def _chain_cases(workshop: Workshop) -> Iterator[Case]:
    for name, pattern in (("element-wise", synthetic.ELEMENTWISE), ("alternating", synthetic.ALTERNATING)):
        file = workshop.scratch / f"{name}.onnx"
        feeds = synthetic.chain(file, pattern)
        if (kept := synthetic.nodes_kept_by_onnxruntime(file)) != synthetic.CHAIN_NODES:
            raise CommandError(f"ONNX Runtime turns the {name} chain into {kept} nodes")
        steps = workshop.sardonyx.query("explain", file, inputs.save(feeds, workshop.scratch))["steps"]
        operators = " ".join(dict.fromkeys(link[0] for link in pattern))
        note = f"{operators}; steps: {len(steps):,} in Sardonyx, {kept:,} in ONNX Runtime"
        yield Case(name, file, [feeds], runs=200, sides=(ONEDNN, ONNXRUNTIME), note=note)


def _peak_cases(workshop: Workshop) -> Iterator[Case]:
    file = workshop.scratch / "products.onnx"
    rows, width = synthetic.PRODUCT_ROWS, synthetic.PRODUCT_WIDTH
    note = f"{synthetic.PRODUCT_LAYERS} products of {rows}x{width} by {width}x{width}"
    yield Case("products", file, [synthetic.products(file)], runs=60, note=note)


def _reference_cases(workshop: Workshop) -> Iterator[Case]:
    for case in _model_cases(workshop):
        yield replace(case, runs=1, sides=(REFERENCE, PYTHON_REFERENCE))


def _is_core(model: Model) -> bool:
    return model.core


PEAK = Section("peak", "Products that stay in the cache", _peak_cases)
TWO_THREADS = Section("two-threads", "Two threads", _model_cases, _is_core)
ONE_THREAD = Section("one-thread", "One thread", partial(_model_cases, threads=1), _is_core)
BATCH = Section("batch", "Batch 8", partial(_model_cases, batch=8), _is_core)
STREAM = Section(
    "stream", f"{STREAM_CALLS} calls of changing length", _stream_cases, lambda m: m.name == "minilm-l6"
)
EXTRA = Section("extra", "Other architectures", _model_cases, lambda m: m.extra)
FEWER_BITS = Section("fewer-bits", "int8, 4 bits and float16", _fewer_bits_cases, lambda m: m.fewer_bits)
FAST_PRECISION = Section("fast", "Fast precision", _fast_cases, _is_core)
PUBLISHED = Section(
    "published",
    "Published forms",
    _published_cases,
    lambda m: m.published and not (m.fewer_bits or _is_decoder(m)),
)
ONE_ROW = Section(
    "one-row", "One row of a table", _one_row_cases, lambda m: m.exporter.startswith("field.tabular.")
)
DECODING = Section(
    "decoding", "Decoding in 4 bits", _four_bit_decoding_cases, lambda m: m.name == "smollm2_int4_prompt"
)
FLOAT_DECODING = Section(
    "float-decoding",
    "Decoding in float32",
    _float_decoding_cases,
    lambda m: m.name.endswith("_prompt") and not m.original,
)
STEPS = Section("steps", "Prompts and steps without state", _step_cases, _is_decoder)
CHAINS = Section("chains", f"Chains of {synthetic.CHAIN_NODES:,} tiny operators", _chain_cases)
REFERENCES = Section("reference", "Reference backend", _reference_cases, lambda m: m.name == "resnet50")
OTHERS = Section(
    "others",
    "Models without a target",
    _model_cases,
    lambda m: m.runs > 0 and not (m.core or m.extra or m.published),
)

DEFAULT = (
    PEAK,
    TWO_THREADS,
    ONE_THREAD,
    BATCH,
    STREAM,
    EXTRA,
    FEWER_BITS,
    FAST_PRECISION,
    DECODING,
    FLOAT_DECODING,
    STEPS,
    PUBLISHED,
    ONE_ROW,
    CHAINS,
    REFERENCES,
)
SECTIONS = {section.name: section for section in (*DEFAULT, OTHERS)}
