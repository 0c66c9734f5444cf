"""Networks that are unlike the six of the benchmark: a detector, a U-Net, a tagger and Whisper."""

from itertools import pairwise
from pathlib import Path
from typing import Any

import torch
import transformers
from torch import nn

from . import inputs
from .catalog import Model
from .neural import PIXELS, TOKENS, calibrate, export


def _unit(channels: int, outputs: int, kernel: int = 1, stride: int = 1, activation: Any = nn.SiLU) -> Any:
    convolution = nn.Conv2d(channels, outputs, kernel, stride, kernel // 2, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(outputs), activation())


class _CrossStage(nn.Module):
    """Half of the channels pass through the bottlenecks, and every stage of them is kept."""

    def __init__(self, channels: int, outputs: int, depth: int = 1) -> None:
        super().__init__()
        self.width = width = outputs // 2
        self.enter = _unit(channels, outputs)
        self.bottlenecks = nn.ModuleList(
            nn.Sequential(_unit(width, width, 3), _unit(width, width, 3)) for _ in range(depth)
        )
        self.leave = _unit((2 + depth) * width, outputs)

    def forward(self, x: Any) -> Any:
        parts = list(self.enter(x).split([self.width, self.width], 1))
        for bottleneck in self.bottlenecks:
            parts.append(parts[-1] + bottleneck(parts[-1]))
        return self.leave(torch.cat(parts, 1))


class _PoolingPyramid(nn.Module):
    def __init__(self, channels: int) -> None:
        super().__init__()
        self.enter = _unit(channels, channels // 2)
        self.leave = _unit(2 * channels, channels)

    def forward(self, x: Any) -> Any:
        parts = [self.enter(x)]
        for _ in range(3):
            parts.append(nn.functional.max_pool2d(parts[-1], 5, 1, 2))
        return self.leave(torch.cat(parts, 1))


class _DetectionHead(nn.Module):
    """For each cell, class scores and a distribution over its distance to each side of a box."""

    BINS, CLASSES = 16, 80

    def __init__(self, channels: int, stride: int) -> None:
        super().__init__()
        self.stride = stride
        self.sides, self.classes = (
            nn.Sequential(_unit(channels, width, 3), _unit(width, width, 3), nn.Conv2d(width, width, 1))
            for width in (4 * self.BINS, self.CLASSES)
        )

    def forward(self, x: Any) -> Any:
        batch, _, height, width = x.shape
        bins = self.sides(x).reshape(batch, 4, self.BINS, height * width).softmax(2)
        near, far = (bins * torch.arange(self.BINS)[:, None]).sum(2).split([2, 2], 1)
        rows, columns = torch.meshgrid(torch.arange(height), torch.arange(width), indexing="ij")
        cells = torch.stack([columns, rows]).reshape(1, 2, height * width) + 0.5
        boxes = torch.cat([cells + (far - near) / 2, near + far], 1) * self.stride
        return boxes, self.classes(x).reshape(batch, self.CLASSES, height * width).sigmoid()


class _Detector(nn.Module):
    """In the manner and of the size of the smallest YOLO models."""

    def __init__(self) -> None:
        super().__init__()
        self.backbone = nn.ModuleList([
            nn.Sequential(
                _unit(3, 16, 3, 2), _unit(16, 32, 3, 2), _CrossStage(32, 32),
                _unit(32, 64, 3, 2), _CrossStage(64, 64, 2),
            ),
            nn.Sequential(_unit(64, 128, 3, 2), _CrossStage(128, 128, 2)),
            nn.Sequential(_unit(128, 256, 3, 2), _CrossStage(256, 256), _PoolingPyramid(256)),
        ])  # fmt: skip
        self.finer = nn.ModuleList([_CrossStage(384, 128), _CrossStage(192, 64)])
        self.shrink = nn.ModuleList([_unit(64, 64, 3, 2), _unit(128, 128, 3, 2)])
        self.coarser = nn.ModuleList([_CrossStage(192, 128), _CrossStage(384, 256)])
        self.heads = nn.ModuleList(_DetectionHead(64 << level, 8 << level) for level in range(3))

    def forward(self, x: Any) -> Any:
        levels = [x := stage(x) for stage in self.backbone]
        for level, merge in zip((1, 0), self.finer, strict=True):
            enlarged = nn.functional.interpolate(levels[level + 1], scale_factor=2.0)
            levels[level] = merge(torch.cat([enlarged, levels[level]], 1))
        for level, shrink, merge in zip((1, 2), self.shrink, self.coarser, strict=True):
            levels[level] = merge(torch.cat([shrink(levels[level - 1]), levels[level]], 1))
        boxes, scores = zip(
            *(head(level) for head, level in zip(self.heads, levels, strict=True)), strict=True
        )
        return torch.cat(boxes, 2), torch.cat(scores, 2)


class _UNet(nn.Module):
    WIDTHS = (16, 32, 64, 128, 256)

    def __init__(self) -> None:
        super().__init__()
        steps = list(pairwise(self.WIDTHS))
        self.enter = self._block(3, self.WIDTHS[0])
        self.down = nn.ModuleList(nn.Sequential(nn.MaxPool2d(2), self._block(*step)) for step in steps)
        self.up = nn.ModuleList(nn.ConvTranspose2d(wide, narrow, 2, 2) for narrow, wide in reversed(steps))
        self.merge = nn.ModuleList(self._block(wide, narrow) for narrow, wide in reversed(steps))
        self.leave = nn.Conv2d(self.WIDTHS[0], 4, 1)

    @staticmethod
    def _block(channels: int, outputs: int) -> Any:
        return nn.Sequential(*(_unit(given, outputs, 3, activation=nn.ReLU) for given in (channels, outputs)))

    def forward(self, image: Any) -> Any:
        skipped = [self.enter(image)]
        for down in self.down:
            skipped.append(down(skipped[-1]))
        x = skipped.pop()
        for up, merge in zip(self.up, self.merge, strict=True):
            x = merge(torch.cat([skipped.pop(), up(x)], 1))
        return self.leave(x)


class _Tagger(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.embedding = nn.Embedding(inputs.TAGGER_VOCABULARY, 128)
        self.lstm = nn.LSTM(128, 256, num_layers=2, bidirectional=True, batch_first=True)
        self.gru = nn.GRU(512, 256, batch_first=True)
        self.tags = nn.Linear(256, 17)

    def forward(self, words: Any) -> Any:
        return self.tags(self.gru(self.lstm(self.embedding(words))[0])[0])


class _SpeechEncoder(nn.Module):
    """Whisper's encoder for clips of any length. The library's own pads every clip to 30 seconds."""

    def __init__(self, encoder: Any) -> None:
        super().__init__()
        self.encoder = encoder

    def forward(self, spectrogram: Any) -> Any:
        encoder, gelu = self.encoder, nn.functional.gelu
        x = gelu(encoder.conv2(gelu(encoder.conv1(spectrogram)))).transpose(1, 2)
        x = x + encoder.embed_positions.weight[: x.shape[1]]
        for layer in encoder.layers:
            x = layer(x, attention_mask=None, layer_head_mask=None)[0]
        return encoder.layer_norm(x)


def detector(model: Model, file: Path) -> None:
    torch.manual_seed(0)
    calibrate(network := _Detector())
    cells = {0: "batch", 2: "cells"}
    export(model, network, file, {"image": PIXELS}, {"boxes": cells, "scores": cells})


def unet(model: Model, file: Path) -> None:
    torch.manual_seed(0)
    calibrate(network := _UNet())
    export(model, network, file, {"image": PIXELS}, {"scores": PIXELS})


def tagger(model: Model, file: Path) -> None:
    torch.manual_seed(0)
    export(model, _Tagger(), file, {"words": TOKENS}, {"tags": TOKENS})


def whisper(model: Model, file: Path) -> None:
    network = _SpeechEncoder(transformers.WhisperModel.from_pretrained(model.source).encoder)
    axes = {"spectrogram": {0: "batch", 2: "frames"}}
    export(model, network, file, axes, {"features": {0: "batch", 1: "positions"}})
