"""The example on a cluster of this machine alone."""

import os
import signal
import subprocess
import sys
from pathlib import Path

# Ray reads these when it is imported. The second keeps it on the loopback interface.
os.environ |= {"RAY_USAGE_STATS_ENABLED": "0", "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0"}

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import ray
import score

import sardonyx

HERE = Path(__file__).parent
MODEL = HERE.parent / "digits/digits.onnx"
FILES, ROWS = 16, 500
SESSION = sardonyx.InferenceSession(MODEL)
(INPUT,), (OUTPUT,) = SESSION.get_inputs(), SESSION.get_outputs()
PICTURES = np.random.default_rng(0).random((FILES * ROWS, *INPUT.shape[1:]), np.float32)


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    # Without this file, Ray asks the clouds' metadata servers where it is, even with statistics off.
    home = tmp_path_factory.mktemp("home")
    (home / "ray_bootstrap_config.yaml").write_text("provider: {type: local}\n")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("HOME", str(home))
        patch.setenv("PYTHONPATH", str(HERE), prepend=os.pathsep)
        context = ray.init("local", num_cpus=4, include_dashboard=False, object_store_memory=256 << 20)
        patch.setenv("RAY_ADDRESS", context.address_info["gcs_address"])
        yield
        ray.shutdown()


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    folder = tmp_path_factory.mktemp("source")
    for file, ids in enumerate(np.arange(len(PICTURES)).reshape(FILES, ROWS)):
        table = pa.table({"id": ids, INPUT.name: list(PICTURES[ids].reshape(ROWS, -1))})
        pq.write_table(table, folder / f"{file}.parquet")
    return folder


def check_every_row(target):
    table = pq.read_table(target).sort_by("id")
    assert table["id"].to_pylist() == list(range(len(PICTURES)))
    (expected,) = SESSION.run(None, {INPUT.name: PICTURES})
    np.testing.assert_allclose(np.array(table[OUTPUT.name].to_pylist()), expected, atol=1e-5)


def test_the_script_scores_every_row(cluster, source, tmp_path):
    subprocess.run([sys.executable, HERE / "score.py", MODEL, source, tmp_path], check=True, timeout=600)
    check_every_row(tmp_path)


def test_no_row_is_lost_when_an_actor_is_killed(cluster, source, tmp_path):
    killed = tmp_path / "killed"

    class Doomed(score.Scorer):
        def __call__(self, batch):
            (tmp_path / f"worker-{os.getpid()}").touch()
            if len(PICTURES) // 4 in batch["id"] and not killed.exists():
                killed.touch()
                os.kill(os.getpid(), signal.SIGKILL)
            return super().__call__(batch)

    score.score(MODEL, str(source), str(tmp_path / "out"), actors=2, threads=1, scorer=Doomed)
    assert killed.exists()
    assert len(list(tmp_path.glob("worker-*"))) >= 2
    check_every_row(tmp_path / "out")
