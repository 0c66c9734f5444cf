"""RoiAlign, MaxRoiPool and NonMaxSuppression."""

import numpy as np

from differential import (
    REFERENCE,
    Array,
    Case,
    Fault,
    Rng,
    chance,
    floats,
    generator,
    integer,
    integers,
    pick,
    shape,
)


def regions(rng: Rng, count: int) -> Array:
    """Rows of x1, y1, x2, y2 in quarters, some of them partly outside an image of 8 by 8."""
    first = integers(rng, [count, 2], -8, 28, np.float32)
    return np.hstack([first, first + integers(rng, [count, 2], 0, 24, np.float32)]) / 4


@generator(
    "RoiAlign",
    Fault(REFERENCE, "Before opset 16, regions do not shift by half a pixel.", lambda case: case.opset < 16),
)
def roi_align(rng: Rng) -> Case:
    opset = pick(rng, 10, 16, 22)
    x = floats(rng, [*shape(rng, 2, high=2, empty=0), *shape(rng, 2, high=8, empty=0)])
    count = integer(rng, 0, 4)
    attributes = {
        "mode": pick(rng, "avg", "max"),
        "output_height": pick(rng, None, 2, 4),
        "output_width": pick(rng, None, 2, 3),
        "sampling_ratio": pick(rng, 0, 1, 2),
        "spatial_scale": pick(rng, None, 0.5, 2.0),
    }
    if opset >= 16:
        attributes["coordinate_transformation_mode"] = pick(rng, None, "half_pixel", "output_half_pixel")
    return Case([x, regions(rng, count), integers(rng, [count], 0, len(x) - 1)], attributes, opset)


@generator("MaxRoiPool")
def max_roi_pool(rng: Rng) -> Case:
    x = floats(rng, [*shape(rng, 2, high=2, empty=0), *shape(rng, 2, high=8, empty=0)])
    count = integer(rng, 0, 4)
    rois = np.hstack([integers(rng, [count, 1], 0, len(x) - 1, np.float32), regions(rng, count)])
    attributes = {"pooled_shape": shape(rng, 2, high=4, empty=0), "spatial_scale": pick(rng, None, 0.5, 2.0)}
    return Case([x, rois], attributes, opset=pick(rng, 7, 21))


@generator("NonMaxSuppression")
def non_max_suppression(rng: Rng) -> Case:
    """Boxes and scores are coarse, so that scores tie and overlaps meet the threshold exactly."""
    batch, classes = shape(rng, 2, high=3)
    count = integer(rng, 0, 12)
    inputs = [
        integers(rng, [batch, count, 4], 0, 6, np.float32),
        integers(rng, [batch, classes, count], -2, 8, np.float32) / 8,
        np.array([pick(rng, 0, 2, 5, 2**62)], np.int64) if chance(rng, 0.9) else None,
        np.array([pick(rng, 0, 0.25, 1 / 3, 0.5, 1)], np.float32) if chance(rng, 0.9) else None,
        np.array([pick(rng, 0, 0.3, 0.5)], np.float32) if chance(rng) else None,
    ]
    return Case(inputs, {"center_point_box": integer(rng, 0, 1)}, opset=pick(rng, 10, 11))
