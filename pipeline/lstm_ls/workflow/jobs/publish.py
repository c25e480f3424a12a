"""Copying finished work to results/."""

import logging
import shutil
from collections.abc import Iterator
from pathlib import Path

from lstm_ls.captioning.folder import ModelPackage
from lstm_ls.config.settings import (
    Experiment,
)
from lstm_ls.report.history import CLIPS, CONFIG, seed_folder
from lstm_ls.runtime.errors import UserError
from lstm_ls.storage.atomic import atomic
from lstm_ls.storage.documents import read_document, write_document
from lstm_ls.workflow.jobs import NO_FILES, Files, Job
from lstm_ls.workflow.jobs.files import (
    read_predictions,
)
from lstm_ls.workflow.jobs.models import members_of
from lstm_ls.workflow.jobs.records import data_digests, keep_curves, keep_run
from lstm_ls.workflow.planning.changes import is_damaged_model, is_damaged_reranker

logger = logging.getLogger(__name__)


def publish(
    job: Job,
    experiment: str | None = None,
    *,
    scores: Path,
    clip_scores: Path,
    clips: Path,
    captions: Path,
    histories: Files = NO_FILES,
    backbones: Files = NO_FILES,
    seed_models: Files = NO_FILES,
    seed_predictions: Files,
    reranker: Path | None = None,
    reranker_folds: Files = NO_FILES,
    metrics: Path,
    predictions: Path,
    clip_table: Path,
    saved_config: Path,
    model_folder: Path,
) -> None:
    name, scored = experiment or job.config.experiment, read_document(scores, "scores")
    settings = job.config.experiments[name]
    generations = job.step.all("score/generate")
    best = next(step for step in generations if step.settings["seed"] == scored["best_seed"])
    read_predictions(written := seed_predictions.of(best))  # for its error
    trained = map(seed_models.of, best.all("train"))
    for damaged in (
        *filter(is_damaged_model, trained),
        *filter(is_damaged_reranker, filter(None, [reranker])),
    ):
        raise UserError(f"{damaged} is damaged. Run the same command again, and it is made again.")
    package = ModelPackage(
        members_of(best.settings["ensemble"], backbones, seed_models), settings.generate, reranker
    )
    package.write(model_folder)
    for note in _notes(settings, reranker_folds):
        logger.warning("Note: %s", note)
        scored["notes"].append(note)
    run = {"dataset": job.step.dataset, "experiment": name}
    body = run | scored | {"settings": job.plan.settings_of(**run)}
    data = data_digests(job.step, clips, captions, package.cards)
    kept = keep_run(job, body, data, scores, clip_scores, seed_predictions, captions)
    if job.config.tensorboard:
        keep_curves(kept, histories)
    table = seed_folder(kept, scored["best_seed"]) / CLIPS
    for source, copy in ((written, predictions), (table, clip_table), (kept / CONFIG, saved_config)):
        with atomic(copy) as draft:
            shutil.copyfile(source, draft)
    write_document(metrics, "metrics", {"run": kept.name} | body)


def _notes(settings: Experiment, reranker_folds: Files) -> Iterator[str]:
    """Where the run fell short of what its settings ask for."""
    wants_text = settings.rank.is_used and "text" in settings.rank.evidence
    if settings.members[settings.retrieval_member].text_encoder is None and (
        settings.model.concepts or wants_text
    ):
        yield "No backbone has a text encoder, so there are no concept scores and no text evidence."
    if settings.rank.is_used and settings.usable_rank.needs_captions:
        yield "With `similar` or `retrieved` under `rank`, the model folder holds your training captions."
    if reranker_folds and settings.train.init_from:
        yield "If the model in train.init_from saw these clips, the ranker trusts the network too much."
    if any(read_document(file, "split").get("folds_share_sources") for file in reranker_folds):
        yield "Most clips are cut from a few videos, so the ranker may choose worse on new ones."
