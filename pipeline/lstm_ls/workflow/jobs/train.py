"""Training one seed, and the text vectors that it may need."""

import logging
from collections.abc import Collection
from pathlib import Path

import numpy as np

from lstm_ls.config.settings import (
    Model,
    Train,
)
from lstm_ls.data.tokens import join
from lstm_ls.features.text_tower import TextTower
from lstm_ls.model.families import load_model
from lstm_ls.model.folder import Card, Features, read_card, write_card
from lstm_ls.model.lstm.vocabulary import SIGNS, Vocabulary
from lstm_ls.runtime.devices import choose_device
from lstm_ls.storage.arrays import read_arrays, read_attributes, write_arrays
from lstm_ls.storage.atomic import atomic
from lstm_ls.storage.documents import read_document, write_document
from lstm_ls.storage.tables import read_table
from lstm_ls.training.batches import Examples
from lstm_ls.training.seed import train_seed
from lstm_ls.training.validation import Validation
from lstm_ls.workflow.jobs import NO_FILES, Files, Job
from lstm_ls.workflow.jobs.files import (
    read_description,
)
from lstm_ls.workflow.jobs.splits import clips_of, references_of, sentences_of, videos_of

logger = logging.getLogger(__name__)


def embed(
    job: Job, concepts: bool, parent: Path | None, tower: Path, words: Path, sentences: Path, embeddings: Path
) -> None:
    reader = TextTower(
        read_description(tower), choose_device(job.config.device), cache_dir=job.config.cache_dir
    )
    vocabulary = Vocabulary(tuple(read_document(words, "vocabulary")["words"]))
    if parent:
        vocabulary = Vocabulary(read_card(parent).words).grown(vocabulary)
    known = vocabulary.words[len(SIGNS) :] if concepts else ()
    unpaired = [join(list(sentence)) for sentence in sentences_of(sentences)[1]["words"]]
    found = np.split(reader([*known, *unpaired]), [len(known)])
    write_arrays(embeddings, "embeddings", dict(zip(("words", "unpaired"), found, strict=True)))


def train(
    job: Job,
    model: Model,
    settings: Train,
    seed: int,
    *,
    clips: Path,
    captions: Path,
    features: Path,
    backbones: Files = NO_FILES,
    words: Path,
    sentences: Path,
    lists: Path | None = None,
    matrices: Path | None = None,
    candidates: Path | None = None,
    embeddings: Path | None = None,
    warmed_up: Path | None = None,
    held_out: Collection[str] = (),
    model_folder: Path,
    history: Path,
) -> None:
    """The captions of the clips that are `held_out` are not learnt."""
    pool = job.step.one("pool")
    examples = examples_of(clips, features, sentences, lists, matrices, candidates)
    if held_out:
        examples = examples.without_clips(np.flatnonzero(clips_of(clips, "train").isin(held_out)))
    sources = tuple(
        read_description(backbones.of(source.one("weights"))) if source.stage == "extract" else None
        for source in pool.all("extract")
    )
    validation = validation_of(clips, captions, features, "validation")
    if validation is None and job.step.one("usable").stage == "usable":
        logger.warning("There are no validation clips, so every epoch runs and the last is kept.")
    train_seed(
        model,
        settings,
        seed,
        examples=examples,
        validation=validation,
        features=Features(sources, read_attributes(features, "pooled")["sizes"], pool.settings["settings"]),
        text=read_document(words, "vocabulary"),
        embeddings=read_arrays(embeddings, "embeddings") if embeddings else {},
        folder=model_folder,
        history=history,
        checkpoint_folder=history.with_name("checkpoints"),
        checkpoint_seconds=60 * job.config.checkpoint_minutes,
        device=choose_device(job.config.device),
        allow_import=job.config.allow_import,
        warmed_up=warmed_up,
        curves_folder=history.with_name("curves") if job.config.tensorboard else None,
    )


def adopt(
    job: Job, model: Model, seed: int, *, backbone: Path, features: Path, model_folder: Path, history: Path
) -> None:
    sizes, pool = read_attributes(features, "pooled")["sizes"], job.step.one("pool").settings["settings"]
    card = Card.untrained(model, Features((read_description(backbone),), sizes, pool))
    network = load_model(model_folder, card, choose_device("cpu")).network
    with atomic(model_folder) as draft:
        write_card(draft, card)
    parameters = sum(parameter.numel() for parameter in network.parameters())
    write_document(
        history, "training", {"seed": seed, "parameters": parameters, "best_epoch": 0, "epochs": []}
    )


def examples_of(
    clips: Path,
    features: Path,
    sentences: Path,
    lists: Path | None,
    matrices: Path | None,
    candidates: Path | None = None,
) -> Examples:
    names, ranked = clips_of(clips, "train"), None
    if lists and matrices:
        ranked = read_arrays(lists, "lists")["members"], read_arrays(matrices, "triplets")["triplets"]
    own = read_table(candidates, "candidates")["caption"] if candidates else ()
    return Examples.of(videos_of(features, names), names, *sentences_of(sentences), ranked, own)


def validation_of(clips: Path, captions: Path, features: Path, split: str) -> Validation | None:
    if (names := clips_of(clips, split)).empty:
        return None
    return Validation(videos_of(features, names), list(references_of(captions, names).values()))
