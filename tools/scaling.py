"""Shows how the command's time and peak memory grow when a model grows tenfold."""

import subprocess
import sys
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import onnx

from command import BINARY

REPEATS = 3


def forwards(count: int) -> str:
    """Splits heads and joins them again, with the shape arithmetic that exporters write."""
    blocks = "".join(
        f"""s{i} = Shape<end = 2>(x{i})
        t{i} = Concat<axis = 0>(s{i}, heads)
        h{i} = Reshape(x{i}, t{i})
        r{i} = Reshape(h{i}, joined)
        x{i + 1} = Max(x{i}, r{i})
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


def chain(count: int) -> str:
    nodes = "".join(f"x{i + 1} = {'Tanh' if i % 2 else 'Neg'}(x{i})\n" for i in range(count))
    return f"(float[8] x0) => (float[] x{count}) {{ {nodes} }}"


def fan(count: int) -> str:
    """One value has all the nodes as readers, and all their results are alive at once."""
    nodes = "".join(f"x{i} = Neg(x)\n" for i in range(count))
    return f"(float[8] x) => (float[] y) {{ {nodes} y = Sum({', '.join(f'x{i}' for i in range(count))}) }}"


def sized_by_data(count: int) -> str:
    """Planning stops and resumes at every second node."""
    nodes = "".join(f"c{i} = Compress(x{i}, kept)  x{i + 1} = Neg(c{i})\n" for i in range(count // 2))
    return f"(float[1] x0) => (float[] x{count // 2}) <bool[1] kept = {{1}}> {{ {nodes} }}"


def initializers(count: int) -> str:
    weights = ", ".join(f"float[2, 2] w{i} = {{0, 1, 1, 0}}" for i in range(count))
    nodes = "".join(f"x{i + 1} = MatMul(x{i}, w{i})\n" for i in range(count))
    return f"(float[1, 2] x0) => (float[] x{count}) <{weights}> {{ {nodes} }}"


def loop(count: int, state: str, body: str) -> str:
    """The body makes `t` from the state `s`, and the scan output `u`."""
    return f"""(float[4] x) => (y, float[] z) <int64 trips = {{{count}}}> {{
        first = {state}
        y, z = Loop(trips, , first) <body = b (int64 i, bool go, s) => (bool on, t, float[] u) {{
            on = Identity(go)  {body}
        }}>
    }}"""


def trips(count: int) -> str:
    return loop(count, "Neg(x)", "t = Tanh(s)  u = Add(t, x)")


def appending(count: int) -> str:
    return loop(count, "SequenceEmpty()", "t = SequenceInsert(s, x)  u = Neg(x)").replace("(y, ", "(")


def appending_in_a_branch(count: int) -> str:
    body = """u = Neg(x)  is_late = Less(trips, i)
        t = If(is_late) <then_branch = a () => (same) { same = Identity(s) },
                         else_branch = c () => (more) { more = SequenceInsert(s, u) }>"""
    return loop(count, "SequenceEmpty()", body).replace("(y, ", "(")


def appending_in_an_inner_loop(count: int) -> str:
    body = """u = Neg(x)  twice = Constant<value_int = 2>()
        t = Loop(twice, , s) <body = c (int64 j, bool again, p) => (again, q) { q = SequenceInsert(p, u) }>"""
    return loop(count, "SequenceEmpty()", body).replace("(y, ", "(")


def reading_what_grows(count: int) -> str:
    """Each trip reads the newest item of the sequence that it appends to."""
    body = "newest = SequenceAt(s, i)  u = Neg(newest)  t = SequenceInsert(s, u)"
    return loop(count, "SequenceConstruct(x)", body).replace("(y, ", "(")


def indexing(count: int) -> str:
    """Each trip reads one item of a sequence that is as long as the loop."""
    graph = loop(count, "Neg(x)", "u = SequenceAt(items, i)  t = Add(s, u)")
    return graph.replace("first =", "items = SplitToSequence(list)  first =").replace(
        " x)", f" x, float[{count}] list)", 1
    )


def elements(count: int) -> str:
    nodes = "t = Transpose(x)  s = Softmax(t)  y = Mul(s, t)"
    return f"(float[{count // 1000}, 1000] x) => (float[] y) {{ {nodes} }}"


@dataclass(frozen=True)
class Growth:
    what: str
    graph: Callable[[int], str]
    small: int
    verbs: tuple[str, ...] = ("run --backend reference", "run")


GROWTHS = [
    Growth("nodes", forwards, 10_000, ("inspect", "run")),
    Growth("nodes", backwards, 10_000, ("inspect",)),
    Growth("nodes", growing, 10_000, ("inspect",)),
    Growth("nodes", chain, 10_000, ("run --backend reference", "run", "explain")),
    Growth("nodes", fan, 10_000),
    Growth("nodes", sized_by_data, 10_000),
    Growth("initializers", initializers, 10_000),
    Growth("loop trips", trips, 50_000),
    Growth("loop trips", appending, 50_000),
    Growth("loop trips", appending_in_a_branch, 50_000),
    Growth("loop trips", appending_in_an_inner_loop, 20_000),
    Growth("loop trips", reading_what_grows, 50_000),
    Growth("loop trips", indexing, 20_000),
    Growth("elements", elements, 2_000_000),
]


# A child starts with its parent's peak memory, so the command's parent must be a small process.
MEASURE = """
import resource, subprocess, sys, time
start = time.perf_counter()
subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, check=True)
print(time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1024)
"""


def cost(verb: str, path: Path) -> list[float]:
    """The seconds and the peak MiB of the whole command."""
    command = [str(BINARY), *verb.split(), str(path), "--json" if verb == "inspect" else "--random"]
    return [
        float(x) for x in subprocess.check_output([sys.executable, "-S", "-c", MEASURE, *command]).split()
    ]


def write(graph: Callable[[int], str], count: int, path: Path) -> None:
    onnx.save(onnx.parser.parse_model(f'<ir_version: 8, opset_import: ["" : 18]> g {graph(count)}'), path)


def main() -> None:
    print("| Ten times the | Graph | From | Command | Seconds | Times | MiB | Times |")
    with tempfile.TemporaryDirectory() as folder:
        paths = [Path(folder) / name for name in ("small.onnx", "large.onnx")]
        for growth in GROWTHS:
            write(growth.graph, growth.small, paths[0])
            write(growth.graph, 10 * growth.small, paths[1])
            for verb in growth.verbs:
                small, large = (min(cost(verb, path) for _ in range(REPEATS)) for path in paths)
                cells = [growth.what, growth.graph.__name__, f"{growth.small:,}", f"`{verb}`"]
                cells += [
                    f"{large[0]:.2f}",
                    f"{large[0] / small[0]:.1f}",
                    f"{large[1]:.0f}",
                    f"{large[1] / small[1]:.1f}",
                ]
                print(f"| {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
