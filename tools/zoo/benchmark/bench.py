"""The benchmark: times each section, prints its tables, and keeps the figures."""

import importlib.metadata
import json
import os
import platform
import tempfile
import time
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from .. import report
from ..catalog import Model
from ..command import CommandError, Sardonyx
from . import bandwidth, chart, limit, llama, sections, tables, targets, timing
from .sections import Section
from .targets import Results
from .timing import Result


@dataclass(frozen=True)
class Settings:
    sections: Sequence[Section]
    rounds: int
    json_file: Path | None
    chart_file: Path | None


def _cpu() -> str:
    lines = Path("/proc/cpuinfo").read_text().splitlines()
    names = (line.split(":", 1)[1].strip() for line in lines if line.startswith("model name"))
    return f"{next(names, platform.machine())}, {len(os.sched_getaffinity(0))} logical cores"


def _versions() -> dict[str, str]:
    packages = ("onnxruntime", "onnxruntime-genai", "openvino", "onnx")
    return {name: importlib.metadata.version(name) for name in packages} | {"llama-cpp-python": llama.VERSION}


def _time_section(
    section: Section, workshop: sections.Workshop, rounds: int, failures: list[str]
) -> list[Result]:
    """A case that fails does not hide the others."""
    try:
        cases = list(section.cases(workshop))
    except CommandError as error:
        failures.append(f"{section.name}: {error}")
        return []
    results, start = [], time.monotonic()
    for case in cases:
        try:
            results.append(timing.alternate(workshop.sardonyx, case, rounds))
        except CommandError as error:
            failures.append(f"{section.name}: {case.name} on {error}")
    report.progress(f"{section.name} took {time.monotonic() - start:.1f} s")
    return results


def _report_limit(sardonyx: Sardonyx, results: Results) -> dict[str, Any] | None:
    if sections.PEAK not in results:
        return None
    peak = limit.peak(sardonyx, results[sections.PEAK][0])
    alike = (sections.TWO_THREADS, sections.EXTRA, sections.OTHERS)
    distances = limit.distances(sardonyx, [result for s in alike for result in results.get(s, ())], peak)
    tables.print_distances(peak, distances)
    return {"peak": asdict(peak), "models": [asdict(distance) for distance in distances]}


def _report_bandwidth(results: Results) -> dict[str, Any] | None:
    if not (decoded := [row for rows in results.values() for row in rows if row.case.decodes]):
        return None
    gigabytes = bandwidth.measure()
    shares = bandwidth.shares(decoded, gigabytes)
    tables.print_shares(gigabytes, shares)
    return {"gb_per_second": gigabytes, "cases": [asdict(share) for share in shares]}


def _record(result: Result) -> dict[str, Any]:
    """Every round, not only the best, so that the spread can be judged."""
    case = result.case
    rounds = {side: [asdict(figures) for figures in result.rounds[side]] for side in case.sides}
    return {
        "note": case.note,
        "threads": case.threads,
        "runs": case.runs,
        "speed": result.speed(),
        "rounds": rounds,
    }


def _chart(results: Results) -> str:
    groups = {
        section.title: {result.case.name: result.speed() for result in rows}
        for section, rows in results.items()
        if section not in (sections.PEAK, sections.REFERENCES)
    }
    if rows := results.get(sections.TWO_THREADS):
        groups["Load and first result"] = {row.case.name: row.speed(timing.start_time) for row in rows}
    title = "Speed of Sardonyx over the better peer"
    return chart.draw(title, groups)


def run(sardonyx: Sardonyx, models: Sequence[Model], settings: Settings) -> list[str]:
    """Returns what could not be timed. A missed target is a result, not a failure."""
    versions = ", ".join(f"{package} {version}" for package, version in _versions().items())
    print(f"{_cpu()}; {versions}; rounds: {settings.rounds}.\n{tables.METHOD}")
    results: dict[Section, list[Result]] = {}
    failures: list[str] = []
    with tempfile.TemporaryDirectory() as scratch:
        for section in settings.sections:
            workshop = sections.Workshop(sardonyx, list(filter(section.takes, models)), Path(scratch))
            if rows := _time_section(section, workshop, settings.rounds, failures):
                results[section] = rows
                tables.print_section(section, rows)
        try:
            arithmetic = _report_limit(sardonyx, results)
        except CommandError as error:
            arithmetic = None
            failures.append(f"counting FLOPs: {error}")
    memory = _report_bandwidth(results)
    verdicts = targets.judge(results, settings.rounds)
    tables.print_verdicts(verdicts)
    if settings.json_file:
        record = {
            "cpu": _cpu(),
            "versions": _versions(),
            "rounds": settings.rounds,
            "sections": {
                s.name: {row.case.name: _record(row) for row in rows} for s, rows in results.items()
            },
            "limit": arithmetic,
            "bandwidth": memory,
            "targets": [asdict(verdict) for verdict in verdicts],
            "failures": failures,
        }
        settings.json_file.write_text(json.dumps(record, indent=2) + "\n")
    if settings.chart_file:
        settings.chart_file.write_text(_chart(results), encoding="utf-8")
    return failures
