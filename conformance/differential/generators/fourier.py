"""DFT, STFT, the windows and MelWeightMatrix."""

import numpy as np

from differential import (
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


def signal(rng: Rng, sizes: list[int], dtype: str = "f4") -> Array:
    """Quiet, since ONNX Runtime's noise in an empty bin reaches 1e-5 of the amplitude."""
    return floats(rng, sizes, -0.25, 0.25, dtype)


def truncates(case: Case) -> bool:
    axis = int(case.input(2)) if case.has_input(2) else case.attribute("axis")
    return case.has_input(1) and int(case.input(1)) < case.input(0).shape[axis]


@generator(
    "DFT",
    Fault(RUNTIME, "The output has the input's rank, which may be 2.", lambda case: case.input(0).ndim == 2),
    Fault(RUNTIME, "Only the first dft_length values are used.", truncates),
    Fault(
        RUNTIME,
        "A onesided inverse takes half a spectrum and gives a real signal.",
        lambda case: case.attribute("inverse") and case.attribute("onesided"),
    ),
)
def dft(rng: Rng) -> Case:
    inverse, onesided = integer(rng, 0, 1), integer(rng, 0, 1)
    sizes = shape(rng, pick(rng, 1, 2, 2, 3, 3), high=4, empty=0.03)
    axis = integer(rng, 0, len(sizes) - 1)
    sizes[axis] = integer(rng, 2, 20)
    x = signal(rng, [*sizes, 1 + inverse if onesided else integer(rng, 1, 2)], dtype=pick(rng, "f4", "f8"))
    length = np.array(integer(rng, 1, 24)) if chance(rng) else None
    axis -= pick(rng, 0, x.ndim)
    attributes = {"inverse": inverse, "onesided": onesided}
    if chance(rng):
        return Case([x, length], {**attributes, "axis": axis}, opset=17)
    return Case([x, length, np.array(axis)], attributes, opset=20)


@generator(
    "STFT",
    Fault(
        RUNTIME,
        "Frames of a complex signal are frame_step samples apart.",
        lambda case: case.input(0).shape[2] == 2,
    ),
)
def stft(rng: Rng) -> Case:
    onesided, length = integer(rng, 0, 1), integer(rng, 1, 16)
    x = signal(rng, [integer(rng, 1, 3), length + integer(rng, 0, 20), 1 if onesided else integer(rng, 1, 2)])
    window = floats(rng, [length]) if chance(rng) else None
    frame_length = np.array(length) if window is None or chance(rng) else None
    return Case([x, np.array(integer(rng, 1, 8)), window, frame_length], {"onesided": onesided}, opset=17)


@generator("BlackmanWindow")
@generator("HammingWindow")
@generator("HannWindow")
def window(rng: Rng) -> Case:
    attributes = {"periodic": integer(rng, 0, 1), "output_datatype": pick(rng, None, 11)}
    return Case([integers(rng, [], 2, 40, pick(rng, "i4", "i8"))], attributes, opset=17)


@generator("MelWeightMatrix")
def mel_weight_matrix(rng: Rng) -> Case:
    rate = pick(rng, 8000, 16000, 44100)
    counts = [integers(rng, [], 1, 20), integers(rng, [], 8, 128), np.array(rate)]
    return Case([*counts, floats(rng, [], 0, 300), floats(rng, [], rate / 4, rate / 2)], opset=17)
