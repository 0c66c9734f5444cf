"""The benchmark's tables."""

from collections.abc import Sequence
from statistics import geometric_mean

from .. import report
from . import sections, synthetic, timing
from .bandwidth import Share
from .limit import Distance, Peak
from .targets import Verdict
from .timing import Figures, Result

METHOD = """\
float32 on two threads, unless stated. Each side runs in a process of its own, and the sides take turns.
A figure is a side's best round. A round is one first run and then the median of the timed runs (the shorter,
if there are two), or their total in the stream.
Speed is the better peer's time over ours, so above 1 is a win.
OpenVINO is told the input sizes before it compiles, except in the stream; the others load the dynamic graph.
The peers' load time excludes imports, and their memory includes Python and NumPy."""


def _number(value: float) -> str:
    """About three significant digits, and never an exponent."""
    return f"{value:,.{sum(value < bound for bound in (0.1, 1, 10, 100))}f}"


def _compare(title: str, results: Sequence[Result], figure: timing.Figure, *, is_cost: bool = False) -> None:
    sides = max((result.case.sides for result in results), key=len)  # A case may lack the last peer.

    def cells(result: Result) -> list[str]:
        return [*map(_number, result.best(figure)), *("refuses it" for _ in sides[len(result.case.sides) :])]

    ratios = [1 / result.speed(figure) if is_cost else result.speed(figure) for result in results]
    rows = [
        [result.case.name, *cells(result), f"{ratio:.2f}"]
        for result, ratio in zip(results, ratios, strict=True)
    ]
    if len(results) > 2:
        rows.append(["geometric mean", *("" for _ in sides), f"{geometric_mean(ratios):.2f}"])
    report.table(title, ["Case", *sides, "Ours over theirs" if is_cost else "Speed"], rows)


def _microseconds_per_node(figures: Figures) -> float:
    return 1000 * figures.run_ms / synthetic.CHAIN_NODES


def print_section(section: sections.Section, results: Sequence[Result]) -> None:
    if section is sections.CHAINS:
        _compare(f"{section.title}, microseconds per node", results, _microseconds_per_node, is_cost=True)
    elif results[0].case.decodes:
        _compare(f"{section.title}, ms for a token", results, timing.run_time)
        _compare(f"{section.title}, ms for the prompt", results, timing.prompt_time)
    else:
        _compare(f"{section.title}, ms", results, timing.run_time)
    if section not in (sections.ONE_THREAD, sections.BATCH):  # Their notes would repeat those of two threads.
        print("", *(f"- {result.case.name}: {result.case.note}" for result in results), sep="\n")
    if section is sections.TWO_THREADS:
        _compare("Load and first result, ms", results, timing.start_time)
        _compare("Peak memory, MiB", results, timing.peak_memory, is_cost=True)
        bare = geometric_mean(1 / result.speed(timing.own_memory) for result in results)
        print(f"\nWithout Python and NumPy in the peers' figures, the geometric mean is {bare:.2f}.")


def print_distances(peak: Peak, distances: Sequence[Distance]) -> None:
    title = (
        f"Distance from the arithmetic limit. The peak is {peak.gflops_per_second:.0f} GFLOP/s: the fastest\n"
        f"run of any side ({peak.side}) on the products that stay in the cache. FLOPs are those of\n"
        "`sardonyx inspect`, which counts direct convolutions, so Winograd's can pass the limit."
    )
    rows = [
        [row.model, *map(_number, (row.gflop, row.limit_ms, row.run_ms)), f"{row.limit_ms / row.run_ms:.0%}"]
        for row in distances
    ]
    report.table(title, ["Model", "GFLOP", "At the peak, ms", "Sardonyx, ms", "Share of the peak"], rows)


def print_shares(bandwidth: float, shares: Sequence[Share]) -> None:
    title = (
        f"Share of the memory's bandwidth, which is {bandwidth:.1f} GB/s for two threads that only read.\n"
        "A token reads each weight that it multiplies, and the KV cache, once."
    )
    rows = [[row.case, _number(row.megabytes), _number(row.token_ms), f"{row.share:.0%}"] for row in shares]
    report.table(title, ["Case", "MB for a token", "Sardonyx, ms", "Share"], rows)


def print_verdicts(verdicts: Sequence[Verdict]) -> None:
    rows = [
        [v.target, v.bound, "" if v.measured is None else f"{v.measured:.3f}", v.outcome] for v in verdicts
    ]
    report.table("Targets, as ratios to the better peer", ["Target", "Bound", "Measured", "Outcome"], rows)
