"""Resize, Upsample, GridSample and AffineGrid."""

import numpy as np

from differential import (
    REFERENCE,
    RUNTIME,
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


def transform(case: Case) -> str:
    return str(case.attribute("coordinate_transformation_mode", "asymmetric"))


def resized_lengths(case: Case) -> tuple[Array, Array]:
    """Of the axes that Resize or Upsample is given: before, and after but not yet rounded."""
    before = np.array(case.input(0).shape)[case.attribute("axes", slice(None))]
    if not case.has_input(3):
        return before, before * np.array(case.attribute("scales", case.inputs[-1]), float)
    if (policy := case.attribute("keep_aspect_ratio_policy", "stretch")) == "stretch":
        return before, case.input(3)
    return before, before * (np.min if policy == "not_larger" else np.max)(case.input(3) / before)


def output_lengths(case: Case) -> Array:
    return np.floor(resized_lengths(case)[1] + (0.5 if case.has_input(3) else 0))


def has_fractional_length(case: Case) -> bool:
    return bool(np.any(resized_lengths(case)[1] != output_lengths(case)))


def keeps_a_length_under_a_scale(case: Case) -> bool:
    before, after = resized_lengths(case)
    return bool(np.any((before == output_lengths(case)) & (before != after)))


def crops_without_scaling(case: Case) -> bool:
    if transform(case) != "tf_crop_and_resize":
        return False
    before, after = resized_lengths(case)
    start, end = case.input(1).reshape(2, -1)
    return bool(np.any((before == after) & ((start != 0) | (end != 1))))


def has_inexact_tie(case: Case) -> bool:
    """Whether a sample is on an element or midway between two, under a scale that does not divide exactly."""
    for before, after, count in zip(*resized_lengths(case), output_lengths(case), strict=True):
        if count == 0 or np.log2(after / before) % 1 == 0:
            continue
        i, step = np.arange(count), before / after
        samples = {
            "asymmetric": i * step,
            "align_corners": i * (before - 1) / max(count - 1, 1),
            "half_pixel_symmetric": before / 2 + (i + 0.5 - count / 2) * step,
        }.get(transform(case), (i + 0.5) * step)
        if np.isclose(2 * samples, np.round(2 * samples), rtol=0, atol=1e-6).any():
            return True
    return False


def rounds_a_tie(case: Case) -> bool:
    return case.attribute("mode") == "nearest" and has_inexact_tie(case)


EXACT_TIES = "nearest_mode decides a tie, not the rounding error in its coordinate."
SKIPS_SCALE = Fault(
    RUNTIME,
    "A scale other than 1 moves the samples, even if the length stays the same.",
    keeps_a_length_under_a_scale,
)


@generator(
    "Resize",
    SKIPS_SCALE,
    Fault(RUNTIME, EXACT_TIES, rounds_a_tie),
    Fault(REFERENCE, EXACT_TIES, rounds_a_tie),
    Fault(
        RUNTIME,
        "keep_aspect_ratio_policy applies to negative axes too.",
        lambda case: (
            case.attribute("keep_aspect_ratio_policy", "stretch") != "stretch"
            and min(case.attribute("axes")) < 0
        ),
    ),
    Fault(RUNTIME, "The roi applies even to an axis that keeps its length.", crops_without_scaling),
    Fault(
        REFERENCE,
        "A sample on an element takes that element, whatever the rounding error in its coordinate.",
        lambda case: transform(case) == "half_pixel_symmetric" and has_inexact_tie(case),
    ),
    Fault(
        RUNTIME,
        "ONNX's test data for align_corners takes the resized length before it is rounded.",
        lambda case: transform(case) == "align_corners" and has_fractional_length(case),
    ),
    Fault(
        REFERENCE,
        "tf_crop_and_resize spreads the region over the length of the resized tensor, a whole number.",
        lambda case: transform(case) == "tf_crop_and_resize" and has_fractional_length(case),
    ),
    Fault(
        REFERENCE,
        "pytorch_half_pixel samples coordinate 0 when the resized length is 1.",
        lambda case: transform(case) == "pytorch_half_pixel" and 1 in output_lengths(case),
    ),
)
def resize(rng: Rng) -> Case:
    opset = pick(rng, 10, 11, 13, 18, 19, 19, 19)
    sizes = shape(rng, pick(rng, 1, 2, 3, 4, 4, 4, 5), high=7)
    rank = len(sizes)
    axes = list(range(rank))
    changing = axes if chance(rng, 0.2) else axes[-2:]
    mode = pick(rng, "nearest", "linear", *["cubic"] * (opset > 10))
    attributes: dict[str, object] = {"mode": mode}
    if opset >= 11:
        transforms = ["half_pixel", "pytorch_half_pixel", "align_corners", "asymmetric", "tf_crop_and_resize"]
        transforms += {11: ["tf_half_pixel_for_nn"], 19: ["half_pixel_symmetric"]}.get(opset, [])
        attributes |= {
            "coordinate_transformation_mode": pick(rng, *transforms),
            "nearest_mode": pick(rng, "round_prefer_floor", "round_prefer_ceil", "floor", "ceil"),
            "cubic_coeff_a": pick(rng, None, -0.5),
            "exclude_outside": int(mode == "cubic" and chance(rng)),
            "extrapolation_value": pick(rng, None, 10.0),
        }
    by_sizes = opset >= 11 and chance(rng)
    if opset >= 18:
        attributes["antialias"] = int(mode != "nearest" and chance(rng))
        if chance(rng):
            axes = [int(axis) for axis in rng.permutation(changing)]
            attributes["axes"] = [axis - rank for axis in axes] if chance(rng, 0.2) else axes
            if by_sizes and 0 not in sizes:
                attributes["keep_aspect_ratio_policy"] = pick(rng, "stretch", "not_larger", "not_smaller")

    x = floats(rng, sizes)
    changes = [axis in changing and sizes[axis] > 0 for axis in axes]
    scales = np.array(
        [pick(rng, 0.5, 0.75, 1.25, 2, 3, 0.61, 1.73) if change else 1 for change in changes], np.float32
    )
    if opset == 10:
        return Case([x, scales], attributes, opset)
    nothing = np.array([], np.float32) if opset == 11 else None
    roi = nothing
    if attributes.get("coordinate_transformation_mode") == "tf_crop_and_resize":
        regions = [(integer(rng, -2, 3) / 8, integer(rng, 5, 10) / 8) if c else (0, 1) for c in changes]
        roi = np.array(regions, np.float32).T.flatten()
    if by_sizes:
        targets = [integer(rng, 1, 10) if c else sizes[axis] for axis, c in zip(axes, changes, strict=True)]
        return Case([x, roi, nothing, np.array(targets, np.int64)], attributes, opset)
    return Case([x, roi, scales], attributes, opset)


@generator("Upsample", SKIPS_SCALE)
def upsample(rng: Rng) -> Case:
    x = floats(rng, shape(rng, 4))
    scales = [1.0, 1.0, pick(rng, 1.0, 1.5, 2.0), pick(rng, 1.25, 2.0, 3.0)]
    mode = pick(rng, "nearest", "linear")
    if chance(rng):
        return Case([x], {"mode": mode, "scales": scales}, opset=7)
    return Case([x, np.array(scales, np.float32)], {"mode": mode}, opset=9)


@generator(
    "GridSample",
    Fault(
        REFERENCE,
        "As in PyTorch, locations outside take the border's value; the point between them does not move.",
        lambda case: "cubic" in case.attribute("mode") and case.attribute("padding_mode") == "border",
    ),
    Fault(
        REFERENCE,
        "An empty output keeps its rank.",
        lambda case: case.input(0).size * case.input(1).size == 0,
    ),
)
def grid_sample(rng: Rng) -> Case:
    opset = pick(rng, 16, 20, 22)
    spatial = 2 if opset == 16 else pick(rng, 1, 2, 2, 3)
    batch, channels = shape(rng, 2, high=2)
    x = floats(rng, [batch, channels, *shape(rng, spatial, empty=0)])
    points = [batch, *shape(rng, spatial, high=3), spatial]
    # Eighths fall exactly on elements, midway between them, and on the borders.
    grid = floats(rng, points, -3, 3) if chance(rng) else integers(rng, points, -16, 16, np.float32) / 8
    prefix = "bi" if opset == 16 else ""
    attributes = {
        "mode": pick(rng, "nearest", f"{prefix}linear", f"{prefix}cubic"),
        "padding_mode": pick(rng, "zeros", "border", "reflection"),
        "align_corners": integer(rng, 0, 1),
    }
    return Case([x, grid], attributes, opset)


@generator(
    "AffineGrid",
    Fault(
        RUNTIME,
        "With align_corners the positions start at -1, even if there is only one.",
        lambda case: case.attribute("align_corners") and 1 in case.input(1)[2:],
    ),
)
def affine_grid(rng: Rng) -> Case:
    spatial = pick(rng, 2, 3)
    size = shape(rng, spatial + 2)
    theta = floats(rng, [size[0], spatial, spatial + 1])
    return Case([theta, np.array(size, np.int64)], {"align_corners": integer(rng, 0, 1)}, opset=20)
