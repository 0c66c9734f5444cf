import numpy as np
import pytest

from command import json_of, refusal_of
from odd_files import all_cases

CASES = all_cases()


@pytest.mark.parametrize(("case", "mentions"), CASES.refusals, ids=[case.name for case, _ in CASES.refusals])
def test_is_refused(case, mentions, tmp_path):
    # The folder is named after the test, so echoing it must not count.
    message = refusal_of("run", *case.write(tmp_path)).replace(str(tmp_path), "").lower()
    for words in mentions:
        assert words in message, case.why


@pytest.mark.parametrize(("case", "expected"), CASES.results, ids=[case.name for case, _ in CASES.results])
def test_runs(case, expected, tmp_path):
    outputs = json_of("run", *case.write(tmp_path), "-o", tmp_path / "outputs")["outputs"]
    assert {output["name"] for output in outputs} == expected.keys()
    for output in outputs:
        np.testing.assert_array_equal(
            np.load(output["file"]), expected[output["name"]], case.why, strict=True
        )
