from pathlib import Path
from xml.etree import ElementTree

import pytest

from . import chart, sections, targets
from .timing import Case, Figures, Result


def result(name, *times_by_side):
    case = Case(name, Path(), [{}], runs=1)
    rounds = ([Figures(ms, ms, ms, ms, ms, 0) for ms in times] for times in times_by_side)
    return Result(case, dict(zip(case.sides, rounds, strict=True)))


def verdicts(speeds, rounds=5):
    models = zip(sections.TWO_THREADS.models, speeds, strict=False)
    results = [result(model.name, [1], [speed], [99]) for model, speed in models]
    judged = targets.judge({sections.TWO_THREADS: results}, rounds)
    return {verdict.target: (verdict.measured, verdict.outcome) for verdict in judged}


def test_speed_sets_our_best_round_against_the_better_peers():
    assert result("any", [5, 2], [9, 6], [3, 20]).speed() == 1.5


def test_one_slow_model_misses_only_the_lowest_bound():
    judged = verdicts([2, 2, 2, 2, 2, 0.5])
    assert judged["Speed on two threads, geometric mean"] == (pytest.approx(16 ** (1 / 6)), "met")
    assert judged["Speed on two threads, lowest"] == (0.5, "MISSED")
    assert judged["Speed on one thread, geometric mean"] == (None, "not run")


@pytest.mark.parametrize(("speed", "outcome"), [(2, "met"), (1.25, "MISSED")])
def test_memory_has_an_upper_bound(speed, outcome):
    assert verdicts([speed] * 6)["Peak memory, geometric mean"] == (pytest.approx(1 / speed), outcome)


def test_a_partial_run_says_so():
    assert verdicts([2, 2])["Speed on two threads, lowest"][1] == "not judged: 2 of 6 models"
    assert verdicts([2] * 6, rounds=1)["Speed on two threads, lowest"][1] == "met, in only 1 of 5 rounds"


def test_the_chart_draws_a_loss_as_long_as_the_same_win():
    svg = ElementTree.fromstring(chart.draw("a < b", {"group": {"win": 2, "loss": 0.5}}))
    outlines = {path.get("fill"): path.get("d") for path in svg.findall("{*}path")}
    assert f"H{chart.CENTRE + chart.DOUBLING}L" in outlines[chart.FASTER]
    assert f"H{chart.CENTRE - chart.DOUBLING}L" in outlines[chart.SLOWER]
