"""The archive, used as someone would who has the system's compiler and no conda environment."""

import os
import re
import shlex
import subprocess
import sys
import tarfile
from pathlib import Path

import pytest

import host
from archive import ROOT, make_archive
from host import run

SCENARIOS = [
    name
    for file in sorted(host.SOURCE.glob("*.cpp"))
    for name in re.findall(r'\{"(\w+_\w+)", \1\}', file.read_text())
    if name not in host.ABOUT_TIME
]


@pytest.fixture(scope="module")
def top(tmp_path_factory):
    folder = tmp_path_factory.mktemp("unpacked")
    with tarfile.open(make_archive(ROOT / "build/release", tmp_path_factory.mktemp("archive"))) as archive:
        archive.extractall(folder, filter="data")
    [top] = folder.iterdir()
    return top


@pytest.fixture(scope="module")
def examples(top, tmp_path_factory):
    build = tmp_path_factory.mktemp("examples")
    run("cmake", "-S", top / "examples", "-B", build, f"-DCMAKE_PREFIX_PATH={top}")
    run("cmake", "--build", build, "--parallel", "2")
    return build


@pytest.fixture(scope="module")
def hosts_folder(top, tmp_path_factory):
    folder = tmp_path_factory.mktemp("host")
    host.prepare(top, folder)
    return folder


def digits(top, sample):
    return top / "examples/digits/digits.onnx", top / "examples/digits" / sample


def test_the_command_runs_a_model(top):
    assert "index 7" in run(top / "bin/sardonyx", "run", *digits(top, "sample.npy"))


def test_nothing_is_loaded_from_the_environment(top, examples):
    ours = ("bin/sardonyx", "lib/libsardonyx.so", "lib/onnxruntime/libonnxruntime.so")
    for binary in (*(top / name for name in ours), examples / "classify"):
        libraries = run("ldd", binary)
        assert str(top) in libraries
        assert sys.prefix not in libraries
        assert "not found" not in libraries


def test_the_examples_run(top, examples):
    assert run(examples / "classify", *digits(top, "sample.png")).startswith("class 7")
    assert run(examples / "serve", top / "examples/digits/digits.onnx").count("100 requests") == 4
    assert run(examples / "custom_operator") == "y: [rows, 3]\n0 1 2 2 2 2\n"


def test_decoding_feeds_the_cache_back(examples, tmp_path):
    """The model's next token is the sum of all before it, which it keeps in its cache."""
    model = """<ir_version: 10, opset_import: ["" : 21]>
        sums (int64[1, n] input_ids, float[1, 1, seen, 1] past) => (logits, present)
            <int64[4] column = {1, 1, -1, 1}, int64[2] one = {1, 1},
             int64 size = {99}, float[2] marks = {0, 1}> {
          numbers = Cast<to = 1>(input_ids)  fresh = Reshape(numbers, column)
          present = Concat<axis = 2>(past, fresh)
          sum = ReduceSum(present)  next = Reshape(sum, one)  logits = OneHot(next, size, marks)
        }"""
    (tmp_path / "sums.onnxtxt").write_text(model)
    assert run(examples / "decode", tmp_path / "sums.onnxtxt", "4", "1", "2") == "3 6 12 24\n"


def test_the_voice_detector_carries_its_state(examples, tmp_path):
    """The model's score is the loudness, or 0.6 of its last score if that is more."""
    model = """<ir_version: 10, opset_import: ["" : 21]>
        loudness (float[?, ?] input, float[2, ?, 1] state, int64 sr) => (output, stateN)
            <float fade = {0.6}> {
          now = ReduceMax(input)  before = Mul(state, fade)  stateN = Max(now, before)
          output = ReduceMax(stateN)
        }"""
    (tmp_path / "loudness.onnxtxt").write_text(model)
    sound = bytes(2 * 1024) + b"\xff\x7f" + bytes(2 * 4095)
    command = [examples / "detect_speech", tmp_path / "loudness.onnxtxt"]
    assert subprocess.check_output(command, input=sound) == b"speech from 64 to 160 ms\n"


def test_pkg_config_gives_all_that_a_program_needs(top, tmp_path):
    pkg_config = Path(sys.prefix, "bin/pkg-config")
    flags = run(pkg_config, "--cflags", "--libs", "sardonyx", PKG_CONFIG_PATH=str(top / "lib/pkgconfig"))
    run("g++", "-std=c++20", top / "examples/classify.cpp", *shlex.split(flags), "-o", tmp_path / "classify")
    assert run(tmp_path / "classify", *digits(top, "sample.png")).startswith("class 7")


def test_only_the_public_api_is_exported(top):
    symbols = run("nm", "--dynamic", "--defined-only", "--demangle", "-j", top / "lib/libsardonyx.so")
    headers = "".join(path.read_text() for path in top.glob("include/sardonyx/*.h"))
    public = set(re.findall(r"class SARDONYX_API (\w+)", headers))
    public |= set(re.findall(r"^SARDONYX_API \S+ (\w+)\(", headers, re.MULTILINE))
    exported = {re.sub(r"^([a-z ]+ for )?sardonyx::(\w+).*", r"\2", line) for line in symbols.splitlines()}
    assert exported == public


def test_a_c_program_for_onnx_runtime_prints_the_same(top, tmp_path):
    real, program = Path(os.environ["ONNXRUNTIME_PREFIX"]), tmp_path / "classify"
    flags = [f"-I{real}/include/onnxruntime/core/session", f"-L{real}/lib", f"-Wl,-rpath-link,{real}/lib"]
    run("gcc", "-std=c11", ROOT / "bindings/c/tests/classify.c", *flags, "-lonnxruntime", "-o", program)
    theirs, ours = (
        run(program, *digits(top, "sample.npy"), LD_LIBRARY_PATH=str(folder)).splitlines()
        for folder in (real / "lib", top / "lib/onnxruntime")
    )
    assert ours[0].startswith("Sardonyx") and not theirs[0].startswith("Sardonyx")
    assert ours[1:] == theirs[1:]
    assert "class 7" in ours


def test_the_c_api_exports_what_onnx_runtime_does(top):
    def names(library):
        symbols = run("nm", "--dynamic", "--defined-only", "--format=posix", library).splitlines()
        return {line.partition("@")[0] for line in symbols if " A " not in line}

    real = Path(os.environ["ONNXRUNTIME_PREFIX"], "lib/libonnxruntime.so.1")
    assert names(top / "lib/onnxruntime/libonnxruntime.so.1") == names(real)
    assert (top / "lib/onnxruntime/libonnxruntime.so").readlink().name == "libonnxruntime.so.1"


def test_every_scenario_is_tried(hosts_folder):
    assert sorted([*SCENARIOS, *host.ABOUT_TIME]) == run(hosts_folder / "host").split()


@pytest.mark.parametrize("scenario", SCENARIOS)
def test_the_library_is_a_safe_guest(hosts_folder, scenario):
    assert host.run_scenario(hosts_folder, scenario) == ""


def test_another_protobuf_and_onednn_do_not_disturb_it(top, hosts_folder):
    protobuf = run("g++", "-print-file-name=libprotobuf.so").strip()
    assert Path(protobuf).is_absolute(), "the system has no libprotobuf"
    others = " ".join(f"{sys.prefix}/lib/lib{name}.so" for name in ("stdc++", "dnnl", "onnx", "hwy"))
    for preloaded in (protobuf, others):
        assert "index 7" in run(top / "bin/sardonyx", "run", *digits(top, "sample.npy"), LD_PRELOAD=preloaded)
        host.run_scenario(hosts_folder, "openmp_settings", LD_PRELOAD=preloaded)


@pytest.mark.parametrize("order", ["before", "after"])
def test_python_may_have_its_own_onnx(hosts_folder, order):
    host.run_in_python(Path(sys.executable), hosts_folder, order, "onnx")


def test_bundled_libraries_share_no_name_with_a_hosts(top):
    for library in (top / "lib/sardonyx").iterdir():
        if library.name.startswith(("libgcc_s", "libsardonyx_stdc++")):
            continue
        symbols = run("nm", "--dynamic", "--defined-only", "--format=posix", library).splitlines()
        assert library.name.startswith("libsardonyx_")
        assert [line for line in symbols if not line.startswith("sardonyx_") and " A " not in line] == []


def test_each_library_comes_with_its_licence(top):
    index = (top / "share/licenses/INDEX.txt").read_text()
    names = [line.split()[0] for line in index.splitlines()]
    assert {"onednn", "libonnx", "libprotobuf", "libstdcxx", "cli11"} <= set(names)
    assert all(any((top / "share/licenses" / name).iterdir()) for name in [*names, "sardonyx"])
