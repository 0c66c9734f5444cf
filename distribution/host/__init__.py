"""Builds the host program against an unpacked archive, with the system's own tools."""

import subprocess
from pathlib import Path

from host.fixtures import write_locales, write_models

SOURCE = Path(__file__).parent
SYSTEM = {"PATH": "/usr/bin:/bin"}
ABOUT_TIME = ("cancel_long_step", "threads_share_a_cpu")


def run(*command: str | Path, cwd: Path | None = None, **environment: str) -> str:
    done = subprocess.run(
        command, env=SYSTEM | environment, cwd=cwd, capture_output=True, text=True, check=False
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def prepare(top: Path, folder: Path) -> None:
    run("cmake", "-S", SOURCE, "-B", folder, f"-DCMAKE_PREFIX_PATH={top}")
    run("cmake", "--build", folder, "--parallel", "2")
    write_models(folder)
    write_locales(folder)
    (folder / "sardonyx").symlink_to(top / "bin/sardonyx")


def run_scenario(folder: Path, name: str, **environment: str) -> str:
    return run("./host", name, cwd=folder, LOCPATH=str(folder), **environment)


def run_in_python(python: Path, folder: Path, order: str, *modules: str) -> None:
    run(python, SOURCE / "in_python.py", folder / "libplugin.so", folder / "network.onnx", order, *modules)
