"""Learn a ranker. Each of its lists comes from a model that never saw the clip or its source video."""

import logging
from collections.abc import Iterator

import numpy as np
import pandas as pd
import torch

from lstm_ls.config.settings import Generate, Rank
from lstm_ls.data.tokens import tokenize
from lstm_ls.features.text_tower import TextTower
from lstm_ls.model.folder import read_card
from lstm_ls.model.lstm.vocabulary import Vocabulary
from lstm_ls.model.ranker.evidence import Listing, Proposer, with_text
from lstm_ls.model.ranker.memory import Memory
from lstm_ls.model.ranker.ranker import Ranker, ranked, write_ranker
from lstm_ls.model.ranker.similarity import means
from lstm_ls.model.stored import read_network
from lstm_ls.planning.steps import Step
from lstm_ls.runtime.devices import choose_device
from lstm_ls.stages.job import Job
from lstm_ls.stages.records import read_description
from lstm_ls.stages.splits import clips_of, references_of, sentences_of, videos_of
from lstm_ls.storage.tables import read_table
from lstm_ls.training.ranker import learn_weights

logger = logging.getLogger(__name__)


def run(
    job: Job,
    settings: Rank,
    generate: Generate,
    catalog: Step,
    vocabulary: Step,
    retrieve: Step,
    trainings: tuple[Step, ...],
    tower: Step | None = None,
) -> None:
    device, memory = choose_device(job.config.device), _memory(retrieve, vocabulary)
    table = read_table(retrieve.outputs()[0], "similar").set_index("clip")
    lists = [
        one for train in trainings for one in _held_out(train, table, memory, settings, generate, device)
    ]
    clips, videos, listings = map(list, zip(*lists, strict=True))
    references = [list(map(tokenize, captions)) for captions in references_of(catalog, clips).values()]

    weights, final_weights = _learn(listings, references, memory), None
    if tower:
        shortlists = with_text(
            [ranked(listing, weights, settings.shortlist)[0] for listing in listings],
            np.stack(videos),
            read_card(trainings[0].outputs()[0]).tower_offset or 0,
            TextTower(read_description(tower), device, cache_dir=job.config.cache_dir),
        )
        final_weights = _learn(shortlists, references, memory)
    logger.debug("From %d lists: the weights %s, and then %s.", len(lists), weights, final_weights)
    write_ranker(job.outputs[0], Ranker(settings, memory, weights, final_weights))


def _memory(retrieve: Step, vocabulary: Step) -> Memory:
    clips, (sentences, _) = clips_of(retrieve.parents[0], "train"), sentences_of(vocabulary)
    return Memory(
        means(videos_of(retrieve.parent("pool"), clips)),
        [list(words) for words in sentences["words"]],
        pd.Index(clips).get_indexer(pd.Index(sentences["clip"])),
    )


def _held_out(
    train: Step, table: pd.DataFrame, memory: Memory, settings: Rank, generate: Generate, device: torch.device
) -> Iterator[tuple[str, np.ndarray, Listing]]:
    """The table's clips that this fold's model was not trained on."""
    folder, clips = train.outputs()[0], clips_of(train.parent("fold"), "test")
    clips, card = clips[clips.isin(table.index)], read_card(folder)
    if clips.empty:
        return
    proposer = Proposer(
        read_network(folder, card).to(device), Vocabulary(card.words), memory, generate, settings
    )
    similar = [
        (np.array(rows, int), np.array(cosines, float)) for rows, cosines in table.loc[list(clips)].to_numpy()
    ]
    videos = videos_of(train.parent("pool"), clips)
    yield from zip(clips, videos, proposer(videos, similar), strict=True)


def _learn(listings: list[Listing], references: list[list[list[str]]], memory: Memory) -> dict[str, float]:
    agreements = []
    for listing, captions in zip(listings, references, strict=True):
        vectors, count = memory.ngrams.vectors([*listing.sentences, *captions]), len(listing.sentences)
        agreements.append((vectors[:count] @ vectors[count:].T).mean(1))
    return learn_weights([listing.evidence for listing in listings], agreements)
