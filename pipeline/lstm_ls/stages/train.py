"""Train one seed, and write its model folder and its history."""

import logging
from dataclasses import replace
from pathlib import Path

import pandas as pd
import torch

from lstm_ls.config.settings import Model, Train
from lstm_ls.devices import choose_device
from lstm_ls.errors import UserError
from lstm_ls.features.description import Description
from lstm_ls.models.decoders import build_decoder
from lstm_ls.models.folder import Card, read_card, write_card
from lstm_ls.models.stored import read_network, write_network
from lstm_ls.planning.steps import Step
from lstm_ls.stages.job import Job
from lstm_ls.stages.records import read_description
from lstm_ls.stages.splits import clips_of, references_of, videos_of
from lstm_ls.storage.arrays import read_arrays, read_attributes
from lstm_ls.storage.atomic import atomic
from lstm_ls.storage.digests import digest
from lstm_ls.storage.documents import read_document, write_document
from lstm_ls.storage.tables import read_table
from lstm_ls.text.tokens import tokenize
from lstm_ls.text.vocabulary import Vocabulary
from lstm_ls.training.batches import Examples, array_digest
from lstm_ls.training.checkpoints import Checkpoints
from lstm_ls.training.diagnostics import pair_shares
from lstm_ls.training.fine_tuning import inherit
from lstm_ls.training.loop import fit
from lstm_ls.training.prefixes import pad_sentences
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
    neighbours: Step | None = None,
    triplets: Step | None = None,
) -> None:
    device = choose_device(job.config.device)
    text = read_document(vocabulary.outputs()[0], "vocabulary")
    words, casing = Vocabulary(tuple(text["words"])), text["casing"]
    parent = read_card(settings.init_from) if settings.init_from else None
    if parent:
        words, casing = Vocabulary(parent.words).grown(words), parent.casing | casing

    examples = _examples(usable, pool, vocabulary, words)
    if neighbours and triplets:
        examples = replace(
            examples,
            members=read_arrays(neighbours.outputs()[0], "lists")["members"],
            triplets=read_arrays(triplets.outputs()[0], "triplets")["triplets"],
        )
    validation = _validation(catalog, usable, pool, words)
    features, feature_size = _descriptions(pool), examples.videos.shape[-1]
    has_flow = any(description and description.flow for description in features)
    flow_size = read_attributes(pool.outputs()[0], "pooled")["sizes"][-1] if has_flow else 0

    torch.manual_seed(seed)
    network = build_decoder(model, feature_size, flow_size, len(words.words))
    if parent and settings.init_from:
        _require_same_features(parent, features, feature_size, settings.init_from)
        inherit(network, read_network(settings.init_from, parent))
    else:
        network.standardise(torch.from_numpy(examples.videos))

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
            pool=pool.settings["settings"],
            generate=None,
            weights_sha256=write_network(draft, network),
            capitalise=text["capitalise"],
            casing=casing,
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


def _examples(usable: Step, pool: Step, vocabulary: Step, words: Vocabulary) -> Examples:
    clips, sentences = clips_of(usable, "train"), read_table(vocabulary.outputs()[1], "sentences")
    return Examples.without_lists(
        videos_of(pool, clips),
        pd.Index(clips).get_indexer(pd.Index(sentences["clip"])),
        pad_sentences([words.encode(sentence) for sentence in sentences["words"]]),
    )


def _validation(catalog: Step, usable: Step, pool: Step, words: Vocabulary) -> Validation | None:
    clips = clips_of(usable, "validation")
    if clips.empty:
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
