"""A file for each family of backbones. Each defines `load`."""

import importlib
from collections.abc import Collection
from pathlib import Path

from pydantic import ValidationError
from torch import nn

from lstm_ls.config.outside import import_named
from lstm_ls.features.spec import Preprocessing, Source
from lstm_ls.runtime.errors import UserError

MODULES = {name: name for name in ("c3d", "dinov2", "siglip", "vgg19", "vlm")} | {"timm": "timm_model"}
PLAIN_IMAGES = {"length": 1, "interpolation": "bilinear", "channel_order": "rgb"}


def load_backbone(
    source: Source, weights: Path, allow_import: Collection[str] = ()
) -> tuple[nn.Module, Preprocessing]:
    """Return a backbone's network and preprocessing.

    The network maps (n, 3, height, width), or (n, 3, length, height, width), to (n, features).
    A user's own function gives its preprocessing as a dict with `resize`, `crop`, `mean` and `std`. It may
    also set `interpolation`, `channel_order`, and `length` if the network reads several consecutive frames.
    """
    if source.family in MODULES:
        # Imported on demand, because timm and transformers each take seconds to load.
        return importlib.import_module(f"{__name__}.{MODULES[source.family]}").load(source.backbone, weights)
    load = import_named(source.family, allow_import)
    match load(source.backbone, weights) if callable(load) else None:
        case nn.Module() as network, dict() as preprocessing:
            try:
                return network, Preprocessing.model_validate(PLAIN_IMAGES | preprocessing)
            except ValidationError as error:
                problem = error.errors()[0]
                raise UserError(
                    f"{source.family} returns wrong preprocessing ({problem['loc'][0]}: {problem['msg']})."
                ) from None
    raise UserError(
        f"{source.family} must be a function that returns a torch module and a dict of preprocessing."
    )
