import onnx
import pytest

from retyping.batch import run_all
from retyping.elements import assert_agree, type_of
from retyping.samples import newest_schemas
from retyping.trials import constraints_of, trials_of

CONSTRAINTS = [(operator, name) for operator in sorted(newest_schemas()) for name in constraints_of(operator)]


def assert_trial_agrees(trial, original, retyped):
    for name in trial.retyped.outputs:
        for actual, expected in zip(retyped[name], original[name], strict=True):
            if name in trial.typed_outputs:
                assert type_of(actual) == trial.kind
            assert_agree(actual, expected)


@pytest.mark.parametrize(("operator", "constraint"), CONSTRAINTS)
def test_every_allowed_type(operator, constraint, tmp_path):
    trials = list(trials_of(operator, constraint))
    assert {trial.kind for trial in trials} == set(constraints_of(operator)[constraint])

    schema = newest_schemas()[operator]
    samples = {}
    for index, trial in enumerate(trials):
        samples[f"{index} original of {trial.name}"] = trial.original
        samples[f"{index} {trial.name}"] = trial.retyped
    opsets = {"": onnx.defs.onnx_opset_version()}
    if schema.domain or onnx.defs.get_schema(operator).deprecated:
        opsets[schema.domain] = schema.since_version
    results = iter(run_all(samples, opsets, tmp_path).values())

    for trial, original, retyped in zip(trials, results, results, strict=True):
        try:
            assert_trial_agrees(trial, original, retyped)
        except AssertionError as error:
            error.add_note(trial.name)
            raise
