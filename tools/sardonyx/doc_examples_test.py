"""Runs the examples in docs/: each indented line that starts with "$ ", and compares the lines under it.

A page's commands run in order, in one folder. "..." stands for any lines. Numbers need only be close, and
what depends on the machine can be anything: times, sizes in memory, rounding errors and kernels' names.
"""

import math
import os
import re
import subprocess
import textwrap

import pytest

from command import BINARY, ROOT, backends, has_image_codecs

# A command with its continuation lines, then the rest of the indented block up to the next command.
EXAMPLE = re.compile(r"^    \$ ((?:.*\\\n)*.*(?:\n    > .*)*)\n((?:\n*    (?!\$ ).*\n)*)", re.MULTILINE)
NUMBER = re.compile(r"(-?\d+(?:\.\d+)?(?:e[-+]\d+)?)")
KERNEL = re.compile(r"\[\w+:\w+\]$")
PAGES = sorted(page for page in (ROOT / "docs").glob("*.md") if "\n    $ sardonyx " in page.read_text())


def is_same_line(shown, printed):
    shown_parts, printed_parts = (
        NUMBER.split(" ".join(KERNEL.sub("", line).split())) for line in (shown, printed)
    )
    if shown_parts[::2] != printed_parts[::2]:
        return False
    is_measured = re.search(r"\d (ms|MiB)\b|(worst|agrees) to ", shown)
    numbers = zip(shown_parts[1::2], printed_parts[1::2], strict=True)
    return is_measured or all(math.isclose(float(a), float(b), rel_tol=1e-3) for a, b in numbers)


def matches(shown, printed):
    if not shown:
        return not printed
    if shown[0].strip() == "...":
        return any(matches(shown[1:], printed[skipped:]) for skipped in range(len(printed) + 1))
    return bool(printed) and is_same_line(shown[0], printed[0]) and matches(shown[1:], printed[1:])


def can_run(command, shown):
    reads_pictures = "scans" in command or (command.startswith("sardonyx") and ".png" in command)
    if (reads_pictures or ".png" in shown) and not has_image_codecs():
        return False
    return "onednn" not in command + shown or "onednn" in backends()


def test_comparison_notices_a_difference():
    assert matches(["a  1.00001", "...", "took 2 ms"], ["a 1", "b", "c", "took 31.5 ms"])
    for printed in (["a 1.1"], ["b 1"], ["a 1", "b"], []):
        assert not matches(["a 1"], printed)


def test_pages_about_the_command_have_examples():
    assert {"cli.md", "debugging.md", "inputs.md", "tables.md"} <= {page.name for page in PAGES}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_examples_print_what_the_page_shows(page, tmp_path):
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    (tmp_path / "bin").mkdir()
    (tmp_path / "bin/sardonyx").symlink_to(BINARY)
    environment = {**os.environ, "PATH": f"{tmp_path / 'bin'}{os.pathsep}{os.environ['PATH']}"}
    for command, shown in EXAMPLE.findall(page.read_text()):
        if not can_run(command, shown):
            continue
        result = subprocess.run(
            ["bash", "-c", "exec 2>&1\n" + command.replace("\n    > ", "\n")],
            cwd=tmp_path,
            env=environment,
            capture_output=True,
            text=True,
        )
        report = f"$ {command}\n{result.stdout}"
        assert result.returncode in ((2,) if "error: " in shown else (0, 1)), report
        assert matches(textwrap.dedent(shown).splitlines(), result.stdout.splitlines()), report
