"""Make a relocatable archive of a build, with the libraries that it needs and their licences.

usage: archive.py BUILD_DIR OUTPUT_DIR

Run it in the conda environment that the build was made in.
"""

import json
import platform
import re
import shutil
import subprocess
import sys
import tarfile
import tempfile
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parent.parent
ENVIRONMENT = Path(sys.prefix).resolve()


def output_of(*command: str | Path) -> str:
    return subprocess.check_output(command, text=True)


def needed_libraries(binary: Path) -> dict[str, Path]:
    """Those that come from the environment, by the name that they are asked for. The rest are glibc's."""
    found = re.findall(r"(\S+) => (/.+) \(0x", output_of("ldd", binary))
    libraries = {name: Path(path).resolve() for name, path in found}
    return {name: path for name, path in libraries.items() if path.is_relative_to(ENVIRONMENT)}


def make_relocatable(binary: Path, search_path: str) -> None:
    output_of("strip", "--strip-unneeded", binary)
    # RPATH, unlike RUNPATH, is not overridden by the LD_LIBRARY_PATH of some other environment.
    output_of("patchelf", "--force-rpath", "--set-rpath", search_path, binary)


def bundle(libraries: dict[str, Path], folder: Path) -> None:
    folder.mkdir()
    for path in set(libraries.values()):
        make_relocatable(Path(shutil.copy(path, folder)), "$ORIGIN")
    for name, path in libraries.items():
        if name != path.name:
            (folder / name).symlink_to(path.name)


def packages_of(libraries: dict[str, Path]) -> list[dict[str, Any]]:
    files = {str(path.relative_to(ENVIRONMENT)) for path in libraries.values()}
    records = (json.loads(path.read_text()) for path in sorted(ENVIRONMENT.glob("conda-meta/*.json")))
    return [record for record in records if files.intersection(record["files"])]


def licence_files(package: dict[str, Any]) -> dict[str, Path]:
    shipped = Path(package["extracted_package_dir"], "info/licenses")
    files = {str(path.relative_to(shipped)): path for path in shipped.rglob("*") if path.is_file()}
    files |= {Path(name).name: ENVIRONMENT / name for name in package["files"] if "share/licenses/" in name}
    if not files:
        sys.exit(f"{package['name']} has no licence text in {shipped}; remove {ENVIRONMENT} and try again")
    return files


def add_licences(packages: list[dict[str, Any]], folder: Path) -> None:
    for package in packages:
        for name, path in licence_files(package).items():
            target = folder / package["name"] / name
            target.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(path, target)
    lines = (f"{package['name']} {package['version']}: {package['license']}\n" for package in packages)
    (folder / "INDEX.txt").write_text("".join(lines))


def compiled_in_packages() -> list[dict[str, Any]]:
    """Header-only libraries leave no file to find them by."""
    paths = (path for name in ("cli11", "nlohmann_json") for path in ENVIRONMENT.glob(f"conda-meta/{name}-*"))
    return [json.loads(path.read_text()) for path in paths]


def point_pkg_config_at_bundle(file: Path) -> None:
    flags = " -Wl,-rpath,${libdir}:${libdir}/sardonyx ${libdir}/sardonyx/libstdc++.so.6"
    file.write_text(file.read_text().rstrip() + flags + "\n")


def assemble(build: Path, top: Path) -> None:
    output_of("cmake", "--install", build, "--prefix", top)
    command, library = top / "bin/sardonyx", (top / "lib/libsardonyx.so").resolve()
    libraries = needed_libraries(command) | needed_libraries(library)
    bundle(libraries, top / "lib/sardonyx")
    make_relocatable(command, "$ORIGIN/../lib/sardonyx")
    make_relocatable(library, "$ORIGIN/sardonyx")
    point_pkg_config_at_bundle(top / "lib/pkgconfig/sardonyx.pc")
    add_licences(packages_of(libraries) + compiled_in_packages(), top / "share/licenses")
    for folder in ("examples", "docs"):
        shutil.copytree(ROOT / folder, top / folder, ignore=shutil.ignore_patterns("__pycache__", "build"))
    shutil.copy(ROOT / "README.md", top)


def make_archive(build: Path, output: Path) -> Path:
    version = output_of(build / "bin/sardonyx", "--version").split()[1]
    name = f"sardonyx-{version}-linux-{platform.machine()}"
    output.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=output) as staging:
        top, partial = Path(staging, name), Path(staging, f"{name}.tar.gz")
        assemble(build, top)
        with tarfile.open(partial, "w:gz", compresslevel=6) as archive:
            archive.add(top, name)
        return partial.replace(output / partial.name)


if __name__ == "__main__":
    print(make_archive(Path(sys.argv[1]).resolve(), Path(sys.argv[2]).resolve()))
