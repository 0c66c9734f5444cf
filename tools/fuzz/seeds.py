"""The first inputs of each target: the files that our tests write, random graphs and ONNX's suite."""

import hashlib
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import onnx

from case_files import SUITE
from command import BINARY, ROOT

MOST_BYTES = 8192
TESTS = [
    *(f"conformance/{name}_test.py" for name in ("odd_files", "pitfalls")),
    *(f"tools/sardonyx/{name}_test.py" for name in ("image_input", "inputs", "json_input", "model_formats")),
    *(
        f"tools/sardonyx/{name}_test.py"
        for name in ("image_formats", "output_files", "table_columns", "table_input")
    ),
    "conformance/extensions",
]
SUFFIXES = {
    "arrays": {".npy", ".npz", ".pb"},
    "images": {".bmp", ".j2k", ".jp2", ".jpeg", ".jpg", ".pgm", ".png", ".ppm", ".tiff", ".webp"},
    "model": {".onnx", ".onnxjson", ".onnxtxt", ".textproto"},
    "text": {".csv", ".json", ".tsv", ".txt"},
}
OPTION_VALUES = [b"x=1,3,h,?", b"batch=8", b"1.5GiB", b"0.485,1/255"]


def written_by_tests() -> Iterator[tuple[str, bytes]]:
    with tempfile.TemporaryDirectory() as folder:
        keep_files = [f"--basetemp={folder}/tests", "-o", "tmp_path_retention_policy=all"]
        subprocess.run([sys.executable, "-m", "pytest", "-q", *keep_files, *TESTS], cwd=ROOT, check=True)
        generator = [str(BINARY.with_name("sardonyx_random_graphs")), "--count", "500"]
        subprocess.run([*generator, "--export", f"{folder}/graphs"], stdout=subprocess.DEVNULL, check=True)
        for path in Path(folder).rglob("*"):
            is_plain = path.is_file() and not path.is_symlink() and path.stat().st_size <= MOST_BYTES
            for target, suffixes in SUFFIXES.items():
                if is_plain and path.suffix.lower() in suffixes:
                    yield target, path.read_bytes()


def from_the_suite() -> Iterator[tuple[str, bytes]]:
    """The inputs become initializers, which the fuzzer can change. Made-up ones would seldom be valid."""
    for path in SUITE.glob("*/*/model.onnx"):
        model = onnx.load(path)
        for declared, file in zip(
            model.graph.input, sorted(path.parent.glob("*_0/input_*.pb")), strict=False
        ):
            if not declared.type.HasField("tensor_type"):
                yield "arrays", file.read_bytes()
                continue
            tensor = onnx.load_tensor(file)
            tensor.name = declared.name
            if "image_decoder" in path.parent.name:
                yield "images", tensor.raw_data
            if declared.name != model.graph.input[0].name or tensor.data_type != onnx.TensorProto.FLOAT:
                model.graph.initializer.append(tensor)
        yield "model", model.SerializeToString()


def write_seeds(corpus: Path) -> None:
    for target, content in [*written_by_tests(), *from_the_suite(), *(("text", x) for x in OPTION_VALUES)]:
        (corpus / target).mkdir(parents=True, exist_ok=True)
        if len(content) <= MOST_BYTES:
            (corpus / target / hashlib.sha1(content).hexdigest()).write_bytes(content)
