"""Learning from reviews. A new model replaces the current one only when held-out decisions favour it."""

import shutil
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd

from lstm_ls.collection import verdict as verdicts
from lstm_ls.collection.decisions import Decision, reviewed_folder, reviews_file
from lstm_ls.collection.memo import remembered
from lstm_ls.collection.versions import add_version, last_number, lesson, read_versions
from lstm_ls.config.settings import GenerateChanges
from lstm_ls.model.folder import WEIGHTS, Card, read_card, write_card
from lstm_ls.runtime.errors import UserError
from lstm_ls.storage.atomic import atomic, remove
from lstm_ls.storage.digests import digest
from lstm_ls.storage.documents import read_document, write_document
from lstm_ls.storage.tables import read_table
from lstm_ls.workflow.changes import is_damaged
from lstm_ls.workflow.jobs import Job
from lstm_ls.workflow.jobs.publish import portable_card
from lstm_ls.workflow.jobs.splits import clips_of, videos_of


@dataclass(frozen=True)
class Learner:
    """Makes model folders that differ from the folder `start` in their trained weights."""

    job: Job
    start: Path
    generate: GenerateChanges
    training: dict[str, Any]  # the settings and the files that the job `train` takes

    @property
    def scratch(self) -> Path:
        return self.job.step.folder / "trainings"

    def write(self, folder: Path, weights: Path | None) -> Path:
        """A copy of `start`, with the weights of that model folder. Its ranker and partners stay."""
        with atomic(folder) as draft:
            shutil.copytree(self.start, draft, copy_function=shutil.copyfile)
            if weights:
                shutil.copyfile(weights / WEIGHTS, draft / WEIGHTS)
                base, card = portable_card(self.start), read_card(weights)
                decoding = card.generate or base.generate
                assert decoding
                kept = {name: getattr(base, name) for name in ("features", "ranker_sha256", "partners")}
                kept["generate"] = decoding.model_copy(update=self.generate.model_dump(exclude_none=True))
                write_card(draft, card.model_copy(update=kept))
        return folder

    def train(self, name: str, held_out: Collection[str] = ()) -> Path:
        """A model that has learnt every clip but those. `name` lets an interrupted training resume."""
        from lstm_ls.workflow.jobs.train import train

        folder = self.scratch / name
        trained, history = folder / "trained", folder / "training.json"
        train(self.job, **self.training, held_out=held_out, model_folder=trained, history=history)
        return self.write(folder / "model", trained)


def learn(
    job: Job,
    base: Path | None,
    generate: GenerateChanges,
    *,
    assembled: Path | None = None,
    model_folder: Path,
    verdict: Path,
    **training: Any,
) -> None:
    learner, reviews = (
        Learner(job, Path(assembled or base or ""), generate, training),
        reviews_file(job.step.dataset),
    )
    origin, clips = _identity(start := read_card(learner.start)), clips_of(training["clips"], "train")
    by_place = job.plan.decisions(job.step.dataset)
    _number_the_published_model(reviews, start, list(by_place.values()))
    versions = [one for one in read_versions(reviews) if one.base == origin and not is_damaged(one.folder)]
    current = next((one for one in reversed(versions) if not one.is_reverted), None)
    decisions = [by_place[place] for place in clips if place in by_place]
    # Those that a reverted model learnt are not new either, or they would bring the same model back.
    new = [one for one in decisions if not versions or lesson(one) not in versions[-1].learnt]

    if count := verdicts.count_tested(len(new)):
        in_use = learner.write(learner.scratch / "current", current and current.folder)
        found = verdicts.judge(_cross_validated(learner, in_use, new[:count], new[count:]), len(new))
        if found["is_better"]:
            found["trained"] = len(clips)
            current = add_version(reviews, learner.train("all"), origin, decisions, found)
        remove(learner.scratch)
    else:
        is_latest = current and current == versions[-1] and not new
        found = current.verdict if current and is_latest else verdicts.untested(len(new))
    learner.write(model_folder, current and current.folder)
    numbers = {"model": current.number if current else 0, "models": last_number(reviews)}
    write_document(verdict, "verdict", found | numbers)


def _identity(card: Card) -> str:
    """Of a model's weights and of the features that it reads, wherever they lie."""
    return digest([card.weights_sha256, card.ranker_sha256, _features(card)])


def _features(card: Card) -> list[str | None]:
    return [one.identity if one else None for one in card.features]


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


def _cross_validated(
    learner: Learner, current: Path, tested: Sequence[Decision], later: Sequence[Decision]
) -> list[Any]:
    """Each tested decision, as the current model reads it, and as one does that learnt the others.

    No fold learns the `later` ones, and its result is cached, so the verdict stands until the next test.
    """
    job, unused = learner.job, {one.place for one in later}
    clips = read_table(learner.training["clips"], "usable")
    captions = read_table(learner.training["captions"], "captions")
    rows = [sorted(table[~table["clip"].isin(unused)].to_numpy().tolist()) for table in (clips, captions)]
    given = [job.step.key, read_card(current).weights_sha256, rows]
    folds = {digest([given, list(map(lesson, fold))], 32): fold for fold in verdicts.folds_of(tested)}

    def compare(keys: list[str]) -> Iterator[list[Any]]:
        from lstm_ls.model.families import load_model
        from lstm_ls.runtime.devices import choose_device

        device, allowed = choose_device(job.config.device), job.config.allow_import
        for key in keys:
            places = [one.place for one in folds[key]]
            held_out = pd.Series(places, index=pd.Index(clips["clip"]).get_indexer(pd.Index(places)))
            videos = videos_of(learner.training["features"], held_out)
            readings = []
            for folder in (current, learner.train(key, {*places, *unused})):
                model = load_model(folder, read_card(folder), device, allowed)
                readings.append(list(map(partial(verdicts.read_decision, model), videos, folds[key])))
            yield readings

    found = remembered(job.config.cache_dir / "held-out", folds, compare)
    return [one for key, fold in folds.items() for one in zip(fold, *found[key], strict=True)]
