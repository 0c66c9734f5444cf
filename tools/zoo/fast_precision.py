"""Holds what `--precision fast` costs in accuracy to what OpenVINO's default does."""

import tempfile
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from . import inputs, oracle, report
from .benchmark import peer
from .catalog import Model
from .command import Sardonyx

MOST_TIMES_THE_PEERS = 1.25
FLOAT32_DISTANCE = 1e-4
"""Below it, nothing has been rounded to bfloat16."""


def _distance(result: inputs.Array, exact: inputs.Array) -> float:
    return float(np.linalg.norm(result.astype(np.float64) - exact) / np.linalg.norm(exact))


def check(sardonyx: Sardonyx, models: Sequence[Model]) -> list[str]:
    """Prints the table and returns the failures."""
    rows, failures = [], []
    for model in models:
        feeds = model.feeds(model.sizes[0])
        exact = np.asarray(oracle.run(model.file, feeds)[0])
        theirs = _distance(
            peer.openvino_loader(str(model.file), [feeds], 2, in_float32=False)()(feeds)[0], exact
        )
        with tempfile.TemporaryDirectory() as scratch:
            sardonyx.call(
                "run", model.file, inputs.save(feeds, Path(scratch)), "--precision", "fast", "-o", scratch
            )
            ours = _distance(np.load(Path(scratch, "output_0.npy")), exact)
        rows.append([model.name, f"{ours:.1e}", f"{theirs:.1e}", f"{ours / theirs:.2f}"])
        if ours > max(MOST_TIMES_THE_PEERS * theirs, FLOAT32_DISTANCE):
            failures.append(
                f"{model.name} at fast precision is {ours / theirs:.2f} times as far off as OpenVINO"
            )
    title = "Distance from the float32 result at fast precision, as a share of its norm"
    report.table(title, ["Model", "Sardonyx", "OpenVINO's default", "Ours over theirs"], rows)
    return failures
