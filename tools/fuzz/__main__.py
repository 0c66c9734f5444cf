"""Fuzzes the parsers, and loading, inference and running, under the sanitizers."""

import argparse
import subprocess
import sys
from pathlib import Path

from command import ROOT
from fuzz.seeds import MOST_BYTES, SUFFIXES, write_seeds

BUILD = ROOT / "build/sanitize"
# Far above the 1 MiB that the targets give the library as its memory.
MOST_MIB_AT_ONCE = 256
HANG_SECONDS = 20


def fuzz(target: str, corpus: Path, seconds: int, flags: list[str]) -> bool:
    findings = BUILD / "findings"
    findings.mkdir(exist_ok=True)
    command = [
        *(str(BUILD / f"bin/fuzz_{target}"), str(corpus / target), f"-artifact_prefix={findings}/{target}-"),
        *(f"-max_total_time={seconds}", f"-max_len={MOST_BYTES}", "-len_control=0", "-print_funcs=0"),
        *(f"-timeout={HANG_SECONDS}", f"-malloc_limit_mb={MOST_MIB_AT_ONCE}", *flags),
    ]
    return subprocess.run(command, check=False).returncode == 0


def main() -> int:
    parser = argparse.ArgumentParser(
        prog="./dev fuzz", description=__doc__, epilog="libFuzzer's flags follow --."
    )
    parser.add_argument("targets", nargs="*", metavar="TARGET", help=f"default: {' '.join(SUFFIXES)}")
    parser.add_argument("--seconds", type=int, default=900, help="for each target (default: 900)")
    parser.add_argument(
        "--corpus", type=Path, required=True, help="is seeded if it does not exist, and grows"
    )
    words = sys.argv[1:]
    own = words.index("--") if "--" in words else len(words)
    arguments = parser.parse_args(words[:own])
    if unknown := set(arguments.targets) - SUFFIXES.keys():
        parser.error(f"no target is named {', '.join(sorted(unknown))}")
    if not arguments.corpus.exists():
        write_seeds(arguments.corpus)
    targets = arguments.targets or SUFFIXES
    failed = [
        name for name in targets if not fuzz(name, arguments.corpus, arguments.seconds, words[own + 1 :])
    ]
    print(f"Findings in {', '.join(failed)}: see {BUILD / 'findings'}" if failed else "No findings")
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
