"""From a model card to its backend, through the table in config/registry.py."""

from collections.abc import Collection, Iterable
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

import torch

from lstm_ls.captioning.backends.interface import Backend, ServerAccess, TrainableBackend, TrainingData
from lstm_ls.captioning.card import Card
from lstm_ls.captioning.folder import Member, require_allowed_code
from lstm_ls.config.servers import require_named_servers
from lstm_ls.config.settings import Model
from lstm_ls.features.clips import FrameRequest
from lstm_ls.runtime.devices import choose_device
from lstm_ls.runtime.errors import UserError


def load_backend(
    member: Member,
    device: torch.device,
    allow_import: Collection[str] = (),
    access: ServerAccess | None = None,
) -> Backend:
    """Open one model, for inference. One on a server needs the user's `access` to that server."""
    require_allowed_code(member.card, member.folder, allow_import)
    require_named_servers(
        [member.card.model.server],
        access.urls if access else (),
        f"The model in {member.folder or 'the results'}",
    )
    card = member.card.with_present_code()
    backend: Backend = _class_of(card.model).load(card, member.folder, device, allow_import)
    if access and card.model.server:
        backend.connect(access)
    return backend


def pin_base_model(model: Model, device: str | None = None) -> dict[str, str]:
    """Download a model whose backend `downloads` its own, and return what identifies its files.

    With the setting `device`, a model that is too large for that device of this machine is refused first.
    """
    if not model.backend.downloads:
        return {}
    return dict(_class_of(model).pin(model, _device_for([model], device) if device else None))


def device_for(cards: Iterable[Card], setting: str) -> torch.device:
    """Return the device that the setting means for these models, which is Apple's GPU if all can use it."""
    return _device_for([card.model for card in cards], setting)


def create_backend(
    card: Card,
    data: TrainingData,
    parent: Path | None,
    device: torch.device,
    allow_import: Collection[str] = (),
) -> TrainableBackend:
    """Make a model to train: a new one, or one that starts from the folder `parent`."""
    backend: TrainableBackend = _class_of(card.model).create(card, data, parent, device, allow_import)
    backend.network.to(device)
    return backend


def with_log_prob(backend: Backend) -> TrainableBackend:
    """Return the backend as one that scores sentences, which reranking and held-out evaluation need."""
    if not isinstance(backend, TrainableBackend):
        raise UserError(f"The decoder `{backend.card.model.decoder}` cannot score sentences for a reranker.")
    return backend


def frame_requests(cards: Iterable[Card]) -> list[FrameRequest]:
    """Return the frames that these models' backends read themselves."""
    return list(dict.fromkeys(filter(None, (_class_of(card.model).frame_request(card) for card in cards))))


def _device_for(models: Iterable[Model], setting: str) -> torch.device:
    device = choose_device(setting)
    can_use_mps = all(model.backend.runs_on_mps for model in models) and torch.backends.mps.is_available()
    return torch.device("mps") if setting == "auto" and device.type == "cpu" and can_use_mps else device


def _class_of(model: Model) -> Any:
    return resolve_name(model.backend.path)
