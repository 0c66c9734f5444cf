"""Models just inside and past each limit. `python -m past_limits` prints how long each refusal takes."""

import resource
import subprocess
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

from command import BINARY, TIMEOUT_SECONDS

ADDRESS_SPACE = 4 * 10**9
HEADER = '<ir_version: 10, opset_import: ["": 21, "local": 1]>\n'
MEMORY_LIMIT = r"limit (is|of) \d+ bytes"


@dataclass(frozen=True)
class Limit:
    name: str
    build: Callable[[int], str | bytes]
    """Makes a model's file from a size."""
    inside: int
    """The largest size allowed, or where that would be costly, a small one."""
    past: int
    message: str
    """A regular expression."""
    verb: str = "run"

    def write(self, size: int, folder: Path) -> Path:
        content, file = self.build(size), folder / "model"
        file.write_bytes(content.encode() if isinstance(content, str) else content)
        return file

    def call(self, file: Path) -> subprocess.CompletedProcess[str]:
        return subprocess.run(
            [BINARY, self.verb, file, *(["--random"] if self.verb == "run" else [])],
            capture_output=True,
            encoding="utf-8",
            timeout=TIMEOUT_SECONDS,
            check=False,
            preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_AS, (ADDRESS_SPACE, ADDRESS_SPACE)),
        )


def listed(pattern: str, count: int, separator: str = ", ") -> str:
    return separator.join(pattern.format(i=i, next=i + 1) for i in range(count))


def model(body: str, inputs: str = "bool c, float[1] x", values: str = "") -> str:
    return f"{HEADER}g ({inputs}) => (y) {values and f'<{values}>'} {{ {body} }}\n"


def function(name: str, body: str, attributes: str = "") -> str:
    return f'<domain: "local", opset_import: ["": 21]> {name} {attributes} (c, x) => (y) {{ {body} }}\n'


def inside_ifs(depth: int, body: str) -> str:
    return (
        "y = If(c) <else_branch = e () => (x) {}, then_branch = t () => (y) { " * depth + body + " }>" * depth
    )


def nested_ifs(depth: int) -> str:
    return model(inside_ifs(depth, "y = Neg(x)"))


def nested_ifs_in_json(depth: int) -> bytes:
    proto = onnx.parser.parse_model(nested_ifs(depth))
    return bytes(onnx.serialization.registry.get("json").serialize_proto(proto))


def nested_ifs_in_textproto(depth: int) -> str:
    opening = 'node { op_type: "Unknown" domain: "local" attribute { name: "body" g { '
    return f'opset_import {{ domain: "local" version: 1 }} graph {{ {opening * depth}{"}}}" * depth} }}'


def nested_type(depth: int) -> str:
    return model("y = Neg(x)", values="seq(" * depth + "float" + ")" * depth + " unused")


def nested_type_in_ifs(depth: int) -> str:
    return nested_ifs(30).replace("(y) { y = Neg", f"({'seq(' * depth}float{')' * depth} y) {{ y = Neg")


def calls(depth: int, each: str = "y = NEXT(c, x)", last: str = "y = Neg(x)") -> str:
    """`depth` functions, of which all but the last have the body `each`."""
    bodies = [each.replace("NEXT", f"local.F{i + 1}") for i in range(depth - 1)] + [last]
    return model("y = local.F0(c, x)") + "".join(function(f"F{i}", body) for i, body in enumerate(bodies))


def calls_and_ifs(depth: int) -> str:
    return calls(50, inside_ifs(1, "y = NEXT(c, x)"), inside_ifs(depth - 99, "y = Neg(x)"))


def doubling_calls(depth: int, last: str = "y = Neg(x)") -> str:
    return calls(depth, "t = NEXT(c, x)  y = NEXT(c, t)", last)


def doubling_chains(depth: int) -> str:
    return doubling_calls(depth, f"v0 = Neg(x)  {listed('v{next} = Neg(v{i})', 998, ' ')}  y = Neg(v998)")


def doubling_strings(depth: int) -> str:
    return doubling_calls(depth, f's = Constant<value_string = "{"s" * 2**20}">()  y = Neg(x)')


def doubling_graphs(depth: int) -> str:
    """One call at each level, which passes on a graph that uses the graph it was given twice."""
    twice = "y = If(c) <then_branch: graph = @g, else_branch: graph = @g>"
    bodies = [f"y = local.F{i + 1}<g = b () => (y) {{ {twice} }}>(c, x)" for i in range(depth)] + [twice]
    functions = "".join(function(f"F{i}", body, "<g>") for i, body in enumerate(bodies))
    return model("y = local.F0<g = b () => (y) { y = Neg(x) }>(c, x)") + functions


def call_with_long_name(length: int) -> str:
    return doubling_chains(1).replace("y = local.F0", f"[{'n' * length}] y = local.F0")


def subgraphs_of_one_node(count: int) -> str:
    graphs = listed("g{i} = b () => (v{i}) {{}}", count)
    return model(f"y = local.Unknown<{graphs}>()", listed("float v{i}", count))


def tensor_of_rank(rank: int) -> str:
    return model("y = Neg(w)", values=f"float[{listed('1', rank)}] w = {{1}}")


def input_of_rank(rank: int) -> str:
    return model("y = Neg(x)", f"float[{listed('1', rank)}] x")


def value_of_rank(rank: int) -> str:
    return model("t = Neg(x)  y = Neg(t)", values=f"float[{listed('1', rank)}] t")


def gathered_to_rank(rank: int) -> str:
    return model("y = Gather(x, at)", f"float[{listed('1', rank - 1)}] x", "int64[1, 1] at = {0}")


def reshaped_to_rank(rank: int) -> str:
    return model("y = Reshape(x, to)", values=f"int64[{rank}] to = {{{listed('1', rank)}}}")


def with_weights(*weights: TensorProto | onnx.SparseTensorProto) -> bytes:
    proto = onnx.parser.parse_model(model("y = Neg(w0)"))
    proto.graph.initializer.extend(each for each in weights if isinstance(each, TensorProto))
    proto.graph.sparse_initializer.extend(each for each in weights if not isinstance(each, TensorProto))
    return bytes(proto.SerializeToString())


def sparse(name: str, shape: list[int]) -> onnx.SparseTensorProto:
    values = numpy_helper.from_array(np.ones(1, np.float32), name)
    return helper.make_sparse_tensor(values, numpy_helper.from_array(np.zeros(1, np.int64)), shape)


def one_sparse(size: int) -> bytes:
    return with_weights(sparse("w0", [size]))


def many_sparse(size: int) -> bytes:
    return with_weights(*(sparse(f"w{i}", [size]) for i in range(16)))


def sparse_of_rank(rank: int) -> bytes:
    return with_weights(sparse("w0", [1] * rank))


def claiming(size: int) -> bytes:
    return with_weights(TensorProto(name="w0", data_type=TensorProto.FLOAT, dims=[size], raw_data=bytes(4)))


def sized(body: str) -> Callable[[int], str]:
    values = "int64[1] shape = {N}, int64 zero = {0}, int64 one = {1}, int64 size = {N}"
    return lambda size: model(body, values=values.replace("N", str(size)))


def gradient_of_max(count: int) -> str:
    """The derivative for each input of Max looks at those before it."""
    header = '<ir_version: 10, opset_import: ["": 21, "ai.onnx.preview.training": 1]>'
    gradient = 'd = ai.onnx.preview.training.Gradient<xs = ["x"], y = "y">(x)'
    return f"{header} g (float[1] x) => (d) {{ y = Max({', '.join(['x'] * count)})  {gradient} }}"


def growing_size(step: str, steps: int) -> str:
    """Applies `step`, which makes v{next} of v{i}, to a symbolic size again and again."""
    body = f"v0 = Shape(x)  w = Shape(z)  {listed(step, steps, ' ')}  y = ConstantOfShape(v{steps})"
    return model(body, "float[n] x, float[m] z")


# An expression past its limit is not refused: it becomes an unknown size.
GROWING_SIZES = {
    "long": "t{i} = Add(v{i}, w)  v{next} = Mul(t{i}, t{i})",
    "deep": "t{i} = Add(v{i}, v0)  v{next} = Div(t{i}, w)",
}

NESTING = "nested more than 100 deep"
TEXT_NESTING = "nested more than 100 levels deep"
EXPANSION = "expand to over 512 MiB"
RANK = "rank 65 is above the limit of 64"
SPARSE = "over 2 GiB when dense"

LIMITS = [
    Limit("subgraphs", nested_ifs, 30, 31, "30 levels of subgraphs"),
    Limit("types", nested_type, 16, 17, "16 levels of types"),
    Limit("types_in_subgraphs", nested_type_in_ifs, 16, 17, "16 levels of types"),
    Limit("text_syntax", nested_ifs, 30, 100_000, TEXT_NESTING),
    Limit("json", nested_ifs_in_json, 19, 20, TEXT_NESTING),
    Limit("textproto", nested_ifs_in_textproto, 30, 100_000, TEXT_NESTING, "inspect"),
    Limit("calls", calls, 100, 101, NESTING),
    Limit("calls_and_subgraphs", calls_and_ifs, 100, 101, NESTING),
    Limit("doubling_calls", doubling_calls, 10, 60, "expand to over (512 MiB|500000 nodes)"),
    Limit("doubling_graphs", doubling_graphs, 4, 40, "expand to over (512 MiB|500000 nodes)"),
    Limit("inlined_nodes", doubling_chains, 3, 10, "expand to over 500000 nodes"),
    Limit("inlined_bytes", doubling_strings, 3, 10, EXPANSION),
    Limit("inlined_names", call_with_long_name, 100, 2**20, EXPANSION),
    Limit("gradient", gradient_of_max, 10, 5000, r"grown past \d+ nodes"),
    Limit("captures", subgraphs_of_one_node, 100, 2000, "over 128 MiB", "inspect"),
    Limit("tensor_rank", tensor_of_rank, 64, 65, RANK),
    Limit("sparse_rank", sparse_of_rank, 64, 65, RANK),
    Limit("input_rank", input_of_rank, 64, 65, RANK),
    Limit("declared_rank", value_of_rank, 64, 65, RANK),
    Limit("computed_rank", gathered_to_rank, 64, 65, RANK),
    Limit("inferred_rank", gathered_to_rank, 64, 65, RANK, "inspect"),
    Limit("reshaped_rank", reshaped_to_rank, 64, 65, RANK),
    Limit("sparse", one_sparse, 1000, 2**29 + 1, SPARSE),
    Limit("sparse_in_all", many_sparse, 1000, 2**28, SPARSE),
    Limit("claimed_size", claiming, 1, 2**31, "needs 8589934592 bytes, but has 4"),
    Limit("constant_of_shape", sized("y = ConstantOfShape(shape)"), 1000, 2**30, MEMORY_LIMIT),
    Limit("expand", sized("y = Expand(x, shape)"), 1000, 2**30, MEMORY_LIMIT),
    Limit("range", sized("y = Range(zero, size, one)"), 1000, 2**29, MEMORY_LIMIT),
    Limit("intermediate", sized("t = Expand(x, shape)  y = ReduceSum(t)"), 1000, 2**30, MEMORY_LIMIT),
]


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        for limit in LIMITS:
            file = limit.write(limit.past, Path(folder))
            start = time.perf_counter()
            result = limit.call(file)
            seconds = time.perf_counter() - start
            print(
                f"{limit.name:20} {seconds:5.2f} s  exit {result.returncode}  {result.stderr.strip()[-70:]!r}"
            )


if __name__ == "__main__":
    main()
