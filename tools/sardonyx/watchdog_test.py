"""`--timeout` and Ctrl-C, on work that would never end."""

import os
import signal
import subprocess
from pathlib import Path

import numpy as np
import onnx
import pytest

from case_files import model
from command import BINARY, DIGITS, TIMEOUT_SECONDS, output_of, refusal_of

ENDLESS = """(float[2] x) => (float[2] y) {
    always = Constant<value = bool {1}>()
    y = Loop("", always, x) <body = b (int64 i, bool go, float[2] v) => (bool go, float[2] w) {
        w = Sin(v) }> }"""


@pytest.fixture(autouse=True)
def endless_model(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    onnx.save(model(ENDLESS), "endless.onnx")
    np.save("x.npy", np.float32([1, 2]))


@pytest.mark.parametrize(
    "command",
    [["run", "-o", "out"], ["run", "--check-finite"], ["explain"], ["compare", "--expect", "x.npy"]],
)
def test_timeout_stops_a_run(command):
    assert (
        refusal_of(*command, "endless.onnx", "x.npy", "--timeout", 0.1) == "stopped by the timeout of 0.1 s\n"
    )
    assert not Path("out").exists()


def test_timeout_ends_a_whole_folder():
    Path("many").mkdir()
    for name in "ab":
        np.save(f"many/{name}.npy", np.float32([1, 2]))
    assert refusal_of("run", "endless.onnx", "many", "--timeout", 0.1) == "stopped by the timeout of 0.1 s\n"


def test_timeout_ends_what_cannot_be_cancelled():
    os.mkfifo("silent")
    assert "timeout" in refusal_of("run", "endless.onnx", "silent", "--timeout", 0.01)


def test_a_long_timeout_changes_nothing():
    assert output_of("run", DIGITS, "--random", "--timeout", "1e300") == output_of("run", DIGITS, "--random")


@pytest.mark.parametrize("seconds", ["0", "-1", "nan", "inf", "5s", ""])
def test_timeout_must_be_seconds(seconds):
    assert "--timeout takes seconds" in refusal_of("run", DIGITS, "--random", "--timeout", seconds)


@pytest.mark.parametrize(
    ("disposition", "timeout", "reason"),
    [(signal.SIG_DFL, TIMEOUT_SECONDS, "interrupted"), (signal.SIG_IGN, 0.3, "stopped by the timeout")],
)
def test_ctrl_c_stops_a_run_unless_the_shell_has_it_ignored(disposition, timeout, reason):
    with subprocess.Popen(
        [BINARY, "run", "endless.onnx", "--random", "-o", "out", "--timeout", str(timeout)],
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, disposition),
    ) as process:
        assert "is random" in process.stderr.readline()
        process.send_signal(signal.SIGINT)
        assert process.stderr.read().startswith(f"error: {reason}")
    assert process.returncode == 2
    assert not Path("out").exists()
