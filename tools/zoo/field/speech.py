"""Two voices, and two models that listen to one of them."""

import json
import shutil
from pathlib import Path
from typing import Any

import numpy as np

from .. import oracle, spectra
from ..catalog import MODELS, Model
from ..inputs import Array, Feeds
from . import sources, tools

PHONEMES = "ðə kwˈɪk bɹˈaʊn fˈɑːks dʒˈʌmps ˌoʊvɚ ðə lˈeɪzi dˈɑːɡ, ænd ðˈɛn ɹˈʌnz hˈoʊm."  # noqa: RUF001
PIPER_RATE = 22_050


def _download(model: Model, file: Path) -> None:
    assert model.source_file is not None
    shutil.copyfile(sources.from_hub(model.source, model.source_file), file)


def _read_json(model: Model, name: str) -> Any:
    return json.loads(sources.from_hub(model.source, name).read_text("utf-8"))


def piper(model: Model, file: Path) -> Feeds:
    """The noise's scales are zero, so that the result does not depend on random numbers."""
    _download(model, file)
    ids = _read_json(model, f"{model.source_file}.json")["phoneme_id_map"]
    sequence = [ids[symbol][0] for symbol in "_".join(f"^{PHONEMES}$")]
    return {
        "input": np.array([sequence], np.int64),
        "input_lengths": np.array([len(sequence)], np.int64),
        "scales": np.array([0, 1, 0], np.float32),
    }


def kokoro(model: Model, file: Path) -> Feeds:
    """The style is a seeded vector, in place of a voice's file. The work is the same."""
    _download(model, file)
    ids = _read_json(model, "tokenizer.json")["model"]["vocab"]
    return {
        "input_ids": np.array([[0, *(ids[symbol] for symbol in PHONEMES), 0]], np.int64),
        "style": np.random.default_rng(0).normal(0, 0.1, (1, 256)).astype(np.float32),
        "speed": np.ones(1, np.float32),
    }


def sentence() -> Array:
    """As Piper speaks it, at Whisper's rate."""
    from scipy.signal import resample_poly

    voice = MODELS["piper"]
    waveform = np.ravel(np.asarray(oracle.expected(voice, voice.sizes[0])[0]))
    return np.asarray(resample_poly(waveform, spectra.RATE, PIPER_RATE), np.float32)


def silero(model: Model, file: Path) -> Feeds:
    """One chunk after its context, with the state that the chunks before it left."""
    shutil.copyfile(sources.from_package(model.source, "silero_vad/data/silero_vad.onnx"), file)
    chunk, context, earlier = 512, 64, 20
    sound, session = sentence()[None], oracle.session(file)
    *before, last = (sound[:, index * chunk : (index + 1) * chunk + context] for index in range(earlier + 1))
    feeds: Feeds = {"state": np.zeros((2, 1, 128), np.float32), "sr": np.array(spectra.RATE, np.int64)}
    for samples in before:
        feeds["state"] = oracle.by_name(session, feeds | {"input": samples})["stateN"]
    return feeds | {"input": last}


def log_mel(model: Model, file: Path) -> Feeds:
    """Whisper's front end."""
    import torch

    filters, window = torch.from_numpy(spectra.mel_filters()).float(), torch.hann_window(spectra.WINDOW)

    class LogMel(torch.nn.Module):
        def forward(self, audio: Any) -> Any:
            parts = torch.stft(audio, spectra.WINDOW, spectra.HOP, window=window, return_complex=False)
            level = (filters @ parts.pow(2).sum(-1)[..., :-1]).clamp(min=1e-10).log10()
            return (torch.maximum(level, level.max() - 8) + 4) / 4

    feeds = {"audio": np.resize(sentence(), (1, model.sizes[0]["seconds"] * spectra.RATE))}
    tools.trace(LogMel(), feeds, file, ["features"], {"audio": {0: "batch", 1: "samples"}})
    return feeds
