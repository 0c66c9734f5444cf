import json
from itertools import pairwise
from operator import itemgetter

import numpy as np
import onnx
import pytest

from case_files import model
from command import DIGITS, backends, json_of, output_of, refusal_of


def saved(folder, text, **constants):
    onnx.save(model(text, **constants), folder / "model.onnx")
    return folder / "model.onnx"


@pytest.fixture
def loop(tmp_path):
    text = """(float[100000] x) => (float[100000] y) {
        y = Loop(n, "", x) <body = b (i, go, v) => (go, w) { w = Sin(v) }> }"""
    return saved(tmp_path, text, n=np.array(20))


@pytest.fixture
def product(tmp_path):
    text = "(float[n, 16] x) => (float[n, 32] y) { p = MatMul(x, w) y = Softmax(p) }"
    return saved(tmp_path, text, w=np.ones((16, 32), np.float32))


def save_sets(folder, **sets):
    for name, arrays in sets.items():
        (folder / name).mkdir()
        for index, array in enumerate(arrays):
            np.save(folder / name / f"input_{index}.npy", array)


def rows(count):
    return np.ones((count, 16), np.float32)


def test_json_has_the_figures():
    report = json_of("bench", DIGITS, "--runs", 7, "--threads", 1, "--backend", "reference")
    assert (report["backend"], report["threads"], report["runs"]) == ("reference", 1, 7)
    assert 0 < report["min_ms"] <= report["median_ms"] <= report["max_ms"]
    assert min(report["load_ms"], report["first_run_ms"]) > 0
    assert 1 < report["peak_rss_mb"] < 1000


def test_profile_accounts_for_every_step():
    report = json_of("bench", DIGITS, "--runs", 3, "--profile")
    explained = json_of("explain", DIGITS)["steps"]
    assert [step["nodes"] for step in report["steps"]] == [step["nodes"] for step in explained]
    assert sum(kernel["steps"] for kernel in report["kernels"]) == len(explained)
    for table in ("steps", "kernels"):
        assert sum(row["share"] for row in report[table]) == pytest.approx(1)
    assert "share  GFLOP/s  steps  backend" in output_of("bench", DIGITS, "--runs", 3, "--profile")


def test_profile_does_not_charge_a_loop_for_its_body(loop):
    steps = {step["operators"][0]: step for step in json_of("bench", loop, "--runs", 3, "--profile")["steps"]}
    assert steps["Loop"]["ms"] < steps["Sin"]["ms"]
    assert steps["Sin"]["flops"] is None


@pytest.mark.parametrize("backend", backends())
def test_profile_counts_flops_at_the_size_of_the_input(product, tmp_path, backend):
    np.save(tmp_path / "x.npy", rows(5))
    report = json_of("bench", product, tmp_path / "x.npy", "--runs", 3, "--profile", "--backend", backend)
    (step,) = (step for step in report["steps"] if step["flops"])
    assert (step["operators"][0], step["flops"]) == ("MatMul", 2 * 5 * 16 * 32)
    assert step["gflops_per_second"] == pytest.approx(step["flops"] / step["ms"] / 1e6)


def test_profile_and_inspect_agree_on_flops():
    report = json_of("bench", DIGITS, "--runs", 1, "--profile", "--dim", "batch=3")
    expected = json_of("inspect", DIGITS, "--dim", "batch=3")["flops"]
    for table in ("steps", "kernels"):
        assert sum(row["flops"] for row in report[table]) == expected > 0


def test_profile_gives_no_flops_for_nodes_that_share_a_name(product):
    proto = onnx.load(product)
    for node in proto.graph.node:
        node.name = "twin"
    onnx.save(proto, product)
    assert {step["flops"] for step in json_of("bench", product, "--runs", 1, "--profile")["steps"]} == {None}


def traced(file, folder):
    output_of("bench", file, "--runs", 1, "--trace", folder / "trace.json")
    return json.loads((folder / "trace.json").read_text())["traceEvents"]


def test_trace_has_one_slice_for_each_step_in_order(tmp_path):
    events = traced(DIGITS, tmp_path)
    identity = itemgetter("backend", "kernel", "nodes", "operators")
    steps = json_of("explain", DIGITS)["steps"]
    assert [identity(event["args"]) for event in events] == [identity(step) for step in steps]
    assert all(event["ph"] == "X" and min(event["ts"], event["dur"]) >= 0 for event in events)
    assert all(first["ts"] + first["dur"] <= second["ts"] for first, second in pairwise(events))


def test_trace_nests_a_body_in_its_loop(loop, tmp_path):
    *body, outer = traced(loop, tmp_path)
    assert outer["name"].startswith("Loop")
    assert sum(event["name"].startswith("Sin") for event in body) == 20
    assert outer["ts"] <= body[0]["ts"] <= body[-1]["ts"] + body[-1]["dur"] <= outer["ts"] + outer["dur"]


def test_a_failed_run_leaves_the_old_trace(product, tmp_path):
    trace = tmp_path / "trace.json"
    trace.write_text("old")
    refusal_of("bench", product, "--shape", "x=1,17", "--trace", trace)
    assert trace.read_text() == "old"
    assert set(tmp_path.iterdir()) == {product, trace}


def test_trace_names_a_file_that_it_cannot_write(tmp_path):
    assert "absent/t.json" in refusal_of("bench", DIGITS, "--runs", 1, "--trace", tmp_path / "absent/t.json")


def test_stream_times_each_set_but_the_first_once(product, tmp_path):
    save_sets(tmp_path, a=[rows(1)], b=[rows(7)], c=[rows(3)])
    report = json_of("bench", product, "--stream", tmp_path)
    assert report["runs"] == 2
    assert report["total_ms"] == pytest.approx(report["min_ms"] + report["max_ms"])


def test_stream_runs_the_sets_in_the_order_of_their_numbers(product, tmp_path):
    save_sets(tmp_path, set_1=[rows(1)], set_10=[np.ones((1, 55))], set_2=[np.ones((1, 77))])
    assert "77" in refusal_of("bench", product, "--stream", tmp_path)


@pytest.mark.parametrize(
    ("sets", "cause"),
    [
        ({"a": [rows(1)]}, "at least two"),
        ({"a": [rows(1)], "b": []}, "b has no input_0.npy"),
        ({"a": [rows(1)], "b": [rows(1), rows(1)]}, "no input is left"),
    ],
)
def test_stream_refuses_a_bad_folder(product, tmp_path, sets, cause):
    save_sets(tmp_path, **sets)
    assert cause in refusal_of("bench", product, "--stream", tmp_path)


def test_stream_refuses_a_missing_folder_and_a_count_of_runs(product, tmp_path):
    assert "cannot list" in refusal_of("bench", product, "--stream", tmp_path / "absent")
    assert "excludes" in refusal_of("bench", product, "--stream", tmp_path, "--runs", 3)


def test_needs_at_least_one_run():
    assert "--runs" in refusal_of("bench", DIGITS, "--runs", 0)


def test_decoding_makes_the_mask_and_the_positions(tmp_path):
    """The next token is the sum of those before it, of the mask, and of the last position."""
    text = """(int64[b, n] attention_mask, int64[b, n] input_ids, int64[b, n] position_ids,
            float[b, 1, seen, 1] past) => (logits, present) {
        numbers = Cast<to = 1>(input_ids)  fresh = Reshape(numbers, column)
        present = Concat<axis = 2>(past, fresh)
        sum = ReduceSum(present)  whole = Cast<to = 7>(sum)
        ones = ReduceSum(attention_mask)  last = ReduceMax(position_ids)
        extra = Add(ones, last)  all = Add(whole, extra)
        next = Reshape(all, one)  logits = OneHot(next, size, marks) }"""
    constants = {"column": [1, 1, -1, 1], "one": [1, 1], "size": 99, "marks": np.array([0, 1], np.float32)}
    file = saved(tmp_path, text, **{name: np.array(value) for name, value in constants.items()})
    report = json_of("bench", file, "[[1,2]]", "--decode", "3")
    assert report["tokens"] == [3 + 2 + 1, 9 + 3 + 2, 23 + 4 + 3]
    assert report["token_ms"] == pytest.approx(report["total_ms"] / 3)
    assert report["prompt_ms"] > 0
    assert "token " in output_of("bench", file, "[[1,2]]", "--decode", "3")


def test_decoding_needs_a_cache(product):
    assert "--decode needs an input" in refusal_of("bench", product, "--decode", "3")
