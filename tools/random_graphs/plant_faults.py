"""Plants one fault at a time in a pass or a fusion, and expects a short run of random graphs to catch it.

The checkout is left alone: a changed copy of one file is compiled, and linked ahead of the real one.
"""

import json
import re
import shlex
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BUILD = ROOT / "build/release"
QUICK_RUN = ["--count", "5000", "--most-faults", "1"]

PLANNING, PASSES = "backends/onednn/planning", "runtime/passes"
FAULTS = {
    "Sub fuses as if its operands could be swapped": (
        f"{PLANNING}/post_op.cpp",
        '{"Sub", Sub, SubFrom}',
        '{"Sub", Sub, Sub}',
    ),
    "a chain swallows a value that is also an output": (
        f"{PLANNING}/post_op_chain.cpp",
        "if (entry.escapes)",
        "if (false)",
    ),
    "attention takes a Softmax along any axis": (
        "backends/onednn/bind/attention/decomposed.cpp",
        "split.inner != 1 ||",
        "split.inner == 1 &&",
    ),
    "a pattern matches with numbers 4% off": (f"{PASSES}/match.cpp", "4e-7", "4e-2"),
    "Conv absorbs a Pad of any number": (
        f"{PASSES}/rewrites/fold_pad_into_conv.cpp",
        "filler != 0",
        "!filler",
    ),
    "BatchNormalization's mean misses its gain": (
        f"{PASSES}/rewrites/fold_batch_norm_into_conv.cpp",
        "(bias[i] - means[i]) * gains[i]",
        "bias[i] * gains[i] - means[i]",
    ),
    "nodes with other attributes are merged": (
        f"{PASSES}/rewrites/eliminate_common_subexpressions.cpp",
        "append_bytes(std::span(&content, 1), key);",
        "",
    ),
    "Einsum never repeats an operand": (
        f"{PASSES}/rewrites/einsum_to_matmul.cpp",
        "right.needs_expanding(k, left)",
        "false",
    ),
}


def with_output(command: str, output: Path) -> list[str]:
    words = shlex.split(command)
    words[words.index("-o") + 1] = str(output)
    return words


def build_with_fault(file: str, right: str, wrong: str, folder: Path) -> Path:
    source = ROOT / file
    text = source.read_text()
    if text.count(right) != 1:
        sys.exit(f"{source} no longer has {right!r} once")
    changed, compiled, program = folder / source.name, folder / "changed.o", folder / "random_graphs"
    changed.write_text(text.replace(right, wrong))

    entries = json.loads((BUILD / "compile_commands.json").read_text())
    compiling = next(entry["command"] for entry in entries if entry["file"] == str(source))
    subprocess.run([*with_output(compiling, compiled)[:-1], str(changed)], cwd=BUILD, check=True)
    listed = subprocess.check_output(
        ["ninja", "-t", "commands", "-s", "bin/sardonyx_random_graphs"], cwd=BUILD, text=True
    )
    linker, *arguments = with_output(listed.split("&&")[1], program)
    subprocess.run([linker, str(compiled), *arguments], cwd=BUILD, check=True)
    return program


def main() -> int:
    missed = 0
    for name, fault in FAULTS.items():
        with tempfile.TemporaryDirectory() as folder:
            command = [str(build_with_fault(*fault, Path(folder))), *QUICK_RUN]
            result = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False)
        found = re.match(r"(seed \d+): .*\n  (\d+ of \d+ nodes)", result.stdout)
        print(
            f"{name}: " + (f"caught at {found[1]}, shrunk to {found[2]}" if found else "MISSED"), flush=True
        )
        missed += found is None
    return 1 if missed else 0


if __name__ == "__main__":
    sys.exit(main())
