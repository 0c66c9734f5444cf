"""Holds each extension operator to its definition in NumPy, on the seeded cases of `differential`.

A `<family>_test.py` maps its operators to their definitions in `DEFINITIONS`, and checks each of them:

    @pytest.mark.parametrize("operator", DEFINITIONS)
    def test_agrees_with_its_definition(operator, tmp_path):
        assert_agrees(operator, DEFINITIONS[operator], tmp_path)
"""

from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
import onnx

from case_files import write_case
from command import backends, conformance, failures_in, refusal_of
from differential.case import GENERATORS, Array, Case
from differential.generators import load_generators

SEEDS = 40

load_generators()


def given(case: Case, count: int) -> list[Array | None]:
    """The first `count` inputs, with None for those that are left out."""
    return [*case.inputs, *[None] * count][:count]


def plus(x: Array, *terms: Array | None) -> Array:
    """The sum in float64 of those that are not None."""
    return sum((term for term in terms if term is not None), x.astype(np.float64))


def write(folder: Path, operator: str, case: Case, results: Sequence[Array]) -> None:
    """A result in float64 stands for one in float32, unless the first input is in float64 too."""
    model = case.model(operator)
    is_double = case.has_input(0) and case.input(0).dtype == np.float64
    arrays = [y.astype(np.float32) if y.dtype == np.float64 and not is_double else y for y in results]
    outputs = dict(zip((output.name for output in model.graph.output), arrays, strict=False))
    rtol, atol = (4e-3, 4e-3) if any(y.dtype == np.float16 for y in arrays) else (1e-4, 1e-5)
    write_case(folder, model, case.feeds(), outputs, rtol=rtol, atol=atol)


def assert_passes(folder: Path) -> None:
    for backend in backends():
        for options in ([], ["--freeze"]):
            assert failures_in(conformance(folder, "--backend", backend, *options)) == {}, (backend, options)


def assert_agrees(operator: str, definition: Callable[[Case], Sequence[Array]], folder: Path) -> None:
    for seed in range(SEEDS):
        case = GENERATORS[operator].make(np.random.default_rng(seed))
        write(folder / f"seed_{seed}", operator, case, definition(case))
    assert_passes(folder)


def assert_refused(operator: str, case: Case, words: str, folder: Path) -> None:
    """The message must name the operator, and then have the words."""
    onnx.save(case.model(operator), folder / "model.onnx")
    for name, array in case.feeds().items():
        onnx.save_tensor(onnx.numpy_helper.from_array(array, name), folder / f"{name}.pb")
    inputs = [f"{name}={folder / name}.pb" for name in case.feeds()]
    for backend in backends():
        message = refusal_of("run", folder / "model.onnx", *inputs, "--backend", backend)
        assert words in message.partition(operator.rpartition(".")[2])[2], message
