"""The figures that Sardonyx is meant to reach, and whether a run of the benchmark shows them."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from statistics import geometric_mean

from . import timing
from .sections import (
    BATCH,
    CHAINS,
    DECODING,
    EXTRA,
    FAST_PRECISION,
    FEWER_BITS,
    FLOAT_DECODING,
    ONE_ROW,
    ONE_THREAD,
    PUBLISHED,
    REFERENCES,
    STEPS,
    STREAM,
    TWO_THREADS,
    Section,
)
from .timing import Result

FEWEST_ROUNDS = 5

Results = Mapping[Section, Sequence[Result]]


@dataclass(frozen=True)
class Target:
    title: str
    section: Section
    bound: float
    combine: Callable[[Sequence[float]], float] = geometric_mean
    figure: timing.Figure = timing.run_time
    case: str | None = None
    """None for all of the section's cases."""
    is_cost: bool = False
    """Whether the ratio is ours over theirs, so that the bound is an upper one."""


TARGETS = (
    Target("Speed on two threads, geometric mean", TWO_THREADS, 1.25),
    Target("Speed on two threads, ResNet-50", TWO_THREADS, 1.3, case="resnet50"),
    Target("Speed on two threads, lowest", TWO_THREADS, 1.0, min),
    Target("Speed on one thread, geometric mean", ONE_THREAD, 1.15),
    Target("Speed at batch 8, geometric mean", BATCH, 1.15),
    Target("Speed on changing lengths", STREAM, 1.0),
    Target("Speed on other architectures, lowest", EXTRA, 1.0, min),
    Target("Speed with fewer bits, geometric mean", FEWER_BITS, 1.2),
    Target("Speed with fewer bits, lowest", FEWER_BITS, 0.9, min),
    Target("Speed at fast precision, geometric mean", FAST_PRECISION, 1.1),
    Target("Speed of a token in 4 bits, lowest", DECODING, 1.5, min),
    Target(
        "Speed of a prompt of 512", DECODING, 1.2, figure=timing.prompt_time, case="smollm2_int4 after 512"
    ),
    Target(
        "Speed of a prompt of 2,048", DECODING, 1.2, figure=timing.prompt_time, case="smollm2_int4 after 2048"
    ),
    Target("Speed of a token of SmolLM2", FLOAT_DECODING, 1.3, case="smollm2 after 512"),
    Target("Speed of a token of DistilGPT-2", FLOAT_DECODING, 1.2, case="distilgpt2 after 512"),
    Target("Speed without state, geometric mean", STEPS, 1.15),
    Target("Speed without state, lowest", STEPS, 0.95, min),
    Target("Speed on published forms, geometric mean", PUBLISHED, 1.3),
    Target("Speed on published forms, lowest", PUBLISHED, 0.95, min),
    Target("Speed on one row, lowest", ONE_ROW, 1.0, min),
    Target("Speed of load and first result, geometric mean", TWO_THREADS, 3.0, figure=timing.start_time),
    Target("Peak memory, geometric mean", TWO_THREADS, 0.7, figure=timing.peak_memory, is_cost=True),
    Target("Time per node, element-wise chain", CHAINS, 0.5, case="element-wise", is_cost=True),
    Target("Time per node, alternating chain", CHAINS, 0.5, case="alternating", is_cost=True),
    Target("Speed of the reference backend", REFERENCES, 1.0),
)


@dataclass(frozen=True)
class Verdict:
    target: str
    bound: str
    measured: float | None
    outcome: str


def _judge(target: Target, results: Sequence[Result], rounds: int) -> Verdict:
    bound = f"at {'most' if target.is_cost else 'least'} {target.bound:.2f}"
    speeds = [result.speed(target.figure) for result in results if target.case in (None, result.case.name)]
    if not speeds:
        return Verdict(target.title, bound, None, "not run")
    measured = target.combine([1 / speed for speed in speeds] if target.is_cost else speeds)
    outcome = (
        "met" if (measured <= target.bound if target.is_cost else measured >= target.bound) else "MISSED"
    )
    if len(speeds) < (wanted := 1 if target.case else len(target.section.models)):
        outcome = f"not judged: {len(speeds)} of {wanted} models"
    elif rounds < FEWEST_ROUNDS:
        outcome += f", in only {rounds} of {FEWEST_ROUNDS} rounds"
    return Verdict(target.title, bound, measured, outcome)


def judge(results: Results, rounds: int) -> list[Verdict]:
    return [_judge(target, results.get(target.section, ()), rounds) for target in TARGETS]
