"""Times Sardonyx and its peers in alternating rounds, each in its own process."""

import os
import sys
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from pathlib import Path

from . import command, inputs, peer, report
from .catalog import Model

ONEDNN, REFERENCE = "sardonyx onednn", "sardonyx reference"
ONNXRUNTIME, OPENVINO, PYTHON_REFERENCE = "onnxruntime", "openvino", "onnx.reference"
_BACKENDS = {ONEDNN: "onednn", REFERENCE: "reference"}
FEWEST_RUNS = 3


@dataclass(frozen=True)
class Settings:
    rounds: int
    threads: int
    batch: int


@dataclass(frozen=True)
class Figures:
    """What one side measured in one round."""

    load_ms: float
    first_run_ms: float
    median_ms: float
    peak_rss_mb: float


Rounds = dict[str, list[Figures]]
"""Each side's rounds on one model."""


def _measure(
    sardonyx: command.Sardonyx, side: str, model: Model, files: Mapping[str, Path], runs: int, threads: int
) -> Figures:
    options = ("--runs", str(runs), "--threads", str(threads))
    if side in _BACKENDS:
        figures = sardonyx.query("bench", model.file, files, *options, "--backend", _BACKENDS[side])
    else:
        blas = dict.fromkeys(("OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS"), str(threads))
        # -P keeps this package's folder off the module path, where it could shadow the peer's imports.
        arguments = [sys.executable, "-P", peer.__file__, side, str(model.file), *command.bindings(files)]
        figures = command.parse_json(command.execute([*arguments, *options], os.environ | blas))
    return Figures(*(float(figures[field.name]) for field in fields(Figures)))


def runs_per_round(model: Model, settings: Settings) -> int:
    """Keeps a round about equally long at every batch size."""
    return max(FEWEST_RUNS, model.runs // settings.batch)


def alternate(
    sardonyx: command.Sardonyx, model: Model, sides: Sequence[str], runs: int, settings: Settings
) -> Rounds:
    """The sides take turns, because a shared machine's speed drifts by more than they differ."""
    rounds: Rounds = {side: [] for side in sides}
    with tempfile.TemporaryDirectory() as scratch:
        files = inputs.save(model.feeds({**model.sizes[0], "batch": settings.batch}), Path(scratch))
        for index in range(settings.rounds):
            first = index % len(sides)  # No side always goes first, and so finds the file cold.
            for side in (*sides[first:], *sides[:first]):
                try:
                    rounds[side].append(_measure(sardonyx, side, model, files, runs, settings.threads))
                except command.CommandError as error:
                    raise command.CommandError(f"{side}: {error}") from None
            medians = ", ".join(f"{side} {rounds[side][-1].median_ms:.2f} ms" for side in sides)
            report.progress(f"{model.name}, round {index + 1} of {settings.rounds}: {medians}")
    return rounds
