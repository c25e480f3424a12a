"""From a model card to its backend, through the table in config/registry.py."""

from collections.abc import Collection, Iterable
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

import torch

from lstm_ls.captioning.backends.interface import Backend, TrainableBackend, TrainingData
from lstm_ls.captioning.card import Card
from lstm_ls.captioning.folder import Member, require_allowed_code
from lstm_ls.features.clips import FrameRequest
from lstm_ls.runtime.errors import UserError


def load_backend(member: Member, device: torch.device, allow_import: Collection[str] = ()) -> Backend:
    """Open one model, for inference."""
    require_allowed_code(member.card, member.folder, allow_import)
    card = member.card.with_present_code()
    backend: Backend = _class_of(card).load(card, member.folder, device, allow_import)
    return backend


def create_backend(
    card: Card,
    data: TrainingData,
    parent: Path | None,
    device: torch.device,
    allow_import: Collection[str] = (),
) -> TrainableBackend:
    """Make a model to train: a new one, or one that starts from the folder `parent`."""
    backend: TrainableBackend = _class_of(card).create(card, data, parent, allow_import)
    backend.network.to(device)
    return backend


def with_log_prob(backend: Backend) -> TrainableBackend:
    """Return the backend as one that scores sentences, which reranking and held-out evaluation need."""
    if not isinstance(backend, TrainableBackend):
        raise UserError(f"The decoder `{backend.card.model.decoder}` cannot score sentences for a reranker.")
    return backend


def frame_requests(cards: Iterable[Card]) -> list[FrameRequest]:
    """Return the frames that these models' backends read themselves."""
    return list(dict.fromkeys(filter(None, (_class_of(card).frame_request(card) for card in cards))))


def _class_of(card: Card) -> Any:
    return resolve_name(card.model.backend.path)
