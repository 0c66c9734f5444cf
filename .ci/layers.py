"""Check that includes point down the layers of docs/architecture.md, and that libraries stay in theirs."""

import re
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent

# From the top. A folder may include itself and any that comes after it.
LAYERS = [
    "tools/fuzz",
    "tools/random_graphs",
    "tools",
    "tools/running",
    "tools/debugging",
    "tools/outputs",
    "tools/inputs",
    "tools/tables",
    "tools/formats",
    "tools/support",
    "conformance",
    "runtime",
    "loader",
    "backends/onednn",
    "backends/reference",
    "backends",
    "ops",
    "graph",
    "core",
    "include",
]
HOMES = {
    ("oneapi/", "hwy/"): ("backends/onednn",),
    ("onnx/", "google/"): ("loader", "tools/fuzz"),
}


def layer_of(path: str) -> str:
    """The public headers' own for examples, which may use nothing else."""
    return max((layer for layer in LAYERS if path.startswith(f"{layer}/")), key=len, default="include")


def is_allowed(layer: str, opening: str, name: str) -> bool:
    if opening == '"':
        return LAYERS.index(layer_of(name)) >= LAYERS.index(layer)
    return all(layer in homes for libraries, homes in HOMES.items() if name.startswith(libraries))


def main() -> int:
    files = subprocess.check_output(["git", "ls-files", "*.cpp", "*.h"], cwd=ROOT, text=True).split()
    faults = [
        f"{file}: {layer_of(file)}/ may not include {name}"
        for file in files
        if not re.search(r"_test\.cpp|test_support", file)
        for opening, name in re.findall(r'^#include (["<])(.+)[">]', (ROOT / file).read_text(), re.MULTILINE)
        if not is_allowed(layer_of(file), opening, name)
    ]
    print("\n".join(faults) or "All includes point down")
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main())
