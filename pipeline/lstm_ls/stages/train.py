"""Train one seed, and write its model folder and its history."""

import logging
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import torch

from lstm_ls.config.settings import Model, Train
from lstm_ls.data.tokens import tokenize
from lstm_ls.features.description import Description, tower_place
from lstm_ls.model.folder import Card, read_card, write_card
from lstm_ls.model.lstm.concepts import concepts_of
from lstm_ls.model.lstm.decoders import build_decoder
from lstm_ls.model.lstm.fine_tuning import inherit
from lstm_ls.model.lstm.prefixes import pad_sentences
from lstm_ls.model.lstm.vocabulary import Vocabulary
from lstm_ls.model.stored import read_network, write_network
from lstm_ls.planning.steps import Step
from lstm_ls.runtime.devices import choose_device
from lstm_ls.runtime.errors import UserError
from lstm_ls.stages.job import Job
from lstm_ls.stages.records import read_description
from lstm_ls.stages.splits import clips_of, references_of, sentences_of, videos_of, words_of
from lstm_ls.storage.arrays import read_arrays, read_attributes
from lstm_ls.storage.atomic import atomic
from lstm_ls.storage.digests import digest
from lstm_ls.storage.documents import read_document, write_document
from lstm_ls.training.batches import Examples, array_digest
from lstm_ls.training.checkpoints import Checkpoints
from lstm_ls.training.diagnostics import pair_shares
from lstm_ls.training.loop import fit
from lstm_ls.training.unpaired import stand_in_videos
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
    device = choose_device(job.config.device)
    text = read_document(vocabulary.outputs()[0], "vocabulary")
    words = words_of(vocabulary, settings.init_from)
    parent = read_card(settings.init_from) if settings.init_from else None
    features, sizes = _descriptions(pool), read_attributes(pool.outputs()[0], "pooled")["sizes"]
    flow_size = sizes[-1] if any(one and one.flow for one in features) else 0
    offset = None if (place := tower_place(features)) is None else sum(sizes[:place])
    embedded = read_arrays(embed.outputs()[0], "embeddings") if embed else {}

    examples = examples_of(usable, pool, vocabulary, words, triplets)
    real = examples.videos
    if len(embedded.get("unpaired", ())):
        stand_ins = stand_in_videos(embedded["unpaired"], real, offset or 0, seed)
        examples = replace(examples, videos=np.concatenate([real, stand_ins]))
    validation = validation_of(catalog, usable, pool, words)
    feature_size = sum(sizes)

    torch.manual_seed(seed)
    network = build_decoder(model, feature_size, flow_size, len(words.words))
    if parent and settings.init_from:
        _require_same_features(parent, features, feature_size, settings.init_from)
        inherit(network, read_network(settings.init_from, parent))
    else:
        network.standardise(torch.from_numpy(real))
    if model.concepts:
        concepts_of(network).set_meanings(torch.from_numpy(embedded["words"]), offset or 0)

    held_out = validation and [array_digest(validation.videos), validation.references]
    inputs = digest([examples.digest(), words.words, held_out, parent and parent.weights_sha256], 32)
    checkpoints = Checkpoints(job.step.folder / "checkpoints", inputs)
    progress = fit(
        network.to(device),
        examples,
        validation,
        settings,
        seed,
        checkpoints,
        60 * job.config.checkpoint_minutes,
    )

    with atomic(job.outputs[0]) as draft:
        card = Card(
            model=model,
            features=features,
            feature_size=feature_size,
            flow_size=flow_size,
            tower_offset=offset,
            pool=pool.settings["settings"],
            generate=None,
            weights_sha256=write_network(draft, network),
            ranker_sha256=None,
            capitalise=text["capitalise"],
            casing=(parent.casing if parent else {}) | text["casing"],
            words=words.words,
        )
        write_card(draft, card)
    history = {
        "seed": seed,
        "parameters": sum(parameter.numel() for parameter in network.parameters()),
        "device": device.type,
        "threads": torch.get_num_threads(),
        "best_epoch": progress.best_epoch,
        **pair_shares(network, examples, settings.per_word),
        "epochs": progress.epochs,
    }
    write_document(job.outputs[1], "training", history)
    checkpoints.retire()


def examples_of(
    usable: Step, pool: Step, vocabulary: Step, words: Vocabulary, triplets: Step | None
) -> Examples:
    """An unpaired caption's video is one of those that the caller puts after the real ones."""
    clips, (paired, unpaired) = clips_of(usable, "train"), sentences_of(vocabulary)
    examples = Examples.without_lists(
        videos_of(pool, clips),
        np.append(
            pd.Index(clips).get_indexer(pd.Index(paired["clip"])), len(clips) + np.arange(len(unpaired))
        ),
        pad_sentences([words.encode(sentence) for sentence in (*paired["words"], *unpaired["words"])]),
    )
    if triplets is None:
        return examples
    return replace(
        examples,
        members=read_arrays(triplets.parent("neighbours").outputs()[0], "lists")["members"],
        triplets=read_arrays(triplets.outputs()[0], "triplets")["triplets"],
    )


def validation_of(catalog: Step, usable: Step, pool: Step, words: Vocabulary) -> Validation | None:
    clips = clips_of(usable, "validation")
    if clips.empty:
        if usable.stage != "fold":
            logger.warning("There are no validation clips, so every epoch runs and the last is kept.")
        return None
    references = [
        [tokenize(caption) for caption in captions] for captions in references_of(catalog, clips).values()
    ]
    return Validation(videos_of(pool, clips), references, words)


def _descriptions(pool: Step) -> tuple[Description | None, ...]:
    sources = [step for step in pool.parents if step.stage in ("extract", "import_features")]
    return tuple(read_description(step.parent("weights")) if step.parents else None for step in sources)


def _require_same_features(
    parent: Card, features: tuple[Description | None, ...], size: int, folder: Path
) -> None:
    theirs, ours = ([one and one.identity for one in side] for side in (parent.features, features))
    if theirs != ours or parent.feature_size != size:
        raise UserError(
            f"train.init_from: {folder} was trained on other features. Use the backbones, weights and "
            f"settings that {folder / 'model.json'} lists."
        )
