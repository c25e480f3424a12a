"""Copying a finished run to results/, and to its history."""

import logging
import shutil
from pathlib import Path

from lstm_ls.captioning.folder import ModelPackage
from lstm_ls.config.saved import settings_to_repeat
from lstm_ls.features.spec import backbones_among
from lstm_ls.report.caveats import run_notes
from lstm_ls.report.history import CLIPS, CONFIG, METRICS, PREDICTIONS, seed_folder
from lstm_ls.report.history_entry import add_curves, add_run, data_digests
from lstm_ls.runtime.errors import UserError
from lstm_ls.storage.atomic import atomic
from lstm_ls.storage.documents import read_document, write_document
from lstm_ls.storage.tables import read_table
from lstm_ls.workflow.jobs import NO_FILES, Files, Job
from lstm_ls.workflow.jobs.models import package_of
from lstm_ls.workflow.jobs.records import origin_of, read_seeds
from lstm_ls.workflow.planning.changes import has_broken_seal, is_damaged_model
from lstm_ls.workflow.planning.steps import Step, results_folder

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
    probe: Path | None = None,
    reranker_folds: Files = NO_FILES,
    metrics: Path,
    predictions: Path,
    clip_table: Path,
    saved_config: Path,
    model_folder: Path,
) -> None:
    dataset, name, score = job.step.dataset, experiment or job.config.experiment, job.step.one("score")
    settings, scored = job.config.experiments[name], read_document(scores, "scores")
    seeds = read_seeds(score, seed_predictions, clip_scores, captions)
    best = next(step for step in score.all("generate") if step.settings["seed"] == scored["best_seed"])
    package = _package(best, backbones, seed_models, reranker, probe)
    package.portable().write(model_folder)

    for note in run_notes(settings, [read_document(file, "split") for file in reranker_folds]):
        logger.warning("Note: %s", note)
        scored["notes"].append(note)
    body = {"dataset": dataset, "experiment": name, **scored, "settings": job.plan.settings_of(dataset, name)}
    backbones_used = backbones_among(spec for card in package.cards for spec in card.features)
    data = data_digests(
        read_table(clips, "clips"),
        read_table(captions, "captions"),
        [*backbones_used, *filter(None, [package.judge])],
        reads_videos=bool(score.all("usable/check")),
    )
    origin, config = origin_of(job.step, scores, data), settings_to_repeat(job.config, dataset, name)
    entry = add_run(body, seeds, origin, config, results_folder(dataset, name) / METRICS)
    for file in histories if job.config.tensorboard else ():
        add_curves(entry, read_document(file, "training"))

    seed = seed_folder(entry, scored["best_seed"])
    copies = {predictions: seed / PREDICTIONS, clip_table: seed / CLIPS, saved_config: entry / CONFIG}
    for copy, source in copies.items():
        with atomic(copy) as draft:
            shutil.copyfile(source, draft)
    write_document(metrics, "metrics", {"run": entry.name} | body)


def _package(
    generate: Step, backbones: Files, models: Files, reranker: Path | None, probe: Path | None
) -> ModelPackage:
    """Return the model behind a `generate` step, unless one of its files is damaged."""
    damaged = list(filter(is_damaged_model, map(models.of, generate.all("train"))))
    damaged += [file for file in (reranker, probe) if file and has_broken_seal(file)]
    if damaged:
        raise UserError(f"{damaged[0]} is damaged. Run the same command again to rebuild it.")
    return package_of(generate.settings["captioner"], backbones, models, reranker, probe)
