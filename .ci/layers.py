"""Check that includes point down the layers of docs/architecture.md, that libraries stay in theirs,
and that folders stay small.
"""

import re
import subprocess
import sys
from collections import Counter
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent

# From the top. A folder may include itself and any that comes after it.
LAYERS = [
    "tools",
    "tools/sardonyx",
    *(
        f"tools/sardonyx/{name}"
        for name in ("running", "debugging", "outputs", "inputs", "tables", "formats")
    ),
    "tools/sardonyx/support",
    "conformance",
    "runtime",
    "loader",
    "backends/onednn",
    *(f"backends/onednn/{name}" for name in ("bind", "primitives", "planning", "kernels")),
    "backends/reference",
    "backends",
    "ops",
    "graph",
    "core",
    "include",
]
"""A folder that is not listed belongs to the nearest one around it that is."""
HOMES = {
    ("oneapi/",): ("backends/onednn/primitives",),
    ("hwy/",): ("backends/onednn", "backends/onednn/kernels"),
    ("onnx/", "google/"): ("loader", "tools"),
}
KERNELS_MAY_SEE = ("backends/onednn/kernels", "core", "include")
MOST_FILES = 33
"""In one folder, tests aside."""


def layer_of(path: str) -> str:
    """The public headers' own for examples, which may use nothing else."""
    return max((layer for layer in LAYERS if path.startswith(f"{layer}/")), key=len, default="include")


def is_allowed(layer: str, opening: str, name: str) -> bool:
    if opening == '"' and layer == KERNELS_MAY_SEE[0]:
        return layer_of(name) in KERNELS_MAY_SEE
    if opening == '"':
        return LAYERS.index(layer_of(name)) >= LAYERS.index(layer)
    return all(layer in homes for libraries, homes in HOMES.items() if name.startswith(libraries))


def main() -> int:
    listed = subprocess.check_output(["git", "ls-files", "*.cpp", "*.h", "*.py"], cwd=ROOT, text=True).split()
    files = [file for file in listed if not re.search(r"_test\.|test_support", file)]
    faults = [
        f"{file}: {layer_of(file)}/ may not include {name}"
        for file in files
        for opening, name in re.findall(r'^#include (["<])(.+)[">]', (ROOT / file).read_text(), re.MULTILINE)
        if not is_allowed(layer_of(file), opening, name)
    ]
    sizes = Counter(Path(file).parent for file in files)
    faults += [f"{folder}/ has {size} files; split it" for folder, size in sizes.items() if size > MOST_FILES]
    print("\n".join(faults) or "All includes point down")
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main())
