from collections import Counter

from cliffs.models import MODELS
from cliffs.operators import SWEEP
from cliffs.untimed import UNTIMED
from command import json_of


def test_every_operator_has_a_case_or_a_reason():
    operators = set(json_of("operators")["operators"])
    timed = {case.subject for case in SWEEP}
    assert operators - timed - UNTIMED == set()
    assert (timed | UNTIMED) - operators == set()
    assert timed & UNTIMED == set()


def test_each_case_holds_the_operator_that_it_is_named_for():
    for case in SWEEP:
        assert case.subject in {f"{node.domain}.{node.op_type}".lstrip(".") for node in case.parse().node}


def test_names_are_unique():
    assert [name for name, count in Counter(case.name for case in MODELS + SWEEP).items() if count > 1] == []
