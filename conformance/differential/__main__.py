"""Compares operators on random attributes with ONNX Runtime and ONNX's Python reference."""

import argparse
import shutil
import sys
import tempfile
from collections import Counter
from pathlib import Path

from differential.case import GENERATORS
from differential.generators import load_generators
from differential.peers import PEERS, Peer
from differential.trial import BY_FAULT, CASES, NO_PEER, UNSETTLED, Trial

BACKENDS = ["reference", "onednn"]
COLUMNS = [CASES, *PEERS, BY_FAULT, NO_PEER, UNSETTLED]


def parse_arguments() -> argparse.Namespace:
    command = Path(__file__).parents[2] / "build/release/bin/sardonyx"
    parser = argparse.ArgumentParser(prog="./dev peers", description=__doc__)
    parser.add_argument("operators", nargs="*", metavar="OPERATOR", help="default: all that have a generator")
    parser.add_argument("--cases", type=int, default=200, help="for each operator (default: 200)")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--command", type=Path, default=command, help="default: the release build")
    parser.add_argument("--backend", choices=BACKENDS, help="default: both")
    parser.add_argument("--verbose", action="store_true", help="say why a peer did not run a case")
    arguments = parser.parse_args()
    if unknown := set(arguments.operators) - GENERATORS.keys():
        parser.error(f"no generator for {', '.join(sorted(unknown))}; try {', '.join(sorted(GENERATORS))}")
    if not arguments.command.is_file():
        parser.error(f"{arguments.command} does not exist")
    return arguments


def print_table(tallies: dict[str, Counter[str]]) -> None:
    rows = {**tallies, "total": sum(tallies.values(), Counter[str]())}
    width = max(len(name) for name in ["operator", *rows])
    print("operator".ljust(width), *COLUMNS, sep="  ")
    for name, tally in rows.items():
        print(name.ljust(width), *(str(tally[column]).rjust(len(column)) for column in COLUMNS), sep="  ")
    print("Under a peer's name: the cases on which Sardonyx agrees with it.")


def main() -> int:
    load_generators()
    arguments = parse_arguments()
    trial = Trial(
        command=arguments.command,
        backends=[arguments.backend] if arguments.backend else BACKENDS,
        peers=[Peer(name) for name in PEERS],
        folder=Path(tempfile.mkdtemp(prefix="sardonyx-peers-")),
        verbose=arguments.verbose,
    )
    operators = arguments.operators or sorted(GENERATORS)
    tallies = {name: trial.run(name, arguments.cases, arguments.seed) for name in operators}
    print_table(tallies)
    if any(tally[UNSETTLED] for tally in tallies.values()):
        print(f"The unsettled cases are in {trial.folder}, with each peer's outputs.")
        return 1
    shutil.rmtree(trial.folder)
    return 0


if __name__ == "__main__":
    sys.exit(main())
