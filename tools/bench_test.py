import numpy as np
import onnx
import pytest

from case_files import model
from command import DIGITS, json_of, output_of, refusal_of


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
    assert "share  steps  backend" in output_of("bench", DIGITS, "--runs", 3, "--profile")


def test_profile_does_not_charge_a_loop_for_its_body(tmp_path):
    text = """(float[100000] x) => (float[100000] y) {
        y = Loop(n, "", x) <body = b (i, go, v) => (go, w) { w = Sin(v) }> }"""
    onnx.save(model(text, n=np.array(20)), tmp_path / "model.onnx")
    steps = json_of("bench", tmp_path / "model.onnx", "--runs", 3, "--profile")["steps"]
    times = {step["operators"][0]: step["ms"] for step in steps}
    assert times["Loop"] < times["Sin"]


def test_needs_at_least_one_run():
    assert "--runs" in refusal_of("bench", DIGITS, "--runs", 0)
