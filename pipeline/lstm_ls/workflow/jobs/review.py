"""Learning from reviews: the decisions as a data set, and the model that is fine-tuned on it."""

import shutil
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from lstm_ls.collection.decisions import reviews_file
from lstm_ls.collection.finetuning import Finetuner, choose_model
from lstm_ls.collection.publishing import captions_by_key, given_captions, read_scenes
from lstm_ls.collection.training_data import reviewed_tables
from lstm_ls.config.project import GenerateChanges
from lstm_ls.runtime.errors import UserError
from lstm_ls.storage.atomic import atomic
from lstm_ls.storage.cache import Cache
from lstm_ls.storage.documents import write_document
from lstm_ls.storage.tables import write_table
from lstm_ls.workflow.jobs import NO_FILES, Files, Job
from lstm_ls.workflow.jobs.clips import captions_of, clips_of
from lstm_ls.workflow.jobs.files import read_manifest
from lstm_ls.workflow.jobs.models import package_of
from lstm_ls.workflow.planning.steps import CaptionerPlan

if TYPE_CHECKING:
    from lstm_ls.training.run import TrainingRun


def reviews(
    job: Job,
    *,
    probed: Files,
    matched: Files = NO_FILES,
    features: Files = NO_FILES,
    catalogued: Path | None = None,
    written: Path | None = None,
    clips: Path,
    captions: Path,
) -> None:
    manifests = [read_manifest(job, features.all_of(step)) for step in job.step.all("extract")]
    unusable = {key for manifest in manifests for key in manifest.problems}
    scenes = [one for one in read_scenes(probed, matched) if one.key and one.key not in unusable]
    if not scenes:
        raise UserError(
            "Every video failed. Check the videos and their drive, and run the same command again."
        )
    given, trainable = (
        captions_by_key(scenes, given_captions(scenes, catalogued, written, split))
        for split in (None, "train")
    )
    tables = reviewed_tables(scenes, job.plan.decisions(job.step.dataset), given, trainable)
    write_table(clips, "clips", tables[0])
    write_table(captions, "captions", tables[1])


def finetune(
    job: Job,
    captioner: CaptionerPlan,
    changes: GenerateChanges,
    *,
    model_folder: Path,
    evaluation: Path,
    **inputs: Any,
) -> None:
    @cache
    def training() -> "TrainingRun":
        from lstm_ls.workflow.jobs.train import training_run  # it loads torch, which most runs do not need

        return training_run(job, **inputs)

    clips: pd.DataFrame = clips_of(inputs["clips"], "train")
    taught = Files(filter(None, [inputs.get("warmed_up")]))
    finetuner = Finetuner(
        base=package_of(captioner, inputs.get("backbones", NO_FILES), taught),
        changes=changes,
        clips=clips,
        captions=captions_of(inputs["captions"], clips["clip"]),
        training=training,
        scratch=job.step.folder / "trainings",
        cache=Cache(job.config.cache_dir, "held-out", job.step.key),
    )
    name = job.step.dataset
    package, found = choose_model(finetuner, reviews_file(name), job.plan.decisions(name))
    package.write(model_folder)
    write_document(evaluation, "verdict", found)


def publish_review(
    job: Job, *, finetuned: Path, evaluated: Path, evaluation: Path, model_folder: Path
) -> None:
    with atomic(model_folder) as draft:
        shutil.copytree(finetuned, draft)
    with atomic(evaluation) as draft:
        shutil.copyfile(evaluated, draft)
