"""The benchmark: what is timed, and its tables."""

import importlib.metadata
import json
import os
import platform
import statistics
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict
from pathlib import Path

from . import report, timing
from .catalog import MODELS, Model
from .command import CommandError, Sardonyx
from .timing import ONEDNN, ONNXRUNTIME, OPENVINO, PYTHON_REFERENCE, REFERENCE, Figures, Rounds, Settings

SIDES = (ONEDNN, ONNXRUNTIME, OPENVINO)
REFERENCE_SIDES = (REFERENCE, PYTHON_REFERENCE)
REFERENCE_MODEL = "resnet50"


def _cpu() -> str:
    lines = Path("/proc/cpuinfo").read_text().splitlines()
    names = (line.split(":", 1)[1].strip() for line in lines if line.startswith("model name"))
    return f"{next(names, platform.machine())}, {len(os.sched_getaffinity(0))} logical cores"


def _versions() -> dict[str, str]:
    return {package: importlib.metadata.version(package) for package in ("onnxruntime", "openvino", "onnx")}


def _number(value: float) -> str:
    """About three significant digits, and never an exponent."""
    return f"{value:,.{sum(value < bound for bound in (1, 10, 100))}f}"


def _compare(
    title: str, results: Mapping[str, Rounds], figure: Callable[[Figures], float], *, as_speed: bool
) -> None:
    rows, ratios = [], []
    for name, rounds in results.items():
        ours, onnxruntime, openvino = (min(map(figure, rounds[side])) for side in SIDES)
        pair = [
            peer / ours if as_speed else ours / peer for peer in (onnxruntime, min(onnxruntime, openvino))
        ]
        ratios.append(pair)
        rows.append([name, *map(_number, (ours, onnxruntime, openvino)), *(f"{ratio:.2f}" for ratio in pair)])
    means = (statistics.geometric_mean(column) for column in zip(*ratios, strict=True))
    rows.append(["geometric mean", "", "", "", *(f"{mean:.2f}" for mean in means)])
    header = ["Model", "Sardonyx", "ONNX Runtime", "OpenVINO", "To ONNX Runtime", "To the better peer"]
    report.table(title, header, rows)


def _print_method(settings: Settings, names: Sequence[str]) -> None:
    versions = ", ".join(f"{package} {version}" for package, version in _versions().items())
    print(f"{_cpu()}; {versions}.")
    print(f"float32; threads: {settings.threads}; best of {settings.rounds} alternating rounds.")
    print("OpenVINO is told the input sizes before it compiles; the others load the dynamic graph.")
    print("The peers' memory includes Python and NumPy. Their load time excludes imports.")
    sizes = (report.describe({**MODELS[name].sizes[0], "batch": settings.batch}) for name in names)
    rows = [[name, MODELS[name].weights, size] for name, size in zip(names, sizes, strict=True)]
    report.table("Models", ["Model", "Weights", "Size"], rows)


def _print_comparisons(results: Mapping[str, Rounds]) -> None:
    speed = "The ratios are of speed: above 1, Sardonyx is faster."
    _compare(f"Median run, ms. {speed}", results, lambda f: f.median_ms, as_speed=True)
    _compare(
        f"Load and first result, ms. {speed}", results, lambda f: f.load_ms + f.first_run_ms, as_speed=True
    )
    memory = "Peak memory, MB. The ratios are of size: below 1, Sardonyx is smaller."
    _compare(memory, results, lambda f: f.peak_rss_mb, as_speed=False)


def _print_references(results: Mapping[str, Rounds]) -> None:
    rows = []
    for name, rounds in results.items():
        ours, theirs = (min(figures.median_ms for figures in rounds[side]) for side in REFERENCE_SIDES)
        rows.append([name, _number(ours), _number(theirs), f"{theirs / ours:.2f}"])
    header = ["Model", "Sardonyx reference", "onnx.reference", "Speed ratio"]
    report.table("Median run of the reference implementations, ms", header, rows)


def _save(file: Path, settings: Settings, *groups: Mapping[str, Rounds]) -> None:
    """Every round, not only the best, so that the spread can be judged."""
    models = {
        name: {
            "weights": MODELS[name].weights,
            "rounds": {
                side: [asdict(figures) for figures in rounds]
                for group in groups
                for side, rounds in group.get(name, {}).items()
            },
        }
        for name in dict.fromkeys(name for group in groups for name in group)
    }
    record = {"cpu": _cpu(), "versions": _versions(), **asdict(settings), "models": models}
    file.write_text(json.dumps(record, indent=2) + "\n")


def run(sardonyx: Sardonyx, models: Sequence[Model], settings: Settings, json_file: Path | None) -> list[str]:
    """Prints the tables and returns what could not be timed."""
    fast: dict[str, Rounds] = {}
    references: dict[str, Rounds] = {}
    failures = []
    for model in models:
        try:
            runs = timing.runs_per_round(model, settings)
            fast[model.name] = timing.alternate(sardonyx, model, SIDES, runs, settings)
            if model.name == REFERENCE_MODEL:
                runs = timing.FEWEST_RUNS
                references[model.name] = timing.alternate(sardonyx, model, REFERENCE_SIDES, runs, settings)
        except CommandError as error:
            failures.append(f"{model.name} on {error}")
    if fast:
        _print_method(settings, list(fast))
        _print_comparisons(fast)
    if references:
        _print_references(references)
    if json_file:
        _save(json_file, settings, fast, references)
    return failures
