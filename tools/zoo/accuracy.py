"""Holds Sardonyx's results against ONNX Runtime's and scikit-learn's."""

import tempfile
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from . import inputs, oracle, outputs, report
from .catalog import MODELS, Model
from .command import CommandError, Sardonyx

LIMITS = {"reference": 1e-4, "onednn": 1e-3}
DISTANCE_LIMIT = 1.25


class _Difference:
    """Judges a model by its largest difference from the expected outputs."""

    def __init__(self, model: Model, sizes: inputs.Sizes) -> None:
        self.expected = oracle.expected(model, sizes)
        self.peer_cell = "ONNX Runtime" if model.neural else "scikit-learn"

    def error(self, results: list[outputs.Output]) -> float:
        return outputs.difference(results, self.expected)

    def limit(self, backend: str) -> float:
        return LIMITS[backend]

    def cell(self, error: float) -> str:
        return f"{error:.1e}"


class _Distance:
    """Judges a model with fewer bits, where one rounding that falls the other way changes all the rest."""

    def __init__(self, model: Model, sizes: inputs.Sizes) -> None:
        self.expected = oracle.expected(MODELS[str(model.original)], sizes)
        self.theirs = self.error(oracle.expected(model, sizes))
        self.peer_cell = f"{self.theirs:.1e}"

    def error(self, results: list[outputs.Output]) -> float:
        """Of the first output. The largest of its differences would be too much a matter of chance."""
        outputs.difference(results, self.expected)  # Refuses other shapes, and NaN.
        actual, exact = np.asarray(results[0]), np.asarray(self.expected[0])
        return float(np.linalg.norm(actual - exact) / np.linalg.norm(exact))

    def limit(self, _backend: str) -> float:
        return DISTANCE_LIMIT * self.theirs

    def cell(self, error: float) -> str:
        return f"{error:.1e} ({error / self.theirs:.2f})"


def _run(
    sardonyx: Sardonyx, model: Model, feeds: inputs.Feeds, backend: str, like: list[outputs.Output]
) -> list[outputs.Output]:
    with tempfile.TemporaryDirectory() as scratch:
        options = ("-o", scratch, "--backend", backend, "--format", outputs.file_format(like))
        sardonyx.call("run", model.file, inputs.save(feeds, Path(scratch)), *options)
        return outputs.load(Path(scratch), "output", like)


def _row(
    sardonyx: Sardonyx, model: Model, sizes: inputs.Sizes, backends: Sequence[str], failures: list[str]
) -> list[str]:
    case = f"{model.name} at {report.describe(sizes)}"
    report.progress(f"running {case}")
    judge = _Distance(model, sizes) if model.is_rounded else _Difference(model, sizes)
    row = [model.name, model.weights, report.describe(sizes), judge.peer_cell]
    for backend in backends:
        try:
            error = judge.error(_run(sardonyx, model, model.feeds(sizes), backend, judge.expected))
        except (CommandError, outputs.MismatchError) as failure:
            row.append("FAILED")
            failures.append(f"{case} on {backend}: {failure}")
            continue
        if error <= (limit := model.limits.get(backend, judge.limit(backend))):
            row.append(judge.cell(error))
        else:
            row.append(f"{judge.cell(error)} FAILED")
            failures.append(f"{case} on {backend}: differs by {error:.2e}, and the limit is {limit:.2e}")
    return row


def check(sardonyx: Sardonyx, models: Sequence[Model], backends: Sequence[str]) -> list[str]:
    """Prints the tables and returns the failures."""
    failures: list[str] = []

    def table(title: str, columns: list[str], chosen: list[Model]) -> None:
        rows = [
            _row(sardonyx, model, sizes, backends, failures) for model in chosen for sizes in model.sizes[:2]
        ]
        if rows:
            report.table(title, ["Model", "Weights", "Size", *columns], rows)

    table(
        "Largest difference, as a share of the largest output",
        ["Against", *(f"{backend} (limit {LIMITS[backend]:.0e})" for backend in backends)],
        [model for model in models if not model.is_rounded],
    )
    table(
        f"Relative distance from float32 (and over ONNX Runtime's: limit {DISTANCE_LIMIT})",
        ["ONNX Runtime", *backends],
        [model for model in models if model.is_rounded],
    )
    return failures
