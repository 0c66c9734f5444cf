"""Holds our greedy tokens against ONNX Runtime's: with state, in examples/decode.cpp, and without."""

import tempfile
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import onnx

from . import generation, inputs, oracle, report
from .catalog import Model, Standard
from .command import CommandError, Sardonyx, execute
from .inputs import Feeds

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


def _greedy(model: Model, session: Any, run: Callable[[Feeds], Feeds]) -> list[int]:
    prompt = PROMPTS[model.name]
    feeds = generation.text_inputs(prompt, past=0) | generation.empty_cache(session)
    tokens: list[int] = []
    for past in range(len(prompt), len(prompt) + TOKENS):
        results = run({value.name: feeds[value.name] for value in session.get_inputs()})
        tokens.append(int(results["logits"][0, -1].argmax()))
        feeds = generation.text_inputs(tokens[-1:], past) | generation.next_cache(results)
    return tokens


def _without_state(sardonyx: Sardonyx, model: Model, session: Any, feeds: Feeds) -> Feeds:
    with tempfile.TemporaryDirectory() as scratch:
        sardonyx.call("run", model.file, inputs.save(feeds, Path(scratch)), "-o", scratch)
        return {
            value.name: np.load(Path(scratch, f"output_{i}.npy"))
            for i, value in enumerate(session.get_outputs())
        }


def _by_example(sardonyx: Sardonyx, model: Model) -> list[int]:
    arguments = [sardonyx.program.with_name("decode"), model.file, TOKENS, *PROMPTS[model.name]]
    return [int(token) for token in execute([str(argument) for argument in arguments]).split()]


def check(sardonyx: Sardonyx, models: Sequence[Model]) -> list[str]:
    """Prints the table and returns the failures."""
    rows, failures = [], []
    for model in models:
        report.progress(f"decoding with {model.name}")
        is_quantised = model.standard is Standard.ORIGINAL
        session = oracle.session(_with_float_activations(model.file) if is_quantised else model.file)
        theirs = _greedy(model, session, partial(oracle.by_name, session))
        try:
            ways = (
                _by_example(sardonyx, model),
                _greedy(model, session, partial(_without_state, sardonyx, model, session)),
            )
        except (CommandError, OSError) as error:
            rows.append([model.name, str(TOKENS), "FAILED", "FAILED"])
            failures.append(f"decoding with {model.name}: {error}")
            continue
        equal = [sum(a == b for a, b in zip(ours, theirs, strict=False)) for ours in ways]
        rows.append([model.name, str(TOKENS), *map(str, equal)])
        if min(equal) != TOKENS:
            failures.append(f"{model.name}: only {min(equal)} of {TOKENS} greedy tokens agree")
    report.table(
        "Greedy tokens that equal ONNX Runtime's", ["Model", "Tokens", "With state", "Without"], rows
    )
    return failures
