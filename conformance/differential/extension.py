"""What the generators of ONNX Runtime's own operators share."""

from differential.case import Array, Case, Rng
from differential.draw import chance

DOMAIN = "com.microsoft"


def extension(inputs: list[Array | None], outputs: int = 1, **attributes: object) -> Case:
    return Case(inputs, attributes, opset=1, outputs=outputs, domain=DOMAIN)


def maybe(rng: Rng, array: Array) -> Array | None:
    return array if chance(rng) else None
