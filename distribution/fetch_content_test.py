"""A project that takes the committed Sardonyx by FetchContent. It compiles the whole library."""

import subprocess

from archive import ROOT, output_of

PROJECT = """
cmake_minimum_required(VERSION 3.25)
project(User LANGUAGES CXX)
include(FetchContent)
FetchContent_Declare(sardonyx GIT_REPOSITORY {url} GIT_TAG {commit})
FetchContent_MakeAvailable(sardonyx)
add_executable(classify {source})
target_link_libraries(classify PRIVATE Sardonyx::sardonyx)
"""
SAMPLE = ROOT / "examples/digits/digits.onnx", ROOT / "examples/digits/sample.png"


def build(source, folder, *options):
    subprocess.run(["cmake", "-G", "Ninja", "-S", source, "-B", folder, *options], check=True)
    subprocess.run(["cmake", "--build", folder], check=True)


def test_fetch_content_builds_only_the_library_which_also_installs_as_a_static_one(tmp_path):
    commit = output_of("git", "-C", ROOT, "rev-parse", "HEAD").strip()
    project = PROJECT.format(url=ROOT.as_uri(), commit=commit, source=ROOT / "examples/classify.cpp")
    (tmp_path / "CMakeLists.txt").write_text(project)
    build(tmp_path, tmp_path / "build", "-DSARDONYX_INSTALL=ON")
    assert output_of(tmp_path / "build/classify", *SAMPLE).startswith("class 7")
    assert not list(tmp_path.glob("build/**/*_test.cpp.o"))

    prefix = tmp_path / "installed"
    output_of("cmake", "--install", tmp_path / "build", "--prefix", prefix)
    assert list(prefix.glob("lib*/libsardonyx.a"))
    build(ROOT / "examples", tmp_path / "examples", f"-DCMAKE_PREFIX_PATH={prefix}")
    assert output_of(tmp_path / "examples/classify", *SAMPLE).startswith("class 7")
