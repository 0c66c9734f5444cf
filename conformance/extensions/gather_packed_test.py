"""GatherPacked, whose blocks mean what they do for the standard's DequantizePacked."""

import ml_dtypes
import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper
from onnx.reference import ReferenceEvaluator

from case_files import write_case
from command import json_of
from differential.case import GENERATORS, Case
from differential.extension import extension
from differential.generators.packing import GATHERED_FORMATS, OPSET
from extensions import assert_passes, assert_refused

OPERATOR = "com.microsoft.GatherPacked"
PLAIN_TYPES = {"f32": np.float32, "f16": np.float16, "bf16": ml_dtypes.bfloat16}


def gather_packed(case):
    data, indices = case.inputs
    name = next(n for n, layout in GATHERED_FORMATS.items() if layout.number == case.attribute("packed_type"))
    dtype = helper.tensor_dtype_to_np_dtype(case.attribute("output_dtype", TensorProto.BFLOAT16))
    with np.errstate(all="ignore"):
        if name in PLAIN_TYPES:
            table = data.view(PLAIN_TYPES[name])
        else:
            whole = Case([data.ravel()], {"format": name, "shape": [len(data), case.attribute("K")]}, OPSET)
            (table,) = ReferenceEvaluator(whole.model("DequantizePacked")).run(None, whole.feeds())
        rows = np.where((indices >= 0) & (indices < len(data)), indices, 0)
        return [table[rows].astype(np.float32).astype(dtype)]


DEFINITIONS = {OPERATOR: gather_packed}


def test_agrees_with_its_definition_exactly(tmp_path):
    for seed in range(100):
        case = GENERATORS[OPERATOR].make(np.random.default_rng(seed))
        outputs = {"y0": gather_packed(case)[0]}
        write_case(tmp_path / f"seed_{seed}", case.model(OPERATOR), case.feeds(), outputs, rtol=0, atol=0)
    assert_passes(tmp_path)


def lookup(sizes, **attributes):
    return extension([np.zeros(sizes, np.uint8), np.array([0])], **({"packed_type": 8, "K": 32} | attributes))


@pytest.mark.parametrize(
    ("case", "words"),
    [
        (lookup([2, 36], packed_type=40, K=64), "packed_type 40 is not supported"),
        (lookup([2, 34], packed_type=2**32 + 8), "packed_type 4294967304 is not supported"),
        (lookup([2, 34], K=48), "K must be a multiple of 32"),
        (lookup([2, 0], K=0), "must be at least 1"),
        (lookup([2, 34], output_dtype=TensorProto.DOUBLE), "output_dtype"),
        (lookup([2, 68]), "exactly the blocks"),
        (lookup([0, 34]), "no rows"),
        (lookup([34]), "rank"),
    ],
)
def test_refuses(case, words, tmp_path):
    assert_refused(OPERATOR, case, words, tmp_path)


def test_infers_its_inputs_from_its_output(tmp_path):
    text = """<ir_version: 10, opset_import: ["com.microsoft" : 1]>
        g (uint8[9, ?] data, int64[] indices) => (bfloat16[2, 3, ?] y) {
            y = com.microsoft.GatherPacked<packed_type = 8, K = 64>(data, indices)
        }"""
    onnx.save(onnx.parser.parse_model(text), tmp_path / "model.onnx")
    values = json_of("inspect", tmp_path / "model.onnx")["values"]
    assert [values[name]["shape"] for name in ("data", "indices", "y")] == [[9, 68], [2, 3], [2, 3, 64]]
