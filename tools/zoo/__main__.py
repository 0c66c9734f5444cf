"""The command line. Exit status: 0 for success, 1 when a check failed, 2 for anything refused."""

import argparse
import sys
from pathlib import Path

from . import accuracy, bench, cache, command, placement, report, shapes, timing
from .catalog import MODELS, Model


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
            help=f"default: {' '.join(model.name for model in default)}",
        )
        sub.add_argument("--sardonyx", type=Path, default=command.BUILT, metavar="FILE", help="another build")
        return sub

    models = list(MODELS.values())
    check = add("check", "check results, kernels and inferred shapes", models)
    check.add_argument("--backend", choices=accuracy.LIMITS, help="default: both")
    add("shapes", "check inferred shapes only", [model for model in models if model.neural])
    timed = add("bench", "time beside ONNX Runtime and OpenVINO", [model for model in models if model.core])
    timed.add_argument("--rounds", type=_positive, default=5, help="default: %(default)s")
    timed.add_argument("--threads", type=_positive, default=2, help="default: %(default)s")
    timed.add_argument("--batch", type=_positive, default=1, help="default: %(default)s")
    timed.add_argument("--json", type=Path, metavar="FILE", help="also write every round's figures here")
    return parser


def _check(sardonyx: command.Sardonyx, models: list[Model], backend: str | None) -> list[str]:
    backends = [backend] if backend else list(accuracy.LIMITS)
    failures = accuracy.check(sardonyx, models, backends)
    if "onednn" in backends and (core := [model for model in models if model.core]):
        failures += placement.check(sardonyx, core)
    if neural := [model for model in models if model.neural]:
        failures += shapes.check(sardonyx, neural)
    return failures


def main() -> int:
    parser = _parser()
    arguments = parser.parse_args()
    if not arguments.sardonyx.is_file():
        parser.error(f"{arguments.sardonyx} does not exist; run ./dev build")
    if arguments.verb == "bench" and arguments.json and not arguments.json.parent.is_dir():
        parser.error(f"the folder {arguments.json.parent} does not exist")
    sardonyx = command.Sardonyx(arguments.sardonyx.resolve())

    # A model that cannot be downloaded fails the command, but does not hide the others' results.
    models, failures = [], []
    for model in arguments.models:
        try:
            cache.ensure(model)
            models.append(model)
        except cache.PreparationError as error:
            failures.append(str(error))

    if models and arguments.verb == "check":
        failures += _check(sardonyx, models, arguments.backend)
    elif models and arguments.verb == "shapes":
        failures += shapes.check(sardonyx, models)
    elif models:
        settings = timing.Settings(arguments.rounds, arguments.threads, arguments.batch)
        failures += bench.run(sardonyx, models, settings, arguments.json)
    report.failures(failures)
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
