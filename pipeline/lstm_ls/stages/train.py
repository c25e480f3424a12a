"""Train one seed, and write its model folder and its history."""

import logging

from lstm_ls.config.settings import Model, Train
from lstm_ls.model.folder import Features
from lstm_ls.planning.steps import Step
from lstm_ls.runtime.devices import choose_device
from lstm_ls.stages.job import Job
from lstm_ls.stages.records import read_description
from lstm_ls.stages.splits import clips_of, references_of, sentences_of, videos_of
from lstm_ls.storage.arrays import read_arrays, read_attributes
from lstm_ls.storage.documents import read_document
from lstm_ls.training.batches import Examples
from lstm_ls.training.seed import train_seed
from lstm_ls.training.validation import Validation

logger = logging.getLogger(__name__)


def run(
    job: Job,
    model: Model,
    settings: Train,
    seed: int,
    catalog: Step,
    usable: Step,
    pool: Step,
    vocabulary: Step,
    triplets: Step | None = None,
    embed: Step | None = None,
    **_: Step,
) -> None:
    train_seed(
        model,
        settings,
        seed,
        examples=examples_of(usable, pool, vocabulary, triplets),
        validation=validation_of(catalog, usable, pool),
        features=features_of(pool),
        text=read_document(vocabulary.outputs()[0], "vocabulary"),
        embeddings=read_arrays(embed.outputs()[0], "embeddings") if embed else {},
        folder=job.outputs[0],
        history=job.outputs[1],
        checkpoint_folder=job.step.folder / "checkpoints",
        checkpoint_seconds=60 * job.config.checkpoint_minutes,
        device=choose_device(job.config.device),
        allow_import=job.config.allow_import,
    )


def examples_of(usable: Step, pool: Step, vocabulary: Step, triplets: Step | None) -> Examples:
    clips = clips_of(usable, "train")
    lists = None
    if triplets:
        members = read_arrays(triplets.parent("neighbours").outputs()[0], "lists")["members"]
        lists = members, read_arrays(triplets.outputs()[0], "triplets")["triplets"]
    return Examples.of(videos_of(pool, clips), clips, *sentences_of(vocabulary), lists)


def validation_of(catalog: Step, usable: Step, pool: Step) -> Validation | None:
    clips = clips_of(usable, "validation")
    if clips.empty:
        if usable.stage != "fold":
            logger.warning("There are no validation clips, so every epoch runs and the last is kept.")
        return None
    return Validation(videos_of(pool, clips), list(references_of(catalog, clips).values()))


def features_of(pool: Step) -> Features:
    sources = [step for step in pool.parents if step.stage in ("extract", "import_features")]
    return Features(
        tuple(read_description(step.parent("weights")) if step.parents else None for step in sources),
        read_attributes(pool.outputs()[0], "pooled")["sizes"],
        pool.settings["settings"],
    )
