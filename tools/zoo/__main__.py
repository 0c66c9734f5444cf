"""The command line. Exit status: 0 for success, 1 when a check failed, 2 for anything refused."""

import argparse
import sys
from pathlib import Path

from . import (
    accuracy,
    cache,
    command,
    customers,
    decoding,
    fast_precision,
    judges,
    large,
    photos,
    placement,
    report,
    shapes,
)
from .benchmark import bench, sections, targets
from .benchmark.sections import SECTIONS
from .catalog import GROUPS, MODELS, Model


def _models(name: str) -> list[Model]:
    if name in GROUPS:
        return GROUPS[name]
    if name not in MODELS:
        choices = ", ".join([*GROUPS, *MODELS])
        raise argparse.ArgumentTypeError(f"no model or group is called {name}; choose from {choices}")
    return [MODELS[name]]


def _positive(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"{text} is not a positive integer")
    return int(text)


def _new_file(text: str) -> Path:
    """Checked now, and not when minutes of measuring are over."""
    if (file := Path(text)).is_dir():
        raise argparse.ArgumentTypeError(f"{file} is a folder")
    if not file.parent.is_dir():
        raise argparse.ArgumentTypeError(f"the folder {file.parent} does not exist")
    return file


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="zoo", description="Checks and times Sardonyx on real models.")
    verbs = parser.add_subparsers(dest="verb", required=True)

    def add(verb: str, summary: str, default: str) -> argparse.ArgumentParser:
        sub = verbs.add_parser(verb, help=summary, description=summary)
        sub.add_argument(
            "models",
            nargs="*",
            metavar="MODEL",
            type=_models,
            help=f"a group ({' '.join(GROUPS)}) or one of {' '.join(MODELS)}; default: {default}",
        )
        sub.add_argument("--sardonyx", type=Path, default=command.BUILT, metavar="FILE", help="another build")
        return sub

    check = add("check", "check results, kernels and inferred shapes", "all")
    check.add_argument("--backend", choices=judges.LIMITS, help="default: both")
    timed = add("bench", "time beside ONNX Runtime and OpenVINO", "those of the chosen sections")
    timed.add_argument(
        "--only",
        nargs="+",
        choices=SECTIONS,
        metavar="SECTION",
        default=[section.name for section in sections.DEFAULT],
        help=f"from {' '.join(SECTIONS)}; default: all but {sections.OTHERS.name}",
    )
    timed.add_argument("--rounds", type=_positive, default=targets.FEWEST_ROUNDS, help="default: %(default)s")
    timed.add_argument("--json", type=_new_file, metavar="FILE", help="also write every round's figures here")
    timed.add_argument("--chart", type=_new_file, metavar="FILE.svg", help="also draw the speed ratios here")
    return parser


def _check(sardonyx: command.Sardonyx, models: list[Model], backend: str | None) -> list[str]:
    backends = [backend] if backend else list(judges.LIMITS)
    failures = accuracy.check(sardonyx, models, backends)
    if decoders := [model for model in models if model.name in decoding.PROMPTS]:
        failures += decoding.check(sardonyx, decoders)
    if large.LARGE in models:
        failures += large.check(sardonyx, backends[-1])
    if "onednn" in backends and (placed := [model for model in models if model.core or model.fewer_bits]):
        failures += placement.check(sardonyx, placed)
    if "onednn" in backends and (core := [model for model in models if model.core]):
        failures += fast_precision.check(sardonyx, core)
    if photos.CLASSIFIER in models:
        failures += photos.check(sardonyx, backends[-1])
    if customers.PIPELINE in models:
        failures += customers.check(sardonyx, backends[-1])
    if symbolic := [model for model in models if model.checks_shapes]:
        failures += shapes.check(sardonyx, symbolic)
    return failures


def main() -> int:
    parser = _parser()
    arguments = parser.parse_args()
    if not arguments.sardonyx.is_file():
        parser.error(f"{arguments.sardonyx} does not exist; run ./dev build")
    named = {model.name: model for group in arguments.models for model in group}
    available = list(MODELS.values())
    if arguments.verb == "bench":
        chosen = [section for name, section in SECTIONS.items() if name in arguments.only]
        available = [model for model in available if any(section.takes(model) for section in chosen)]
        if idle := [name for name, model in named.items() if model not in available]:
            parser.error(f"none of the chosen sections times {', '.join(idle)}; see --only")
    sardonyx = command.Sardonyx(arguments.sardonyx.resolve())

    # A model that cannot be downloaded fails the command, but does not hide the others' results.
    models, failures = [], []
    for model in named.values() or available:
        try:
            cache.ensure(model)
            models.append(model)
        except cache.PreparationError as error:
            failures.append(str(error))

    if arguments.verb == "check":
        failures += _check(sardonyx, models, arguments.backend)
    else:
        settings = bench.Settings(chosen, arguments.rounds, arguments.json, arguments.chart)
        failures += bench.run(sardonyx, models, settings)
    report.failures(failures)
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
