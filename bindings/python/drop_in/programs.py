"""Programs on packages that were written for ONNX Runtime. Each saves its results as arrays.

usage: programs.py PROGRAM onnxruntime|beside|alone RESULTS.npz

With `beside`, Sardonyx replaces an ONNX Runtime that is installed. With `alone`, that one cannot be found.
"""

import importlib.machinery
import sys
import tempfile
from pathlib import Path
from typing import Any

import numpy as np

import sardonyx

Results = dict[str, Any]
SENTENCES = ["The quick brown fox jumps over the lazy dog.", "Onyx is a banded stone"]


def exported(repository: str, task: str) -> Path:
    from zoo.catalog import cache_directory

    folder = cache_directory() / "optimum" / repository
    if not folder.exists():
        from optimum.exporters.onnx import main_export

        main_export(repository, f"{folder}.partial", task=task, do_validation=False)
        Path(f"{folder}.partial").rename(folder)
    return folder


def embedding() -> Results:
    from optimum.onnxruntime import ORTModelForFeatureExtraction
    from transformers import AutoTokenizer

    name = "Xenova/all-MiniLM-L6-v2"
    tokens = AutoTokenizer.from_pretrained(name)(SENTENCES, padding=True, return_tensors="pt")
    model = ORTModelForFeatureExtraction.from_pretrained(name, subfolder="onnx", file_name="model.onnx")
    plain = model(**tokens).last_hidden_state
    model.use_io_binding = True
    return {"plain": plain, "bound": model(**tokens).last_hidden_state}


def generated(model_class: Any, folder: Path, prompts: list[str]) -> Results:
    from transformers import AutoTokenizer

    tokenizer = AutoTokenizer.from_pretrained(folder, padding_side="left")
    tokenizer.pad_token = tokenizer.pad_token or tokenizer.eos_token
    tokens = tokenizer(prompts, padding=True, return_tensors="pt")
    results = {}
    for name, bound, beams in (("greedy", False, 1), ("beams", False, 3), ("bound", True, 1)):
        model = model_class.from_pretrained(folder, use_io_binding=bound)
        results[name] = model.generate(**tokens, max_new_tokens=16, do_sample=False, num_beams=beams)
    return results


def causal_generation() -> Results:
    from optimum.onnxruntime import ORTModelForCausalLM

    return generated(
        ORTModelForCausalLM, exported("distilbert/distilgpt2", "text-generation-with-past"), SENTENCES
    )


def translation() -> Results:
    from optimum.onnxruntime import ORTModelForSeq2SeqLM

    folder = exported("google-t5/t5-small", "text2text-generation-with-past")
    return generated(
        ORTModelForSeq2SeqLM, folder, [f"translate English to German: {text}" for text in SENTENCES]
    )


def voice_activity() -> Results:
    import torch
    from silero_vad import get_speech_timestamps, load_silero_vad

    speech, silence = np.load(spoken_sentence()), np.zeros(16_000, np.float32)
    audio = torch.from_numpy(np.concatenate([silence, speech, silence, speech]))
    model = load_silero_vad(onnx=True)
    spans = [(span["start"], span["end"]) for span in get_speech_timestamps(audio, model)]
    assert len(spans) >= 2
    narrow = model.audio_forward(audio[::2], 8000)
    return {"spans": spans, "probabilities": model.audio_forward(audio, 16_000), "at_8_khz": narrow}


def spoken_sentence() -> Path:
    from zoo.catalog import cache_directory

    file = cache_directory() / "sentence.npy"
    if not file.exists():
        from zoo.field.speech import sentence

        np.save(file, sentence())
    return file


def file_types() -> Results:
    from magika import Magika

    root = Path(__file__).parents[3]
    names = "README.md CMakeLists.txt dev pyproject.toml examples/serve.cpp examples/digits/sample.png"
    found = Magika().identify_paths([root / name for name in names.split()])
    return {
        "labels": [str(result.output.label) for result in found],
        "scores": [result.score for result in found],
    }


def calibration() -> Results:
    """ONNX Runtime's own quantiser, which runs the model to find the range of each value."""
    import onnx
    from onnxruntime.quantization import quantize_static

    digits = Path(__file__).parents[3] / "examples/digits"
    feeds = iter([{onnx.load(digits / "digits.onnx").graph.input[0].name: np.load(digits / "sample.npy")}])
    with tempfile.TemporaryDirectory() as folder:
        reader = type("Reader", (), {"get_next": lambda _: next(feeds, None)})()
        quantize_static(digits / "digits.onnx", Path(folder, "int8.onnx"), reader)
        constants = onnx.load(Path(folder, "int8.onnx")).graph.initializer
    return {tensor.name: onnx.numpy_helper.to_array(tensor) for tensor in constants if "scale" in tensor.name}


class WithoutOnnxRuntime(importlib.machinery.PathFinder):
    @classmethod
    def find_spec(
        cls, name: str, path: Any = None, target: Any = None
    ) -> importlib.machinery.ModuleSpec | None:
        return None if name == "onnxruntime" else super().find_spec(name, path, target)


def main() -> None:
    program, runtime, file = sys.argv[1:]
    if runtime == "alone":
        sys.meta_path[sys.meta_path.index(importlib.machinery.PathFinder)] = WithoutOnnxRuntime
    if runtime != "onnxruntime":
        sardonyx.replace_onnxruntime()
    np.savez(file, **globals()[program]())
    has_real_one = "onnxruntime_pybind11_state" in Path("/proc/self/maps").read_text()
    assert has_real_one == (runtime == "onnxruntime")


if __name__ == "__main__":
    main()
