"""VGG19 (Simonyan and Zisserman 2015) up to fc6, read after its ReLU."""

from collections import OrderedDict
from pathlib import Path

import torch
from torch import nn

from lstm_ls.features.backbones.state import fill, read_state
from lstm_ls.features.spec import Preprocessing

BLOCKS = ((64, 2), (128, 2), (256, 4), (512, 4), (512, 4))  # channels, convolutions
PREPROCESSING = Preprocessing(
    length=1,
    resize=256,
    crop=(224, 224),
    interpolation="bilinear",
    channel_order="rgb",
    mean=(123.675, 116.28, 103.53),
    std=(58.395, 57.12, 57.375),
)


def load(name: str, weights: Path) -> tuple[nn.Module, Preprocessing]:
    state = read_state(weights)
    if "pre_logits.fc1.weight" in state:
        # timm stores fc6 as a 7 x 7 convolution.
        state["classifier.0.weight"] = state["pre_logits.fc1.weight"].flatten(1)
        state["classifier.0.bias"] = state["pre_logits.fc1.bias"]
    with torch.device("meta"):
        network = build()
    fill(network, state, "VGG19", weights)
    return network, PREPROCESSING


def build() -> nn.Module:
    """Build VGG19 up to fc6, with torchvision's names for its layers."""
    layers: list[nn.Module] = []
    channels = 3
    for width, convolutions in BLOCKS:
        for _ in range(convolutions):
            layers += [nn.Conv2d(channels, width, 3, padding=1), nn.ReLU(inplace=True)]
            channels = width
        layers.append(nn.MaxPool2d(2))
    return nn.Sequential(
        OrderedDict(
            features=nn.Sequential(*layers),  # (n, 512, 7, 7)
            flatten=nn.Flatten(),
            classifier=nn.Sequential(nn.Linear(512 * 7 * 7, 4096), nn.ReLU()),
        )
    )
