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
from lstm_ls.collection.versions import add_version, last_number, lesson, read_versions
from lstm_ls.config.settings import GenerateChanges
from lstm_ls.runtime.errors import UserError
from lstm_ls.storage.atomic import remove
from lstm_ls.storage.cache import Cache
from lstm_ls.storage.digests import digest
from lstm_ls.storage.documents import read_document

if TYPE_CHECKING:
    from lstm_ls.training.run import TrainingRun


@dataclass(frozen=True)
class Finetuner:
    """Makes models that differ from `base` in their trained weights."""

    base: ModelPackage
    changes: GenerateChanges  # to a fine-tuned model's decoding settings
    clips: pd.DataFrame  # the training clips, in the order of the training's dataset
    captions: pd.DataFrame
    training: Callable[[], "TrainingRun"]
    scratch: Path
    cache: Cache  # of the folds' results

    def package(self, weights: Path | None) -> ModelPackage:
        """Return the base with the weights of that model folder. Its reranker and its partners stay."""
        if not weights:
            return self.base
        card = read_card(weights).model_copy(update={"features": self.base.cards[0].features})
        generate = (card.generate or self.base.generate).model_copy(
            update=self.changes.model_dump(exclude_none=True)
        )
        return replace(self.base, members=[Member(card, weights), *self.base.members[1:]], generate=generate)

    def train(self, name: str, held_out: Collection[str] = ()) -> Path:
        """Return a model folder that has learnt all clips but those. `name` lets a killed training resume."""
        run, folder = self.training(), self.scratch / name
        data = run.data.without_clips(np.flatnonzero(self.clips["clip"].isin(list(held_out))))
        replace(run, data=data).train(folder / "trained", folder / "training.json")
        self.package(folder / "trained").write(folder / "model")
        return folder / "model"

    def cross_validate(
        self, current: Path | None, tested: Sequence[Decision], later: Sequence[Decision]
    ) -> list[Any]:
        """Return each tested decision, as the current model reads it, and as one does that learnt the others.

        No fold learns the `later` ones, and its result is cached, so the verdict stands until the next test.
        """
        unused, in_use = {one.place for one in later}, self.package(current)
        tables = self.clips[["clip", "key", "ranking"]], self.captions
        rows = [sorted(table[~table["clip"].isin(unused)].to_numpy().tolist()) for table in tables]
        given = [in_use.cards[0].weights_sha256, rows]
        folds = {digest([given, list(map(lesson, fold))], 32): fold for fold in evaluation.folds_of(tested)}

        def compare(keys: list[str]) -> Iterator[list[Any]]:
            in_use.write(self.scratch / "current")
            for key in keys:
                trained = self.train(key, {*(one.place for one in folds[key]), *unused})
                yield [self._readings(folder, folds[key]) for folder in (self.scratch / "current", trained)]

        found = self.cache.get_or_compute(folds, compare)
        return [one for key, fold in folds.items() for one in zip(fold, *found[key], strict=True)]

    def _readings(self, folder: Path, decisions: Sequence[Decision]) -> list[evaluation.Reading]:
        from lstm_ls.captioning.backends.loading import load_backend, with_log_prob

        run, names = self.training(), list(self.clips["clip"])
        backend = with_log_prob(load_backend(Member.read(folder), run.device, run.allow_import))
        return [
            evaluation.read_decision(backend, run.data.clips[names.index(one.place)], one)
            for one in decisions
        ]


def choose_model(
    finetuner: Finetuner, reviews: Path, decisions: Mapping[str, Decision]
) -> tuple[ModelPackage, dict[str, Any]]:
    """Return the model that is to write the captions, and the verdict on the last that was tried."""
    start = finetuner.base.card
    _number_the_published_model(reviews, start, list(decisions.values()))
    versions = [
        one for one in read_versions(reviews) if one.base == _identity(start) and not is_damaged(one.folder)
    ]
    current = next((one for one in reversed(versions) if not one.is_reverted), None)
    learnt = [decisions[name] for name in finetuner.clips["clip"] if name in decisions]
    # Those that a reverted model learnt are not new either, or they would bring the same model back.
    new = [one for one in learnt if not versions or lesson(one) not in versions[-1].learnt]

    if count := evaluation.count_tested(len(new)):
        held_out = finetuner.cross_validate(current and current.folder, new[:count], new[count:])
        verdict = evaluation.judge(held_out, len(new))
        if verdict["is_better"]:
            verdict["trained"] = len(finetuner.clips)
            current = add_version(reviews, finetuner.train("all"), _identity(start), learnt, verdict)
        remove(finetuner.scratch)
    else:
        is_latest = current and current == versions[-1] and not new
        verdict = current.verdict if current and is_latest else evaluation.untested(len(new))
    numbers = {"model": current.number if current else 0, "models": last_number(reviews)}
    return finetuner.package(current and current.folder), verdict | numbers


def _identity(card: Card) -> str:
    """Return a hash of a model's weights and of the features that it reads, wherever they lie."""
    return digest([card.weights_sha256, card.ranker_sha256, _features(card)])


def _features(card: Card) -> list[str]:
    return [one.identity for one in card.features]


def _number_the_published_model(reviews: Path, start: Card, decisions: Sequence[Decision]) -> None:
    """Migration: a reviewed/model whose verdict gives it no number becomes model 1.

    It stays in use, unless that verdict found it worse, or it is of another base model.
    """
    published = reviewed_folder(reviews)
    try:
        verdict, card = read_document(published / "verdict.json", "verdict"), read_card(published / "model")
    except UserError:
        return
    if "model" in verdict or last_number(reviews):
        return
    text = f"{verdict['verdict']} To go back to the model before it: lstm-ls revert"
    version = add_version(
        reviews, published / "model", _identity(start), decisions, verdict | {"verdict": text}
    )
    is_worse = "cider" in verdict and verdict["cider"]["interval"][1] < 0
    if is_worse or (_features(card), card.ranker_sha256) != (_features(start), start.ranker_sha256):
        version.revert()
