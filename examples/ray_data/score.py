"""Scores a folder of Parquet files on a running Ray cluster, with one session in each actor.

Each of the model's inputs takes the column of its name. The results keep the other columns, and gain one for
each output.
"""

import argparse
from pathlib import Path
from typing import Any

import numpy as np
import ray
from numpy.typing import NDArray

import sardonyx

ROWS_PER_TASK = 1024
Batch = dict[str, NDArray[Any]]


class Scorer:
    def __init__(self, model: bytes, threads: int) -> None:
        self.session = sardonyx.InferenceSession(model, sardonyx.SessionOptions(intra_op_num_threads=threads))

    def __call__(self, batch: Batch) -> Batch:
        feed = {arg.name: rows_of(batch[arg.name], arg) for arg in self.session.get_inputs()}
        names = [arg.name for arg in self.session.get_outputs()]
        kept = {name: column for name, column in batch.items() if name not in feed}
        return kept | dict(zip(names, self.session.run(names, feed), strict=True))


def rows_of(column: NDArray[Any], arg: sardonyx.NodeArg) -> NDArray[Any]:
    """A cell may be a flat list, which gets the input's shape if the model states that."""
    rows = np.stack(list(column)) if isinstance(column[0], np.ndarray) else column
    sizes = [size for size in arg.shape[1:] if isinstance(size, int)]
    return rows.reshape(len(rows), *sizes) if len(sizes) == len(arg.shape) - 1 else rows


def score(
    model: Path, source: str, target: str, actors: int, threads: int, scorer: type[Scorer] = Scorer
) -> None:
    """Ray restarts an actor that dies, and gives its rows out again."""
    # Ray joins small files into one block, which would keep only one actor busy.
    rows = ray.data.read_parquet(source).repartition(target_num_rows_per_block=ROWS_PER_TASK)
    scored = rows.map_batches(
        scorer,
        fn_constructor_args=(model.read_bytes(), threads),  # As bytes, so that no machine needs the file.
        compute=ray.data.ActorPoolStrategy(size=actors),
        num_cpus=threads,
        batch_size=256,
    )
    scored.write_parquet(target)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", type=Path)
    parser.add_argument("source", help="a folder or URL that every machine can read")
    parser.add_argument("target", help="one that every machine can write")
    parser.add_argument("--actors", type=int, default=2)
    parser.add_argument("--threads", type=int, default=1, help="of each actor")
    arguments = parser.parse_args()
    ray.init(address="auto")
    score(**vars(arguments))


if __name__ == "__main__":
    main()
