"""Learning from reviews. A new model replaces the current one only when held-out decisions favour it."""

import shutil
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd

from lstm_ls.collection import verdict as verdicts
from lstm_ls.collection.decisions import Decision, reviews_file
from lstm_ls.collection.memo import remembered
from lstm_ls.collection.versions import Version, add_version, keep_unnumbered, lesson, read_versions
from lstm_ls.config.settings import Generate, GenerateChanges
from lstm_ls.model.folder import CARD, WEIGHTS, Card, read_card, write_card
from lstm_ls.storage.atomic import atomic, remove
from lstm_ls.storage.digests import digest, file_digest
from lstm_ls.storage.documents import write_document
from lstm_ls.storage.tables import read_table
from lstm_ls.workflow.changes import is_damaged
from lstm_ls.workflow.jobs import Job
from lstm_ls.workflow.jobs.publish import portable_card
from lstm_ls.workflow.jobs.splits import clips_of, videos_of

Trainer = Callable[[str, Sequence[Decision]], Path]  # from a name and the decisions to leave out, a model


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
    """`training` holds the settings and the files that the job `train` takes."""
    start, reviews = Path(assembled or base or ""), reviews_file(job.step.dataset)
    keep_unnumbered(reviews)
    origin, clips = _identity(start), clips_of(training["clips"], "train")
    versions = [one for one in read_versions(reviews) if one.base == origin and not is_damaged(one.folder)]
    current = next((one for one in reversed(versions) if not one.is_reverted), None)
    by_place = job.plan.decisions(job.step.dataset)
    decisions = [by_place[place] for place in clips if place in by_place]
    # Those that a reverted model learnt are not new either, or they would bring the same model back.
    new = [one for one in decisions if not versions or lesson(one) not in versions[-1].learnt]

    if len(new) < verdicts.FEWEST:
        found = (
            current.verdict if current and current == versions[-1] and not new else verdicts.too_few(len(new))
        )
    else:
        trainer = partial(_trained, job, start, _changed(read_card(start), generate), training)
        found = verdicts.judge(_cross_validated(job, trainer, _folder(current, start), new, training))
        if found["is_better"]:
            found["trained"] = len(clips)
            current = add_version(reviews, trainer("all", ()), origin, decisions, found)
        remove(job.step.folder / "trainings")
    with atomic(model_folder) as draft:
        shutil.copytree(_folder(current, start), draft, copy_function=shutil.copyfile)
        if current:  # so that new settings count without a new model
            card = read_card(draft)
            write_card(draft, card.model_copy(update={"generate": _changed(card, generate)}))
    write_document(verdict, "verdict", found | {"model": current.number if current else 0})


def _folder(current: Version | None, start: Path) -> Path:
    return current.folder if current else start


def _identity(model: Path) -> str:
    """Of its weights and of the features that it reads, wherever they lie."""
    card = read_card(model)
    return digest([card.weights_sha256, card.ranker_sha256, [one and one.identity for one in card.features]])


def _changed(card: Card, changes: GenerateChanges) -> Generate:
    """A model's own search settings, with those that `review.generate` gives."""
    assert card.generate
    return card.generate.model_copy(update=changes.model_dump(exclude_none=True))


def _trained(
    job: Job, start: Path, generate: Generate, training: dict[str, Any], name: str, out: Sequence[Decision]
) -> Path:
    """A copy of the model folder `start`, with newly trained weights. Its ranker and partners stay."""
    from lstm_ls.workflow.jobs.train import train

    folder = job.step.folder / "trainings" / name
    trained, whole = folder / "trained", folder / "model"
    held_out = {one.place for one in out}
    train(job, **training, held_out=held_out, model_folder=trained, history=folder / "training.json")
    with atomic(whole) as draft:
        shutil.copytree(start, draft, copy_function=shutil.copyfile)
        shutil.copyfile(trained / WEIGHTS, draft / WEIGHTS)
        kept = {field: getattr(read_card(start), field) for field in ("ranker_sha256", "partners")}
        write_card(draft, portable_card(trained).model_copy(update=kept | {"generate": generate}))
    return whole


def _cross_validated(
    job: Job, trainer: Trainer, current: Path, new: Sequence[Decision], training: dict[str, Any]
) -> list[list[float]]:
    """For each held-out decision, the agreement of the current model and of one that learnt the others.

    A fold's result is cached, since the job also runs when only a video was added.
    """
    clips, captions = read_table(training["clips"], "usable"), read_table(training["captions"], "captions")
    given = [job.step.key, file_digest(current / CARD), sorted(clips.to_numpy().tolist())]
    given.append(sorted(captions.to_numpy().tolist()))
    folds = {digest([given, list(map(lesson, fold))], 32): fold for fold in verdicts.folds_of(new)}

    def compare(keys: list[str]) -> Iterator[list[list[float]]]:
        from lstm_ls.model.families import load_model
        from lstm_ls.runtime.devices import choose_device

        device, allowed = choose_device(job.config.device), job.config.allow_import
        for key in keys:
            places = [one.place for one in folds[key]]
            rows = pd.Series(places, index=pd.Index(clips["clip"]).get_indexer(pd.Index(places)))
            cards = {folder: read_card(folder) for folder in (current, trainer(key, folds[key]))}
            models = [
                (load_model(folder, card, device, allowed), card.generate)
                for folder, card in cards.items()
                if card.generate
            ]
            yield verdicts.agreements(models, videos_of(training["features"], rows), folds[key])

    found = remembered(job.config.cache_dir / "agreements", folds, compare)
    return [pair for key in folds for pair in found[key]]
