"""Prints results as Markdown on standard output, and progress on standard error."""

import sys
from collections.abc import Sequence

from .inputs import Sizes


def progress(message: str) -> None:
    print(message, file=sys.stderr, flush=True)


def describe(sizes: Sizes) -> str:
    return " ".join(f"{name}={size}" for name, size in sizes.items())


def table(title: str, header: Sequence[str], rows: Sequence[Sequence[str]]) -> None:
    """Columns are padded, so that the table also reads well in a terminal."""
    widths = [max(3, *map(len, column)) for column in zip(header, *rows, strict=True)]
    print(f"\n{title}\n")
    for row in (header, ["-" * width for width in widths], *rows):
        print("| " + " | ".join(cell.ljust(width) for cell, width in zip(row, widths, strict=True)) + " |")
    sys.stdout.flush()


def failures(messages: Sequence[str]) -> None:
    if messages:
        print()
    for message in messages:
        print(f"FAILED {message}", flush=True)


def some(items: Sequence[str], shown: int = 3) -> str:
    """The first few items: one fault tends to repeat in every layer."""
    rest = f"; and {len(items) - shown} more" if len(items) > shown else ""
    return "; ".join(items[:shown]) + rest
