"""Which file goes to which input: archives, folders, mistyped names and files that are not data."""

import gzip
import io
import struct
import subprocess
import zipfile
from pathlib import Path

import numpy as np
import pytest

from command import BINARY, DIGITS, call, json_of, refusal_of
from echo_model import HEADER, Echo, write

MODEL = "subtract.onnxtxt"
FIVE, TWO = np.array([5], np.float32), np.array([2], np.float32)


@pytest.fixture(autouse=True)
def in_folder_with_model(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    graph = "g (float[n] price, float[n] discount) => (float[n] y) { y = Sub(price, discount) }"
    Path(MODEL).write_text(HEADER + graph)


def difference(*arguments):
    return json_of("run", MODEL, *arguments)["outputs"][0]["values"]


def archive(members, compression=zipfile.ZIP_STORED):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", compression) as file:
        for name in members:
            file.writestr(name, "content")
    return buffer.getvalue()


@pytest.mark.parametrize("save", [np.savez, np.savez_compressed])
def test_npz_members_go_by_name_or_else_in_order(save):
    save("named", discount=TWO, price=FIVE)
    save("nameless", FIVE, TWO)
    assert difference("named.npz") == difference("nameless.npz") == [3]
    assert difference("price=[9]", "discount=named.npz") == [7]


def test_only_member_feeds_the_input_that_it_is_given_to():
    np.savez("one", data=FIVE)
    assert difference("price=one.npz", "discount=2") == [3]
    assert 'one.npz: no input is named "data"' in refusal_of("run", MODEL, "one.npz")


def test_spare_member_is_warned_of():
    Path("all.json").write_text('{"price": [5], "discount": [2], "label": 1}')
    result = call("run", MODEL, "all.json")
    assert result.stderr == 'warning: all.json: no input is named "label", so that member is not used\n'
    assert "values   3\n" in result.stdout


@pytest.mark.parametrize("save", [np.savez, np.savez_compressed])
def test_damaged_npz_is_refused(save, tmp_path):
    save("whole", x=np.arange(100, dtype=np.float32))
    whole, echo = Path("whole.npz").read_bytes(), Echo(tmp_path, "float[n]")
    flipped = whole[:200] + bytes([whole[200] ^ 1]) + whole[201:]
    for content in (whole[:4], whole[:200], whole[:-10], whole[:100] + whole[110:], flipped):
        assert "truncated or damaged" in echo.refusal("x.npz", content)


def forged_archive(claimed_size, copies=1):
    """Its directory lists one member of 100 kB so many times, with another size."""
    buffer = io.BytesIO()
    np.savez_compressed(buffer, x=np.random.default_rng(0).integers(0, 256, 100_000, np.uint8))
    whole = buffer.getvalue()
    start, end = whole.rindex(b"PK\1\2"), whole.rindex(b"PK\5\6")
    entry = bytearray(whole[start:end])
    if claimed_size:
        struct.pack_into("<I", entry, 24, claimed_size)
    record = struct.pack("<4s4H2IH", b"PK\5\6", 0, 0, copies, copies, copies * len(entry), start, 0)
    return whole[:start] + copies * bytes(entry) + record


@pytest.mark.parametrize(
    ("claimed_size", "copies", "words"),
    [(10**8, 1, "damaged"), (10, 1, "damaged"), (None, 50_000, "damaged"), (2**29, 1, "zip bomb")],
)
def test_archive_that_claims_too_much_is_refused(claimed_size, copies, words, tmp_path):
    echo = Echo(tmp_path, "uint8[n]")
    assert echo.read("x.npz", forged_archive(None)).size == 100_000
    assert words in echo.refusal("x.npz", forged_archive(claimed_size, copies))


def test_zeros_may_shrink_a_thousand_times(tmp_path):
    np.savez_compressed("zeros", x=np.zeros(10**6, np.float32))
    assert Echo(tmp_path, "float[n]").result("zeros.npz").size == 10**6


def test_file_larger_than_memory_is_not_read():
    with Path("sparse.npy").open("wb") as file:
        file.write(b"\x93NUMPY")
        file.truncate(2**42)
    assert "sparse.npy: the file is too large" in refusal_of("run", MODEL, "sparse.npy")


def test_conversion_names_a_late_element(tmp_path):
    np.save("x.npy", np.arange(40_000))
    assert Echo(tmp_path, "float[n]").result("x.npy").tolist() == list(range(40_000))
    assert "element [32768] is 32768" in refusal_of("run", Echo(tmp_path, "int16[n]").model, "x.npy")


def test_shape_of_too_many_axes_is_refused():
    assert "the limit is 64" in refusal_of("run", MODEL, "5", "2", "--shape", "price=" + "?," * 5000)


NOT_DATA = {
    "Git LFS pointer": "version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 384\n",
    "HTML page": "\n<!DOCTYPE html>\n<html>\n404\n</html>\n",
    "PyTorch file": archive(["tensor/data.pkl", "tensor/data/0"]),
    "save it as CSV": archive(["[Content_Types].xml", "xl/workbook.xml"]),
    'member "notes.txt"': archive(["notes.txt"]),
    "other than deflate": archive(["x.npy"], zipfile.ZIP_BZIP2),
    "GIF picture": b"GIF89a\1\0\1\0\x80\0\0",
    "gzip archive": gzip.compress(b"1,2\n"),
    "Parquet": b"PAR1\x15\x04",
    "known format": b"\1\2\3\4",
}


@pytest.mark.parametrize("words", NOT_DATA)
def test_what_is_not_data_is_called_what_it_is(words, tmp_path):
    assert words in Echo(tmp_path, "float[n]").refusal("x.npy", NOT_DATA[words])


def test_file_can_be_a_pipe():
    arguments = [BINARY, "run", MODEL, "/dev/stdin", "discount=2"]
    assert "values   3\n" in subprocess.run(arguments, input="5\n", capture_output=True, text=True).stdout


def test_options_for_images_are_not_dropped_in_silence():
    assert "no input is an image" in call("run", MODEL, "5", "2", "--mean", "0.5").stderr


@pytest.mark.parametrize(
    ("arguments", "meant"),
    [
        (["rnu", DIGITS], "run"),
        (["run", DIGITS, "--thraeds", "2"], "--threads"),
        (["run", DIGITS, "--label=names.txt"], "--labels"),
        (["run", DIGITS, "imgae=x.npy"], "image"),
        (["run", DIGITS, "--random", "--shape", "Image=1,1,8,8"], "image"),
        (["run", DIGITS, "--random", "--dim", "bach=2"], "batch"),
    ],
)
def test_mistyped_name_gets_a_suggestion(arguments, meant):
    assert f'(did you mean "{meant}"?)' in refusal_of(*arguments)


def test_unlike_name_gets_no_suggestion():
    assert "did you mean" not in refusal_of("run", DIGITS, "tokens=x.npy")


@pytest.mark.parametrize("files", [("discount.csv", "price.csv"), ("Discount.csv", "in/PRICE.txt")])
def test_files_go_to_the_inputs_of_their_names(files):
    assert difference(write(files[0], "2"), write(files[1], "5")) == [3]


@pytest.mark.parametrize("other", ["data.csv", "discount=2"])
def test_file_is_not_fed_to_another_input_than_its_namesake(other):
    write("data.csv", "5")
    assert 'discount.csv is named after input "discount"' in refusal_of(
        "run", MODEL, write("discount.csv", "2"), other
    )
    assert (
        difference("data.csv", "discount.csv") == difference("price=data.csv", "discount=discount.csv") == [3]
    )
    assert difference("price=discount.csv", "data.csv") == [-3]


def test_array_of_bytes_must_be_utf8(tmp_path):
    np.save("x.npy", np.array(["Köln".encode("cp1252")]))
    assert "not UTF-8" in refusal_of("run", Echo(tmp_path, "string[n]").model, "x.npy")
