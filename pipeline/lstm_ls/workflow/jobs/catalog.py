"""Which clips a run has: read from the captions, matched to videos and features, and split."""

import logging
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

import numpy as np
import pandas as pd

from lstm_ls.data.read import read_catalog
from lstm_ls.data.times import cut_of, wrong_unit
from lstm_ls.data.video_index import VideoIndex
from lstm_ls.features import store
from lstm_ls.runtime.errors import UserError, listing
from lstm_ls.storage.digests import digest
from lstm_ls.storage.documents import read_document, write_document
from lstm_ls.storage.tables import read_table, write_table
from lstm_ls.workflow.changes import mark, redo
from lstm_ls.workflow.inventory import read_probed
from lstm_ls.workflow.jobs import Files, Job
from lstm_ls.workflow.jobs.files import (
    read_manifest,
)
from lstm_ls.workflow.mended import split_changes

logger = logging.getLogger(__name__)

LARGEST_FOLD = 0.9  # of the clips; a larger one leaves its model too little to learn from


def catalog(job: Job, clips: Path, captions: Path, notes: Path, **_: object) -> None:
    """The step's settings are those fields of the data set that the readers use."""
    found = read_catalog(job.dataset)
    for note in found.notes:
        logger.info(note)
    # Snakemake deletes the outputs before a rerun. This copy shows which clips have moved since the last.
    memo = mark(job.step, None, "splits")
    with suppress(UserError, FileNotFoundError):
        if moved := split_changes(read_table(memo, "clips"), found.clips):
            logger.warning(moved)
    write_table(memo, "clips", found.clips[["clip", "split"]])
    write_table(clips, "clips", found.clips)
    write_table(captions, "captions", found.captions)
    write_document(notes, "notes", {"notes": found.notes, "left_out": found.left_out})


def check(
    job: Job, missing_clips: str, catalogued: Path, probed: Files, checked: Path, trains: bool = True
) -> None:
    clips = read_table(catalogued, "clips")
    items = {(item.video, item.start, item.end): item for item in read_probed(*probed)}
    videos = {video for video, _, _ in items}
    if not videos:
        raise UserError(f"There are no video files in {job.dataset.video_folder} or below it.")
    index = VideoIndex(videos)
    keys, problems, captioned, beyond = [], {}, set(), {}
    for clip, name, start, end in clips[["clip", "video", "start", "end"]].itertuples(index=False):
        video = index.find(name)
        item = items.get((video, *cut_of(start, end))) if video else None
        captioned.add(video)
        keys.append(item.key if item and item.key else "")
        if item is None:
            problems[clip] = "no video file"
        elif item.problem:
            problems[clip] = f"{video} cannot be decoded: {item.problem}"
        if item and item.is_beyond:
            beyond[clip] = not item.problem
    if not job.dataset.times and (
        cause := wrong_unit(beyond, clips["start"].count(), missing_clips == "skip")
    ):
        raise UserError(f"datasets.{job.step.dataset}: {cause}")
    if overlong := [clip for clip, is_used in beyond.items() if is_used]:
        logger.warning("%d cuts end far beyond their video:\n%s", len(overlong), listing(overlong, 5))
    try:
        _admit(job, clips, problems, missing_clips, trains)
    except UserError:
        # The remedy may be a longer time limit or a permission, which planning does not see.
        for file in probed:
            if any(item.problem for item in read_probed(file)):
                redo(file)
        raise
    if uncaptioned := sorted(videos - captioned):
        logger.info(
            "%d videos have no caption, so are not trained on:\n%s", len(uncaptioned), listing(uncaptioned, 5)
        )
    table = pd.DataFrame(
        {"clip": clips["clip"], "key": keys, "problem": clips["clip"].map(problems).fillna("")}
    )
    write_table(checked, "checked", table.astype(str))


def usable(
    job: Job,
    missing_clips: str,
    catalogued: Path,
    notes: Path,
    sources: Files,
    clips: Path,
    left_out: Path,
    checked: Path | None = None,
    trains: bool = True,
) -> None:
    table = read_table(catalogued, "clips")
    problems: dict[str, str] = {}
    warnings: dict[str, str] = {}
    if checked:
        matched = read_table(checked, "checked")
        problems = {
            clip: text for clip, text in zip(matched["clip"], matched["problem"], strict=True) if text
        }
    for number, source in enumerate(job.step.all("extract")):
        manifest = read_manifest(job, sources.all_of(source))
        is_imported = source.stage == "import_features"
        keys = (
            _imported_keys(table, set(store.index(*manifest.stores))) if is_imported else list(matched["key"])
        )
        table[f"key_{number}"] = keys
        for clip, key in zip(table["clip"], keys, strict=True):
            if is_imported and not key:
                problems.setdefault(clip, f"no features in {source.settings['file']}")
            elif key in manifest.problems:
                problems.setdefault(clip, f"its video cannot be decoded: {manifest.problems[key]}")
            elif key in manifest.warnings:
                warnings[clip] = manifest.warnings[key]
    # A clip with bad times is in no table. It gets this far only if the captions were read under `skip`.
    problems |= read_document(notes, "notes").get("left_out", {})
    try:
        kept = _admit(job, table, problems, missing_clips, trains)
    except UserError:
        # So that the next run tries those clips again, perhaps with a longer time limit.
        for file in filter(Path.is_file, sources):
            if read_document(file, "manifest")["problems"]:
                redo(file)
        raise
    for what, found in (("are left out", problems), ("are used, with a warning", warnings)):
        if found:
            lines = [f"{clip}: {text}" for clip, text in found.items()]
            logger.warning("%d clips %s (metrics.json lists all):\n%s", len(found), what, listing(lines, 5))
    write_table(clips, "usable", kept)
    write_document(left_out, "left_out", {"left_out": dict(sorted(problems.items())), "warnings": warnings})


def fold(
    job: Job, fold: int, folds: int, all_clips: Path, all_left_out: Path, clips: Path, left_out: Path
) -> None:
    """The held-out clips are its test split. Clips of one source video, and copies, stay together."""
    table = read_table(all_clips, "usable")
    table = table[table["split"] != "test"].reset_index(drop=True)
    record = read_document(all_left_out, "left_out")
    if (distinct := table["key_0"].nunique()) < folds:
        raise UserError(
            f"{folds} folds need as many training and validation clips, and there are {distinct}. "
            "Add clips, or lower a study's `folds`. "
            "An experiment does without them under `rank: {folds: null}`."
        )
    sources = sorted(set(table["source"]), key=digest)
    dealt = table["source"].map({source: place % folds for place, source in enumerate(sources)}).to_numpy()
    if len(sources) < folds or np.bincount(dealt).max() > LARGEST_FOLD * len(table):
        # Such as cuts of one film. Neighbouring cuts are the most alike, so they stay together.
        # Copies have the same features' key, and so take the same place.
        keys = table.sort_values(["source", "start"], kind="stable", na_position="first")["key_0"].unique()
        dealt = pd.Index(keys).get_indexer(table["key_0"]) * folds // len(keys)
        record["folds_share_sources"] = True
    write_table(clips, "usable", table.assign(split=np.where(dealt == fold, "test", "train")))
    write_document(left_out, "left_out", record)


def subset(
    job: Job,
    all_clips: Path,
    all_left_out: Path,
    clips: Path,
    left_out: Path,
    most_clips: int | None = None,
    most_captions: int | None = None,
) -> None:
    """A smaller subset is part of a larger one. Validation clips go, since their captions would count too."""
    table = read_table(all_clips, "usable")
    chosen = sorted(table.loc[table["split"] == "train", "clip"], key=digest)[:most_clips]
    if not (table["split"] == "test").any():
        raise UserError(
            "`subset` needs test clips. Set split.test, or cross-validate with a study's `folds`."
        )
    table = table[table["clip"].isin(chosen) | (table["split"] == "test")].reset_index(drop=True)
    write_table(clips, "usable", table.assign(most_captions=most_captions) if most_captions else table)
    write_document(left_out, "left_out", read_document(all_left_out, "left_out"))


def _admit(
    job: Job, clips: pd.DataFrame, problems: Mapping[str, str], missing_clips: str, trains: bool
) -> pd.DataFrame:
    """The clips without a problem, if the run may go on with those."""
    lines = [f"{clip}: {problem}" for clip, problem in problems.items()]
    kept = clips[~clips["clip"].isin(problems)]
    if problems and missing_clips == "error":
        logger.debug("\n".join(lines))
        raise UserError(
            f"{len(problems)} of {len(clips)} captioned clips cannot be used:\n{listing(lines)}\n"
            + (f"All are listed in {job.step.folder / job.step.stage}.log. " if len(lines) > 20 else "")
            + f"Add or mend them, or leave them out: set datasets.{job.step.dataset}.missing_clips to skip."
        )
    if not (kept["split"] == "train").any() if trains else kept.empty:
        kind = "training clip" if trains else "clip"
        raise UserError(f"No {kind} is left of {len(clips)} captioned clips.\n{listing(lines)}".strip())
    return kept.reset_index(drop=True)


def _imported_keys(clips: pd.DataFrame, names: set[str]) -> list[str]:
    """Features may be named as the clip, its alias or its file is. A cut needs features of its own."""
    index = VideoIndex(names)
    keys = []
    for clip, alias, video, start, end in clips[["clip", "alias", "video", "start", "end"]].itertuples(
        index=False
    ):
        key = next((name for name in (clip, alias) if name and name in names), None)
        if key is None and pd.isna(start) and pd.isna(end):
            key = index.find(video)
        keys.append(key or "")
    return keys
