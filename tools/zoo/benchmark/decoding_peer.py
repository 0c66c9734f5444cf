"""Times one peer's prompt and greedy tokens, and prints the same JSON as `sardonyx bench --decode N --json`.

As that does, it goes through the prompt and one token before the timed pass. Each loader returns a function
that starts again with a prompt, and one that takes a step. Both return the next token.
"""

import argparse
import json
import statistics
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

Start = Callable[[list[int]], int]
Step = Callable[[int], int]


def _onnxruntime(model: Path, threads: int, _longest: int) -> tuple[Start, Step]:
    import onnxruntime

    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    options.log_severity_level = 3
    session = onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])
    pasts = [value for value in session.get_inputs() if value.name.startswith("past")]
    feeds: dict[str, Any] = {}

    def run(tokens: list[int]) -> int:
        seen = feeds[pasts[0].name].shape[2]
        feeds["input_ids"] = np.array([tokens], np.int64)
        feeds["attention_mask"] = np.ones((1, seen + len(tokens)), np.int64)
        feeds["position_ids"] = np.arange(seen, seen + len(tokens), dtype=np.int64)[None]
        logits, *presents = session.run(None, feeds)
        feeds.update(zip((past.name for past in pasts), presents, strict=True))
        return int(logits[0, -1].argmax())

    def start(prompt: list[int]) -> int:
        feeds.update(
            {past.name: np.zeros((1, past.shape[1], 0, past.shape[3]), np.float32) for past in pasts}
        )
        return run(prompt)

    return start, lambda token: run([token])


def _genai(model: Path, threads: int, longest: int) -> tuple[Start, Step]:
    import onnxruntime_genai as genai

    if hasattr(genai, "disable_telemetry_events"):
        genai.disable_telemetry_events()
    config = genai.Config(str(model.parent))
    config.overlay(json.dumps({"model": {"decoder": {"session_options": {"intra_op_num_threads": threads}}}}))
    loaded = genai.Model(config)
    parameters = genai.GeneratorParams(loaded)
    parameters.set_search_options(do_sample=False, min_length=longest, max_length=longest + 1)
    generator = genai.Generator(loaded, parameters)

    def step(_token: int) -> int:
        generator.generate_next_token()  # It runs the model on its last token, and chooses the next.
        return int(generator.get_next_tokens()[0])

    def start(prompt: list[int]) -> int:
        generator.rewind_to(0)
        generator.append_tokens(np.array(prompt, np.int32))
        return step(0)

    return start, step


def _llama_cpp(model: Path, threads: int, longest: int) -> tuple[Start, Step]:
    import llama_cpp

    # Its C library's defaults, which the Python class would replace.
    settings = {"n_batch": 2048, "n_ubatch": 512, "flash_attn": True}
    llama = llama_cpp.Llama(
        str(model), n_ctx=longest, n_threads=threads, n_threads_batch=threads, verbose=False, **settings
    )

    def run(tokens: list[int]) -> int:
        llama.eval(tokens)
        logits = llama_cpp.llama_get_logits_ith(llama.ctx, -1)
        return int(np.ctypeslib.as_array(logits, (llama.n_vocab(),)).argmax())

    def start(prompt: list[int]) -> int:
        llama.reset()
        return run(prompt)

    return start, lambda token: run([token])


PEERS = {"onnxruntime": _onnxruntime, "genai": _genai, "llama.cpp": _llama_cpp}


def _timed(work: Callable[[Any], Any], argument: Any) -> tuple[Any, float]:
    start = time.perf_counter()
    return work(argument), 1000 * (time.perf_counter() - start)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("peer", choices=PEERS)
    parser.add_argument("model", type=Path)
    parser.add_argument("prompt", type=Path, help="a .npy file of [1, length]")
    parser.add_argument("--decode", type=int, required=True)
    parser.add_argument("--threads", type=int, required=True)
    arguments = parser.parse_args()

    prompt = np.load(arguments.prompt)[0].tolist()
    longest = len(prompt) + arguments.decode + 1
    start, step = PEERS[arguments.peer](arguments.model, arguments.threads, longest)
    step(start(prompt))
    token, prompt_ms = _timed(start, prompt)
    times = []
    for _ in range(arguments.decode):
        token, milliseconds = _timed(step, token)
        times.append(milliseconds)
    print(json.dumps({"prompt_ms": prompt_ms, "token_ms": statistics.mean(times)}))


if __name__ == "__main__":
    main()
