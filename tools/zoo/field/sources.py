"""Fetches published files, and makes inputs of pictures and prose."""

import importlib.util
import subprocess
import sys
import tempfile
from pathlib import Path
from pydoc_data.topics import topics

import huggingface_hub
import numpy as np
from PIL import Image

from ..catalog import cache_directory
from ..inputs import Array, Feeds

PROSE = " ".join(" ".join(topics[key] for key in ("objects", "execmodel")).split())
PHOTOS = (
    "chelsea.png",
    "coffee.png",
    "astronaut.png",
    "rocket.jpg",
    "motorcycle_left.png",
    "hubble_deep_field.jpg",
    "ihc.png",
    "retina.jpg",
)


def from_hub(repository: str, file: str) -> Path:
    return Path(huggingface_hub.hf_hub_download(repository, file))


def installed(requirement: str, *options: str) -> Path:
    """The folder of a PyPI package that is kept in the cache, apart from the peers' environment."""
    folder = cache_directory() / "packages" / requirement
    if not folder.exists():
        folder.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=folder.parent) as staging:
            target = Path(staging, "target")
            pip = [sys.executable, "-m", "pip", "install", "--quiet", "--no-compile", "--only-binary=:all:"]
            subprocess.run(
                [*pip, f"--target={target}", "--no-warn-conflicts", *options, requirement], check=True
            )
            target.rename(folder)
    return folder


def from_package(requirement: str, file: str) -> Path:
    return installed(requirement, "--no-deps") / file


def picture(name: str) -> Image.Image:
    """One of those that scikit-image ships."""
    package = importlib.util.find_spec("skimage")
    assert package is not None and package.origin is not None
    return Image.open(Path(package.origin).parent / "data" / name).convert("RGB")


def planes(image: Image.Image) -> Array:
    """[1, 3, height, width], from 0 to 1."""
    return np.ascontiguousarray(np.asarray(image, np.float32).transpose(2, 0, 1)[None] / 255)


def tokens(repository: str, count: int, text: str = PROSE) -> Feeds:
    from transformers import AutoTokenizer  # Takes seconds, and most makers do without.

    encoded = AutoTokenizer.from_pretrained(repository)(text, truncation=True, max_length=count)
    return {name: np.array([values], np.int64) for name, values in encoded.items()}
