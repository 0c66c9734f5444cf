"""The wheel that $SARDONYX_WHEEL names, in a bare venv of the system's Python."""

import os
import re
import zipfile
from pathlib import Path

import pytest

from bare_venv import check_that_it_is_self_contained, check_the_digit_classifier, make_venv
from host import run

WHEEL = Path(os.environ["SARDONYX_WHEEL"])


@pytest.fixture(scope="module")
def venv(tmp_path_factory):
    return make_venv(tmp_path_factory.mktemp("venv"), WHEEL)


def test_it_classifies_a_digit_from_python_and_from_the_command(venv):
    check_the_digit_classifier(venv)


def test_numpy_is_its_one_dependency(venv):
    installed = {line.partition("==")[0] for line in run(venv / "bin/pip", "list", "--format=freeze").split()}
    assert installed - {"pip", "setuptools"} == {"numpy", "sardonyx"}


def test_nothing_is_loaded_from_the_environment(venv):
    check_that_it_is_self_contained(venv)


def test_it_is_manylinux_and_has_types_and_licences():
    assert re.fullmatch(r"sardonyx-[\d.]+-cp311-cp311-manylinux_2_\d+_\w+\.whl", WHEEL.name)
    with zipfile.ZipFile(WHEEL) as wheel:
        names = wheel.namelist()
    for part in ("sardonyx/py.typed", "sardonyx/_native.pyi", "licenses/onednn/", "licenses/nanobind/"):
        assert any(part in name for name in names), part


def test_without_ml_dtypes_a_bfloat16_keeps_its_bits(venv):
    script = """if True:
        import sardonyx
        text = '<ir_version: 10, opset_import: ["" : 21]> g (%s[1] x) => (%s[1] y) { y = Cast <to = %d> (x) }'
        down = sardonyx.InferenceSession((text % ("float", "bfloat16", 16)).encode())
        up = sardonyx.InferenceSession((text % ("bfloat16", "float", 1)).encode())
        (half,) = down.run(None, {"x": [1.0]})
        print(hex(half["bfloat16"][0]), up.run(None, {"x": half})[0][0])
    """
    assert run(venv / "bin/python", "-c", script, cwd=venv).split() == ["0x3f80", "1.0"]
