"""How far each model is from the time that its arithmetic alone would take."""

from collections.abc import Sequence
from dataclasses import dataclass

from ..command import Sardonyx
from .timing import Case, Result


@dataclass(frozen=True)
class Peak:
    """The fastest that any side multiplied matrices in the cache. The CPU can do at least this."""

    gflops_per_second: float
    side: str


@dataclass(frozen=True)
class Distance:
    model: str
    gflop: float
    limit_ms: float
    run_ms: float


def _gflop(sardonyx: Sardonyx, case: Case) -> float | None:
    shapes = (f"--shape={name}={','.join(map(str, array.shape))}" for name, array in case.sets[0].items())
    flops = sardonyx.query("inspect", case.file, {}, *shapes)["flops"]
    return flops / 1e9 if isinstance(flops, int) else None


def peak(sardonyx: Sardonyx, products: Result) -> Peak:
    milliseconds, side = min(
        zip(products.best(lambda figures: figures.min_ms), products.case.sides, strict=True)
    )
    gflop = _gflop(sardonyx, products.case)
    assert gflop is not None, "every shape of the products is fixed"
    return Peak(1000 * gflop / milliseconds, side)


def distances(sardonyx: Sardonyx, results: Sequence[Result], machine: Peak) -> list[Distance]:
    """Leaves out a model whose FLOPs depend on its data."""
    return [
        Distance(result.case.name, gflop, 1000 * gflop / machine.gflops_per_second, result.best()[0])
        for result in results
        if (gflop := _gflop(sardonyx, result.case))
    ]
