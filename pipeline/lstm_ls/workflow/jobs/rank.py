"""Learning a reranker. `retrieve` uses FAISS and `rank` torch, so each imports its own."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from lstm_ls.captioning.reranking.retrieval import CaptionIndex
from lstm_ls.captioning.reranking.similarity import Similar, by_faiss, directions
from lstm_ls.config.settings import Generate, Pool, Rank
from lstm_ls.features.pooling import pool_clips
from lstm_ls.scoring.agreement import NgramWeights
from lstm_ls.storage.digests import digest
from lstm_ls.storage.tables import read_table, write_table
from lstm_ls.workflow.jobs import NO_FILES, Files, Job
from lstm_ls.workflow.jobs.clips import clips_of, open_clips, references_of, sentences_of
from lstm_ls.workflow.jobs.files import feature_spec, read_spec
from lstm_ls.workflow.jobs.models import members_of
from lstm_ls.workflow.planning.changes import seal
from lstm_ls.workflow.planning.steps import FEATURES, ModelPlan, Step

MOST_LISTS = 1000  # plenty for a few weights, and each costs the text encoder's time


def retrieve(
    job: Job, pool: Pool, *, clips: Path, features: Files, backbones: Files = NO_FILES, similar: Path
) -> None:
    table = read_table(clips, "clips")
    table["source"] = pd.factorize(table["source"])[0]
    known, asked = table[table["split"] == "train"], _listed_clips(table)
    videos, queries = (_vectors(job, job.step, rows, features, backbones) for rows in (known, asked))
    centre, sources = videos.mean(0), (known["source"].to_numpy(), asked["source"].to_numpy())
    found = by_faiss(directions(videos, centre), directions(queries, centre), *sources)
    rows, cosines = ([array.tolist() for array in column] for column in zip(*found, strict=True))
    write_table(similar, "similar", asked[["clip"]].assign(similar=rows, cosines=cosines))


def rank(
    job: Job,
    settings: Rank,
    generate: Generate,
    folds: Sequence[Sequence[ModelPlan]],
    *,
    clips: Path,
    captions: Path,
    sentences: Path,
    features: Files = NO_FILES,
    backbones: Files = NO_FILES,
    similar: Path | None = None,
    text_backbone: Path | None = None,
    fold_models: Files = NO_FILES,
    fold_clips: Files = NO_FILES,
    reranker: Path,
) -> None:
    """Fit a reranker on the `folds`' ensembles, or with none, write one with the settings' weights.

    There is a `similar` only if the settings need the training captions.
    """
    from lstm_ls.captioning.backends.loading import frame_requests
    from lstm_ls.captioning.reranking.reranker import Reranker, write_reranker
    from lstm_ls.features.text_encoder import TextEncoder
    from lstm_ls.runtime.devices import choose_device
    from lstm_ls.training.reranker import HeldOut, fit_reranker

    known, (paired, _) = clips_of(clips, "train"), sentences_of(sentences)
    words, owners = (
        list(map(list, paired["words"])),
        pd.Index(known["clip"]).get_indexer(pd.Index(paired["clip"])),
    )
    index = None
    if similar:
        index = CaptionIndex(
            _vectors(job, job.step.one("retrieve"), known, features, backbones), words, owners
        )
    listed = _listed_clips(read_table(clips, "clips"))["clip"]

    def held_out(ensemble: Sequence[ModelPlan]) -> HeldOut:
        assert ensemble[0].training
        rows, members = (
            clips_of(fold_clips.of(ensemble[0].training.one("split")), "test"),
            members_of(ensemble, backbones, fold_models),
        )
        rows = rows[rows["clip"].isin(listed)]
        return HeldOut(
            members,
            open_clips(job, rows, features, backbones, frame_requests(one.card for one in members)),
            _read_similar(similar, list(rows["clip"])) if similar else [],
            list(references_of(captions, rows["clip"]).values()),
        )

    if folds:
        device, config = choose_device(job.config.device), job.config
        encoder = (
            TextEncoder(read_spec(text_backbone), device, None, config.cache_dir) if text_backbone else None
        )
        ngrams = index.ngrams if index else NgramWeights(words, owners)
        made = fit_reranker(
            map(held_out, folds), ngrams, index, settings, generate, encoder, device, config.allow_import
        )
    else:
        made = Reranker.given(settings, index)
    write_reranker(reranker, made)
    seal(reranker)


def _vectors(job: Job, retrieval: Step, rows: pd.DataFrame, features: Files, backbones: Files) -> np.ndarray:
    """Return the pooled features by which a `retrieve` step compares clips."""
    specs = [feature_spec(source, backbones) for source in retrieval.all(FEATURES)]
    return pool_clips(open_clips(job, rows, features, backbones), specs, retrieval.settings["pool"])


def _listed_clips(clips: pd.DataFrame) -> pd.DataFrame:
    """Return the clips on whose lists of candidates the weights are learnt."""
    learnable = clips[clips["split"] != "test"]
    return learnable.sort_values("clip", key=lambda names: names.map(digest))[:MOST_LISTS]


def _read_similar(file: Path, clips: list[str]) -> list[Similar]:
    table = read_table(file, "similar").set_index("clip").loc[clips]
    return [(np.array(rows, int), np.array(cosines, float)) for rows, cosines in table.to_numpy()]
