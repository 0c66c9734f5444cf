"""torchvision's detectors, with their non-maximum suppression.

The weights are seeded, and large enough in the class heads that the scores stand apart.
"""

from pathlib import Path
from typing import Any

import numpy as np
import torch
from torchvision.models import detection

from ..catalog import Model
from ..inputs import Array, Feeds
from . import sources, tools


def _calibrate(network: Any, batch: Array) -> None:
    """Gives the network the BatchNorm statistics of this batch."""
    network.eval()
    for layer in network.modules():
        if isinstance(layer, torch.nn.BatchNorm2d):
            layer.reset_running_stats()
            layer.momentum = None
            layer.train()
    with torch.no_grad():
        network(torch.from_numpy(batch))
    network.eval()


def _export(model: Model, network: Any, file: Path) -> Feeds:
    size = (model.sizes[0]["width"], model.sizes[0]["height"])
    photos = np.concatenate([sources.planes(sources.picture(name).resize(size)) for name in sources.PHOTOS])
    _calibrate(network, photos)
    feeds = {"images": photos[:1]}
    outputs = list(network(torch.from_numpy(photos[:1]))[0])
    tools.trace(network, feeds, file, outputs, {name: {0: "detections"} for name in outputs})
    return feeds


def ssdlite(model: Model, file: Path) -> Feeds:
    torch.manual_seed(0)
    network = detection.ssdlite320_mobilenet_v3_large(
        weights_backbone=None, num_classes=21, score_thresh=0.2, detections_per_img=50
    )
    for head in network.head.classification_head.module_list:
        torch.nn.init.normal_(head[-1].weight, std=0.1)
    return _export(model, network, file)


def faster_rcnn(model: Model, file: Path) -> Feeds:
    torch.manual_seed(0)
    network = detection.fasterrcnn_mobilenet_v3_large_320_fpn(
        weights_backbone=None, num_classes=21, box_score_thresh=0.2
    )
    torch.nn.init.normal_(network.roi_heads.box_predictor.cls_score.weight, std=0.6)
    return _export(model, network, file)
