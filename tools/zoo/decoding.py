"""Holds the tokens that examples/decode.cpp generates against ONNX Runtime's."""

from collections.abc import Sequence
from pathlib import Path

import onnx

from . import generation, oracle, report
from .catalog import Model, Standard
from .command import CommandError, Sardonyx, execute

_IN_SMOLLM2, _IN_GPT2 = (504, 3575, 282, 4649, 314), (464, 3139, 286, 4881, 318)
PROMPTS = {"smollm2_prompt": _IN_SMOLLM2, "smollm2_int4_prompt": _IN_SMOLLM2, "distilgpt2_prompt": _IN_GPT2}
"""By model, the tokens of "The capital of France is"."""
TOKENS = 64


def _with_float_activations(file: Path) -> bytes:
    """MatMulNBits may round its activations to int8, which makes ONNX Runtime choose other tokens."""
    proto = onnx.load(file)
    for node in proto.graph.node:
        for attribute in node.attribute:
            if attribute.name == "accuracy_level":
                attribute.i = 1
    return bytes(proto.SerializeToString())


def _by_onnxruntime(model: Model) -> list[int]:
    is_quantised = model.standard is Standard.ORIGINAL
    session = oracle.session(_with_float_activations(model.file) if is_quantised else model.file)
    prompt = PROMPTS[model.name]
    feeds = generation.text_inputs(prompt, past=0) | generation.empty_cache(session)
    tokens: list[int] = []
    for past in range(len(prompt), len(prompt) + TOKENS):
        results = oracle.by_name(session, feeds)
        tokens.append(int(results["logits"][0, -1].argmax()))
        feeds = generation.text_inputs(tokens[-1:], past) | generation.next_cache(results)
    return tokens


def _by_example(sardonyx: Sardonyx, model: Model) -> list[int]:
    arguments = [sardonyx.program.with_name("decode"), model.file, TOKENS, *PROMPTS[model.name]]
    return [int(token) for token in execute([str(argument) for argument in arguments]).split()]


def check(sardonyx: Sardonyx, models: Sequence[Model]) -> list[str]:
    """Prints the table and returns the failures."""
    rows, failures = [], []
    for model in models:
        report.progress(f"decoding with {model.name}")
        try:
            ours = _by_example(sardonyx, model)
        except (CommandError, OSError) as error:
            rows.append([model.name, str(TOKENS), "FAILED"])
            failures.append(f"decoding with {model.name}: {error}")
            continue
        equal = sum(a == b for a, b in zip(ours, _by_onnxruntime(model), strict=False))
        rows.append([model.name, str(TOKENS), str(equal)])
        if equal != TOKENS:
            failures.append(f"{model.name}: only {equal} of {TOKENS} greedy tokens agree")
    report.table("Greedy decoding", ["Model", "Tokens", "Equal to ONNX Runtime's"], rows)
    return failures
