"""A model with external data, in the folder that `huggingface_hub` downloads it to from a mock of the hub."""

import hashlib
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import numpy as np
import onnx
import pytest
from huggingface_hub import constants, file_download, hf_hub_download

from case_files import model
from command import json_of, refusal_of

WEIGHTS = np.float32([2, 3, 5])
MODEL, DATA = "onnx/model.onnx", "onnx/model.onnx_data"


def repository_files():
    proto = model("() => (float[3] y) { y = Neg(w) }", w=WEIGHTS)
    onnx.external_data_helper.set_external_data(proto.graph.initializer[0], Path(DATA).name)
    proto.graph.initializer[0].ClearField("raw_data")
    return {MODEL: proto.SerializeToString(), DATA: WEIGHTS.tobytes()}


class Hub(BaseHTTPRequestHandler):
    """Only large files are stored with Xet, and only those go to the store that repositories share."""

    def content(self):
        name = self.path.split("/", 5)[5]
        content = repository_files()[name]
        self.send_response(200)
        self.send_header("X-Repo-Commit", "c" * 40)
        self.send_header("ETag", hashlib.sha1(content).hexdigest())
        self.send_header("Content-Length", str(len(content)))
        if name in self.server.on_xet:
            self.send_header("X-Xet-Hash", hashlib.sha256(content).hexdigest())
            self.send_header("X-Xet-Refresh-Route", "/token")
        self.end_headers()
        return content

    def do_HEAD(self):
        self.content()

    def do_GET(self):
        self.wfile.write(self.content())

    def log_message(self, *arguments):
        pass


@pytest.fixture
def download(tmp_path, monkeypatch):
    """The mock does not speak Xet's own protocol, so that one transfer is replaced."""

    def xet_get(incomplete_path, xet_file_data, **options):
        by_hash = {hashlib.sha256(content).hexdigest(): content for content in repository_files().values()}
        incomplete_path.write_bytes(by_hash[xet_file_data.file_hash])

    monkeypatch.setattr(constants, "HF_HUB_DISABLE_XET", False)
    monkeypatch.setattr(constants, "HF_HUB_DISABLE_TELEMETRY", True)
    monkeypatch.setattr(file_download, "xet_get", xet_get)
    server = HTTPServer(("127.0.0.1", 0), Hub)
    threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()

    def download_with(on_xet):
        server.on_xet = on_xet
        options = {
            "endpoint": f"http://127.0.0.1:{server.server_port}",
            "cache_dir": tmp_path / "hub",
            "token": False,
        }
        return [Path(hf_hub_download("maker/model", name, **options)) for name in (MODEL, DATA)]

    yield download_with
    server.shutdown()
    server.server_close()


def result_of(path):
    return json_of("run", path)["outputs"][0]["values"]


@pytest.mark.parametrize("on_xet", [[], [MODEL], [DATA], [MODEL, DATA]], ids=str)
def test_runs_where_it_was_downloaded(on_xet, download, tmp_path):
    paths = download(on_xet)
    shared = [path.resolve().is_relative_to(tmp_path / "hub/blobs") for path in paths]
    assert shared == [MODEL in on_xet, DATA in on_xet]
    assert result_of(paths[0]) == list(-WEIGHTS)


def test_runs_through_links_to_the_download(download, tmp_path):
    (tmp_path / "elsewhere").mkdir()
    for path in download([MODEL, DATA]):
        (tmp_path / "elsewhere" / path.name).symlink_to(path)
    assert result_of(tmp_path / "elsewhere/model.onnx") == list(-WEIGHTS)


@pytest.mark.parametrize("change", ["blob leads out", "store is unmarked", "past the repository"])
def test_a_link_that_leads_elsewhere_is_refused(change, download, tmp_path):
    model_path, data = download([DATA])
    blob, stored = data.parent / data.readlink(), data.resolve()
    if change == "blob leads out":
        blob.unlink()
        blob.symlink_to(stored.rename(tmp_path / "secret"))
    elif change == "store is unmarked":
        (tmp_path / "hub/blobs/.huggingface-shared-blobs").unlink()
    else:
        data.unlink()
        data.symlink_to(stored)
    assert "a link leads out of the model's folder" in refusal_of("run", model_path)
