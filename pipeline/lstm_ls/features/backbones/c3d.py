"""C3D (Tran et al. 2015) up to fc6, read after its ReLU."""

import re
from collections import OrderedDict
from pathlib import Path

import torch
from torch import nn

from lstm_ls.features.backbones.state import fill, read_state
from lstm_ls.features.spec import Preprocessing

BLOCKS = ((64, "a"), (128, "a"), (256, "ab"), (512, "ab"), (512, "ab"))  # channels, convolutions

# Caffe's C3D read BGR, and no port is known to have reordered its first layer. mmaction2 feeds it RGB, but
# only to fine-tune it, and its pixel means rise from first to last, as Caffe's BGR means do. This order is
# inferred, and has not been confirmed with the real weights.
# The ports (mmaction2, and mmaction or c3d.pickle) have different keys, and each has its own mean.
MMACTION = Preprocessing(
    length=16,
    resize=(128, 171),
    crop=(112, 112),
    interpolation="bilinear",
    channel_order="bgr",
    mean=(104, 117, 128),
    std=(1, 1, 1),
)
CAFFE_PORT = MMACTION.model_copy(update={"mean": (90.25, 97.66, 101.41)})
FINE_TUNED = MMACTION.model_copy(update={"channel_order": "rgb"})  # as mmaction2 trains its recognisers


def load(name: str, weights: Path) -> tuple[nn.Module, Preprocessing]:
    state = read_state(weights)
    with torch.device("meta"):
        network = build()
    fill(network, {_our_key(key): tensor for key, tensor in state.items()}, "C3D", weights)
    if "backbone.conv1a.conv.weight" in state:
        return network, FINE_TUNED
    return network, MMACTION if "conv1a.conv.weight" in state else CAFFE_PORT


def _our_key(key: str) -> str:
    key = key.removeprefix("backbone.").replace(".conv.", ".")
    return re.sub(r"^(conv[12])\.", r"\1a.", key)


def build() -> nn.Module:
    layers: OrderedDict[str, nn.Module] = OrderedDict()
    channels = 3
    for block, (width, letters) in enumerate(BLOCKS, 1):
        for letter in letters:
            layers[f"conv{block}{letter}"] = nn.Conv3d(channels, width, 3, padding=1)
            layers[f"relu{block}{letter}"] = nn.ReLU(inplace=True)
            channels = width
        # Caffe rounds up. The ports pad the last pool instead, which shifts its windows.
        layers[f"pool{block}"] = nn.MaxPool3d((1, 2, 2) if block == 1 else 2, ceil_mode=True)
    layers["flatten"] = nn.Flatten()  # (n, 512, 1, 4, 4) -> (n, 8192)
    layers["fc6"] = nn.Linear(8192, 4096)
    layers["relu6"] = nn.ReLU()
    return nn.Sequential(layers)
