"""What CI leaves out of the host's scenarios: those about time, and Python with all the other runtimes.

usage: hosts.py PYTHON_OF_THE_PEERS
"""

import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import host
from archive import ROOT, assemble

ROUNDS = 7


def seconds_for_two_processes(folder: Path, threads: int) -> float:
    command = f"./sardonyx bench network.onnx --dim h=224 --dim w=224 --runs 200 --threads {threads}".split()
    start = time.perf_counter()
    both = [
        subprocess.Popen(command, cwd=folder, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        for _ in range(2)
    ]
    assert [process.wait() for process in both] == [0, 0]
    return time.perf_counter() - start


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        top, folder = Path(name, "top"), Path(name, "host")
        assemble(ROOT / "build/release", top)
        host.prepare(top, folder)
        for order in ("before", "after"):
            host.run_in_python(Path(sys.argv[1]), folder, order, "torch", "onnx", "onnxruntime")
            print(f"right results when loaded {order} torch, onnx and onnxruntime")
        for scenario in host.ABOUT_TIME:
            print(host.run_scenario(folder, scenario), end="")
        seconds = seconds_for_two_processes
        ratio = statistics.median(seconds(folder, 1) / seconds(folder, 2) for _ in range(ROUNDS))
        print(f"{ratio:.2f} of the throughput of two single-threaded processes for two of two threads each")


if __name__ == "__main__":
    main()
