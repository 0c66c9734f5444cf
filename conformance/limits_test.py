import re

import pytest

from command import output_of
from past_limits import GROWING_SIZES, LIMITS, growing_size

each_limit = pytest.mark.parametrize("limit", LIMITS, ids=[limit.name for limit in LIMITS])


@each_limit
def test_inside_is_accepted(limit, tmp_path):
    result = limit.call(limit.write(limit.inside, tmp_path))
    assert result.returncode == 0, result.stderr


@each_limit
def test_past_is_refused_with_the_limit(limit, tmp_path):
    result = limit.call(limit.write(limit.past, tmp_path))
    assert result.returncode == 2, result.stderr
    assert re.search(limit.message, result.stderr), result.stderr


@pytest.mark.parametrize("step", GROWING_SIZES.values(), ids=GROWING_SIZES)
@pytest.mark.parametrize(("steps", "is_unknown"), [(2, False), (2000, True)])
def test_expression_past_the_limit_becomes_unknown(step, steps, is_unknown, tmp_path):
    (tmp_path / "model").write_text(growing_size(step, steps))
    assert ("float32 [?]" in output_of("inspect", tmp_path / "model")) == is_unknown
