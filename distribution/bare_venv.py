"""Installs Sardonyx into a new venv of the system's Python, and tries it there."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

from archive import ROOT
from host import run

CLASSIFY = """
import numpy, sardonyx
session = sardonyx.InferenceSession("digits.onnx")
print(session.run(None, {session.get_inputs()[0].name: numpy.load("sample.npy")})[0].argmax())
"""


def make_venv(folder: Path, requirement: str | Path) -> Path:
    run("python3", "-m", "venv", folder)
    # pip needs the user's settings for its index, and for building from source.
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    subprocess.run([folder / "bin/pip", "install", "--quiet", requirement], env=environment, check=True)
    return folder


def check_that_it_is_self_contained(venv: Path) -> None:
    [package] = venv.glob("lib/*/site-packages/sardonyx")
    for binary in (package / "bin/sardonyx", *package.glob("_native.*.so")):
        libraries = run("ldd", binary)
        assert str(package) in libraries
        assert sys.prefix not in libraries
        assert "not found" not in libraries


def check_the_digit_classifier(venv: Path) -> None:
    folder = shutil.copytree(ROOT / "examples/digits", venv / "digits")
    assert run(venv / "bin/python", "-c", CLASSIFY, cwd=folder) == "7\n"
    assert "index 7" in run(venv / "bin/sardonyx", "run", "digits.onnx", "sample.png", cwd=folder)
