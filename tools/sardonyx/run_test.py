"""`sardonyx run`, and what all commands share."""

import subprocess
from pathlib import Path

import numpy as np
import onnx
import pytest
from onnx import helper, numpy_helper

from case_files import model
from command import BINARY, DIGITS, call, json_of, output_of, refusal_of

SAMPLE = DIGITS.with_name("sample.npy")
SUBTRACT = "(float[n,m] a, float[n,m] b) => (float[n,m] y) { y = Sub(a, b) }"


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def saved(text, **options):
    onnx.save(model(text, **options), "model.onnx")
    return "model.onnx"


def npy(name, values, dtype=np.float32):
    np.save(name, np.array(values, dtype))
    return f"{name}.npy"


def identity(dtype, source="x", target="y"):
    kind = helper.np_dtype_to_tensor_dtype(np.dtype(dtype))
    x, y = (helper.make_tensor_value_info(name, kind, None) for name in (source, target))
    graph = helper.make_graph([helper.make_node("Identity", [source], [target])], "g", [x], [y])
    onnx.save(helper.make_model(graph), "model.onnx")
    return "model.onnx"


def first_output(*arguments):
    return json_of("run", *arguments)["outputs"][0]


def test_example_prints_its_prediction():
    text = output_of("run", DIGITS, SAMPLE)
    assert text.startswith("probabilities: float32 [1, 10]\n")
    assert "largest  index 7 " in text


def test_help_has_examples_and_version_has_backends():
    for command in ("run", "inspect", "explain", "bench", "conformance", "operators"):
        assert f"sardonyx {command} " in output_of("--help")
        assert f"  sardonyx {command} " in output_of(command, "--help").partition("EXAMPLES")[2]
    assert "backends: reference" in output_of("--version")


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ([], "no command"),
        (["walk"], "walk"),
        (["run"], "MODEL"),
        (["run", "absent.onnx"], "absent.onnx"),
        (["run", DIGITS, "absent.npy"], "absent.npy"),
        (["run", DIGITS], '"image": float32 [batch, 1, 8, 8]'),
        (["bench", DIGITS, SAMPLE, SAMPLE], "no input is left"),
        (["run", DIGITS, f"picture={SAMPLE}"], 'no input is named "picture"'),
        (["run", DIGITS, f"image={SAMPLE}", f"image={SAMPLE}"], "twice"),
        (["run", DIGITS, DIGITS], "not a .npy file"),
        (["run", DIGITS, SAMPLE, "--backend", "gpu"], "gpu"),
        (["run", DIGITS, SAMPLE, "--threads", "-1"], "--threads"),
        (["run", DIGITS, SAMPLE, "--max-memory", "lots"], "lots"),
        (["run", DIGITS, SAMPLE, "--format", "pb"], "--output"),
        (["run", DIGITS, SAMPLE, "-o", SAMPLE], "cannot create"),
        (["run", DIGITS, SAMPLE, "--seed", "2"], "--random"),
        (["run", DIGITS, "--random", "--dim", "bach=2"], '"batch"'),
        (["run", DIGITS, "--random", "--dim", "batch=-2"], "not a size"),
        (["run", DIGITS, "--random", "--shape", "picture=1,1,8,8"], '"image"'),
        (["run", DIGITS, "--random", "--dim", "batch=1000", "--max-memory", "1M"], "limit"),
        (["run", DIGITS, "--random", "--dim", "batch=1000000000000"], "image"),
    ],
)
def test_mistake_is_named(arguments, words):
    assert words in refusal_of(*arguments)


def test_unsupported_operators_are_listed_at_once():
    message = refusal_of("run", saved("(float x) => (float y) { t = Fold(x) u = Neg(t) y = Spindle(u) }"))
    assert "Fold" in message
    assert "Spindle" in message


def test_wrong_shape_shows_both():
    message = refusal_of("run", DIGITS, npy("x", np.zeros((1, 1, 9, 8))))
    assert "[1, 1, 9, 8]" in message
    assert "[batch, 1, 8, 8]" in message


def test_full_standard_output_is_an_error():
    with Path("/dev/full").open("w") as full:
        result = subprocess.run(
            [BINARY, "run", DIGITS, SAMPLE], stdout=full, stderr=subprocess.PIPE, text=True
        )
    assert result.returncode == 2
    assert result.stderr.startswith("error: cannot write to standard output")


def test_warnings_go_to_standard_error():
    result = call(
        "run", saved("(float x) => (float y) <float w = {0}, float w = {2}> { y = Sub(x, w) }"), npy("x", 1)
    )
    assert result.stderr.startswith("warning: ")
    assert result.stdout == "y: float32 []\n  values   -1\n"


def test_files_without_a_name_fill_the_inputs_that_are_left():
    five, two = npy("five", [[5]]), npy("t=2", [[2]])
    assert first_output(saved(SUBTRACT), five, two)["values"] == [3]
    assert first_output(saved(SUBTRACT), five, f"a={two}")["values"] == [-3]


def test_input_with_an_initializer_is_fed_by_name():
    path, five = saved(SUBTRACT, b=np.ones((1, 1), np.float32)), npy("five", [[5]])
    assert first_output(path, five)["values"] == [4]
    assert first_output(path, five, f"b={five}")["values"] == [0]


@pytest.mark.parametrize(
    "dtype", ["?", "i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", "f2", "f4", "f8", "c8", "c16", "U3"]
)
def test_npy_survives_in_every_type_order_and_byte_order(dtype):
    array = np.arange(24).reshape(2, 3, 4).astype(dtype)
    if array.dtype.kind == "c":
        array *= 1 - 2j
    np.save("x", np.asfortranarray(array.astype(array.dtype.newbyteorder(">"))))
    output_of("run", identity(dtype), "x.npy", "-o", "out")
    np.testing.assert_array_equal(np.load("out/output_0.npy"), array, strict=dtype != "U3")


@pytest.mark.parametrize("values", [np.zeros((0, 3)), 2.5, ["", "naïve", "日本語 😀"], [b"ab", b"c"]])
def test_npy_survives_when_empty_scalar_or_text(values):
    array = np.array(values)
    expected = array.astype(str) if array.dtype.kind == "S" else array
    np.save("x", array)
    output_of("run", identity(expected.dtype), "x.npy", "-o", "out")
    np.testing.assert_array_equal(np.load("out/output_0.npy"), expected, strict=True)


@pytest.mark.parametrize(
    ("array", "words"),
    [
        (np.array([{}]), "pickled"),
        (np.zeros(2, "i4,f4"), "structured"),
        (np.zeros(2, "datetime64[s]"), "M8[s]"),
    ],
)
def test_npy_without_an_onnx_type_is_refused(array, words):
    np.save("x", array)
    assert words in refusal_of("run", identity("f4"), "x.npy").partition("x.npy: ")[2]


@pytest.mark.parametrize("length", [0, 3, 7, 9, 40, 130])
def test_npy_cut_anywhere_is_refused(length, tmp_path):
    (tmp_path / "cut.npy").write_bytes(SAMPLE.read_bytes()[:length])
    assert refusal_of("run", DIGITS, "cut.npy").startswith("cut.npy: ")


@pytest.mark.parametrize(
    ("values", "given", "wanted"),
    [
        ([0.1, np.inf, np.nan, 1e-60], "f8", "f4"),
        ([3, -4], "f4", "i8"),
        ([0, 1], "i8", "?"),
        ([2**63 - 1], "u8", "i8"),
        ([2**24 + 1], "i4", "f4"),
        ([0.1 + 2j], "c16", "c8"),
    ],
)
def test_type_is_converted_when_only_rounding_is_lost(values, given, wanted):
    output_of("run", identity(wanted), npy("x", values, given), "-o", "out")
    np.testing.assert_array_equal(np.load("out/output_0.npy"), np.array(values, wanted), strict=True)


@pytest.mark.parametrize(
    ("value", "given", "wanted"),
    [
        (2.5, "f4", "i8"),
        (np.nan, "f4", "i4"),
        (2.0**63, "f8", "i8"),
        (300, "i4", "u1"),
        (-1, "i8", "u8"),
        (2, "i8", "?"),
        (1e39, "f8", "f4"),
        (70000, "i4", "f2"),
        (1j, "c8", "f4"),
        ("1", "U1", "f4"),
    ],
)
def test_type_is_refused_when_more_is_lost(value, given, wanted):
    assert refusal_of("run", identity(wanted), npy("data", [value], given)).startswith("data.npy holds ")


def test_random_inputs_are_seeded_and_sized():
    arguments = (saved(SUBTRACT), "--random", "--dim", "n=2", "--dim", "m=3")
    assert first_output(*arguments)["shape"] == [2, 3]
    assert first_output(*arguments) == first_output(*arguments) != first_output(*arguments, "--seed", "1")


def test_random_inputs_take_sizes_from_given_ones():
    result = call("run", saved(SUBTRACT), npy("a", np.zeros((4, 5))), "--random")
    assert result.stderr == 'note: input "b" is random: float32 [4, 5]\n'


def test_random_integers_are_valid_indices():
    assert "--shape" in refusal_of("run", identity("i8"), "--random")
    output = first_output(identity("i8"), "--random", "--shape", "x=5,k", "--dim", "k=20")
    assert output["shape"] == [5, 20]
    assert set(output["values"]) == {0, 1}


def test_json_holds_every_value():
    output = first_output(identity("f4"), npy("x", [[0.5, np.nan], [np.inf, -np.inf]]))
    assert output == {"name": "y", "type": "float32", "shape": [2, 2], "values": [0.5, "nan", "inf", "-inf"]}
    assert first_output(identity("u8"), npy("x", [2**64 - 1], "u8"))["values"] == [2**64 - 1]


def test_names_reach_neither_the_terminal_nor_a_path(tmp_path):
    name = '../\x1b[2J"😀\n'
    arguments = (identity("f4", "a=b", name), f"a=b={npy('x', [1])}")
    assert output_of("run", *arguments, "-o", "out/deep").startswith('../\\x1b[2J"😀\\n: float32 [1]\n')
    assert [path.name for path in (tmp_path / "out").rglob("*")] == ["deep", "output_0.npy"]
    assert first_output(*arguments)["name"] == name


def test_sequences_need_pb_and_a_refusal_writes_nothing(tmp_path):
    path = saved("(float[2] x) => (float[2] y, seq(float[2]) s) { y = Neg(x) s = SequenceConstruct(x, y) }")
    arguments = ("run", path, npy("x", [1, 2]), "-o", "out")
    assert "--format pb" in refusal_of(*arguments)
    assert not (tmp_path / "out").exists()

    assert "s: sequence<float32> of 2\n  0: float32 [2]\n" in output_of(*arguments, "--format", "pb")
    sequence = onnx.SequenceProto.FromString((tmp_path / "out/output_1.pb").read_bytes())
    np.testing.assert_array_equal(numpy_helper.to_list(sequence), [[1, 2], [-1, -2]])


def test_failed_write_leaves_no_partial_file(tmp_path):
    (tmp_path / "out/output_0.npy").mkdir(parents=True)
    assert "output_0.npy" in refusal_of("run", DIGITS, SAMPLE, "-o", "out")
    assert [path.name for path in (tmp_path / "out").iterdir()] == ["output_0.npy"]


def test_a_random_input_gets_the_only_size_that_its_readers_allow():
    product = saved("(float[rows, depth] x) => (y) { y = MatMul(x, w) }", w=np.ones((5, 2), np.float32))
    assert first_output(product, "--random")["shape"] == [1, 2]
