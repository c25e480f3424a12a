"""One seed's training, from its data to its model folder and its history."""

import hashlib
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
import torch

from lstm_ls.captioning.backends.interface import TrainingData
from lstm_ls.captioning.backends.loading import create_backend
from lstm_ls.captioning.card import Card, read_card, write_card
from lstm_ls.captioning.folder import require_allowed_code
from lstm_ls.captioning.word_limit import word_limit
from lstm_ls.config.settings import Train
from lstm_ls.features.spec import BackboneSpec, FeatureSpec
from lstm_ls.runtime.errors import UserError
from lstm_ls.storage.atomic import atomic
from lstm_ls.storage.digests import digest
from lstm_ls.storage.documents import write_document
from lstm_ls.training.checkpoints import Checkpoints
from lstm_ls.training.curves import curves
from lstm_ls.training.dataset import TrainingSet
from lstm_ls.training.diagnostics import FEW_LISTS, SAMPLED_LISTS, pair_shares
from lstm_ls.training.loop import fit
from lstm_ls.training.validation import Validation


@dataclass(frozen=True)
class TrainingRun:
    """All the inputs of one training."""

    card: Card  # of the model before training
    settings: Train
    seed: int
    data: TrainingSet
    validation: Validation | None
    vocabulary: Mapping[str, Any]  # its `words`, `casing` and `capitalise`
    device: torch.device
    embeddings: Mapping[str, np.ndarray] = field(default_factory=dict)  # of the `words`, and the `unpaired`
    warmed_up: Path | None = None  # the model folder that it continues from, in place of train.init_from
    checkpoint_seconds: float = 180
    allow_import: Collection[str] = ()
    draws_curves: bool = False

    def train(self, folder: Path, history: Path) -> None:
        """Train, and write the model to `folder`. Checkpoints and curves lie beside the file `history`."""
        data, settings, start = self.data, self.settings, self.warmed_up or self.settings.init_from
        parent = _compatible_parent(start, self.card, self.allow_import) if start else None
        sentences = data.sentences
        limit = max(word_limit(self.card.model, sentences), parent.word_limit if parent else 0)

        torch.manual_seed(self.seed)
        backend = create_backend(
            self.card.model_copy(update={"word_limit": limit}),
            TrainingData(data.clips, sentences, self.vocabulary, self.embeddings.get("words")),
            start,
            self.device,
            self.allow_import,
        )
        if len(unpaired := self.embeddings.get("unpaired", np.zeros(0))):
            data = replace(data, text_clips=backend.clips_for_texts(unpaired, data.clips, self.seed))
        checkpoints = Checkpoints(history.with_name("checkpoints"), self._inputs_digest(parent))
        with curves(history.with_name("curves") if self.draws_curves else None) as draw:
            progress = fit(
                backend,
                data,
                self.validation,
                settings,
                self.seed,
                checkpoints,
                self.checkpoint_seconds,
                draw,
            )

        with atomic(folder) as draft:
            draft.mkdir()
            write_card(draft, backend.save(draft))
        sampled = FEW_LISTS if settings.clips_per_batch else SAMPLED_LISTS
        record = {
            "seed": self.seed,
            "parameters": backend.parameter_count,
            "device": self.device.type,
            "threads": torch.get_num_threads(),
            "best_epoch": progress.best_epoch,
            **pair_shares(backend, data, settings.per_word, sampled),
            "epochs": progress.epochs,
        }
        write_document(history, "training", record)
        checkpoints.retire()

    def _inputs_digest(self, parent: Card | None) -> str:
        """Hash all that the training reads, so that it never resumes from a checkpoint of other data."""
        data, validation = self.data, self.validation
        inputs = [
            [clip.digest for clip in data.clips],
            data.owners.tolist(),
            list(data.captions),
            [(one.caption, one.sentences, one.scores) for one in data.lists],
            dict(self.vocabulary),
            {name: hashlib.sha256(array.tobytes()).hexdigest() for name, array in self.embeddings.items()},
            validation and [[clip.digest for clip in validation.clips], validation.references],
            parent and parent.weights_sha256,
            *self.card.pinned.values(),
        ]
        return digest(inputs, 32)


def _compatible_parent(folder: Path, card: Card, allow_import: Collection[str]) -> Card:
    """Return the card of the model that training starts from, if it has the same base model and features."""
    parent = read_card(folder)
    require_allowed_code(parent, folder, allow_import)
    if parent.pinned != card.pinned:
        revision = f", and model.revision {parent.pinned['revision']}" if "revision" in parent.pinned else ""
        advice = (
            f"Set model.name to {parent.model.name}{revision}, "
            "with the same files as when that model was trained."
        )
        raise UserError(
            f"train.init_from: {folder} was made from another base model. "
            + (advice if parent.model.name else "Leave out model.name.")
        )
    if list(map(_lineage, parent.features)) != list(map(_lineage, card.features)):
        raise UserError(
            f"train.init_from: {folder} was trained on other features. Use the backbones, weights and "
            f"settings that {folder / 'model.json'} lists."
        )
    return parent


def _lineage(spec: FeatureSpec) -> str | None:
    """Return a backbone's identity, without the differences that fine-tuning is meant to follow.

    They are edits to an outside backbone's source, the number of views, and C3D's channel order, which is
    RGB in some folders.
    """
    if not isinstance(spec, BackboneSpec):
        return None
    order = {"channel_order": "bgr"} if spec.family == "c3d" else {}
    preprocessing = spec.preprocessing.model_copy(update=order)
    return spec.model_copy(update={"code": None, "views": 1, "preprocessing": preprocessing}).identity
