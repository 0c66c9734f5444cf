"""Spectra of sound, in float64."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from .inputs import Array

# Whisper's.
RATE, WINDOW, HOP, MEL_BANDS = 16_000, 400, 160, 80


def power(sound: Array, window: int = WINDOW, hop: int = HOP) -> Array:
    """[frames, frequencies] of one waveform, with centred Hann windows as in `torch.stft`."""
    padded = np.pad(np.ravel(sound).astype(np.float64), window // 2, mode="reflect")
    frames = sliding_window_view(padded, window)[::hop]
    return np.asarray(np.abs(np.fft.rfft(frames * np.hanning(window + 1)[:-1])) ** 2)


def decibels(sound: Array) -> Array:
    """[frames, bands]. The bands are wide, so that the phases of a voice's harmonics matter little."""
    window, bands = 1024, 32
    bins = power(sound, window, hop=window // 4)[:, :-1]
    return np.asarray(10 * np.log10(bins.reshape(len(bins), bands, -1).mean(-1) + 1e-10))


def mel_filters() -> Array:
    """[bands, frequencies]"""
    from transformers.audio_utils import mel_filter_bank  # Takes seconds.

    return np.asarray(mel_filter_bank(WINDOW // 2 + 1, MEL_BANDS, 0, RATE / 2, RATE, "slaney", "slaney").T)


def log_mel(sound: Array) -> Array:
    """Whisper's features of one waveform: [1, bands, frames]."""
    level = np.log10(np.maximum(mel_filters() @ power(sound)[:-1].T, 1e-10))
    return np.asarray((np.maximum(level, level.max() - 8) + 4) / 4)[None]
