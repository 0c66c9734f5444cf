"""Calls the `sardonyx` command that $SARDONYX names, or else the release build."""

import functools
import json
import os
import pty
import subprocess
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parent.parent
BINARY = Path(os.environ.get("SARDONYX", ROOT / "build/release/bin/sardonyx")).resolve()
DIGITS = ROOT / "examples/digits/digits.onnx"
TIMEOUT_SECONDS = 900


def call(*arguments: object) -> subprocess.CompletedProcess[str]:
    words = [str(word) for word in (BINARY, *arguments)]
    return subprocess.run(words, capture_output=True, encoding="utf-8", timeout=TIMEOUT_SECONDS, check=False)


def output_of(*arguments: object) -> str:
    """The standard output of a call that must succeed."""
    result = call(*arguments)
    assert result.returncode == 0, f"exit status {result.returncode}\n{result.stderr}{result.stdout[:2000]}"
    return result.stdout


def json_of(*arguments: object) -> Any:
    return json.loads(output_of(*arguments, "--json"))


def refusal_of(*arguments: object) -> str:
    """The message of a call that must be refused."""
    result = call(*arguments)
    assert result.returncode == 2, f"exit status {result.returncode}\n{result.stderr}"
    assert result.stdout == ""
    _, label, message = result.stderr.partition("error: ")
    assert label, result.stderr
    return message


def shown_on_terminal(*arguments: object) -> bytes:
    """The standard error, which must be short, of a call that takes it for a terminal."""
    screen, terminal = pty.openpty()
    words = [str(word) for word in (BINARY, *arguments)]
    subprocess.run(words, stdout=subprocess.DEVNULL, stderr=terminal, timeout=TIMEOUT_SECONDS, check=True)
    os.write(terminal, b"\0")
    shown = b""
    while not shown.endswith(b"\0"):
        shown += os.read(screen, 4096)
    os.close(screen)
    os.close(terminal)
    return shown[:-1]


def conformance(*arguments: object) -> Any:
    """The report of `sardonyx conformance`, whether or not cases fail."""
    result = call("conformance", *arguments, "--json")
    assert result.returncode in (0, 1), f"exit status {result.returncode}\n{result.stderr}"
    report = json.loads(result.stdout)
    assert result.returncode == (1 if report["failed"] else 0)
    return report


def failures_in(report: Any) -> dict[str, str]:
    return {case["name"]: case["message"] for case in report["cases"] if case["status"] != "passed"}


@functools.cache
def _build() -> dict[str, str]:
    return dict(line.split(": ") for line in output_of("--version").splitlines()[1:])


def backends() -> list[str]:
    return _build()["backends"].split()


def has_image_codecs() -> bool:
    return _build()["image codecs"] == "yes"
