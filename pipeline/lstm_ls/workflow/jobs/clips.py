"""A job's clips: a split's rows and captions, and the dataset that reads their features and frames."""

import os
from collections.abc import Collection, Sequence
from pathlib import Path

import pandas as pd

from lstm_ls.data.times import cut_of
from lstm_ls.features.clips import FrameRequest
from lstm_ls.features.dataset import ClipDataset, StoredFeatures
from lstm_ls.features.store import StoreReader
from lstm_ls.lists.table import RankedList, lists_of_captions
from lstm_ls.runtime.errors import UserError
from lstm_ls.storage.arrays import read_arrays
from lstm_ls.storage.tables import read_table
from lstm_ls.video.requests import Span
from lstm_ls.workflow.jobs import Files, Job
from lstm_ls.workflow.jobs.files import feature_spec, read_manifest
from lstm_ls.workflow.planning.steps import FEATURES, Step

UNPAIRED = "\0"  # starts the clip name of a caption that has no video; no real name can hold it


def clips_of(table: Path, split: str) -> pd.DataFrame:
    """Return one split's rows of a table of clips.

    Beside `clip` and `split`, it has the `key` of a clip's content, its `file`'s name as bytes, `start` and
    `end`, and for each imported source the clip's name there, in its `key_column`.
    """
    clips = read_table(table, "clips")
    return clips[clips["split"] == split]


def key_column(source: Step) -> str:
    """Return the column of a table of clips under whose values a source stores their features."""
    return "key" if source.stage == "extract" else f"key_{source.key}"


def open_clips(
    job: Job, rows: pd.DataFrame, features: Files, backbones: Files, frames: Sequence[FrameRequest] = ()
) -> ClipDataset:
    """Return the dataset of these rows, with every source of features that the job's step needs."""
    stored = {}
    for source in job.step.all(FEATURES):
        keys, manifest = list(rows[key_column(source)]), read_manifest(job, features.all_of(source))
        # A judge's extraction does not decide which clips are usable, so it may have failed for some.
        reader = StoreReader(manifest.stores, set(keys) - manifest.problems.keys())
        stored[feature_spec(source, backbones).identity] = StoredFeatures(reader, keys, manifest.problems)
    folder = Path(job.dataset.video_folder or "")
    spans = [
        Span(folder / os.fsdecode(file), *cut_of(start, end))
        for file, start, end in rows[["file", "start", "end"]].itertuples(index=False)
    ]
    return ClipDataset(spans, stored, frames, job.config.decode_timeout)


def captions_of(file: Path, clips: Collection[str]) -> pd.DataFrame:
    captions = read_table(file, "captions")
    return captions[captions["clip"].isin(list(clips))].reset_index(drop=True)


def references_of(file: Path, clips: Collection[str]) -> dict[str, list[str]]:
    """Return each clip's captions, in the order of `clips`."""
    references: dict[str, list[str]] = {clip: [] for clip in clips}
    for clip, caption in captions_of(file, clips)[["clip", "caption"]].itertuples(index=False):
        references[clip].append(caption)
    return references


def sentences_of(file: Path) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Return the training sentences that have a video, and those after them that have none."""
    sentences = read_table(file, "sentences")
    is_unpaired = sentences["clip"].str.startswith(UNPAIRED)
    return sentences[~is_unpaired], sentences[is_unpaired]


def read_lists(sentences: pd.DataFrame, lists: Path, matrices: Path) -> list[RankedList]:
    """Return each training sentence's ranked list, with its triplet matrix."""
    return lists_of_captions(
        sentences, read_table(lists, "lists"), read_arrays(matrices, "triplets")["triplets"]
    )


def scored_split(table: Path, wanted: str = "test") -> str:
    """Return the split that is scored. A small data set may have no test clips."""
    if wanted == "validation" and clips_of(table, wanted).empty:
        raise UserError(
            "score.split: there are no validation clips. "
            "Set the data set's split.validation, or cross-validate with a study's `folds`. "
            "With a `subset`, only cross-validation gives validation scores."
        )
    return next(split for split in (wanted, "validation", "train") if len(clips_of(table, split)))
