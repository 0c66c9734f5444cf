"""Runs one operator's cases through the peers and Sardonyx, by way of ONNX test-data folders."""

import json
import shutil
import subprocess
import zlib
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import onnx
from onnx import numpy_helper

from differential.case import GENERATORS, Array, Case
from differential.peers import Peer

CASES = "cases"
BY_FAULT = "recorded fault"
NO_PEER = "no peer ran"
UNSETTLED = "unsettled"

# The peers sum in float32, which leaves noise where terms cancel.
TOLERANCE = {"rtol": 1e-3, "atol": 1e-5}
# Four of float16's steps, since ONNX Runtime rounds between the parts of its fused operators.
HALF_TOLERANCE = {"rtol": 4e-3, "atol": 4e-3}


def write_folder(folder: Path, model: onnx.ModelProto, feeds: dict[str, Array], outputs: list[Array]) -> None:
    data = folder / "test_data_set_0"
    data.mkdir(parents=True)
    onnx.save(model, folder / "model.onnx")
    is_fused = model.graph.node[0].domain.startswith("com.microsoft")
    is_half = is_fused and any(array.dtype == np.float16 for array in outputs)
    (folder / "data.json").write_text(json.dumps(HALF_TOLERANCE if is_half else TOLERANCE))
    for i, (name, array) in enumerate(feeds.items()):
        onnx.save_tensor(numpy_helper.from_array(array, name), data / f"input_{i}.pb")
    for i, array in enumerate(outputs):
        onnx.save_tensor(numpy_helper.from_array(array, f"y{i}"), data / f"output_{i}.pb")


def describe(case: Case) -> str:
    inputs = ", ".join("-" if x is None else f"{x.dtype}{list(x.shape)}" for x in case.inputs)
    attributes = {name: value for name, value in case.attributes.items() if value is not None}
    return f"opset {case.opset} ({inputs}) {attributes}"


@dataclass(frozen=True)
class Trial:
    command: Path
    backends: Sequence[str]
    peers: Sequence[Peer]
    folder: Path
    verbose: bool

    def run(self, operator: str, count: int, seed: int) -> Counter[str]:
        """Counts the cases by outcome, and leaves the folders of the unsettled ones."""
        generator = GENERATORS[operator]
        cases = {
            f"{operator}_{i}": generator.make(np.random.default_rng([seed, zlib.crc32(operator.encode()), i]))
            for i in range(count)
        }
        verdicts = {peer.name: self.compare(peer, operator, cases) for peer in self.peers}
        tally = Counter({CASES: count})
        for name, case in cases.items():
            differences = {peer: found[name] for peer, found in verdicts.items() if name in found}
            agreeing = {peer for peer, difference in differences.items() if difference is None}
            excused = {fault.peer for fault in generator.faults if fault.applies(case)}
            tally.update(agreeing)
            if differences.keys() - agreeing - excused:
                tally[UNSETTLED] += 1
                print(f"{name}: {describe(case)}")
                for peer in verdicts:
                    print(f"  {peer}: {differences.get(peer, 'did not run') or 'agrees'}")
                continue
            if not differences:
                tally[NO_PEER] += 1
            elif differences.keys() - agreeing:
                tally[BY_FAULT] += 1
            for peer in differences:
                shutil.rmtree(self.folder / peer / operator / name)
        return tally

    def compare(self, peer: Peer, operator: str, cases: dict[str, Case]) -> dict[str, str | None]:
        """For each case that the peer ran, how Sardonyx differs from it, or None."""
        folder = self.folder / peer.name / operator
        differences: dict[str, str | None] = {}
        for name, case in cases.items():
            model = case.model(operator)
            outputs = peer.run(model, case.feeds())
            if isinstance(outputs, list):
                write_folder(folder / name, model, case.feeds(), outputs)
                differences[name] = None
            elif self.verbose:
                print(f"{name}: {peer.name} {outputs}")
        for backend in self.backends if differences else ():
            results = self.check(folder, backend)
            for name in differences:
                if results[name]["status"] != "passed":
                    differences[name] = f"{backend} backend: {results[name].get('message', 'differs')}"
        return differences

    def check(self, folder: Path, backend: str) -> dict[str, dict[str, str]]:
        command = [str(self.command), "conformance", str(folder), "--backend", backend, "--json"]
        result = subprocess.run(command, capture_output=True, text=True, check=False)
        if result.returncode not in (0, 1):
            raise SystemExit(f"{' '.join(command)} ended with status {result.returncode}:\n{result.stderr}")
        return {case["name"]: case for case in json.loads(result.stdout)["cases"]}
