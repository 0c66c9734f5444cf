"""The command line. Exit status: 0 for success, 1 when a check failed, 2 for anything refused."""

import argparse
import sys
from pathlib import Path

from . import (
    accuracy,
    bench,
    cache,
    command,
    decoding,
    large,
    photos,
    placement,
    report,
    sections,
    shapes,
    targets,
)
from .catalog import MODELS, Model
from .sections import SECTIONS


def _model(name: str) -> Model:
    if name not in MODELS:
        raise argparse.ArgumentTypeError(f"no model is called {name}; choose from {', '.join(MODELS)}")
    return MODELS[name]


def _neural_model(name: str) -> Model:
    if not (model := _model(name)).neural:
        raise argparse.ArgumentTypeError(f"{name} is not a neural network, so only `check` takes it")
    return model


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

    def add(verb: str, summary: str, default: list[Model]) -> argparse.ArgumentParser:
        sub = verbs.add_parser(verb, help=summary, description=summary)
        sub.add_argument(
            "models",
            nargs="*",
            metavar="MODEL",
            type=_model if verb == "check" else _neural_model,
            default=default,
            help=f"default: {' '.join(model.name for model in default) or 'those of the chosen sections'}",
        )
        sub.add_argument("--sardonyx", type=Path, default=command.BUILT, metavar="FILE", help="another build")
        return sub

    check = add("check", "check results, kernels and inferred shapes", list(MODELS.values()))
    check.add_argument("--backend", choices=accuracy.LIMITS, help="default: both")
    timed = add("bench", "time beside ONNX Runtime and OpenVINO", [])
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
    backends = [backend] if backend else list(accuracy.LIMITS)
    failures = accuracy.check(sardonyx, models, backends)
    if decoding.DECODER in models:
        failures += decoding.check(sardonyx)
    if large.LARGE in models:
        failures += large.check(sardonyx, backends[-1])
    if "onednn" in backends and (core := [model for model in models if model.core]):
        failures += placement.check(sardonyx, core)
    if photos.CLASSIFIER in models:
        failures += photos.check(sardonyx, backends[-1])
    if neural := [model for model in models if model.neural and model.checks_shapes]:
        failures += shapes.check(sardonyx, neural)
    return failures


def main() -> int:
    parser = _parser()
    arguments = parser.parse_args()
    if not arguments.sardonyx.is_file():
        parser.error(f"{arguments.sardonyx} does not exist; run ./dev build")
    if arguments.verb == "bench":
        chosen = [section for name, section in SECTIONS.items() if name in arguments.only]
        timed = [model for model in MODELS.values() if any(section.takes(model) for section in chosen)]
        if idle := [model.name for model in arguments.models if model not in timed]:
            parser.error(f"none of the chosen sections times {', '.join(idle)}; see --only")
        arguments.models = arguments.models or timed
    sardonyx = command.Sardonyx(arguments.sardonyx.resolve())

    # A model that cannot be downloaded fails the command, but does not hide the others' results.
    models, failures = [], []
    for model in arguments.models:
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
