"""Copying finished work to results/."""

import logging
import shutil
from collections.abc import Iterator
from pathlib import Path

from lstm_ls.config.settings import (
    Experiment,
)
from lstm_ls.model.folder import RANKER, WEIGHTS, Card, read_card, write_card
from lstm_ls.runtime.errors import UserError
from lstm_ls.storage.atomic import atomic
from lstm_ls.storage.digests import file_digest
from lstm_ls.storage.documents import read_document, write_document
from lstm_ls.workflow.changes import is_damaged, is_damaged_ranker
from lstm_ls.workflow.history import CLIPS, CONFIG, seed_folder
from lstm_ls.workflow.jobs import NO_FILES, Files, Job
from lstm_ls.workflow.jobs.files import (
    read_predictions,
)
from lstm_ls.workflow.jobs.records import data_digests, keep_curves, keep_run

logger = logging.getLogger(__name__)


def publish(
    job: Job,
    experiment: str | None = None,
    *,
    scores: Path,
    clip_scores: Path,
    usable: Path,
    captions: Path,
    histories: Files,
    seed_models: Files,
    seed_predictions: Files,
    ranker: Path | None = None,
    ranker_folds: Files = NO_FILES,
    metrics: Path,
    predictions: Path,
    clip_table: Path,
    saved_config: Path,
    model_folder: Path,
) -> None:
    name, scored = experiment or job.config.experiment, read_document(scores, "scores")
    settings = job.config.experiments[name]
    generations = job.step.all("score/generate")
    best = next(step for step in generations if step.one("train").settings["seed"] == scored["best_seed"])
    trained, written = list(map(seed_models.of, best.all("train"))), seed_predictions.of(best)
    read_predictions(written)  # for its error
    for damaged in (*filter(is_damaged, trained), *filter(is_damaged_ranker, filter(None, [ranker]))):
        raise UserError(f"{damaged} is damaged. Run the same command again, and it is made again.")
    with atomic(model_folder) as draft:
        card, *others = map(portable_card, trained)
        partners = tuple(
            one.model_copy(update={"weights_file": f"partner-{number}.safetensors"})
            for number, one in enumerate(others, 1)
        )
        added = {"generate": settings.generate, "ranker_sha256": ranker and file_digest(ranker)}
        write_card(draft, card.model_copy(update={**added, "partners": partners}))
        for source, one in zip(trained, (card, *partners), strict=True):
            if one.weights_sha256:
                shutil.copyfile(source / WEIGHTS, draft / one.weights_file)
        if ranker:
            shutil.copyfile(ranker, draft / RANKER)
    for note in _notes(settings, ranker_folds):
        logger.warning("Note: %s", note)
        scored["notes"].append(note)
    run = {"dataset": job.step.dataset, "experiment": name}
    body = run | scored | {"settings": job.plan.settings_of(**run)}
    data = data_digests(job.step, usable, captions, (card, *others))
    kept = keep_run(job, body, data, scores, clip_scores, seed_predictions, captions)
    if job.config.tensorboard:
        keep_curves(kept, histories)
    table = seed_folder(kept, scored["best_seed"]) / CLIPS
    for source, copy in ((written, predictions), (table, clip_table), (kept / CONFIG, saved_config)):
        with atomic(copy) as draft:
            shutil.copyfile(source, draft)
    write_document(metrics, "metrics", {"run": kept.name} | body)


def portable_card(folder: Path) -> Card:
    """A published folder is used from anywhere, so it names local weights in full."""
    card = read_card(folder)
    features = tuple(
        one.model_copy(update={"weights": one.weights.absolute()}) if one and one.weights else one
        for one in card.features
    )
    return card.model_copy(update={"features": features})


def _notes(settings: Experiment, ranker_folds: Files) -> Iterator[str]:
    """Where the run fell short of what its settings ask for."""
    wants_text = settings.rank.is_used and "text" in settings.rank.evidence
    if settings.members[settings.guide].tower is None and (settings.model.concepts or wants_text):
        yield "No backbone has a text tower, so there are no concept scores and no text evidence."
    if settings.rank.is_used and settings.usable_rank.needs_captions:
        yield "With `similar` or `retrieved` under `rank`, the model folder holds your training captions."
    if ranker_folds and settings.train.init_from:
        yield "If the model in train.init_from saw these clips, the ranker trusts the network too much."
    if any(read_document(file, "left_out").get("folds_share_sources") for file in ranker_folds):
        yield "Most clips are cut from a few videos, so the ranker may choose worse on new ones."
