"""Learning a ranker. `retrieve` uses FAISS and `rank` torch, so each imports its own."""

from itertools import groupby
from pathlib import Path

import numpy as np
import pandas as pd

from lstm_ls.config.settings import Generate, Rank
from lstm_ls.model.folder import Member, read_card
from lstm_ls.model.ranker.memory import Memory
from lstm_ls.model.ranker.similarity import Similar, by_faiss, directions, means
from lstm_ls.scoring.agreement import NgramWeights
from lstm_ls.storage.digests import digest
from lstm_ls.storage.tables import read_table, write_table
from lstm_ls.workflow.changes import seal
from lstm_ls.workflow.jobs import NO_FILES, Files, Job
from lstm_ls.workflow.jobs.files import read_description
from lstm_ls.workflow.jobs.splits import clips_of, references_of, sentences_of, videos_of

MOST_LISTS = 1000  # plenty for a few weights, and each costs the text tower's time


def retrieve(job: Job, clips: Path, features: Path, similar: Path) -> None:
    table = read_table(clips, "usable")
    table["source"] = pd.factorize(table["source"])[0]
    known, asked = table[table["split"] == "train"], _listed_clips(table)
    videos, queries = (means(videos_of(features, some["clip"])) for some in (known, asked))
    centre, sources = videos.mean(0), (known["source"].to_numpy(), asked["source"].to_numpy())
    found = by_faiss(directions(videos, centre), directions(queries, centre), *sources)
    rows, cosines = ([array.tolist() for array in column] for column in zip(*found, strict=True))
    write_table(similar, "similar", asked[["clip"]].assign(similar=rows, cosines=cosines))


def rank(
    job: Job,
    settings: Rank,
    generate: Generate,
    *,
    clips: Path,
    captions: Path,
    sentences: Path,
    features: Path | None = None,
    similar: Path | None = None,
    tower: Path | None = None,
    fold_models: Files = NO_FILES,
    fold_clips: Files = NO_FILES,
    fold_features: Files = NO_FILES,
    ranker: Path,
) -> None:
    """Writes the ranker. It has `features` and `similar` only if its settings need the training captions."""
    from lstm_ls.features.text_tower import TextTower
    from lstm_ls.model.ranker.ranker import write_ranker
    from lstm_ls.runtime.devices import choose_device
    from lstm_ls.training.ranker import HeldOut, fit_ranker, given_ranker

    known, (paired, _) = clips_of(clips, "train"), sentences_of(sentences)
    rows = pd.Index(known).get_indexer(pd.Index(paired["clip"]))
    words = list(map(list, paired["words"]))
    memory = Memory(means(videos_of(features, known)), words, rows) if features else None
    listed, folds = _listed_clips(read_table(clips, "usable"))["clip"], []
    for fold, group in groupby(job.step.all("train"), lambda train: train.one("fold")):
        trainings, unseen = list(group), clips_of(fold_clips.of(fold), "test")
        unseen = unseen[unseen.isin(listed)]
        alike = _read_similar(similar, list(unseen)) if similar else []
        members = [Member(folder, read_card(folder)) for folder in map(fold_models.of, trainings)]
        videos = [videos_of(fold_features.of(train.one("pool")), unseen) for train in trainings]
        folds.append(HeldOut(members, videos, alike, [*references_of(captions, unseen, clips).values()]))
    device = choose_device(job.config.device)
    reader = TextTower(read_description(tower), device, cache_dir=job.config.cache_dir) if tower else None
    if folds:
        ngrams = memory.ngrams if memory else NgramWeights(words, rows)
        made = fit_ranker(folds, ngrams, memory, settings, generate, reader, device, job.config.allow_import)
    else:
        made = given_ranker(memory, settings)
    write_ranker(ranker, made)
    seal(ranker)


def _listed_clips(clips: pd.DataFrame) -> pd.DataFrame:
    """The clips on whose lists of candidates the weights are learnt."""
    return clips[clips["split"] != "test"].sort_values("clip", key=lambda names: names.map(digest))[
        :MOST_LISTS
    ]


def _read_similar(file: Path, clips: list[str]) -> list[Similar]:
    table = read_table(file, "similar").set_index("clip").loc[clips]
    return [(np.array(rows, int), np.array(cosines, float)) for rows, cosines in table.to_numpy()]
