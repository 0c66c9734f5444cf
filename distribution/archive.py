"""Make a relocatable archive of a build, with the libraries that it needs and their licences.

usage: archive.py BUILD_DIR OUTPUT_DIR

Run it in the conda environment that the build was made in.

A process has one library of each name, and one symbol: the first that was loaded. So that a host may
have its own Protobuf, ONNX or C++ library, the bundled ones and their symbols all get names of our own.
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

# Exceptions and memory pass between us and the host, so these stay one for the whole process.
UNWINDER = "libgcc_s.so.1"
SHARED_SYMBOL = re.compile(
    r"_Zn[wa]|_Zd[la]|_ZSt15[gs]et_new_handler|_ZSt13[gs]et_terminate|_ZSt9terminate|.*@CXXABI"
)


def output_of(*command: str | Path) -> str:
    return subprocess.check_output(command, text=True)


def needed_libraries(binary: Path) -> dict[str, Path]:
    """Those that come from the environment, by the name that they are asked for. The rest are glibc's."""
    found = re.findall(r"(\S+) => (/.+) \(0x", output_of("ldd", binary))
    libraries = {name: Path(path).resolve() for name, path in found}
    return {name: path for name, path in libraries.items() if path.is_relative_to(ENVIRONMENT)}


def private_name(library: str) -> str:
    return library if library == UNWINDER else library.replace("lib", "libsardonyx_", 1)


def symbols_to_rename(library: Path) -> set[str]:
    lines = output_of("nm", "--dynamic", "--defined-only", "--format=posix", library).splitlines()
    symbols = [name for name, kind, *_ in map(str.split, lines) if kind != "A"]  # Those are versions.
    return {name.partition("@")[0] for name in symbols if not SHARED_SYMBOL.match(name)}


def relink(binary: Path, search_path: str, libraries: dict[str, Path], renamings: Path) -> None:
    for name in output_of("patchelf", "--print-needed", binary).split():
        if name in libraries:
            output_of("patchelf", "--replace-needed", name, private_name(name), binary)
    output_of("patchelf", "--rename-dynamic-symbols", renamings, binary)
    # RPATH, unlike RUNPATH, is not overridden by the LD_LIBRARY_PATH of some other environment.
    output_of("patchelf", "--force-rpath", "--set-rpath", search_path, binary)


def bundle(libraries: dict[str, Path], folder: Path, users: dict[Path, str]) -> None:
    """`users` maps each of our own binaries to the way from it to the folder."""
    for name, path in libraries.items():
        copy = Path(shutil.copy(path, folder / private_name(name)))
        output_of("strip", "--strip-unneeded", copy)
        output_of("patchelf", "--set-soname", copy.name, copy)
    output_of("strip", "--strip-unneeded", *users)
    symbols = {name for key, path in libraries.items() if key != UNWINDER for name in symbols_to_rename(path)}
    with tempfile.NamedTemporaryFile("w") as renamings:
        renamings.writelines(f"{name} sardonyx_{name}\n" for name in symbols)
        renamings.flush()
        for binary, search_path in (users | dict.fromkeys(folder.iterdir(), "$ORIGIN")).items():
            relink(binary, search_path, libraries, Path(renamings.name))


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
    """Header-only libraries, and our copy of oneDNN, leave no file of the environment to find them by."""
    paths = (
        path
        for name in ("cli11", "eigen", "fast_float", "nlohmann_json", "onednn")
        for path in ENVIRONMENT.glob(f"conda-meta/{name}-*")
    )
    return [json.loads(path.read_text()) for path in paths]


def add_search_path(pkg_config_file: Path) -> None:
    pkg_config_file.write_text(pkg_config_file.read_text().rstrip() + " -Wl,-rpath,${libdir}\n")


def assemble(build: Path, top: Path) -> None:
    output_of("cmake", "--install", build, "--prefix", top)
    command, library = top / "bin/sardonyx", (top / "lib/libsardonyx.so").resolve()
    users = {
        command: "$ORIGIN/../lib/sardonyx",
        library: "$ORIGIN/sardonyx",
        top / "lib/onnxruntime/libonnxruntime.so.1": "$ORIGIN/..:$ORIGIN/../sardonyx",
    }
    libraries = {name: path for binary in users for name, path in needed_libraries(binary).items()}
    bundle(libraries, top / "lib/sardonyx", users)
    add_search_path(top / "lib/pkgconfig/sardonyx.pc")
    add_licences(packages_of(libraries) + compiled_in_packages(), top / "share/licenses")
    for folder in ("examples", "docs"):
        shutil.copytree(ROOT / folder, top / folder, ignore=shutil.ignore_patterns("__pycache__", "build"))
    for file in ("README.md", "CHANGELOG.md"):
        shutil.copy(ROOT / file, top)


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
