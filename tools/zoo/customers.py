"""Holds one command, from a table of customers to a table of predictions, against scikit-learn."""

import tempfile
from pathlib import Path

import numpy as np

from . import report
from .catalog import MODELS
from .command import CommandError, Sardonyx

PIPELINE = MODELS["sklearn_pipeline"]
ROWS = 10_000
LIMIT = 1e-5
"""On a probability's difference."""


def check(sardonyx: Sardonyx, backend: str) -> list[str]:
    """Prints the table and returns the failures."""
    # Imported late, because they take seconds and only this check needs them.
    import pandas as pd

    from .field import tabular

    table = tabular.customers(ROWS, seed=1)[0]
    expected = tabular.fitted_pipeline().predict_proba(table)
    table.insert(0, "id", [f"C{row}" for row in range(ROWS)])
    with tempfile.TemporaryDirectory() as scratch:
        file = Path(scratch, "customers.csv")
        table.sample(frac=1, random_state=0).to_csv(file, index=False)
        options = ("--backend", backend, "-o", scratch, "--format", "csv", "--keep", "id")
        try:
            sardonyx.call("run", PIPELINE.file, {}, str(file), *options)
        except CommandError as error:
            return [f"{file.name}: {error}"]
        joined = table.merge(pd.read_csv(Path(scratch, "outputs.csv")), on="id", validate="one_to_one")
    wrong = int(np.sum(joined["label"] != expected.argmax(1)))
    distance = np.abs(joined[["probabilities_0", "probabilities_1"]].to_numpy() - expected).max(1)
    moved = int(np.sum(~(distance <= LIMIT)))
    report.table(
        f"A CSV through {PIPELINE.name} on {backend}, joined by id, against scikit-learn",
        ["Rows", "Other labels", f"Probabilities that differ by over {LIMIT:.0e}"],
        [[str(len(joined)), str(wrong), str(moved)]],
    )
    return [f"{file.name}: the results are not scikit-learn's"] if wrong or moved else []
