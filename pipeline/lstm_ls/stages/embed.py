"""The text tower's vectors of a model's words, and of the captions that have no video."""

from pathlib import Path

import numpy as np

from lstm_ls.data.tokens import join
from lstm_ls.features.text_tower import TextTower
from lstm_ls.model.lstm.vocabulary import SIGNS
from lstm_ls.planning.steps import Step
from lstm_ls.runtime.devices import choose_device
from lstm_ls.stages.job import Job
from lstm_ls.stages.records import read_description
from lstm_ls.stages.splits import sentences_of, words_of
from lstm_ls.storage.arrays import write_arrays


def run(job: Job, concepts: bool, parent: Path | None, tower: Step, vocabulary: Step) -> None:
    embed = TextTower(
        read_description(tower), choose_device(job.config.device), cache_dir=job.config.cache_dir
    )
    words = words_of(vocabulary, parent).words[len(SIGNS) :] if concepts else ()
    unpaired = [join(list(sentence)) for sentence in sentences_of(vocabulary)[1]["words"]]
    found = np.split(embed([*words, *unpaired]), [len(words)])
    write_arrays(job.outputs[0], "embeddings", dict(zip(("words", "unpaired"), found, strict=True)))
