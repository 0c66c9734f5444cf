"""Holds one command, from a table of customers to a table of predictions, against scikit-learn."""

import tempfile
from pathlib import Path

import numpy as np

from . import oracle, report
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
    feeds = {
        name: table[[name]].to_numpy().astype(str if name in tabular.WORDS else np.float32) for name in table
    }
    converted = np.asarray(oracle.run(PIPELINE.file, feeds)[1])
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
    scores = joined[["probabilities_0", "probabilities_1"]].to_numpy()
    # The converted scaler rounds in another way, which moves the rows that lie on a tree's threshold.
    is_moved = np.abs(converted - expected).max(1) > LIMIT
    truth = np.where(is_moved[:, None], converted, expected)
    is_tied = np.ptp(truth, axis=1) <= LIMIT
    is_right = (np.abs(scores - truth).max(1) <= LIMIT) & (is_tied | (joined["label"] == truth.argmax(1)))
    report.table(
        f"A CSV through {PIPELINE.name} on {backend}, joined by id",
        ["Rows", "As scikit-learn", "As ONNX Runtime, where the conversion moves a row", "Wrong"],
        [
            [
                str(count.sum())
                for count in (joined["id"].notna(), is_right & ~is_moved, is_right & is_moved, ~is_right)
            ]
        ],
    )
    return [] if is_right.all() else [f"{file.name}: the results are not scikit-learn's"]
