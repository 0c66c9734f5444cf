"""Holds Sardonyx's results against ONNX Runtime's and scikit-learn's."""

import tempfile
from collections.abc import Sequence
from pathlib import Path

from . import inputs, oracle, outputs, report
from .catalog import Model
from .command import CommandError, Sardonyx

LIMITS = {"reference": 1e-4, "onednn": 1e-3}


def _difference(
    sardonyx: Sardonyx, model: Model, feeds: inputs.Feeds, backend: str, expected: list[outputs.Output]
) -> float:
    with tempfile.TemporaryDirectory() as scratch:
        options = ("-o", scratch, "--backend", backend, "--format", outputs.file_format(expected))
        sardonyx.call("run", model.file, inputs.save(feeds, Path(scratch)), *options)
        return outputs.difference(outputs.load(Path(scratch), "output", like=expected), expected)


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
                    share = _difference(sardonyx, model, model.feeds(sizes), backend, expected)
                except (CommandError, outputs.MismatchError) as error:
                    cells.append("FAILED")
                    failures.append(f"{case} on {backend}: {error}")
                    continue
                if share <= LIMITS[backend]:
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
