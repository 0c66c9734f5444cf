"""Lists the timings worst first, and holds them to the targets."""

import statistics
from collections.abc import Sequence

from zoo import report

from .measure import Timing

LOWEST_MODEL, MEAN_OF_MODELS, LOWEST_OPERATOR = 0.8, 1.3, 0.67


def _section(title: str, timings: Sequence[Timing], lowest: float, mean_target: float = 0) -> bool:
    if not timings:
        return True
    ordered = sorted(timings, key=lambda timing: timing.speed)
    rows = [
        [t.name, f"{t.ours_ms:.3f}", f"{t.peer_ms:.3f}", f"{t.speed:.2f}", report.some(t.kernels, 2)]
        for t in ordered
    ]
    report.table(title, ["Case", "Sardonyx, ms", "ONNX Runtime, ms", "Speed", "Kernels"], rows)
    below = sum(timing.speed < lowest for timing in timings)
    mean = statistics.geometric_mean(timing.speed for timing in timings)
    print(f"\n{below} of {len(timings)} are below {lowest}. The lowest is {ordered[0].speed:.2f}.")
    print(f"The geometric mean is {mean:.2f}" + (f", and its target {mean_target}." if mean_target else "."))
    return below == 0 and mean >= mean_target


def show(models: Sequence[Timing], operators: Sequence[Timing]) -> bool:
    """Whether every target is met."""
    models_pass = _section("Small models", models, LOWEST_MODEL, MEAN_OF_MODELS)
    return _section("Operators", operators, LOWEST_OPERATOR) and models_pass
