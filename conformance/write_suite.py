"""Writes ONNX's conformance suite as files, unless the folder already holds it.

usage: write_suite.py FOLDER

The node cases are those of the installed onnx, which has them as code. The cases that were converted from
PyTorch come from the last release that shipped them.
"""

import json
import shutil
import subprocess
import sys
import tempfile
import warnings
from pathlib import Path
from typing import Any

import ml_dtypes
import numpy as np
import onnx
from onnx import numpy_helper
from onnx.backend.test.case.node import collect_testcases
from onnx.backend.test.case.test_case import TestCase

DATA = "backend/test/data"
LAST_WITH_PYTORCH_CASES = "onnx==1.22.0"
# ONNX's own runner allows this much wherever an output is bfloat16.
BFLOAT16_RTOL = 2**-6


def serialized(value: Any, declared: onnx.ValueInfoProto) -> bytes:
    converters: dict[str | None, Any] = {
        "map_type": numpy_helper.from_dict,
        "sequence_type": numpy_helper.from_list,
        "optional_type": numpy_helper.from_optional,
    }
    if convert := converters.get(declared.type.WhichOneof("value")):
        value = convert(value, declared.name)
    elif not isinstance(value, onnx.TensorProto):
        value = numpy_helper.from_array(np.asarray(value), declared.name)
    return bytes(value.SerializeToString())


def write_node_case(case: TestCase, folder: Path) -> None:
    assert case.model is not None and case.data_sets is not None
    graph = case.model.graph
    folder.mkdir(parents=True)
    onnx.save(case.model, folder / "model.onnx")
    is_bfloat16 = any(y.type.tensor_type.elem_type == onnx.TensorProto.BFLOAT16 for y in graph.output)
    rtol = max(case.rtol, BFLOAT16_RTOL) if is_bfloat16 else case.rtol
    (folder / "data.json").write_text(json.dumps({"rtol": rtol, "atol": case.atol}))
    for number, (inputs, outputs) in enumerate(case.data_sets):
        data = folder / f"test_data_set_{number}"
        data.mkdir()
        for stem, values, declared in (("input", inputs, graph.input), ("output", outputs, graph.output)):
            for index, (value, info) in enumerate(zip(values, declared, strict=True)):
                (data / f"{stem}_{index}.pb").write_bytes(serialized(value, info))


def copy_pytorch_cases(suite: Path) -> None:
    with tempfile.TemporaryDirectory() as target:
        install = ["install", "--quiet", "--root-user-action=ignore", "--no-deps", "--no-compile"]
        subprocess.run(
            [sys.executable, "-m", "pip", *install, "--target", target, LAST_WITH_PYTORCH_CASES], check=True
        )
        for group in Path(target, "onnx", DATA).glob("pytorch-*"):
            shutil.copytree(group, suite / group.name)


def main() -> None:
    suite = Path(sys.argv[1])
    stamp = suite / "made-from.txt"
    sources = f"onnx {onnx.__version__}, ml_dtypes {ml_dtypes.__version__}\n{Path(__file__).read_text()}"
    if stamp.exists() and stamp.read_text() == sources:
        return
    print(f"Writing the cases of ONNX {onnx.__version__} to {suite}", file=sys.stderr)
    shutil.rmtree(suite, ignore_errors=True)
    shutil.copytree(Path(onnx.__file__).parent / DATA, suite)
    copy_pytorch_cases(suite)
    warnings.simplefilter("ignore")  # Cases overflow and divide by zero on purpose.
    for case in collect_testcases(None):
        write_node_case(case, suite / "node" / case.name)
    stamp.write_text(sources)


if __name__ == "__main__":
    main()
