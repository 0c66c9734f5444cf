"""Calls the `sardonyx` command."""

import json
import subprocess
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

BUILT = Path(__file__).resolve().parents[2] / "build" / "release" / "bin" / "sardonyx"


class CommandError(Exception):
    """A program failed, or printed something other than what was asked for."""


def execute(arguments: list[str], environment: Mapping[str, str] | None = None) -> str:
    result = subprocess.run(arguments, capture_output=True, text=True, env=environment, check=False)
    if (status := result.returncode) != 0:
        ending = f"signal {-status}" if status < 0 else f"exit status {status}"
        raise CommandError(f"{ending}: {result.stderr.strip()}")
    return result.stdout


def parse_json(text: str) -> Any:
    try:
        return json.loads(text)
    except json.JSONDecodeError as error:
        raise CommandError(f"the output is not JSON: {error}") from None


def bindings(files: Mapping[str, Path]) -> list[str]:
    return [f"{name}={file}" for name, file in files.items()]


@dataclass(frozen=True)
class Sardonyx:
    program: Path

    def call(self, verb: str, model: Path, files: Mapping[str, Path], *options: str) -> str:
        return execute([str(self.program), verb, str(model), *bindings(files), *options])

    def query(self, verb: str, model: Path, files: Mapping[str, Path], *options: str) -> Any:
        return parse_json(self.call(verb, model, files, *options, "--json"))
