"""Loading, options, metadata and errors."""

import json
import pickle
import queue
import time
from pathlib import Path

import numpy as np
import onnx
import pytest
from graphs import RELU, TWO_OUTPUTS, serialized, session_of

import sardonyx
from case_files import model
from command import DIGITS
from sardonyx import InferenceSession, SessionOptions

X = {"x": np.float32([1, -2])}
SCALED = "(float[2] x) => (float[2] y) { y = Mul(x, w) }"


def lists(arrays):
    return [array.tolist() for array in arrays]


@pytest.fixture
def with_external_data(tmp_path):
    path = tmp_path / "model.onnx"
    onnx.save(
        model(SCALED, w=np.float32([3, 4])), path, save_as_external_data=True, location="w", size_threshold=0
    )
    return path


def test_outputs_come_as_asked():
    session = session_of(TWO_OUTPUTS)
    assert lists(session.run(None, X)) == lists(session.run([], X)) == [[1, 0], [-1, 2]]
    assert lists(session.run(("z", "y", "z"), X)) == [[-1, 2], [1, 0], [-1, 2]]
    for names in (np.array(["z", "y"]), {"z": 0, "y": 0}.keys(), iter("zy")):
        assert lists(session.run(names, X)) == [[-1, 2], [1, 0]]


def test_none_for_an_input_that_the_model_lacks_is_ignored():
    assert lists(session_of(TWO_OUTPUTS).run(["y"], {"token_type_ids": None} | X)) == [[1, 0]]


def test_a_misspelt_option_is_an_error():
    with pytest.raises(AttributeError):
        SessionOptions().intra_op_threads = 1
    with pytest.raises(AttributeError):
        sardonyx.RunOptions().terminated = True


def test_wrong_names_raise_what_onnx_runtime_does():
    session = session_of(TWO_OUTPUTS)
    with pytest.raises(ValueError, match="x"):
        session.run(None, {})
    with pytest.raises(sardonyx.InvalidArgument, match='"q"'):
        session.run(None, X | {"q": [1]})
    with pytest.raises(sardonyx.InvalidArgument, match='"q"'):
        session.run(["q"], X)
    with pytest.raises(TypeError):
        session.run("y", X)


@pytest.mark.parametrize(
    ("source", "error"),
    [
        ("absent.onnx", sardonyx.NoSuchFile),
        (b"junk", sardonyx.InvalidProtobuf),
        (b"", sardonyx.InvalidProtobuf),
        (serialized(RELU)[:30], sardonyx.InvalidProtobuf),
        (serialized("(float[1] x) => (float[1] y) { y = Relu(absent) }"), sardonyx.InvalidGraph),
        (
            serialized("(float[1] x) => (float[1] y) { y = com.microsoft.Unheard(x) }"),
            sardonyx.NotImplemented,
        ),
        (3, TypeError),
    ],
)
def test_a_model_that_cannot_be_loaded(source, error):
    with pytest.raises(error):
        InferenceSession(source)


def test_metadata():
    proto = model(RELU)
    proto.producer_name, proto.domain, proto.doc_string, proto.model_version = "maker", "org", "about", 3
    proto.graph.doc_string = "graph"
    onnx.helper.set_model_props(proto, {"stride": "32"})
    expected = sardonyx.ModelMetadata("maker", "g", "graph", "org", "about", 3, {"stride": "32"})
    assert InferenceSession(proto.SerializeToString()).get_modelmeta() == expected


def test_outputs_show_what_inference_adds_to_their_declared_shapes():
    text = """(float[N, 2] x) => (float[?, ?] y, float[] z, float[rows, width] c) {
        y = Relu(x) z = Neg(x) c = Abs(x)
    }"""
    assert [output.shape for output in session_of(text).get_outputs()] == [["N", 2], ["N", 2], ["rows", 2]]
    options = SessionOptions()
    options.add_free_dimension_override_by_name("N", 5)
    (x,) = InferenceSession(serialized(text), options).get_inputs()
    assert repr(x) == "NodeArg(name='x', type='tensor(float)', shape=[5, 2])"


def test_a_stale_size_of_one_output_does_not_spread_to_the_others():
    text = "(float[N, K] x) => (float[1, 3] y, float[] z) { y = MatMul(x, w) z = MatMul(x, w) }"
    session = InferenceSession(serialized(text, w=np.ones((2, 3), np.float32)))
    assert [output.shape for output in session.get_outputs()] == [[1, 3], [None, 3]]


def test_an_old_file_has_no_overridable_initializers():
    proto = model("(float[2] x, float[2] w) => (float[2] y) { y = Mul(x, w) }", 8, w=np.float32([3, 4]))
    proto.ir_version = 3
    assert InferenceSession(proto.SerializeToString()).get_overridable_initializers() == []


def replacing(name, array, **settings):
    options = SessionOptions(**settings)
    options.add_initializer(name, sardonyx.OrtValue.ortvalue_from_numpy(array))
    return options


def test_a_replaced_initializer_is_copied_and_pickled():
    scaled, w = serialized(SCALED, w=np.float32([3, 4])), np.float32([5, 6])
    session = InferenceSession(scaled, replacing("w", w))
    pickled = pickle.dumps(session)
    w[:] = 0
    assert lists(session.run(None, X) + pickle.loads(pickled).run(None, X)) == [[5, -12], [5, -12]]
    assert lists(InferenceSession(scaled, replacing("of_another_model", w)).run(None, X)) == [[3, -8]]


def test_external_initializers_need_no_file(with_external_data):
    options = SessionOptions()
    options.add_external_initializers(["w"], [sardonyx.OrtValue.ortvalue_from_numpy(np.float32([5, 6]))])
    assert lists(InferenceSession(with_external_data.read_bytes(), options).run(None, X)) == [[5, -12]]


def test_a_replacement_that_does_not_fit_is_refused(tmp_path):
    scaled, w = serialized(SCALED, w=np.float32([3, 4])), np.float32([5, 6])
    for wrong in (np.float64([5, 6]), np.float32([5])):
        with pytest.raises(sardonyx.Fail, match="another type or shape"):
            InferenceSession(scaled, replacing("w", wrong))
    with pytest.raises(TypeError, match="OrtValue"):
        SessionOptions().add_initializer("w", w)
    with pytest.raises(sardonyx.InvalidArgument, match="twice"):
        replacing("w", w).add_initializer("w", sardonyx.OrtValue.ortvalue_from_numpy(w))
    with pytest.raises(sardonyx.InvalidArgument, match="1 names for 0"):
        SessionOptions().add_external_initializers(["w"], [])
    with pytest.raises(sardonyx.NotImplemented, match="replaced initializers"):
        InferenceSession(scaled, replacing("w", w, optimized_model_filepath=tmp_path / "saved.onnx"))


def test_an_initializer_that_is_an_input_may_be_fed():
    text = "(float[2] x, float[2] w) => (float[2] y) { y = Mul(x, w) }"
    session = InferenceSession(serialized(text, w=np.float32([3, 4])))
    assert [
        [arg.name for arg in args] for args in (session.get_inputs(), session.get_overridable_initializers())
    ] == [["x"], ["w"]]
    assert lists(session.run(None, X) + session.run(None, X | {"w": [1, 1]})) == [[3, -8], [1, -2]]


def test_a_missing_provider_falls_back_with_a_warning():
    providers = [("CUDAExecutionProvider", {"device_id": 0}), "CPUExecutionProvider"]
    with pytest.warns(UserWarning, match="CUDAExecutionProvider") as caught:
        assert InferenceSession(DIGITS, providers=providers).get_providers() == ["CPUExecutionProvider"]
    assert [warning.filename for warning in caught] == [__file__]
    options = SessionOptions()
    options.add_session_config_entry("session.disable_cpu_ep_fallback", "1")
    with pytest.warns(UserWarning), pytest.raises(sardonyx.Fail):
        InferenceSession(DIGITS, options, providers)


def test_options_that_would_change_a_result_are_refused(monkeypatch):
    for refused in (
        lambda: SessionOptions().register_custom_ops_library("libextra.so"),
        lambda: SessionOptions().add_session_config_entry("session.load_model_format", "ORT"),
        lambda: sardonyx.RunOptions().add_active_adapter(None),
    ):
        with pytest.raises(sardonyx.NotImplemented):
            refused()
    monkeypatch.setattr(sardonyx._process, "wants_repeatable_draws", False)
    sardonyx.set_seed(1)
    session_of(RELU)
    with pytest.raises(sardonyx.NotImplemented, match="RandomNormalLike"):
        session_of("(float[2] x) => (float[2] y) { y = RandomNormalLike(x) }")


def test_our_own_options():
    assert {step.backend for step in session_of(TWO_OUTPUTS, backend="reference").explain(X)} == {"reference"}
    with pytest.raises(sardonyx.InvalidArgument, match="precision must be one of"):
        session_of(RELU, precision="low")
    with pytest.raises(sardonyx.Fail):
        session_of(TWO_OUTPUTS, max_memory=1000).run(None, {"x": np.zeros(10_000, np.float32)})


def test_external_data_for_a_model_in_bytes(with_external_data):
    in_folder, in_memory = SessionOptions(), SessionOptions()
    key = "session.model_external_initializers_file_folder_path"
    in_folder.add_session_config_entry(key, str(with_external_data.parent))
    in_memory.add_external_initializers_from_files_in_memory(["w"], [np.float32([5, 6])], [8])
    results = [
        InferenceSession(with_external_data.read_bytes(), o).run(None, X)[0] for o in (in_folder, in_memory)
    ]
    assert lists(results) == [[3, -8], [5, -12]]


def test_the_optimized_model_can_be_loaded_from_another_folder(with_external_data, tmp_path_factory):
    target = tmp_path_factory.mktemp("elsewhere") / "optimized.onnx"
    InferenceSession(with_external_data, SessionOptions(optimized_model_filepath=target))
    assert lists(InferenceSession(target).run(None, X)) == [[3, -8]]


def test_a_small_file_may_be_overwritten_before_the_first_run(tmp_path):
    text = "(float[1] x) => (float[N] y) { y = Mul(x, w) }"
    sessions = []
    for factor in (2, 3):
        (tmp_path / "model.onnx").write_bytes(serialized(text, w=np.full(100_000, factor, np.float32)))
        time.sleep(0.1)  # A file that has only just been written is read at once in any case.
        sessions.append(InferenceSession(tmp_path / "model.onnx"))
    assert [session.run(None, {"x": [1]})[0][-1] for session in sessions] == [2, 3]


def test_a_pickle_keeps_the_model_and_the_options(with_external_data, monkeypatch):
    monkeypatch.chdir(with_external_data.parent)
    options = SessionOptions(backend="reference")
    sources = with_external_data.name, serialized(SCALED, w=np.float32([3, 4]))
    pickled = pickle.dumps([InferenceSession(source, options) for source in sources])
    monkeypatch.chdir("/")
    for session in pickle.loads(pickled):
        assert lists(session.run(None, X)) == [[3, -8]]
        assert session.explain(X)[0].backend == "reference"


def test_run_async_reports_results_and_errors():
    session, reports = session_of(TWO_OUTPUTS), queue.Queue()
    session.run_async(["z"], X, lambda *report: reports.put(report), "mine")
    outputs, user_data, error = reports.get(timeout=60)
    assert (lists(outputs), user_data, error) == ([[-1, 2]], "mine", "")
    session.run_async(["q"], X, lambda *report: reports.put(report), None)
    assert '"q"' in reports.get(timeout=60)[2]


def test_explain_and_the_profile_list_the_steps(tmp_path):
    session = InferenceSession(
        DIGITS, SessionOptions(enable_profiling=True, profile_file_prefix=str(tmp_path / "p"))
    )
    feed = {session.get_inputs()[0].name: np.load(DIGITS.with_name("sample.npy"))}
    steps = session.explain(feed)
    assert ["Conv", "Relu"] in [step.operators for step in steps]
    session.run(None, feed)
    events = json.loads(Path(session.end_profiling()).read_text())
    assert [event["cat"] for event in events] == ["Node"] * len(steps) + ["Session"]
    assert session.end_profiling() == ""


def test_shapes_are_inferred_as_expressions():
    joined = serialized("(float[N, 2] x, float[M, 2] w) => (float[] y) { y = Concat <axis = 0> (x, w) }")
    assert sardonyx.infer_shapes(joined, dims={"M": 3}).shapes["y"] == ["N+3", 2]
    assert sardonyx.infer_shapes(joined, shapes={"x": [1, 2], "w": [4, None]}).shapes["y"] == [5, 2]
