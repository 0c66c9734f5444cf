"""Trains the bundled digit classifier, and writes digits.onnx and a sample image beside this script."""

import warnings
from pathlib import Path

import numpy as np
import onnx
import torch
from PIL import Image
from sklearn.datasets import load_digits
from sklearn.model_selection import train_test_split
from torch import nn

HERE = Path(__file__).resolve().parent
SEED = 0
EPOCHS = 40
BATCH = 32


def build() -> nn.Module:
    """Returns scores: Softmax is added on export, because the loss applies its own."""
    return nn.Sequential(
        nn.Conv2d(1, 16, 3, padding=1),
        nn.ReLU(),
        nn.MaxPool2d(2),
        nn.Conv2d(16, 32, 3, padding=1),
        nn.ReLU(),
        nn.MaxPool2d(2),
        nn.Flatten(),
        nn.Linear(32 * 2 * 2, 10),
    )


def train(network: nn.Module, images: torch.Tensor, labels: torch.Tensor) -> None:
    optimiser = torch.optim.AdamW(network.parameters(), lr=1e-2)
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimiser, EPOCHS)
    for _ in range(EPOCHS):
        for batch in torch.randperm(len(images)).split(BATCH):
            optimiser.zero_grad()
            nn.functional.cross_entropy(network(images[batch]), labels[batch]).backward()
            optimiser.step()
        schedule.step()


def export(network: nn.Module, sample: torch.Tensor, file: Path) -> None:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", DeprecationWarning)
        torch.onnx.export(
            nn.Sequential(*network, nn.Softmax(dim=1)),
            (sample,),
            str(file),
            dynamo=False,
            opset_version=17,
            input_names=["image"],
            output_names=["probabilities"],
            dynamic_axes={"image": {0: "batch"}, "probabilities": {0: "batch"}},
        )
    model = onnx.load(file)
    # The exporter can record stack traces here, and with them the paths of the machine that ran it.
    for node in model.graph.node:
        node.ClearField("doc_string")
    onnx.checker.check_model(model, full_check=True)
    onnx.save(model, file)


def save_sample(image: torch.Tensor) -> None:
    np.save(HERE / "sample.npy", image[None].numpy())
    Image.fromarray((image[0] * 255).round().byte().numpy()).save(HERE / "sample.png")


def main() -> None:
    torch.manual_seed(SEED)
    torch.set_num_threads(1)  # The order of the sums, and so the weights, depend on the number of threads.
    digits = load_digits()
    images = (digits.images[:, None] / 16).astype(np.float32)
    split = train_test_split(images, digits.target, test_size=0.2, random_state=SEED, stratify=digits.target)
    training_images, held_out_images, training_labels, held_out_labels = map(torch.from_numpy, split)

    network = build()
    train(network, training_images, training_labels)
    with torch.no_grad():
        correct = int((network.eval()(held_out_images).argmax(dim=1) == held_out_labels).sum())
    print(f"held-out accuracy: {correct} of {len(held_out_labels)} ({correct / len(held_out_labels):.1%})")

    export(network, held_out_images[:1], HERE / "digits.onnx")
    save_sample(held_out_images[0])
    print(f"the sample shows a {int(held_out_labels[0])}")


if __name__ == "__main__":
    main()
