"""Each kind of value, into a run and out of it."""

import gc

import ml_dtypes
import numpy as np
import pytest
from graphs import RELU, TWO_OUTPUTS, serialized, session_of
from onnx import TensorProto

import sardonyx
from sardonyx import OrtValue


def identity(kind):
    return session_of(f"({kind} x) => ({kind} y) {{ y = Identity(x) }}")


def through(kind, value):
    return identity(kind).run(None, {"x": value})[0]


@pytest.mark.parametrize(
    "name",
    [
        "bool",
        "int8",
        "uint8",
        "int16",
        "uint16",
        "int32",
        "uint32",
        "int64",
        "uint64",
        "float16",
        "double",
        "complex64",
    ],
)
def test_each_element_type_of_numpy(name):
    x = np.array([0, 1, 100]).astype(name)
    np.testing.assert_array_equal(through(f"{name}[3]", x), x, strict=True)


@pytest.mark.parametrize(
    ("name", "dtype"),
    [("bfloat16", ml_dtypes.bfloat16), ("float8e5m2", ml_dtypes.float8_e5m2), ("int4", ml_dtypes.int4)],
)
def test_types_that_numpy_lacks_are_those_of_ml_dtypes(name, dtype):
    session = session_of(
        f"({name}[2] x) => (float[2] y, {name}[2] z) {{ y = Cast <to = 1> (x) z = Identity(x) }}"
    )
    x = np.array([-3, 2]).astype(dtype)
    y, z = session.run(None, {"x": x})
    assert y.tolist() == [-3, 2]
    assert (z.dtype, z.tobytes()) == (x.dtype, x.tobytes())


def test_arrays_of_any_layout_are_read_right():
    x = np.arange(-4, 8, dtype=np.float32).reshape(6, 2)
    unaligned = np.frombuffer(b"\0" + x.tobytes(), np.float32, offset=1).reshape(6, 2)
    for form in (
        x[::-2],
        np.asfortranarray(x),
        x.astype(">f4"),
        unaligned,
        np.broadcast_to(x[5], (3, 2)),
        x[:0],
    ):
        (y,) = session_of(RELU).run(None, {"x": form})
        np.testing.assert_array_equal(y, np.maximum(form, 0).astype(np.float32), strict=True)


def test_plain_numbers_take_the_declared_type():
    np.testing.assert_array_equal(through("float[1, 2]", [[1, 2]]), np.float32([[1, 2]]), strict=True)
    assert through("int64", 3) == 3
    assert through("int64", np.int64(3)) == 3


@pytest.mark.parametrize(
    ("value", "message"),
    [
        (np.ones((1, 2)), "must be float32, but is float64"),
        (np.ones(2, np.float32), "must have shape"),
        (np.ones((1, 2), "datetime64[s]"), "no element type"),
        (np.ones((1, 2), [("bfloat16", "u1")]), "no element type"),
        ([[1, 2], [3]], 'input "x"'),
        ([["a", "b"]], 'input "x"'),
        (None, "empty"),
        (object(), "must be a NumPy array"),
    ],
)
def test_a_wrong_input_is_refused(value, message):
    with pytest.raises(sardonyx.InvalidArgument, match=message):
        session_of(RELU).run(None, {"x": value})


def test_strings_come_in_any_form_and_leave_as_objects():
    words = ["é", "", "a\0b"]
    for form in (
        words,
        np.array(words),
        np.array(words, object),
        np.char.encode(words),
        np.array(words, "T"),
    ):
        np.testing.assert_array_equal(through("string[3]", form), np.array(words, object), strict=True)
    assert through("string[2]", np.array([np.nan, 3], object)).tolist() == ["nan", "3"]
    assert through("string[2, 2]", np.array([["a", "b"], ["c", "d"]]).T).tolist() == [["a", "c"], ["b", "d"]]


def test_sequences_are_lists():
    assert [item.tolist() for item in through("seq(float[N])", [np.float32([1]), [2, 3]])] == [[1], [2, 3]]
    assert through("seq(float[N])", []) == []
    with pytest.raises(sardonyx.InvalidArgument):
        through("seq(float[N])", [np.float32([1]), np.int8([1])])


def test_an_empty_optional_is_none():
    assert through("optional(float[N])", None) is None
    assert identity("optional(float[N])").run(None, {}) == [None]
    assert through("optional(float[N])", np.float32([4])).tolist() == [4]


@pytest.mark.parametrize("labels", ["int64s = [5, -2, 3]", 'strings = ["é", "B", "a"]'])
def test_a_dict_is_in_the_order_of_its_keys(labels):
    key = labels.partition("s =")[0]
    session = session_of(f"""(float[1, 3] x) => (seq(map({key}, float)) y) {{
        y = ai.onnx.ml.ZipMap <classlabels_{labels}> (x)
    }}""")
    [[scores]] = session.run(None, {"x": [[3, 1, 2]]})
    assert list(scores) == sorted(scores)
    assert list(scores.values()) == [1, 2, 3]


def test_a_bound_sequence_is_copied_out():
    session = session_of("(float[1] x) => (seq(float[1]) y) { y = SequenceConstruct(x) }")
    binding = session.io_binding()
    binding.bind_cpu_input("x", np.float32([1]))
    binding.bind_output("y")
    session.run_with_iobinding(binding)
    binding.copy_outputs_to_cpu()[0][0][:] = 9
    assert binding.copy_outputs_to_cpu()[0][0].tolist() == [1]


def test_maps_are_dicts():
    session = session_of("""(map(string, float) x) => (seq(map(int64, float)) y) {
        row = ai.onnx.ml.DictVectorizer <string_vocabulary = ["a", "b"]> (x)
        y = ai.onnx.ml.ZipMap <classlabels_int64s = [5, 6]> (row)
    }""")
    assert session.run(None, {"x": {"b": 2}}) == [[{5: 0.0, 6: 2.0}]]
    assert session.get_inputs()[0].type == "map(string,tensor(float))"
    assert session.get_outputs()[0].type == "seq(map(int64,tensor(float)))"


def test_outputs_are_the_callers_own():
    text = """(float[2] x) => (float[2] a, float[2] b, float[2] c, float[2] d, seq(float[2]) e) {
        a = Identity(w) b = Identity(x) c = Neg(x) d = Identity(c) e = SequenceConstruct(w, x, c)
    }"""
    session = sardonyx.InferenceSession(serialized(text, w=np.float32([1, 2])))
    x = np.float32([3, 4])
    rounds = []
    for _ in range(2):
        *tensors, items = session.run(None, {"x": x})
        rounds.append(tensors + items)
        for array in rounds[-1]:
            array *= 10
    del session
    gc.collect()
    assert x.tolist() == [3, 4]
    for arrays in rounds:
        assert [array[0] for array in arrays] == [10, 30, -30, -30, 10, 30, -30]


def test_an_ort_value_shares_its_arrays_memory():
    x = np.float32([[1, -1]])
    value = OrtValue.ortvalue_from_numpy(x)
    assert (value.data_ptr(), value.shape(), value.data_type()) == (x.ctypes.data, [1, 2], "tensor(float)")
    value.update_inplace(np.float32([[-5, 5]]))
    (y,) = session_of(RELU).run_with_ort_values(None, {"x": value})
    assert np.from_dlpack(y).tolist() == [[0, 5]]
    with pytest.raises(sardonyx.InvalidArgument):
        value.update_inplace(np.float64([[1, 2]]))
    with pytest.raises(sardonyx.NotImplemented, match="cuda"):
        OrtValue.ortvalue_from_numpy(x, "cuda")


def test_an_ort_value_takes_bits_as_another_type():
    one = OrtValue.ortvalue_from_numpy_with_onnx_type(np.uint16([0x3F80]), TensorProto.BFLOAT16)
    assert (
        session_of("(bfloat16[1] x) => (float[1] y) { y = Cast <to = 1> (x) }").run(None, {"x": one})[0] == 1
    )
    with pytest.raises(sardonyx.InvalidArgument, match="raw memory"):
        OrtValue.ortvalue_from_numpy_with_onnx_type(np.uint8([1]), TensorProto.INT4)


def test_a_binding_reads_and_writes_the_callers_memory():
    session = session_of(TWO_OUTPUTS)
    x, y = np.float32([1, -2]), np.zeros(2, np.float32)
    binding = session.io_binding()
    binding.bind_input("x", "cpu", 0, np.float32, x.shape, x.ctypes.data)
    binding.bind_output("z")
    binding.bind_output("y", "cpu", 0, TensorProto.FLOAT, y.shape, y.ctypes.data)
    session.run_with_iobinding(binding)
    assert [array.tolist() for array in binding.copy_outputs_to_cpu()] == [[-1, 2], [1, 0]]
    x[0] = 7
    session.run_with_iobinding(binding)
    assert y.tolist() == [7, 0]


def test_an_output_may_be_bound_to_an_input():
    session = session_of(TWO_OUTPUTS)
    value = OrtValue.ortvalue_from_numpy(np.float32([1, -2]))
    binding = session.io_binding()
    binding.bind_ortvalue_input("x", value)
    binding.bind_ortvalue_output("z", value)
    binding.bind_output("y")
    session.run_with_iobinding(binding)
    assert [array.tolist() for array in binding.copy_outputs_to_cpu()] == [[-1, 2], [1, 0]]


@pytest.mark.parametrize(("shape", "dtype"), [([1], np.float32), ([3], np.float32), ([2], np.int32)])
def test_an_output_must_fit_what_it_is_bound_to(shape, dtype):
    session = session_of(TWO_OUTPUTS)
    binding = session.io_binding()
    binding.bind_cpu_input("x", np.float32([1, 2]))
    binding.bind_ortvalue_output("y", OrtValue.ortvalue_from_shape_and_type(shape, dtype))
    with pytest.raises(sardonyx.InvalidArgument, match='"y"'):
        session.run_with_iobinding(binding)


def test_a_binding_refuses_what_cannot_be_read():
    binding = session_of(TWO_OUTPUTS).io_binding()
    x = np.float32([1])
    for name, dtype, shape, address in [
        ("q", np.float32, [1], x.ctypes.data),
        ("x", np.float32, [1], 0),
        ("x", np.float32, [-1], x.ctypes.data),
        ("x", object, [1], x.ctypes.data),
    ]:
        with pytest.raises(sardonyx.InvalidArgument):
            binding.bind_input(name, "cpu", 0, dtype, shape, address)
