"""Draws speed ratios as an SVG bar chart.

Bars grow from the line at 1.0 on a logarithmic scale, so half the speed is as long a bar as twice the speed.
"""

import math
from collections.abc import Iterator, Mapping
from html import escape

Groups = Mapping[str, Mapping[str, float]]
"""The ratios by a group's title, and then by a bar's label."""

WIDTH, MARGIN, ROW, TOP = 640, 16, 16, 66
CENTRE, DOUBLING = 384, 104
"""Where 1.0 is, and how far from it 2.0 is."""
TICKS = (0.25, 0.5, 1, 2, 4)
FASTER, SLOWER, INK, FAINT, GRID = "#2b6cb0", "#d9480f", "#1a202c", "#5a6472", "#e2e6eb"


def _x(ratio: float) -> float:
    return round(CENTRE + DOUBLING * math.log2(min(max(ratio, TICKS[0]), TICKS[-1])), 1)


def _text(
    x: float, y: float, words: str, anchor: str = "start", fill: str = INK, weight: str = "normal"
) -> str:
    style = f'text-anchor="{anchor}" fill="{fill}" font-weight="{weight}"'
    return f'<text x="{x:g}" y="{y}" {style}>{escape(words)}</text>'


def _rule(ratio: float, bottom: int, colour: str) -> str:
    return f'<path d="M{_x(ratio):g} {TOP}V{bottom}" stroke="{colour}"/>'


def _bar(y: int, label: str, ratio: float) -> Iterator[str]:
    """A bar that would leave the scale ends in a point."""
    end = _x(ratio)
    colour, anchor, outwards = (FASTER, "start", 1) if ratio >= 1 else (SLOWER, "end", -1)
    shoulder = end if TICKS[0] <= ratio <= TICKS[-1] else end - 6 * outwards
    yield _text(MARGIN + 10, y, label)
    outline = f"M{CENTRE} {y - 10}H{shoulder:g}L{end:g} {y - 4}L{shoulder:g} {y + 2}H{CENTRE}z"
    yield f'<path d="{outline}" fill="{colour}"/>'
    yield _text(end + 4 * outwards, y, f"{ratio:.2f}" if ratio < 10 else f"{ratio:.0f}", anchor, colour)


def draw(title: str, groups: Groups) -> str:
    marks, y = [], TOP - 8
    for heading, ratios in groups.items():
        y += ROW + 6
        marks.append(_text(MARGIN, y, heading, weight="bold"))
        for label, ratio in ratios.items():
            y += ROW
            marks.extend(_bar(y, label, ratio))
    bottom = y + 8
    height = bottom + MARGIN
    lines = (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{height}" '
        f'viewBox="0 0 {WIDTH} {height}" font-family="sans-serif" font-size="11">',
        f"<title>{escape(title)}</title>",
        f'<rect width="{WIDTH}" height="{height}" fill="white"/>',
        _text(MARGIN, 22, title, weight="bold"),
        _text(CENTRE - 10, TOP - 22, "← slower", "end", SLOWER),
        _text(CENTRE + 10, TOP - 22, "faster →", "start", FASTER),
        *(_text(_x(tick), TOP - 6, str(float(tick)), "middle", FAINT) for tick in TICKS),
        *(_rule(tick, bottom, GRID) for tick in TICKS),
        *marks,
        _rule(1, bottom, INK),
        "</svg>",
    )
    return "\n".join(lines) + "\n"
