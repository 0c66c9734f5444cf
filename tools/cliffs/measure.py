"""Times one case on both sides, and compares their outputs."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import onnx
from onnx import numpy_helper

from zoo import outputs
from zoo.command import Sardonyx
from zoo.inputs import Feeds

from . import peer
from .budget import THREADS, runs_for
from .case import Case

# The two sides have different generators.
RANDOM = ("Bernoulli", "Multinomial", "Random")
# As a share of an output's largest magnitude. It is wide, to allow for float16 and for quantised inputs.
TOLERANCE = 0.02


@dataclass(frozen=True)
class Timing:
    name: str
    ours_ms: float
    peer_ms: float
    kernels: list[str]  # The slowest first.

    @property
    def speed(self) -> float:
        return self.peer_ms / max(self.ours_ms, 1e-6)


@dataclass(frozen=True)
class Written:
    case: Case
    model: Path
    feeds: Feeds
    files: dict[str, Path]


@contextmanager
def written(case: Case, keep: Path | None) -> Iterator[Written]:
    with tempfile.TemporaryDirectory() as temporary:
        directory = keep / case.name.replace("/", "-") if keep else Path(temporary)
        directory.mkdir(parents=True, exist_ok=True)
        model, feeds = case.build()
        onnx.save(model, directory / "model.onnx")
        files = {name: directory / f"input_{index}.pb" for index, name in enumerate(feeds)}
        for name, file in files.items():
            file.write_bytes(numpy_helper.from_array(feeds[name], name).SerializeToString())
        yield Written(case, directory / "model.onnx", feeds, files)


def time_both(sardonyx: Sardonyx, job: Written, rounds: int) -> Timing:
    bench = ("bench", job.model, job.files, f"--threads={THREADS}")
    # A first look, since a cliff may take a hundred times as long as the peer.
    probe = sardonyx.query(*bench, "--warmup=0", "--runs=1", "--profile")
    warmup, runs = runs_for(probe["median_ms"])
    ours, theirs = [], []
    for _ in range(rounds):
        theirs.append(peer.median_ms(job.model, job.feeds, job.case.in_place))
        ours.append(sardonyx.query(*bench, f"--warmup={warmup}", f"--runs={runs}")["median_ms"])
    slowest_first = sorted(probe["kernels"], key=lambda kernel: -kernel["ms"])
    kernels = [f"{kernel['backend']} {kernel['kernel']}" for kernel in slowest_first]
    return Timing(job.case.name, min(ours), min(theirs), kernels)


def _comparable(output: outputs.Output) -> outputs.Output:
    """Quantised values may differ by a step, and masks hold infinities."""
    if isinstance(output, list) or not (output.dtype.kind == "f" or output.dtype in (np.uint8, np.int8)):
        return output
    return np.nan_to_num(output.astype(np.float64), posinf=0, neginf=0)


def check(sardonyx: Sardonyx, job: Written) -> None:
    """Raises MismatchError where the two sides do not compute the same."""
    if job.case.subject.startswith(RANDOM):
        return
    expected, directory = peer.outputs(job.model, job.feeds, job.case.in_place), job.model.parent
    options = (f"--output-dir={directory}", f"--format={outputs.file_format(expected)}")
    sardonyx.call("run", job.model, job.files, f"--threads={THREADS}", *options)
    actual = outputs.load(directory, "output", expected)
    share = outputs.difference(list(map(_comparable, actual)), list(map(_comparable, expected)))
    if share > TOLERANCE:
        raise outputs.MismatchError(f"the outputs differ by {share:.2g} of the largest value")
