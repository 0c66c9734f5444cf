"""Times Sardonyx and its peers in alternating rounds, each in its own process."""

import os
import sys
import tempfile
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from .. import command, inputs, report
from . import decoding_peer, llama, peer

ONEDNN, REFERENCE = "Sardonyx", "Sardonyx reference"
FAST, OPENVINO_DEFAULT = "Sardonyx, fast", "OpenVINO's default"
ONNXRUNTIME, OPENVINO, PYTHON_REFERENCE = "ONNX Runtime", "OpenVINO", "onnx.reference"
GENAI, LLAMA_CPP = "onnxruntime-genai", "llama.cpp"
_BACKENDS = {
    ONEDNN: ("--backend", "onednn"),
    FAST: ("--precision", "fast"),
    REFERENCE: ("--backend", "reference"),
}
_PEERS = {
    ONNXRUNTIME: "onnxruntime",
    OPENVINO: "openvino",
    OPENVINO_DEFAULT: "openvino-default",
    PYTHON_REFERENCE: "onnx.reference",
    GENAI: "genai",
    LLAMA_CPP: "llama.cpp",
}


@dataclass(frozen=True)
class Case:
    """One piece of work that every side does."""

    name: str
    file: Path
    sets: Sequence[inputs.Feeds]
    """The first is run once, untimed, and then `runs` times. In a stream, the others follow it instead."""
    runs: int
    threads: int = 2
    sides: tuple[str, ...] = (ONEDNN, ONNXRUNTIME, OPENVINO)
    """Ours comes first."""
    note: str = ""
    decodes: bool = False
    """The set is a prompt, and a run is one greedy token after it."""
    gguf: Path | None = None
    """The same model, for llama.cpp."""

    @property
    def is_stream(self) -> bool:
        return len(self.sets) > 1


@dataclass(frozen=True)
class Figures:
    """What one side measured in one round."""

    load_ms: float
    first_run_ms: float
    run_ms: float
    """The total of a stream. Otherwise the median, or the shorter of two runs."""
    min_ms: float
    peak_rss_mb: float
    interpreter_mb: float
    """The part of the peak that is Python and NumPy."""
    prompt_ms: float = 0


Figure = Callable[[Figures], float]


def run_time(figures: Figures) -> float:
    return figures.run_ms


def prompt_time(figures: Figures) -> float:
    return figures.prompt_ms


def start_time(figures: Figures) -> float:
    return figures.load_ms + figures.first_run_ms


def peak_memory(figures: Figures) -> float:
    return figures.peak_rss_mb


def own_memory(figures: Figures) -> float:
    return figures.peak_rss_mb - figures.interpreter_mb


@dataclass(frozen=True)
class Result:
    case: Case
    rounds: dict[str, list[Figures]]
    """By side."""

    def best(self, figure: Figure = run_time) -> list[float]:
        """Each side's lowest round."""
        return [min(map(figure, self.rounds[side])) for side in self.case.sides]

    def speed(self, figure: Figure = run_time) -> float:
        """The better peer's figure over ours."""
        ours, *peers = self.best(figure)
        return min(peers) / ours


def _ask_sardonyx(sardonyx: command.Sardonyx, chosen: tuple[str, ...], case: Case, folder: Path) -> Any:
    options = ("--threads", str(case.threads), "--warmup", "0", *chosen)
    if case.is_stream:
        return sardonyx.query("bench", case.file, {}, "--stream", str(folder), *options)
    files = inputs.files(case.sets[0], folder / "0")
    return sardonyx.query("bench", case.file, files, "--runs", str(case.runs), *options)


def _ask_peer(name: str, case: Case, folder: Path) -> Any:
    blas = dict.fromkeys(("OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS"), str(case.threads))
    # -P keeps this package's folder off the module path, where it could shadow the peer's imports.
    arguments = [sys.executable, "-P", peer.__file__, name, str(case.file), str(folder), *case.sets[0]]
    options = ("--runs", str(case.runs), "--threads", str(case.threads))
    return command.parse_json(command.execute([*arguments, *options], os.environ | blas))


def _decode(sardonyx: command.Sardonyx, side: str, case: Case, folder: Path) -> Figures:
    files = inputs.files(case.sets[0], folder / "0")
    options = ("--decode", str(case.runs), "--threads", str(case.threads))
    if side in _BACKENDS:
        answer = sardonyx.query("bench", case.file, files, *options, *_BACKENDS[side])
    else:
        file, settings = (
            (case.gguf, llama.environment()) if side == LLAMA_CPP else (case.file, dict(os.environ))
        )
        arguments = [
            sys.executable,
            "-P",
            decoding_peer.__file__,
            _PEERS[side],
            str(file),
            str(files["input_ids"]),
        ]
        # NumPy's own threads would spin beside the peer's.
        answer = command.parse_json(
            command.execute([*arguments, *options], settings | {"OPENBLAS_NUM_THREADS": "1"})
        )
    return Figures(0, 0, answer["token_ms"], answer["token_ms"], 0, 0, answer["prompt_ms"])


def _measure(sardonyx: command.Sardonyx, side: str, case: Case, folder: Path) -> Figures:
    try:
        if case.decodes:
            return _decode(sardonyx, side, case, folder)
        if side in _BACKENDS:
            answer = _ask_sardonyx(sardonyx, _BACKENDS[side], case, folder)
        else:
            answer = _ask_peer(_PEERS[side], case, folder)
    except command.CommandError as error:
        raise command.CommandError(f"{side}: {error}") from None
    statistic = "total_ms" if case.is_stream else "median_ms" if case.runs > 2 else "min_ms"
    keys = ("load_ms", "first_run_ms", statistic, "min_ms", "peak_rss_mb")
    load, first_run, run, shortest, peak = (float(answer[key]) for key in keys)
    return Figures(load, first_run, run, shortest, peak, answer.get("interpreter_mb", 0.0))


def alternate(sardonyx: command.Sardonyx, case: Case, count: int) -> Result:
    """The sides take turns, because a shared machine's speed drifts by more than they differ."""
    rounds: dict[str, list[Figures]] = {side: [] for side in case.sides}
    with tempfile.TemporaryDirectory() as scratch:
        for index, feeds in enumerate(case.sets):
            (folder := Path(scratch, str(index))).mkdir()
            inputs.save(feeds, folder)
        for index in range(count):
            first = index % len(case.sides)  # No side always goes first, and so finds the file cold.
            for side in (*case.sides[first:], *case.sides[:first]):
                rounds[side].append(_measure(sardonyx, side, case, Path(scratch)))
            times = ", ".join(f"{side} {rounds[side][-1].run_ms:.2f} ms" for side in case.sides)
            report.progress(f"{case.name}, round {index + 1} of {count}: {times}")
    return Result(case, rounds)
