import importlib
from pathlib import Path

import onnx

from command import json_of
from differential.case import GENERATORS


def test_every_extension_has_a_generator_and_a_definition():
    standard = {f"{schema.domain}.{schema.name}".lstrip(".") for schema in onnx.defs.get_all_schemas()}
    extensions = json_of("operators")["operators"].keys() - standard
    modules = [
        importlib.import_module(f"extensions.{file.stem}") for file in Path(__file__).parent.glob("*_test.py")
    ]
    defined = {operator for module in modules for operator in getattr(module, "DEFINITIONS", {})}
    assert extensions - GENERATORS.keys() == set()
    assert extensions - defined == set()
