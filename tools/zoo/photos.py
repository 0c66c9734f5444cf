"""Holds one command, from a JPEG to five labels, against Pillow, torchvision and ONNX Runtime."""

import tempfile
from importlib import resources
from pathlib import Path

import numpy as np
from PIL import Image

from . import oracle, report
from .catalog import MODELS
from .command import CommandError, Sardonyx

CLASSIFIER = MODELS["resnet50"]
PHOTOS = ("china.jpg", "flower.jpg")
"""scikit-learn ships them."""
TOP = 5
LIMIT = 1e-3
"""On a score's difference, as a share of the largest score."""

# ImageNet's usual preparation.
RESIZED, CROPPED = 256, 224
MEAN, DEVIATION = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)

Ranking = dict[str, float]
"""Labels and their scores, best first."""


def _labels() -> list[str]:
    # Imported late, because it takes seconds and only this check needs it.
    from torchvision.models import ResNet50_Weights

    return list(ResNet50_Weights.DEFAULT.meta["categories"])


def _expected(photo: Path, labels: list[str]) -> Ranking:
    from torchvision.transforms import functional

    with Image.open(photo) as picture:
        cropped = functional.center_crop(functional.resize(picture, RESIZED), CROPPED)
    image = functional.normalize(functional.to_tensor(cropped), MEAN, DEVIATION)
    scores = np.ravel(np.asarray(oracle.run(CLASSIFIER.file, {"image": image[None].numpy()})[0]))
    return {labels[index]: float(scores[index]) for index in np.argsort(-scores)[:TOP]}


def _printed(sardonyx: Sardonyx, photo: Path, labels: list[str], backend: str) -> Ranking:
    with tempfile.TemporaryDirectory() as scratch:
        file = Path(scratch, "labels.txt")
        file.write_text("\n".join(labels))
        text = sardonyx.call(
            "run", CLASSIFIER.file, {"image": photo}, "--backend", backend, "--labels", str(file),
            "--crop", str(CROPPED / RESIZED),
            "--mean", ",".join(map(str, MEAN)), "--std", ",".join(map(str, DEVIATION)),
        )  # fmt: skip
    rows = (line.split(maxsplit=2) for line in text.splitlines()[1:])
    return {label: float(score) for _, score, label in rows}


def check(sardonyx: Sardonyx, backend: str) -> list[str]:
    """Prints the table and returns the failures."""
    labels = _labels()
    rows, failures = [], []
    for name in PHOTOS:
        report.progress(f"classifying {name}")
        photo = Path(str(resources.files("sklearn.datasets.images") / name))
        expected = _expected(photo, labels)
        try:
            printed = _printed(sardonyx, photo, labels, backend)
        except CommandError as error:
            rows.append([name, "FAILED", ""])
            failures.append(f"{name}: {error}")
            continue
        if list(printed) != list(expected):
            rows.append([name, ", ".join(printed), "FAILED"])
            failures.append(f"{name}: the labels should be {', '.join(expected)}")
            continue
        share = max(abs(printed[label] - score) for label, score in expected.items())
        share /= max(map(abs, expected.values()))
        rows.append([name, ", ".join(printed), f"{share:.1e}" + ("" if share <= LIMIT else " FAILED")])
        if not share <= LIMIT:
            failures.append(f"{name}: the scores differ by {share:.1e}")
    title = f"Photos through {CLASSIFIER.name} on {backend}, against torchvision and ONNX Runtime"
    report.table(title, ["Photo", "Labels", f"Scores differ by (limit {LIMIT:.0e})"], rows)
    return failures
