"""The ways of telling how far a model's results are from the right ones, and how far they may be."""

from abc import ABC, abstractmethod

import numpy as np

from . import oracle, outputs, spectra
from .catalog import Model, Standard
from .inputs import Array, Sizes
from .outputs import MismatchError, Output

LIMITS = {"reference": 1e-4, "onednn": 1e-3}
DISTANCE_LIMIT = 1.25
SPECTROGRAM_LIMIT = 3.3
"""In decibels: 1.25 times what parts ONNX Runtime's results with and without its optimisations."""

_NAMES = {
    Standard.ONNXRUNTIME: "ONNX Runtime",
    Standard.SCIKIT_LEARN: "scikit-learn",
    Standard.LOG_MEL: "NumPy",
}


def _root_mean_square(array: Array) -> float:
    return float(np.sqrt(np.mean(np.square(array, dtype=np.float64))))


class Judge(ABC):
    title: str
    peer_column = "Against"

    def __init__(self, model: Model, sizes: Sizes) -> None:
        self.model = model
        self.expected = oracle.expected(model, sizes)

    @property
    def peer_cell(self) -> str:
        return _NAMES[self.model.standard]

    @abstractmethod
    def error(self, results: list[Output]) -> float:
        """Raises MismatchError for what no limit covers."""

    @abstractmethod
    def limit(self, backend: str) -> float: ...

    def cell(self, error: float) -> str:
        return f"{error:.1e}"


class Difference(Judge):
    title = "Largest difference, as a share of the largest output (limits: {})".format(
        ", ".join(f"{backend} {limit:.0e}" for backend, limit in LIMITS.items())
    )

    def error(self, results: list[Output]) -> float:
        return outputs.difference(results, self.expected)

    def limit(self, backend: str) -> float:
        return self.model.limits.get(backend, LIMITS[backend])


class Spectrogram(Judge):
    title = f"Distance between the spectrograms of equally long waveforms (limit {SPECTROGRAM_LIMIT} dB)"

    def error(self, results: list[Output]) -> float:
        outputs.difference(results, self.expected)  # Refuses another length, and NaN.
        ours, theirs = (spectra.decibels(np.asarray(side[0])) for side in (results, self.expected))
        return _root_mean_square(ours - theirs)

    def limit(self, backend: str) -> float:
        return SPECTROGRAM_LIMIT

    def cell(self, error: float) -> str:
        return f"{error:.2f} dB"


class Distance(Judge):
    """Of the first output as a whole. The largest of its differences would be too much a matter of chance."""

    title = f"Relative distance from float32 (and over ONNX Runtime's: limit {DISTANCE_LIMIT})"
    peer_column = "ONNX Runtime"

    def __init__(self, model: Model, sizes: Sizes) -> None:
        super().__init__(model, sizes)
        self.original = np.asarray(oracle.of_original(model, sizes)[0])
        self.theirs = self.error(self.expected)

    @property
    def peer_cell(self) -> str:
        return f"{self.theirs:.1e}"

    def error(self, results: list[Output]) -> float:
        outputs.difference(results, self.expected)  # Refuses other shapes, and NaN.
        return _root_mean_square(np.asarray(results[0]) - self.original) / _root_mean_square(self.original)

    def limit(self, backend: str) -> float:
        return DISTANCE_LIMIT * self.theirs

    def cell(self, error: float) -> str:
        return f"{error:.1e} ({error / self.theirs:.2f})"


class SpectrumDistance(Distance):
    """Fewer bits change how long each sound lasts, so the frames do not line up, and are averaged."""

    title = f"Distance from float32's mean spectrum, dB (and over ONNX Runtime's: limit {DISTANCE_LIMIT})"

    def error(self, results: list[Output]) -> float:
        waveform, theirs = np.asarray(results[0]), np.asarray(self.expected[0])
        length = self.original.size
        if abs(waveform.size - length) > DISTANCE_LIMIT * abs(theirs.size - length):
            raise MismatchError(
                f"{waveform.size} samples, for {length} in float32 and ONNX Runtime's {theirs.size}"
            )
        if not np.isfinite(waveform).all():
            raise MismatchError("NaN or infinity")
        return _root_mean_square(spectra.decibels(waveform).mean(0) - spectra.decibels(self.original).mean(0))


ALL: tuple[type[Judge], ...] = (Difference, Spectrogram, Distance, SpectrumDistance)


def choose(model: Model) -> type[Judge]:
    if model.standard is Standard.ORIGINAL:
        return SpectrumDistance if model.drifts else Distance
    return Spectrogram if model.drifts else Difference
