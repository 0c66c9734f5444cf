"""Run clang-tidy on a build's sources, skipping those that have passed in their present form.

usage: tidy.py BUILD_DIR CACHE_DIR [FILE...]
"""

import functools
import hashlib
import json
import os
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent


@functools.cache
def settings() -> bytes:
    version = subprocess.check_output(["clang-tidy", "--version"])
    return b"".join(re.findall(rb"version \S+", version)) + (ROOT / ".clang-tidy").read_bytes()


@functools.cache
def implicit_includes() -> list[str]:
    """The folders that the environment's compiler searches without being told, and Clang does not."""
    own = subprocess.check_output([os.environ["CXX"], "-print-file-name=include"], text=True).strip()
    return [f"--extra-arg=-isystem{sys.prefix}/include", f"--extra-arg=-idirafter{own}"]


def with_own_headers(source: Path) -> set[Path]:
    """The file, and every header of ours that it reaches."""
    found, pending = {source}, [source]
    while pending:
        for name in re.findall(r'^#include "(.+)"', pending.pop().read_text(), re.MULTILINE):
            for header in (ROOT / name, ROOT / "include" / name):
                if header.exists() and header not in found:
                    found.add(header)
                    pending.append(header)
    return found


def fingerprint(source: Path) -> str:
    digest = hashlib.sha256(settings())
    for path in sorted(with_own_headers(source)):
        digest.update(path.read_bytes())
    return digest.hexdigest()


def passes(source: Path, build: Path, cache: Path) -> bool:
    stamp = cache / fingerprint(source)
    if stamp.exists():
        return True
    command = ["clang-tidy", "--quiet", "-p", str(build), *implicit_includes(), str(source)]
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    if result.returncode != 0:
        print(result.stdout or result.stderr, flush=True)
        return False
    stamp.touch()
    return True


def main() -> int:
    build, cache, *chosen = map(Path, sys.argv[1:])
    cache.mkdir(parents=True, exist_ok=True)
    commands = json.loads((build / "compile_commands.json").read_text())
    sources = [path.resolve() for path in chosen] or [Path(entry["file"]) for entry in commands]
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        results = list(pool.map(lambda source: passes(source, build, cache), sources))
    print(f"clang-tidy: {sum(results)} of {len(results)} files are clean")
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
