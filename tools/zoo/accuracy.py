"""Runs each model from the command line, and has its results judged."""

import tempfile
from collections.abc import Sequence
from pathlib import Path

from . import inputs, judges, outputs, report
from .catalog import Model
from .command import CommandError, Sardonyx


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
    judge = judges.choose(model)(model, sizes)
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
    for judge in judges.ALL:
        chosen = [model for model in models if judges.choose(model) is judge]
        rows = [
            _row(sardonyx, model, sizes, backends, failures) for model in chosen for sizes in model.sizes[:2]
        ]
        if rows:
            report.table(judge.title, ["Model", "Weights", "Size", judge.peer_column, *backends], rows)
    return failures
