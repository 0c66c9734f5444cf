"""Times `sardonyx inspect` on graphs of 10,000 and 100,000 nodes, to show that the time is proportional.

./dev build && ./dev exec python tools/shape_scaling.py [COMMAND]
"""

import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import onnx

NODE_COUNTS = (10_000, 100_000)
REPEATS = 3


def forwards(count: int) -> str:
    """Splits heads and joins them again, with the shape arithmetic that exporters write."""
    blocks = "".join(
        f"""s{i} = Shape<end = 2>(x{i})
        t{i} = Concat<axis = 0>(s{i}, heads)
        h{i} = Reshape(x{i}, t{i})
        r{i} = Reshape(h{i}, joined)
        x{i + 1} = Add(x{i}, r{i})
        """
        for i in range(count // 5)
    )
    constants = "<int64[2] heads = {12, -1}, int64[3] joined = {0, 0, -1}>"
    return f"(float[batch, seq, 768] x0) => (float[] x{count // 5}) {constants} {{ {blocks} }}"


def backwards(count: int) -> str:
    """Only the output has a shape, which must travel to the input against the order of the nodes."""
    chain = "".join(f"x{i + 1} = Transpose(x{i})\n" for i in range(count))
    return f"(float[] x0) => (float[2, 3] x{count}) {{ {chain} }}"


def growing(count: int) -> str:
    """Each node adds a symbol of its own to a sum."""
    inputs = ", ".join(f"float[n{i}] p{i}" for i in range(count))
    chain = "".join(f"x{i + 1} = Concat<axis = 0>(x{i}, p{i})\n" for i in range(count))
    return f"(float[n] x0, {inputs}) => (float[] x{count}) {{ {chain} }}"


def seconds_to_inspect(command: str, graph: Callable[[int], str], count: int) -> float:
    """The best of a few runs of the whole command, from reading the file to printing every value."""
    model = onnx.parser.parse_model(f'<ir_version: 8, opset_import: ["" : 18]> g {graph(count)}')
    times = []
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "model.onnx"
        onnx.save(model, path)
        for _ in range(REPEATS):
            start = time.perf_counter()
            subprocess.run([command, "inspect", path, "--json"], stdout=subprocess.DEVNULL, check=True)
            times.append(time.perf_counter() - start)
    return min(times)


def main() -> None:
    command = sys.argv[1] if len(sys.argv) > 1 else "build/release/bin/sardonyx"
    for graph in (forwards, backwards, growing):
        small, large = (seconds_to_inspect(command, graph, count) for count in NODE_COUNTS)
        print(f"{graph.__name__:10} {small:7.3f} s {large:7.3f} s  ({large / small:.1f} times)")


if __name__ == "__main__":
    main()
