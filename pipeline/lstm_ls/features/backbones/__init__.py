"""A file for each family of backbones. Each offers what `Family` lists."""

import importlib
from pathlib import Path
from typing import Protocol, cast

from torch import nn

from lstm_ls.features.description import Preprocessing

MODULES = {"c3d": "c3d", "dinov2": "dinov2", "siglip": "siglip", "timm": "timm_model", "vgg19": "vgg19"}


class Family(Protocol):
    COMPANIONS: tuple[str, ...]  # files that must lie beside the weight file

    def load(self, name: str, weights: Path) -> tuple[nn.Module, Preprocessing]:
        """A network from (n, 3, height, width), or (n, 3, length, height, width), to (n, features)."""


def family(name: str) -> Family:
    # Imported on demand, because timm and transformers each take seconds to load.
    return cast(Family, importlib.import_module(f"{__name__}.{MODULES[name]}"))
