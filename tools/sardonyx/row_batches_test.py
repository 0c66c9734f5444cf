"""A large table is run in batches only where that gives the results of running it whole."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from command import call, output_of, shown_on_terminal
from echo_model import write, write_model

ROWS = 5000
AS_CSV = ("-o", "out", "--format", "csv")
CONSTANTS = """<int64 zero = {0}, int64 one = {1}, int64[1] first = {0}, int64[1] second = {1},
    int64[1] last = {-1}, int64[1] far_back = {-9223372036854775807}, int64[1] two = {2},
    int64[2] by_rows = {-1, 4}, int64[2] by_columns = {4, -1}, int64[2] pairs = {-1, 2},
    int64[3] channels = {0, 1, 4}, int64[4] shift = {1, 0, -1, 0}, int64[4] widen = {0, 1, 0, 1},
    int64[2] twice_down = {2, 1}, float[4,2] w = {1, 2, 3, 4, 5, 6, 7, 8}, float[1,1,2] kernel = {1, -2},
    float[4] scale = {1, 2, 3, 4}>"""
AS_MANY_ROWS = "n = Shape<end = 1>(x) s = Concat<axis = 0>(n, last) y = Reshape(c, s)"

INDEPENDENT = {
    "dense": "h = MatMul(x, w) r = Relu(h) y = Softmax(r)",
    "normalised": "m = ReduceMean(x, second) d = Sub(x, m) y = LayerNormalization(d, scale)",
    "transposed": "t = Transpose(x) s = Softmax<axis = 0>(t) y = Transpose(s)",
    "swapped": "a, b = Split<axis = 1, num_outputs = 2>(x) c = Concat<axis = 1>(b, a) y = Pad(c, widen)",
    "halves_as_rows": "p = Reshape(x, pairs) s = Softmax(p) y = Reshape(s, by_rows)",
    "by_shape": "n = Shape<end = 1>(x) s = Concat<axis = 0>(n, two, two) r = Reshape(x, s) y = Flatten(r)",
    "expanded_constant": "s = Shape(x) e = Expand(scale, s) y = Concat<axis = 1>(e, x)",
    "width_as_number": "s = Shape(x) c = Gather(s, one) f = Cast<to = 1>(c) y = Div(x, f)",
    "convolution": "c = Reshape(x, channels) k = Conv(c, kernel) p = GlobalMaxPool(k) y = Flatten(p)",
    "looked_up": "i = ArgMax<axis = 1, keepdims = 0>(x) y = Gather(w, i)",
    "classes": "i = ArgMax<axis = 1>(x) c = ai.onnx.ml.ArrayFeatureExtractor(scale, i) y = Reshape(c, last)",
    "sliced": "s = Slice(x, first, two, second) y = CumSum(s, one)",
    "scaled": 'y = ai.onnx.ml.Normalizer<norm = "L2">(x)',
}
DEPENDENT = {
    "centred": "m = ReduceMean(x, first) y = Sub(x, m)",
    "softmax_down": "y = Softmax<axis = 0>(x)",
    "softmax_down_transposed": "t = Transpose(x) s = Softmax(t) y = Transpose(s)",
    "running_total": "y = CumSum(x, zero)",
    "reversed": "y = Slice(x, last, far_back, first, last)",
    "shifted": "y = Pad(x, shift)",
    "divided_by_count": "n = Shape<end = 1>(x) f = Cast<to = 1>(n) y = Div(x, f)",
    "positions": "s = Shape(x) n = Gather(s, zero) r = Range(zero, n, one) y = Cast<to = 1>(r)",
    "reshaped_across": "r = Reshape(x, by_columns) y = Transpose(r)",
    "gram_matrix": "t = Transpose(x) g = MatMul(t, x) y = MatMul(x, g)",
    "stacked_twice": "c = Concat<axis = 0>(x, x) " + AS_MANY_ROWS,
    "tiled_twice": "c = Tile(x, twice_down) " + AS_MANY_ROWS,
    "rows_as_indices": "i = ArgMax<axis = 1, keepdims = 0>(x) y = Gather(x, i)",
    "summed_in_einsum": 'v = ReduceSum<keepdims = 0>(x, second) y = Einsum<equation = "i,j->i">(v, v)',
    "vector": 'v = ReduceSum<keepdims = 0>(x, second) y = ai.onnx.ml.Normalizer<norm = "L1">(v)',
    "normalised_down": "y = LpNormalization<axis = 0>(x)",
    "normalised_whole": "y = LayerNormalization<axis = 0>(x, scale)",
    "triangle": "y = Trilu(x)",
    "dynamic_scale": "q, s, z = DynamicQuantizeLinear(x) y = DequantizeLinear(q, s, z)",
    "pool_indices": "c = Reshape(x, channels) p, i = MaxPool<kernel_shape = [4]>(c) y = Flatten(i)",
}


@pytest.fixture(autouse=True)
def in_folder_with_table(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    table = np.random.default_rng(0).normal(size=(ROWS, 4))
    table[-1] = 9
    pd.DataFrame(table, columns=list("abcd")).to_csv("t.csv", index=False)


@pytest.mark.parametrize("name", [*INDEPENDENT, *DEPENDENT])
def test_table_of_results_is_that_of_the_whole_run(name):
    model = write_model(f"(float[n,4] x) => (y) {CONSTANTS} {{ {(INDEPENDENT | DEPENDENT)[name]} }}")
    output_of("run", model, "t.csv", "-o", "whole")
    result = call("run", model, "t.csv", *AS_CSV)
    assert result.returncode == 0, result.stderr
    assert ("the table is run whole" in result.stderr) == (name in DEPENDENT), result.stderr
    whole = np.load("whole/output_0.npy").reshape(ROWS, -1)
    np.testing.assert_allclose(pd.read_csv("out/outputs.csv"), whole, rtol=1e-5, atol=1e-6)


def test_batches_fit_in_a_limit_that_the_whole_table_passes():
    model = write_model(
        "(float[n,1] x) => (y) <int64[2] wide = {1, 64}> { t = Tile(x, wide) y = ArgMax<axis = 1>(t) }"
    )
    arguments = ("run", model, write("t.csv", "1.5\n" * 100_000), "--max-memory", "4M")
    assert "memory" in call(*arguments).stderr
    assert output_of(*arguments, *AS_CSV) == "100000 rows saved as out/outputs.csv\n"


def test_kept_cells_and_empty_rows_stay_with_their_rows_across_batches():
    lines = ["," if i % 4097 == 4096 or i > 8190 else f"C{i},{i}" for i in range(8200)]
    model = write_model("(int64[n] x) => (int64[n] y) { y = Identity(x) }")
    output_of("run", model, write("t.csv", "\n".join(["id,x", *lines])), "--keep", "id", *AS_CSV)
    assert Path("out/outputs.csv").read_text().splitlines() == ["id,y", *lines]


def test_terminal_shows_progress_and_clears_it():
    shown = shown_on_terminal("run", write_model("(float[n,4] x) => (y) { y = Neg(x) }"), "t.csv", *AS_CSV)
    assert b"#] 5000 rows" in shown
    assert shown.endswith(b"\r\x1b[K")
