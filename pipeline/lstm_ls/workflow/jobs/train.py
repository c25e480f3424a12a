"""Training one seed, and the text embeddings that it may need."""

import logging
from pathlib import Path
from typing import Any

import numpy as np

from lstm_ls.captioning.backends.loading import frame_requests
from lstm_ls.captioning.backends.lstm.vocabulary import SIGNS, Vocabulary
from lstm_ls.captioning.card import read_card
from lstm_ls.config.settings import Train
from lstm_ls.data.tokens import join
from lstm_ls.features.text_encoder import TextEncoder
from lstm_ls.runtime.devices import choose_device
from lstm_ls.storage.arrays import read_arrays, write_arrays
from lstm_ls.storage.documents import read_document
from lstm_ls.storage.tables import read_table
from lstm_ls.training.dataset import TrainingSet
from lstm_ls.training.run import TrainingRun
from lstm_ls.training.validation import Validation
from lstm_ls.workflow.jobs import NO_FILES, Files, Job
from lstm_ls.workflow.jobs.clips import clips_of, open_clips, read_lists, references_of, sentences_of
from lstm_ls.workflow.jobs.files import read_spec
from lstm_ls.workflow.jobs.models import new_card
from lstm_ls.workflow.planning.steps import ModelPlan

logger = logging.getLogger(__name__)


def embed(
    job: Job,
    concepts: bool,
    parent: Path | None,
    *,
    backbone: Path,
    words: Path,
    sentences: Path,
    embeddings: Path,
) -> None:
    encoder = TextEncoder(read_spec(backbone), choose_device(job.config.device), parent, job.config.cache_dir)
    vocabulary = Vocabulary(tuple(read_document(words, "vocabulary")["words"]))
    if parent:
        vocabulary = Vocabulary(read_card(parent).words).grown(vocabulary)
    known = vocabulary.words[len(SIGNS) :] if concepts else ()
    unpaired = [join(list(sentence)) for sentence in sentences_of(sentences)[1]["words"]]
    found = np.split(encoder([*known, *unpaired]), [len(known)])
    write_arrays(embeddings, "embeddings", dict(zip(("words", "unpaired"), found, strict=True)))


def train(job: Job, *, model_folder: Path, history: Path, **inputs: Any) -> None:
    run = training_run(job, **inputs)
    split = job.step.one("split")
    if run.validation is None and not (split.settings["selections"] or split.all("judged")):
        logger.warning("There are no validation clips, so every epoch runs and the last is kept.")
    run.train(model_folder, history)


def training_run(
    job: Job,
    model: ModelPlan,
    settings: Train,
    seed: int,
    *,
    clips: Path,
    captions: Path,
    features: Files = NO_FILES,
    backbones: Files = NO_FILES,
    words: Path,
    sentences: Path,
    lists: Path | None = None,
    matrices: Path | None = None,
    embeddings: Path | None = None,
    warmed_up: Path | None = None,
) -> TrainingRun:
    """Open the inputs of the rule `train`, or of `finetune`."""
    card, texts = new_card(model, backbones), read_table(sentences, "sentences")
    training, held_out = clips_of(clips, "train"), clips_of(clips, "validation")
    learnt, validated = (
        open_clips(job, rows, features, backbones, frame_requests([card])) for rows in (training, held_out)
    )
    references = list(references_of(captions, held_out["clip"]).values())
    return TrainingRun(
        card,
        settings,
        seed,
        TrainingSet.of(
            learnt,
            list(training["clip"]),
            texts,
            read_lists(texts, lists, matrices) if lists and matrices else None,
        ),
        Validation(validated, references) if references else None,
        read_document(words, "vocabulary"),
        choose_device(job.config.device),
        embeddings=read_arrays(embeddings, "embeddings") if embeddings else {},
        warmed_up=warmed_up,
        checkpoint_seconds=60 * job.config.checkpoint_minutes,
        allow_import=job.config.allow_import,
        draws_curves=job.config.tensorboard,
    )
