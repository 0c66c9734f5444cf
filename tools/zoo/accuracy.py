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
HALF_PRECISION_LIMIT = 1e-2
"""The reference backend rounds after each node, as the model says. ONNX Runtime computes in float32."""


def _run(
    sardonyx: Sardonyx, model: Model, feeds: inputs.Feeds, backend: str, like: list[outputs.Output]
) -> list[outputs.Output]:
    with tempfile.TemporaryDirectory() as scratch:
        options = ("-o", scratch, "--backend", backend, "--format", outputs.file_format(like))
        sardonyx.call("run", model.file, inputs.save(feeds, Path(scratch)), *options)
        return outputs.load(Path(scratch), "output", like)


def _distance(results: list[outputs.Output], original: list[outputs.Output]) -> float:
    """Of the first output. The largest of its differences would be too much a matter of chance."""
    outputs.difference(results, original)  # Refuses other shapes, and NaN.
    actual, exact = np.asarray(results[0]), np.asarray(original[0])
    return float(np.linalg.norm(actual - exact) / np.linalg.norm(exact))


def check_rounded(sardonyx: Sardonyx, models: Sequence[Model], backends: Sequence[str]) -> list[str]:
    """For models with fewer bits, where one rounding that falls the other way changes all that follows."""
    rows, failures = [], []
    for model in models:
        for sizes in model.sizes[:2]:
            case = f"{model.name} at {report.describe(sizes)}"
            report.progress(f"running {case}")
            original = oracle.expected(MODELS[str(model.original)], sizes)
            theirs = _distance(oracle.expected(model, sizes), original)
            cells = []
            for backend in backends:
                try:
                    ours = _distance(_run(sardonyx, model, model.feeds(sizes), backend, original), original)
                except (CommandError, outputs.MismatchError) as error:
                    cells.append("FAILED")
                    failures.append(f"{case} on {backend}: {error}")
                    continue
                cells.append(f"{ours:.1e} ({ours / theirs:.2f})")
                is_literal = model.is_half and backend == "reference"
                if ours > (HALF_PRECISION_LIMIT if is_literal else DISTANCE_LIMIT * theirs):
                    failures.append(f"{case} on {backend}: {ours / theirs:.2f} times ONNX Runtime's distance")
            rows.append([model.name, model.weights, report.describe(sizes), f"{theirs:.1e}", *cells])
    title = f"Relative distance from float32 (and over ONNX Runtime's: limit {DISTANCE_LIMIT})"
    report.table(title, ["Model", "Weights", "Size", "ONNX Runtime", *backends], rows)
    return failures


def check(sardonyx: Sardonyx, models: Sequence[Model], backends: Sequence[str]) -> list[str]:
    """Prints the table and returns the failures."""
    rows, failures = [], []
    for model in models:
        for sizes in model.sizes[:2]:
            case = f"{model.name} at {report.describe(sizes)}"
            report.progress(f"running {case}")
            expected = oracle.expected(model, sizes)
            cells = []
            for backend in backends:
                try:
                    share = outputs.difference(
                        _run(sardonyx, model, model.feeds(sizes), backend, expected), expected
                    )
                except (CommandError, outputs.MismatchError) as error:
                    cells.append("FAILED")
                    failures.append(f"{case} on {backend}: {error}")
                    continue
                if share <= max(LIMITS[backend], model.least_limit):
                    cells.append(f"{share:.1e}")
                else:
                    cells.append(f"{share:.1e} FAILED")
                    failures.append(f"{case} on {backend}: differs by {share:.1e}")
            against = "ONNX Runtime" if model.neural else "scikit-learn"
            rows.append([model.name, model.weights, report.describe(sizes), against, *cells])
    limits = [f"{backend} (limit {LIMITS[backend]:.0e})" for backend in backends]
    title = "Largest difference, as a share of the largest output"
    report.table(title, ["Model", "Weights", "Size", "Against", *limits], rows)
    return failures
