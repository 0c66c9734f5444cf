"""Matrix products and Einsum."""

from collections.abc import Sequence

import numpy as np

from differential.case import REFERENCE, RUNTIME, Array, Case, Fault, Rng, generator
from differential.draw import chance, floats, integer, integers, pick, shape

ROUNDS_AFTER_ZERO_POINT = Fault(
    REFERENCE, "a tie rounds to even before the zero point is added", lambda case: bool(case.input(7) % 2)
)
EMPTY_SUM = Fault(RUNTIME, "a sum of no terms is 0", lambda case: case.input(0).shape[-1] == 0)


def byte_tensor(rng: Rng, sizes: Sequence[int]) -> Array:
    return integers(rng, sizes, 0, 255, np.uint8).view(pick(rng, np.uint8, np.int8))


def quantization(rng: Rng, values: Array, sizes: Sequence[int], unit: float = 0.5) -> tuple[Array, Array]:
    """A scale and a zero point. Scales are powers of two, so that the peers' float32 arithmetic is exact."""
    scale = np.asarray(unit * 2.0 ** integers(rng, sizes, -1, 1), np.float32)
    return scale, byte_tensor(rng, sizes).view(values.dtype)


def numbers(rng: Rng, *shapes: Sequence[int]) -> list[Array]:
    """Tensors of one type."""
    if chance(rng, 0.25):
        dtype = pick(rng, np.int32, np.int64)
        return [integers(rng, sizes, -9, 9, dtype) for sizes in shapes]
    return [floats(rng, sizes) for sizes in shapes]


def broadcastable(rng: Rng, sizes: Sequence[int]) -> list[int]:
    return [pick(rng, 1, size, size) for size in sizes[integer(rng, 0, len(sizes)) :]]


def operand_shapes(rng: Rng) -> tuple[list[int], list[int]]:
    *batch, rows, depth, columns = shape(rng, integer(rng, 3, 6), 1, 6, empty=0.1)
    left = [depth] if chance(rng, 0.15) else [*broadcastable(rng, batch), rows, depth]
    right = [depth] if chance(rng, 0.15) else [*broadcastable(rng, batch), depth, columns]
    return left, right


@generator("MatMul", EMPTY_SUM)
def matmul(rng: Rng) -> Case:
    return Case(numbers(rng, *operand_shapes(rng)))


@generator(
    "Gemm",
    Fault(RUNTIME, "beta scales C even when the product is empty", lambda case: case.input(0).size == 0),
)
def gemm(rng: Rng) -> Case:
    rows, depth, columns = shape(rng, 3, 1, 9, empty=0.1)
    flip_a, flip_b = integer(rng, 0, 1), integer(rng, 0, 1)
    a = floats(rng, [depth, rows] if flip_a else [rows, depth])
    b = floats(rng, [columns, depth] if flip_b else [depth, columns])
    c = None if chance(rng, 0.2) else floats(rng, broadcastable(rng, [rows, columns]))
    factors = {name: pick(rng, None, 0.0, 0.5, -2.0) for name in ("alpha", "beta")}
    return Case([a, b, c], {"transA": flip_a, "transB": flip_b, **factors})


def quantized_operands(rng: Rng) -> list[Array]:
    """Two operands, each followed by its scale and zero point."""
    left, right = operand_shapes(rng)
    a, b = byte_tensor(rng, left), byte_tensor(rng, right)
    by_row = [*left[:-1], 1] if len(left) > 1 and len(right) > 1 and chance(rng, 0.25) else []
    by_column = []
    if len(left) > 1 and len(right) > 1 and chance(rng):
        by_column = right[-1:] if len(right) == 2 else [*right[:-2], 1, right[-1]]
    return [a, *quantization(rng, a, by_row), b, *quantization(rng, b, by_column)]


SATURATES = Fault(
    RUNTIME,
    "products are exact, even of uint8 by int8 on a CPU without VNNI",
    lambda case: case.input(0).dtype != case.input(3 if len(case.inputs) > 4 else 1).dtype,
)


@generator("MatMulInteger", EMPTY_SUM, SATURATES)
def matmul_integer(rng: Rng) -> Case:
    a, _, a_zero, b, _, b_zero = quantized_operands(rng)
    return Case([a, b, pick(rng, None, a_zero), pick(rng, None, b_zero)])


@generator("QLinearMatMul", EMPTY_SUM, ROUNDS_AFTER_ZERO_POINT, SATURATES)
def qlinear_matmul(rng: Rng) -> Case:
    operands = quantized_operands(rng)
    return Case([*operands, *quantization(rng, operands[0], [], 32)], opset=pick(rng, 10, 21))


@generator("Det")
def det(rng: Rng) -> Case:
    size = integer(rng, 1, 5)
    return Case([floats(rng, [*shape(rng, integer(rng, 0, 2)), size, size])])


@generator("Einsum")
def einsum(rng: Rng) -> Case:
    sizes = dict(zip("abcZ", shape(rng, 4, 1, 4), strict=True))
    batch = shape(rng, integer(rng, 0, 2), 1, 3) if chance(rng, 0.3) else None
    terms, shapes = [], []
    for _ in range(integer(rng, 1, 3)):
        labels = [pick(rng, *sizes) for _ in range(integer(rng, 0, 3))]
        dims = [sizes[label] for label in labels]
        if batch is not None:
            at = integer(rng, 0, len(labels))
            labels.insert(at, "...")
            dims[at:at] = [pick(rng, 1, size, size) for size in batch]
        terms.append(labels)
        shapes.append(dims)
    equation = ", ".join("".join(labels) for labels in terms)
    if chance(rng, 0.7) or not equation:
        used = sorted({label for labels in terms for label in labels})
        equation += "->" + "".join(label for label in rng.permutation(used) if label == "..." or chance(rng))
    return Case(numbers(rng, *shapes), {"equation": equation})
