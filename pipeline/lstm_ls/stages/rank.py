"""Learn a ranker. Each of its lists comes from a model that never saw the clip or its source video."""

import numpy as np
import pandas as pd

from lstm_ls.config.settings import Generate, Rank
from lstm_ls.features.text_tower import TextTower
from lstm_ls.model.ranker.memory import Memory
from lstm_ls.model.ranker.ranker import write_ranker
from lstm_ls.model.ranker.similarity import means
from lstm_ls.planning.steps import Step
from lstm_ls.runtime.devices import choose_device
from lstm_ls.stages.job import Job
from lstm_ls.stages.records import read_description
from lstm_ls.stages.splits import clips_of, references_of, sentences_of, videos_of
from lstm_ls.storage.tables import read_table
from lstm_ls.training.ranker import HeldOut, fit_ranker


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
    folds = [_held_out(train, catalog, table) for train in trainings]
    reader = TextTower(read_description(tower), device, cache_dir=job.config.cache_dir) if tower else None
    ranker = fit_ranker(folds, memory, settings, generate, reader, device, job.config.allow_import)
    write_ranker(job.outputs[0], ranker)


def _memory(retrieve: Step, vocabulary: Step) -> Memory:
    clips, (sentences, _) = clips_of(retrieve.parents[0], "train"), sentences_of(vocabulary)
    return Memory(
        means(videos_of(retrieve.parent("pool"), clips)),
        [list(words) for words in sentences["words"]],
        pd.Index(clips).get_indexer(pd.Index(sentences["clip"])),
    )


def _held_out(train: Step, catalog: Step, table: pd.DataFrame) -> HeldOut:
    """The table's clips that this fold's model was not trained on."""
    clips = clips_of(train.parent("fold"), "test")
    clips = clips[clips.isin(table.index)]
    similar = [
        (np.array(rows, int), np.array(cosines, float)) for rows, cosines in table.loc[list(clips)].to_numpy()
    ]
    references = list(references_of(catalog, clips).values())
    return HeldOut(train.outputs()[0], videos_of(train.parent("pool"), clips), similar, references)
