"""Make the Python package self-contained, as the archive is. CMake calls this when pip installs it.

usage: bundle_package.py PACKAGE_DIR NANOBIND_DIR

Run it in the conda environment of the build. That one's libraries need its libstdc++, and the system's, which
NumPy loads, would otherwise take its place.
"""

import sys
from pathlib import Path

from archive import add_licences, bundle, compiled_in_packages, needed_libraries, packages_of


def add_nanobind_licences(nanobind: Path, folder: Path) -> None:
    """It comes from pip, so the conda environment has no record of it, or of the hash map in it."""
    [record] = nanobind.parent.glob("nanobind-*.dist-info")
    notice, end, _ = (nanobind / "ext/robin_map/include/tsl/robin_map.h").read_text().partition("*/")
    (folder / "nanobind").mkdir()
    (folder / "nanobind/LICENSE").write_text((record / "licenses/LICENSE").read_text())
    (folder / "nanobind/robin_map").write_text(notice + end)
    with (folder / "INDEX.txt").open("a") as index:
        index.write(f"{record.stem.replace('-', ' ')}: BSD-3-Clause AND MIT\n")


def make_self_contained(package: Path, nanobind: Path) -> None:
    [extension], command = package.glob("_native.*.so"), package / "bin/sardonyx"
    libraries = needed_libraries(command) | needed_libraries(extension)
    (package / "lib").mkdir(exist_ok=True)
    bundle(libraries, package / "lib", {extension: "$ORIGIN/lib", command: "$ORIGIN/../lib"})
    add_licences(packages_of(libraries) + compiled_in_packages(), package / "licenses")
    add_nanobind_licences(nanobind, package / "licenses")


if __name__ == "__main__":
    make_self_contained(Path(sys.argv[1]), Path(sys.argv[2]).resolve())
