"""Times the reading of a large table beside pandas, and shows how scoring one grows with its rows."""

import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd

from . import cache, report
from .catalog import MODELS
from .command import BUILT
from .field import tabular

ROUNDS = 5
READ_ROWS, READ_COLUMNS = 1_000_000, 30
SCORED_ROWS = (100_000, 1_000_000)
# It reads every cell, and costs next to nothing.
READER = f'<ir_version: 10, opset_import: ["" : 21]> g (float[n,{READ_COLUMNS}] x) => (y) {{ y = Shape(x) }}'
# A child's peak memory starts at its parent's, so a small process starts each command.
MEASURE = """import resource, subprocess, sys, time
start = time.perf_counter()
printed = subprocess.run(sys.argv[1:], check=True, stdout=subprocess.PIPE).stdout
seconds = time.perf_counter() - start
print(seconds, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1024, printed.decode())"""
READ_CSV = """import sys, time, pandas
start = time.perf_counter()
pandas.read_csv(sys.argv[1])
print(time.perf_counter() - start)"""


def _measure(*arguments: object, prints_seconds: bool = False) -> tuple[float, float]:
    """The seconds, and the peak memory in MiB."""
    words = subprocess.check_output(
        [sys.executable, "-S", "-c", MEASURE, *map(str, arguments)], text=True
    ).split()
    return float(words[2 if prints_seconds else 0]), float(words[1])


def _cells(figures: tuple[float, float]) -> list[str]:
    return [f"{figures[0]:.2f}", f"{figures[1]:.0f}"]


def _reading(folder: Path) -> None:
    numbers = np.random.default_rng(0).normal(size=(READ_ROWS, READ_COLUMNS))
    (model := folder / "reader.onnxtxt").write_text(READER)
    file, rows = folder / "numbers.csv", []
    for name, table in {
        "17 digits": numbers,
        "4 decimals": numbers.round(4),
        "integers": (numbers * 100).astype(int),
    }.items():
        report.progress(f"reading a table of {name}")
        pd.DataFrame(table).add_prefix("x").to_csv(file, index=False)
        rounds = [
            (
                _measure(BUILT, "run", model, file),
                _measure(sys.executable, "-c", READ_CSV, file, prints_seconds=True),
            )
            for _ in range(ROUNDS)
        ]
        ours, theirs = (min(figures) for figures in zip(*rounds, strict=True))
        rows.append([name, *_cells(ours), *_cells(theirs), f"{theirs[0] / ours[0]:.2f}"])
    title = f"Reading {READ_ROWS:,} rows of {READ_COLUMNS} numbers, beside pandas {pd.__version__}"
    report.table(title, ["Cells", "Seconds", "MiB", "pandas, seconds", "pandas, MiB", "Times as fast"], rows)


def _scoring(folder: Path) -> None:
    tables: dict[str, Callable[[int], pd.DataFrame]] = {
        "sklearn_pipeline": lambda count: tabular.customers(count, seed=1)[0],
        "lightgbm_500": lambda count: pd.DataFrame(tabular.measurements(count, seed=1)[0]).add_prefix("x"),
    }
    file, rows = folder / "rows.csv", []
    for name, make in tables.items():
        cache.ensure(MODELS[name])
        for count in SCORED_ROWS:
            report.progress(f"scoring {count:,} rows with {name}")
            make(count).to_csv(file, index_label="id")
            command = (BUILT, "run", MODELS[name].file, file, "-o", folder, "--format", "csv", "--keep", "id")
            rows.append([name, f"{count:,}", *_cells(_measure(*command))])
    report.table("From a CSV to outputs.csv", ["Model", "Rows", "Seconds", "MiB"], rows)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        _reading(Path(scratch))
        _scoring(Path(scratch))
