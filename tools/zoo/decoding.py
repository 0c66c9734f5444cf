"""Holds the tokens that examples/decode.cpp generates against ONNX Runtime's."""

import numpy as np

from . import oracle, report
from .catalog import MODELS
from .command import CommandError, Sardonyx, execute

DECODER = MODELS["smollm2"]
PROMPT = [504, 3575, 282, 4649, 314]
TOKENS = 64


def _by_onnxruntime() -> list[int]:
    session = oracle.session(str(DECODER.file), optimise=True)
    feeds = DECODER.feeds({"batch": 1, "seq": len(PROMPT), "past": 0}) | {"input_ids": np.array([PROMPT])}
    tokens: list[int] = []
    while len(tokens) < TOKENS:
        logits, *cache = session.run(None, feeds)
        tokens.append(int(logits[0, -1].argmax()))
        text = [np.array([tokens[-1:]]), np.ones((1, len(PROMPT) + len(tokens)), np.int64)]
        feeds = dict(zip(feeds, [*text, *cache], strict=True))
    return tokens


def check(sardonyx: Sardonyx) -> list[str]:
    arguments = [sardonyx.program.with_name("decode"), DECODER.file, TOKENS, *PROMPT]
    try:
        ours = [int(token) for token in execute([str(argument) for argument in arguments]).split()]
    except (CommandError, OSError) as error:
        return [f"decoding with {DECODER.name}: {error}"]
    equal = sum(a == b for a, b in zip(ours, _by_onnxruntime(), strict=False))
    report.table(
        "Greedy decoding",
        ["Model", "Tokens", "Equal to ONNX Runtime's"],
        [[DECODER.name, str(TOKENS), str(equal)]],
    )
    return [] if equal == TOKENS else [f"{DECODER.name}: only {equal} of {TOKENS} greedy tokens agree"]
