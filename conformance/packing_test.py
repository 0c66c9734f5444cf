"""Holds Pack, Unpack and DequantizePacked to ONNX's Python reference exactly. Its suite has three formats."""

import numpy as np
import onnx
import pytest
from onnx import TensorProto
from onnx.reference import ReferenceEvaluator

from case_files import model, write_case
from command import json_of
from differential.case import GENERATORS, Case
from differential.generators.packing import FLOATS, FORMATS, OPSET, blocks_case
from extensions import assert_passes, assert_refused


def write_exact(folder, operator, case):
    proto = case.model(operator)
    with np.errstate(all="ignore"):
        (y,) = ReferenceEvaluator(proto).run(None, case.feeds())
    write_case(folder, proto, case.feeds(), {"y0": y}, rtol=0, atol=0)


@pytest.mark.parametrize("operator", ["Pack", "Unpack", "DequantizePacked"])
def test_agrees_with_the_reference(operator, tmp_path):
    for seed in range(60):
        write_exact(
            tmp_path / f"seed_{seed}", operator, GENERATORS[operator].make(np.random.default_rng(seed))
        )
    assert_passes(tmp_path)


def test_every_format_gives_every_type(tmp_path):
    rng = np.random.default_rng(0)
    for name in FORMATS:
        for output_type in FLOATS:
            case = blocks_case(rng, name, [2, 3], output_type)
            write_exact(tmp_path / f"{name.removeprefix('gguf:')}_{output_type}", "DequantizePacked", case)
    assert_passes(tmp_path)


def test_every_codebook_entry_and_scale_byte_is_right(tmp_path):
    """Enough random blocks to draw each of a codebook's entries 16 times on average."""
    blocks = {"iq1_s": 1024, "iq2_xxs": 128, "iq2_xs": 256, "iq2_s": 512, "iq3_xxs": 64, "iq3_s": 128}
    for name, count in (blocks | {"mxfp4": 4096, "nvfp4": 1024}).items():
        case = blocks_case(np.random.default_rng(0), f"gguf:{name}", [count], None)
        write_exact(tmp_path / name, "DequantizePacked", case)
    assert_passes(tmp_path)


def u8(*values):
    return np.array(values, np.uint8)


def count(value):
    return np.array(value, np.int64)


BLOCK = np.zeros(18, np.uint8)
Q4_0 = {"format": "gguf:q4_0", "shape": [32]}
TERNARY = {"radix": 3, "group_size": 5}

REFUSALS = [
    ("Pack", [u8(1)], {}, "either bits, or radix and group_size"),
    ("Pack", [u8(1)], {"bits": 2, **TERNARY}, "either bits, or radix and group_size"),
    ("Pack", [u8(1)], {"radix": 3}, "group_size"),
    ("Pack", [u8(1)], {"group_size": 3}, "radix"),
    ("Pack", [u8(1)], {"bits": 9}, "bits must be from 1 to 8"),
    ("Pack", [u8(0)], {"radix": 1, "group_size": 2**62}, "radix must be from 2 to 256"),
    ("Pack", [u8(1)], {"radix": 3, "group_size": 0}, "group_size"),
    ("Pack", [u8(1)], {"radix": 2, "group_size": 63}, "must fit in int64"),
    ("Pack", [u8(1)], {"bits": 2, "output_type": TensorProto.UINT16}, "uint8 or uint32"),
    ("Pack", [u8(1)], {"bits": 2, "axis": 1}, "axis"),
    ("Pack", [np.array(1, np.uint8)], {"bits": 2}, "axis"),
    ("Pack", [np.ones(1, np.int8)], {"bits": 2}, "int8"),
    ("Pack", [u8(1, 4)], {"bits": 2}, "codes must be below 4"),
    ("Unpack", [u8(243), count(5)], TERNARY, "must be below 3^5"),
    ("Unpack", [u8(1), count(6)], TERNARY, "just enough words"),
    ("Unpack", [u8(1, 2), count(1)], {"bits": 8}, "just enough words"),
    ("Unpack", [u8(), count(1)], {"bits": 8}, "just enough words"),
    ("Unpack", [u8(), count(-1)], {"bits": 1}, "negative"),
    ("Unpack", [u8(1), count(2**62)], {"bits": 7}, "overflow"),
    ("Unpack", [u8(1), count([1, 1])], {"bits": 1}, "count is one number"),
    ("Unpack", [np.ones(1, np.uint16), count(2)], {"bits": 8}, "uint16"),
    ("DequantizePacked", [BLOCK], Q4_0 | {"format": "gguf:Q4_0"}, '"gguf:Q4_0" is not supported'),
    ("DequantizePacked", [BLOCK], Q4_0 | {"shape": []}, "at least one size"),
    ("DequantizePacked", [BLOCK], Q4_0 | {"shape": [-1, 32]}, "no negative one"),
    ("DequantizePacked", [BLOCK], Q4_0 | {"shape": [2, 16]}, "a multiple of 32"),
    ("DequantizePacked", [u8()], Q4_0 | {"shape": [0, 16]}, "a multiple of 32"),
    ("DequantizePacked", [BLOCK], Q4_0 | {"shape": [2, 32]}, "exactly the blocks"),
    ("DequantizePacked", [BLOCK], Q4_0 | {"shape": [0, 32]}, "exactly the blocks"),
    ("DequantizePacked", [BLOCK], Q4_0 | {"shape": [2**62, 32]}, "too many elements"),
    ("DequantizePacked", [BLOCK], Q4_0 | {"output_dtype": TensorProto.INT8}, "output_dtype"),
    ("DequantizePacked", [BLOCK.reshape(1, 18)], Q4_0, "rank"),
]


@pytest.mark.parametrize(("operator", "inputs", "attributes", "words"), REFUSALS)
def test_refuses(operator, inputs, attributes, words, tmp_path):
    assert_refused(operator, Case(inputs, attributes, OPSET), words, tmp_path)


@pytest.mark.parametrize(
    ("text", "name", "expected"),
    [
        ("(uint8[n, 11] x) => (y) { y = Pack<bits = 3>(x) }", "y", ["n", 5]),
        ("(uint8[?, ?] x) => (uint8[2, 5] y) { y = Pack<bits = 8>(x) }", "x", [2, 5]),
        ("(uint8[?, ?] x) => (uint8[3, 2] y) { y = Pack<bits = 5, axis = 0>(x) }", "x", [4, 2]),
        ("(uint32[?, ?] x) => (uint8[4, ?] y) { y = Unpack<bits = 5>(x, thirteen) }", "x", [4, 3]),
        ("(uint8[?] x, int64 n) => (uint8[11] y) { y = Unpack<radix = 3, group_size = 5>(x, n) }", "x", [3]),
        (
            '(uint8[?] x) => (y) { y = DequantizePacked<format = "gguf:q6_k", shape = [3, 512]>(x) }',
            "x",
            [1260],
        ),
    ],
)
def test_infers_shapes_in_both_directions(text, name, expected, tmp_path):
    onnx.save(model(text, OPSET, thirteen=count(13)), tmp_path / "model.onnx")
    assert json_of("inspect", tmp_path / "model.onnx")["values"][name]["shape"] == expected
