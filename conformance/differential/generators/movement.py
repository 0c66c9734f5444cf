"""Operators that move elements: slicing, padding, indexing and selection."""

from collections.abc import Sequence

import numpy as np

from differential import (
    REFERENCE,
    RUNTIME,
    Array,
    Case,
    Fault,
    Rng,
    chance,
    generator,
    integer,
    integers,
    pick,
    shape,
)

INT64 = np.iinfo(np.int64)
INT32 = np.iinfo(np.int32)


def data(rng: Rng, sizes: Sequence[int], spread: int = 50) -> Array:
    """Whole numbers, so that sums and products are exact in any order."""
    return integers(rng, sizes, -spread, spread, pick(rng, "float32", "float64", "int32", "int64"))


def any_data(rng: Rng, least_rank: int = 1) -> Array:
    return data(rng, shape(rng, integer(rng, least_rank, 4), empty=0.1))


def any_axis(rng: Rng, rank: int) -> int:
    return integer(rng, -rank, rank - 1)


def some_axes(rng: Rng, rank: int) -> list[int]:
    return [int(axis) - pick(rng, 0, rank) for axis in rng.permutation(rank)[: integer(rng, 1, rank)]]


def int64s(values: Sequence[int]) -> Array:
    return np.array(values, np.int64)


def sizes_along(case: Case, axes_input: int, count: int) -> Array:
    axes = case.input(axes_input) if case.has_input(axes_input) else np.arange(count)
    return np.take(case.input(0).shape, axes)


def wraps_more_than_once(case: Case) -> bool:
    before, after = case.input(1).reshape(2, -1)
    kept = sizes_along(case, 3, len(before)) + np.minimum(after, 0)
    return case.attribute("mode") == "wrap" and bool((before > np.maximum(kept, 0)).any())


@generator("Pad", Fault(RUNTIME, "Wrapping repeats the data as often as it takes.", wraps_more_than_once))
def pad(rng: Rng) -> Case:
    x = any_data(rng)
    mode = pick(rng, "constant", "reflect", "edge", "wrap") if x.size else "constant"
    axes = some_axes(rng, x.ndim) if chance(rng) else None
    sizes = [x.shape[axis] for axis in axes or range(x.ndim)]
    crops = chance(rng, 0.3)
    most = pick(rng, 1, 2, 7)
    pads = [integer(rng, -(max(size - 1, 0) // 2) if crops else 0, most) for size in sizes * 2]
    constant = integers(rng, [], -9, 9, x.dtype) if chance(rng) else None
    return Case([x, int64s(pads), constant, None if axes is None else int64s(axes)], {"mode": mode})


def steps_back(case: Case, where: Array) -> bool:
    return case.has_input(4) and bool((where & (case.input(4) < 0)).any())


@generator(
    "Slice",
    Fault(
        RUNTIME,
        "Stepping back, the largest end is clamped to the last index, so the slice is empty.",
        lambda case: steps_back(case, case.input(2) >= INT32.max),
    ),
    Fault(
        REFERENCE,
        "Stepping back, a start before the first index is clamped to it.",
        lambda case: steps_back(case, case.input(1) < -sizes_along(case, 3, len(case.input(1)))),
    ),
)
def slice_(rng: Rng) -> Case:
    def position() -> int:
        return (
            pick(rng, INT64.min, INT32.min, INT32.max, INT64.max) if chance(rng, 0.2) else integer(rng, -7, 7)
        )

    x = any_data(rng)
    axes = some_axes(rng, x.ndim)
    starts, ends = (int64s([position() for _ in axes]) for _ in range(2))
    steps = int64s([pick(rng, -3, -2, -1, 1, 2, 3) for _ in axes]) if chance(rng, 0.7) else None
    return Case([x, starts, ends, int64s(axes) if steps is not None or chance(rng) else None, steps])


@generator("Split")
def split(rng: Rng) -> Case:
    sizes = shape(rng, integer(rng, 1, 3), empty=0.1)
    axis, count = any_axis(rng, len(sizes)), integer(rng, 1, 4)
    if chance(rng):
        parts = [integer(rng, 0, 3) for _ in range(count)]
        sizes[axis] = sum(parts)
        return Case([data(rng, sizes), int64s(parts)], {"axis": axis}, pick(rng, 13, 18), count)
    part = integer(rng, 1, 4)
    if chance(rng):
        sizes[axis] = part * count
        return Case([data(rng, sizes)], {"axis": axis}, pick(rng, 11, 13), count)
    sizes[axis] = part * count - integer(rng, 0, min(part, count) - 1)
    return Case([data(rng, sizes)], {"axis": axis, "num_outputs": count}, 18, count)


def indices_into(rng: Rng, sizes: Sequence[int], length: int) -> Array:
    dtype = pick(rng, "int32", "int64")
    return integers(rng, sizes, -length, length - 1, dtype) if length else np.zeros([*sizes, 0], dtype)


EMPTY_INDICES = Fault(
    REFERENCE,
    "Empty indices shape the output as any others do.",
    lambda case: case.input(1).size == 0,
)


@generator("Gather", EMPTY_INDICES)
def gather(rng: Rng) -> Case:
    x = any_data(rng)
    axis = any_axis(rng, x.ndim)
    indices = indices_into(rng, shape(rng, integer(rng, 0, 3), empty=0.1), x.shape[axis])
    return Case([x, indices], {"axis": axis})


def element_indices(rng: Rng) -> tuple[Array, Array, int]:
    """Data, indices that cover all or part of it, and their axis."""
    sizes = shape(rng, integer(rng, 1, 4), empty=0.1)
    axis = any_axis(rng, len(sizes))
    sizes[axis] = integer(rng, 1, 5)
    index_sizes = list(sizes) if chance(rng) else [integer(rng, min(size, 1), size) for size in sizes]
    index_sizes[axis] = integer(rng, 0, 6)
    return data(rng, sizes, 3), indices_into(rng, index_sizes, sizes[axis]), axis


@generator("GatherElements", EMPTY_INDICES)
def gather_elements(rng: Rng) -> Case:
    x, indices, axis = element_indices(rng)
    return Case([x, indices], {"axis": axis})


def scatter_case(rng: Rng, x: Array, indices: Array, sizes: Sequence[int], axis: int | None = None) -> Case:
    reduction = pick(rng, "none", "add", "mul", "max", "min")
    # Without a reduction, the order of writes to one place is not specified.
    updates = np.full(sizes, 9, x.dtype) if reduction == "none" else integers(rng, sizes, -3, 3, x.dtype)
    return Case([x, indices, updates], {"axis": axis, "reduction": reduction})


@generator("ScatterElements")
def scatter_elements(rng: Rng) -> Case:
    x, indices, axis = element_indices(rng)
    return scatter_case(rng, x, indices, indices.shape, axis)


@generator("Scatter")
def scatter(rng: Rng) -> Case:
    x, indices, axis = element_indices(rng)
    return Case([x, indices, np.full(indices.shape, 9, x.dtype)], {"axis": axis}, opset=9)


def coordinates(rng: Rng, batch_rank: int) -> tuple[Array, Array]:
    """Data, and indices whose last axis holds coordinates in it."""
    batch, indexed = shape(rng, batch_rank), shape(rng, integer(rng, 1, 3), empty=0)
    sizes = batch + shape(rng, integer(rng, 0, 2), high=3, empty=0.1)
    indices = np.stack([integers(rng, sizes, -size, size - 1) for size in indexed], axis=-1)
    return data(rng, batch + indexed + shape(rng, integer(rng, 0, 2)), 3), indices


@generator("GatherND")
def gather_nd(rng: Rng) -> Case:
    batch_rank = integer(rng, 0, 2)
    return Case(coordinates(rng, batch_rank), {"batch_dims": batch_rank})


@generator("ScatterND")
def scatter_nd(rng: Rng) -> Case:
    x, indices = coordinates(rng, 0)
    return scatter_case(rng, x, indices, indices.shape[:-1] + x.shape[indices.shape[-1] :])


@generator("TopK")
def top_k(rng: Rng) -> Case:
    x = data(rng, shape(rng, integer(rng, 1, 3), high=9, empty=0.1), spread=pick(rng, 2, 50))
    axis = any_axis(rng, x.ndim)
    k = int64s([integer(rng, 0, x.shape[axis])])
    return Case([x, k], {"axis": axis, "largest": integer(rng, 0, 1)}, outputs=2)


@generator(
    "Unique",
    Fault(
        REFERENCE,
        "With sorted=0, Y is in the order of first occurrence along `axis`, however many outputs there are.",
        lambda case: case.attribute("sorted") == 0 and (case.outputs == 1 or case.attribute("axis") != 0),
    ),
)
def unique(rng: Rng) -> Case:
    sizes = shape(rng, integer(rng, 1, 3), high=4, empty=0.1)
    x = integers(rng, sizes, 0, pick(rng, 1, 5), pick(rng, "float32", "int64", "int8"))
    axis = any_axis(rng, x.ndim) if chance(rng) else None
    return Case([x], {"axis": axis, "sorted": integer(rng, 0, 1)}, outputs=pick(rng, 1, 4))


@generator(
    "OneHot",
    Fault(
        REFERENCE,
        "An index outside [-depth, depth - 1] gives only off values.",
        lambda case: bool(((case.input(0) >= case.input(1)) | (case.input(0) < -case.input(1))).any()),
    ),
)
def one_hot(rng: Rng) -> Case:
    dtype = pick(rng, "int64", "float32")
    indices = integers(
        rng, shape(rng, integer(rng, 1, 3), empty=0.1), pick(rng, 0, -5), pick(rng, 2, 5), dtype
    )
    depth = integers(rng, pick(rng, [], [1]), 3, 6, dtype)
    values = integers(rng, [2], -9, 9, pick(rng, "int64", "float32"))
    return Case([indices, depth, values], {"axis": any_axis(rng, indices.ndim + 1)})


@generator("Trilu")
def trilu(rng: Rng) -> Case:
    k = integers(rng, [], -6, 6) if chance(rng, 0.8) else None
    return Case([any_data(rng, least_rank=2), k], {"upper": integer(rng, 0, 1)})
