"""What ONNX Runtime's optimiser writes."""

import numpy as np

from case_files import model
from pitfalls.case import Case, case, rand
from pitfalls.oracles import conv


@case
def fusedconv() -> Case:
    """Conv with its activation."""
    x, w, b = rand(1, 4, 6, 6), rand(8, 4, 3, 3), rand(8)
    m = model(
        """(float[1,4,6,6] x) => (float[1,8,6,6] y) {
        y = com.microsoft.FusedConv<pads=[1,1,1,1], activation="LeakyRelu", activation_params=[0.25]>(
            x, w, b) }""",
        w=w,
        b=b,
    )
    y = conv(x, w) + b.reshape(8, 1, 1)
    return m, {"x": x}, [np.where(y < 0, y / 4, y)]


@case
def fusedmatmul() -> Case:
    """Attention scores: a batched product with a transposed operand and a factor."""
    a, b = rand(2, 3, 4, 8), rand(2, 3, 5, 8)
    m = model("""(float[2,3,4,8] a, float[2,3,5,8] b) => (float[2,3,4,5] y) {
        y = com.microsoft.FusedMatMul<transB=1, alpha=0.125>(a, b) }""")
    return m, {"a": a, "b": b}, [a @ b.swapaxes(2, 3) / 8]
