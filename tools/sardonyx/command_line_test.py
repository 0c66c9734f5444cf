"""`--help` and `--version`."""

import re

import pytest

from command import backends, output_of, refusal_of


@pytest.mark.parametrize(
    "command", ["run", "inspect", "explain", "compare", "bench", "conformance", "operators"]
)
def test_help_fits_the_terminal_and_its_examples_use_its_options(command):
    text = output_of(command, "--help")
    assert max(len(line) for line in text.splitlines()) <= 80
    options, _, examples = text.partition("EXAMPLES")
    assert f"  sardonyx {command} " in examples
    assert set(re.findall(r"--[a-z-]+", examples)) <= set(re.findall(r"--[a-z-]+", options))


def test_the_overview_fits_the_terminal():
    assert max(len(line) for line in output_of("--help").splitlines()) <= 80


def test_version_has_the_libraries_and_the_instruction_set():
    fields = dict(line.split(": ") for line in output_of("--version").splitlines()[1:])
    is_fast = "onednn" in backends()
    assert "ONNX 1." in fields["libraries"]
    assert ("oneDNN 3." in fields["libraries"]) == is_fast
    assert (fields["instruction set"] != "portable") == is_fast


@pytest.mark.parametrize(
    ("arguments", "meant"),
    [(["compaer", "m.onnx"], "compare"), (["run", "m.onnx", "--check-finit"], "--check-finite")],
)
def test_a_mistyped_word_gets_a_suggestion(arguments, meant):
    assert f'did you mean "{meant}"' in refusal_of(*arguments)
