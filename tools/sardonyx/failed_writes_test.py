"""A full disk or a failed allocation gives exit status 2, and leaves no file cut short."""

import os
import resource
import subprocess
from pathlib import Path

import numpy as np
import onnx
import pytest

from case_files import model, write_case
from command import BINARY, DIGITS, TIMEOUT_SECONDS, backends, call

SAMPLE = DIGITS.with_name("sample.npy")
MEGABYTE = 2**20
needs_onednn = pytest.mark.skipif("onednn" not in backends(), reason="the build has one backend")

RUN = ["run", "pair.onnx", "--random", "--dim", "n=1000", "-o", "out"]
WRITERS = [
    *(pytest.param([*RUN, "--format", name], id=name) for name in ("npy", "npz", "pb", "json")),
    pytest.param(["explain", DIGITS, "--graph", "graph.dot"], id="dot"),
    pytest.param(["explain", DIGITS, "--graph", "graph.svg"], id="svg"),
    pytest.param(["bench", DIGITS, "--runs", 1, "--trace", "trace.json"], id="trace"),
    pytest.param(["inspect", DIGITS, "--save", "shaped.onnx"], id="model"),
    pytest.param(["conformance", "case", "--junit", "report.xml"], id="junit"),
]
SAVE_CASE = ["compare", DIGITS, SAMPLE, "--tolerance", 0, "--save-case", "bug"]
ALL_WRITERS = [*WRITERS, pytest.param(SAVE_CASE, id="case", marks=needs_onednn)]


@pytest.fixture(autouse=True)
def in_folder_with_models(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    # The first output is small, so that it is written whole before the second fails.
    pair = model("(float[n] x) => (int64[1] size, float[n] y) { size = Shape(x) y = Neg(x) }")
    onnx.save(pair, "pair.onnx")
    write_case(Path("case"), pair, {"x": np.float32([1])}, {"size": np.int64([1]), "y": np.float32([-1])})
    # Like Graphviz's, it does not notice a failed write.
    Path("bin").mkdir()
    Path("bin/dot").write_text(f"#!/bin/sh\nPATH={os.defpath}\nhead -c 100000 /dev/zero\nexit 0\n")
    Path("bin/dot").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path / "bin"))


def limited(kind, size, arguments, stdout=subprocess.DEVNULL):
    """SIGXFSZ is left as a shell leaves it, so it kills a command that does not see to it."""
    return subprocess.run(
        [str(word) for word in (BINARY, *arguments)],
        stdout=stdout,
        stderr=subprocess.PIPE,
        text=True,
        timeout=TIMEOUT_SECONDS,
        preexec_fn=lambda: resource.setrlimit(kind, (size, size)),
    )


def all_files():
    return {path: hash(path.read_bytes()) for path in Path().rglob("*") if path.is_file()}


def assert_full_disk_changes_nothing(arguments, room):
    before = all_files()
    result = limited(resource.RLIMIT_FSIZE, room, arguments)
    assert result.returncode == 2, result.stderr
    assert "cannot write" in result.stderr.partition("error: ")[2]
    assert all_files() == before
    assert not list(Path().rglob("*.partial"))
    return result.stderr


@pytest.mark.parametrize("room", [0, 200])
@pytest.mark.parametrize("arguments", ALL_WRITERS)
def test_full_disk_leaves_no_file(arguments, room):
    assert_full_disk_changes_nothing(arguments, room)


@pytest.mark.parametrize("arguments", WRITERS)
def test_full_disk_keeps_the_old_files(arguments):
    assert call(*arguments).returncode == 0
    assert_full_disk_changes_nothing(arguments, 200)


def test_no_output_is_replaced_unless_all_are():
    assert call("run", "pair.onnx", "x=[1,2]", "-o", "out").returncode == 0
    assert "error: out/output_1.npy: cannot write" in assert_full_disk_changes_nothing(RUN, 1024)


def test_picture_is_not_cut_short_where_the_graph_fits():
    assert "graph.svg" in assert_full_disk_changes_nothing(
        ["explain", DIGITS, "--graph", "graph.svg"], 50_000
    )


@pytest.mark.parametrize("is_old", [True, False])
def test_file_behind_a_link_is_written_whole_or_not_at_all(is_old):
    Path("links").mkdir()
    Path("links/shaped.onnx").symlink_to("../real.onnx")
    if is_old:
        Path("real.onnx").write_text("old")
    arguments = ["inspect", DIGITS, "--save", "links/shaped.onnx"]
    assert_full_disk_changes_nothing(arguments, 200)
    assert call(*arguments).returncode == 0
    assert Path("links/shaped.onnx").is_symlink()
    onnx.checker.check_model("real.onnx")


def test_device_is_written_through():
    assert '"traceEvents"' in call("bench", DIGITS, "--runs", 1, "--trace", "/dev/stdout").stdout


@pytest.mark.parametrize(
    "arguments",
    [
        ["--help"],
        ["--version"],
        ["operators"],
        ["operators", "--json"],
        ["run", DIGITS, SAMPLE],
        ["run", DIGITS, SAMPLE, "--json"],
        *ALL_WRITERS,
    ],
)
def test_standard_output_is_full(arguments):
    with Path("/dev/full").open("w") as full:
        result = limited(resource.RLIMIT_FSIZE, MEGABYTE, arguments, full)
    assert result.returncode == 2, result.stderr
    assert "error: cannot write to standard output" in result.stderr
    assert not list(Path().rglob("*.partial"))


def test_standard_output_is_a_file_on_a_full_disk():
    with Path("list.txt").open("w") as file:
        result = limited(resource.RLIMIT_FSIZE, 200, ["operators"], file)
    assert result.returncode == 2
    assert "cannot write to standard output" in result.stderr


@pytest.fixture(scope="module")
def memory_to_start():
    binary = BINARY.read_bytes()
    if b"__asan_init" in binary or b"__tsan_init" in binary:
        pytest.skip("a sanitizer cannot start under a limit on memory")
    sizes = range(4 * MEGABYTE, 256 * MEGABYTE, 4 * MEGABYTE)
    return next(size for size in sizes if limited(resource.RLIMIT_DATA, size, ["--version"]).returncode == 0)


@pytest.mark.parametrize(
    "arguments",
    [
        *(
            pytest.param(["run", "pair.onnx", "--dim", f"n={n}", "-o", "out", "--format", name], id=name)
            for name, n in (("npy", 2**21), ("npz", 2**21), ("pb", 2**21), ("json", 2**18))
        ),
        pytest.param(["explain", "pair.onnx", "--dim", f"n={2**21}", "--graph", "graph.dot"], id="dot"),
        pytest.param(["bench", DIGITS, "--dim", "batch=2000", "--runs", 1, "--trace", "t.json"], id="trace"),
    ],
)
def test_failed_allocation_leaves_no_file(arguments, memory_to_start):
    """With ever more memory, the failure moves through starting threads, running and writing."""
    before = all_files()
    for size in range(memory_to_start, 1024 * MEGABYTE, 3 * MEGABYTE):
        result = limited(resource.RLIMIT_DATA, size, [*arguments, "--random", "--threads", 2])
        if result.returncode == 0:
            break
        assert result.returncode == 2, f"with {size} bytes: {result.stderr}"
        assert "error: " in result.stderr
        assert all_files() == before
    assert result.returncode == 0
    assert size > memory_to_start
