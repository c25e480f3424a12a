"""The way from settings, or from a model folder, to a model. Nothing else in model/ names a family."""

from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch

from lstm_ls.config.settings import PRETRAINED, Model
from lstm_ls.model.folder import Card, Features, read_card, require_named
from lstm_ls.model.interface import CaptionModel
from lstm_ls.model.lstm.model import LstmModel
from lstm_ls.model.word_limit import word_limit


def new_model(
    settings: Model,
    features: Features,
    text: Mapping[str, Any],
    videos: np.ndarray,
    sentences: Sequence[str],
    meanings: np.ndarray | None = None,
    parent: Path | None = None,
    allow_import: Collection[str] = (),
) -> CaptionModel:
    if settings.decoder != PRETRAINED:
        model: CaptionModel = LstmModel.new(
            settings, features, text, videos, sentences, meanings, parent, allow_import
        )
    else:
        from lstm_ls.model.pretrained.model import PretrainedModel

        model = PretrainedModel.new(settings, features.sources, parent)
    model.word_limit = max(word_limit(settings, sentences), read_card(parent).word_limit if parent else 0)
    return model


def load_model(
    folder: Path | None, card: Card, device: torch.device, allow_import: Collection[str] = ()
) -> CaptionModel:
    require_named(card, folder, allow_import)
    if folder and card.model.decoder != PRETRAINED:
        model: CaptionModel = LstmModel.load(folder, card, allow_import)
    else:
        from lstm_ls.model.pretrained.model import PretrainedModel  # transformers takes seconds to load

        model = PretrainedModel.load(folder, card, allow_import)
    model.word_limit = card.word_limit
    model.network.to(device).eval()
    return model
