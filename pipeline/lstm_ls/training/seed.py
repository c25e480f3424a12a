"""One seed's training, from its examples to its model folder and its history."""

from collections.abc import Collection, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import torch

from lstm_ls.config.settings import Model, Train
from lstm_ls.features.description import Description
from lstm_ls.model.families import new_model
from lstm_ls.model.folder import Card, Features, read_card, require_named, write_card
from lstm_ls.runtime.errors import UserError
from lstm_ls.storage.atomic import atomic
from lstm_ls.storage.digests import digest
from lstm_ls.storage.documents import write_document
from lstm_ls.training.batches import Examples, array_digest
from lstm_ls.training.checkpoints import Checkpoints
from lstm_ls.training.curves import curves
from lstm_ls.training.diagnostics import FEW_LISTS, SAMPLED_LISTS, pair_shares
from lstm_ls.training.loop import fit
from lstm_ls.training.unpaired import stand_in_videos
from lstm_ls.training.validation import Validation


def train_seed(
    model_settings: Model,
    settings: Train,
    seed: int,
    *,
    examples: Examples,
    validation: Validation | None,
    features: Features,
    text: Mapping[str, Any],
    embeddings: Mapping[str, np.ndarray],
    folder: Path,
    history: Path,
    checkpoint_folder: Path,
    checkpoint_seconds: float,
    device: torch.device,
    allow_import: Collection[str] = (),
    warmed_up: Path | None = None,
    curves_folder: Path | None = None,
) -> None:
    """`text` is the vocabulary's document. `embeddings` are the text tower's `words` and `unpaired`."""
    real, start = examples.videos, warmed_up or settings.init_from
    if len(embeddings.get("unpaired", ())):
        stand_ins = stand_in_videos(embeddings["unpaired"], real, features.tower_offset or 0, seed)
        examples = replace(examples, videos=np.concatenate([real, stand_ins]))
    parent = start and _fitting_parent(start, features, allow_import)

    torch.manual_seed(seed)
    model = new_model(
        model_settings, features, text, real, examples.sentences, embeddings.get("words"), start, allow_import
    )
    model.network.to(device)
    numbers, tokens = model.reading(examples.sentences)
    arrays = examples.videos, examples.clips, numbers, examples.members, examples.triplets
    held_out = validation and [array_digest(validation.videos), validation.words]
    inputs = [list(map(array_digest, arrays)), tokens, held_out, parent and parent.weights_sha256]
    checkpoints = Checkpoints(checkpoint_folder, digest(inputs, 32))
    with curves(curves_folder) as draw:
        progress = fit(model, examples, validation, settings, seed, checkpoints, checkpoint_seconds, draw)

    with atomic(folder) as draft:
        write_card(draft, Card.of(model_settings, features, model.save(draft)))
    record = {
        "seed": seed,
        "parameters": sum(parameter.numel() for parameter in model.network.parameters()),
        "device": device.type,
        "threads": torch.get_num_threads(),
        "best_epoch": progress.best_epoch,
        **pair_shares(
            model, examples, settings.per_word, FEW_LISTS if settings.clips_per_batch else SAMPLED_LISTS
        ),
        "epochs": progress.epochs,
    }
    write_document(history, "training", record)
    checkpoints.retire()


def _fitting_parent(folder: Path, features: Features, allow_import: Collection[str]) -> Card:
    """An edit to an outside backbone's source does not count: fine-tuning is how a model follows one."""
    parent = read_card(folder)
    require_named(parent, folder, allow_import)
    theirs, ours = ([one and _lineage(one) for one in side] for side in (parent.features, features.sources))
    if theirs != ours or parent.feature_size != features.size:
        raise UserError(
            f"train.init_from: {folder} was trained on other features. Use the backbones, weights and "
            f"settings that {folder / 'model.json'} lists."
        )
    return parent


def _lineage(source: Description) -> str:
    """Nor does C3D's channel order, which was RGB in the first releases."""
    order = {"channel_order": "bgr"} if source.family == "c3d" else {}
    preprocessing = source.preprocessing.model_copy(update=order)
    return source.model_copy(update={"code": None, "preprocessing": preprocessing}).identity
