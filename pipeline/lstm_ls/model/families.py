"""The way from settings, or from a model folder, to a model. Nothing else in model/ names a family."""

from collections.abc import Collection
from pathlib import Path

import torch

from lstm_ls.config.settings import PRETRAINED
from lstm_ls.model.folder import Card, require_named
from lstm_ls.model.interface import CaptionModel
from lstm_ls.model.lstm.model import LstmModel

new_model = LstmModel.new


def load_model(
    folder: Path | None, card: Card, device: torch.device, allow_import: Collection[str] = ()
) -> CaptionModel:
    require_named(card, folder, allow_import)
    if folder and card.model.decoder != PRETRAINED:
        model: CaptionModel = LstmModel.load(folder, card, allow_import)
    else:
        from lstm_ls.model.pretrained.model import PretrainedModel  # transformers takes seconds to load

        model = PretrainedModel.load(folder, card, allow_import)
    model.network.to(device).eval()
    return model
