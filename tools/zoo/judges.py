"""The ways of telling how far a model's results are from the right ones, and how far they may be."""

from abc import ABC, abstractmethod

import numpy as np

from . import oracle, outputs, spectra
from .catalog import Model, Standard
from .inputs import Array, Sizes
from .outputs import MismatchError, Output

LIMITS = {"reference": 1e-4, "onednn": 1e-3}
DISTANCE_LIMIT = 1.25
SPECTRUM_LIMIT, SPECTROGRAM_LIMIT = 1.6, 8.9
"""In decibels: 1.25 times how far ONNX Runtime's own Kokoro moves when it is given the exact STFT."""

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
        return LIMITS[backend]


class Spectrum(Judge):
    """For a vocoder that reads the phases of an STFT, some of which are nothing but rounding errors."""

    title = f"Root mean square of the differences between the mean spectra (limit {SPECTRUM_LIMIT} dB)"

    def __init__(self, model: Model, sizes: Sizes) -> None:
        super().__init__(model, sizes)
        self.waveform = np.asarray(self.expected[0])
        # Fewer bits change how long the sounds last. Ours may differ by as much as they change the peer's.
        original = np.asarray(oracle.of_original(model, sizes)[0]) if model.original else self.waveform
        self.slack = abs(self.waveform.size - original.size)

    def error(self, results: list[Output]) -> float:
        waveform = np.asarray(results[0])
        if abs(waveform.size - self.waveform.size) > self.slack:
            raise MismatchError(f"{waveform.size} samples, expected {self.waveform.size} ± {self.slack}")
        if not np.isfinite(waveform).all():
            raise MismatchError("NaN or infinity")
        ours, theirs = spectra.decibels(waveform), spectra.decibels(self.waveform)
        if not self.slack and (by_frame := _root_mean_square(ours - theirs)) > SPECTROGRAM_LIMIT:
            raise MismatchError(
                f"the frames differ by {by_frame:.1f} dB, and the limit is {SPECTROGRAM_LIMIT}"
            )
        return _root_mean_square(ours.mean(0) - theirs.mean(0))

    def limit(self, backend: str) -> float:
        return SPECTRUM_LIMIT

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


ALL: tuple[type[Judge], ...] = (Difference, Spectrum, Distance)


def choose(model: Model) -> type[Judge]:
    if model.drifts:
        return Spectrum
    return Distance if model.standard is Standard.ORIGINAL else Difference
