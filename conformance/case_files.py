"""Where ONNX's test data is, and how to write more in its layout."""

import json
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import onnx
from onnx import numpy_helper

Array: TypeAlias = np.ndarray[Any, Any]

# `./dev` sets the variable, and `./dev suite` fills the folder.
SUITE = Path(os.environ.get("ONNX_TEST_DATA", "ONNX_TEST_DATA is not set"))
EXCEPTIONS = Path(__file__).parent / "exceptions.json"


def excepted_cases() -> list[str]:
    return [name for rule in json.loads(EXCEPTIONS.read_text())["rules"] for name in rule["cases"]]


def model(text: str, /, opset: int = 18, **initializers: Array) -> onnx.ModelProto:
    """A model from a graph in ONNX's text syntax: "(float[2] x) => (float[2] y) { y = Add(x, w) }"."""
    ir_version = 8 if opset <= 18 else 10
    domains = {"": opset, "com.microsoft": 1, "ai.onnx.ml": 5 if "TreeEnsemble(" in text else 3}
    imports = ", ".join(f'"{domain}" : {version}' for domain, version in domains.items() if domain in text)
    parsed = onnx.parser.parse_model(f"<ir_version: {ir_version}, opset_import: [{imports}]> g {text}")
    parsed.graph.initializer.extend(numpy_helper.from_array(v, name) for name, v in initializers.items())
    return parsed


def write_data_set(folder: Path, inputs: Mapping[str, Array], outputs: Mapping[str, Array]) -> None:
    """Each file holds its tensor's name."""
    folder.mkdir(parents=True)
    for stem, arrays in (("input", inputs), ("output", outputs)):
        for index, (name, array) in enumerate(arrays.items()):
            onnx.save_tensor(numpy_helper.from_array(array, name), folder / f"{stem}_{index}.pb")


def write_case(
    folder: Path,
    proto: onnx.ModelProto,
    inputs: Mapping[str, Array],
    outputs: Mapping[str, Array],
    **tolerances: float,
) -> Path:
    write_data_set(folder / "test_data_set_0", inputs, outputs)
    onnx.save(proto, folder / "model.onnx")
    if tolerances:
        (folder / "data.json").write_text(json.dumps(tolerances))
    return folder
