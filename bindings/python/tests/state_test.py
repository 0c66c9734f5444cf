"""State that the session keeps, and a cache that the caller keeps in one buffer."""

import pickle
import threading

import numpy as np
import pytest
from graphs import COUNTER, FOREVER, RELU, session_of

import sardonyx

CACHE = """(float[1, 1, S, 1] x, float[1, 1, P, 1] "past_key_values.0.key")
    => (float total, float[1, 1, T, 1] "present.0.key") {
    "present.0.key" = Concat <axis = 2> ("past_key_values.0.key", x)
    total = ReduceSum <keepdims = 0> ("present.0.key")
}"""
PAST, PRESENT = "past_key_values.0.key", "present.0.key"
RUNNING_SUM = "(float[2] x, float[2] sum) => (float[2] y, float[2] next) { next = Add(sum, x) y = Neg(next) }"


def tokens(*values):
    return {"x": np.float32(values).reshape(1, 1, -1, 1)}


def test_a_cache_is_found_by_its_names_and_hidden():
    session = session_of(CACHE, state="auto")
    assert [arg.name for arg in session.get_inputs() + session.get_outputs()] == ["x", "total"]
    assert [session.run(None, feed) for feed in (tokens(1, 2), tokens(4))] == [[3], [7]]
    assert session.state[PAST].ravel().tolist() == [1, 2, 4]
    session.state.shorten(1)
    assert session.run(None, tokens(8)) == [9]
    session.state.reset()
    assert session.run(None, tokens(8)) == [8]
    with pytest.raises(ValueError, match=r"\['x'\] are missing"):
        session.run(None, {})


def test_state_can_be_set_and_survives_explain_and_a_pickle():
    session = session_of(RUNNING_SUM, state={"next": "sum"})
    session.state["sum"] = [10, 20]
    assert session.explain({"x": [5, 5]})
    for copy in (pickle.loads(pickle.dumps(session)), session):
        assert copy.run(None, {"x": [1, 2]})[0].tolist() == [-11, -22]


@pytest.mark.parametrize("state", ["auto", "always", {"y": "absent"}, {"absent": "x"}])
def test_wrong_pairs_are_refused(state):
    with pytest.raises(sardonyx.InvalidArgument):
        session_of(RELU, state=state)


def test_two_threads_cannot_use_one_state_at_once():
    text = COUNTER.replace("(int64 trips)", "(int64 trips, float last)")
    session, options = session_of(text, state={"total": "last"}), sardonyx.RunOptions()
    errors = []

    def run():
        try:
            session.run(["total"], FOREVER, options)
        except sardonyx.Error as error:
            errors.append(type(error))
            options.terminate = True

    threads = [threading.Thread(target=run) for _ in range(2)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert errors == [sardonyx.InvalidArgument, sardonyx.Fail]


def test_past_and_present_may_be_bound_to_one_buffer():
    session, memory = session_of(CACHE), np.zeros(3, np.float32)
    for length, value in enumerate((1, 2, 4)):
        binding = session.io_binding()
        binding.bind_cpu_input("x", tokens(value)["x"])
        binding.bind_input(PAST, "cpu", 0, np.float32, [1, 1, length, 1], memory.ctypes.data)
        binding.bind_output(PRESENT, "cpu", 0, np.float32, [1, 1, length + 1, 1], memory.ctypes.data)
        session.run_with_iobinding(binding)
    assert memory.tolist() == [1, 2, 4]
