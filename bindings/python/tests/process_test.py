"""Threads, signals, forks and exit. What could hang or crash runs in a Python of its own."""

import os
import subprocess
import sys
import textwrap
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from graphs import COUNTER, FOREVER, RELU, session_of

import sardonyx

PRELUDE = """
import os, signal, sys, threading, time
import sardonyx
from graphs import *
counter = session_of(COUNTER)
def interrupt_soon(): threading.Timer(0.2, os.kill, (os.getpid(), signal.SIGINT)).start()
"""


def printed_by(script):
    folders = os.pathsep.join([str(Path(__file__).parent), *sys.path])
    command = [sys.executable, "-c", PRELUDE + textwrap.dedent(script)]
    done = subprocess.run(
        command,
        env=os.environ | {"PYTHONPATH": folders},
        capture_output=True,
        text=True,
        timeout=120,
        check=False,
    )
    assert done.returncode == 0, done.stderr
    return done.stdout.split()


def test_one_session_serves_many_threads():
    session = session_of(RELU)

    def is_right(rows):
        x = np.full((rows % 50, 2), rows, np.float32)
        return np.array_equal(session.run(None, {"x": x})[0], x)

    with ThreadPoolExecutor(8) as pool:
        assert all(pool.map(is_right, range(4000)))


def test_another_thread_can_terminate_a_run():
    session, options = session_of(COUNTER), sardonyx.RunOptions()
    threading.Timer(0.1, setattr, (options, "terminate", True)).start()
    for _ in range(2):
        with pytest.raises(sardonyx.Fail):
            session.run(None, FOREVER, options)
    options.terminate = False
    assert session.run(None, {"trips": 3}, options) == [3]


def test_ctrl_c_stops_a_run_and_leaves_the_session_usable():
    assert printed_by("""
        for _ in range(2):
            try:
                interrupt_soon()
                counter.run(None, FOREVER)
            except KeyboardInterrupt:
                print(counter.run(None, {"trips": 3})[0])
    """) == ["3.0", "3.0"]


def test_a_run_outlasts_a_handler_that_does_not_raise():
    assert printed_by("""
        calls = []
        def handle(*_):
            calls.append(1)
            if len(calls) == 2: sys.exit(print("stopped"))
            interrupt_soon()
        signal.signal(signal.SIGINT, handle)
        interrupt_soon()
        counter.run(None, FOREVER)
    """) == ["stopped"]


def test_a_child_that_is_forked_during_a_run_can_run_and_be_interrupted():
    assert printed_by("""
        options = sardonyx.RunOptions()
        def fork():
            if os.fork() == 0:
                try:
                    print(counter.run(None, {"trips": 3})[0])
                    interrupt_soon()
                    counter.run(None, FOREVER)
                except KeyboardInterrupt:
                    print("interrupted", flush=True)
                os._exit(0)
            os.wait()
            options.terminate = True
        threading.Timer(0.2, fork).start()
        try:
            counter.run(None, FOREVER, options)
        except sardonyx.Fail:
            print("terminated")
    """) == ["3.0", "interrupted", "terminated"]


def test_the_process_exits_while_daemon_threads_run():
    assert printed_by("""
        def serve():
            while True: counter.run(None, {"trips": 100})
        for _ in range(4): threading.Thread(target=serve, daemon=True).start()
        time.sleep(0.2)
        print("done")
    """) == ["done"]


def test_replace_onnxruntime_serves_imports_and_metadata():
    assert printed_by("""
        import importlib.metadata, importlib.util
        sardonyx.replace_onnxruntime()
        sardonyx.replace_onnxruntime()
        assert importlib.util.find_spec("onnxruntime")
        import onnxruntime, onnxruntime.backend
        from onnxruntime.capi.onnxruntime_pybind11_state import EPFail, InvalidArgument, NotImplemented
        from onnxruntime.transformers.io_binding_helper import TypeHelper
        assert onnxruntime.InferenceSession is sardonyx.InferenceSession
        assert onnxruntime.capi._pybind_state.Fail is sardonyx.Fail
        assert onnxruntime.backend.supports_device("CPU") and not hasattr(onnxruntime, "SparseTensor")
        print(onnxruntime.__version__, importlib.metadata.version("onnxruntime"))
        print(TypeHelper.ort_type_to_numpy_type("tensor(float)").__name__)
    """) == ["1.32.0", "1.32.0", "float32"]
