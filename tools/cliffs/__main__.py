"""Times small models and single operators beside ONNX Runtime, and lists the slowest first."""

import argparse
import json
import sys
from dataclasses import asdict
from fnmatch import fnmatchcase
from pathlib import Path

from zoo import report
from zoo.command import BUILT, CommandError, Sardonyx
from zoo.outputs import MismatchError

from . import measure, peer, summary
from .case import Case
from .models import MODELS
from .operators import SWEEP
from .untimed import LACKED_BY_ONNX_RUNTIME

GROUPS = {"models": MODELS, "operators": SWEEP}


def matches(case: Case, group: str, pattern: str) -> bool:
    short = case.subject.rpartition(".")[2]
    return pattern in (group, case.subject, short) or fnmatchcase(case.name, pattern)


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="./dev cliffs", description=__doc__)
    add = parser.add_argument
    add(
        "names", nargs="*", metavar="NAME", help="models, operators, an operator, a case, or a pattern with *"
    )
    add("--rounds", type=int, default=1, metavar="N", help="take each side's best of N turns (default 1)")
    add("--check", action="store_true", help="also compare the outputs of the two sides")
    add("--keep", type=Path, metavar="DIR", help="leave each case's model and inputs in this folder")
    add("--json", type=Path, metavar="FILE", help="also write the results to this file")
    add("--sardonyx", type=Path, default=BUILT, metavar="FILE", help="the command to time")
    arguments = parser.parse_args()
    if arguments.rounds < 1:
        parser.error("--rounds must be at least 1")
    if not arguments.sardonyx.is_file():
        parser.error(f"{arguments.sardonyx} is not a file")
    for name in arguments.names:
        if not any(matches(case, group, name) for group, cases in GROUPS.items() for case in cases):
            parser.error(f"no case matches {name}")
    return arguments


def main() -> int:
    arguments = parse_arguments()
    sardonyx = Sardonyx(arguments.sardonyx.resolve())
    gained = sorted(LACKED_BY_ONNX_RUNTIME & peer.operators())
    failures = [f"{operator}: ONNX Runtime has it, so it needs a case" for operator in gained]
    timings: dict[str, list[measure.Timing]] = {group: [] for group in GROUPS}
    for group, cases in GROUPS.items():
        chosen = [c for c in cases if any(matches(c, group, name) for name in arguments.names or ["*"])]
        report.progress(f"Timing {len(chosen)} cases of {group}")
        for case in chosen:
            try:
                with measure.written(case, arguments.keep) as job:
                    timings[group].append(measure.time_both(sardonyx, job, arguments.rounds))
                    if arguments.check:
                        measure.check(sardonyx, job)
            except (CommandError, MismatchError, peer.PeerError) as error:
                failures.append(f"{case.name}: {error}")
    print(f"Speed is the time of ONNX Runtime {peer.VERSION} over ours.")
    targets_met = summary.show(timings["models"], timings["operators"])
    report.failures(failures)
    if arguments.json:
        rows = {group: [asdict(t) | {"speed": t.speed} for t in each] for group, each in timings.items()}
        results = {"onnxruntime": peer.VERSION, **rows, "failures": failures}
        arguments.json.write_text(json.dumps(results, indent=1) + "\n")
    return 0 if targets_met and not failures else 1


if __name__ == "__main__":
    sys.exit(main())
