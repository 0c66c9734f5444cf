"""Check that the portable layers compile for AArch64, with Clang and that target's own headers.

usage: aarch64.py BUILD_DIR ENVIRONMENT
"""

import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
FOLDERS = ["core", "graph", "ops", "backends"]
NEED_LIBRARIES = {"onednn", "codecs"}
TARGET = "aarch64-conda-linux-gnu"


def main() -> int:
    build, environment = map(Path, sys.argv[1:])
    flags = [
        *("--no-default-config", f"--target={TARGET}", f"--sysroot={environment / TARGET}/sysroot"),
        *("-std=c++20", "-fopenmp-simd", "-Wall", "-Wextra", "-Werror", "-Wno-missing-field-initializers"),
        *(f"-I{ROOT}", f"-I{ROOT}/include", f"-I{build}/generated", f"-idirafter{environment}/include"),
    ]

    def compiles(source: Path) -> bool:
        target = build / "aarch64" / source.relative_to(ROOT).with_suffix(".o")
        target.parent.mkdir(parents=True, exist_ok=True)
        command = [
            f"{ROOT}/third_party/compile",
            f"{environment}/bin/clang++",
            *flags,
            "-c",
            str(source),
            "-o",
            str(target),
        ]
        return subprocess.run(command, cwd=build, check=False).returncode == 0

    found = (path for folder in FOLDERS for path in (ROOT / folder).rglob("*.cpp"))
    found = (path for path in found if NEED_LIBRARIES.isdisjoint(path.relative_to(ROOT).parts))
    sources = [path for path in found if not path.stem.endswith(("_test", "test_support"))]
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        results = list(pool.map(compiles, sources))
    print(f"AArch64: {sum(results)} of {len(results)} files compile")
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
