import itertools

import numpy as np
import pytest

from differential.extension import extension
from extensions import assert_agrees, assert_passes, assert_refused, given, write


def inverse(case):
    return [np.linalg.inv(case.input(0).astype(np.float64)).astype(case.input(0).dtype)]


def trilu(case):
    x, k = given(case, 2)
    return [(np.triu if case.attribute("upper", 1) else np.tril)(x, 0 if k is None else k.item())]


def grid_sample(case):
    x, grid = case.inputs
    aligned, margin = case.attribute("align_corners"), 10
    padding = {"border": "edge", "reflection": "reflect" if aligned else "symmetric"}
    mode = padding.get(case.attribute("padding_mode"), "constant")
    padded = np.pad(x, [(0, 0), (0, 0), (margin, margin), (margin, margin)], mode)

    def weights(coordinates, size):
        points = (coordinates + 1) / 2 * (size - 1) if aligned else ((coordinates + 1) * size - 1) / 2
        d = abs(points[..., None] - np.arange(-margin, size + margin))
        cubic = np.select([d < 1, d < 2], [(1.25 * d - 2.25) * d * d + 1, -0.75 * (d - 1) * (d - 2) ** 2])
        return {"nearest": d < 0.5, "bicubic": cubic}.get(case.attribute("mode"), np.maximum(1 - d, 0))

    down, across = weights(grid[..., 1], x.shape[2]), weights(grid[..., 0], x.shape[3])
    return [np.einsum("ncij,nhwi,nhwj->nchw", padded, down, across)]


def paths(row, column):
    if row == column == 0:
        yield [(0, 0)]
    elif min(row, column) >= 0:
        for before in itertools.chain(
            paths(row - 1, column), paths(row, column - 1), paths(row - 1, column - 1)
        ):
            yield [*before, (row, column)]


def dynamic_time_warping(case):
    costs = case.input(0).reshape(case.input(0).shape[-2:])
    every = paths(costs.shape[0] - 1, costs.shape[1] - 1)
    best = min(every, key=lambda path: sum(costs[cell] for cell in path), default=[])
    return [np.array(best, np.int32).reshape(-1, 2).T]


def unfold_tensor(case):
    x = case.input(0)
    axis = case.attribute("dim", -1) % x.ndim
    windows = np.lib.stride_tricks.sliding_window_view(x, case.attribute("size"), axis)
    return [windows.take(range(0, windows.shape[axis], case.attribute("step", 1)), axis)]


def number_range(case):
    start, limit, delta = given(case, 3)
    return [np.arange(start.item(), limit.item(), 1 if delta is None else delta.item()).astype(start.dtype)]


def unique(case):
    x = case.input(0).tolist()
    values = list(dict.fromkeys(x))
    indices, counts = [values.index(value) for value in x], [x.count(value) for value in values]
    return [np.array(values, np.float32), np.array(indices, np.int64), np.array(counts, np.int64)]


def crop(x, begins, ends):
    return x[(..., *(slice(begin, -end or None) for begin, end in zip(begins, ends, strict=True)))]


def pad(case):
    x, pads, value = given(case, 3)
    pads, mode = pads.reshape(2, -1), case.attribute("mode", "constant")
    fill = {"constant_values": value.item()} if mode == "constant" and value is not None else {}
    return [crop(np.pad(x, np.maximum(pads.T, 0), mode, **fill), *np.maximum(-pads, 0))]


def conv_transpose_with_dynamic_pads(case):
    x, w, pads, bias = given(case, 4)
    rank, group = x.ndim - 2, case.attribute("group")
    strides, dilations = (
        np.array(case.attribute("strides")),
        np.array(case.attribute("dilations", [1] * rank)),
    )
    sizes, kernel = np.array(x.shape[2:]), np.array(w.shape[2:])
    whole = strides * (sizes - 1) + dilations * (kernel - 1) + 1 + case.attribute("output_padding", 0)
    y = np.zeros([len(x), group * w.shape[1], *whole])
    for channel, tap in itertools.product(range(len(w)), np.ndindex(*kernel)):
        first = channel // (len(w) // group) * w.shape[1]
        cells = map(slice, dilations * tap, dilations * tap + strides * (sizes - 1) + 1, strides)
        y[:, first : first + w.shape[1], *cells] += np.einsum(
            "n...,m->nm...", x[:, channel], w[channel, :, *tap]
        )
    if case.attribute("auto_pad", "").startswith("SAME"):
        total = whole - sizes * strides
        begins = total // 2 if case.attribute("auto_pad") == "SAME_UPPER" else total - total // 2
        pads = np.concatenate([begins, total - begins])
    return [crop(y, pads[:rank], pads[rank:]) + (0 if bias is None else bias.reshape(-1, *[1] * rank))]


def crop_and_resize(case):
    x, boxes, images, sizes = case.inputs

    def weights(start, end, count, pixels):
        points = np.linspace(start, end, count) if count > 1 else np.array([(start + end) / 2])
        points = (points * (pixels - 1)).round(9)
        inside = (points >= 0) & (points <= pixels - 1)
        if case.attribute("mode") == "nearest":
            points = np.floor(points + 0.5)
        return np.maximum(1 - abs(points[:, None] - np.arange(pixels)), 0), inside

    y = np.zeros([len(boxes), x.shape[1], *sizes])
    for i, (top, left, bottom, right) in enumerate(boxes.tolist()):
        down, rows = weights(top, bottom, sizes[0], x.shape[2])
        across, columns = weights(left, right, sizes[1], x.shape[3])
        y[i] = np.where(
            np.outer(rows, columns), down @ x[images[i]] @ across.T, case.attribute("extrapolation_value", 0)
        )
    return [y]


DEFINITIONS = {
    "com.microsoft.ConvTransposeWithDynamicPads": conv_transpose_with_dynamic_pads,
    "com.microsoft.CropAndResize": crop_and_resize,
    "com.microsoft.DynamicTimeWarping": dynamic_time_warping,
    "com.microsoft.ExpandDims": lambda case: [np.expand_dims(case.input(0), case.input(1).item())],
    "com.microsoft.GatherND": lambda case: [np.asarray(case.input(0)[*np.moveaxis(case.input(1), -1, 0)])],
    "com.microsoft.GridSample": grid_sample,
    "com.microsoft.Inverse": inverse,
    "com.microsoft.Pad": pad,
    "com.microsoft.Range": number_range,
    "com.microsoft.Trilu": trilu,
    "com.microsoft.UnfoldTensor": unfold_tensor,
    "com.microsoft.Unique": unique,
}


@pytest.mark.parametrize("operator", DEFINITIONS)
def test_agrees_with_its_definition(operator, tmp_path):
    assert_agrees(operator, DEFINITIONS[operator], tmp_path)


def test_time_warping_finds_the_cheapest_path_where_two_others_tie(tmp_path):
    case = extension([np.float32([[0, 0], [5, 0]])])
    write(tmp_path / "tie", "com.microsoft.DynamicTimeWarping", case, [np.int32([[0, 1], [0, 1]])])
    assert_passes(tmp_path)


def ones(*sizes):
    return np.ones(sizes, np.float32)


def one_crop(image, size):
    return extension([ones(1, 1, 2, 2), ones(1, 4), np.int32([image]), np.int32(size)])


@pytest.mark.parametrize(
    ("operator", "case", "words"),
    [
        ("Inverse", extension([ones(2, 2)]), "singular"),
        ("Inverse", extension([ones(2, 3)]), "square"),
        ("UnfoldTensor", extension([ones(3)], size=4), "must fit"),
        ("UnfoldTensor", extension([ones(3)], size=1, step=0), "step"),
        ("DynamicTimeWarping", extension([ones(2, 2, 2)]), "one matrix"),
        ("CropAndResize", one_crop(1, [2, 2]), "of image 1"),
        ("CropAndResize", one_crop(0, [2, 0]), "must be positive"),
        ("GatherND", extension([ones(2, 2), np.int64([[0], [1]])], batch_dims=1), "batch_dims"),
    ],
)
def test_refuses(operator, case, words, tmp_path):
    assert_refused(f"com.microsoft.{operator}", case, words, tmp_path)
