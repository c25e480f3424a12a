"""Fine-tuning on reviews. A new model replaces the current one only when held-out decisions favour it."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from lstm_ls.captioning.card import Card, read_card
from lstm_ls.captioning.folder import Member, ModelPackage, is_damaged
from lstm_ls.collection import evaluation
from lstm_ls.collection.decisions import Decision, reviewed_folder
from lstm_ls.collection.versions import add_version, example_digest, last_number, read_versions
from lstm_ls.config.project import GenerateChanges
from lstm_ls.features.spec import with_views
from lstm_ls.runtime.errors import UserError
from lstm_ls.storage.atomic import remove
from lstm_ls.storage.cache import Cache
from lstm_ls.storage.digests import digest
from lstm_ls.storage.documents import read_document

if TYPE_CHECKING:
    from lstm_ls.training.run import TrainingRun


@dataclass(frozen=True)
class Finetuner:
    """Trains and evaluates models that differ from `base` only in their trained weights."""

    base: ModelPackage
    changes: GenerateChanges  # to a fine-tuned model's decoding settings
    clips: pd.DataFrame  # the training clips, in the order of the training's dataset
    captions: pd.DataFrame
    training: Callable[[], "TrainingRun"]
    scratch: Path
    cache: Cache  # of the folds' results

    def package(self, weights: Path | None) -> ModelPackage:
        """Return the base model with the weights of that folder. Its reranker and its ensemble stay."""
        if not weights:
            return self.base
        card, base = read_card(weights), self.base.cards[0]
        model = card.model.model_copy(update={"name": base.model.name})  # a local base may have been moved
        card = card.model_copy(update={"features": base.features, "model": model})
        generate = (card.generate or self.base.generate).model_copy(
            update=self.changes.model_dump(exclude_none=True) | {"effort": self.base.generate.effort}
        )
        return replace(
            self.base, members=[Member(card, weights), *self.base.members[1:]], generate=generate
        ).portable()

    def train(self, name: str, held_out: Collection[str] = ()) -> Path:
        """Train on all clips but `held_out`, and return the model folder. A killed one resumes by `name`."""
        run, folder = self.training(), self.scratch / name
        data = run.data.without_clips(np.flatnonzero(self.clips["clip"].isin(list(held_out))))
        replace(run, data=data).train(folder / "trained", folder / "training.json")
        self.package(folder / "trained").write(folder / "model")
        return folder / "model"

    def cross_validate(
        self, current: Path | None, tested: Sequence[Decision], later: Sequence[Decision]
    ) -> list[Any]:
        """Return each tested decision with its scores by the current model, and by its fold's new model.

        No fold is trained on the `later` decisions, and its result is cached, so the evaluation stays the
        same until the next test.
        """
        unused, in_use = {one.scene_id for one in later}, self.package(current)
        tables = self.clips[["clip", "key", "ranking"]], self.captions
        rows = [sorted(table[~table["clip"].isin(unused)].to_numpy().tolist()) for table in tables]
        given = [in_use.cards[0].weights_sha256, rows, *in_use.cards[0].pinned.values()]
        folds = {
            digest([given, list(map(example_digest, fold))], 32): fold for fold in evaluation.folds_of(tested)
        }

        def compare(keys: list[str]) -> Iterator[list[Any]]:
            in_use.write(self.scratch / "current")
            for key in keys:
                trained = self.train(key, {*(one.scene_id for one in folds[key]), *unused})
                yield [self._scores(folder, folds[key]) for folder in (self.scratch / "current", trained)]

        found = self.cache.get_or_compute(folds, compare)
        return [one for key, fold in folds.items() for one in zip(fold, *found[key], strict=True)]

    def _scores(self, folder: Path, decisions: Sequence[Decision]) -> list[evaluation.Scores]:
        from lstm_ls.captioning.backends.loading import load_backend, with_log_prob

        run, names = self.training(), list(self.clips["clip"])
        backend = with_log_prob(load_backend(Member.read(folder), run.device, run.allow_import))
        return [
            evaluation.score_decision(backend, run.data.clips[names.index(one.scene_id)], one)
            for one in decisions
        ]


def choose_model(
    finetuner: Finetuner, reviews: Path, decisions: Mapping[str, Decision]
) -> tuple[ModelPackage, dict[str, Any]]:
    """Return the model that is to write the captions, and the evaluation of the last that was tried."""
    start = finetuner.base.card
    _number_the_published_model(reviews, start, list(decisions.values()))
    versions = [
        one for one in read_versions(reviews) if one.base == _identity(start) and not is_damaged(one.folder)
    ]
    current = next((one for one in reversed(versions) if not one.is_reverted), None)
    trained_on = [decisions[name] for name in finetuner.clips["clip"] if name in decisions]
    # A reverted model's decisions are not new either, or they would bring the same model back.
    new = [one for one in trained_on if not versions or example_digest(one) not in versions[-1].trained_on]

    if count := evaluation.count_tested(len(new)):
        held_out = finetuner.cross_validate(current and current.folder, new[:count], new[count:])
        outcome = evaluation.compare_models(held_out, len(new))
        if outcome["is_better"]:
            outcome["trained"] = len(finetuner.clips)
            current = add_version(reviews, finetuner.train("all"), _identity(start), trained_on, outcome)
        remove(finetuner.scratch)
    else:
        is_latest = current and current == versions[-1] and not new
        outcome = current.evaluation if current and is_latest else evaluation.untested(len(new))
    numbers = {"model": current.number if current else 0, "models": last_number(reviews)}
    return finetuner.package(current and current.folder), outcome | numbers


def _identity(card: Card) -> str:
    """Return a hash of a model's weights, base model and features, wherever they lie."""
    features = [with_views(one, 1).identity for one in card.features]
    named = [*card.pinned.values(), card.model.frames, card.model.frame_size] if card.pinned else []
    return digest([card.weights_sha256, card.ranker_sha256, features, *named])


def _number_the_published_model(reviews: Path, start: Card, decisions: Sequence[Decision]) -> None:
    """Migration: keep a reviewed/model whose verdict.json gives it no number as model 1.

    It stays in use unless that evaluation found it worse. It is filed under its own features and reranker,
    so it is used only while the base model has those.
    """
    published = reviewed_folder(reviews)
    try:
        outcome, card = read_document(published / "verdict.json", "verdict"), read_card(published / "model")
    except UserError:
        return
    if "model" in outcome or last_number(reviews):
        return
    text = f"{outcome['verdict']} To go back to the model before it: lstm-ls revert"
    base = start.model_copy(
        update={name: getattr(card, name) for name in ("features", "ranker_sha256", "pinned")}
    )
    version = add_version(
        reviews, published / "model", _identity(base), decisions, outcome | {"verdict": text}
    )
    if "cider" in outcome and outcome["cider"]["interval"][1] < 0:
        version.revert()
