"""RNN, GRU and LSTM."""

from typing import Any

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

WITH_ALPHA = ["Affine", "LeakyRelu", "ThresholdedRelu", "ScaledTanh", "HardSigmoid", "Elu"]
WITH_BETA = ["Affine", "ScaledTanh", "HardSigmoid"]
ACTIVATIONS = ["Relu", "Tanh", "Sigmoid", "Softsign", "Softplus", *WITH_ALPHA]


FAULTS = [
    Fault(REFERENCE, "clip bounds the input of each activation.", lambda case: "clip" in case.attributes),
    Fault(REFERENCE, "The activations are those listed.", lambda case: "activations" in case.attributes),
    Fault(
        REFERENCE, "A reverse layer starts at the end.", lambda case: case.attribute("direction") == "reverse"
    ),
    Fault(REFERENCE, "Each sequence ends at its own length.", lambda case: case.has_input(4)),
    Fault(
        REFERENCE,
        "With layout 1 the states are [batch, directions, hidden], and Y_h is that of the last step.",
        lambda case: case.attribute("layout") == 1,
    ),
    Fault(RUNTIME, "A product over no input features is 0.", lambda case: case.input(0).shape[2] == 0),
]


def activations(rng: Rng, count: int) -> dict[str, Any]:
    names = [pick(rng, *ACTIVATIONS) for _ in range(count)]
    return {
        "activations": names,
        "activation_alpha": [rng.uniform(0.1, 0.9) for name in names if name in WITH_ALPHA] or None,
        "activation_beta": [rng.uniform(0.1, 0.9) for name in names if name in WITH_BETA] or None,
    }


def recurrent(rng: Rng, gates: int, functions: int, **attributes: Any) -> Case:
    opset = pick(rng, 7, 14, 22)
    steps, batch, width = shape(rng, 3, high=4)
    hidden = integer(rng, 1, 4)
    direction = pick(rng, "forward", "forward", "reverse", "bidirectional")
    directions = 2 if direction == "bidirectional" else 1
    batch_first = opset >= 14 and chance(rng, 0.15)
    attributes |= {"hidden_size": hidden, "direction": direction, "layout": 1 if batch_first else None}
    if chance(rng, 0.3):
        attributes["clip"] = rng.uniform(0.2, 1.5)
    if chance(rng, 0.3):
        attributes |= activations(rng, directions * functions)

    def optional(*sizes: int) -> Array | None:
        return floats(rng, sizes) if chance(rng) else None

    state = [batch, directions, hidden] if batch_first else [directions, batch, hidden]
    inputs = [
        floats(rng, [batch, steps, width] if batch_first else [steps, batch, width]),
        floats(rng, [directions, gates * hidden, width]),
        floats(rng, [directions, gates * hidden, hidden]),
        optional(directions, 2 * gates * hidden),
        integers(rng, [batch], 0, steps, np.int32) if chance(rng, 0.3) else None,
        optional(*state),
    ]
    if gates < 4:
        return Case(inputs, attributes, opset, outputs=2)
    return Case(
        [*inputs, optional(*state), optional(directions, 3 * hidden)], attributes, opset, pick(rng, 2, 3)
    )


@generator("RNN", *FAULTS, Fault(REFERENCE, "Before opset 14 the layout is 0.", lambda case: case.opset < 14))
def rnn(rng: Rng) -> Case:
    return recurrent(rng, gates=1, functions=1)


@generator("GRU", *FAULTS)
def gru(rng: Rng) -> Case:
    return recurrent(rng, gates=3, functions=2, linear_before_reset=integer(rng, 0, 1))


@generator(
    "LSTM",
    *FAULTS,
    Fault(
        RUNTIME,
        "Without steps there is no last cell to output, so Y_c is zero like Y_h.",
        lambda case: case.input(0).size == 0 and case.outputs == 3,
    ),
    Fault(REFERENCE, "input_forget couples the two gates.", lambda case: case.attribute("input_forget")),
    Fault(
        RUNTIME,
        "clip bounds the input of each activation, h included.",
        lambda case: "clip" in case.attributes,
    ),
)
def lstm(rng: Rng) -> Case:
    return recurrent(rng, gates=4, functions=3, input_forget=int(chance(rng, 0.3)))
