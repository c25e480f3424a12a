"""Any timm model, by name: the pooled features that its classifier reads."""

import difflib
from pathlib import Path

import timm
from timm.models import PretrainedCfg
from torch import nn

from lstm_ls.features.backbones.state import fill, read_state
from lstm_ls.features.spec import Preprocessing
from lstm_ls.runtime.errors import UserError


def load(name: str, weights: Path) -> tuple[nn.Module, Preprocessing]:
    settings = _settings(name)
    network = timm.create_model(name, pretrained=False, num_classes=0)
    fill(network, read_state(weights), name, weights)
    crop = settings.input_size[1:]
    height, width = (int(side / settings.crop_pct) for side in crop)
    return network, Preprocessing(
        length=1,
        resize=height if height == width and settings.crop_mode == "center" else (height, width),
        crop=crop,
        interpolation=settings.interpolation,
        channel_order="rgb",
        mean=tuple(255 * value for value in settings.mean),
        std=tuple(255 * value for value in settings.std),
    )


def published_at(name: str) -> tuple[str | None, str | None]:
    """Return a timm model's hub repository or, for the few that have none, its URL."""
    settings = _settings(name)
    return settings.hf_hub_id or None, None if settings.hf_hub_id else settings.url or None


def _settings(name: str) -> PretrainedCfg:
    try:
        settings = timm.get_pretrained_cfg(name)
    except RuntimeError:  # a known architecture with an unknown tag
        settings = None
    if settings is None:
        close = difflib.get_close_matches(name, [*timm.list_models(), *timm.list_pretrained()], n=3)
        raise UserError(
            f"features: '{name}' is not a timm model, and no entry under `backbones` gives it a `family`."
            + (f" Similar timm models: {', '.join(close)}." if close else "")
        )
    return settings
