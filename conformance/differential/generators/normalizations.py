"""Normalisations, Softmax and the losses."""

import numpy as np

from differential.case import REFERENCE, Array, Case, Fault, Rng, generator
from differential.draw import chance, floats, integer, integers, pick, shape
from differential.generators.products import broadcastable


def sample(rng: Rng, least_rank: int) -> Array:
    return floats(rng, shape(rng, integer(rng, least_rank, 4), 1, 4))


def any_axis(rng: Rng, x: Array) -> int:
    return integer(rng, -x.ndim, x.ndim - 1)


def epsilon(rng: Rng) -> float:
    """Large enough that a tiny variance does not magnify the peers' rounding."""
    return pick(rng, 0.01, 0.5)


FLATTENS = Fault(
    REFERENCE, "before opset 13 the axes from `axis` on count as one", lambda case: case.opset < 13
)


@generator("Softmax", FLATTENS)
@generator("LogSoftmax", FLATTENS)
@generator("Hardmax", FLATTENS)
def softmax(rng: Rng) -> Case:
    x = sample(rng, 1)
    return Case([x], {"axis": any_axis(rng, x)}, opset=pick(rng, 11, 13))


@generator("BatchNormalization")
def batch_normalization(rng: Rng) -> Case:
    x, training = sample(rng, 2), integer(rng, 0, 1)
    parameters = [floats(rng, x.shape[1:2], low) for low in (-1, -1, -1, 0)]
    attributes = {"epsilon": epsilon(rng), "momentum": pick(rng, None, 0.25), "training_mode": training}
    return Case([x, *parameters], attributes, outputs=3 if training else 1)


@generator("InstanceNormalization")
def instance_normalization(rng: Rng) -> Case:
    x = sample(rng, 3)
    return Case([x, floats(rng, x.shape[1:2]), floats(rng, x.shape[1:2])], {"epsilon": epsilon(rng)})


@generator("GroupNormalization")
def group_normalization(rng: Rng) -> Case:
    groups = integer(rng, 1, 3)
    sizes = shape(rng, integer(rng, 3, 4))
    sizes[1] *= groups
    inputs = [floats(rng, sizes), floats(rng, sizes[1:2]), floats(rng, sizes[1:2])]
    return Case(inputs, {"num_groups": groups, "epsilon": epsilon(rng)})


@generator("LayerNormalization")
def layer_normalization(rng: Rng) -> Case:
    x = sample(rng, 1)
    axis = any_axis(rng, x)
    scale, bias = (
        floats(rng, pick(rng, list(x.shape[axis:]), broadcastable(rng, x.shape))) for _ in range(2)
    )
    attributes = {"axis": axis, "epsilon": epsilon(rng)}
    return Case([x, scale, pick(rng, None, bias)], attributes, outputs=integer(rng, 1, 3))


@generator("RMSNormalization")
def rms_normalization(rng: Rng) -> Case:
    x = sample(rng, 1)
    axis = any_axis(rng, x)
    return Case(
        [x, floats(rng, broadcastable(rng, x.shape[axis:]))],
        {"axis": axis, "epsilon": epsilon(rng)},
        opset=23,
    )


@generator(
    "LpNormalization", Fault(REFERENCE, "the L1 norm sums magnitudes", lambda case: case.attribute("p") == 1)
)
def lp_normalization(rng: Rng) -> Case:
    x = sample(rng, 1)
    return Case([x], {"axis": any_axis(rng, x), "p": integer(rng, 1, 2)})


@generator("MeanVarianceNormalization")
def mean_variance_normalization(rng: Rng) -> Case:
    sizes = shape(rng, 4, 3, 5)
    axes = [axis for axis in range(4) if chance(rng)]
    # Distinct whole numbers, whose variance is never tiny.
    x = rng.permutation(np.prod(sizes)).reshape(sizes) - np.prod(sizes) // 2
    return Case([x.astype(np.float32)], {"axes": axes or None})


@generator(
    "LRN",
    Fault(
        REFERENCE,
        "every channel is normalised, not only as many as the batch has samples",
        lambda case: case.input(0).shape[0] < case.input(0).shape[1],
    ),
)
def lrn(rng: Rng) -> Case:
    attributes = {
        "size": integer(rng, 1, 5),
        "alpha": 0.5,
        "beta": pick(rng, None, 0.5),
        "bias": pick(rng, None, 2.0),
    }
    return Case([sample(rng, 4)], attributes)


@generator("NegativeLogLikelihoodLoss")
@generator("SoftmaxCrossEntropyLoss")
def loss(rng: Rng) -> Case:
    sizes = shape(rng, integer(rng, 2, 4), 2, 4, empty=0)
    targets = integers(rng, sizes[:1] + sizes[2:], 0, sizes[1] - 1)
    ignored = pick(rng, None, 1, -100)
    if ignored is not None:
        targets.flat[0] = ignored
    weights = pick(rng, None, floats(rng, sizes[1:2], 0.5, 2))
    return Case(
        [floats(rng, sizes), targets, weights],
        {"reduction": pick(rng, None, "sum", "none"), "ignore_index": ignored},
    )
